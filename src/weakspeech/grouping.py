"""Means over groups of rows."""

import numpy as np


def pool(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean row of each group. Groups are numbered from 0, and none is empty."""
    sizes = np.bincount(groups)
    if len(sizes) == len(groups):
        return values[np.argsort(groups)]
    sums = np.add.reduceat(values[np.argsort(groups, kind="stable")], np.cumsum(sizes) - sizes)
    return sums / sizes.reshape(-1, *[1] * (values.ndim - 1)).astype(sums.dtype if sums.dtype.kind == "f" else float)


def first_of(groups: np.ndarray) -> np.ndarray:
    """The position of each group's first row."""
    return np.unique(groups, return_index=True)[1]


def renumber(groups: np.ndarray) -> np.ndarray:
    return np.unique(groups, return_inverse=True)[1]
