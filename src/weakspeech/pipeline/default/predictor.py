"""The fitted default model: a linear function of a clip's standard scores, and a head."""

from dataclasses import dataclass

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.features.extract import Measures
from weakspeech.features.workers import Compute
from weakspeech.grouping import pool
from weakspeech.pipeline.default.features import Standardiser, blocks, fill_gaps, task_names
from weakspeech.pipeline.default.head import Head
from weakspeech.pipeline.estimates import Estimates


@dataclass(frozen=True, eq=False)
class DefaultPredictor:
    standardiser: Standardiser
    filler: np.ndarray
    weights: np.ndarray  # (features, outputs)
    intercept: np.ndarray
    head: Head
    clips_a_rating: float  # the harmonic mean; 1 where each clip had its own rating
    clip_variance: float  # of the latent value among the clips of one rated unit
    shared_error: float  # the part of a clip's error variance that its speaker's other clips share

    def estimate(self, corpus: Corpus, measures: Measures, units: np.ndarray, compute: Compute) -> Estimates:
        tasks, head = task_names(corpus), self.head
        latent, novelty = np.empty((len(corpus), len(self.intercept))), np.empty(len(corpus))
        for rows in blocks(len(corpus)):
            standard, novelty[rows] = self.standardiser.apply(measures, tasks, rows)
            latent[rows] = fill_gaps(standard, self.filler) @ self.weights.astype(float) + self.intercept
        sizes, novelty = np.bincount(units), pool(novelty, units)
        if self.clips_a_rating == 1:  # the unit's score estimates the mean of its clips' ratings
            estimate = pool(head.estimate(latent), units)
            deviation = head.deviation(estimate, novelty) * np.sqrt(self.shared_error + (1 - self.shared_error) / sizes)
        else:  # fewer clips than a rating covered give a noisier score
            estimate = head.estimate(pool(latent, units))
            fewer = (1 / sizes - 1 / self.clips_a_rating).clip(0)
            deviation = np.sqrt(head.deviation(estimate, novelty) ** 2 + self.clip_variance * fewer)
        probabilities, familiarity = head.probabilities(estimate, deviation), head.familiarity(novelty)
        half = head.reach * deviation if head.reach else np.nan
        score, lower, upper = (
            head.centre + head.unit * (estimate[:, 0] + side * half if side else estimate[:, 0]).clip(*head.bounds)
            for side in (0, -1, 1)
        )
        notes = np.where(familiarity < 0.5, "unlike the training audio", "").astype(object)
        return Estimates(
            score, lower, upper, probabilities, familiarity * head.confidence(deviation, probabilities), notes
        )
