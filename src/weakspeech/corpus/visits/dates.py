"""Dates as people write them. Where day and month could be either way round, both readings are kept."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from weakspeech.corpus.tables.values import fold

Reading = dict[str, datetime]  # one way to read a column: the date that each text then stands for

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME = rf"(?<![a-z])({'|'.join(MONTHS)})(?:[a-z]*ber|r?uary|ch|il|e|y|ust|t)?(?![a-z])"
TIME_OF_DAY = re.compile(r"[ t_](\d\d?):(\d\d)(?::(\d\d))?\S*( [ap]m)?$", re.IGNORECASE)
# Each is tried on the date's fields with a space between them.
SURE_FORMATS = ("%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y", "%Y %b", "%d %b %y")
DAY_FIRST = ("%d %m %Y", "%d %m %y")
MONTH_FIRST = ("%m %d %Y", "%m %d %y")
RUN_TOGETHER = {8: ("%Y%m%d", "%d%m%Y", "%m%d%Y"), 6: ("%y%m%d", "%d%m%y", "%m%d%y")}
EARLIEST_YEAR, LATEST_YEAR = 1950, 2100  # so that 01022024 is not a day of the year 102


def read_dates(texts: Iterable[str]) -> list[Reading]:
    """Every way to read a column's dates. One 28/02/2024 shows that all of them have the day first."""
    day_first, month_first, year_first = readings = [Reading(), Reading(), Reading()]
    for text in set(texts):
        for reading, date in zip(readings, _candidates(text), strict=True):
            if date:
                reading[text] = date
    dated = {*day_first, *month_first, *year_first}
    return [reading for reading in readings if dated and len(reading) == len(dated)]


@lru_cache(maxsize=4096)
def is_date(text: str) -> bool:
    return any(_candidates(text))


def without_time(text: str) -> str:
    return TIME_OF_DAY.sub("", text)


def orders_by_dates(texts: Sequence[str], readings: Sequence[Reading]) -> set[tuple[int, ...]]:
    """The positions of `texts` in time order, under each reading. Empty unless each has a date of its own."""
    orders = set()
    for reading in readings:
        dates = [reading[text] for text in texts if text in reading]
        if len(set(dates)) < len(texts):
            return set()
        orders.add(tuple(sorted(range(len(texts)), key=dates.__getitem__)))
    return orders


def _candidates(text: str) -> list[datetime | None]:
    """The date if the day comes first, if the month does, and if a year of two digits does."""
    text, clock = _split_time(fold(text))
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text)
    fields = [number or month for number, month in re.findall(rf"(\d+)|{MONTH_NAME}", text)]
    spaced = " ".join(fields)
    if len(fields) == 1:
        year, day, month = RUN_TOGETHER.get(len(spaced), ("", "", ""))
        dates = [_parse(spaced, [form]) for form in (day, month, year)]
    elif sure := _parse(spaced, SURE_FORMATS):
        dates = [sure] * 3
    elif re.search(r"\d\.\d+\.\d", text):  # no country writes the month first with points
        dates = [_parse(spaced, DAY_FIRST)] * 3
    elif re.search(r"\d[-/_ ]\d+[-/_ ]\d", text):
        year_first = [] if "/" in text else ["%y %m %d"]
        dates = [_parse(spaced, formats) for formats in (DAY_FIRST, MONTH_FIRST, year_first)]
    else:
        dates = [None] * 3
    return [date and date.replace(hour=clock[0], minute=clock[1], second=clock[2]) for date in dates]


def _split_time(text: str) -> tuple[str, tuple[int, int, int]]:
    match = TIME_OF_DAY.search(text)
    if not match:
        return text, (0, 0, 0)
    hour, minute, second = (int(field or 0) for field in match.groups()[:3])
    if match[4]:
        hour = hour % 12 + (12 if match[4] == " pm" else 0)
    if hour > 23 or minute > 59 or second > 59:
        return "", (0, 0, 0)
    return text[: match.start()], (hour, minute, second)


def _parse(fields: str, formats: Sequence[str]) -> datetime | None:
    for form in filter(None, formats):
        with suppress(ValueError):
            date = datetime.strptime(fields, form)
            if EARLIEST_YEAR <= date.year <= LATEST_YEAR:
                return date
    return None
