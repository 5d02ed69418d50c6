"""Change since each speaker's first visit, and how much of it chance would explain."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from weakspeech.corpus.visits import VisitOrder, order_visits
from weakspeech.corpus.visits.order import UNNAMED_VISIT
from weakspeech.features.features import Features
from weakspeech.pipeline.card import Dimension

NORMAL_95 = 1.96
DIGITS = 6  # as for the scores

NO_FIRST_SCORE = "no change is given: the first visit has no score"
HOW_TO_ORDER = "list them with `visits=`, earliest first"
NO_THRESHOLD = "the model cannot tell change from chance"
NO_SHARED_TASK = "no task is shared with the first visit, so the change may be the task's"
NOT_RELIABLE = "this or the first visit has no reliability, so the change is not judged"
OTHER_TASKS = "the tasks differ from the first visit's"
SAME_DAY_ONLY = "detectable change leaves out day-to-day variation"


def with_change(
    tables: Sequence[pd.DataFrame], dimensions: Sequence[Dimension], features: Features
) -> list[pd.DataFrame]:
    """Each dimension's estimates by visit, with `change` and `detectable_change` wherever there is a score column."""
    order = order_visits(features.corpus)
    kinds = kinds_by_visit(features)
    return [
        add_change(table, dimension, order, kinds) if "score" in table else table
        for table, dimension in zip(tables, dimensions, strict=True)
    ]


def add_change(table: pd.DataFrame, dimension: Dimension, order: VisitOrder, kinds: np.ndarray) -> pd.DataFrame:
    """`table` has a row for each visit of `order`. `kinds` says which kinds of task each visit was scored on."""
    score, repeat_sd = table.score.to_numpy(float), table.repeat_sd.to_numpy(float)
    first = first_visits(order)
    is_later = order.position > 0
    change = np.where(is_later, score - score[first], np.nan)
    has_change = ~np.isnan(change)

    # The two visits' chance errors are independent, so their variances add.
    threshold = NORMAL_95 * np.hypot(repeat_sd, repeat_sd[first])
    shares_task = (kinds & kinds[first]).any(axis=1)
    is_reliable = table.reliability.to_numpy() != 0
    is_comparable = has_change & shares_task & is_reliable & is_reliable[first]
    can_judge = is_comparable & dimension.knows & ~np.isnan(threshold)

    reasons = {
        NO_FIRST_SCORE: is_later & ~np.isnan(score) & ~has_change,
        NO_SHARED_TASK: has_change & ~shares_task,
        NOT_RELIABLE: has_change & shares_task & ~is_comparable,
        NO_THRESHOLD: is_comparable & ~can_judge,
        OTHER_TASKS: can_judge & (kinds != kinds[first]).any(axis=1),
        SAME_DAY_ONLY: can_judge & (not dimension.repeated_visits),
    }
    remarks = [np.where(applies, reason, "") for reason, applies in reasons.items()]
    unordered = [_how_to_order(doubt) for doubt in order.doubt]
    notes = ["; ".join(filter(None, parts)) for parts in zip(table.note, unordered, *remarks, strict=True)]

    changed = table.assign(note=notes)
    place = list(changed).index("reliability")
    changed.insert(place, "detectable_change", np.where(can_judge, threshold, np.nan).round(DIGITS))
    changed.insert(place, "change", change.round(DIGITS) + 0.0)  # never -0.0
    return changed


def first_visits(order: VisitOrder) -> np.ndarray:
    """For each visit, the row of its speaker's first. A visit with no known place stands for itself."""
    rows = np.arange(len(order.speaker))
    is_first = order.position == 0
    by_speaker = np.zeros(len(rows), int)
    by_speaker[order.speaker[is_first]] = rows[is_first]
    return np.where(np.isnan(order.position), rows, by_speaker[order.speaker])


def kinds_by_visit(features: Features) -> np.ndarray:
    """(visits, kinds of task): whether the visit has a stretch of that kind."""
    codes, kinds = pd.factorize(features.kinds)
    found = np.zeros((features.corpus.units("visit").max() + 1, len(kinds)), bool)
    found[features.units("visit"), codes] = True
    return found


def _how_to_order(doubt: str) -> str:
    if not doubt:
        return ""
    advice = "" if doubt == UNNAMED_VISIT else f" ({HOW_TO_ORDER})"
    return f"no change is given: {doubt}{advice}"
