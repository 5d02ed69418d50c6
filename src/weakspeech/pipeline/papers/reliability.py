"""The second paper's classifier on its 13 features, with a reliability that depends on the input."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from weakspeech.devices import Compute
from weakspeech.estimators.reliability.mixture import Mixture, standardise
from weakspeech.features.features import Features
from weakspeech.grouping import pool
from weakspeech.measures.acoustics import PAPER_FAMILIES
from weakspeech.pipeline.estimates import Estimates, StretchScores
from weakspeech.pipeline.papers.class_estimates import class_estimates

FEATURES = tuple(name for family in PAPER_FAMILIES.values() for name in family)
UNLABELLED_CLASS_WEIGHT = 0.1  # of a rating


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

    @property
    def measure_names(self) -> tuple[str, ...]:
        return FEATURES

    def score_stretches(self, features: Features, compute: Compute) -> StretchScores:
        """The values are each class's probability, and then rho."""
        values = filled(features.measures.table[list(FEATURES)].to_numpy(float), self.typical)
        x = standardise(values, self.mean, self.scale)
        mixture = Mixture(len(FEATURES), self.classes, [range(len(FEATURES))], "linear", (0, 0))
        rho = np.exp(mixture.log_probabilities(self.theta, x)[0][1])
        chances = mixture.predict(self.theta, x).T
        return StretchScores(np.column_stack([chances, rho]), np.zeros(len(rho)), features.seconds)

    def estimate(self, scores: StretchScores, units: np.ndarray) -> list[Estimates]:
        found = class_estimates(scores.values[:, :-1], units, self.edges)
        return [replace(found, reliability=found.reliability * pool(scores.values[:, -1], units))]


def fit_reliability(
    features: Features, trusted: np.ndarray, weak: np.ndarray, alpha: float, edges: tuple[float, ...], *, seed: int
) -> ReliabilityPredictor:
    """A stretch is one row for each class, weighted by its label: the likelihood is L_trusted + alpha L_weak."""
    from weakspeech.estimators.reliability.classifier import ReliabilityAwareClassifier  # loads scikit-learn

    # A last row, of typical values, keeps a place for each class that has no label.
    has_label = (trusted + weak).any(axis=0)
    weights = np.vstack([trusted + alpha * weak, UNLABELLED_CLASS_WEIGHT * ~has_label])
    values = np.vstack([features.measures.table[list(FEATURES)].to_numpy(float), np.full(len(FEATURES), np.nan)])
    typical = typical_values(values[weights.any(axis=1)])
    rows, classes = np.nonzero(weights)
    model = ReliabilityAwareClassifier(random_state=seed)
    model.fit(filled(values, typical)[rows], classes, weights[rows, classes])
    return ReliabilityPredictor(typical, model.mean_, model.scale_, model.theta_, weights.shape[1], edges)
