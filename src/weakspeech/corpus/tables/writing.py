"""The one writer of tables."""

import functools
import sys
from pathlib import Path

import pandas as pd

from weakspeech.corpus.tables.tables import FORMULA, JSON_SUFFIXES
from weakspeech.corpus.tables.values import NUMBER
from weakspeech.errors import InputError
from weakspeech.files import StrPath, atomic
from weakspeech.suffixes import TABLE, check_suffix

EXCEL_ROWS = 1_048_575


def beside(given: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """The user's columns, then ours. One of theirs whose name we need, such as `note`, becomes `input_note`."""
    for name in given.columns.intersection(found.columns):
        free = name
        while free in given or free in found:
            free = f"input_{free}"
        given = given.rename(columns={name: free})
    return pd.concat([given, found], axis=1)


def write_table(frame: pd.DataFrame, path: StrPath | None) -> None:
    """Write CSV to standard output, or a file in the form that its suffix names: CSV, TSV, xlsx or JSON Lines."""
    check_suffix(path, TABLE)
    suffix = Path(path or "").suffix.lower()
    frame = as_plain_text(frame, typed=suffix in (".xlsx", *JSON_SUFFIXES))
    if path is None:
        sys.stdout.flush()  # the bytes beneath it are UTF-8 whatever the console's code page
        frame.to_csv(getattr(sys.stdout, "buffer", sys.stdout), index=False, lineterminator="\n")
        return
    if suffix == ".xlsx" and len(frame) > EXCEL_ROWS:
        raise InputError(f"Cannot write {path}: a workbook holds {EXCEL_ROWS:,} rows. Write a .csv file.")
    with atomic(path) as partial:
        if suffix == ".xlsx":
            _write_workbook(frame, partial)
        elif suffix in JSON_SUFFIXES:
            frame.to_json(partial, orient="records", lines=True, force_ascii=False, double_precision=15)
        else:  # Excel reads UTF-8 only after a byte order mark
            separator = "\t" if suffix == ".tsv" else ","
            frame.to_csv(partial, index=False, sep=separator, encoding="utf-8-sig", lineterminator="\r\n")


def as_plain_text(frame: pd.DataFrame, *, typed: bool) -> pd.DataFrame:
    """The frame with a quote before each text that a spreadsheet would run, which the reader takes off again.

    A `typed` form marks its text as text, so only what already starts with such a quote needs another.
    """

    def guard(cell: object) -> object:
        return guard_text(cell) if isinstance(cell, str) else cell

    @functools.cache  # most columns repeat a few texts
    def guard_text(cell: str) -> str:
        text = cell.encode(errors="replace").decode()  # a file's name need not be Unicode
        runs = FORMULA.match(text.lstrip()) and not NUMBER.fullmatch(text)
        return f"'{text}" if runs and (not typed or text[0] == "'") else text

    guarded = frame.apply(lambda cells: cells if pd.api.types.is_numeric_dtype(cells) else cells.map(guard))
    return guarded.rename(columns=guard)


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"
    for number, (header, cells) in enumerate(frame.head(200).items(), 1):
        longest = max(len(str(cell)) for cell in [header, *cells])
        sheet.column_dimensions[get_column_letter(number)].width = min(max(longest, 6) + 2, 60)

    def typed(value: object) -> object:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        cell.data_type = "s"  # never a formula
        return cell if value else None

    for row in [frame.columns, *frame.astype(object).where(frame.notna(), None).to_numpy()]:
        sheet.append([typed(value) for value in row])
    book.save(path)
