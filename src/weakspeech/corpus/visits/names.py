"""What visits' names say of their order: a stage (pre, post), a time (week 4) or a number (v2)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise

from weakspeech.corpus.tables.values import fold


class Stage(IntEnum):
    SCREENING = 0
    BASELINE = 1
    PRE = 2
    MID = 3
    POST = 4
    FOLLOW_UP = 5


STAGE_WORDS = {
    Stage.FOLLOW_UP: r"follow ?up|f ?u|maintenance",
    Stage.SCREENING: r"screen(?:ing)?",
    Stage.BASELINE: r"base ?line|base|bl|initial|intake|admission|^test$",
    Stage.PRE: r"pre|before",
    Stage.MID: r"mid|during|interim",
    Stage.POST: r"post|after|discharge|end(?: of)?|re ?test",
}
# What a stage is relative to. "post-op" and "pre-radiotherapy" are of two events, so they have no order.
EVENT_WORDS = {
    "surgery": r"op|operati\w+|surg\w+",
    "treatment": r"tx|rx|treat\w*|therapy|intervention|training|test",
}
DAYS_IN = {
    r"min(?:ute)?s?": 1 / 1440,
    r"h|hrs?|hours?": 1 / 24,
    r"d|days?": 1,
    r"w|wks?|weeks?": 7,
    r"m|mos?|mths?|mons?|months?": 30.44,
    r"y|yrs?|years?": 365.25,
}
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
CARDINALS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
NUMBER = r"-?\d+(?:\.\d+)?"
SAME_TIME = 0.1  # in different units, times this close are two names for one visit: 12 weeks and 3 months


@dataclass(frozen=True)
class VisitName:
    stage: Stage | None
    event: str  # the words beside a stage
    days: float | None  # negative before the event
    unit_days: float | None
    number: float | None
    before_number: str
    after_number: str


def order_by_names(names: Sequence[str]) -> tuple[str, ...] | None:
    """The names in time order, or None unless they allow exactly one."""
    return _only_order(frozenset(names))


@lru_cache(maxsize=1024)  # most speakers of a study have the same visits
def _only_order(names: frozenset[str]) -> tuple[str, ...] | None:
    parsed = {name: parse_name(name) for name in names}
    earlier: dict[str, set[str]] = {name: set() for name in names}
    for one, other in combinations(names, 2):
        if is_earlier(parsed[one], parsed[other]):
            earlier[other].add(one)
        if is_earlier(parsed[other], parsed[one]):
            earlier[one].add(other)
    try:
        order = tuple(TopologicalSorter(earlier).static_order())
    except CycleError:  # the names contradict each other
        return None
    is_only_order = all(one in earlier[following] for one, following in pairwise(order))
    return order if is_only_order else None


def is_earlier(one: VisitName, other: VisitName) -> bool:
    return _by_stage(one, other) or _by_time(one, other) or _by_number(one, other)


def _by_stage(one: VisitName, other: VisitName) -> bool:
    if one.stage is None:
        return False
    if other.stage is None:  # week 4 and v2 follow a baseline, but may lie on either side of "post"
        count = other.number if other.days is None else other.days
        return one.stage <= Stage.PRE and count is not None and count > 0
    if one.event and other.event and one.event != other.event and one.stage >= Stage.PRE:
        return False
    if one.stage == Stage.POST and one.days is not None:  # "12 months post-op" may be the last follow-up
        return False
    return one.stage < other.stage


def _by_time(one: VisitName, other: VisitName) -> bool:
    if one.days is None or other.days is None:
        return False
    stages = {one.stage, other.stage}
    share_a_start = len(stages) == 1 or stages in ({Stage.POST, Stage.FOLLOW_UP}, {None, Stage.FOLLOW_UP})
    same_event = one.event == other.event or not one.event or not other.event
    margin = 0 if one.unit_days == other.unit_days else SAME_TIME * abs(other.days)
    return share_a_start and same_event and one.days < other.days - margin


def _by_number(one: VisitName, other: VisitName) -> bool:
    if one.number is None or other.number is None or one.before_number != other.before_number:
        return False
    # A leading number may count a unit that is not known here, as in "6 semanas" and "3 meses".
    are_understood = all(name.stage is not None or name.days is not None for name in (one, other))
    are_counted_alike = bool(one.before_number) or one.after_number == other.after_number or are_understood
    return are_counted_alike and one.number < other.number


def parse_name(name: str) -> VisitName:
    text = _as_words(name)
    text, days, unit_days = _take_time(text)
    stage, event = _find_stage(text)
    if days is not None and stage == Stage.PRE:
        days = -abs(days)
    parts = re.split(f"({NUMBER})", text)
    if len(parts) != 3:
        return VisitName(stage, event, days, unit_days, None, "", "")
    before, number, after = (part.strip() for part in parts)
    return VisitName(stage, event, days, unit_days, float(number), before, after)


def _as_words(name: str) -> str:
    """Lower-case words and numbers with one space between: "PostOp_6wks" gives "post op 6 wks"."""
    text = re.sub(r"(?<=\d),(?=\d)", ".", fold(name))
    text = re.sub(r"(?<=\d)(st|nd|rd|th)(?![a-z])", "", text)
    text = re.sub(r"(?<=\S)-", " ", text)  # a hyphen, where "day -7" has a minus
    text = " ".join(re.findall(rf"{NUMBER}|[^\W\d_]+", text))
    text = re.sub(rf"\b(pre|mid|post)({'|'.join(EVENT_WORDS.values())})\b", r"\1 \2", text)
    numerals = {word: str(number) for words in (ORDINALS, CARDINALS) for number, word in enumerate(words, 1)}
    return " ".join(numerals.get(word, word) for word in text.split())


def _take_time(text: str) -> tuple[str, float | None, float | None]:
    """The text without its time, that time in days, and the days in its unit."""
    # "v 2 week 4" and "2 6 months" are read from their ends, so that each number stays with its own word.
    for form in (r"\b(?:{unit}) ({number})(?! (?:{any_unit})\b)(?![\d.])", r"({number}) (?:{unit})\b"):
        found = [
            (match, unit_days)
            for unit, unit_days in DAYS_IN.items()
            for match in re.finditer(form.format(unit=unit, number=NUMBER, any_unit="|".join(DAYS_IN)), text)
        ]
        if found:
            days = sum(float(match[1]) * unit_days for match, unit_days in found)
            for match, _ in found:
                text = text.replace(match[0], "", 1)
            return " ".join(text.split()), days, min(unit_days for _, unit_days in found)
    return text, None, None


def _find_stage(text: str) -> tuple[Stage | None, str]:
    """The stage that a name gives, and the event that it is relative to."""
    for stage, words in STAGE_WORDS.items():
        rest, found = re.subn(rf"\b(?:{words})\b", "", text)
        if found:
            rest = re.sub(rf"\b(?:visit|session|ses|[a-z])\b|{NUMBER}", "", rest)
            for event, spellings in EVENT_WORDS.items():
                rest = re.sub(rf"\b(?:{spellings})\b", event, rest)
            return stage, " ".join(rest.split())
    return None, ""
