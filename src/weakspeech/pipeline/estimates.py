"""What every kind of model is given, and what it gives back."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.features.extract import Measures
from weakspeech.features.workers import Compute


@dataclass(frozen=True, eq=False)
class Estimates:
    """One row a unit. NaN where a model has nothing to say."""

    score: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    probabilities: np.ndarray  # (units, classes)
    reliability: np.ndarray
    notes: np.ndarray


class Predictor(Protocol):
    """A dataclass whose fields are JSON values, arrays or such dataclasses: that is how the model file stores it."""

    def estimate(self, corpus: Corpus, measures: Measures, units: np.ndarray, compute: Compute) -> Estimates:
        """`corpus` holds usable clips, and `units` numbers the groups of them to score, from 0."""
