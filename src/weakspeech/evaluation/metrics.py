"""Each metric, as a statistic of sums over speakers. docs/evaluation.md defines them."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.evaluation.intervals import Estimate, Phantoms, Statistic
from weakspeech.evaluation.scored import Scored

CLASS_PHANTOM = 0.65  # of a speaker, in each class; benchmarks/interval_coverage.py tests it
AUC_PHANTOM = 0.25  # less, since it counts on both sides
FLAT = 1e-10  # a variance below this is rounding


def measure_all(scored: Scored, scale: Scale, positive: int | None) -> dict[str, Estimate]:
    """Every metric. Those of a class are of the `positive` one or, without it, the mean over classes."""
    figures = {name: scored.estimate(make(scored, scale)) for name, make in METRICS.items()}
    return figures | measure_class(scored, positive)


def measure_class(scored: Scored, which: int | None) -> dict[str, Estimate]:
    chosen = np.unique(scored.rated_class) if which is None else [which]

    def mean_of(share: Callable[..., np.ndarray], table: np.ndarray) -> np.ndarray:
        counts = np.einsum("dii->di", table), table.sum(2), table.sum(1), table.sum((1, 2))[:, None]
        return share(*counts)[:, chosen].mean(1)

    figures = {
        name: scored.estimate(_of_confusion(scored, partial(mean_of, share))) for name, share in _CLASS_SHARES.items()
    }
    return figures | {"sensitivity": figures["recall"]}


_CLASS_SHARES: dict[str, Callable[..., np.ndarray]] = {
    "precision": lambda right, rated, predicted, total: np.nan_to_num(right / predicted),
    "recall": lambda right, rated, predicted, total: right / rated,
    "f1": lambda right, rated, predicted, total: 2 * right / (rated + predicted),
    "specificity": lambda right, rated, predicted, total: 1 - (predicted - right) / (total - rated),
}


def confusion(scored: Scored) -> np.ndarray:
    """Rows counted by rated class (down) and predicted class (across)."""
    size = scored.probabilities.shape[1]
    return np.bincount(scored.rated_class * size + scored.predicted_class, minlength=size**2).reshape(size, size)


def _speaker_size(scored: Scored, rows: np.ndarray) -> float:
    """The weight that the usual speaker has among these rows, counting by weight."""
    sizes = np.bincount(scored.speaker[rows], scored.weight[rows], 1)
    return float(sizes @ sizes / (sizes.sum() or 1))


def _of_confusion(scored: Scored, of_table: Callable[[np.ndarray], np.ndarray]) -> Statistic:
    size = scored.probabilities.shape[1]
    terms = np.zeros((len(scored), size**2), np.float32)
    terms[np.arange(len(scored)), scored.rated_class * size + scored.predicted_class] = scored.weight
    sizes = np.diag([_speaker_size(scored, scored.rated_class == index) for index in range(size)])
    right = np.eye(size)
    worst, best = ((sizes[:, :, None] * own).reshape(size, -1) for own in ((1 - right) / (size - 1), right))
    return Statistic(terms, lambda sums: of_table(sums.reshape(-1, size, size)), Phantoms(worst, best, CLASS_PHANTOM))


def uar(scored: Scored, scale: Scale) -> Statistic | None:
    if len(rated := np.unique(scored.rated_class)) < 2:
        return None
    return _of_confusion(scored, lambda table: (np.einsum("dii->di", table) / table.sum(2))[:, rated].mean(1))


def accuracy(scored: Scored, scale: Scale) -> Statistic:
    return share(scored, scored.rated_class == scored.predicted_class)


def weighted_kappa(scored: Scored, scale: Scale) -> Statistic | None:
    """Cohen's kappa with quadratic weights."""
    places = np.arange(len(scale.classes))
    cost = np.subtract.outer(places, places) ** 2

    def kappa(table: np.ndarray) -> np.ndarray:
        by_chance = np.einsum("di,dj,ij->d", table.sum(2), table.sum(1), cost) / table.sum((1, 2))
        return 1 - (table * cost).sum((1, 2)) / by_chance

    return None if scale.kind == "unordered" else _of_confusion(scored, kappa)


def auc(scored: Scored, scale: Scale) -> Statistic | None:
    """The mean over the boundaries between ordered classes, or over unordered classes against the rest.

    A row's placement is the share of the other side that it is rightly ranked against. Either side's mean placement is
    the AUC, and to first order the two vary independently.
    """
    places, rated = np.arange(len(scale.classes)), scored.rated_class[:, None]
    sides = rated == places if scale.kind == "unordered" else rated >= np.unique(rated)[1:]
    problems = [
        (side, rank)
        for side, rank in zip(sides.T, np.broadcast_to(scored.rank, sides.shape).T, strict=True)
        if 0 < side.sum() < len(side)
    ]
    if not problems:
        return None
    counted, placed = [], []
    for side, rank in problems:
        for own, facing in ((side, rank), (~side, -rank)):
            order = np.unique(facing, return_inverse=True)[1]
            others = np.bincount(order, scored.weight * ~own)
            counted.append(scored.weight * own)
            placed.append(counted[-1] * ((np.cumsum(others) - others / 2) / others.sum())[order])
    count = len(counted)
    value = np.mean(np.sum(placed, 1) / np.sum(counted, 1))
    sizes = np.diag([_speaker_size(scored, own > 0) for own in counted])
    return Statistic(
        np.column_stack([*counted, *placed]),
        lambda sums: (2 * (sums[:, count:] / sums[:, :count]).mean(1) - value).clip(0, 1),
        Phantoms(np.hstack([sizes, 0 * sizes]), np.hstack([sizes, sizes]), AUC_PHANTOM),
    )


