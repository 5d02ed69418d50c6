"""Confidence intervals in which the speaker is what is sampled.

Every statistic is a function of sums over rows, so each speaker reduces to one row of sums.

Shares (recall, accuracy, AUC) get a Bayesian bootstrap. A plain one says "100% to 100%" of eight speakers who were all
right, so the lower bound is drawn with an added pseudo-speaker who is always wrong, and the upper with one who is
always right. For one row a speaker and one whole pseudo-speaker, that is the Clopper-Pearson interval.
Other statistics get the jackknife and Student's t, on a scale where they are nearly normal.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from weakspeech.grouping import pool, renumber

DRAWS = 2000  # a bound then moves by about a fiftieth of the interval's width from seed to seed
MOST_CLUSTERS = 400  # more speakers are dealt into this many groups, which are as independent as they are
FEWEST_SPEAKERS = 3  # for an interval
NEARLY_ONE = 1 - 1e-9


class Transform(NamedTuple):
    """To a scale on which a statistic is nearly normal, and back."""

    forward: Callable
    inverse: Callable


IDENTITY = Transform(np.asarray, np.asarray)
LOG = Transform(lambda value: np.log(np.maximum(value, 1e-12)), np.exp)
FISHER_Z = Transform(lambda value: np.arctanh(np.clip(value, -NEARLY_ONE, NEARLY_ONE)), np.tanh)


@dataclass(frozen=True)
class Estimate:
    """NaN stands for what the data cannot give."""

    value: float = math.nan
    lower: float = math.nan
    upper: float = math.nan

    @property
    def known(self) -> bool:
        return not math.isnan(self.value)

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.lower)

    @property
    def excludes_zero(self) -> bool:
        return self.lower > 0 or self.upper < 0

    def __format__(self, spec: str) -> str:
        if not self.known:
            return "-"
        value, lower, upper = (format(number, spec or "z.2f") for number in (self.value, self.lower, self.upper))
        return f"{value} ({lower} to {upper})" if self.has_interval else value


@dataclass(frozen=True, eq=False)
class PseudoSpeakers:
    """Imagined speakers, each as a row of sums, and how much of a speaker each one is."""

    worst: np.ndarray
    best: np.ndarray
    mass: float


@dataclass(frozen=True, eq=False)
class Statistic:
    terms: np.ndarray  # (rows, terms)
    of_sums: Callable[[np.ndarray], np.ndarray]  # from (draws, terms) to (draws,)
    pseudo_speakers: PseudoSpeakers | None = None  # for a share, which is bootstrapped
    transform: Transform = IDENTITY
    least_error: float = 0.0  # on the transformed scale: a few speakers may agree by luck

    def evaluate(self, sums: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore"):
            values = self.of_sums(sums)
        return np.where(np.isinf(values), np.nan, values)

    def value(self, speaker_sums: np.ndarray) -> float:
        return float(self.evaluate(speaker_sums.sum(axis=0, keepdims=True))[0])


def estimate(statistic: Statistic | None, speakers: np.ndarray, level: float = 0.95, inflation: float = 1) -> Estimate:
    """A statistic and its interval. `speakers` numbers each row's speaker, and `inflation` multiplies the variance."""
    if statistic is None or not len(speakers):
        return Estimate()
    sums = _speaker_sums(statistic.terms, speakers)
    value = statistic.value(sums)
    if len(sums) < FEWEST_SPEAKERS or math.isnan(value):
        return Estimate(value)
    if statistic.pseudo_speakers:
        lower, upper = _bootstrap(statistic, statistic.pseudo_speakers, sums, level, inflation)
    else:
        half_width = np.sqrt(inflation) * _half_width(_jackknife(statistic, sums), statistic, level)
        lower, upper = _around(value, half_width, statistic.transform)
    return Estimate(value, float(np.minimum(lower, value)), float(np.maximum(upper, value)))


