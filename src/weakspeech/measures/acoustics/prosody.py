"""The course of pitch and loudness: melody and stress in speech, tremor and drift in a held vowel."""

import math

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.measures.acoustics.series import fit_line, mean, median, quantiles, spread
from weakspeech.measures.acoustics.tracks import FEWEST_FRAMES, FRAME_RATE, Tracks

OUTLIER_ST = 9  # further than this from the median is a break or a subharmonic, and no part of the melody
MOVING_ST = 0.1  # in 10 ms; a steady vowel stays under it
DRIFT_HZ, TREMOR_HZ = (0.0, 3.0), (3.0, 15.0)  # the tremors of neurological disease lie between 3 and 15 Hz
ONSET_FRAMES = 15  # left off each end of a held vowel, where any voice is unsteady
LEAST_VOICED_SHARE = 0.25  # of a held vowel; with less, the pitch contour is mostly interpolation
_PERCENT_PER_ST, _PERCENT_PER_DB = 100 * math.log(2) / 12, 100 * math.log(10) / 20


def pitch_contour(tracks: Tracks) -> tuple[float, np.ndarray, np.ndarray]:
    """The median pitch in Hz, the frames of the melody, and their semitones from that median."""
    frames = tracks.voiced.nonzero()[0]
    period = tracks.period[frames]
    usual_period = median(period)
    semitones = 12 * np.log2(usual_period / period)
    near = np.abs(semitones) < OUTLIER_ST
    return RATE / usual_period, frames[near], semitones[near]


def prosody(tracks: Tracks, held: bool) -> dict[str, float]:
    found: dict[str, float] = {}
    f0_hz, frames, semitones = pitch_contour(tracks)
    if len(frames) >= FEWEST_FRAMES:
        found |= {"f0_hz": f0_hz, **_melody(frames, semitones)}
    loud = tracks.phonated.nonzero()[0]
    if len(loud) >= FEWEST_FRAMES:
        level_db = tracks.level_db[loud]
        found["loudness_sd_db"] = spread(level_db)
        db_per_frame, _ = fit_line(loud, level_db)
        found["loudness_slope_db_per_s"] = FRAME_RATE * db_per_frame
    if held and len(loud) >= 3 * ONSET_FRAMES:
        steady = np.arange(loud[0] + ONSET_FRAMES, loud[-1] - ONSET_FRAMES)
        found |= _unsteadiness("loudness", _PERCENT_PER_DB * np.interp(steady, loud, level_db))
        if len(frames) >= LEAST_VOICED_SHARE * len(steady):
            found |= _unsteadiness("f0", _PERCENT_PER_ST * np.interp(steady, frames, semitones))
    return found


def _melody(frames: np.ndarray, semitones: np.ndarray) -> dict[str, float]:
    low, high = quantiles(semitones, 0.05, 0.95)
    slope, residuals = fit_line(frames, semitones)
    place = (2 * frames - frames[0] - frames[-1]) / (frames[-1] - frames[0])  # -1 to 1
    _, parabola = fit_line(place, place * place)  # the part of it that no line explains
    curvature, residuals = fit_line(parabola, residuals)
    are_neighbours = np.diff(frames) == 1
    steps = np.diff(semitones)[are_neighbours]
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
    size = 2 ** max(len(contour).bit_length() + 1, 10)  # twice the length or more, and bins of 0.1 Hz or less
    spectrum = np.fft.rfft(contour, size)
    hz = np.arange(len(spectrum)) * (FRAME_RATE / size)
    variance = np.abs(spectrum) ** 2 * (2 / size / len(contour))
    return hz, variance


def _unsteadiness(name: str, percent: np.ndarray) -> dict[str, float]:
    """The depth of a modulation is that of the sine wave with the same power."""
    _, detrended = fit_line(np.arange(len(percent)), percent)
    hz, power = modulation_spectrum(detrended)
    drift, tremor = slice(*hz.searchsorted(DRIFT_HZ)), slice(*hz.searchsorted(TREMOR_HZ))
    return {
        f"{name}_drift_pct": math.sqrt(2 * power[drift].sum()),
        f"{name}_tremor_pct": math.sqrt(2 * power[tremor].sum()),
        f"{name}_tremor_hz": hz[tremor][power[tremor].argmax()],
    }
