"""What every kind of model is given, and what it gives back."""

from dataclasses import dataclass, fields
from typing import Protocol, Self

import numpy as np

from weakspeech.devices import Compute
from weakspeech.features.features import Features


@dataclass(frozen=True, eq=False)
class StretchScores:
    """What a model makes of each stretch by itself, before any are pooled."""

    values: np.ndarray  # (stretches, columns), whose meaning is the model's own
    novelty: np.ndarray  # in spreads past what was usual in training; 0 where a model cannot tell
    seconds: np.ndarray  # of speech

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Estimates:
    """Of one dimension, with one row a unit, on the ratings' scale. NaN where a model has nothing to say."""

    score: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    probabilities: np.ndarray  # (units, classes)
    reliability: np.ndarray
    familiarity: np.ndarray  # the probability that the audio is of the kind trained on
    repeat_sd: np.ndarray  # how far the score would stray by chance, were an unchanged speaker recorded again


class Predictor(Protocol):
    """A dataclass whose fields are JSON values, arrays or such dataclasses: that is how the model file stores it."""

    @property
    def measure_names(self) -> tuple[str, ...]:
        """The measures that it reads."""

    def score_stretches(self, features: Features, compute: Compute) -> StretchScores: ...

    def estimate(self, scores: StretchScores, units: np.ndarray) -> list[Estimates]:
        """One for each dimension. `units` numbers the groups of stretches to pool, from 0."""
