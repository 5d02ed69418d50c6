"""Choosing the rows whose labels would most reduce a linear model's uncertainty about all the rows."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from weakspeech.estimators.projection import second_moment

MOST_CANDIDATES = 20_000  # above this, an evenly spread share of them is searched at a time


def most_informative(
    features: np.ndarray, known: np.ndarray, candidates: np.ndarray, originals: np.ndarray, noise_variance: float
) -> Iterator[tuple[int, float]]:
    """Yield the candidates, best first, each with the share of the remaining variance that its label would remove.

    features: (rows, columns) float32, whose weights are independent and of unit variance under the prior.
    known, candidates: the positions of the rows that have a label, and of those that may get one.
    originals: a number for each row, which copies of one row share. A copy of a labelled row comes last.
    """
    moment = second_moment(features)
    labelled = features[known].astype(float)
    covariance = np.linalg.inv(np.eye(features.shape[1]) + labelled.T @ labelled / noise_variance)
    shares = ceil(len(candidates) / MOST_CANDIDATES)
    for share in range(shares):
        rows = candidates[share::shares]
        own = features[rows]
        with_weights = own @ covariance.astype(np.float32)  # each candidate's covariance with the weights
        variance = np.einsum("ij,ij->i", with_weights, own, dtype=float)
        # The mean square of its covariance with every row.
        influence = np.einsum("ij,ij->i", with_weights @ moment.astype(np.float32), with_weights, dtype=float)
        is_taken = np.zeros(len(rows), bool)
        is_copy = np.isin(originals[rows], originals[known])
        for _ in rows:
            gain = influence / (variance + noise_variance)
            best = int(np.select([is_taken, is_copy], [-np.inf, -1], gain).argmax())
            yield int(rows[best]), float(gain[best] / np.vdot(covariance, moment))
            is_taken[best] = True
            is_copy |= originals[rows] == originals[rows[best]]

            # That label takes one direction out of the covariance, so the rest need only a rank-one update.
            direction = covariance @ own[best] / np.sqrt(variance[best] + noise_variance)
            spread = moment @ direction
            along, across = (own @ np.column_stack([direction, covariance @ spread]).astype(np.float32)).T
            influence += along * (along * (direction @ spread) - 2 * across)
            variance -= along**2
            covariance -= np.outer(direction, direction)
