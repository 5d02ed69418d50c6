"""Small operations on tracks of frames. SciPy has them too, but takes longer to import than they take to run."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from weakspeech.measures.acoustics.series import runs

Extent = tuple[int, int]  # the first frame, and the one after the last


def windows(values: np.ndarray, reach: int) -> np.ndarray:
    """Each frame's values from `reach` frames before to as many after, along a new last axis."""
    places = np.arange(-reach, len(values) + reach)
    return sliding_window_view(values.take(places, axis=0, mode="clip"), 2 * reach + 1, axis=0)


def extents(mask: np.ndarray, bridge: int = 0) -> list[Extent]:
    """The runs of True. Those that are at most `bridge` frames apart are joined."""
    firsts, stops = runs(mask)
    if not len(firsts):
        return []
    apart = firsts[1:] - stops[:-1] > bridge
    return list(zip(firsts[np.append(True, apart)].tolist(), stops[np.append(apart, True)].tolist(), strict=True))


def cepstra(bands_db: np.ndarray, count: int) -> np.ndarray:
    """Cepstral coefficients 1 to `count`, scaled so that their norm is the spectrum's RMS ripple in dB."""
    width = bands_db.shape[-1]
    cosines = np.cos(np.pi / width * np.outer(np.arange(width) + 0.5, np.arange(1, count + 1)))
    return bands_db @ (cosines * np.sqrt(2) / width).astype(np.float32)


def covered(parts: list[Extent], count: int) -> np.ndarray:
    """Whether each of `count` frames lies in one of `parts`."""
    mask = np.zeros(count, bool)
    for first, stop in parts:
        mask[first:stop] = True
    return mask


def count_within(places: np.ndarray, extent: Extent) -> int:
    """How many of the sorted frames `places` lie in `extent`."""
    return int(places.searchsorted(extent[1]) - places.searchsorted(extent[0]))


def median(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """NumPy's own spends far longer on its arguments than on the few frames of a sound."""
    ordered, count = np.sort(values, axis), values.shape[axis]
    return (ordered.take((count - 1) // 2, axis) + ordered.take(count // 2, axis)) / 2
