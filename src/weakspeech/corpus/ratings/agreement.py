"""How well raters agree with each other, and with themselves."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from weakspeech.corpus.ratings.raters import FEWEST_SHARED, are_classes, beside_others, combine
from weakspeech.corpus.wording import count

ICC_FORM = "ICC(2,1)"  # two-way random effects, absolute agreement, one rating
KAPPA_FORM = "Fleiss' kappa"


@dataclass(frozen=True, eq=False)
class Agreement:
    """A figure that the ratings cannot give is NaN.

    `raters` has the columns of `Consensus.raters`, then `within` (the statistic between a rater's first and second
    ratings) and, for numbers, `r_with_others` (of the rater's first ratings with the other raters' mean).
    """

    statistic: str  # the name of `between` and `within`
    between: float  # of each rater's first rating
    within: float  # the mean over the raters who repeated
    r_with_others: float  # the mean over raters: what one more rater would score against the panel
    shared_units: int
    raters: pd.DataFrame

    def __str__(self) -> str:
        figures = {
            f"between raters, on {count(self.shared_units, 'shared unit')}": self.between,
            "within a rater": self.within,
        }
        lines = [f"{self.statistic} {what}: {value:.2f}" for what, value in figures.items() if not math.isnan(value)]
        if len(self.raters) > 1 and self.shared_units < FEWEST_SHARED:
            shared = count(self.shared_units, "unit")
            lines.insert(0, f"The raters share {shared}: too few to compare them, which takes {FEWEST_SHARED}.")
        if not math.isnan(self.r_with_others):
            lines.append(f"One rater's r with the others' mean: {self.r_with_others:.2f}")
        table = self.raters.dropna(axis=1, how="all").to_string(float_format="{:.2f}".format, na_rep="-")
        return "\n".join([*lines, table])


def agreement(ratings: pd.DataFrame | None) -> Agreement | None:
    """The agreement in a corpus's `ratings`, or None where nothing was rated twice."""
    if ratings is None or not ratings["clip"].duplicated().any():
        return None
    in_classes = are_classes(ratings.label)
    statistic = kappa if in_classes else icc
    turn = ratings.groupby(["clip", "rater"]).cumcount()
    firsts = _shared(ratings[turn == 0])

    raters = combine(ratings).raters
    repeats = ratings.assign(turn=turn)[turn < 2].groupby("rater")
    within = {name: statistic(_shared(own.assign(rater=own.turn))) for name, own in repeats}
    raters["within"] = pd.Series(within)
    raters["r_with_others"] = np.nan if in_classes else _r_with_others(ratings, firsts)
    return Agreement(
        KAPPA_FORM if in_classes else ICC_FORM,
        statistic(firsts),
        float(raters.within.mean()),
        float(raters.r_with_others.mean()),
        firsts["clip"].nunique(),
        raters,
    )


def icc(ratings: pd.DataFrame) -> float:
    """ICC(2,1), from one rating of a `clip` by a `rater`, where pairs may be missing.

    The three variances solve the expected sums of squares (Henderson's first method), which in a complete table is
    the usual analysis of variance.
    """
    if ratings["clip"].nunique() < FEWEST_SHARED or ratings.label.nunique() < 2:
        return math.nan
    centred = ratings.label.to_numpy(float) - ratings.label.mean()
    total = len(ratings)
    squares, levels, mean_sizes = [], [], []
    for factor in ("clip", "rater"):
        codes = pd.factorize(ratings[factor])[0]
        sizes = np.bincount(codes)
        squares.append((np.bincount(codes, centred) ** 2 / sizes).sum())
        levels.append(len(sizes))
        mean_sizes.append((sizes**2).sum() / total)
    (units, raters), (unit_size, rater_size) = levels, mean_sizes
    # The sums of squares between units, between raters and in all, by the variances of units, raters and error.
    expected = [
        [total - unit_size, units - rater_size, units - 1],
        [raters - unit_size, total - rater_size, raters - 1],
        [total - unit_size, total - rater_size, total - 1],
    ]
    observed = [*squares, centred @ centred]
    variances = np.linalg.lstsq(np.array(expected), observed)[0]
    return float(min(variances[0] / variances.sum(), 1))


def kappa(ratings: pd.DataFrame) -> float:
    """Fleiss' kappa, where each `clip` has two or more ratings."""
    if ratings["clip"].nunique() < FEWEST_SHARED or ratings.label.nunique() < 2:
        return math.nan
    votes = ratings.groupby(["clip", "label"]).size().unstack(fill_value=0).to_numpy()
    sizes = votes.sum(axis=1)
    observed = ((votes * (votes - 1)).sum(axis=1) / (sizes * (sizes - 1))).mean()
    by_chance = ((votes / sizes[:, None]).mean(axis=0) ** 2).sum()
    return float((observed - by_chance) / (1 - by_chance))


def _shared(ratings: pd.DataFrame) -> pd.DataFrame:
    return ratings[ratings["clip"].duplicated(keep=False)]


def _r_with_others(ratings: pd.DataFrame, firsts: pd.DataFrame) -> pd.Series:
    pairs = firsts.merge(beside_others(ratings)[["clip", "rater", "others"]])
    correlations = {
        name: own.label.corr(own.others)
        for name, own in pairs.groupby("rater")
        if len(own) >= FEWEST_SHARED and own.label.nunique() > 1 and own.others.nunique() > 1
    }
    return pd.Series(correlations, dtype=float)
