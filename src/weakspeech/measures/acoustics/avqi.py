"""The Acoustic Voice Quality Index, version 03.01 (Barsties and Maryn 2016), and the six measures that it weighs.

The index is taken on one sound: the voiced parts of some speech, followed by three seconds of a held /a/. Every
setting here is the published one.
"""

from typing import NamedTuple

import numpy as np
import soxr
from scipy import fft, signal

from weakspeech.corpus.audio.spans import RATE
from weakspeech.measures.acoustics import cycles
from weakspeech.measures.acoustics.cpps import NARROWEST_HOP, cpps_db
from weakspeech.measures.acoustics.pitch import PAD, track_pitch
from weakspeech.measures.acoustics.series import decibels, fit_line, mean, runs
from weakspeech.measures.acoustics.voice import avqi_regression, harmonicity_db, local_shimmer
from weakspeech.measures.speech import HOP

RUMBLE_HZ = 34
VOWEL_S = 3

LOUDNESS_WINDOW_S = 0.128
KAISER_BETA = 20.24  # nearly a Gaussian
SILENCE_DB = -25  # against the loudest moment
SHORTEST_INTERVAL_S = 0.1  # of sound or of silence

VOICING_FRAME_S = 0.03
VOICED_POWER_SHARE = 0.3  # of the mean power of the speech
VOICED_CROSSINGS_HZ = 3000  # a fricative crosses zero more often

AUDIBLE_PEAK = 0.03  # of the highest sample; a fainter frame has no pitch
HIGHEST_PULSE_HZ = 400  # a higher voice is followed in pairs of cycles
SPLIT_HZ, TOP_HZ = 1000, 10_000  # of the two bands that slope and tilt compare


class AvqiMeasures(NamedTuple):
    cpps_db: float
    hnr_db: float
    shimmer_pct: float
    shimmer_db: float
    slope_db: float
    tilt_db: float


def avqi(vowel: np.ndarray, speech: np.ndarray, rate: int) -> float:
    """The index of a vowel and of speech at their recorded levels and sample rate; NaN without any glottal pulses."""
    return avqi_regression(*avqi_measures(join(vowel, speech, rate), rate))


def join(vowel: np.ndarray, speech: np.ndarray, rate: int) -> np.ndarray:
    """The voiced parts of the speech, then the end of the vowel."""
    sounding = _without_silence(_without_rumble(speech, rate), rate)
    return np.concatenate([_voiced_frames(sounding, rate), _without_rumble(vowel, rate)[-VOWEL_S * rate :]])


def avqi_measures(joined: np.ndarray, rate: int) -> AvqiMeasures:
    """Slope and tilt reach 10 kHz, so they alone are taken at the recorded rate."""
    samples = soxr.resample(joined, rate, RATE).astype(np.float32)
    padded = np.pad(samples, PAD)
    frame_peaks = np.abs(samples[: len(samples) // HOP * HOP]).reshape(-1, HOP).max(axis=1)
    period, voiced = track_pitch(padded, frame_peaks > AUDIBLE_PEAK * frame_peaks.max())
    _, correlation, _ = cycles.periodicity(padded, period)[voiced].T
    hnr_db = mean(harmonicity_db(correlation))
    pulse_period = np.where(period < RATE / HIGHEST_PULSE_HZ, 2 * period, period)
    shimmer = local_shimmer(cycles.pulse_steps(padded, pulse_period, voiced))
    slope_db, tilt_db = _slope_and_tilt(joined, rate)
    prominence_db = cpps_db(samples, NARROWEST_HOP)  # sparser frames would fall in step with the splices
    return AvqiMeasures(prominence_db, hnr_db, shimmer["shimmer_pct"], shimmer["shimmer_db"], slope_db, tilt_db)


def _without_rumble(samples: np.ndarray, rate: int) -> np.ndarray:
    size = fft.next_fast_len(len(samples), real=True)
    spectrum = fft.rfft(samples, size)
    spectrum[fft.rfftfreq(size, 1 / rate) < RUMBLE_HZ] = 0
    return np.asarray(fft.irfft(spectrum, size)[: len(samples)])


def _without_silence(speech: np.ndarray, rate: int) -> np.ndarray:
    window = signal.windows.kaiser(round(LOUDNESS_WINDOW_S * rate), KAISER_BETA)
    power = signal.oaconvolve(speech**2, window, "same")
    is_sounding = power > power.max() * 10 ** (SILENCE_DB / 10)
    for kind in (True, False):  # short sounds go first, and then short silences
        for start, stop in zip(*runs(is_sounding == kind), strict=True):
            if stop - start < SHORTEST_INTERVAL_S * rate:
                is_sounding[start:stop] = not kind
    return speech[is_sounding]


def _voiced_frames(speech: np.ndarray, rate: int) -> np.ndarray:
    size = round(VOICING_FRAME_S * rate)
    frames = speech[: len(speech) // size * size].reshape(-1, size)
    is_loud = (frames**2).mean(axis=1) > VOICED_POWER_SHARE * mean(speech**2)
    crossings_hz = np.diff(np.signbit(frames)).mean(axis=1) * rate
    return frames[is_loud & (crossings_hz < VOICED_CROSSINGS_HZ)].ravel()


def _slope_and_tilt(joined: np.ndarray, rate: int) -> tuple[float, float]:
    """Mean power density above 1 kHz over that below: of the long-term spectrum, and of its straight trend in dB."""
    size = fft.next_fast_len(max(len(joined), 2 * rate), real=True)  # so that every band of 1 Hz has a bin
    power = np.abs(fft.rfft(joined, size)).astype(np.float64) ** 2
    band = fft.rfftfreq(size, 1 / rate).astype(int)
    density = (np.bincount(band, power) / np.bincount(band))[: min(TOP_HZ, rate // 2)]
    hz = np.arange(len(density))
    db_per_hz, _ = fit_line(hz[1:], 10 * np.log10(density[1:] + 1e-30))
    trend = 10 ** (db_per_hz * hz / 10)
    slope_db, tilt_db = (decibels(mean(values[SPLIT_HZ:]) / mean(values[:SPLIT_HZ])) for values in (density, trend))
    return slope_db, tilt_db
