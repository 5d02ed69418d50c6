"""Rows that rate one unit more than once are repeats only where the sheet says so.

Otherwise they may be of two visits or two dimensions, which must never be averaged.
"""

import numpy as np
import pandas as pd

from weakspeech.corpus.ratings.layout import Sheet
from weakspeech.corpus.ratings.vocabulary import OCCASION_WORDS, REPEAT_NUMBERS, has_word, is_usual_dimension
from weakspeech.corpus.tables.columns import SPELLINGS, choice, is_derived, key
from weakspeech.corpus.tables.values import to_number
from weakspeech.corpus.wording import abridged, grouped, quoted
from weakspeech.errors import InputError

REPEAT_HEADERS = {"repeat", "rep", "repetition", "trial", "round"}
DIVIDING_HEADERS = {"task", "week", "month", "occasion", "phase", "condition", "measure", "attribute", "parameter"}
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
    if repeat_columns and not table.chosen.get("repeat"):
        repeated = _rows_that_differ(ratings, same_rating)
        # A trial's number may run on through all the scales and visits, and then it explains nothing.
        is_running = any(len(set(table[column])) > len(REPEAT_NUMBERS) for column in repeat_columns)
        differing = _differing_columns(sheet, repeated)
        suspects = [column for column in differing if _holds_categories(table[column], numbers_too=is_running)]
        if suspects:
            raise _question(sheet, repeated, suspects)
    for column in [*(["task"] if "task" in table else []), *_free_columns(sheet)]:
        if _divides_units(sheet, column, ratings):
            raise InputError(
                f'{table.name}: the column "{table.headers[column]}" gives the same recordings ratings of different '
                f"things: {quoted(dict.fromkeys(table[column]), 4)}. {_say_what(table.headers[column])}"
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


def _holds_categories(cells: np.ndarray, *, numbers_too: bool) -> bool:
    """Whether a column repeats a few words, unlike one of dates, response times or remarks."""
    values = set(cells)
    are_few = len(values) <= min(MOST_DIMENSIONS, len(cells) / 2)
    return are_few and all(value[:1].isalpha() or (numbers_too and not np.isnan(to_number(value))) for value in values)


def _divides_units(sheet: Sheet, column: str, ratings: pd.DataFrame) -> bool:
    """Whether a column names dimensions or visits, and several for one unit, as where each has its own rater."""
    cells = sheet.table[column]
    values = set(cells) - {""}
    by_values = all(is_usual_dimension(value) or has_word(value, OCCASION_WORDS) for value in values)
    if not by_values and key(column) not in DIVIDING_HEADERS:
        return False
    names = pd.Series(cells[ratings.row.to_numpy(int)]).replace("", np.nan)
    names_by_unit = names.groupby([ratings.covered.to_numpy(), ratings.dimension.to_numpy()])
    return bool((names_by_unit.nunique() > 1).any())


def _say_what(header: str) -> str:
    ways = [choice(role, [header]) for role in ("dimension", "visit", "rater", "repeat")]
    return f"Say what that column is: {', '.join(ways[:-1])} or {ways[-1]}."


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
        advice = f"They differ in {quoted(headers)}. {_say_what(headers[0])}"
    return InputError(f"{abridged(listed[0], CASES_SHOWN)}\n{advice}")
