"""Rows in groups, such as the stretches of each visit. `groups` holds each row's group as a whole number."""

import numpy as np


def pool(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean row of each group. Groups are numbered from 0, and none is empty. Floats keep their precision."""
    sizes = np.bincount(groups)
    rows_by_group = values[np.argsort(groups, kind="stable")]
    if len(sizes) == len(groups):  # one row in each
        return rows_by_group
    first_rows = np.cumsum(sizes) - sizes
    sums = np.add.reduceat(rows_by_group, first_rows)
    mean_type = sums.dtype if sums.dtype.kind == "f" else float
    return (sums.T / sizes.astype(mean_type)).T


def first_of(groups: np.ndarray) -> np.ndarray:
    """The position of each group's first row."""
    return np.unique(groups, return_index=True)[1]


def renumber(groups: np.ndarray) -> np.ndarray:
    """The same groups in the same order, numbered from 0 with no gap."""
    return np.unique(groups, return_inverse=True)[1]
