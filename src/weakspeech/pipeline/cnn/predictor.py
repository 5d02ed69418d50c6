"""`--model cnn`: the paper's network, trained so that it learns from a small corpus too."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.features.extract import Measures, clip_jobs
from weakspeech.features.workers import Compute
from weakspeech.pipeline.class_estimates import class_estimates
from weakspeech.pipeline.cnn.chunks import Chunks
from weakspeech.pipeline.estimates import Estimates
from weakspeech.progress import progress

if TYPE_CHECKING:
    from weakspeech.pipeline.classes import Lesson
    from weakspeech.pipeline.study import Study

EPOCHS = 10
LEAST_STEPS, MOST_STEPS = 2_000, 500_000  # chunks drawn from each set


@dataclass(frozen=True, eq=False)
class CnnPredictor:
    """Its methods import torch and numba, so that `info` need not."""

    weights: dict[str, np.ndarray]
    edges: tuple[float, ...]

    @classmethod
    def fit(cls, study: "Study", lesson: "Lesson") -> Self:
        from weakspeech.features.encoders.encoder import choose_device
        from weakspeech.pipeline.cnn.cepstra import stored_cepstra
        from weakspeech.pipeline.cnn.training import Schedule, train_cnn

        compute, used = study.settings.compute, (lesson.trusted + lesson.weak).any(axis=1)
        compute = replace(compute, device=choose_device(compute.device))  # a missing one is refused before the wait
        cepstra = stored_cepstra(clip_jobs(study.corpus.select(used)), compute)
        trusted, weak = (_by_chunk(cepstra, labels[used]) for labels in (lesson.trusted, lesson.weak))
        schedule = Schedule(alpha=lesson.alpha, epochs=EPOCHS, seed=study.settings.seed)
        steps = min(max(schedule.steps_for(trusted[0], weak[0]), LEAST_STEPS), MOST_STEPS)
        schedule = replace(schedule, steps=steps, adam=True, rate=3e-4, batch=16, batch_norm=True)
        with progress("Training", steps) as advance:
            classes = len(study.scale.classes)
            trained = train_cnn(*trusted, *weak, classes=classes, schedule=schedule, compute=compute, advance=advance)
        return cls(trained.to_arrays(), lesson.edges)

    def estimate(self, corpus: Corpus, measures: Measures, units: np.ndarray, compute: Compute) -> Estimates:
        from weakspeech.features.encoders.encoder import choose_device, threads
        from weakspeech.pipeline.cnn.cepstra import stream_cepstra
        from weakspeech.pipeline.cnn.classifier import CnnClassifier

        classifier = CnnClassifier.from_arrays(self.weights, choose_device(compute.device))
        chances = np.empty((len(corpus), classifier.classes))

        def keep(positions: list[list[int]], cepstra: list[np.ndarray]) -> None:
            for own, shares in zip(positions, classifier.predict(cepstra).shares, strict=True):
                chances[own] = shares

        with threads(max(1, compute.cores // 4)):  # the cepstra need the other cores
            stream_cepstra(clip_jobs(corpus), compute, keep)
        return class_estimates(chances, units, self.edges)


def _by_chunk(cepstra: list[np.ndarray], labels: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """The labelled clips, with each one's weight shared among its chunks, so that a long clip counts no more."""
    rows = np.flatnonzero(labels.any(axis=1))
    utterances = [cepstra[row] for row in rows]
    chunks = np.bincount(Chunks(utterances).owners)
    return utterances, labels[rows] / chunks[:, None] * chunks.sum() / (labels.sum() or 1)
