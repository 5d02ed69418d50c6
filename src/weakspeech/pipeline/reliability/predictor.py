"""`--model reliability`: the paper's classifier on its 13 features, with a reliability that depends on the input."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.features.acoustics import PAPER_FAMILIES
from weakspeech.features.extract import Measures
from weakspeech.features.workers import Compute
from weakspeech.grouping import pool
from weakspeech.pipeline.class_estimates import class_estimates
from weakspeech.pipeline.estimates import Estimates
from weakspeech.pipeline.reliability.mixture import Mixture, standardise

if TYPE_CHECKING:
    from weakspeech.pipeline.classes import Lesson
    from weakspeech.pipeline.study import Study

FEATURES = tuple(name for family in PAPER_FAMILIES.values() for name in family)
UNTAUGHT_WEIGHT = 0.1  # of a rating


def typical_values(values: np.ndarray) -> np.ndarray:
    """Each column's mean where it is measured, and 0 if it never is."""
    return pd.DataFrame(values).mean().fillna(0).to_numpy()


def filled(values: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """A measure that does not apply, such as phone duration in a held vowel, takes its typical value."""
    return np.where(np.isnan(values), typical, values)


@dataclass(frozen=True, eq=False)
class ReliabilityPredictor:
    typical: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    theta: np.ndarray
    classes: int
    edges: tuple[float, ...]

    @classmethod
    def fit(cls, study: "Study", lesson: "Lesson") -> Self:
        """A clip is one row for each class, weighted by its label: the likelihood is L_trusted + alpha L_weak."""
        from weakspeech.pipeline.reliability.classifier import ReliabilityAwareClassifier

        # A last row, of typical values, keeps a place for each class that has no label.
        weights = np.vstack([lesson.trusted + lesson.alpha * lesson.weak, UNTAUGHT_WEIGHT * ~lesson.taught])
        values = np.vstack([study.measures.table[list(FEATURES)].to_numpy(float), np.full(len(FEATURES), np.nan)])
        typical, (clips, labels) = typical_values(values[weights.any(axis=1)]), np.nonzero(weights)
        model = ReliabilityAwareClassifier(random_state=study.settings.seed)
        model.fit(filled(values, typical)[clips], labels, weights[clips, labels])
        return cls(typical, model.mean_, model.scale_, model.theta_, weights.shape[1], lesson.edges)

    def estimate(self, corpus: Corpus, measures: Measures, units: np.ndarray, compute: Compute) -> Estimates:
        x = standardise(filled(measures.table[list(FEATURES)].to_numpy(float), self.typical), self.mean, self.scale)
        mixture = Mixture(len(FEATURES), self.classes, [range(len(FEATURES))], "linear", (0, 0))
        rho = np.exp(mixture.log_probabilities(self.theta, x)[0][1])
        found = class_estimates(mixture.predict(self.theta, x).T, units, self.edges)
        return replace(found, reliability=found.reliability * pool(rho, units))
