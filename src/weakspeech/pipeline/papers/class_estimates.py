"""A classifier's probabilities for stretches, as estimates for units."""

import numpy as np

from weakspeech.grouping import pool
from weakspeech.pipeline.estimates import Estimates


def class_estimates(chances: np.ndarray, units: np.ndarray, edges: tuple[float, ...]) -> Estimates:
    """A unit has the mean of its stretches' (stretches, classes) `chances`.

    Its score is the median rating, were each class's probability spread evenly between its `edges`. Its reliability
    runs from 0, where the classes are equally likely, to 1. There is no interval: neither paper calibrates its model.
    """
    chances = pool(chances, units)
    score = blank = np.full(len(chances), np.nan)
    if edges:
        rows, below = np.arange(len(chances)), chances.cumsum(axis=1) - chances
        median_class = (below <= 0.5).sum(axis=1) - 1
        into_class = (0.5 - below[rows, median_class]) / chances[rows, median_class]
        score = np.interp(median_class + into_class, range(len(edges)), edges)
    classes = chances.shape[1]
    margin = (classes * chances.max(axis=1) - 1) / (classes - 1)
    return Estimates(score, blank, blank, chances, margin.clip(0, 1), np.ones(len(chances)), blank)