def share(scored: Scored, hits: np.ndarray) -> Statistic:
    size = _speaker_size(scored, np.ones(len(scored), bool))
    return _mean(scored, hits, phantoms=Phantoms(np.array([[size, 0]]), np.array([[size, size]]), 1))


def _mean(scored: Scored, values: np.ndarray, *, phantoms: Phantoms | None = None, positive: bool = False) -> Statistic:
    terms = np.column_stack([scored.weight, scored.weight * values])
    return Statistic(terms, lambda sums: sums[:, 1] / sums[:, 0], phantoms, "log" if positive else "plain")


def correlation(first: np.ndarray, second: np.ndarray, weight: np.ndarray, spent: int = 0) -> Statistic | None:
    """Pearson's r of two (rows, columns) arrays, each column centred. It is 0 where `second` is constant.

    `spent` counts the degrees of freedom that making them took.
    """
    width, spread = first.shape[1], first.std(0).max(initial=0) if len(first) else 0
    if not spread > 0 or (freedom := (weight.sum() - spent) * max(width - 1, 1) - 3) < 0.5:
        return None
    first, second = ((own - own.mean(0)) / (own.std(0).max() or 1) for own in (first, second.round(9)))
    products = [(first * second).sum(1), (first**2).sum(1), (second**2).sum(1)]

    def of_sums(sums: np.ndarray) -> np.ndarray:
        means = sums[:, 1:] / sums[:, :1]
        ours, theirs = means[:, 3 : 3 + width], means[:, 3 + width :]
        variances = (means[:, 1] - (ours**2).sum(1)) * (means[:, 2] - (theirs**2).sum(1))
        return np.where(variances > FLAT, (means[:, 0] - (ours * theirs).sum(1)) / np.sqrt(variances), 0).clip(-1, 1)

    terms = weight[:, None] * np.column_stack([np.ones(len(weight)), *products, first, second])
    return Statistic(terms, of_sums, scale="fisher", least_error=freedom**-0.5 if second.any() else 0)


def association(scored: Scored) -> Statistic | None:
    """r on any scale: for unordered classes, between their indicators and their predicted shares."""
    return correlation(scored.target, scored.rank, scored.weight)


def r(scored: Scored, scale: Scale) -> Statistic | None:
    return None if scale.kind == "unordered" else association(scored)


def rank_correlation(scored: Scored, scale: Scale) -> Statistic | None:
    ranks = [pd.DataFrame(own).rank().to_numpy() for own in (scored.target, scored.rank)]
    return None if scale.kind == "unordered" else correlation(ranks[0], ranks[1], scored.weight)


def mae(scored: Scored, scale: Scale) -> Statistic:
    return _mean(scored, np.abs(scored.score - scored.rating), positive=True)


def bias(scored: Scored, scale: Scale) -> Statistic:
    return _mean(scored, scored.score - scored.rating)


def coverage(scored: Scored, scale: Scale) -> Statistic | None:
    inside = (scored.lower <= scored.rating) & (scored.rating <= scored.upper)
    return None if np.isnan(scored.lower).any() else share(scored, inside)


def interval_width(scored: Scored, scale: Scale) -> Statistic:
    return _mean(scored, scored.upper - scored.lower, positive=True)


def calibration_slope(scored: Scored, scale: Scale) -> Statistic | None:
    """Of the ratings on the scores: under 1 where the scores are too bold."""
    if not scored.score.std() > FLAT:
        return None
    score, rating = scored.score - scored.score.mean(), scored.rating - scored.rating.mean()
    terms = scored.weight[:, None] * np.column_stack([np.ones(len(score)), score, rating, score * rating, score**2])
    return Statistic(terms, lambda s: (s[:, 0] * s[:, 3] - s[:, 1] * s[:, 2]) / (s[:, 0] * s[:, 4] - s[:, 1] ** 2))


def overconfidence(scored: Scored, scale: Scale) -> Statistic:
    """The probability that the model gave to its predicted classes, less the share of them that were right."""
    stated = scored.probabilities[np.arange(len(scored)), scored.predicted_class]
    return _mean(scored, stated - (scored.predicted_class == scored.rated_class))


METRICS: dict[str, Callable[[Scored, Scale], Statistic | None]] = {
    metric.__name__: metric
    for metric in (
        *(uar, accuracy, auc, r, rank_correlation, mae, bias, weighted_kappa),
        *(coverage, interval_width, calibration_slope, overconfidence),
    )
}
