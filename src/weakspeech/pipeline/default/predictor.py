"""The fitted default model: for each dimension, a linear function of a stretch's standard scores and a calibration."""

from dataclasses import dataclass

import numpy as np

from weakspeech.devices import Compute
from weakspeech.estimators.calibration import Calibration, familiarity
from weakspeech.estimators.repeatability import Repeatability
from weakspeech.estimators.standardiser import blocks, impute
from weakspeech.features.features import Features
from weakspeech.grouping import pool
from weakspeech.pipeline.default.inputs import Inputs
from weakspeech.pipeline.default.prompts import prompt_indices
from weakspeech.pipeline.estimates import Estimates, StretchScores


@dataclass(frozen=True, eq=False)
class Readout:
    """One dimension. Its latent value is `standard scores @ weights + intercept`, less the prompt's offset."""

    weights: np.ndarray  # (features, outputs)
    intercept: np.ndarray
    prompt_offsets: np.ndarray  # (prompts, outputs)
    calibration: Calibration
    stretches_a_rating: float  # the harmonic mean; 1 where each stretch had its own rating
    stretch_variance: float  # of the latent value among the stretches of one rated unit
    shared_error: float  # the part of a stretch's error variance that its speaker's other stretches share
    repeatability: Repeatability | None = None  # None where training could not show it

    def expect(self, scores: StretchScores, units: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each unit's standardised rating, and the standard deviations of its error and of a repeat of it."""
        calibration, sizes = self.calibration, np.bincount(units)
        latent, novelty = pool(scores.values, units), pool(scores.novelty, units)
        if self.stretches_a_rating == 1:  # the unit's score estimates the mean of its stretches' ratings
            estimate = pool(calibration.estimate(scores.values), units)
            unshared = (1 - self.shared_error) / sizes
            deviation = calibration.deviation(estimate, novelty) * np.sqrt(self.shared_error + unshared)
        else:  # fewer stretches than a rating covered give a noisier score
            estimate = calibration.estimate(latent)
            shortfall = (1 / sizes - 1 / self.stretches_a_rating).clip(0)
            deviation = np.sqrt(calibration.deviation(estimate, novelty) ** 2 + self.stretch_variance * shortfall)

        if self.repeatability is None:  # a repeat strays less than a rating does, so this errs on the safe side
            return estimate, deviation, deviation if calibration.multiplier else np.full(len(sizes), np.nan)
        repeat_sd = self.repeatability.deviation(latent[:, 0], scores.seconds, units, calibration.slope(latent[:, 0]))
        return estimate, deviation, repeat_sd


@dataclass(frozen=True, eq=False)
class DefaultPredictor:
    inputs: Inputs
    imputer: np.ndarray
    prompts: tuple[str, ...]
    readouts: tuple[Readout, ...]

    @property
    def measure_names(self) -> tuple[str, ...]:
        return self.inputs.columns.measures

    def score_stretches(self, features: Features, compute: Compute) -> StretchScores:
        """The values are the latent values of every output, dimension by dimension."""
        weights = np.hstack([readout.weights for readout in self.readouts])
        intercept = np.concatenate([readout.intercept for readout in self.readouts])
        latent, novelty = np.empty((len(features.clip), len(intercept))), np.empty(len(features.clip))
        for rows in blocks(np.arange(len(latent))):
            standard, novelty[rows] = self.inputs.standardise(features, rows)
            # Row by row and in float64, so that not even the rounding depends on the other rows.
            latent[rows] = np.einsum("rf,of->ro", impute(standard, self.imputer), weights.T.copy(), dtype=float)

        prompts = prompt_indices(features, self.prompts)
        offsets = np.hstack([readout.prompt_offsets for readout in self.readouts])
        latent[prompts >= 0] -= offsets[prompts[prompts >= 0]]
        return StretchScores(latent + intercept, novelty, features.seconds)

    def estimate(self, scores: StretchScores, units: np.ndarray) -> list[Estimates]:
        novelty = pool(scores.novelty, units)
        return [
            as_estimates(readout.calibration, *readout.expect(own, units), novelty)
            for readout, own in zip(self.readouts, self.by_dimension(scores), strict=True)
        ]

    def by_dimension(self, scores: StretchScores) -> list[StretchScores]:
        edges = np.cumsum([len(readout.intercept) for readout in self.readouts[:-1]], dtype=int)
        return [StretchScores(own, scores.novelty, scores.seconds) for own in np.split(scores.values, edges, axis=1)]


def as_estimates(
    calibration: Calibration,
    estimate: np.ndarray,
    deviation: np.ndarray,
    repeat_sd: np.ndarray,
    novelty: np.ndarray,
) -> Estimates:
    """From standard deviations of the ratings to their own scale."""
    probabilities = calibration.probabilities(estimate, deviation)
    half_width = (calibration.multiplier or np.nan) * deviation
    return Estimates(
        score=calibration.to_scale(estimate[:, 0]),
        lower=calibration.to_scale(estimate[:, 0] - half_width),
        upper=calibration.to_scale(estimate[:, 0] + half_width),
        probabilities=probabilities,
        reliability=familiarity(novelty) * calibration.confidence(deviation, probabilities),
        familiarity=familiarity(novelty),
        repeat_sd=calibration.unit * repeat_sd,
    )
