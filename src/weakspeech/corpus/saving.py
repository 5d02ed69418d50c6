"""A corpus as a plain manifest, and the guard that keeps an output from replacing someone's ratings."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import STANDARD, Corpus
from weakspeech.corpus.ratings.rating_columns import find_rating_columns, is_filled
from weakspeech.corpus.tables.columns import is_model_output
from weakspeech.corpus.tables.tables import JSON_SUFFIXES, read_table
from weakspeech.corpus.tables.values import cell_text
from weakspeech.errors import InputError
from weakspeech.files import StrPath, as_path
from weakspeech.suffixes import TABLE

LARGEST_SHEET_BYTES = 5_000_000  # about 50,000 ratings. Anything larger is an earlier result, and slow to read
# The columns that say which recordings a row is about, or why it was suggested. Nobody types a rating into them.
OUR_COLUMNS = {*STANDARD, "unit", "reason", "dimension", "scale"} - {"label"}


def clean_manifest(corpus: Corpus, path: StrPath) -> pd.DataFrame:
    """The accepted clips, with paths from the folder of `path`. Several dimensions have a row each."""
    folder = os.path.abspath(as_path(path).parent)
    clips = corpus.clips
    filled = [column for column in clips if column in ("path", "speaker", "label") or (corpus.text(column) != "").any()]
    paths = [path_from(folder, file) for file in corpus.files]
    clips = clips.assign(path=paths, channel=clips.channel.astype("Int64"))[filled]
    manifest = with_every_dimension(clips, corpus)
    return manifest[corpus.accepted[manifest.index]]


def with_every_dimension(clips: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """A table of the corpus's clips with a `label` column, with a row for each dimension where there are several."""
    if len(corpus.dimensions) == 1:
        return clips
    has_scales = any(str(each.stated) for each in corpus.all_dimensions)
    rows = []
    for each in corpus.all_dimensions:
        own = clips.assign(label=each.labels)
        own.insert(list(clips).index("label"), "dimension", each.name)
        rows.append(own.assign(scale=str(each.stated)) if has_scales else own)
    return pd.concat(rows).sort_index(kind="stable")


def path_from(folder: str, file: str) -> str:
    """A relative path where the two lie near each other, so that they can move together."""
    near = Path(folder).parts[:2] == Path(file).parts[:2]
    return Path(os.path.relpath(file, os.path.realpath(folder)) if near else file).as_posix()


def protect_ratings(path: StrPath, replacement: pd.DataFrame | None = None) -> None:
    """Refuse to replace a file unless it is provably a sheet or manifest of ours, in which nobody has added anything.

    Such a file has our columns, and any other cell of it that is filled in is also in the `replacement`.
    """
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    if not _is_ours(Path(path), pd.DataFrame() if replacement is None else replacement):
        raise InputError(
            f"{path} holds ratings, or may: it is not a blank sheet as weakspeech wrote it. "
            "Give `output=` another name, or delete it first."
        )


def protect_rating_sheet(path: StrPath) -> None:
    """Refuse to replace a filled-in rating sheet with any output. Earlier results, and other files, may be replaced."""
    is_table = Path(path).suffix.lower() in TABLE.suffixes and os.path.isfile(path)
    if not is_table or os.path.getsize(path) > LARGEST_SHEET_BYTES:
        return
    try:
        table = read_table(path, {})
        columns = find_rating_columns(table)
    except InputError:
        return
    is_sheet = "unit" in table or "rater" in table or "path" not in table or any(each.rater for each in columns)
    if is_sheet and not is_model_output(table.cells) and any(is_filled(table, each.column) for each in columns):
        raise InputError(
            f"{path} holds ratings, which would be lost. Give the output another name, or delete it first."
        )


def _is_ours(path: Path, replacement: pd.DataFrame) -> bool:
    try:
        table = read_table(path, {})
    except InputError:
        return False
    cells = table.cells.rename(columns=table.headers)
    has_our_columns = "path" in cells and ("label" in cells or "reason" in cells)
    if not has_our_columns or not _is_only_content(path, cells):
        return False
    for column in set(cells) - OUR_COLUMNS:
        filled = cells[cells[column] != ""]
        if len(filled) and (column not in replacement or not _pairs(filled, column) <= _pairs(replacement, column)):
            return False
    return True


def _pairs(table: pd.DataFrame, column: str) -> set[tuple[str, str]]:
    """Each row's path with its cell in a column."""
    return {(path, cell_text(cell).removesuffix(".0")) for path, cell in zip(table.path, table[column], strict=True)}


def _is_only_content(path: Path, cells: pd.DataFrame) -> bool:
    """Whether the file is this table alone: the reader passes over titles, footers and a workbook's other tabs."""
    if path.suffix.lower() == ".xlsx":
        from openpyxl import load_workbook

        try:
            book = load_workbook(path)
        except Exception:  # whatever openpyxl cannot open, we did not write
            return False
        filled = sum(cell.value is not None or bool(cell.comment) for row in book.worksheets[0].rows for cell in row)
        return len(book.sheetnames) == 1 and filled == np.count_nonzero(cells != "") + len(cells.columns)
    if path.suffix.lower() in JSON_SUFFIXES:  # which has neither
        return True
    lines = len(path.read_bytes().strip().splitlines())
    breaks_in_cells = sum(cell.count("\n") for cell in cells.to_numpy().ravel())
    return lines == 1 + len(cells) + breaks_in_cells
