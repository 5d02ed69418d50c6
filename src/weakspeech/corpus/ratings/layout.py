"""How a table lays out its ratings: a column or a row for each rater, and for each dimension."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from weakspeech.corpus.dimension import StatedScale
from weakspeech.corpus.ratings.classes import refuse_misspellings
from weakspeech.corpus.ratings.rating_columns import (
    RatingColumn,
    ask_which,
    candidate_headers,
    find_rating_columns,
    is_filled,
)
from weakspeech.corpus.ratings.vocabulary import TRAIT_WORDS, dimension_name, has_word, is_usual_dimension, meaning
from weakspeech.corpus.tables.columns import (
    BOOKKEEPING,
    ESTIMATES,
    SPELLINGS,
    choice,
    is_derived,
    is_model_output,
    is_remark,
    key,
    words,
)
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import nearest, quoted
from weakspeech.errors import InputError

ID_HEADERS = ("id", "code", "name", "utterance", "utteranceid", "utt", "uttid")
DIMENSION_HEADERS = ("dimension", "dimensions", "characteristic", "characteristics")
CLIP_IDENTITY = ("path", "start", "end", "channel")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table of ratings, with the job of each column."""

    table: Table
    id_column: str  # says what each row rates
    columns: list[RatingColumn]
    dimension_column: str | None  # names each row's dimension
    assumptions: tuple[str, ...] = ()

    def dimensions_of(self, column: RatingColumn) -> np.ndarray:
        """The dimension of each row's cell in a column of ratings, "" where none is named."""
        spellings = self._spellings
        if self.dimension_column:
            return np.array([spellings[name] for name in self.table[self.dimension_column]], dtype=object)
        return np.full(len(self.table.cells), spellings[column.dimension], dtype=object)

    @property
    def dimensions(self) -> list[str]:
        """The dimensions that it names, rated yet or not, in its order."""
        return [name for name in dict.fromkeys(self._spellings.values()) if name]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Names that differ only in case or punctuation all take their commonest spelling."""
        in_headers = [each.dimension for each in self.columns]
        uses = Counter(self.table[self.dimension_column] if self.dimension_column else in_headers)
        usual: dict[str, str] = {}
        for name, _ in uses.most_common():
            usual.setdefault("".join(words(name)), name)
        return {name: usual["".join(words(name))] for name in uses}

    @property
    def used_columns(self) -> set[str]:
        return {self.id_column, self.dimension_column or "", *(each.column for each in self.columns)}

    @property
    def scale_texts(self) -> np.ndarray:
        """Each row's cell of a `scale` column, where it states a range or classes, and else ""."""
        column = next((column for column in self.table.cells if key(column) == "scale"), "scale")
        stating = {text for text in set(self.table[column]) if StatedScale.parse(text)}
        return np.array([text if text in stating else "" for text in self.table[column]], dtype=object)


def lay_out(table: Table, dimensions: Sequence[str]) -> Sheet:
    """Find a rating sheet's columns. `dimensions` are those that the user wants, if any are named."""
    id_column = find_id_column(table)
    dimension_column = _dimension_column(table, dimensions)
    columns = find_rating_columns(table, () if dimension_column else dimensions)
    assumptions = []
    if not columns and dimensions and not dimension_column:
        headers = list(table.headers.values())
        raise InputError(
            f"{table.name} has no column for any of the dimensions {quoted(dimensions)}"
            f"{nearest(dimensions[0], headers)}. Its columns are {quoted(headers)}."
        )
    if not columns:
        column = _only_unknown_column(table, {id_column, dimension_column or ""})
        columns = [RatingColumn(column, "", dimension_name(table.headers[column]))]
        assumptions.append(f'The ratings are taken from the column "{table.headers[column]}" of {table.name}.')
    if dimension_column and len({each.dimension.casefold() for each in columns}) > 1:
        raise InputError(
            f'{table.name} names dimensions both in its headers and in the column "{table.headers[dimension_column]}". '
            f"If that column means something else, give {choice('dimension', [])}"
        )
    sheet = Sheet(table, id_column, columns, dimension_column, tuple(assumptions))
    _refuse_ratings_beside_blank_column(sheet)
    if dimension_column:
        refuse_misspellings(sheet.dimensions_of(columns[0]), table.where(dimension_column), "Dimensions")
    return sheet


