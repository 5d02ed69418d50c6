"""An adapted model: for each dimension, a weighted sum of default models' estimates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from weakspeech.devices import Compute
from weakspeech.estimators.calibration import NORMAL_90, Calibration
from weakspeech.features.features import Features
from weakspeech.grouping import pool
from weakspeech.pipeline.default.predictor import DefaultPredictor, as_estimates
from weakspeech.pipeline.estimates import Estimates, StretchScores


@dataclass(frozen=True)
class Term:
    """One member's part in a blend."""

    member: int
    readout: int  # which of the member's dimensions
    weight: float = 1.0  # of its estimate
    variance_weight: float = 1.0  # of its error's variance


@dataclass(frozen=True, eq=False)
class Blend:
    """One dimension, in standard deviations of the local ratings."""

    calibration: Calibration  # of which only the scale is used, since the members are calibrated
    terms: tuple[Term, ...]
    offset: float = 0.0
    added_variance: float = 0.0

    def rescaled(self, *, offset: float, slope: float, variance_ratio: float, added_variance: float) -> Self:
        """The blend whose estimate is `offset + slope * this one's`, with its error's variance changed likewise."""
        terms = [
            replace(t, weight=slope * t.weight, variance_weight=variance_ratio * t.variance_weight) for t in self.terms
        ]
        variance = variance_ratio * self.added_variance + added_variance
        return replace(self, terms=tuple(terms), offset=offset + slope * self.offset, added_variance=variance)


@dataclass(frozen=True, eq=False)
class AdaptedPredictor:
    members: tuple[DefaultPredictor, ...]  # the oldest first
    blends: tuple[Blend, ...]

    @classmethod
    def of(cls, predictor: DefaultPredictor) -> Self:
        """A default model is a blend of itself alone."""
        readouts = enumerate(predictor.readouts)
        return cls((predictor,), tuple(Blend(own.calibration, (Term(0, place),)) for place, own in readouts))

    @property
    def measure_names(self) -> tuple[str, ...]:
        return tuple({name: None for member in self.members for name in member.measure_names})

    def score_stretches(self, features: Features, compute: Compute) -> StretchScores:
        """The values are each member's own, and then its novelty. Audio is familiar if it is so to any member."""
        scores = [member.score_stretches(features, compute) for member in self.members]
        values = np.hstack([np.column_stack([own.values, own.novelty]) for own in scores])
        return StretchScores(values, np.min([own.novelty for own in scores], axis=0), features.seconds)

    def estimate(self, scores: StretchScores, units: np.ndarray) -> list[Estimates]:
        novelty = pool(scores.novelty, units)
        return [as_estimates(blend.calibration, *self.expect(blend, scores, units), novelty) for blend in self.blends]

    def expect(
        self, blend: Blend, scores: StretchScores, units: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each unit's standardised rating, and the standard deviations of its error and of a repeat of it."""
        count = units.max() + 1
        estimate, variance = np.full((count, 1), blend.offset), np.full(count, blend.added_variance)
        repeat_sd = np.zeros(count)
        for term in blend.terms:
            member = self.members[term.member]
            readout = member.readouts[term.readout]
            own_scores = member.by_dimension(self._member_scores(scores, term.member))[term.readout]
            own_estimate, own_deviation, own_repeat_sd = readout.expect(own_scores, units)
            estimate += term.weight * own_estimate
            # As the deviation of a normal error that would give the member's own interval.
            normal_deviation = own_deviation * (readout.calibration.multiplier or NORMAL_90) / NORMAL_90
            variance += term.variance_weight * normal_deviation**2
            repeat_sd += abs(term.weight) * own_repeat_sd  # the members hear the same audio, so they stray together
        return estimate, np.sqrt(variance), repeat_sd

    def _member_scores(self, scores: StretchScores, member: int) -> StretchScores:
        widths = [sum(len(readout.intercept) for readout in own.readouts) + 1 for own in self.members]
        own = np.split(scores.values, np.cumsum(widths[:-1], dtype=int), axis=1)[member]
        return StretchScores(own[:, :-1], own[:, -1], scores.seconds)
