"""What a change amounts to."""

import math
from enum import StrEnum

from weakspeech.rules.rule import Higher


class Verdict(StrEnum):
    """In the order in which a clinician would look at them."""

    WORSENED = "worsened"
    IMPROVED = "improved"
    CHANGED = "changed"  # beyond chance, on a scale whose direction is not known
    UNCLEAR = "no clear change"
    NOT_JUDGED = "not judged"

    @property
    def is_beyond_chance(self) -> bool:
        return self not in (Verdict.UNCLEAR, Verdict.NOT_JUDGED)


def judge(change: float, detectable: float, higher: Higher | None) -> Verdict:
    """`detectable` is the size of change that chance exceeds 5% of the time."""
    if math.isnan(change) or math.isnan(detectable):
        return Verdict.NOT_JUDGED
    if abs(change) <= detectable:
        return Verdict.UNCLEAR
    if higher is None:
        return Verdict.CHANGED
    return Verdict.IMPROVED if (change > 0) == (higher == "better") else Verdict.WORSENED
