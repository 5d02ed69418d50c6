"""The clips that each row of a rating sheet rates: those that it names, and the rest of their unit."""

from dataclasses import replace

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import UNITS, Corpus, Unit
from weakspeech.corpus.layouts.listing import tidy_ids
from weakspeech.corpus.ratings.layout import find_id_column
from weakspeech.corpus.ratings.matching import match_rows
from weakspeech.corpus.ratings.names import positions
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.values import refuse
from weakspeech.corpus.wording import count, grouped
from weakspeech.errors import InputError

Cover = tuple[int, ...]  # the clips that one rating is of


def covered_clips(corpus: Corpus, table: Table) -> list[Cover]:
    """The clips that each row of a sheet is about, whether or not it holds a rating."""
    match = match_rows(corpus, table, find_id_column(table))
    return widen(corpus, table, match.clips, None)


def widen(corpus: Corpus, table: Table, named_clips: list[Cover], rated_per: Unit | None) -> list[Cover]:
    """Widen the clips that each row names to its `unit`, or to the unit that the user has set."""
    row_units = table.folded("unit")
    advice = "Unknown units. Write clip, visit or speaker, or rename a column that means something else"
    refuse(~np.isin(row_units, ["", *UNITS]), row_units, table.where("unit"), advice)
    units = {per: corpus.units(per) for per in UNITS}
    members = {per: {unit: tuple(clips) for unit, clips in positions(units[per]).items()} for per in UNITS[1:]}

    speakers, row_speakers = corpus.clips.speaker.to_numpy(object), table["speaker"]
    covers, across_visits = [], np.zeros(len(named_clips), dtype=bool)
    for row, clips in enumerate(named_clips):
        per = max(row_units[row] or "clip", rated_per or "clip", key=UNITS.index)
        if len(clips) > 1 and "speaker" in table:  # a file may hold several speakers
            clips = tuple(clip for clip in clips if speakers[clip] == row_speakers[row]) or clips
        if len(clips) > 1 and row_units[row] and "start" in table:
            clips = _named_clip(corpus, table, row, clips)
        if len(clips) > 1 and per != "speaker" and len(set(units["speaker"][list(clips)])) == 1:
            across_visits[row] = len(set(units["visit"][list(clips)])) > 1
        if per != "clip":
            whole_units = [members[per][unit] for unit in set(units[per][list(clips)])]
            clips = whole_units[0] if len(whole_units) == 1 else tuple(sorted(sum(whole_units, ())))
        covers.append(clips)

    id_column = find_id_column(table)
    advice = 'Ratings that would spread over several visits. Add a visit column, or say `rated_per="speaker"`'
    refuse(across_visits, table[id_column], table.where(id_column), advice)
    if "visit" in table and rated_per != "speaker":
        _refuse_unplaced_visits(corpus, table, covers)
    return covers


def _refuse_unplaced_visits(corpus: Corpus, table: Table, covers: list[Cover]) -> None:
    """A sheet's visit says nothing of which recordings were made at it, unless they have visits too."""
    visits = pd.Series(tidy_ids(table["visit"]))
    cover_numbers = pd.factorize(pd.Series(covers, dtype=object))[0]
    matches_clips = np.array([bool(cover) for cover in covers], dtype=bool)
    lumped = (visits.groupby(cover_numbers).transform("nunique") > 1).to_numpy() & matches_clips
    advice = (
        "Ratings of different visits, where the recordings have none. Give a `pattern=` with {visit}, or "
        '`columns={"repeat": "' + table.headers["visit"] + '"}` if these are repeats of one rating'
    )
    refuse(lumped, table["visit"], table.where("visit"), advice)

    if (corpus.clips.visit == "").all():
        spans_files = np.array([len(set(corpus.files[list(cover)])) > 1 for cover in covers], dtype=bool)
        advice = (
            "Ratings of one visit that would cover all of a speaker's files, as the recordings have no visits. Give "
            'them a visit column or a `pattern=` with {visit}, or say `rated_per="speaker"` if all are of that visit'
        )
        refuse(spans_files & (visits != "").to_numpy(), table["visit"], table.where("visit"), advice)


def refuse_ungrouped_clips(before: Corpus, after: Corpus, table: Table) -> None:
    """A sheet that rates whole speakers or visits names one file of each. The data must say which are the others.

    `before` and `after` are the corpus without and with the speakers and visits that the sheet told.
    """
    row_units = set(table.folded("unit"))
    for per, needs_it in (("speaker", {"speaker", "visit"}), ("visit", {"visit"})):
        unknown = (after.clips[per] == "").sum()
        if row_units & needs_it and (before.clips[per] == "").all() and 0 < unknown < len(after):
            raise InputError(
                f"{table.name} rates whole {per}s, but no rating can reach {count(unknown, 'clip')} with no {per}. "
                f"Give the data a {per} column, or a `pattern=` with {{{per}}}."
            )


def _named_clip(corpus: Corpus, table: Table, row: int, clips: Cover) -> Cover:
    """Beside a `unit`, blank times name the whole file rather than its segments, and a clip listed twice is one."""
    spans = corpus.clips[["start", "end", "channel"]].iloc[list(clips)]
    blank_columns = [column for column in spans if column in table and not table.cells[column].iloc[row]]
    exact = spans[spans[blank_columns].isna().all(axis=1)]
    is_one = len(exact.assign(file=corpus.files[exact.index]).drop_duplicates()) == 1
    return (int(exact.index[0]),) if is_one else clips


def reject_unusable(corpus: Corpus, table: Table, covers: list[Cover]) -> Corpus:
    """Mark the clips that a rater found unusable, whoever else has rated them."""
    first_rows: dict[Cover, int] = {}
    for row in np.flatnonzero(table.folded("status") == "unusable"):
        if covers[row]:
            first_rows.setdefault(covers[row], int(row))
    if not first_rows:
        return corpus
    rejected = ~corpus.accepted
    rejected[[clip for cover in first_rows for clip in cover]] = True
    written_ids = table[find_id_column(table)]
    ids = np.where(written_ids == "", table["speaker"], written_ids)
    cases = [
        f'row {table.cells.index[row]}: "{ids[row]}", {count(len(cover), "clip")}' for cover, row in first_rows.items()
    ]
    listed = grouped(f"Marked unusable in {table.name}, and left out of training and evaluation", cases)
    return replace(corpus, rejected=rejected, problems=(*corpus.problems, *listed))
