"""The one reader of tables: CSV, TSV, xlsx, JSON Lines and DataFrames all become cells of text."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from weakspeech.corpus import limits
from weakspeech.corpus.tables.columns import is_derived, key, recognise
from weakspeech.corpus.tables.delimited import read_delimited
from weakspeech.corpus.tables.header import INVISIBLE, find_header
from weakspeech.corpus.tables.text import decode, read_bytes
from weakspeech.corpus.tables.values import UNCALCULATED, Where, cell_text, fold, refuse, tidy_prompt, to_number
from weakspeech.corpus.wording import count, quoted
from weakspeech.errors import InputError
from weakspeech.files import StrPath

TableSource: TypeAlias = StrPath | pd.DataFrame
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
FORMULA = re.compile(r"'*[=+\-@]")  # text that a spreadsheet would run: our tables put a quote before it
FOOTER = re.compile(r"(totals?|sum|mean|average|median|stdev|standard deviation):?|```", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    """Stripped text, indexed by the row numbers that the user sees. Recognised columns bear their role's name."""

    cells: pd.DataFrame
    name: str
    path: Path | None
    headers: dict[str, str]  # each column's header as written
    chosen: Mapping[str, str]  # the header of each role that the user has settled
    dimensions: tuple[str, ...] = ()  # those that the user wants, if any are named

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


def read_table(source: TableSource, chosen: Mapping[str, str], *, name: str = "the DataFrame") -> Table:
    """Read a table by its content. `chosen` gives the header of any role that the user has settled.

    Messages call a DataFrame `name`, and a file by its path.
    """
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index() if any(source.index.names) and source.index.name not in source else source
        rows = [[cell_text(cell) for cell in row] for row in frame.to_numpy(object)]
        return _table([str(header) for header in frame], enumerate(rows), name, None, chosen)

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
        rows = read_delimited(text, name, chosen)
    top = find_header(rows, chosen)
    table = _table(rows[top] if rows else [], enumerate(rows[top + 1 :], top + 2), name, path, chosen)
    _refuse_uncalculated(table)
    return table


def split_sheet(source: StrPath) -> tuple[Path, str]:
    """The file and the worksheet of "book.xlsx#Sheet"."""
    match = re.fullmatch(r"(.*\.xls[xm])#(.+)", str(source), re.IGNORECASE)
    return (Path(match[1]), match[2]) if match else (Path(source), "")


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


def _refuse_uncalculated(table: Table) -> None:
    """A column that only sums up others is not read, so its formulas need no values."""
    advice = "Formulas with no stored value. Open the workbook in a spreadsheet program, and save it"
    for column in table.cells:
        if not is_derived(column):
            refuse(table[column] == UNCALCULATED, table[column], table.where(column), advice)


def _table(
    header: list[str], rows: Iterable[tuple[int, list[str]]], name: str, path: Path | None, chosen: Mapping[str, str]
) -> Table:
    """`rows` pairs each row below the header with the number that the user sees."""
    header = _checked_header(header, name)
    body = _body(header, rows, name)
    cells = pd.DataFrame(list(body.values()), index=list(body), columns=header, dtype=object)
    named = [cell for cell in header if cell and not re.fullmatch(r"unnamed\d+", key(cell))]  # pandas's name for none

    roles = recognise(named, chosen, name)
    columns = {cell: role for role, cell in roles.items()}
    for cell in named:  # a column that lost its role to another must not keep the role's name
        columns.setdefault(cell, f"other {cell}" if cell in roles or cell in chosen else cell)
    if len(set(columns.values())) < len(columns):
        raise InputError(f"{name}: two of the columns {quoted(named)} would have one name. Rename one of them.")
    headers = {columns[cell]: cell for cell in named}
    cells = cells[named].rename(columns=columns)
    if "text" in cells:
        cells["text"] = cells["text"].map(tidy_prompt).astype(object)
    return Table(cells, name, path, headers, chosen)


def _checked_header(header: list[str], name: str) -> list[str]:
    header = [_tidy(cell) for cell in header]
    while header and not header[-1]:
        header.pop()
    if not header:
        raise InputError(f"{name} is empty. A table needs a header row, such as: path,speaker,label")
    if len(header) > limits.TABLE_COLUMNS:
        raise InputError(f"{name} has more than the limit of {limits.TABLE_COLUMNS:,} columns.")
    if repeated := [cell for cell, times in Counter(header).items() if cell and times > 1]:
        raise InputError(f"{name} has more than one column called {quoted(repeated)}. Give each its own name.")
    return header


def _body(header: list[str], rows: Iterable[tuple[int, list[str]]], name: str) -> dict[int, list[str]]:
    """The rows that hold data, each as wide as the header: no empty row, repeated header or footer."""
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

    first_named = next(at for at, cell in enumerate(header) if cell)  # columns before it only number the rows
    for at in range(first_named, width):
        if not header[at] and (filled := [number for number, row in body.items() if row[at]]):
            raise InputError(f"{name}, row {filled[0]}: column {at + 1} has no name. Name each column, in one row.")
    return body


def _is_footer(row: list[str]) -> bool:
    """A last row that sums up the others: a word such as Mean, then only numbers or formulas."""
    first, *others = filter(None, row)
    numbers = [to_number(cell) for cell in others if cell != UNCALCULATED]
    return FOOTER.fullmatch(first) is not None and not np.isnan(numbers).any()
