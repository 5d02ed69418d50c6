"""The one reader of tables: CSV, TSV, xlsx, JSON Lines and DataFrames all become cells of text."""

import csv
import datetime
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from weakspeech.corpus import limits
from weakspeech.corpus.tables.columns import header_likeness, key, recognise
from weakspeech.corpus.tables.values import Where, fold, to_number
from weakspeech.corpus.wording import count, quoted
from weakspeech.errors import InputError
from weakspeech.files import StrPath

TableSource: TypeAlias = StrPath | pd.DataFrame
HEADER_WITHIN_ROWS = 50
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SEPARATORS = ",;\t|"
SNIFFED_CHARACTERS = 2000  # the sniffer's time grows with the square of this
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # surest first. No detector tells code pages apart by a few names
FORMULA = re.compile(r"'*[=+\-@]")  # text that a spreadsheet would run: our tables put a quote before it
FOOTER = re.compile(r"(totals?|sum|mean|average|median|stdev|standard deviation):?|```", re.IGNORECASE)
INVISIBLE = " \t\r\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"


@dataclass(frozen=True, eq=False)
class Table:
    """Stripped text, indexed by the row numbers that the user sees. Recognised columns bear their role's name."""

    cells: pd.DataFrame
    name: str
    path: Path | None
    headers: dict[str, str]  # each column's header as written
    raters: dict[str, str]  # the rater of each column of a wide sheet

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def __getitem__(self, column: str) -> np.ndarray:
        """A column's cells, all blank if the table lacks it."""
        return self.cells[column].to_numpy(object) if column in self else np.full(len(self.cells), "", dtype=object)

    def folded(self, name: str) -> np.ndarray:
        """A bookkeeping column, whatever the case of its header and its cells."""
        column = next((column for column in self.cells if key(column) == name), name)
        return np.array([fold(cell) for cell in self[column]], dtype=object)

    @property
    def folder(self) -> str:
        """Where its relative paths start."""
        return str(self.path.parent) if self.path else "."

    @property
    def origins(self) -> np.ndarray:
        return np.array([f"{self.name}, row {row}" for row in self.cells.index], dtype=object)

    def where(self, column: str) -> Where:
        return lambda at: f'{self.name}, row {self.cells.index[at]}, column "{self.headers.get(column, column)}"'


def read_table(source: TableSource, chosen: Mapping[str, str]) -> Table:
    """Read a table by its content. `chosen` gives the header of any role that the user has settled."""
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index() if any(source.index.names) and source.index.name not in source else source
        rows = [[cell_text(cell) for cell in row] for row in frame.to_numpy(object)]
        return _table([str(header) for header in frame], enumerate(rows), "the DataFrame", None, chosen)

    name, (path, sheet) = str(source), split_sheet(source)
    content = read_bytes(path)
    if content.startswith(b"PK\x03\x04"):
        from weakspeech.corpus.tables.workbook import read_workbook

        rows = read_workbook(content, name, sheet, chosen)
    elif content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is an old .xls workbook, or has a password. Save it as plain xlsx or CSV.")
    elif content.startswith(b"\x1f\x8b"):
        raise InputError(f"{name} is compressed. Unpack it or, if it is a Lhotse manifest, export a Kaldi directory.")
    elif (text := decode(content, name)).lstrip().startswith("{") or path.suffix.lower() in JSON_SUFFIXES:
        return _json_lines(text, name, path, chosen)
    else:
        rows = _delimited(text, name, chosen)
    top = find_header(rows, chosen)
    return _table(rows[top] if rows else [], enumerate(rows[top + 1 :], top + 2), name, path, chosen)


def split_sheet(source: StrPath) -> tuple[Path, str]:
    """The file and the worksheet of "book.xlsx#Sheet"."""
    match = re.fullmatch(r"(.*\.xls[xm])#(.+)", str(source), re.IGNORECASE)
    return (Path(match[1]), match[2]) if match else (Path(source), "")


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.TABLE_MB * 1e6:
            raise InputError(f"{path} is larger than the limit of {limits.TABLE_MB} MB for a table. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def decode(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    fitting = from_bytes(content, cp_isolation=ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    text = min(fitting, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{name} is not a table in a known encoding. Save it as xlsx, or as CSV in UTF-8.")
    if text.encoding == "cp1252":
        words = dict.fromkeys(word for word in re.split(rf"[ \r\n{SEPARATORS}]", str(text)) if not word.isascii())
        advice = "%s is not Unicode, and is read as Windows-1252: %s. If that is misspelt, save it as CSV in UTF-8."
        logging.getLogger("weakspeech").warning(advice, name, quoted(words, 3))
    return str(text)


