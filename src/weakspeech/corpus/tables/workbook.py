"""The table in an Excel workbook, as its cells are shown."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Mapping

import openpyxl
from openpyxl.cell import Cell
from openpyxl.workbook import Workbook
from openpyxl.worksheet.worksheet import Worksheet

from weakspeech.corpus import limits
from weakspeech.corpus.tables.columns import header_likeness
from weakspeech.corpus.tables.header import HEADER_WITHIN_ROWS
from weakspeech.corpus.tables.values import UNCALCULATED, cell_text, fold
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError

FORMULA_TAG = re.compile(rb"<(\w+:)?f[ >]")
NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')  # how a program asks Excel to work out its formulas


def read_workbook(content: bytes, name: str, wanted: str, chosen: Mapping[str, str]) -> list[list[str]]:
    """The rows of the worksheet called `wanted`, or else of the only one that has known column names."""
    try:
        book = _open(content)
    except Exception as error:  # a damaged workbook fails in any of the zip, XML and style readers
        raise InputError(f"Cannot read {name} as a workbook: {error}. Save it again as xlsx or CSV.") from error

    if wanted:
        sheets = [sheet for sheet in book.worksheets if fold(sheet.title) == fold(wanted)]
    else:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if not sheets:
        raise InputError(f"{name}: no such worksheet. The workbook has {quoted(book.sheetnames)}.")
    rows = {sheet.title: _rows(sheet, name) for sheet in sheets}
    tables = [title for title in rows if any(header_likeness(row, chosen) for row in rows[title][:HEADER_WITHIN_ROWS])]
    if len(tables) > 1:
        raise InputError(f'{name} has a table on each of {quoted(tables)}. Name one, as in "{name}#{tables[0]}".')
    return rows[tables[0] if tables else sheets[0].title]


def _open(content: bytes) -> Workbook:
    """The workbook with each formula's stored value, or UNCALCULATED where no spreadsheet has worked one out."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(part.file_size for part in archive.infolist()) > limits.TABLE_MB * 1e6:
        raise ValueError(f"it unpacks to more than the limit of {limits.TABLE_MB} MB")

    def mentions(pattern: re.Pattern[bytes], parts: str) -> bool:
        return any(pattern.search(archive.read(part)) for part in archive.namelist() if parts in part)

    with warnings.catch_warnings(action="ignore"):  # about styles and drop-down lists, which are not needed
        book = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
        if not mentions(FORMULA_TAG, "worksheets/"):
            return book
        formulas = openpyxl.load_workbook(io.BytesIO(content), read_only=True)

    zero_is_a_placeholder = mentions(NEVER_CALCULATED, "workbook.xml")
    for sheet in formulas.worksheets:
        sheet.reset_dimensions()  # the stated size may be wrong
        for formula in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
            stored = book[sheet.title][formula.coordinate]
            # A formula whose result is blank is stored as text, and not as a number.
            if stored.data_type == "n" and (stored.value is None or (zero_is_a_placeholder and stored.value == 0)):
                stored.value = UNCALCULATED
    return book


def _rows(sheet: Worksheet, name: str) -> list[list[str]]:
    if sheet.max_row * sheet.max_column > limits.WORKBOOK_CELLS:
        raise InputError(f"{name} spans more than the limit of {limits.WORKBOOK_CELLS:,} cells. Save it as CSV.")
    rows = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
    for merged in sheet.merged_cells.ranges:  # a cell merged downwards belongs to each of its rows
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


def _shown(cell: Cell) -> str:
    if isinstance(cell.value, datetime.time | datetime.timedelta):
        return _clock(cell.value, cell.number_format.lower())
    if type(cell.value) in (int, float):
        if re.fullmatch("00+", cell.number_format):  # the id 7, shown as 007
            return cell_text(cell.value).zfill(len(cell.number_format))
        if cell.number_format.endswith("%"):
            return f"{100 * cell.value:.12g}%"
    return cell_text(cell.value)


def _clock(time: datetime.time | datetime.timedelta, number_format: str) -> str:
    """Excel stores a typed 0:03 as three minutes, but shows it as it was typed, and that is what was meant."""
    if isinstance(time, datetime.time):
        time = datetime.datetime.combine(datetime.date.min, time) - datetime.datetime.min
    minutes, seconds = divmod(time.total_seconds(), 60)
    hours_and_minutes = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
    seconds_text = f"{seconds:06.3f}".removesuffix(".000")
    if "s" not in number_format and not seconds:
        return hours_and_minutes
    return f"{hours_and_minutes}:{seconds_text}"
