"""Times within a recording, in seconds, whatever unit a table's header or cells give them in."""

import math
import re
from dataclasses import replace

import numpy as np

from weakspeech.corpus.tables.columns import key
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.values import THOUSANDS, Where, cell_text, fold, parse_numbers, refuse, to_number
from weakspeech.errors import InputError

SECONDS_IN = {
    **dict.fromkeys(["ns", "nanosecond", "nanoseconds"], 1e-9),
    **dict.fromkeys(["us", "\N{GREEK SMALL LETTER MU}s", "microsecond", "microseconds"], 1e-6),
    **dict.fromkeys(["ms", "msec", "msecs", "millis", "millisecond", "milliseconds"], 1e-3),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600.0),
    **dict.fromkeys(["d", "day", "days"], 86400.0),
}
NEEDS_A_RATE = ("sample", "samples", "frame", "frames")
DECIMALS = 9  # of a second: enough for any sample, and rid of the noise of float arithmetic

CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)", re.ASCII)
CLOCK_HEADER = re.compile(r"[a-z]+(:[a-z]+)+([.,]\w+)?")  # such as mm:ss or h:mm:ss.000
WHOLE_MINUTES = re.compile(r"\d+:\d\d:00")
AMOUNT = re.compile(r"(\d*[.,]?\d+) ?([^\W\d_]+),? ?")  # "500 ms", or one part of "1m30s" or "0 days 00:00:02"
ISO_DURATION = re.compile(r"p(\d+d)?t(.+)")
DURATION_HEADER = re.compile(rf"(duration|dur)(in)?({'|'.join([*SECONDS_IN, *NEEDS_A_RATE])})?")


def to_seconds(text: str) -> float:
    """A number of seconds, a clock's reading, or amounts with their units as pandas writes them. Otherwise NaN."""
    text = fold(text)
    if iso := ISO_DURATION.fullmatch(text):
        text = (iso[1] or "") + iso[2]
    seconds, at = 0.0, 0
    while amount := AMOUNT.match(text, at):
        if amount[2] not in SECONDS_IN:
            return to_number(text)  # it may be an exponent
        seconds += to_number(amount[1]) * SECONDS_IN[amount[2]]
        at = amount.end()
    if clock := CLOCK.fullmatch(text, at):
        return seconds + 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + to_number(clock[3])
    if at and at == len(text):
        return seconds
    return to_number(text.removesuffix("s"))


def parse_times(cells: np.ndarray, where: Where) -> np.ndarray:
    cells = np.where(cells == "NaT", "", cells)  # pandas's missing time
    seconds = parse_numbers(cells, where, "Times that are neither seconds nor minutes:seconds", to_seconds)
    refuse(seconds < 0, cells, where, "Times before the start of the recording. Count seconds from 0")
    return seconds


def in_seconds(table: Table) -> Table:
    """The table with a `start` and an `end` that `parse_times` reads right without their headers."""
    start, end, duration = _time_columns(table)
    _refuse_shifted_clocks(table, [column for column in (start, end, duration) if column])
    times = {}
    for role, column in (("start", start), ("end", end)):
        if column and (column != role or SECONDS_IN.get(_unit(table, column)) != 1):
            times[role] = _seconds(table, column)
    if start and duration:
        times["start"] = _seconds(table, start)
        times["end"] = np.nan_to_num(times["start"]) + _seconds(table, duration)
    texts = {role: [cell_text(time) for time in seconds.round(DECIMALS).tolist()] for role, seconds in times.items()}
    return replace(table, cells=table.cells.assign(**texts))


def _time_columns(table: Table) -> tuple[str | None, str | None, str | None]:
    """The columns of the start, of the end, and of a duration that stands in for the end."""
    by_key = {key(column): column for column in table.cells}
    start = "start" if "start" in table else None
    if "end" in table:
        return start, "end", None
    if not start and "onset" in by_key and "offset" in by_key:  # beside a duration, an offset is the start
        return by_key["onset"], by_key["offset"], None
    duration = next((column for name, column in by_key.items() if DURATION_HEADER.fullmatch(name)), None)
    if duration and not start:
        start = by_key.get("offset")
    return start, None, duration if start else None


def _unit(table: Table, column: str) -> str:
    """What a header says in brackets, or else the unit that it ends with, or else seconds."""
    header = table.headers.get(column, column)
    if bracket := re.search(r"[(\[](.+)[)\]]", header):
        return fold(bracket[1]).removeprefix("in ").removesuffix(".")
    last_word = fold(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", header.rstrip("."))[-1])
    unit = re.sub(r"^(start|begin|end|stop|duration|dur)(time)?(in)?", "", last_word)
    return unit if unit in (*SECONDS_IN, *NEEDS_A_RATE) else "s"


def _seconds(table: Table, column: str) -> np.ndarray:
    """A cell that is a plain number is in its header's unit. Any other says its own."""
    cells, where, unit = table[column], table.where(column), _unit(table, column)
    seconds = parse_times(cells, where)
    is_plain = np.array([not math.isnan(to_number(cell)) for cell in cells], dtype=bool)
    if CLOCK_HEADER.fullmatch(unit):
        refuse(is_plain & (seconds > 0), cells, where, f"Times that are not written as their header's {unit}")
        factor = 1.0
    elif unit in SECONDS_IN:
        factor = SECONDS_IN[unit]
    elif np.isnan(seconds).all():
        return seconds
    else:
        raise InputError(
            f'{table.name}, column "{table.headers[column]}": times in "{unit}" cannot be turned into seconds. '
            f'Give them in s, ms, min or h, as in "{column} (s)". Divide samples by the sample rate.'
        )
    if factor < 1:
        is_grouped = np.array([THOUSANDS.fullmatch(cell.replace(".", ",")) is not None for cell in cells], dtype=bool)
        refuse(is_grouped, cells, where, f"Write {unit} as whole numbers, with no separator")
    if factor == SECONDS_IN["h"] or re.fullmatch(r"h\w*:m\w*", unit):  # there, 1:30 is an hour and a half
        has_two_parts = np.array([cell.count(":") == 1 for cell in cells], dtype=bool)
        seconds = np.where(has_two_parts, 60 * seconds, seconds)
    return np.where(is_plain, factor * seconds, seconds)


def _refuse_shifted_clocks(table: Table, columns: list[str]) -> None:
    """A spreadsheet takes a typed 0:03 for three minutes, and shows it as 0:03:00. So no such time has any seconds."""
    unstated = [column for column in columns if not re.fullmatch(r"h\w*:m\w*:s.*", _unit(table, column))]
    clocks = [cell for column in unstated for cell in table[column] if cell.count(":") == 2 and CLOCK.fullmatch(cell)]
    if not all(WHOLE_MINUTES.fullmatch(cell) for cell in clocks):
        return
    for column in unstated:
        is_shifted = [WHOLE_MINUTES.fullmatch(cell) is not None and to_seconds(cell) > 0 for cell in table[column]]
        advice = (
            "Times that are all whole minutes, as when a spreadsheet takes 0:03 for 0:03:00. "
            f'Write seconds or, if they are right, call the column "{column} (h:mm:ss)"'
        )
        refuse(np.array(is_shifted, dtype=bool), table[column], table.where(column), advice)
