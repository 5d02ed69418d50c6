"""What every reader returns: clips as text, before they are joined into a corpus."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import STANDARD, Corpus
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.times import parse_times
from weakspeech.corpus.tables.values import (
    Where,
    parse_labels,
    parse_numbers,
    refuse,
    to_number,
    unify_spelling,
)
from weakspeech.corpus.wording import abridged, grouped
from weakspeech.errors import InputError

NO_ID = ("n/a", "N/A", "#N/A", "-", "?")
SIDES = {"left": 1.0, "l": 1.0, "right": 2.0, "r": 2.0}


@dataclass(eq=False)
class Listing:
    cells: pd.DataFrame  # text, with a `path` column
    files: np.ndarray
    origins: np.ndarray
    sources: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    sheets: list[Table] = field(default_factory=list)  # a manifest that holds several raters is its own rating sheet
    scale: str = ""  # the standard corpus whose published ratings the labels are
    label_name: str = ""  # the dimension that the labels are of, where their header names one

    def __str__(self) -> str:
        """How messages refer to a listing that is itself given to `read`."""
        return "the arrays"


def list_files(paths: Sequence[str], rows: Sequence[Mapping[str, str]] | None = None) -> Listing:
    """One clip for each path, with what `rows` says of it."""
    shown = np.array([path.replace(os.sep, "/") for path in paths], dtype=object)
    cells = pd.DataFrame(rows, index=range(len(paths)), dtype=object).fillna("")
    cells.insert(0, "path", shown)
    return Listing(cells, np.array([os.path.abspath(path) for path in paths], dtype=object), shown)


def concatenate(listings: Sequence[Listing]) -> Listing:
    return Listing(
        pd.concat([part.cells for part in listings], ignore_index=True).fillna(""),
        np.concatenate([part.files for part in listings]),
        np.concatenate([part.origins for part in listings]),
        [source for part in listings for source in part.sources],
        [problem for part in listings for problem in part.problems],
        [sheet for part in listings for sheet in part.sheets],
    )


def to_corpus(listing: Listing, name: str) -> Corpus:
    """Give each column its type."""
    given = tuple(listing.cells)
    cells = listing.cells.reindex(columns=list(dict.fromkeys([*STANDARD, *given])), fill_value="")
    text = {column: cells[column].to_numpy(object) for column in cells}

    def where(column: str) -> Where:
        return lambda at: f"{listing.origins[at]}, {column}"

    parsers = {"start": parse_times, "end": parse_times, "channel": _parse_channels, "label": parse_labels}
    typed, errors = {}, []
    for column, parse in parsers.items():
        try:
            typed[column] = parse(text[column], where(column))
            if column == "end" and "start" in typed:
                backwards = typed["end"] <= np.nan_to_num(typed["start"])
                refuse(backwards, text["end"], where("end"), "Clips that do not end after they start")
        except InputError as error:
            errors.append(str(error))
    if errors:  # all at once, so that one round of editing mends the table
        raise InputError("\n".join([*errors, *(abridged(problem, 20) for problem in listing.problems)]))

    unified = {column: tidy_ids(text[column]) for column in ("speaker", "visit", "task")}
    respelt = {
        f'"{a}" is taken for "{b}"' for a, b in zip(text["speaker"], unified["speaker"], strict=True) if b and a != b
    }
    metadata = {column: with_decimal_points(text[column]) for column in cells if column not in STANDARD}
    clips = pd.DataFrame({**text, **unified, **metadata}, dtype=str)
    clips = clips.assign(**{column: as_column(values) for column, values in typed.items()})
    problems = [*listing.problems, *grouped("Speaker ids that differ only in case or spacing", sorted(respelt))]
    sources = tuple(str(Path(source).absolute()) for source in listing.sources)
    return Corpus(clips, listing.files, given, "clip", name, sources, None, tuple(problems), listing.origins)


def _parse_channels(cells: np.ndarray, where: Where) -> np.ndarray:
    advice = "Unknown channels. Write left, right or a number counted from 1"
    channels = parse_numbers(cells, where, advice, lambda cell: SIDES.get(cell.lower()) or to_number(cell))
    refuse((channels < 1) | (channels % 1 > 0), cells, where, advice)
    return channels


def tidy_ids(cells: np.ndarray) -> np.ndarray:
    """One spelling for each id, and "" for none."""
    return unify_spelling(np.array(["" if cell in NO_ID else cell for cell in cells], dtype=object))


def as_column(values: np.ndarray) -> pd.Series:
    """Floats stay floats, and class names stay objects beside their NaN."""
    return pd.Series(values, dtype=values.dtype)


def with_decimal_points(cells: np.ndarray) -> np.ndarray:
    """A column of numbers reads the same whichever decimal mark it was saved with."""
    texts = set(cells) - {""}
    if any("," in text for text in texts) and not any("." in text or np.isnan(to_number(text)) for text in texts):
        return np.array([text.replace(",", ".") for text in cells], dtype=object)
    return cells
