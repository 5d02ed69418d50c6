"""The table in an Excel workbook, as its cells are shown."""

import io
import re
import warnings
import zipfile
from collections.abc import Mapping

import openpyxl
from openpyxl.cell import Cell
from openpyxl.worksheet.worksheet import Worksheet

from weakspeech.corpus import limits
from weakspeech.corpus.tables.columns import header_likeness
from weakspeech.corpus.tables.tables import HEADER_WITHIN_ROWS, cell_text
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError


def read_workbook(content: bytes, name: str, wanted: str, chosen: Mapping[str, str]) -> list[list[str]]:
    """The rows of the worksheet called `wanted`, or else of the only one that has known column names."""
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked > limits.TABLE_MB * 1e6:
            raise ValueError(f"it unpacks to more than the limit of {limits.TABLE_MB} MB")
        with warnings.catch_warnings(action="ignore"):  # about styles and drop-down lists, which are not needed
            book = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except Exception as error:  # a damaged workbook fails in any of the zip, XML and style readers
        raise InputError(f"Cannot read {name} as a workbook: {error}. Save it again as xlsx or CSV.") from error

    sheets = [s for s in book.worksheets if (fold(s.title) == fold(wanted) if wanted else s.sheet_state == "visible")]
    if not sheets:
        raise InputError(f"{name}: no such worksheet. The workbook has {quoted(book.sheetnames)}.")
    rows = {sheet.title: _rows(sheet, name) for sheet in sheets}
    tables = [t for t in rows if any(header_likeness(row, chosen) for row in rows[t][:HEADER_WITHIN_ROWS])]
    if len(tables) > 1:
        raise InputError(f'{name} has a table on each of {quoted(tables)}. Name one, as in "{name}#{tables[0]}".')
    return rows[tables[0] if tables else sheets[0].title]


def _rows(sheet: Worksheet, name: str) -> list[list[str]]:
    if sheet.max_row * sheet.max_column > limits.WORKBOOK_CELLS:
        raise InputError(f"{name} spans more than the limit of {limits.WORKBOOK_CELLS:,} cells. Save it as CSV.")
    rows = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
    for merged in sheet.merged_cells.ranges:  # a cell merged downwards belongs to each of its rows
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


def _shown(cell: Cell) -> str:
    if type(cell.value) in (int, float):
        if re.fullmatch("00+", cell.number_format):  # the id 7, shown as 007
            return cell_text(cell.value).zfill(len(cell.number_format))
        if cell.number_format.endswith("%"):
            return f"{100 * cell.value:.12g}%"
    return cell_text(cell.value)
