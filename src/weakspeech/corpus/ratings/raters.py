"""One label from several raters who need not all rate everything, by each one's bias and consistency."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

PRIOR_RATINGS = 5  # a rater is taken to be like the others until there are more shared ratings than about this
ROUNDS = 200


@dataclass(frozen=True, eq=False)
class Consensus:
    """`labels` has each unit's combined rating, indexed by `clip`, and NaN where raters of classes are tied.

    `raters` is indexed by rater. It has `units`, the number rated, and then for numbers `bias` (in points, against the
    panel) and `error_sd`, or for classes `accuracy` (how often the rater gives the combined class).
    """

    labels: pd.Series
    raters: pd.DataFrame


def are_classes(labels: pd.Series) -> bool:
    """Words are classes, and so are 0 and 1."""
    return not pd.api.types.is_numeric_dtype(labels) or labels.isin([0, 1]).all()


def combine(ratings: pd.DataFrame) -> Consensus:
    """Combine individual ratings: `clip`, `rater` and `label`. A rater's repeats of one unit count as one rating."""
    return _combine_classes(ratings) if are_classes(ratings.label) else _combine_numbers(ratings)


def _combine_numbers(ratings: pd.DataFrame) -> Consensus:
    """Fit rating = the unit's value + the rater's bias + noise of the rater's own variance.

    Only units that raters share tell them apart, so a rater who was given the severe cases is not taken to be harsh.
    """
    means = ratings.groupby(["clip", "rater"], sort=False).label.mean().reset_index()
    (unit, units), (rater, names) = pd.factorize(means["clip"]), pd.factorize(means.rater)
    given = means.label.to_numpy(float)
    shared = np.bincount(unit)[unit] > 1
    bias, variance = np.zeros(len(names)), np.ones(len(names))

    def by_rater(values: np.ndarray) -> np.ndarray:
        return np.bincount(rater, values, len(names))

    def estimate() -> tuple[np.ndarray, np.ndarray]:
        share = 1 / variance[rater] / np.bincount(unit, 1 / variance[rater])[unit]
        return np.bincount(unit, share * (given - bias[rater])), share

    for _ in range(ROUNDS if shared.any() else 0):
        value, share = estimate()
        residual = given - bias[rater] - value[unit]
        step = (by_rater(residual) - bias) / (by_rater(shared) + 1)  # the 1 draws a bias towards none
        freedom = 1 - share  # a rating that helped to set the value lies nearer to it
        pooled = max((residual**2).sum() / freedom.sum(), 1e-12)
        updated = (by_rater(residual**2) + PRIOR_RATINGS * pooled) / (by_rater(freedom) + PRIOR_RATINGS)
        settled = np.allclose(updated, variance, rtol=1e-6, atol=0) and np.abs(step).max() < 1e-6 * pooled**0.5
        bias, variance = bias + step, updated
        bias -= bias[by_rater(shared) > 0].mean() * (by_rater(shared) > 0)
        if settled:
            break

    value = np.clip(estimate()[0], ratings.label.min(), ratings.label.max())
    compared = np.where(by_rater(shared) > 0, 1, np.nan)
    table = {"units": np.bincount(rater), "bias": bias * compared, "error_sd": variance**0.5 * compared}
    return Consensus(pd.Series(value.round(6) if shared.any() else value, units), pd.DataFrame(table, names))


def _combine_classes(ratings: pd.DataFrame) -> Consensus:
    """Dawid and Skene's EM: each rater has a table of confusions. The label is always one that some rater gave."""
    (unit, units), (rater, names) = pd.factorize(ratings["clip"]), pd.factorize(ratings.rater)
    said, classes = pd.factorize(ratings.label.to_numpy())
    pair = pd.factorize(unit * len(names) + rater)[0]
    weight = 1 / np.bincount(pair)[pair]
    votes = np.zeros((len(units), len(classes)))
    np.add.at(votes, (unit, said), weight)
    posterior = votes / votes.sum(axis=1, keepdims=True)
    evidence = weight * (votes.sum(axis=1) > 1.5)[unit]

    prior = PRIOR_RATINGS * (0.7 * np.eye(len(classes)) + 0.3 / len(classes))
    for _ in range(ROUNDS if len(names) > 1 else 0):
        confusion = np.tile(prior, (len(names), 1, 1))  # rater, class said, true class
        np.add.at(confusion, (rater, said), evidence[:, None] * posterior[unit])
        log_confusion = np.log(confusion / confusion.sum(axis=1, keepdims=True))
        log_odds = np.where(votes > 0, np.log(posterior.sum(axis=0) + PRIOR_RATINGS), -np.inf)
        np.add.at(log_odds, unit, weight[:, None] * log_confusion[rater, said])
        odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
        before, posterior = posterior, odds / odds.sum(axis=1, keepdims=True)
        if np.abs(posterior - before).max() < 1e-6:
            break

    best = posterior.argmax(axis=1)
    tied = (posterior > posterior.max(axis=1, keepdims=True) - 1e-6).sum(axis=1) > 1
    with np.errstate(invalid="ignore"):
        accuracy = np.bincount(rater, evidence * posterior[unit, said]) / np.bincount(rater, evidence)
    table = pd.DataFrame({"units": np.bincount(rater, weight).round().astype(int), "accuracy": accuracy}, names)
    labels = np.where(tied, np.nan, classes[best])
    return Consensus(pd.Series(labels, units, dtype=labels.dtype), table)
