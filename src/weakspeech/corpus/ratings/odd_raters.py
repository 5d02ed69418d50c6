"""Raters who did not use the others' scale, whose ratings cannot be combined with theirs."""

import math

import pandas as pd

from weakspeech.corpus.ratings.raters import beside_others
from weakspeech.corpus.wording import count, quoted
from weakspeech.errors import InputError

FEWEST_TO_JUDGE = 4
FALSE_ALARMS = 0.01  # the chance of refusing a panel of raters who all rate at random
REVERSED_R = -0.5
# A rater who marks centimetres for millimetres is 10 times off. Real raters differ in spread by up to about 3 times.
OTHER_SCALE_FACTOR = 6
OTHER_SCALE_R = 0.7


def refuse_odd_raters(ratings: pd.DataFrame) -> None:
    """`ratings` has a `clip`, `rater`, numeric `label` and `origin` for each rating of one dimension."""
    pairs = beside_others(ratings)
    raters = pairs.rater.unique()
    origins = ratings.groupby("rater").origin.first()
    by_rater = {name: own for name, own in pairs.groupby("rater") if _can_correlate(own)}
    correlations = {name: own.label.corr(own.others) for name, own in by_rater.items()}
    for name in sorted(correlations, key=correlations.__getitem__):
        own, r = by_rater[name], correlations[name]
        others = quoted([other for other in raters if other != name], 3)
        if abs(r) < abs(REVERSED_R) or _chance_of(r, len(own)) > FALSE_ALARMS / len(raters):
            continue
        if r <= REVERSED_R:
            raise InputError(
                f'{origins[name]}: "{name}" rates high where {others} rate low (r = {r:.2f} on '
                f"{count(len(own), 'shared unit')}), so one side has the scale reversed. Turn those ratings round, "
                "or leave that rater out."
            )
        spread = own.others.std() / own.label.std()
        reach = own.others.max() / own.label.max() if own.label.max() > 0 else 1
        if r >= OTHER_SCALE_R and min(spread, reach) >= OTHER_SCALE_FACTOR:
            raise InputError(
                f'{origins[name]}: "{name}" rates from {own.label.min():g} to {own.label.max():g} where {others} rate '
                f"from {own.others.min():.4g} to {own.others.max():.4g}. Put all the ratings on one scale, or leave "
                "that rater out."
            )


def _can_correlate(own: pd.DataFrame) -> bool:
    return len(own) >= FEWEST_TO_JUDGE and own.label.std() > 1e-9 and own.others.std() > 1e-9  # above rounding


def _chance_of(r: float, pairs: int) -> float:
    """The one-sided p of a correlation this far from 0."""
    from scipy.special import stdtr

    t = abs(r) * math.sqrt((pairs - 2) / max(1 - r**2, 1e-12))
    return float(stdtr(pairs - 2, -t))
