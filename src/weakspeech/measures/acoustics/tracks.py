"""From samples to tracks with one value every 10 ms, which every measure then summarises."""

from typing import NamedTuple

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.measures.acoustics import cycles, spectra
from weakspeech.measures.acoustics.formants import track_formants
from weakspeech.measures.acoustics.harmonics import harmonic_tracks
from weakspeech.measures.acoustics.pitch import PAD, track_pitch
from weakspeech.measures.recording import noise_ceiling
from weakspeech.measures.speech import HOP

FRAME_RATE = RATE // HOP
BLOCK = 1000  # frames analysed at once, which bounds the memory of a long recording
CONTEXT = 30  # frames seen on either side of a block, so that the path of the pitch leaves no seam
FEWEST_FRAMES = 5  # for any statistic
FORMANT_STRIDE = 2  # formants move slowly, and their roots are slow to find

# Levels are relative to the speech's own, which `isolate_speech` has set.
QUIET_DB = -30  # the floor of the vowel band, so that the room's noise does not shape the envelope
SOUNDING_DB = -22  # about the level of a weak fricative
VOCALIC_DB = -10  # about that of an unstressed vowel; the vowel band must also be this near the frame's own level


class Tracks(NamedTuple):
    level_db: np.ndarray
    vowel_band_db: np.ndarray  # 250 to 2500 Hz, where syllables peak
    sounding: np.ndarray  # speech of any kind
    voiced: np.ndarray
    vocalic: np.ndarray  # as loud in the vowel band as a vowel is, whether or not there is voice
    phonated: np.ndarray  # where voice quality is measured: voiced, or so loud that it should be
    period: np.ndarray  # samples; a best guess where unvoiced
    correlation: np.ndarray  # (frames, 3), across half a period, one and two
    perturbation: np.ndarray  # (frames, 5), see `cycles.perturbation`
    pulse_steps: np.ndarray  # (frames, 5), see `cycles.pulse_steps`
    cpp_db: np.ndarray  # this and the next three hold for the frames of `voice_frames`
    masked_cpp_db: np.ndarray
    h1_h2_db: np.ndarray
    partial_drift: np.ndarray  # see `harmonics.HarmonicTracks`
    formants_hz: np.ndarray  # (frames, 2), in every second vocalic frame
    bands: np.ndarray  # (frames, filters), power through `spectra.FILTERS`
    mfcc_db: np.ndarray  # (frames, 12)


def voice_frames(phonated: np.ndarray, sounding: np.ndarray) -> np.ndarray:
    """Where voice quality is measured. A clip with no voice at all then scores badly, and does not go missing."""
    return phonated if phonated.any() else sounding


def track(speech: np.ndarray) -> Tracks:
    """The tracks of speech of any length, in blocks, so that only the tracks themselves grow with it."""
    count = len(speech) // HOP
    if count <= BLOCK:
        return _track_block(speech)
    blocks = []
    for first in range(0, count, BLOCK):
        lead = min(first, CONTEXT)
        block = _track_block(speech[(first - lead) * HOP : (first + BLOCK + CONTEXT) * HOP])
        blocks.append([values[lead : lead + BLOCK] for values in block])
    return Tracks(*map(np.concatenate, zip(*blocks, strict=True)))


def _track_block(speech: np.ndarray) -> Tracks:
    count = len(speech) // HOP
    padded = np.zeros(len(speech) + 2 * PAD, np.float32)
    cycles.remove_rumble(np.ascontiguousarray(speech, np.float32), padded)

    frames = np.arange(count)
    short = spectra.power_of(spectra.transform(padded, frames, spectra.SHORT), len(spectra.SHORT_HZ))
    bands = spectra.band_powers(short)
    level_db = 10 * np.log10(bands[:, spectra.WHOLE] + 1e-6, dtype=np.float64)
    vowel_band_db = 10 * np.log10(bands[:, spectra.VOWEL_BAND] + 10 ** (QUIET_DB / 10), dtype=np.float64)
    sounding = level_db > SOUNDING_DB
    vocalic = (vowel_band_db > VOCALIC_DB) & (vowel_band_db > level_db + VOCALIC_DB)

    period, voiced = track_pitch(padded, sounding)
    power = bands[:, spectra.WHOLE]
    sounding &= voiced | (power > noise_ceiling(power))
    vocalic &= sounding
    phonated = voiced | vocalic
    wanted = voice_frames(phonated, sounding)
    return Tracks(
        level_db=level_db,
        vowel_band_db=vowel_band_db,
        sounding=sounding,
        voiced=voiced,
        vocalic=vocalic,
        phonated=phonated,
        period=period,
        correlation=cycles.periodicity(padded, period * wanted),
        perturbation=cycles.perturbation(padded, period, phonated),
        pulse_steps=cycles.pulse_steps(padded, period, voiced),
        **harmonic_tracks(padded, period, voiced, wanted)._asdict(),
        formants_hz=track_formants(short, vocalic & (frames % FORMANT_STRIDE == 0)),
        bands=bands,
        mfcc_db=spectra.mel_cepstra(bands),
    )
