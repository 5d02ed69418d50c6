"""Pitch by normalised cross-correlation, with the best path through each frame's candidates."""

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.measures.acoustics.kernel import kernel
from weakspeech.measures.speech import HOP

LOWEST_HZ, HIGHEST_HZ = 60, 650  # from a bass to a child
PAD = 8 * HOP  # zeros on each side of a signal, so that no window needs a bounds check

CANDIDATES = 6  # a frame: enough for the true period among its multiples and a formant's peaks
VOICING_THRESHOLD = 0.5  # correlation at which the periodic part is as strong as the noise
OCTAVE_COST = 0.01  # favours the higher of two pitches that fit alike
DEEP_HZ, DEEP_COST = 80, 0.3  # an octave below this, where a period is more often two cycles than one
JUMP_COST = 0.5  # an octave between neighbouring frames
SWITCH_COST = 0.2  # between voiced and unvoiced

# The search runs at half the rate, on the harmonics up to about 1 kHz, which a breathy voice keeps.
_HALF_RATE, _HALF_HOP = RATE // 2, HOP // 2
_SHORTEST, _LONGEST = _HALF_RATE // HIGHEST_HZ, _HALF_RATE // LOWEST_HZ + 1
_LAGS = 144  # past _LONGEST, and a multiple of the width of vector instructions
_WINDOW_HOPS = 3  # 30 ms, about two of the longest periods
_OCTAVES = np.log2(_HALF_RATE / DEEP_HZ / np.maximum(np.arange(_LAGS), 1))
_PRIOR = _OCTAVES * np.where(_OCTAVES > 0, OCTAVE_COST, DEEP_COST)
_TAPS = 16  # a Hann window of 1 ms passes about 1 kHz
_LOW_PASS = np.hanning(_TAPS + 2)[1:-1].astype(np.float32)


def track_pitch(padded: np.ndarray, audible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's period in samples, and whether it is voiced. An unvoiced frame has its best guess, or 0."""
    count = len(audible)
    low = np.zeros(len(padded) // 2, np.float32)
    _halve_rate(padded, _LOW_PASS, low)
    products = np.zeros((count + _WINDOW_HOPS, _LAGS), np.float32)
    energy = np.zeros(len(low) + 1)
    _lag_products(low, products, energy)
    lags, scores = np.zeros((count, CANDIDATES)), np.full((count, CANDIDATES + 1), -1e3)
    _find_candidates(products, energy, audible, np.zeros(_LAGS, np.float32), lags, scores)
    path = np.zeros(count, np.int64)
    _best_path(np.log2(lags + 1e-9), scores, np.zeros(scores.shape, np.int64), path)
    return 2 * lags[np.arange(count), path % CANDIDATES], path < CANDIDATES


@kernel
def _halve_rate(signal: np.ndarray, taps: np.ndarray, low: np.ndarray) -> None:
    for i in range(len(low) - _TAPS // 2):
        total = np.float32(0)
        for tap in range(_TAPS):
            total += taps[tap] * signal[2 * i + tap]
        low[i + _TAPS // 4] = total


# A frame's window starts here, so that it and its copy one typical period later straddle the frame's centre.
_FIRST = PAD // 2 - _HALF_HOP - 24


@kernel
def _lag_products(low: np.ndarray, products: np.ndarray, energy: np.ndarray) -> None:
    """Each hop's correlation at every lag, which overlapping windows share, and the running sum of squares."""
    total = 0.0
    for i in range(len(low)):
        total += low[i] * low[i]
        energy[i + 1] = total
    for hop in range(len(products)):
        row = products[hop]
        for i in range(0, _HALF_HOP, 4):
            ahead = low[_FIRST + hop * _HALF_HOP + i :]
            a, b, c, d = ahead[0], ahead[1], ahead[2], ahead[3]
            for lag in range(_LAGS):
                row[lag] += a * ahead[lag] + b * ahead[lag + 1] + c * ahead[lag + 2] + d * ahead[lag + 3]


@kernel
def _find_candidates(
    products: np.ndarray, energy: np.ndarray, audible: np.ndarray, r: np.ndarray, lags: np.ndarray, scores: np.ndarray
) -> None:
    """Keep each frame's best peaks of correlation, best first. The last score is that of being unvoiced."""
    width = _WINDOW_HOPS * _HALF_HOP
    for frame in range(len(audible)):
        scores[frame, CANDIDATES] = VOICING_THRESHOLD
        if not audible[frame]:
            continue
        sums = energy[_FIRST + frame * _HALF_HOP :]
        own = sums[width] - sums[0]
        for lag in range(_LAGS):
            shared = products[frame, lag] + products[frame + 1, lag] + products[frame + 2, lag]
            r[lag] = shared / np.sqrt(np.float32(own * (sums[lag + width] - sums[lag]) + 1e-12))
        for lag in range(_SHORTEST, _LONGEST + 1):
            if r[lag] <= 0 or r[lag] <= r[lag - 1] or r[lag] < r[lag + 1]:
                continue
            slope = 0.5 * (r[lag + 1] - r[lag - 1])
            shift = slope / ((r[lag] - r[lag - 1]) + (r[lag] - r[lag + 1]))
            shift = shift if abs(shift) <= 0.5 else 0.0  # rounding can leave a flat peak with no curvature
            score = r[lag] + 0.5 * slope * shift + _PRIOR[lag]
            place = CANDIDATES
            while place > 0 and score > scores[frame, place - 1]:
                place -= 1
                if place < CANDIDATES - 1:
                    scores[frame, place + 1], lags[frame, place + 1] = scores[frame, place], lags[frame, place]
            if place < CANDIDATES:
                scores[frame, place], lags[frame, place] = score, lag + shift


@kernel
def _best_path(octaves: np.ndarray, scores: np.ndarray, came_from: np.ndarray, path: np.ndarray) -> None:
    """Viterbi search, which accumulates in `scores`."""
    last = len(path) - 1
    for frame in range(1, last + 1):
        for now in range(CANDIDATES + 1):
            best = -1e30
            for before in range(CANDIDATES + 1):
                if now < CANDIDATES and before < CANDIDATES:
                    cost = JUMP_COST * abs(octaves[frame, now] - octaves[frame - 1, before])
                else:
                    cost = 0.0 if now == before else SWITCH_COST
                if scores[frame - 1, before] - cost > best:
                    best, came_from[frame, now] = scores[frame - 1, before] - cost, before
            scores[frame, now] += best
    for state in range(CANDIDATES + 1):
        if scores[last, state] > scores[last, path[last]]:
            path[last] = state
    for frame in range(last, 0, -1):
        path[frame - 1] = came_from[frame, path[frame]]
