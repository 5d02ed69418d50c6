"""Numbers that are not ratings: codes for a missing value, such as 888 or -9, and typing errors, such as 620.

Real ratings are skewed: of eight voices, seven may lie under 10 and one at 85. So distance alone proves little. A value
is refused where it is also beyond the end of a customary scale that all the others keep to.
"""

import math
from typing import NamedTuple

import numpy as np


class Gap(NamedTuple):
    """A gap above the other ratings that no real scale leaves."""

    ceiling: float  # the others reach at most this, and the far values pass it
    factor: float  # the far values are at least this many times the highest of the others
    fewest: int  # the number of other ratings that it takes to be sure
    whole_grades: bool = False  # whether the others must be whole numbers


GAPS = (
    Gap(100, 2, 2),  # 620 or 888 on a scale of 0 to 100
    Gap(100, 1.3, 30),  # 150 on the same
    Gap(10, 3, 6, whole_grades=True),  # 55 or 99 on a scale of up to 10 grades
    Gap(10, 2, 20),  # 62 for 6.2
    Gap(5, 1.6, 12, whole_grades=True),  # 8 or 9 on a scale of 1 to 5
    Gap(5, 1.6, 30),  # the same among half grades
)
# On any other scale: the factor, and the number of other ratings that it takes.
ANY_SCALE_GAPS = ((10, 3), (3, 40))
FEWEST_BESIDE_NINES = 4  # 9 and 99 are the usual codes beside a few grades, so less proves them
MOST_CODES = 3  # a survey may have codes for "refused", "not known" and "not asked"
LARGEST_SHARE_OF_TYPOS = 0.1
WIDEST_BIPOLAR_GRADE = 5  # scales of change run from about -3 to 3


def find_outliers(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Whether each value lies far from all the others. `units` tells which are of one unit, and so count once."""
    outliers = _far_below(values)
    rest = np.flatnonzero(~outliers)
    outliers[rest] = _far_above(values[rest], units[rest])
    return outliers


def _far_below(values: np.ndarray) -> np.ndarray:
    """Negative values on a scale that has none, or far below those of a scale that has."""
    distinct = np.unique(values)
    for at in range(min(MOST_CODES, len(distinct) - 2), 0, -1):
        codes, others = distinct[:at], distinct[at:]
        low, high = others[0], others[-1]
        is_grade = -codes[0] <= WIDEST_BIPOLAR_GRADE and high <= WIDEST_BIPOLAR_GRADE and low <= 0
        is_centred = len(codes) > 1 and (codes % 1 != 0).any()
        below_zero = low >= 0 > codes[-1] and codes[-1] <= -1 and codes[-1] % 1 == 0 and not is_grade and not is_centred
        below_range = codes[-1] < 0 and len(others) >= 3 and low - codes[-1] >= (high - low) * (1 if low < 0 else 2)
        below_range = below_range and -codes[-1] > WIDEST_BIPOLAR_GRADE
        if below_zero or below_range:
            return values <= codes[-1]
    return np.zeros(len(values), dtype=bool)


def _far_above(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    distinct = np.unique(values)
    smallest_factor = min(gap.factor for gap in GAPS)
    before_gaps = (distinct[:-1] > 0) & (distinct[1:] >= smallest_factor * distinct[:-1])
    for at in np.flatnonzero(before_gaps) + 1:
        far = values >= distinct[at]
        is_few = len(distinct) - at <= MOST_CODES or far.mean() <= LARGEST_SHARE_OF_TYPOS
        if at > 1 and is_few and _is_gap(distinct[:at], distinct[at:], len(np.unique(units[~far]))):
            return far
    return np.zeros(len(values), dtype=bool)


def _is_gap(others: np.ndarray, far: np.ndarray, rated: int) -> bool:
    """`others` and `far` are the different values below and above a gap, and `rated` units have the others."""
    high, factor = others[-1], far[0] / others[-1]
    are_grades = bool((others % 1 == 0).all())
    for gap in GAPS:
        fits = high <= gap.ceiling < far[0] and (are_grades or not gap.whole_grades)
        if fits and factor >= gap.factor and rated >= gap.fewest and (far[0] >= 8 or gap.ceiling > 5):
            return True
    are_nines = all(math.log10(value + 1).is_integer() for value in far)
    if are_nines and are_grades and factor >= 1.6 and high <= 10 and rated >= FEWEST_BESIDE_NINES:
        return True
    (wide_factor, few), (narrow_factor, many) = ANY_SCALE_GAPS
    return (high > 100 and factor >= wide_factor and rated >= few) or (factor >= narrow_factor and rated >= many)