def cell_text(value: object) -> str:
    """A typed cell as the user would have typed it."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def find_header(rows: Sequence[Sequence[str]], chosen: Mapping[str, str]) -> int:
    """The row with the most known column names, below any title. Where none has one, the first of the fullest."""
    top = [[cell.strip(INVISIBLE) for cell in row[: limits.TABLE_COLUMNS]] for row in rows[:HEADER_WITHIN_ROWS]]
    likeness = [header_likeness(row, chosen) for row in top]
    fullness = [len({*row} - {""}) for row in top]
    return max(range(len(top)), key=lambda at: (likeness[at], fullness[at] * (likeness[at] < 2)), default=0)


def _delimited(text: str, name: str, chosen: Mapping[str, str]) -> list[list[str]]:
    lines = list(io.StringIO(text, newline=""))
    if len(lines) > limits.TABLE_ROWS:
        raise InputError(f"{name} has more than the limit of {limits.TABLE_ROWS:,} rows. Split it.")
    top = [re.split(f"[{SEPARATORS}]", line.replace('"', "")) for line in lines[:HEADER_WITHIN_ROWS]]
    start = find_header(top, chosen)
    separator = _separator("".join(lines[start : start + 1]))
    rows: list[list[str]] = [[]] * start
    try:
        for row in csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True):
            rows.append(row)
    except csv.Error as error:
        raise InputError(f"{name}, row {len(rows) + 1}: {error}. Look for a stray quotation mark.") from error
    return rows


def _separator(header: str) -> str:
    """From the header alone, as decimal commas and short rows mislead the sniffer."""
    sniffer = csv.Sniffer()
    sniffer.preferred = []  # the commonest wins, and not the comma
    try:
        return sniffer.sniff(header[:SNIFFED_CHARACTERS], SEPARATORS).delimiter
    except csv.Error:  # a table of one column
        return ","


def _json_lines(text: str, name: str, path: Path, chosen: Mapping[str, str]) -> Table:
    records = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                records[number] = {field: cell_text(value) for field, value in json.loads(line).items()}
            except (ValueError, AttributeError, RecursionError) as error:
                raise InputError(
                    f'{name}, row {number}: not JSON Lines. Write one whole {{"path": ...}} object on each line.'
                ) from error
    header = list(dict.fromkeys(field for record in records.values() for field in record))
    rows = ((number, [record.get(field, "") for field in header]) for number, record in records.items())
    return _table(header, rows, name, path, chosen)


def _tidy(cell: str) -> str:
    cell = cell.strip(INVISIBLE)
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def _is_footer(row: list[str]) -> bool:
    """A last row that sums up the others: a word such as Mean, then only numbers."""
    first, *others = filter(None, row)
    return FOOTER.fullmatch(first) is not None and not np.isnan([to_number(cell) for cell in others]).any()


def _table(
    header: list[str], rows: Iterable[tuple[int, list[str]]], name: str, path: Path | None, chosen: Mapping[str, str]
) -> Table:
    header = [_tidy(cell) for cell in header]
    while header and not header[-1]:
        header.pop()
    if not header:
        raise InputError(f"{name} is empty. A table needs a header row, such as: path,speaker,label")
    if len(header) > limits.TABLE_COLUMNS:
        raise InputError(f"{name} has more than the limit of {limits.TABLE_COLUMNS:,} columns.")
    if repeated := [cell for cell, times in Counter(header).items() if cell and times > 1]:
        raise InputError(f"{name} has more than one column called {quoted(repeated)}. Give each its own name.")

    width, body = len(header), {}
    for number, untidy in rows:
        row = [_tidy(cell) for cell in untidy]
        if any(row[width:]):
            raise InputError(
                f"{name}, row {number}: {count(len(row), 'cell')} under a header of {width} ({quoted(header)}). "
                "Name every column, and put quotation marks around a cell that holds the separator."
            )
        if any(row) and row[:width] != header:
            body[number] = row[:width] + [""] * (width - len(row))
    while body and _is_footer(body[next(reversed(body))]):
        body.popitem()
    first = next(at for at, cell in enumerate(header) if cell)  # columns before it only number the rows
    for at in (at for at in range(first, width) if not header[at]):
        if filled := [number for number, row in body.items() if row[at]]:
            raise InputError(f"{name}, row {filled[0]}: column {at + 1} has no name. Name each column, in one row.")
    cells = pd.DataFrame(list(body.values()), index=list(body), columns=header, dtype=object)
    cells = cells[[cell for cell in header if cell and not re.fullmatch(r"unnamed\d+", key(cell))]]

    roles, raters = recognise(list(cells), chosen, name)
    names = {cell: role for role, cell in roles.items()}
    for cell in cells:  # a column that lost its role to another must not keep the role's name
        names.setdefault(cell, f"other {cell}" if cell in roles or cell in chosen else cell)
    if len(set(names.values())) < len(names):
        raise InputError(f"{name}: two of the columns {quoted(cells)} would have one name. Rename one of them.")
    return Table(cells.rename(columns=names), name, path, {names[cell]: cell for cell in cells}, raters)
