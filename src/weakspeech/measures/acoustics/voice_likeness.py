"""What tells a voice from tones, a melody or noise. `features.screening` reads these measures; no model does."""

import math

import numpy as np

from weakspeech.measures.acoustics import spectra
from weakspeech.measures.acoustics.series import mean, median
from weakspeech.measures.acoustics.tracks import Tracks, voice_frames

STEADY_DRIFT = 0.0003  # half a cent in 40 ms, which an instrument holds and a voice meets only by chance
FEWEST_NOTES = 4  # a vowel whose pitch breaks has two, and three held vowels may be in tune by chance
SHORTEST_NOTE_FRAMES = 15  # in all; a glide passes through a note in less
LEAST_NOTE_SHARE = 0.08  # of the voiced frames, so that a vowel's onset is no note
DEPTH_FRAMES = 20  # 200 ms: long enough to smooth the spectrum of noise, and about one syllable
DEPTH_FLOOR = 0.01  # of the bands' usual floor: a whisper's valleys count, and rounding noise does not


def voice_likeness(tracks: Tracks) -> dict[str, float]:
    drift = tracks.partial_drift[voice_frames(tracks.phonated, tracks.sounding)]
    return {
        "tone_share": mean(drift < STEADY_DRIFT),
        "in_tune_share": _in_tune_share(tracks.period[tracks.voiced]),
        "formant_depth_db": _formant_depth_db(tracks.bands[tracks.sounding, spectra.MEL]),
    }


def _in_tune_share(period: np.ndarray) -> float:
    """How closely the pitch keeps to the semitones of some tuning: 1 for exactly, and 0 for too few notes to tell."""
    if len(period) < FEWEST_NOTES * SHORTEST_NOTE_FRAMES:
        return 0.0
    semitones = -12 * np.log2(period, dtype=np.float32)
    angles = 2 * np.pi * semitones
    mean_direction = complex(mean(np.cos(angles)), mean(np.sin(angles)))
    tuning = np.angle(mean_direction) / (2 * np.pi)
    notes = np.rint(semitones - tuning).astype(int) % 12  # an octave's jump is no new note
    least_frames = max(SHORTEST_NOTE_FRAMES, LEAST_NOTE_SHARE * len(period))
    note_count = np.count_nonzero(np.bincount(notes) >= least_frames)
    return min(abs(mean_direction), 1.0) if note_count >= FEWEST_NOTES else 0.0


def _formant_depth_db(mel_power: np.ndarray) -> float:
    """The deepest valley between two peaks of the mel spectrum, as the median over 200 ms of sound at a time.

    Any vocal tract has several resonances, even in a whisper. Noise of any colour, or in one band, has one at most.
    """
    blocks = len(mel_power) // DEPTH_FRAMES
    if not blocks:
        return math.nan
    power = mel_power[: blocks * DEPTH_FRAMES].reshape(blocks, DEPTH_FRAMES, -1).sum(axis=1) / DEPTH_FRAMES
    density_db = 10 * np.log10(power / spectra.BAND_FLOOR[spectra.MEL] + DEPTH_FLOOR)
    highest_below = np.maximum.accumulate(density_db, axis=1)
    highest_above = np.maximum.accumulate(density_db[:, ::-1], axis=1)[:, ::-1]
    depths_db = np.minimum(highest_below, highest_above) - density_db
    return median(depths_db.max(axis=1))
