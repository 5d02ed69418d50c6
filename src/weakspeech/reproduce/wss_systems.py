"""The systems that the weak speech supervision experiment compares, and their metrics."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from weakspeech.devices import Compute
from weakspeech.estimators.cnn.training import Schedule, train_cnn
from weakspeech.features.cepstra import stored_cepstra
from weakspeech.progress import progress
from weakspeech.reproduce import published
from weakspeech.reproduce.results import cached_run
from weakspeech.reproduce.wss_split import Split
from weakspeech.rules.energy import EnergyRule

METRICS = ("accuracy", "precision", "recall", "f1")
TRUSTED_ONLY = "trusted only"
WEAK_SUPERVISION = "weak supervision"

log = logging.getLogger("weakspeech")


@dataclass(frozen=True, eq=False)
class Experiment:
    split: Split
    classes: int
    schedule: Schedule
    compute: Compute

    @cached_property
    def test_clips(self) -> pd.DataFrame:
        return pd.concat([self.split.seen, self.split.unseen])

    @cached_property
    def cepstra(self) -> dict[str, np.ndarray]:
        """By audio hash. They are computed only if some run has not finished before."""
        clips = pd.concat([self.split.trusted, self.split.weak, self.test_clips])
        cepstra = stored_cepstra(list(clips.job), self.compute, as_recorded=True)
        return dict(zip(clips.audio, cepstra, strict=True))

    def predictions(
        self, trusted: pd.DataFrame, rule: EnergyRule, alphas: Sequence[float]
    ) -> Iterator[tuple[str, float, np.ndarray]]:
        """Each system's name, its alpha (NaN if it has none), and its class for each of `test_clips`."""
        yield "energy rule", np.nan, rule.vote(self.test_clips.wss_energy)

        weak = self.split.weak.assign(label=rule.vote(self.split.weak.wss_energy))
        shuffled = weak.assign(label=np.random.default_rng(self.schedule.seed).permutation(weak.label))
        nearest_figures_alpha = min(alphas, key=lambda alpha: abs(np.log(alpha / published.FIGURE_ALPHA)))
        networks = [
            (TRUSTED_ONLY, np.nan, weak.head(0)),
            ("equal steps", 0.0, weak),  # with alpha 0, the weak clips only set the number of steps
            ("shuffled labels", nearest_figures_alpha, shuffled),
            *((WEAK_SUPERVISION, alpha, weak) for alpha in alphas),
        ]
        for system, alpha, weak_clips in networks:
            log.info("%d trusted clips: %s%s", len(trusted), system, f", alpha {alpha:g}" if alpha > 0 else "")
            schedule = replace(self.schedule, alpha=0.0 if np.isnan(alpha) else alpha)
            yield system, alpha, self._train_and_predict(trusted, weak_clips, schedule)

    def metrics(self, trusted: pd.DataFrame, predicted: np.ndarray) -> dict[str, float]:
        """`METRICS` on seen and on unseen speakers. A speaker is seen only if this budget's trusted clips have them."""
        labels = self.test_clips.label.to_numpy()
        is_seen = self.test_clips.speaker.isin(trusted.speaker).to_numpy()
        is_unseen = np.arange(len(labels)) >= len(self.split.seen)
        metrics: dict[str, float] = {}
        for side, rows in (("seen", is_seen), ("unseen", is_unseen)):
            values = _metrics(labels[rows], predicted[rows].astype(int))
            metrics |= {f"{side}_{name}": float(value) for name, value in zip(METRICS, values, strict=True)}
        return metrics

    def _train_and_predict(self, trusted: pd.DataFrame, weak: pd.DataFrame, schedule: Schedule) -> np.ndarray:
        def run() -> np.ndarray:
            trusted_cepstra, weak_cepstra = self._cepstra_of(trusted), self._cepstra_of(weak)
            with progress("Training", schedule.steps_for(trusted_cepstra, weak_cepstra)) as advance:
                classifier = train_cnn(
                    trusted_cepstra,
                    trusted.label,
                    weak_cepstra,
                    weak.label,
                    classes=self.classes,
                    schedule=schedule,
                    compute=self.compute,
                    advance=advance,
                )
            return classifier.predict(self._cepstra_of(self.test_clips)).classes

        data = [trusted.audio, trusted.label, weak.audio, weak.label, self.test_clips.audio]
        return cached_run([data, self.classes, asdict(schedule), self.compute.device], run)

    def _cepstra_of(self, clips: pd.DataFrame) -> list[np.ndarray]:
        return [self.cepstra[audio] for audio in clips.audio]


def _metrics(labels: np.ndarray, predicted: np.ndarray) -> tuple[float, ...]:
    """In the order of `METRICS`. All but accuracy are means over the classes."""
    if not len(labels):
        return (np.nan,) * len(METRICS)
    precision, recall, f1, _ = precision_recall_fscore_support(labels, predicted, average="macro", zero_division=0)
    return accuracy_score(labels, predicted), precision, recall, f1
