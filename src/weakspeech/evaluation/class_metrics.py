"""The metrics that are shares, and so are bootstrapped with pseudo-speakers: see intervals.py."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.evaluation.intervals import PseudoSpeakers, Statistic
from weakspeech.evaluation.scored import Scored

CLASS_PSEUDO_MASS = 0.65  # of a speaker, in each class; benchmarks/interval_coverage.py tests it
AUC_PSEUDO_MASS = 0.25  # less, since it counts on both sides


@dataclass(frozen=True, eq=False)
class Confusions:
    """Many draws of a confusion matrix. Each property is (draws, classes)."""

    counts: np.ndarray  # (draws, rated class, predicted class)

    @property
    def right(self) -> np.ndarray:
        return self.counts.diagonal(axis1=1, axis2=2)

    @property
    def rated(self) -> np.ndarray:
        return np.einsum("drp->dr", self.counts)

    @property
    def predicted(self) -> np.ndarray:
        return np.einsum("drp->dp", self.counts)

    @property
    def total(self) -> np.ndarray:
        return np.einsum("drp->d", self.counts)[:, None]


def confusion(scored: Scored) -> np.ndarray:
    """Rows counted by rated class (down) and predicted class (across)."""
    classes = scored.probabilities.shape[1]
    counts = np.zeros((classes, classes), int)
    np.add.at(counts, (scored.rated_class, scored.predicted_class), 1)
    return counts


def by_class(scored: Scored, classes: np.ndarray) -> dict[str, Statistic]:
    """Each is the mean over these classes."""

    def mean_of(of_each_class: Callable[[Confusions], np.ndarray]) -> Statistic:
        return _of_confusions(scored, lambda table: of_each_class(table)[:, classes].mean(axis=1))

    return {
        "precision": mean_of(lambda table: np.nan_to_num(table.right / table.predicted)),
        "recall": mean_of(lambda table: table.right / table.rated),
        "f1": mean_of(lambda table: 2 * table.right / (table.rated + table.predicted)),
        "specificity": mean_of(lambda table: 1 - (table.predicted - table.right) / (table.total - table.rated)),
    }


def uar(scored: Scored, scale: Scale) -> Statistic | None:
    rated_classes = np.unique(scored.rated_class)
    if len(rated_classes) < 2:
        return None
    return _of_confusions(scored, lambda table: (table.right / table.rated)[:, rated_classes].mean(axis=1))


def accuracy(scored: Scored, scale: Scale) -> Statistic:
    return share(scored, scored.rated_class == scored.predicted_class)


def share(scored: Scored, hits: np.ndarray) -> Statistic:
    size = _usual_speaker_weight(scored, np.ones(len(scored), bool))
    pseudo_speakers = PseudoSpeakers(worst=np.array([[size, 0]]), best=np.array([[size, size]]), mass=1)
    terms = np.column_stack([scored.weight, scored.weight * hits])
    return Statistic(terms, lambda sums: sums[:, 1] / sums[:, 0], pseudo_speakers)


def weighted_kappa(scored: Scored, scale: Scale) -> Statistic | None:
    """Cohen's kappa with quadratic weights."""
    places = np.arange(len(scale.classes))
    cost = np.subtract.outer(places, places) ** 2

    def kappa(table: Confusions) -> np.ndarray:
        observed_cost = np.einsum("drp,rp->d", table.counts, cost)
        chance_cost = np.einsum("dr,dp,rp->d", table.rated, table.predicted / table.total, cost)
        return 1 - observed_cost / chance_cost

    return None if scale.kind == "unordered" else _of_confusions(scored, kappa)


def auc(scored: Scored, scale: Scale) -> Statistic | None:
    """The mean over the boundaries between ordered classes, or over unordered classes against the rest.

    A row's placement is the share of the other side that it is rightly ranked against. Either side's mean placement is
    the AUC, and to first order the two vary independently (DeLong's method).
    """
    if scale.kind == "unordered":
        problems = [(scored.rated_class == place, ranking) for place, ranking in enumerate(scored.ranking.T)]
    else:
        problems = [(scored.rated_class >= edge, scored.ranking[:, 0]) for edge in np.unique(scored.rated_class)[1:]]
    weights, weighted_placements = [], []
    for is_positive, ranking in problems:
        if is_positive.all() or not is_positive.any():
            continue
        for is_on_side, toward_side in ((is_positive, ranking), (~is_positive, -ranking)):
            weights.append(scored.weight * is_on_side)
            weighted_placements.append(weights[-1] * _placements(toward_side, scored.weight * ~is_on_side))
    if not weights:
        return None

    sides = len(weights)
    value = np.mean(np.sum(weighted_placements, axis=1) / np.sum(weights, axis=1))

    def of_sums(sums: np.ndarray) -> np.ndarray:
        mean_placement = (sums[:, sides:] / sums[:, :sides]).mean(axis=1)
        return (2 * mean_placement - value).clip(0, 1)  # the two sides' deviations add

    sizes = np.diag([_usual_speaker_weight(scored, own > 0) for own in weights])
    worst, best = np.hstack([sizes, np.zeros_like(sizes)]), np.hstack([sizes, sizes])
    terms = np.column_stack([*weights, *weighted_placements])
    return Statistic(terms, of_sums, PseudoSpeakers(worst, best, AUC_PSEUDO_MASS))


def _placements(values: np.ndarray, other_side_weights: np.ndarray) -> np.ndarray:
    """For each row, the share of the other side's weight that has a lower value. A tie counts half."""
    _, ranks = np.unique(values, return_inverse=True)
    at_rank = np.bincount(ranks, other_side_weights)
    below = np.cumsum(at_rank) - at_rank / 2
    return below[ranks] / at_rank.sum()


def _usual_speaker_weight(scored: Scored, rows: np.ndarray) -> float:
    """The weight that a speaker has among these rows, as a mean in which the heavier speakers count for more."""
    weights = np.bincount(scored.speaker[rows], scored.weight[rows], minlength=1)
    return float(weights @ weights / (weights.sum() or 1))


def _of_confusions(scored: Scored, statistic: Callable[[Confusions], np.ndarray]) -> Statistic:
    classes = scored.probabilities.shape[1]
    cells = np.zeros((len(scored), classes, classes), np.float32)
    cells[np.arange(len(scored)), scored.rated_class, scored.predicted_class] = scored.weight

    # One pseudo-speaker for each class, who is always right or else wrong in every way alike.
    sizes = np.diag([_usual_speaker_weight(scored, scored.rated_class == index) for index in range(classes)])
    always_right = np.eye(classes)
    always_wrong = (1 - always_right) / (classes - 1)
    worst, best = ((sizes[:, :, None] * table).reshape(classes, -1) for table in (always_wrong, always_right))
    return Statistic(
        cells.reshape(len(scored), classes**2),
        lambda sums: statistic(Confusions(sums.reshape(-1, classes, classes))),
        PseudoSpeakers(worst, best, CLASS_PSEUDO_MASS),
    )
