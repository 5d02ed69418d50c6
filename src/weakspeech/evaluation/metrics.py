"""Each metric, as a statistic of sums over speakers. docs/evaluation.md defines them.

scikit-learn's metrics take one set of weights at a time, and an interval needs thousands. The tests compare the two.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.evaluation import class_metrics
from weakspeech.evaluation.class_metrics import accuracy, auc, share, uar, weighted_kappa
from weakspeech.evaluation.intervals import FISHER_Z, IDENTITY, LOG, Estimate, Statistic, Transform
from weakspeech.evaluation.scored import Scored

FLAT = 1e-10  # a variance below this is rounding
LEAST_LEFT = 0.02  # of the ratings' variance, for a partial correlation to have anything left to follow

Figures = dict[str, Estimate]


def measure_all(scored: Scored, scale: Scale, positive: int | None) -> Figures:
    """Every metric. Those of a class are of the `positive` one or, without it, the mean over classes."""
    figures = {name: scored.estimate(statistic(scored, scale)) for name, statistic in METRICS.items()}
    return figures | measure_class(scored, positive)


def measure_class(scored: Scored, which: int | None) -> Figures:
    classes = np.unique(scored.rated_class) if which is None else np.array([which])
    figures = {name: scored.estimate(own) for name, own in class_metrics.by_class(scored, classes).items()}
    return figures | {"sensitivity": figures["recall"]}


def correlation(first: np.ndarray, second: np.ndarray, weight: np.ndarray, held_fixed: int = 0) -> Statistic | None:
    """Pearson's r of two (rows, columns) arrays, each column centred. It is 0 where `second` is constant.

    `held_fixed` counts the variables that were regressed out of both.
    """
    width = first.shape[1]
    degrees_of_freedom = (weight.sum() - held_fixed) * max(width - 1, 1) - 3
    if degrees_of_freedom < 0.5 or not first.std(axis=0).max() > 0:
        return None
    first, second = _centred_and_scaled(first), _centred_and_scaled(second.round(9))
    products = [(first * second).sum(axis=1), (first**2).sum(axis=1), (second**2).sum(axis=1)]
    terms = weight[:, None] * np.column_stack([np.ones(len(weight)), *products, first, second])

    def of_sums(sums: np.ndarray) -> np.ndarray:
        means = sums[:, 1:] / sums[:, :1]
        mean_product, first_square, second_square = means[:, :3].T
        first_means, second_means = means[:, 3 : 3 + width], means[:, 3 + width :]
        covariance = mean_product - (first_means * second_means).sum(axis=1)
        first_variance = first_square - (first_means**2).sum(axis=1)
        second_variance = second_square - (second_means**2).sum(axis=1)
        variances = first_variance * second_variance
        return np.where(variances > FLAT, covariance / np.sqrt(variances), 0).clip(-1, 1)

    fisher_error = degrees_of_freedom**-0.5 if second.any() else 0
    return Statistic(terms, of_sums, transform=FISHER_Z, least_error=fisher_error)


def association(scored: Scored) -> Statistic | None:
    """r on any scale: for unordered classes, between their indicators and their predicted shares."""
    return correlation(scored.target, scored.ranking, scored.weight)


def partial_correlation(scored: Scored, held_fixed: np.ndarray, level: float = 0.95) -> Estimate:
    """The `association` that is left once the columns of `held_fixed` are regressed out of both sides."""
    if not len(scored):
        return Estimate()
    target, ranking = residuals(scored.target, held_fixed), residuals(scored.ranking, held_fixed)
    if target.var(axis=0).sum() < LEAST_LEFT * scored.target.var(axis=0).sum():
        return Estimate()
    variables = np.linalg.matrix_rank(_with_intercept(held_fixed), rtol=1e-8) - 1
    return scored.estimate(correlation(target, ranking, scored.weight, int(variables)), level)


def residuals(values: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    design = _with_intercept(predictors)
    coefficients = np.linalg.lstsq(design, values, rcond=1e-8)[0]
    return values - design @ coefficients


def r(scored: Scored, scale: Scale) -> Statistic | None:
    return None if scale.kind == "unordered" else association(scored)


def rank_correlation(scored: Scored, scale: Scale) -> Statistic | None:
    if scale.kind == "unordered":
        return None
    rated, predicted = (pd.DataFrame(own).rank().to_numpy() for own in (scored.target, scored.ranking))
    return correlation(rated, predicted, scored.weight)


def mae(scored: Scored, scale: Scale) -> Statistic:
    return _mean(scored, np.abs(scored.score - scored.rating), LOG)


def bias(scored: Scored, scale: Scale) -> Statistic:
    return _mean(scored, scored.score - scored.rating)


def coverage(scored: Scored, scale: Scale) -> Statistic | None:
    is_inside = (scored.lower <= scored.rating) & (scored.rating <= scored.upper)
    return None if np.isnan(scored.lower).any() else share(scored, is_inside)


def interval_width(scored: Scored, scale: Scale) -> Statistic:
    return _mean(scored, scored.upper - scored.lower, LOG)


def calibration_slope(scored: Scored, scale: Scale) -> Statistic | None:
    """Of the ratings on the scores: under 1 where the scores are too bold."""
    if not scored.score.std() > FLAT:
        return None
    score, rating = scored.score - scored.score.mean(), scored.rating - scored.rating.mean()
    terms = scored.weight[:, None] * np.column_stack([np.ones(len(score)), score, rating, score * rating, score**2])

    def of_sums(sums: np.ndarray) -> np.ndarray:
        rows, scores, ratings, products, squares = sums.T
        return (rows * products - scores * ratings) / (rows * squares - scores**2)

    return Statistic(terms, of_sums)


def overconfidence(scored: Scored, scale: Scale) -> Statistic:
    """The probability that the model gave to its predicted classes, less the share of them that were right."""
    stated = scored.probabilities[np.arange(len(scored)), scored.predicted_class]
    return _mean(scored, stated - (scored.predicted_class == scored.rated_class))


def _mean(scored: Scored, values: np.ndarray, transform: Transform = IDENTITY) -> Statistic:
    terms = np.column_stack([scored.weight, scored.weight * values])
    return Statistic(terms, lambda sums: sums[:, 1] / sums[:, 0], transform=transform)


def _centred_and_scaled(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / (values.std(axis=0).max() or 1)


def _with_intercept(predictors: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(predictors)), predictors])


METRICS: dict[str, Callable[[Scored, Scale], Statistic | None]] = {
    "uar": uar,
    "accuracy": accuracy,
    "auc": auc,
    "r": r,
    "rank_correlation": rank_correlation,
    "mae": mae,
    "bias": bias,
    "weighted_kappa": weighted_kappa,
    "coverage": coverage,
    "interval_width": interval_width,
    "calibration_slope": calibration_slope,
    "overconfidence": overconfidence,
}
