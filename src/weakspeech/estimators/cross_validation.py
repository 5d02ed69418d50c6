"""Cross-validation in which a group, such as a speaker, is never on both sides."""

from collections.abc import Callable

import numpy as np

from weakspeech.grouping import pool, renumber


def deal_folds(groups: np.ndarray, folds: int, values: np.ndarray | None = None) -> np.ndarray:
    """Each row's fold. Groups are dealt in order of their mean value, so that every fold spans the scale."""
    groups = renumber(groups)
    if values is None:
        return groups % folds
    dealing_order = np.argsort(pool(values, groups), kind="stable")
    turn = np.argsort(dealing_order)
    return turn[groups] % folds


def cross_val_predict(fit_predict: Callable[[np.ndarray, np.ndarray], np.ndarray], folds: np.ndarray) -> np.ndarray:
    """Each row's prediction, from a fit without its fold.

    `fit_predict` takes the positions of the training rows and of the held-out rows, and returns one row for each of
    the latter.
    """
    held_out = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    predictions = [fit_predict(np.flatnonzero(folds != folds[rows[0]]), rows) for rows in held_out]
    original_order = np.argsort(np.concatenate(held_out))
    return np.concatenate(predictions)[original_order]
