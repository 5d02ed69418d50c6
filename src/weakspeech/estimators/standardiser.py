"""Standard scores within each task, and how unusual a clip is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from weakspeech.priors import Priors

ROWS_AT_ONCE = 2048  # of thousands of features each: a large corpus is never held whole in float32
NOVELTY_LIMIT_SD = 12  # so that one wild feature cannot make a clip novel

# Gives the (rows, features) float32 values of the rows at these positions, NaN where a feature does not apply.
RowReader = Callable[[np.ndarray], np.ndarray]


def blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    """These positions, a few at a time."""
    return (rows[first : first + ROWS_AT_ONCE] for first in range(0, len(rows), ROWS_AT_ONCE))


@dataclass(frozen=True, eq=False)
class Standardiser:
    mean: np.ndarray  # (tasks, features)
    precision: np.ndarray  # 1 / standard deviation; 0 where a task lacks the feature
    limit_sd: float
    usual_novelty: tuple[float, ...] = (0, 1)  # the median and the spread of the training rows' log mean square

    def transform(self, raw: np.ndarray, tasks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Standard scores, NaN where a row lacks a feature that its task has; and each row's novelty.

        Novelty is the log of the mean squared standard score, in spreads past what was usual in training.
        """
        scores, novelty = np.empty_like(raw), np.empty(len(raw))
        for task in np.unique(tasks):
            rows = np.flatnonzero(tasks == task)
            counted = self.precision[task] > 0
            own = raw[rows]
            own -= self.mean[task]
            own *= self.precision[task]
            own[:, ~counted] = 0
            scores[rows] = own.clip(-self.limit_sd, self.limit_sd)

            own.clip(-NOVELTY_LIMIT_SD, NOVELTY_LIMIT_SD, out=own)
            own[np.isnan(own)] = 0
            mean_square = np.einsum("ij,ij->i", own, own) / max(counted.sum(), 1)
            novelty[rows] = np.log(mean_square + 1e-3)
        median, spread = self.usual_novelty
        return scores, (novelty - median) / spread

    def with_usual_novelty(self, novelty: np.ndarray, speakers: int) -> tuple[Self, np.ndarray]:
        """The standardiser that takes the training rows' `novelty` as usual, and their novelty according to it."""
        low, median, high = np.quantile(novelty, [0.16, 0.5, 0.84])
        # Rows are never quite alike, and a small cohort shows only part of what is usual.
        spread = max((high - low) / 2, 0.2) * (1 + 5 / speakers)
        median, spread = round(float(median), 2), round(float(spread), 2)
        return replace(self, usual_novelty=(median, spread)), (novelty - median) / spread

    def likeliest_task(self, raw: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """For each row, the task under which it is likeliest, among the (rows, tasks) that are `allowed`."""
        shared = (self.precision > 0).all(axis=0)
        deviances = []
        for mean, precision in zip(self.mean[:, shared], self.precision[:, shared], strict=True):
            scores = ((raw[:, shared] - mean) * precision).clip(-2 * self.limit_sd, 2 * self.limit_sd)
            deviances.append(np.nansum(scores**2 - 2 * np.log(precision), axis=1))
        return np.where(allowed, np.transpose(deviances), np.inf).argmin(axis=1)


def fit_standardiser(read: RowReader, tasks: np.ndarray, priors: Priors) -> Standardiser:
    """`tasks` numbers each row's task from 0. A row of task -1 adds to no task's statistics."""
    statistics = [_task_statistics(read, np.flatnonzero(tasks == task), priors) for task in range(tasks.max() + 1)]
    means, precisions = zip(*statistics, strict=True)
    return Standardiser(np.array(means, np.float32), np.array(precisions, np.float32), priors.clip_sd)


def _task_statistics(read: RowReader, rows: np.ndarray, priors: Priors) -> tuple[np.ndarray, np.ndarray]:
    counts, sums, squares = np.zeros((3, 1))
    for block in blocks(rows):
        raw = read(block)
        present = np.isfinite(raw)
        raw[~present] = 0
        counts = counts + present.sum(axis=0)
        sums = sums + raw.sum(axis=0, dtype=float)
        squares = squares + np.einsum("ij,ij->j", raw, raw, dtype=float)
    mean = sums / np.maximum(counts, 1)
    variance = squares / np.maximum(counts, 1) - mean**2
    deviation = np.sqrt(variance.clip(0))

    varies = deviation > 1e-5 * np.abs(mean) + 1e-20  # by more than rounding
    counted = varies & (counts >= priors.least_coverage * len(rows))
    return mean * counted, counted / np.where(counted, deviation, 1)


def impute(scores: np.ndarray, imputer: np.ndarray) -> np.ndarray:
    """Replace NaN in place: in the last columns by `imputer`'s estimate from the others, and elsewhere by the mean.

    `imputer` is (other columns, last columns).
    """
    others = len(imputer)
    missing = np.isnan(scores)
    scores[missing] = 0
    rows = missing[:, others:].any(axis=1)
    scores[rows, others:] += missing[rows, others:] * (scores[rows, :others] @ imputer)
    return scores
