"""Pauses, syllables and rhythm, from the loudness envelope. None of it needs voice, so it holds for a whisper."""

import numpy as np

from weakspeech.features.acoustics.kernel import kernel
from weakspeech.features.acoustics.prosody import modulation_spectrum
from weakspeech.features.acoustics.series import decibels, mean, quantiles, runs, spread
from weakspeech.features.acoustics.tracks import FRAME_RATE, QUIET_DB, Tracks

SHORTEST_PAUSE_S = 0.2  # longer than the closure of a stop
DIP_DB = 2.0  # between two syllables
FAINTEST_SYLLABLE_DB = -20
FEWEST_REPETITIONS = 4
RHYTHM_HZ = (0.5, 4.0, 10.0)  # the slow band's edges, then the fast one's
SHORTEST_HELD_S = 0.8
HELD_CHANGE_DB = 4.5  # a vowel's spectrum and level typically change by 1 dB on this scale, and a sentence's by 8
HELD_STEP_DB = 9  # change of level in 80 ms, which tells one repeated syllable from one vowel

_BLUR = np.hanning(9)[1:-1] / np.hanning(9).sum()


def is_held(tracks: Tracks) -> bool:
    """Whether the clip is a sustained vowel: long, with little change of spectrum and few deep dips."""
    frames = tracks.phonated.nonzero()[0]
    if len(frames) < SHORTEST_HELD_S * FRAME_RATE:
        return False
    shape = tracks.mfcc_db[frames, :4]
    shape = shape - shape.sum(axis=0) / len(shape)
    (wander,) = quantiles(np.einsum("ij,ij->i", shape, shape), 0.5)
    level_db = tracks.vowel_band_db[frames[0] : frames[-1]]
    (step_db,) = quantiles(np.abs(level_db[8:] - level_db[:-8]), 0.75)
    return wander**0.5 + step_db / 4 < HELD_CHANGE_DB and step_db < HELD_STEP_DB


def timing(tracks: Tracks, held: bool) -> dict[str, float]:
    starts, stops = runs(tracks.sounding)
    if not len(starts):
        return {}
    first, last = starts[0], stops[-1]
    gaps = starts[1:] - stops[:-1]
    pauses_s = gaps[gaps >= SHORTEST_PAUSE_S * FRAME_RATE] / FRAME_RATE
    speech_s, paused_s = (last - first) / FRAME_RATE, pauses_s.sum()
    voice_starts, voice_stops = runs(tracks.voiced)
    found = {
        "speech_s": speech_s,
        "pause_share": paused_s / speech_s,
        "pause_rate_hz": len(pauses_s) / speech_s,
        "pause_mean_s": mean(pauses_s),
        "voiced_run_s": mean(voice_stops - voice_starts) / FRAME_RATE,
    }
    if held:
        return found
    envelope_db = np.convolve(tracks.vowel_band_db - QUIET_DB, _BLUR)[3:-3] + QUIET_DB
    peaks, depths_db = np.zeros(len(envelope_db), np.int64), np.zeros(len(envelope_db))
    count = _find_syllables(envelope_db, peaks, depths_db)
    peaks, depths_db = peaks[:count], depths_db[:count]
    found["syllable_rate_hz"] = count / speech_s
    found["articulation_rate_hz"] = count / (speech_s - paused_s)
    found["syllable_depth_db"] = mean(depths_db)
    if count >= FEWEST_REPETITIONS:
        intervals = peaks[1:] - peaks[:-1]
        found["syllable_interval_cv_pct"] = 100 * spread(intervals) / mean(intervals)
        found["syllable_peak_sd_db"] = spread(envelope_db[peaks])
        found |= _rhythm(10 ** (envelope_db[first:last] / 20), intervals)
    return found


def _rhythm(envelope: np.ndarray, intervals: np.ndarray) -> dict[str, float]:
    hz, power = modulation_spectrum(envelope - mean(envelope))
    low, middle, high = hz.searchsorted(RHYTHM_HZ)
    # The envelope's autocorrelation peaks near the usual interval between syllables, if they are repeated evenly.
    recurrence = np.fft.irfft(power)
    (usual,) = quantiles(intervals, 0.5)
    nearest = int(0.75 * usual) + 1
    lag = nearest + recurrence[nearest : int(1.25 * usual) + 2].argmax()
    return {
        "rhythm_peak_hz": hz[low + power[low:high].argmax()],
        "rhythm_ratio_db": decibels(power[low:middle].sum() / power[middle:high].sum()),
        "repetition_rate_hz": FRAME_RATE / mean(intervals[intervals <= 1.75 * usual]),
        "repetition_strength": recurrence[lag] / recurrence[0],
    }


@kernel
def _find_syllables(envelope_db: np.ndarray, peaks: np.ndarray, depths_db: np.ndarray) -> int:
    """Count the peaks that rise and fall by DIP_DB, and note each one's frame and its rise."""
    count, top, valley, rising = 0, 0, float(QUIET_DB), True
    for frame in range(len(envelope_db) + 1):
        level = envelope_db[frame] if frame < len(envelope_db) else -1e3
        if not rising:
            if level < valley:
                valley = level
            elif level > valley + DIP_DB:
                top, rising = frame, True
        elif level > envelope_db[top]:
            top = frame
        elif level < envelope_db[top] - DIP_DB:
            if envelope_db[top] > FAINTEST_SYLLABLE_DB:
                peaks[count], depths_db[count] = top, envelope_db[top] - valley
                count += 1
            valley, rising = level, False
    return count
