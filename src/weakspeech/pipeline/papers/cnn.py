"""The first paper's network, trained so that it learns from a small corpus too."""

from dataclasses import dataclass, replace

import numpy as np

from weakspeech.devices import Compute, choose_device, threads
from weakspeech.estimators.cnn.chunks import Chunks
from weakspeech.features.extract import clip_jobs
from weakspeech.features.features import Features
from weakspeech.pipeline.estimates import Estimates, StretchScores
from weakspeech.pipeline.papers.class_estimates import class_estimates
from weakspeech.progress import progress

EPOCHS = 10
LEAST_STEPS, MOST_STEPS = 2_000, 500_000  # chunks drawn from each set


@dataclass(frozen=True, eq=False)
class CnnPredictor:
    """Its methods import torch and numba, so that `info` need not."""

    weights: dict[str, np.ndarray]
    edges: tuple[float, ...]

    @property
    def measure_names(self) -> tuple[str, ...]:
        return ()

    def score_stretches(self, features: Features, compute: Compute) -> StretchScores:
        """The values are each class's probability."""
        from weakspeech.estimators.cnn.classifier import CnnClassifier
        from weakspeech.features.cepstra import stream_cepstra

        classifier = CnnClassifier.from_arrays(self.weights, choose_device(compute.device))
        chances = np.empty((len(features.clip), classifier.classes))

        def keep(positions: list[list[int]], cepstra: list[np.ndarray]) -> None:
            for own, shares in zip(positions, classifier.predict(cepstra).shares, strict=True):
                chances[own] = shares

        with threads(max(1, compute.cores // 4)):  # the cepstra need the other cores
            stream_cepstra(clip_jobs(features.stretches), compute, keep)
        return StretchScores(chances, np.zeros(len(chances)), features.seconds)

    def estimate(self, scores: StretchScores, units: np.ndarray) -> list[Estimates]:
        return [class_estimates(scores.values, units, self.edges)]


def fit_cnn(
    features: Features,
    trusted: np.ndarray,
    weak: np.ndarray,
    alpha: float,
    edges: tuple[float, ...],
    *,
    seed: int,
    compute: Compute,
) -> CnnPredictor:
    """`trusted` and `weak` are (stretches, classes) weights."""
    from weakspeech.estimators.cnn.training import Schedule, train_cnn
    from weakspeech.features.cepstra import stored_cepstra

    compute = replace(compute, device=choose_device(compute.device))  # a missing one is refused before the wait
    used = (trusted + weak).any(axis=1)
    cepstra = stored_cepstra(clip_jobs(features.stretches.select(used)), compute)
    trusted_set, weak_set = (_by_chunk(cepstra, labels[used]) for labels in (trusted, weak))

    schedule = Schedule(alpha=alpha, epochs=EPOCHS, seed=seed)
    steps = min(max(schedule.steps_for(trusted_set[0], weak_set[0]), LEAST_STEPS), MOST_STEPS)
    schedule = replace(schedule, steps=steps, adam=True, rate=3e-4, batch=16, batch_norm=True)
    with progress("Training", steps) as advance:
        classes = trusted.shape[1]
        trained = train_cnn(
            *trusted_set, *weak_set, classes=classes, schedule=schedule, compute=compute, advance=advance
        )
    return CnnPredictor(trained.to_arrays(), edges)


def _by_chunk(cepstra: list[np.ndarray], labels: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """The labelled clips, with each one's weight shared among its chunks, so that a long clip counts no more."""
    rows = np.flatnonzero(labels.any(axis=1))
    utterances = [cepstra[row] for row in rows]
    chunks = np.bincount(Chunks(utterances).owners)
    return utterances, labels[rows] / chunks[:, None] * chunks.sum() / (labels.sum() or 1)
