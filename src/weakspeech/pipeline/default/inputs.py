"""A stretch as the default model sees it: one row of standard scores.

The columns are the embedding, the user's own features, the acoustic measures and the recogniser's scores.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError
from weakspeech.estimators.standardiser import Standardiser, fit_standardiser
from weakspeech.features.encoders import scores
from weakspeech.features.features import Features
from weakspeech.features.record import NAMES
from weakspeech.measures import acoustics
from weakspeech.priors import Priors

# Never the recording's level, length or silence.
MEASURES = (*(name for name in acoustics.NAMES if name not in acoustics.NOT_FOR_MODELS), *scores.NAMES)
LONG_TAILED = ("_pct", "_st", "_s")  # percentages, semitones and times
TAIL_ONSET = 0.2  # above this value, a long-tailed measure counts by its logarithm
USUAL_KIND = 0.2  # the share of a task's stretches that must be of one kind, for the task to stand for that kind


@dataclass(frozen=True, eq=False)
class Columns:
    """Which features a model reads."""

    measures: tuple[str, ...]
    embedding: bool
    own: tuple[str, ...] = ()

    def read(self, features: Features, rows: np.ndarray) -> np.ndarray:
        """The features of these stretches, with the long tails of percentages, times and surprisals drawn in."""
        values = features.measures.values[rows][:, [NAMES.index(name) for name in self.measures]]
        is_tailed = np.array([name.endswith(LONG_TAILED) for name in self.measures], bool)
        values[:, is_tailed] = np.arcsinh(values[:, is_tailed] / TAIL_ONSET)
        is_surprisal = np.array([name.endswith("_nats") for name in self.measures], bool)
        values[:, is_surprisal] = np.sqrt(values[:, is_surprisal].clip(0))

        embedding = [features.measures.embedding[rows]] if self.embedding else []
        own = [self._own(features)[features.clip[rows]]] if self.own else []
        return np.concatenate([*embedding, *own, values], axis=1, dtype=np.float32)

    def _own(self, features: Features) -> np.ndarray:
        given = [] if features.own is None else features.own.columns
        if features.own is None or not set(self.own) <= set(given):
            missing = [name for name in self.own if name not in given]
            raise InputError(
                f"This model also reads features of your own, and these are missing: {quoted(missing)}. "
                "In Python, pass it `model.extract_features(data).with_own(table)`."
            )
        return features.own[list(self.own)].to_numpy()


@dataclass(frozen=True, eq=False)
class Inputs:
    columns: Columns
    tasks: tuple[str, ...]  # that have statistics of their own; ("",) where all stretches share one set
    task_kinds: tuple[tuple[str, ...], ...]  # for each task, the kinds of stretch that it holds
    standardiser: Standardiser

    def standardise(self, features: Features, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Standard scores, NaN where a stretch lacks a measure that its task has; and each stretch's novelty.

        A stretch with no task, or with a new one, is taken for the likeliest task of its own kind.
        """
        raw = self.columns.read(features, rows)
        tasks = (
            pd.Index(self.tasks).get_indexer(features.tasks[rows]) if len(self.tasks) > 1 else np.zeros(len(raw), int)
        )
        if (unknown := tasks < 0).any():
            kinds = features.kinds[rows][unknown]
            allowed = np.column_stack([np.isin(kinds, own) for own in self.task_kinds])
            # A kind that was only guessed from the sound does not bind, nor one that no task has.
            allowed[(features.tasks[rows][unknown] == "") | ~allowed.any(axis=1)] = True
            tasks[unknown] = self.standardiser.likeliest_task(raw[unknown], allowed)
        return self.standardiser.transform(raw, tasks)


def fit_inputs(features: Features, priors: Priors) -> Inputs:
    own = () if features.own is None else tuple(features.own.columns)
    has_embedding = features.method.encoder is not None
    columns = Columns((), False, own) if features.own_only else Columns(MEASURES, has_embedding, own)
    names = common_tasks(features, priors)
    tasks = pd.Index(names, dtype=object).get_indexer(features.tasks)
    if (tasks >= 0).mean() < 0.5:
        names, tasks = ("",), np.zeros(len(tasks), int)
    standardiser = fit_standardiser(lambda rows: columns.read(features, rows), tasks, priors)
    task_kinds = tuple(_usual_kinds(features.kinds[tasks == task]) for task in range(len(names)))
    return Inputs(columns, names, task_kinds, standardiser)


def common_tasks(features: Features, priors: Priors) -> tuple[str, ...]:
    """The tasks that enough speakers did."""
    speakers = pd.Series(features.units("speaker")).groupby(features.tasks).nunique().drop("", errors="ignore")
    common = speakers[speakers >= priors.fewest_speakers].nlargest(priors.most_tasks)
    return tuple(sorted(common.index))


def _usual_kinds(kinds: np.ndarray) -> tuple[str, ...]:
    names, counts = np.unique(kinds, return_counts=True)
    return tuple(map(str, names[counts >= USUAL_KIND * len(kinds)]))
