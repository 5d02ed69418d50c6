"""Statistics of short tracks. NumPy's general ones spend far longer on their arguments than on a few hundred values."""

import math

import numpy as np


def mean(values: np.ndarray) -> float:
    return float(values.sum()) / len(values) if len(values) else math.nan


def spread(values: np.ndarray) -> float:
    """Standard deviation."""
    centred = values - mean(values)
    return math.sqrt(centred @ centred / len(values)) if len(values) > 1 else math.nan


def quantiles(values: np.ndarray, *shares: float) -> list[float]:
    """The values nearest to each share of the way through the sorted ones."""
    ordered = np.sort(values)
    return [float(ordered[round(share * (len(values) - 1))]) if len(values) else math.nan for share in shares]


def median(values: np.ndarray) -> float:
    """One of the values, also where their number is even."""
    return quantiles(values, 0.5)[0]


def runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of True starts, and where it stops (exclusive)."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    edges = (padded[1:] != padded[:-1]).nonzero()[0]
    return edges[::2], edges[1::2]


def fit_line(times: np.ndarray, values: np.ndarray) -> tuple[float, np.ndarray]:
    """Slope of the least-squares line, and the values' residuals about it."""
    times, values = times - mean(times), values - mean(values)
    slope = float(times @ values / (times @ times))
    return slope, values - slope * times


def decibels(ratio: float) -> float:
    return 10 * math.log10(ratio) if ratio > 0 else math.nan
