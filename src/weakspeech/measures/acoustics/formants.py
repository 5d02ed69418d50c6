"""The first two formants, from the roots of a linear predictor fitted to the spectrum below 4 kHz."""

import math

import numpy as np

from weakspeech.measures.acoustics.kernel import kernel
from weakspeech.measures.acoustics.spectra import SHORT_HZ

TOP_HZ = 3750  # short of the edge of audio sampled at 8 kHz
ORDER = 8  # four resonances; a spare root would settle on a strong first harmonic
LOWEST_HZ = 200  # under the F1 of any vowel
WIDEST_HZ = 700  # a wider resonance only shapes the tilt
MOST_STEPS, SETTLED = 50, 1e-5  # of the search for roots, which mostly settles to a few Hz in three or four

_HZ = SHORT_HZ[SHORT_HZ <= TOP_HZ]
_LAGS = np.arange(ORDER + 1)[:, None]
_EMPHASIS = (1 + (_HZ / 50) ** 2) / (1 + (_HZ / 3000) ** 2)  # 6 dB an octave, which undoes the voice's own tilt
_BLUR = np.exp(-0.5 * (np.pi * _LAGS * 40 / TOP_HZ) ** 2)  # by 40 Hz, which keeps the roots off single harmonics
_COSINES = (np.cos(np.pi * _LAGS * _HZ / TOP_HZ) * _EMPHASIS * _BLUR).astype(np.float32)  # power to autocorrelation
_FLOOR = _COSINES.sum(axis=1) * 1e-3 / len(SHORT_HZ)  # white noise 30 dB under the speech
_SPREAD_ROOTS = 0.9 * np.exp(2j * np.pi * (np.arange(ORDER) + 0.3) / ORDER)


def track_formants(power: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """F1 and F2 in Hz of the wanted short spectra, and NaN elsewhere: (frames, 2)."""
    predictors = np.zeros((len(power), ORDER + 1))
    _fit_predictors(power, wanted, _COSINES, np.empty(ORDER + 1), predictors)
    formants = np.full((len(power), 2), np.nan)
    _lowest_resonances(predictors, wanted, _SPREAD_ROOTS.real.copy(), _SPREAD_ROOTS.imag.copy(), formants)
    return formants


@kernel
def _fit_predictors(
    power: np.ndarray, wanted: np.ndarray, cosines: np.ndarray, r: np.ndarray, predictors: np.ndarray
) -> None:
    """The Levinson-Durbin recursion."""
    for frame in range(len(power)):
        if not wanted[frame]:
            continue
        for lag in range(len(r)):
            total = np.float32(_FLOOR[lag])
            for k in range(cosines.shape[1]):
                total += power[frame, k] * cosines[lag, k]
            r[lag] = total
        a = predictors[frame]
        a[0], error = 1.0, r[0] * 1.0001 + 1e-12
        for order in range(1, len(r)):
            reflection = 0.0
            for i in range(order):
                reflection -= a[i] * r[order - i] / error
            for i in range(order // 2 + 1):
                a[i], a[order - i] = a[i] + reflection * a[order - i], a[order - i] + reflection * a[i]
            error *= 1 - reflection * reflection


@kernel
def _lowest_resonances(
    predictors: np.ndarray, wanted: np.ndarray, real: np.ndarray, imaginary: np.ndarray, formants: np.ndarray
) -> None:
    """Find all the roots at once (Durand-Kerner), starting from those of the frame before."""
    narrow = math.exp(-math.pi * WIDEST_HZ / TOP_HZ)  # squared radius
    for frame in range(len(predictors)):
        if not wanted[frame]:
            continue
        for i in range(ORDER):
            imaginary[i] += 0.003  # real roots could never become a complex pair
        for _ in range(MOST_STEPS):
            moved = 0.0
            for i in range(ORDER):
                x, y = real[i], imaginary[i]
                px, py, qx, qy = 1.0, 0.0, 1.0, 0.0  # the polynomial, and the product of distances to other roots
                for j in range(ORDER):
                    px, py = px * x - py * y + predictors[frame, j + 1], px * y + py * x
                    if j != i:
                        dx, dy = x - real[j], y - imaginary[j]
                        qx, qy = qx * dx - qy * dy, qx * dy + qy * dx
                size = qx * qx + qy * qy + 1e-30
                dx, dy = (px * qx + py * qy) / size, (py * qx - px * qy) / size
                real[i], imaginary[i] = x - dx, y - dy
                moved += dx * dx + dy * dy
            if moved < SETTLED:
                break
        first = second = float(TOP_HZ)
        for i in range(ORDER):
            if imaginary[i] > 0.05 and real[i] * real[i] + imaginary[i] * imaginary[i] > narrow:
                hz = math.atan2(imaginary[i], real[i]) * TOP_HZ / math.pi
                if LOWEST_HZ < hz < first:
                    first, second = hz, first
                elif LOWEST_HZ < hz < second:
                    second = hz
        if second < TOP_HZ:
            formants[frame, 0], formants[frame, 1] = first, second
