"""Ratings beside what a model made of them: the table that every metric reads."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.evaluation.intervals import Estimate, Statistic, estimate

# Each fold's model is trained on the other folds' speakers, so pooled answers are not independent, least of all where
# there is little to learn. Variances are multiplied by this; benchmarks/interval_coverage.py tests the result.
POOLED_INFLATION = 1.4


@dataclass(frozen=True, eq=False)
class Scored:
    """One row a rated unit. NaN where a model has no such output."""

    clip: np.ndarray  # the unit's first clip
    speaker: np.ndarray  # speakers who may be one person have one number
    fold: np.ndarray
    weight: np.ndarray  # under 1 where several rows carry one rating
    rating: np.ndarray  # a number, or the index of a class
    rated_class: np.ndarray
    target: np.ndarray  # (rows, 1) ratings or, for unordered classes, (rows, classes) indicators
    ranking: np.ndarray  # the model's answer to `target`, of which only differences between rows are used
    fold_mean: np.ndarray  # the mean `ranking` that the row's model gives to one set of units; see `centred`
    score: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    predicted_class: np.ndarray
    probabilities: np.ndarray  # (rows, classes)

    def __len__(self) -> int:
        return len(self.clip)

    @property
    def speakers(self) -> int:
        return len(np.unique(self.speaker))

    @property
    def inflation(self) -> float:
        return POOLED_INFLATION if len(np.unique(self.fold)) > 1 else 1

    def estimate(self, statistic: Statistic | None, level: float = 0.95) -> Estimate:
        """A statistic of these rows, with its interval."""
        return estimate(statistic, self.speaker, level, self.inflation)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def centred(self) -> Self:
        """With each fold's own mean taken out of its rankings, for comparing models.

        A model leans towards the mean of its training ratings, which falls when a high rating is held out. Pooled
        folds therefore rank a weak model below chance, which would exaggerate a better one's lead over it.
        """
        return replace(self, ranking=self.ranking - self.fold_mean, fold_mean=np.zeros_like(self.fold_mean))

    def with_fold_mean(self, mean: np.ndarray) -> Self:
        return replace(self, fold_mean=np.broadcast_to(mean, self.ranking.shape))

    def with_scores(self, score: np.ndarray, scale: Scale) -> Self:
        """Answered by these numbers on the ratings' scale."""
        return replace(self, ranking=score[:, None], score=score, predicted_class=class_of(scale, score))

    @classmethod
    def unanswered(cls, scale: Scale, clip: np.ndarray, speaker: np.ndarray, rating: np.ndarray) -> Self:
        rows, classes = len(clip), len(scale.classes)
        rated_class = class_of(scale, rating)
        target = np.eye(classes)[rated_class] if scale.kind == "unordered" else rating[:, None]
        blank = np.full(rows, np.nan)
        return cls(
            clip=clip,
            speaker=speaker,
            fold=np.zeros(rows, int),
            weight=np.ones(rows),
            rating=rating,
            rated_class=rated_class,
            target=target,
            ranking=np.zeros_like(target),
            fold_mean=np.zeros_like(target),
            score=blank,
            lower=blank,
            upper=blank,
            predicted_class=np.zeros(rows, int),
            probabilities=np.full((rows, classes), np.nan),
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """In the corpus's order, so that two models' rows pair up."""
        columns = {field.name: np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)}
        return cls(**columns).take(np.argsort(columns["clip"]))


def on_common_rows(first: Scored, second: Scored) -> tuple[Scored, Scored]:
    """Of the units that both models could score."""
    return first.take(np.isin(first.clip, second.clip)), second.take(np.isin(second.clip, first.clip))


def class_of(scale: Scale, values: np.ndarray) -> np.ndarray:
    if scale.kind == "numeric":
        return scale.classify(values)
    return np.floor(values + 0.5).clip(0, len(scale.classes) - 1).astype(int)


def median_cut(ratings: np.ndarray) -> float:
    """A round number near the middle of the gap that divides the ratings most evenly."""
    values, counts = np.unique(ratings, return_counts=True)
    counts_below_gaps = np.cumsum(counts)[:-1]
    gap = np.abs(counts_below_gaps - len(ratings) / 2).argmin()
    low, high = values[gap : gap + 2].tolist()
    middle = (low + high) / 2
    for digits in range(12):
        if abs(round(middle, digits) - middle) < (high - low) / 4:
            return round(middle, digits)
    return high
