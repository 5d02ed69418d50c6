"""Confidence intervals in which the speaker is what is sampled.

Every statistic is a function of sums over rows, so each speaker reduces to one row of sums.

Shares (recall, accuracy, AUC) get a Bayesian bootstrap. A plain one says "100% to 100%" of eight speakers who were all
right, so the lower bound is drawn with an added phantom speaker who is always wrong, and the upper with one who is
always right. For one row a speaker and one phantom, that is the Clopper-Pearson interval.
Other statistics get the jackknife and Student's t, on a scale where they are nearly normal.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri, stdtrit

from weakspeech.grouping import pool, renumber

DRAWS = 2000
MOST_CLUSTERS = 400  # more speakers are dealt into this many groups, which are as independent as they are
FEWEST_SPEAKERS = 3
NEARLY_ONE = 1 - 1e-9

_SCALES: dict[str, tuple[Callable, Callable]] = {
    "plain": (np.asarray, np.asarray),
    "log": (lambda value: np.log(np.maximum(value, 1e-12)), np.exp),
    "fisher": (lambda value: np.arctanh(np.clip(value, -NEARLY_ONE, NEARLY_ONE)), np.tanh),
}


@dataclass(frozen=True)
class Estimate:
    """NaN stands for what the data cannot give."""

    value: float = math.nan
    lower: float = math.nan
    upper: float = math.nan

    @property
    def known(self) -> bool:
        return not math.isnan(self.value)

    def __format__(self, spec: str) -> str:
        value, lower, upper = (format(number, spec or "z.2f") for number in (self.value, self.lower, self.upper))
        return "-" if not self.known else value if math.isnan(self.lower) else f"{value} ({lower} to {upper})"


@dataclass(frozen=True, eq=False)
class Phantoms:
    """Imagined speakers, each as a row of sums, and how much of a speaker each one is."""

    worst: np.ndarray
    best: np.ndarray
    mass: float


@dataclass(frozen=True, eq=False)
class Statistic:
    terms: np.ndarray  # (rows, terms)
    of_sums: Callable[[np.ndarray], np.ndarray]  # from (draws, terms) to (draws,)
    phantoms: Phantoms | None = None
    scale: Literal["plain", "log", "fisher"] = "plain"
    least_error: float = 0.0  # on that scale: a few speakers may agree by luck


def estimate(statistic: Statistic | None, speakers: np.ndarray, level: float = 0.95, inflation: float = 1) -> Estimate:
    """A statistic and its interval. `speakers` numbers each row's speaker, and `inflation` multiplies the variance."""
    if statistic is None or not len(speakers):
        return Estimate()
    sums = _speaker_sums(statistic.terms, speakers)
    value = float(_apply(statistic, sums.sum(0, keepdims=True))[0])
    if len(sums) < FEWEST_SPEAKERS or math.isnan(value):
        return Estimate(value)
    if statistic.phantoms:
        lower, upper = _bootstrap(statistic, statistic.phantoms, sums, level, inflation)
    else:
        forth, back = _SCALES[statistic.scale]
        reach = np.sqrt(inflation) * _reach(_jackknife(statistic, sums), statistic, level)
        lower, upper = back(forth(value) + np.array([-reach, reach]))
    return Estimate(value, float(np.minimum(lower, value)), float(np.maximum(upper, value)))


def difference(
    first: Statistic | None, second: Statistic | None, speakers: np.ndarray, inflation: float = 1
) -> Estimate:
    """The first less the second, where both are of the same rows, with a paired 95% interval."""
    if first is None or second is None:
        return Estimate()
    if first.phantoms and second.phantoms:
        width, ours, theirs = first.terms.shape[1], first.phantoms, second.phantoms
        paired = Statistic(
            np.hstack([first.terms, second.terms]),
            lambda sums: first.of_sums(sums[:, :width]) - second.of_sums(sums[:, width:]),
            Phantoms(np.hstack([ours.worst, theirs.best]), np.hstack([ours.best, theirs.worst]), ours.mass),
        )
        return estimate(paired, speakers, inflation=inflation)

    (forth, back), pair = _SCALES[first.scale], (first, second)
    sums = [_speaker_sums(own.terms, speakers) for own in pair]
    one, other = (float(_apply(own, part.sum(0, keepdims=True))[0]) for own, part in zip(pair, sums, strict=True))
    if len(sums[0]) < FEWEST_SPEAKERS or math.isnan(one - other):
        return Estimate(one - other)
    influences = np.array([_jackknife(own, part) for own, part in zip(pair, sums, strict=True)])
    together = np.corrcoef(influences)[0, 1] if (influences.std(1) > 1e-9).all() else 0.0
    our_reach, their_reach = (_reach(values, own, 0.95) for values, own in zip(influences, pair, strict=True))
    reach = np.sqrt(inflation * max(our_reach**2 + their_reach**2 - 2 * together * our_reach * their_reach, 0))
    # That is the gap's reach on the statistics' own scale. Either may be the one that is off, so take the wider case.
    ends = [back(forth(one) + side * reach) - other for side in (-1, 1)]
    ends += [one - back(forth(other) + side * reach) for side in (-1, 1) if their_reach]
    return Estimate(one - other, float(np.min(ends)), float(np.max(ends)))


def _jackknife(statistic: Statistic, sums: np.ndarray) -> np.ndarray:
    """Each speaker's influence, scaled so that their standard deviation is the statistic's standard error.

    A speaker is halved, not left out: with skewed ratings, losing the one severe speaker overstates the error.
    """
    halved = _SCALES[statistic.scale][0](_apply(statistic, sums.sum(0) - sums / 2))
    return halved * (2 * len(sums) - 1) / np.sqrt(len(sums) - 1)


def _reach(influences: np.ndarray, statistic: Statistic, level: float) -> float:
    """Half of the interval."""
    tail = (1 + level) / 2
    return np.maximum(stdtrit(len(influences) - 1, tail) * influences.std(), ndtri(tail) * statistic.least_error)


def _speaker_sums(terms: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    clusters = renumber(speakers)
    if clusters.max() >= MOST_CLUSTERS:
        clusters = np.random.default_rng(0).permutation(clusters.max() + 1)[clusters] % MOST_CLUSTERS
    return pool(terms.astype(float), clusters) * np.bincount(clusters)[:, None]


def _apply(statistic: Statistic, sums: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        values = statistic.of_sums(sums)
    return np.where(np.isinf(values), np.nan, values)


def _bootstrap(
    statistic: Statistic, phantoms: Phantoms, sums: np.ndarray, level: float, inflation: float
) -> tuple[float, float]:
    random = np.random.default_rng(0)
    drawn = random.standard_gamma(1 / inflation, (DRAWS, len(sums))) @ sums
    shares = random.standard_gamma(phantoms.mass, (DRAWS, len(phantoms.worst)))
    low, high = (_apply(statistic, drawn + shares @ own) for own in (phantoms.worst, phantoms.best))
    return float(np.quantile(low, (1 - level) / 2)), float(np.quantile(high, (1 + level) / 2))
