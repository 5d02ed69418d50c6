"""One label from several raters who need not all rate everything, by each one's bias and consistency."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

PRIOR_RATINGS = 5  # a rater is taken to be like the others until there are more shared ratings than about this
PRIOR_CARE = 0.7  # before any evidence, a rater of classes is taken to know the class this often, and else to guess
ROUNDS = 200
TOLERANCE = 1e-6
# Ratings of one unit that lie this many times the middle half of the scale apart hold a wild cell. Real ones differ
# by at most the whole scale, which is about twice its middle half.
WILD_SPREAD = 3
WILD_WIDTHS = 1.5  # and this many times as far apart as any two ratings of the other units, as small samples are skewed
FEWEST_SHARED = 3  # with fewer shared units, a rater's bias and error say nothing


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


def beside_others(ratings: pd.DataFrame) -> pd.DataFrame:
    """Each rater's mean `label` for each `clip` that others rated too, with the mean of those `others`."""
    means = ratings.groupby(["clip", "rater"], sort=False).label.mean().reset_index()
    by_clip = means.groupby("clip").label
    other_raters = by_clip.transform("size") - 1
    means["others"] = (by_clip.transform("sum") - means.label) / other_raters
    return means[other_raters > 0]


def _combine_numbers(ratings: pd.DataFrame) -> Consensus:
    """Fit rating = the unit's value + the rater's bias + noise of the rater's own variance.

    Only units that raters share tell them apart, so a rater who was given the severe cases is not taken to be harsh.
    A unit with a wild cell tells nothing of the raters, so that the cell moves no other unit's label.
    """
    means = ratings.groupby(["clip", "rater"], sort=False).label.mean().reset_index()
    unit, units = pd.factorize(means["clip"])
    rater, names = pd.factorize(means.rater)
    given = means.label.to_numpy(float)
    is_shared = np.bincount(unit)[unit] > 1
    is_wild = means["clip"].isin(_wild_units(ratings)).to_numpy()
    telling = is_shared & ~is_wild

    bias, variance = _fit_raters(pd.factorize(unit[telling])[0], rater[telling], given[telling], len(names))
    values = np.bincount(unit, _weights(unit, variance[rater]) * (given - bias[rater]))
    values = np.clip(values, ratings.label.min(), ratings.label.max())
    if is_shared.any():
        values = values.round(6)  # so that raters who agree give exactly their rating

    is_compared = np.bincount(rater[telling], minlength=len(names)) >= FEWEST_SHARED
    raters = pd.DataFrame({"units": np.bincount(rater), "bias": bias, "error_sd": np.sqrt(variance)}, names)
    raters.loc[~is_compared, ["bias", "error_sd"]] = np.nan
    return Consensus(pd.Series(values, units), raters)


def _wild_units(ratings: pd.DataFrame) -> pd.Index:
    lower, upper = np.percentile(ratings.label.unique(), [25, 75])
    by_unit = ratings.groupby("clip").label
    spreads = by_unit.max() - by_unit.min()
    is_suspect = spreads > WILD_SPREAD * (upper - lower)
    tame_width = by_unit.max()[~is_suspect].max() - by_unit.min()[~is_suspect].min()
    return spreads.index[is_suspect & (spreads > WILD_WIDTHS * tame_width)]


def _weights(unit: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Each rating's part in its unit's value, by the inverse of its variance."""
    precisions = 1 / variances
    return precisions / np.bincount(unit, precisions)[unit]


def _fit_raters(unit: np.ndarray, rater: np.ndarray, given: np.ndarray, raters: int) -> tuple[np.ndarray, np.ndarray]:
    """Each rater's bias and error variance, from the ratings of shared units, by turns with the units' values."""

    def sum_by_rater(values: np.ndarray) -> np.ndarray:
        return np.bincount(rater, values, raters)

    bias, variance = np.zeros(raters), np.ones(raters)
    shared = np.bincount(rater, minlength=raters)
    for _ in range(ROUNDS if len(given) else 0):
        weights = _weights(unit, variance[rater])
        unbiased = given - bias[rater]
        residuals = unbiased - np.bincount(unit, weights * unbiased)[unit]
        step = (sum_by_rater(residuals) - bias) / (shared + 1)  # the 1 draws a bias towards none
        freedom = 1 - weights  # a rating that helped to set the value lies nearer to it
        pooled = max((residuals**2).sum() / freedom.sum(), 1e-12)
        updated = (sum_by_rater(residuals**2) + PRIOR_RATINGS * pooled) / (sum_by_rater(freedom) + PRIOR_RATINGS)
        settled = (
            np.allclose(updated, variance, rtol=TOLERANCE, atol=0) and np.abs(step).max() < TOLERANCE * pooled**0.5
        )
        bias, variance = bias + step, updated
        bias[shared > 0] -= bias[shared > 0].mean()
        if settled:
            break
    return bias, variance


def _combine_classes(ratings: pd.DataFrame) -> Consensus:
    """Dawid and Skene's EM: each rater has a table of confusions. The label is always one that some rater gave."""
    unit, units = pd.factorize(ratings["clip"])
    rater, names = pd.factorize(ratings.rater)
    said, classes = pd.factorize(ratings.label.to_numpy())
    unit_and_rater = pd.factorize(unit * len(names) + rater)[0]
    weight = 1 / np.bincount(unit_and_rater)[unit_and_rater]  # a rater's repeats share one vote
    votes = np.zeros((len(units), len(classes)))
    np.add.at(votes, (unit, said), weight)
    posterior = votes / votes.sum(axis=1, keepdims=True)
    is_shared = votes.sum(axis=1).round() > 1
    evidence = weight * is_shared[unit]  # only a shared unit tells how good its raters are

    prior = PRIOR_RATINGS * (PRIOR_CARE * np.eye(len(classes)) + (1 - PRIOR_CARE) / len(classes))
    for _ in range(ROUNDS if len(names) > 1 else 0):
        confusions = np.tile(prior, (len(names), 1, 1))  # rater, class said, true class
        np.add.at(confusions, (rater, said), evidence[:, None] * posterior[unit])
        log_likelihoods = np.log(confusions / confusions.sum(axis=1, keepdims=True))

        log_class_sizes = np.log(posterior.sum(axis=0) + PRIOR_RATINGS)
        log_odds = np.where(votes > 0, log_class_sizes, -np.inf)
        np.add.at(log_odds, unit, weight[:, None] * log_likelihoods[rater, said])
        odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
        previous, posterior = posterior, odds / odds.sum(axis=1, keepdims=True)
        if np.abs(posterior - previous).max() < TOLERANCE:
            break

    is_best = posterior > posterior.max(axis=1, keepdims=True) - TOLERANCE
    labels = np.where(is_best.sum(axis=1) > 1, np.nan, classes[posterior.argmax(axis=1)])
    with np.errstate(invalid="ignore"):  # NaN for a rater who shares no unit
        accuracy = np.bincount(rater, evidence * posterior[unit, said]) / np.bincount(rater, evidence)
    raters = pd.DataFrame({"units": np.bincount(rater, weight).round().astype(int), "accuracy": accuracy}, names)
    return Consensus(pd.Series(labels, units, dtype=labels.dtype), raters)