def difference(
    first: Statistic | None, second: Statistic | None, speakers: np.ndarray, inflation: float = 1
) -> Estimate:
    """The first less the second, where both are of the same rows, with a paired 95% interval."""
    if first is None or second is None:
        return Estimate()
    if first.pseudo_speakers and second.pseudo_speakers:
        paired = _paired_shares(first, second, first.pseudo_speakers, second.pseudo_speakers)
        return estimate(paired, speakers, inflation=inflation)

    first_sums, second_sums = _speaker_sums(first.terms, speakers), _speaker_sums(second.terms, speakers)
    first_value, second_value = first.value(first_sums), second.value(second_sums)
    gap = first_value - second_value
    if len(first_sums) < FEWEST_SPEAKERS or math.isnan(gap):
        return Estimate(gap)

    influences = np.array([_jackknife(first, first_sums), _jackknife(second, second_sums)])
    both_vary = (influences.std(axis=1) > 1e-9).all()
    correlation = np.corrcoef(influences)[0, 1] if both_vary else 0.0
    first_width, second_width = _half_width(influences[0], first, 0.95), _half_width(influences[1], second, 0.95)
    squared_width = first_width**2 + second_width**2 - 2 * correlation * first_width * second_width
    half_width = np.sqrt(inflation * max(squared_width, 0))
    # That is on the transformed scale. Either statistic may be the one that is off, so take the wider case.
    ends = list(_around(first_value, half_width, first.transform) - second_value)
    if second_width:
        ends += list(first_value - _around(second_value, half_width, first.transform))
    return Estimate(gap, float(np.min(ends)), float(np.max(ends)))


def _paired_shares(first: Statistic, second: Statistic, ours: PseudoSpeakers, theirs: PseudoSpeakers) -> Statistic:
    """The worst pseudo-speaker for a difference is one whom the first gets wrong and the second right."""
    width = first.terms.shape[1]
    return Statistic(
        np.hstack([first.terms, second.terms]),
        lambda sums: first.of_sums(sums[:, :width]) - second.of_sums(sums[:, width:]),
        PseudoSpeakers(np.hstack([ours.worst, theirs.best]), np.hstack([ours.best, theirs.worst]), ours.mass),
    )


def _around(value: float, half_width: float, transform: Transform) -> np.ndarray:
    return transform.inverse(transform.forward(value) + np.array([-half_width, half_width]))


def _jackknife(statistic: Statistic, sums: np.ndarray) -> np.ndarray:
    """Each speaker's influence, scaled so that their standard deviation is the statistic's standard error.

    A speaker is halved, not left out: with skewed ratings, losing the one severe speaker overstates the error.
    """
    with_each_halved = statistic.evaluate(sums.sum(axis=0) - sums / 2)
    return statistic.transform.forward(with_each_halved) * (2 * len(sums) - 1) / np.sqrt(len(sums) - 1)


def _half_width(influences: np.ndarray, statistic: Statistic, level: float) -> float:
    upper_tail = (1 + level) / 2
    by_jackknife = stdtrit(len(influences) - 1, upper_tail) * influences.std()
    return np.maximum(by_jackknife, ndtri(upper_tail) * statistic.least_error)


def _speaker_sums(terms: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    clusters = renumber(speakers)
    if clusters.max() >= MOST_CLUSTERS:
        places = np.random.default_rng(0).permutation(clusters.max() + 1)
        clusters = places[clusters] % MOST_CLUSTERS
    return pool(terms.astype(float), clusters) * np.bincount(clusters)[:, None]


def _bootstrap(
    statistic: Statistic, pseudo: PseudoSpeakers, sums: np.ndarray, level: float, inflation: float
) -> tuple[float, float]:
    weights, pseudo_weights = _gamma_weights(len(sums), 1 / inflation, len(pseudo.worst), pseudo.mass)
    drawn_sums = weights @ sums
    at_worst = statistic.evaluate(drawn_sums + pseudo_weights @ pseudo.worst)
    at_best = statistic.evaluate(drawn_sums + pseudo_weights @ pseudo.best)
    return float(np.quantile(at_worst, (1 - level) / 2)), float(np.quantile(at_best, (1 + level) / 2))


@lru_cache(maxsize=32)
def _gamma_weights(
    speakers: int, mass: float, pseudo_speakers: int, pseudo_mass: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each is (draws, speakers). They are kept, since drawing them costs ten times as much as using them."""
    random = np.random.default_rng(0)
    weights = random.standard_gamma(mass, (DRAWS, speakers))
    return weights, random.standard_gamma(pseudo_mass, (DRAWS, pseudo_speakers))
