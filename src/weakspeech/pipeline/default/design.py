"""The units as the Gaussian process sees them, for fitting it and for choosing what to rate. No rating enters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from weakspeech.estimators.projection import second_moment
from weakspeech.features.features import Features
from weakspeech.grouping import first_of, pool
from weakspeech.pipeline.config import Config
from weakspeech.pipeline.default.space import Space
from weakspeech.pipeline.default.weak_scores import WeakScores, distil_weak_labels
from weakspeech.rules.builtin import QUALITY_FAMILIES, TARGETS
from weakspeech.rules.weak_labels import WeakLabel


@dataclass(frozen=True, eq=False)
class Design:
    """A unit is what one rating covers. Its point is the mean of its stretches'."""

    space: Space
    units: np.ndarray  # for each stretch, numbered from 0
    people: np.ndarray  # for each unit: those who may be one person, or who share audio, have one number
    centre: np.ndarray
    points: np.ndarray  # (units, components), centred
    kernels: np.ndarray  # (kernels, components, components): maps to each kernel's points, of unit total variance
    weak: WeakScores  # each of unit variance over the units
    weak_covariance: np.ndarray

    @property
    def weak_scores(self) -> np.ndarray:
        """(units, weak labels)."""
        return self.points @ self.weak.weights.astype(np.float32)


def build_design(
    space: Space, features: Features, units: np.ndarray, people: np.ndarray, weak: Sequence[WeakLabel], config: Config
) -> Design:
    """`units` and `people` have one row a stretch."""
    points = pool(space.without_prompts(), units)
    centre = points.mean(axis=0)
    points -= centre
    covariance = second_moment(points).astype(np.float32)
    kernels = np.array([kernel / np.sqrt(np.vdot(covariance @ kernel, kernel) + 1e-12) for kernel in space.kernels])
    no_weak = distil_weak_labels([], space, features, people, config)
    design = Design(space, units, people[first_of(units)], centre, points, kernels, no_weak, np.empty((0, 0)))
    return with_weak_labels(design, weak, features, config)


def with_weak_labels(design: Design, labels: Sequence[WeakLabel], features: Features, config: Config) -> Design:
    """The same units, with these weak labels in place of any that they had."""
    weak = distil_weak_labels(labels, design.space, features, design.people[design.units], config)
    weights = _apart_from_severity(weak, design.points)
    scores = design.points @ weights.astype(np.float32)
    spreads = np.maximum(scores.std(axis=0), 1e-9)
    return replace(
        design, weak=replace(weak, weights=weights / spreads), weak_covariance=second_moment(scores / spreads)
    )


def _apart_from_severity(weak: WeakScores, points: np.ndarray) -> np.ndarray:
    """Every quality of a voice rises with its severity. Only what is left of it tells dimensions apart."""
    is_quality = np.array([label.family in QUALITY_FAMILIES for label in weak.labels], bool)
    is_severity = np.array([label.family in TARGETS["voice"] for label in weak.labels], bool)
    weights = weak.weights.copy()
    if is_quality.any() and is_severity.any():
        scores = (points @ weights.astype(np.float32)).astype(float)
        scores /= scores.std(axis=0) + 1e-12
        weights /= (points @ weights.astype(np.float32)).std(axis=0) + 1e-12
        severity = scores[:, is_severity].mean(axis=1)
        slopes = severity @ scores[:, is_quality] / (severity @ severity + 1e-12)
        weights[:, is_quality] -= np.outer(weights[:, is_severity].mean(axis=1), slopes)
    return weights
