"""The course of pitch and loudness: melody and stress in speech, tremor and drift in a held vowel."""

import math

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.acoustics.series import fit_line, mean, quantiles, spread
from weakspeech.features.acoustics.tracks import FEWEST_FRAMES, FRAME_RATE, Tracks

OUTLIER_ST = 9  # further than this from the median is a break or a subharmonic, and no part of the melody
MOVING_ST = 0.1  # in 10 ms
DRIFT_HZ, TREMOR_HZ = (0.0, 3.0), (3.0, 15.0)
ONSET_FRAMES = 15  # left off each end of a held vowel
_PERCENT_PER_ST, _PERCENT_PER_DB = 100 * math.log(2) / 12, 100 * math.log(10) / 20


def pitch_contour(tracks: Tracks) -> tuple[float, np.ndarray, np.ndarray]:
    """The median pitch in Hz, the frames of the melody, and their semitones from that median."""
    frames = tracks.voiced.nonzero()[0]
    period = tracks.period[frames]
    (median,) = quantiles(period, 0.5)
    semitones = 12 * np.log2(median / period)
    near = np.abs(semitones) < OUTLIER_ST
    return RATE / median, frames[near], semitones[near]


def prosody(tracks: Tracks, held: bool) -> dict[str, float]:
    found: dict[str, float] = {}
    f0_hz, frames, semitones = pitch_contour(tracks)
    if len(frames) >= FEWEST_FRAMES:
        found |= {"f0_hz": f0_hz, **_melody(frames, semitones)}
    loud = tracks.phonated.nonzero()[0]
    if len(loud) >= FEWEST_FRAMES:
        level_db = tracks.level_db[loud]
        found["loudness_sd_db"] = spread(level_db)
        found["loudness_slope_db_per_s"] = FRAME_RATE * fit_line(loud, level_db)[0]
    if held and len(loud) >= 3 * ONSET_FRAMES:
        steady = np.arange(loud[0] + ONSET_FRAMES, loud[-1] - ONSET_FRAMES)
        found |= _unsteadiness("loudness", _PERCENT_PER_DB * np.interp(steady, loud, level_db))
        if len(frames) >= len(steady) / 4:
            found |= _unsteadiness("f0", _PERCENT_PER_ST * np.interp(steady, frames, semitones))
    return found


def _melody(frames: np.ndarray, semitones: np.ndarray) -> dict[str, float]:
    low, high = quantiles(semitones, 0.05, 0.95)
    slope, residuals = fit_line(frames, semitones)
    place = (2 * frames - frames[0] - frames[-1]) / (frames[-1] - frames[0])  # -1 to 1
    curvature, residuals = fit_line(fit_line(place, place * place)[1], residuals)
    steps = (semitones[1:] - semitones[:-1])[frames[1:] - frames[:-1] == 1]
    return {
        "f0_sd_st": spread(semitones),
        "f0_range_st": high - low,
        "f0_change_share": mean(np.abs(steps) > MOVING_ST),
        "f0_slope_st_per_s": FRAME_RATE * slope,
        "f0_curvature_st": -curvature,
        "f0_residual_st": spread(residuals),
    }


def modulation_spectrum(contour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies in Hz, and the parts of the variance of a zero-mean track that lie at each."""
    size = 1 << max(len(contour).bit_length() + 1, 10)
    spectrum = np.fft.rfft(contour, size)
    return np.arange(len(spectrum)) * (FRAME_RATE / size), np.abs(spectrum) ** 2 * (2 / size / len(contour))


def _unsteadiness(name: str, percent: np.ndarray) -> dict[str, float]:
    """The depth of a modulation is that of the sine wave with the same power."""
    hz, power = modulation_spectrum(fit_line(np.arange(len(percent)), percent)[1])
    drift, tremor = (slice(*hz.searchsorted(band)) for band in (DRIFT_HZ, TREMOR_HZ))
    return {
        f"{name}_drift_pct": math.sqrt(2 * power[drift].sum()),
        f"{name}_tremor_pct": math.sqrt(2 * power[tremor].sum()),
        f"{name}_tremor_hz": hz[tremor][power[tremor].argmax()],
    }
