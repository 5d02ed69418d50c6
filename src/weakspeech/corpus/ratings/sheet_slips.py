"""Where a rating sheet may not mean what it is taken for. Each case is reported, and none stops the reading."""

import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.columns import is_derived, key
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.values import BLANKS
from weakspeech.corpus.wording import count, grouped, quoted

REPEAT_HEADERS = {"queue", "repeat", "rep", "trial", "round"}  # a sheet that has one means its repeats


def find_sheet_slips(corpus: Corpus, sheet: Table, columns: list[str], ratings: pd.DataFrame) -> list[str]:
    """`columns` are those taken for ratings, and `ratings` has the `cover`, `rater`, `label` and `row` of each."""
    if all(cell.casefold() in BLANKS for column in columns for cell in sheet[column]):
        headers = quoted(sheet.headers[column] for column in columns)
        return [f"{sheet.name} has no rating under {headers}. Fill it in and save it, or give --column label=NAME."]
    return [*_averaged_rows(sheet, columns, ratings), *_unplaced(corpus, sheet, ratings)]


def _averaged_rows(sheet: Table, columns: list[str], ratings: pd.DataFrame) -> list[str]:
    """Rows that rate one unit differently, under one rater, may be of two visits or two scales."""
    if REPEAT_HEADERS & set(map(key, sheet.cells)):
        return []
    ratings = ratings.assign(unit=pd.factorize(ratings.cover)[0])
    by_unit = ratings.groupby(["unit", "rater"], sort=False)
    again = ratings[(by_unit.row.transform("nunique") > 1) & (by_unit.label.transform("nunique") > 1)]
    others = sheet.cells[[c for c in sheet.cells if c not in columns and not is_derived(c)]]
    cases = []
    for rows in again.groupby(["unit", "rater"], sort=False).row.unique().map(tuple).unique():
        own = others.iloc[list(rows)]
        differing = [sheet.headers[column] for column in own if own[column].nunique() > 1]
        remark = f", which differ in {quoted(differing)}" if differing else ""
        cases.append(f"rows {', '.join(map(str, own.index))}{remark}")
    return grouped(
        f"Rows of {sheet.name} that are combined as one rater's repeats. If they are of different visits, give the "
        "sheet and the recordings a visit; if of different scales, keep one",
        cases,
    )


def _unplaced(corpus: Corpus, sheet: Table, ratings: pd.DataFrame) -> list[str]:
    """The sheet speaks of speakers or visits that the recordings lack, as when a --pattern is forgotten."""
    stated = set(sheet.folded("unit"))
    for per, wanted in (("speaker", {"speaker", "visit"}), ("visit", {"visit"})):
        if stated & wanted and 0 < (blank := (corpus.clips[per] == "").sum()) < len(corpus):
            return [
                f"{sheet.name} rates whole {per}s, but no rating can reach {count(blank, 'clip')} with no {per}. "
                f"Give a {per} column, or a --pattern with {{{per}}}."
            ]
    dated = ratings.cover[(sheet["visit"] != "")[ratings.row.to_numpy(int)]]
    if (corpus.clips.visit == "").all() and any(len(set(corpus.files[list(own)])) > 1 for own in dated):
        return [
            f"{sheet.name} names visits and the recordings have none, so a rating covers all of a speaker's files. "
            "If some are of another visit, give a visit column, or a --pattern with {visit}."
        ]
    return []
