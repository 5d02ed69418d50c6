"""The weak speech supervision paper's labelling rule g(d, s): a threshold on the `wss_energy` measure s."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from weakspeech.errors import InputError
from weakspeech.rules.rule import Evidence, Rule

THRESHOLD = 120.0  # the paper's, in its section IV-A
ROUNDING = 1e-12  # sums of recalls that differ by less are tied


def energy_rule(threshold: float | None = THRESHOLD, *, classes: Sequence[str] = ()) -> Rule:
    """The paper's rule, for `rules=`. A clip whose `wss_energy` reaches the threshold is the less intelligible.

    threshold: None votes the energy itself, so that the trusted labels set the direction and where the classes divide.
    classes: what to vote at or above the threshold, and what below it. Without them it votes 1 (worse) and 0.
    """
    if threshold is not None and not 0 < threshold < np.inf:
        raise InputError(f"The energy rule's threshold is {threshold}. Give a number above 0, or None.")
    if len(classes) and (isinstance(classes, str) or len(classes) != 2 or threshold is None):
        raise InputError(f"The energy rule has classes={classes!r}. Give two, the louder first, and a threshold.")

    def votes(evidence: Evidence) -> np.ndarray:
        energy = evidence.measures.wss_energy.to_numpy()
        if threshold is None:
            return np.log(energy)
        class_index = EnergyRule((threshold,)).vote(energy).astype(int)
        if len(classes):
            return np.array(classes, object)[class_index]
        return 1.0 - class_index

    votes_severity = threshold is not None and not len(classes)
    return Rule("energy", votes, "worse" if votes_severity else None)


@dataclass(frozen=True)
class EnergyRule:
    """By default the paper's: s >= 120 gives class 0, and anything less class 1.

    thresholds: rising, one fewer than the classes. A value at a threshold is on its louder side.
    direction: -1 if louder means a lower class, +1 if a higher one.
    """

    thresholds: tuple[float, ...] = (THRESHOLD,)
    direction: int = -1

    def vote(self, energy: ArrayLike) -> np.ndarray:
        """Class indices as floats, NaN where `energy` is NaN."""
        energy = np.asarray(energy, dtype=float)
        band = np.searchsorted(self.thresholds, energy, side="right")
        class_index = band if self.direction > 0 else len(self.thresholds) - band
        return np.where(np.isnan(energy), np.nan, class_index)

    @classmethod
    def fit(cls, energy: ArrayLike, labels: ArrayLike) -> Self:
        """The thresholds and direction with the best balanced accuracy. `labels` are 0, 1, ... or NaN if unrated."""
        energy, labels = np.asarray(energy, dtype=float), np.asarray(labels, dtype=float)
        is_rated = ~np.isnan(energy) & ~np.isnan(labels)
        levels, level_index = np.unique(energy[is_rated], return_inverse=True)
        classes, class_index = np.unique(labels[is_rated], return_inverse=True)
        if len(classes) < 2 or (classes != np.arange(len(classes))).any():
            raise InputError(
                f"The energy rule needs trusted clips of every class, numbered from 0, and found {classes.tolist()}. "
                "Rate clips of the other classes, or keep the paper's threshold."
            )
        midpoints = (levels[:-1] + levels[1:]) / 2
        candidates = np.concatenate([[0], midpoints, [np.nextafter(levels[-1], np.inf)]])
        counts = np.zeros((len(classes), len(candidates)))
        np.add.at(counts, (class_index, level_index + 1), 1)
        share_below = counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True)

        rising_recall, rising_cuts = _best_cuts(share_below)
        falling_recall, falling_cuts = _best_cuts(share_below[::-1])
        if rising_recall > falling_recall + ROUNDING:  # a tie keeps the paper's direction
            return cls(tuple(candidates[rising_cuts].tolist()), direction=1)
        return cls(tuple(candidates[falling_cuts].tolist()), direction=-1)


def _best_cuts(share_below: np.ndarray) -> tuple[float, list[int]]:
    """The greatest sum of the classes' recalls, and the candidate thresholds that give it, by dynamic programming.

    share_below: (classes, candidates), the share of each class below each threshold, with the quietest class first.
    """
    # best[i] is the greatest summed recall of the classes so far, if the last of them ends at candidate i.
    best = share_below[0]
    gains = []
    for next_class in share_below[1:]:
        gain = best - next_class  # of starting the next class at each candidate, which forgoes its share below
        best = np.maximum.accumulate(gain) + next_class
        gains.append(gain)

    cuts: list[int] = []
    end = len(best) - 1
    for gain in reversed(gains):
        end = int(gain[: end + 1].argmax())
        cuts.insert(0, end)
    return float(best[-1]), cuts