def listed_dimensions(tables: Sequence[Table]) -> list[str]:
    """The dimensions that long sheets list, if there are several: a wide sheet beside them may have a column each."""
    columns = [(table, _dimension_column(table, ())) for table in tables]
    names = {fold(name): name for table, column in columns if column for name in table[column] if name}
    return list(names.values()) if len(names) > 1 else []


def own_sheet_columns(table: Table) -> list[str]:
    """The columns of a manifest that are about its ratings, where it is its own rating sheet.

    It is one where a clip has several ratings: by several raters, or on several rows.
    """
    identity = [column for column in CLIP_IDENTITY if column in table]
    repeats_clips = table.cells.duplicated(identity).any()
    dimension_column = _dimension_column(table, table.dimensions) if repeats_clips or "dimension" in table else None
    columns = find_rating_columns(table, () if dimension_column else table.dimensions)
    is_wide = any(each.rater for each in columns)
    is_long = repeats_clips and ("rater" in table or "repeat" in table)
    if not columns or not (is_wide or is_long or dimension_column):
        return []
    of_ratings = {*(each.column for each in columns), dimension_column, "rater", "label", *BOOKKEEPING}
    raters_own = {header.column for header in candidate_headers(table) if header.rater}
    return [column for column in table.cells if column in of_ratings | raters_own or is_derived(column)]


def find_id_column(table: Table) -> str:
    for column in ["path", "speaker", *(column for column in table.cells if key(column) in ID_HEADERS)]:
        if column in table:
            return column
    raise InputError(
        f"{table.name} has no column that says what was rated. Its columns are {quoted(table.headers.values())}. "
        f"Name one with {choice('speaker', ['NAME'])} or {choice('path', ['NAME'])}."
    )


def _dimension_column(table: Table, dimensions: Sequence[str]) -> str | None:
    """The column that names each row's dimension: by its header, or by holding the dimensions that are wanted."""
    if table.chosen.get("dimension") == "":
        return None
    others = [column for column in table.cells if column == "dimension" or column not in SPELLINGS]
    for column in others:
        if key(column) in DIMENSION_HEADERS and is_filled(table, column):
            return column
    for column in others:
        values = set(table[column]) - {""}
        if len(values) == 1 and is_usual_dimension(*values) and not is_remark(column) and column != "question":
            return column
        if dimensions and all(any(meaning(name) <= meaning(value) for value in values) for name in dimensions):
            return column
    return None


def _only_unknown_column(table: Table, used: set[str]) -> str:
    """The one column left that can hold the ratings, where no header says that it does."""
    if is_model_output(table.cells):
        raise InputError(f"{table.name} holds a model's estimates, which cannot stand for trusted ratings.")
    unknown = [h for h in candidate_headers(table) if h.column not in used and key(h.column) not in BOOKKEEPING]
    likely = [header for header in unknown if not is_remark(header.text)] or unknown
    if not likely:
        raise InputError(f"{table.name} has no column of ratings. Add one called label.")
    if len(likely) > 1 or key(likely[0].text) in ESTIMATES or has_word(likely[0].text, TRAIT_WORDS):
        raise ask_which(table, [header.text for header in likely])
    return likely[0].column


def _refuse_ratings_beside_blank_column(sheet: Sheet) -> None:
    """Someone was given a sheet with a blank label column, and rated in a column of their own."""
    table = sheet.table
    if any(is_filled(table, each.column) for each in sheet.columns):
        return
    filled = [h.text for h in candidate_headers(table) if h.rater and not h.is_aside and is_filled(table, h.column)]
    if filled:
        blank = quoted(table.headers[each.column] for each in sheet.columns)
        raise InputError(
            f"{table.name} has no rating under {blank}. If they are in {quoted(filled)}, give {choice('label', filled)}"
        )
