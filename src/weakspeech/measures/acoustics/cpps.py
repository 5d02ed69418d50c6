"""Smoothed cepstral peak prominence (Hillenbrand and Houde 1996), at the settings of Murton et al. 2020.

Those settings are a 100 ms Gaussian window, the spectrum to 5 kHz with pre-emphasis from 50 Hz, smoothing over 10 ms
of time and 1 ms of quefrency, a peak between 60 and 330 Hz, a robust straight trend, and no voicing detection.

The published method takes a frame every 2 ms. Frames so close say nearly the same, so we take a sample of them.
"""

import math

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.measures.acoustics.kernel import kernel
from weakspeech.measures.acoustics.spectra import cepstra_of, power_of

WINDOW_SIZE = RATE // 10
TOP_HZ = 5000
EMPHASIS = math.exp(-2 * math.pi * 50 / RATE)
STEPS_PER_S = 2 * TOP_HZ  # of quefrency
PEAK_FROM, PEAK_TO = math.ceil(STEPS_PER_S / 330), STEPS_PER_S // 60
HALF_SMOOTHING = 5  # steps of quefrency on either side: 1 ms in all

PAIR_GAP = RATE * 6 // 1000  # two frames this far apart have the spread in time of a 10 ms average
WIDEST_HOP = RATE * 60 // 1000  # about the effective length of the window
NARROWEST_HOP = RATE // 100  # the length of the smoothing
FEWEST_PAIRS = 64  # keeps a sentence's sampling error near 0.15 dB
PAIRS_AT_ONCE = 64  # so that the spectra stay in the processor's cache
TREND_STEP = 8  # neighbouring steps are alike after smoothing, so the trend needs only some
TREND_POINTS = 64  # which then span the method's 51.2 ms
FLOOR = 1e-30  # only against the logarithm of digital silence

_BINS = TOP_HZ * WINDOW_SIZE // RATE + 1
_TREND_AT = TREND_STEP * np.arange(TREND_POINTS) + TREND_STEP // 2
_PLACES = (np.arange(1, WINDOW_SIZE + 1) - (WINDOW_SIZE + 1) / 2) / (WINDOW_SIZE + 1)
_WINDOW = (np.exp(-48 * _PLACES**2) - math.exp(-12)).astype(np.float32)  # Gaussian, lowered to end at zero


def cpps_db(speech: np.ndarray, widest_hop: int = WIDEST_HOP) -> float:
    """The mean prominence over all of `speech`, its pauses and consonants included."""
    pair_size = WINDOW_SIZE + PAIR_GAP + 1  # pre-emphasis needs one more sample
    speech = np.ascontiguousarray(speech, np.float32)
    if len(speech) < pair_size:
        speech = np.pad(speech, (0, pair_size - len(speech)))

    room = len(speech) - pair_size
    count = min(max(room // widest_hop, FEWEST_PAIRS), room // NARROWEST_HOP + 1)
    starts = ((np.arange(count) + 0.5) * (room / count)).astype(np.int64)
    blocks = [starts[first : first + PAIRS_AT_ONCE] for first in range(0, count, PAIRS_AT_ONCE)]
    return sum(float(_prominence_db(speech, block).sum()) for block in blocks) / count


def _prominence_db(speech: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """How far the smoothed cepstral peak of each pair of frames stands above the trend."""
    frames = np.empty((2 * len(starts), WINDOW_SIZE), np.float32)
    _cut_pairs(speech, starts, _WINDOW, frames)
    power = power_of(np.fft.rfft(frames, norm="forward"), _BINS)
    cepstra = cepstra_of(power, FLOOR)

    background = np.empty((len(starts), TREND_POINTS), np.float32)
    peak, peak_at = np.empty(len(starts), np.float32), np.empty(len(starts), np.int64)
    _sample_smoothed(cepstra, np.empty(_TREND_AT[-1] + 2 * HALF_SMOOTHING + 1, np.float32), background, peak, peak_at)
    slope, intercept = _theil_line(np.log(background))
    return 10 / math.log(10) * (np.log(peak) - intercept - slope * peak_at)


def _theil_line(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's line over _TREND_AT by Theil's incomplete method, which pairs points half the range apart."""
    half = TREND_POINTS // 2
    slope = _row_medians(levels[:, half:] - levels[:, :half]) / (half * TREND_STEP)
    intercept = _row_medians(levels - slope[:, None] * _TREND_AT.astype(np.float32))
    return slope, intercept


def _row_medians(rows: np.ndarray) -> np.ndarray:
    """For rows of even length. `np.median` takes ten times as long on so few values."""
    ordered, half = np.sort(rows), rows.shape[1] // 2
    return (ordered[:, half - 1] + ordered[:, half]) / 2


@kernel
def _cut_pairs(signal: np.ndarray, starts: np.ndarray, window: np.ndarray, frames: np.ndarray) -> None:
    """Two frames for each start, each pre-emphasised, less its mean and under the window."""
    for row in range(len(frames)):
        samples = signal[starts[row // 2] + row % 2 * PAIR_GAP :]
        frame, total = frames[row], np.float32(0)
        for i in range(WINDOW_SIZE):
            frame[i] = samples[i + 1] - np.float32(EMPHASIS) * samples[i]
            total += frame[i]
        mean = total / np.float32(WINDOW_SIZE)
        for i in range(WINDOW_SIZE):
            frame[i] = (frame[i] - mean) * window[i]


@kernel
def _smoothed(power: np.ndarray, step: int) -> float:
    """The sum over 1 ms about a step, whose end points count half. `power` starts HALF_SMOOTHING steps before 0."""
    near = power[step:]
    total = np.float32(0.5) * (near[0] + near[2 * HALF_SMOOTHING]) + np.float32(FLOOR)
    for i in range(1, 2 * HALF_SMOOTHING):
        total += near[i]
    return total


@kernel
def _sample_smoothed(
    cepstra: np.ndarray, power: np.ndarray, background: np.ndarray, peak: np.ndarray, peak_at: np.ndarray
) -> None:
    """Smooth each pair's power cepstrum, and read it at the points of the trend and at its peak."""
    for pair in range(len(peak)):
        first, second = cepstra[2 * pair], cepstra[2 * pair + 1]
        from_zero = power[HALF_SMOOTHING:]
        for step in range(len(from_zero)):
            from_zero[step] = first[step] * first[step] + second[step] * second[step]
        for step in range(HALF_SMOOTHING):  # a cepstrum is even
            power[step] = from_zero[HALF_SMOOTHING - step]
        for point in range(TREND_POINTS):
            background[pair, point] = _smoothed(power, _TREND_AT[point])
        highest, highest_at = -1.0, PEAK_FROM
        for step in range(PEAK_FROM, PEAK_TO + 1):
            height = _smoothed(power, step)
            if height > highest:
                highest, highest_at = height, step
        peak[pair], peak_at[pair] = highest, highest_at
