"""A clip as the default model sees it: its embedding and measures, standardised within its task."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.values import fold
from weakspeech.features import acoustics
from weakspeech.features.encoders import scores
from weakspeech.features.extract import Measures
from weakspeech.features.record import NAMES

MEASURES = (*acoustics.NAMES, *scores.NAMES)  # never the recording's level, length or silence
LIMIT_SD = 4
LEAST_COVERAGE = 0.3  # of a task's clips, for a measure to count in it
TASK_SPEAKERS = 5  # a task with fewer has no statistics of its own: they would be noisy, and could tell on a person
MOST_TASKS = 24
ROWS_AT_ONCE = 2048


def task_names(corpus: Corpus) -> np.ndarray:
    codes, names = corpus.clips.task.factorize()
    return np.array([fold(name) for name in names], dtype=object)[codes]


def raw_features(measures: Measures, names: tuple[str, ...], rows: slice | np.ndarray) -> np.ndarray:
    """The embedding, then the measures, with the long tails of percentages, times and surprisals drawn in."""
    values = measures.values[rows][:, [NAMES.index(name) for name in names]]
    tailed = np.array([name.endswith(("_pct", "_st", "_s")) for name in names])
    values[:, tailed] = np.arcsinh(5 * values[:, tailed])
    surprisals = np.array([name.endswith("_nats") for name in names])
    values[:, surprisals] = np.sqrt(values[:, surprisals].clip(0))
    return np.concatenate([measures.embedding[rows], values], axis=1, dtype=np.float32)


def blocks(count: int) -> Iterator[slice]:
    return (slice(first, first + ROWS_AT_ONCE) for first in range(0, count, ROWS_AT_ONCE))


@dataclass(frozen=True, eq=False)
class Standardiser:
    names: tuple[str, ...]
    tasks: tuple[str, ...]
    mean: np.ndarray  # (tasks, features)
    precision: np.ndarray  # 1 / standard deviation; 0 where a task lacks the feature

    @classmethod
    def fit(cls, measures: Measures, tasks: np.ndarray, speakers: np.ndarray) -> Self:
        counts = pd.Series(speakers).groupby(tasks).nunique().drop("", errors="ignore")
        known = tuple(sorted(counts[counts >= TASK_SPEAKERS].nlargest(MOST_TASKS).index))
        if np.isin(tasks, known).mean() < 0.5:
            known, tasks = ("",), np.full(len(tasks), "")
        means, precisions = [], []
        for task in known:
            rows = np.flatnonzero(tasks == task)
            total = np.zeros((3, measures.embedding.shape[1] + len(MEASURES)))
            for block in blocks(len(rows)):
                raw = raw_features(measures, MEASURES, rows[block])
                present = np.isfinite(raw)
                raw[~present] = 0
                total += present.sum(0), raw.sum(0, dtype=float), np.einsum("ij,ij->j", raw, raw, dtype=float)
            mean, square = total[1:] / np.maximum(total[0], 1)
            deviation = np.sqrt((square - mean**2).clip(0))
            counts_here = (total[0] >= LEAST_COVERAGE * len(rows)) & (deviation > 1e-5 * (1 + np.abs(mean)))
            means.append(mean * counts_here)
            precisions.append(counts_here / np.where(counts_here, deviation, 1))
        return cls(MEASURES, known, np.array(means, np.float32), np.array(precisions, np.float32))

    def apply(self, measures: Measures, tasks: np.ndarray, rows: slice | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Standard scores, NaN where a clip lacks a measure that its task has; and each clip's novelty.

        Novelty is the log of the mean squared score: about 0 for a typical clip. A clip with no task, or with a new
        one, is taken for the task that it resembles most.
        """
        raw = raw_features(measures, self.names, rows)
        place = pd.Index(self.tasks).get_indexer(tasks[rows]) if len(self.tasks) > 1 else np.zeros(len(raw), int)
        if (unknown := place < 0).any():
            place[unknown] = self._nearest(raw[unknown])
        standard = (raw - self.mean[place]) * self.precision[place]
        counted = (self.precision > 0)[place]
        standard[~counted] = 0
        present = standard.clip(-3 * LIMIT_SD, 3 * LIMIT_SD)
        present[np.isnan(present)] = 0
        novelty = np.log(np.einsum("ij,ij->i", present, present) / np.maximum(counted.sum(1), 1) + 1e-3)
        return standard.clip(-LIMIT_SD, LIMIT_SD, out=standard), novelty

    def _nearest(self, raw: np.ndarray) -> np.ndarray:
        shared = (self.precision > 0).all(0)
        distances = [
            np.nansum(((raw[:, shared] - mean) * precision).clip(-8, 8) ** 2 - 2 * np.log(precision), axis=1)
            for mean, precision in zip(self.mean[:, shared], self.precision[:, shared], strict=True)
        ]
        return np.argmin(distances, axis=0)


def fill_gaps(standard: np.ndarray, filler: np.ndarray) -> np.ndarray:
    """Replace NaN in place: a recogniser score (the last columns) by its estimate from the rest, any other by 0."""
    count = filler.shape[1]
    missing = np.isnan(standard[:, -count:])
    standard[np.isnan(standard)] = 0
    if (rows := missing.any(1)).any():
        standard[rows, -count:] += missing[rows] * (standard[rows, :-count] @ filler)
    return standard
