"""A classifier's probabilities for clips, as estimates for units."""

import numpy as np

from weakspeech.grouping import pool
from weakspeech.pipeline.estimates import Estimates


def class_estimates(chances: np.ndarray, units: np.ndarray, edges: tuple[float, ...]) -> Estimates:
    """A unit has the mean of its clips' (clips, classes) `chances`.

    Its score is the median rating, were each class's probability spread evenly between its `edges`. Its reliability
    runs from 0, where the classes are equally likely, to 1. There is no interval: neither paper calibrates its model.
    """
    chances = pool(chances, units)
    score = blank = np.full(len(chances), np.nan)
    if edges:
        rows, below = np.arange(len(chances)), chances.cumsum(axis=1) - chances
        middle = (below <= 0.5).sum(axis=1) - 1
        score = np.interp(middle + (0.5 - below[rows, middle]) / chances[rows, middle], range(len(edges)), edges)
    margin = (chances.shape[1] * chances.max(axis=1) - 1) / (chances.shape[1] - 1)
    return Estimates(score, blank, blank, chances, margin.clip(0, 1), np.full(len(chances), "", object))
