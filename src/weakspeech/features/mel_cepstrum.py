"""Mel-cepstral analysis, the input of the weak speech supervision paper's network.

The envelope of a frame is log|H(w)| = sum_m c_m cos(m b(w)), where b is the frequency as warped by an all-pass filter.
The coefficients minimise the mean over w of I / |H|^2 + log |H|^2, for the periodogram I, as in SPTK's `mcep`.
The problem is convex, and Newton's method solves it for a block of frames at once.
"""

from functools import cache

import numpy as np
from scipy import fft

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.acoustics.kernel import kernel

COEFFICIENTS = 40
ALL_PASS = 0.42
WINDOW = RATE * 25 // 1000
SHIFT = RATE * 5 // 1000
FFT_SIZE = 512
POWER_FLOOR = 1e-8  # about the rounding noise of 16-bit audio, so that digital silence stays finite
_BLOCK = 256  # frames solved together, which fit in a core's cache
_LAST_STEP = 0.005  # convergence is quadratic, so the error after such a step is far smaller
_MAX_RISE = 1.5  # a step that lifts no bin's log residual by more than this always lowers the criterion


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
        power = np.ascontiguousarray((spectrum.real**2 + spectrum.imag**2).T) + np.float32(POWER_FLOOR)
        cepstra[start : start + _BLOCK] = _fit_envelopes(power).T
    return cepstra


@cache
def _bases() -> tuple[np.ndarray, ...]:
    """Matrices from coefficients to -log|H|^2, from a spectrum to its moments, and from a log spectrum to a start."""
    angle = np.linspace(0, np.pi, FFT_SIZE // 2 + 1)
    warped = angle + 2 * np.arctan2(ALL_PASS * np.sin(angle), 1 - ALL_PASS * np.cos(angle))
    cosines = np.cos(np.outer(np.arange(2 * COEFFICIENTS - 1), warped))
    width = np.r_[1, np.full(len(angle) - 2, 2), 1] / FFT_SIZE
    basis, moments = cosines[:COEFFICIENTS].T, cosines * width
    least_squares = np.linalg.solve(moments[:COEFFICIENTS] @ basis, moments[:COEFFICIENTS]) / 2
    flat = moments[:COEFFICIENTS].sum(axis=1)
    return tuple(np.ascontiguousarray(m, dtype=np.float32) for m in (-2 * basis, moments, least_squares, flat))


def _fit_envelopes(power: np.ndarray) -> np.ndarray:
    """(40, frames) coefficients for (bins, frames) periodograms."""
    to_log_gain, to_moments, least_squares, flat = _bases()
    # Filling the valleys between harmonics puts the start near the envelope, and saves Newton steps.
    filled = power.copy()
    for _ in range(2):
        filled[1:-1] = 0.5 * filled[1:-1] + 0.25 * (filled[:-2] + filled[2:])
    cepstra = least_squares @ np.log(filled)
    active, residual = np.arange(power.shape[1]), power * np.exp(to_log_gain @ cepstra)
    for _ in range(100):
        step = _newton_step(to_moments @ residual, flat)
        going = np.abs(step).max(axis=0) > _LAST_STEP
        change = to_log_gain @ step
        length = _MAX_RISE / np.maximum(change.max(axis=0), _MAX_RISE)
        cepstra[:, active] += step * length
        if not going.any():
            break
        change *= length
        residual *= np.exp(change, out=change)
        if going.mean() < 0.6:
            active, residual = active[going], residual.compress(going, axis=1)
    return cepstra


@kernel
def _newton_step(moments: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """Solve G step = (moments[:40] - flat) / 2 in each column, where G[i, j] = (moments[i + j] + moments[|i - j|]) / 2.

    G is the Gram matrix of the Chebyshev polynomials under the residual spectrum. The three-term recurrence of that
    spectrum's orthogonal polynomials therefore gives its LDL' factors in 40^2 operations, not 40^3. `inner[k, m]` is
    the inner product of the k-th orthogonal and m-th Chebyshev polynomials. Frames run innermost, in SIMD lanes.
    """
    size, (length, frames) = len(flat), moments.shape
    half = np.float32(0.5)
    step = np.empty((size, frames), dtype=np.float32)
    inner = np.empty((size, length, 64), dtype=np.float32)
    x = np.empty((size, 64), dtype=np.float32)
    a, b = np.empty(64, dtype=np.float32), np.empty(64, dtype=np.float32)
    for start in range(0, frames, 64):
        lanes = min(64, frames - start)
        for m in range(length):
            source = moments[m, start:]
            for f in range(lanes):
                inner[0, m, f] = source[f]
        for m in range(1, length - 1):
            for f in range(lanes):
                mean = inner[0, 1, f] / inner[0, 0, f]
                inner[1, m, f] = half * (inner[0, m + 1, f] + inner[0, m - 1, f]) - mean * inner[0, m, f]
        for k in range(1, size - 1):
            row, below, above = inner[k], inner[k - 1], inner[k + 1]
            twice = np.float32(2 if k == 1 else 1)
            for f in range(lanes):
                b[f] = twice * row[k, f] / below[k - 1, f]
                a[f] = (row[k + 1, f] - b[f] * below[k, f]) / row[k, f]
            for m in range(k + 1, length - k - 1):
                for f in range(lanes):
                    above[m, f] = row[m + 1, f] + row[m - 1, f] - a[f] * row[m, f] - b[f] * below[m, f]

        for m in range(size):
            for f in range(lanes):
                x[m, f] = half * (inner[0, m, f] - flat[m])
        for k in range(size):
            for f in range(lanes):
                a[f] = x[k, f] / inner[k, k, f]
            for m in range(k + 1, size):
                for f in range(lanes):
                    x[m, f] -= inner[k, m, f] * a[f]
        for k in range(size - 1, -1, -1):
            for f in range(lanes):
                a[f] = x[k, f]
            for m in range(k + 1, size):
                for f in range(lanes):
                    a[f] -= inner[k, m, f] * x[m, f]
            target = step[k, start:]
            for f in range(lanes):
                x[k, f] = target[f] = a[f] / inner[k, k, f]
    return step
