"""Numbers that are not ratings: codes for a missing value, such as 888 or -9, and typing errors, such as 620.

Real ratings are skewed: of eight voices, seven may lie under 10 and one at 85. So distance alone proves little. It
proves more where the other ratings all keep to a customary scale, and the more of them there are.
"""

import math
from typing import NamedTuple

import numpy as np


class Gap(NamedTuple):
    """A gap above the other ratings that real ones do not leave."""

    ceiling: float  # the others reach at most this
    floor: float  # the far values are at least this
    factor: float  # and at least this many times the highest of the others
    fewest: int  # the number of other rated units that it takes to be sure
    beside_grades: bool = False  # whether the others must be whole numbers
    codes: tuple[float, ...] = ()  # where given, the far values must be among these


GAPS = (
    Gap(100, 101, 2, 2),  # 620 or 888 on a scale of 0 to 100
    Gap(100, 101, 1.3, 30),  # 150 on the same
    Gap(10, 9, 1.6, 4, beside_grades=True, codes=(9, 99, 999)),
    Gap(7, 11, 3, 8, beside_grades=True, codes=(11, 22, 33, 44, 55, 66, 77)),  # a key struck twice
    Gap(7, 11, 3, 14, beside_grades=True),
    Gap(10, 11, 2, 20),  # 62 for 6.2
    Gap(5, 8, 1.6, 12, beside_grades=True, codes=(8, 9, 10)),  # 8 on a scale of 1 to 5
    Gap(5, 8, 1.6, 30),  # the same among half grades
    Gap(100, 77, 3, 8, codes=(77, 88, 99, 777, 888, 999)),  # 99 on a scale of 0 to 20
    Gap(math.inf, 1000, 10, 3),
    Gap(math.inf, 0, 3, 40),
)
MOST_CODES = 3  # a survey may have codes for "refused", "not known" and "not asked"
LARGEST_SHARE_OF_TYPOS = 0.1
CLEAR_FACTOR = 5  # beyond a gap this wide and above 100, any minority of the ratings is far
WIDEST_SIGNED_GRADE = 5  # scales of change run from about -3 to 3


def find_outliers(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Whether each value lies far from all the others. `units` tells which are of one unit, and so count once."""
    outliers = _far_below(values)
    rest = np.flatnonzero(~outliers)
    outliers[rest] = _far_above(values[rest], units[rest])
    return outliers


def _far_below(values: np.ndarray) -> np.ndarray:
    distinct = np.unique(values)
    for codes in range(min(MOST_CODES, len(distinct) - 2), 0, -1):
        if _are_negative_codes(distinct[:codes], distinct[codes:]):
            return values < distinct[codes]
    return np.zeros(len(values), dtype=bool)


def _are_negative_codes(lowest: np.ndarray, others: np.ndarray) -> bool:
    """Whether the `lowest` values are negative on a scale that is not, or far below a scale that is."""
    if lowest[-1] >= 0:
        return False
    low, high = others[0], others[-1]
    if low < 0:
        return len(others) >= 3 and lowest[-1] < -WIDEST_SIGNED_GRADE and low - lowest[-1] >= high - low
    are_signed_grades = low == 0 and max(-lowest[0], high) <= WIDEST_SIGNED_GRADE
    return bool((lowest % 1 == 0).all()) and not are_signed_grades


def _far_above(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    distinct = np.unique(values)
    narrowest = min(gap.factor for gap in GAPS)
    after_gaps = np.flatnonzero((distinct[:-1] > 0) & (distinct[1:] >= narrowest * distinct[:-1])) + 1
    for at in after_gaps[after_gaps > 1]:  # one value alone shows no scale
        others, highest = distinct[:at], distinct[at:]
        far = values >= highest[0]
        is_clear = highest[0] > max(100, CLEAR_FACTOR * others[-1]) and far.mean() < 0.5
        are_few = len(highest) <= MOST_CODES or far.mean() <= LARGEST_SHARE_OF_TYPOS or is_clear
        other_units = len(np.unique(units[~far]))
        # Half at 3 to 5 and half at 9 is what choosing the extremes of a scale of 0 to 10 gives.
        may_be_extremes = highest[0] <= 10 and far.mean() >= 0.4 and other_units < 20
        if (
            are_few
            and not may_be_extremes
            and any(_leaves(gap, others, highest) for gap in GAPS if other_units >= gap.fewest)
        ):
            return far
    return np.zeros(len(values), dtype=bool)


def _leaves(gap: Gap, others: np.ndarray, highest: np.ndarray) -> bool:
    """Whether the `highest` values leave that gap above the `others`. Both rise."""
    if gap.beside_grades and (others % 1 != 0).any():
        return False
    if gap.codes and not np.isin(highest, gap.codes).all():
        return False
    return others[-1] <= gap.ceiling and highest[0] >= max(gap.floor, gap.factor * others[-1])
