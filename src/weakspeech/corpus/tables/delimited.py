"""The rows of CSV and its kin."""

import csv
import io
import re
from collections.abc import Mapping

from weakspeech.corpus import limits
from weakspeech.corpus.tables.header import HEADER_WITHIN_ROWS, find_header
from weakspeech.errors import InputError

SEPARATORS = ",;\t|"
RARE_IN_PROSE = "\t|"  # so that many programs write such tables with no quoting, as for Common Voice and LJ Speech
SNIFFED_CHARACTERS = 2000  # the sniffer's time grows with the square of this


def read_delimited(text: str, name: str, chosen: Mapping[str, str]) -> list[list[str]]:
    """Each row's cells. The rows above the header are left empty."""
    lines = list(io.StringIO(text, newline=""))
    if len(lines) > limits.TABLE_ROWS:
        raise InputError(f"{name} has more than the limit of {limits.TABLE_ROWS:,} rows. Split it.")
    top = [re.split(f"[{SEPARATORS}]", line.replace('"', "")) for line in lines[:HEADER_WITHIN_ROWS]]
    title_rows = find_header(top, chosen)
    lines = lines[title_rows:]
    if not lines:
        return []

    separator = _separator(lines[0])
    may_be_unquoted = separator in RARE_IN_PROSE and not lines[0].startswith('"')
    rows: list[list[str]] = [[]] * title_rows
    try:
        _add_quoted_rows(rows, lines, separator)
    except csv.Error as error:
        if not may_be_unquoted:
            raise InputError(f"{name}, row {len(rows) + 1}: {error}. Look for a stray quotation mark.") from error
        rows[title_rows:] = [line.rstrip("\r\n").split(separator) for line in lines]
    return rows


def _separator(header: str) -> str:
    """From the header alone, as decimal commas and short rows mislead the sniffer."""
    sniffer = csv.Sniffer()
    sniffer.preferred = []  # the commonest wins, and not the comma
    try:
        return sniffer.sniff(header[:SNIFFED_CHARACTERS], SEPARATORS).delimiter
    except csv.Error:  # a table of one column
        return ","


def _add_quoted_rows(rows: list[list[str]], lines: list[str], separator: str) -> None:
    """Read quotation marks as CSV's quoting. Raises csv.Error at the first row where they cannot be that."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    first_line = 0
    for row in reader:
        own_lines = lines[first_line : reader.line_num]
        if len(own_lines) > 1 and _joins_rows(row, own_lines, lines[0], separator):
            raise csv.Error(f"one quoted cell swallows {len(own_lines)} lines that each look like a row")
        rows.append(row)
        first_line = reader.line_num


def _joins_rows(row: list[str], lines: list[str], header: str, separator: str) -> bool:
    """Whether the lines of one quoted row would each be a row by themselves, as those of a cell's own text are not."""
    if not any(separator in cell for cell in row):
        return False
    fewest = 1 if separator in RARE_IN_PROSE else max(header.count(separator), 1)
    return all(line.count(separator) >= fewest for line in lines if line.strip())
