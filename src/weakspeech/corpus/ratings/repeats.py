"""Rows that rate one unit more than once are repeats only where the sheet says so.

Otherwise they may be of two visits or two dimensions, which must never be averaged.
"""

import numpy as np
import pandas as pd

from weakspeech.corpus.ratings.layout import Sheet
from weakspeech.corpus.ratings.vocabulary import is_usual_dimension
from weakspeech.corpus.tables.columns import SPELLINGS, choice, is_derived, key
from weakspeech.corpus.tables.values import to_number
from weakspeech.corpus.wording import abridged, grouped, quoted
from weakspeech.errors import InputError

REPEAT_HEADERS = {"repeat", "rep", "repetition", "trial", "round"}
MOST_DIMENSIONS = 50  # the longest scale in use, the Mayo Clinic's, has 38
CASES_SHOWN = 5


def refuse_hidden_dimensions(sheet: Sheet, ratings: pd.DataFrame) -> None:
    """`ratings` is the sheet's, from `list_ratings`."""
    table = sheet.table
    if "queue" in table or ratings.empty:  # the rating page repeats units on purpose
        return
    ratings = ratings.assign(named=pd.factorize(ratings.named_clips)[0], covered=pd.factorize(ratings.cover)[0])
    same_rating = ["named", "covered", "dimension", "rater"]
    repeat_columns = [column for column in table.cells if key(column) in REPEAT_HEADERS]
    for column in repeat_columns:
        ratings[f"repeat {column}"] = table[column][ratings.row.to_numpy(int)]

    unexplained = _rows_that_differ(ratings, [*same_rating, *(f"repeat {column}" for column in repeat_columns)])
    if unexplained:
        raise _question(sheet, unexplained, _differing_columns(sheet, unexplained))
    if table.chosen.get("dimension") == "" or sheet.dimension_column:
        return
    repeated = _rows_that_differ(ratings, same_rating) if repeat_columns else []
    suspects = [column for column in _differing_columns(sheet, repeated) if _holds_names(table[column])]
    if suspects:  # a trial's number may run on through all the scales
        raise _question(sheet, repeated, suspects)
    for column in _free_columns(sheet):
        if _gives_units_several_dimensions(table[column], ratings):
            raise InputError(
                f'{table.name}: the column "{table.headers[column]}" seems to say what each row rates: '
                f"{quoted(dict.fromkeys(table[column]), 4)}. If it does, give "
                f"{choice('dimension', [table.headers[column]])}, and if not, {choice('dimension', [])}"
            )


def _rows_that_differ(ratings: pd.DataFrame, keys: list[str]) -> list[tuple[int, ...]]:
    """The groups of rows that agree in `keys` and not in their rating."""
    repeated = ratings[ratings.duplicated(keys, keep=False)]
    groups = repeated.groupby(keys, sort=False)
    differing = repeated[(groups.row.transform("nunique") > 1) & (groups.label.transform("nunique") > 1)]
    return list(dict.fromkeys(tuple(sorted(set(rows))) for _, rows in differing.groupby(keys, sort=False).row))


def _free_columns(sheet: Sheet) -> list[str]:
    ignored = {*REPEAT_HEADERS, "status", "reason", "note", "notes", "comment", "comments"}
    taken = {*sheet.used_columns, *SPELLINGS}
    return [column for column in sheet.table.cells if column not in taken and key(column) not in ignored]


def _differing_columns(sheet: Sheet, groups: list[tuple[int, ...]]) -> list[str]:
    """The columns that tell the rows apart in most groups, those with the fewest different values first."""
    table = sheet.table
    roles = [column for column in ("visit", "task") if column in table]
    differing = []
    for column in [*roles, *(column for column in _free_columns(sheet) if not is_derived(column))]:
        cells = table[column]
        if 2 * sum(len(set(cells[list(rows)])) > 1 for rows in groups) > len(groups):
            differing.append(column)
    return sorted(differing, key=lambda column: len(set(table[column])))


def _holds_names(cells: np.ndarray) -> bool:
    """Whether a column repeats a few words, unlike one of dates, numbers or remarks."""
    values = set(cells)
    are_words = all(value[:1].isalpha() and np.isnan(to_number(value)) for value in values)
    return are_words and len(values) <= min(MOST_DIMENSIONS, len(cells) / 2)


def _gives_units_several_dimensions(cells: np.ndarray, ratings: pd.DataFrame) -> bool:
    """Whether a column names usual dimensions, and more than one for a unit, as where each has its own rater."""
    if not all(map(is_usual_dimension, set(cells) - {""})):
        return False
    names = pd.Series(cells[ratings.row.to_numpy(int)])
    return bool((names.groupby(ratings.covered.to_numpy()).nunique() > 1).any())


def _question(sheet: Sheet, groups: list[tuple[int, ...]], columns: list[str]) -> InputError:
    table = sheet.table
    cases = [f"rows {', '.join(map(str, table.cells.index[list(rows)]))}" for rows in groups]
    listed = grouped(f"Rows of {table.name} in which one rater rates the same recordings differently", cases)
    if not columns:
        advice = (
            "Keep one row of each, or add a column that tells them apart, called rater, visit, dimension or repeat."
        )
    else:
        headers = [table.headers[column] for column in columns]
        ways = [f"{choice(role, headers[:1])}" for role in ("dimension", "visit", "rater", "repeat")]
        advice = f"They differ in {quoted(headers)}. Say what that column is: {', '.join(ways[:-1])} or {ways[-1]}."
    return InputError(f"{abridged(listed[0], CASES_SHOWN)}\n{advice}")
