"""Ratings beside what a model made of them: the table that every metric reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
    speaker: np.ndarray  # speakers who share audio have one number
    fold: np.ndarray
    weight: np.ndarray  # under 1 where several rows carry one rating
    rating: np.ndarray  # a number, or the index of a class
    rated_class: np.ndarray
    target: np.ndarray  # (rows, 1) ratings or, for unordered classes, (rows, classes) indicators
    rank: np.ndarray  # the model's answer to `target`, of which only differences between rows mean anything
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
        return type(self)(*(part[rows] for part in vars(self).values()))

    def answered(self, rank: np.ndarray, score: np.ndarray, predicted_class: np.ndarray) -> Self:
        return replace(self, rank=rank, score=score, predicted_class=predicted_class)

    @classmethod
    def unanswered(cls, scale: Scale, clip: np.ndarray, speaker: np.ndarray, rating: np.ndarray) -> Self:
        rated_class, blank = class_of(scale, rating), np.full(len(clip), np.nan)
        target = np.eye(len(scale.classes))[rated_class] if scale.kind == "unordered" else rating[:, None]
        answers = target * 0, blank, blank, blank, rated_class * 0, np.full((len(clip), len(scale.classes)), np.nan)
        return cls(clip, speaker, clip * 0, np.ones(len(clip)), rating, rated_class, target, *answers)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """In the corpus's order, so that two models' rows pair up."""
        joined = cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
        return joined.take(np.argsort(joined.clip))


def class_of(scale: Scale, values: np.ndarray) -> np.ndarray:
    if scale.kind == "numeric":
        return scale.classify(values)
    return np.floor(values + 0.5).clip(0, len(scale.classes) - 1).astype(int)


def median_cut(ratings: np.ndarray) -> float:
    """A round number near the middle of the gap that divides the ratings most evenly."""
    values, counts = np.unique(ratings, return_counts=True)
    gap = np.abs(np.cumsum(counts)[:-1] - len(ratings) / 2).argmin()
    low, high = values[gap : gap + 2].tolist()
    middles = (round((low + high) / 2, digits) for digits in range(12))
    return next((cut for cut in middles if abs(2 * cut - low - high) < (high - low) / 2), high)
