"""Mel-cepstral analysis, the input of the weak speech supervision paper's network.

The envelope of a frame is log|H(w)| = sum_m c_m cos(m b(w)), where b is the frequency as warped by an all-pass filter.
The coefficients minimise the mean over w of I / |H|^2 + log |H|^2, for the periodogram I, as in SPTK's `mcep`.
The problem is convex, and Newton's method solves it for a block of frames at once.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from weakspeech.corpus.audio.spans import RATE
from weakspeech.measures.acoustics.kernel import kernel

# The paper's section V-C gives these three.
COEFFICIENTS = 40
WINDOW = RATE * 25 // 1000
SHIFT = RATE * 5 // 1000
ALL_PASS = 0.42  # the warping that best follows the mel scale at 16 kHz
FFT_SIZE = 512  # the least power of two that holds a window
POWER_FLOOR = 1e-8  # about the rounding noise of 16-bit audio, so that digital silence stays finite
_BLOCK = 256  # frames solved together, which fit in a core's cache
_LAST_STEP = 0.005  # convergence is quadratic, so the error after such a step is far smaller
_MAX_RISE = 1.5  # a step that lifts no bin's log residual by more than this always lowers the criterion
_MAX_ITERATIONS = 100  # only a bound: a frame needs a few
_COMPACT_BELOW = 0.6  # the share of frames still moving, below which dropping the others pays for the copy
_LANES = 64  # frames that the kernel's innermost loops run over


def mel_cepstrum(samples: np.ndarray) -> np.ndarray:
    """(frames, 40) float32 coefficients, c0 first, of 16 kHz samples whose full scale is 1.

    Frames are 25 ms Hamming windows 5 ms apart. A signal shorter than one window is padded to it.
    """
    samples = np.pad(np.asarray(samples, dtype=np.float32), (0, max(WINDOW - len(samples), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[::SHIFT]
    window = np.hamming(WINDOW).astype(np.float32)
    cepstra = np.empty((len(frames), COEFFICIENTS), dtype=np.float32)
    for start in range(0, len(frames), _BLOCK):
        spectrum = fft.rfft(frames[start : start + _BLOCK] * window, FFT_SIZE)
        power = spectrum.real**2 + spectrum.imag**2 + np.float32(POWER_FLOOR)
        cepstra[start : start + _BLOCK] = _fit_envelopes(np.ascontiguousarray(power.T)).T
    return cepstra


class _Bases(NamedTuple):
    to_log_gain: np.ndarray  # (bins, 40): from coefficients to -log|H|^2
    to_moments: np.ndarray  # (79, bins): from a spectrum to its mean product with each warped cosine
    least_squares: np.ndarray  # (40, bins): from a log spectrum to the coefficients that fit it best
    flat_moments: np.ndarray  # (40,): the moments of a flat spectrum, which the residual has at the optimum


@cache
def _bases() -> _Bases:
    frequency = np.linspace(0, np.pi, FFT_SIZE // 2 + 1)
    warped = frequency + 2 * np.arctan2(ALL_PASS * np.sin(frequency), 1 - ALL_PASS * np.cos(frequency))
    cosines = np.cos(np.outer(np.arange(2 * COEFFICIENTS - 1), warped))
    bin_weights = np.full(len(frequency), 2 / FFT_SIZE)  # each bin stands for its mirror image too,
    bin_weights[[0, -1]] = 1 / FFT_SIZE  # but for the two ends
    to_moments = cosines * bin_weights

    to_log_envelope = cosines[:COEFFICIENTS].T
    first_moments = to_moments[:COEFFICIENTS]
    least_squares = np.linalg.solve(first_moments @ to_log_envelope, first_moments) / 2
    matrices = -2 * to_log_envelope, to_moments, least_squares, first_moments.sum(axis=1)
    return _Bases(*(np.ascontiguousarray(matrix, dtype=np.float32) for matrix in matrices))


def _fit_envelopes(power: np.ndarray) -> np.ndarray:
    """(40, frames) coefficients for (bins, frames) periodograms."""
    bases = _bases()
    # Filling the valleys between harmonics puts the start near the envelope, and saves Newton steps.
    smoothed = power.copy()
    for _ in range(2):
        smoothed[1:-1] = 0.5 * smoothed[1:-1] + 0.25 * (smoothed[:-2] + smoothed[2:])
    cepstra = bases.least_squares @ np.log(smoothed)

    active_frames = np.arange(power.shape[1])
    residual = power * np.exp(bases.to_log_gain @ cepstra)  # I / |H|^2, of the active frames
    for _ in range(_MAX_ITERATIONS):
        step = _newton_step(bases.to_moments @ residual, bases.flat_moments)
        log_change = bases.to_log_gain @ step
        step_length = _MAX_RISE / np.maximum(log_change.max(axis=0), _MAX_RISE)
        cepstra[:, active_frames] += step * step_length
        is_moving = np.abs(step).max(axis=0) > _LAST_STEP
        if not is_moving.any():
            break
        log_change *= step_length
        residual *= np.exp(log_change, out=log_change)
        if is_moving.mean() < _COMPACT_BELOW:
            active_frames = active_frames[is_moving]
            residual = residual.compress(is_moving, axis=1)
    return cepstra


@kernel
def _newton_step(moments: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """Solve G step = (moments[:40] - flat) / 2 in each column, where G[i, j] = (moments[i + j] + moments[|i - j|]) / 2.

    G is the Gram matrix of the Chebyshev polynomials under the residual spectrum. The three-term recurrence of that
    spectrum's orthogonal polynomials therefore gives its LDL' factors in 40^2 operations, not 40^3. `inner[k, m]` is
    the inner product of the k-th orthogonal and m-th Chebyshev polynomials. Frames run innermost, in SIMD lanes.
    """
    size = len(flat)
    moment_count, frames = moments.shape
    half = np.float32(0.5)
    step = np.empty((size, frames), dtype=np.float32)
    inner = np.empty((size, moment_count, _LANES), dtype=np.float32)
    solution = np.empty((size, _LANES), dtype=np.float32)
    alpha = np.empty(_LANES, dtype=np.float32)  # the recurrence's two coefficients
    beta = np.empty(_LANES, dtype=np.float32)
    scratch = np.empty(_LANES, dtype=np.float32)
    for start in range(0, frames, _LANES):
        lanes = min(_LANES, frames - start)

        # The orthogonal polynomials of degree 0 and 1.
        for m in range(moment_count):
            source = moments[m, start:]
            for f in range(lanes):
                inner[0, m, f] = source[f]
        for m in range(1, moment_count - 1):
            for f in range(lanes):
                mean = inner[0, 1, f] / inner[0, 0, f]
                inner[1, m, f] = half * (inner[0, m + 1, f] + inner[0, m - 1, f]) - mean * inner[0, m, f]

        # Each further one, from the two before it.
        for k in range(1, size - 1):
            previous, current, following = inner[k - 1], inner[k], inner[k + 1]
            factor = np.float32(2 if k == 1 else 1)
            for f in range(lanes):
                beta[f] = factor * current[k, f] / previous[k - 1, f]
                alpha[f] = (current[k + 1, f] - beta[f] * previous[k, f]) / current[k, f]
            for m in range(k + 1, moment_count - k - 1):
                for f in range(lanes):
                    neighbours = current[m + 1, f] + current[m - 1, f]
                    following[m, f] = neighbours - alpha[f] * current[m, f] - beta[f] * previous[m, f]

        # Forward substitution, from the right-hand side.
        for m in range(size):
            for f in range(lanes):
                solution[m, f] = half * (inner[0, m, f] - flat[m])
        for k in range(size):
            for f in range(lanes):
                scratch[f] = solution[k, f] / inner[k, k, f]
            for m in range(k + 1, size):
                for f in range(lanes):
                    solution[m, f] -= inner[k, m, f] * scratch[f]

        # Back substitution.
        for k in range(size - 1, -1, -1):
            for f in range(lanes):
                scratch[f] = solution[k, f]
            for m in range(k + 1, size):
                for f in range(lanes):
                    scratch[f] -= inner[k, m, f] * solution[m, f]
            target = step[k, start:]
            for f in range(lanes):
                solution[k, f] = target[f] = scratch[f] / inner[k, k, f]
    return step
