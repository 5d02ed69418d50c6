"""What one rating sheet says: its ratings, one a row, and what it tells of the clips."""

from dataclasses import replace

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ids import known_speakers
from weakspeech.corpus.layouts.listing import tidy_ids, with_decimal_points
from weakspeech.corpus.ratings.covers import Cover
from weakspeech.corpus.ratings.layout import Sheet
from weakspeech.corpus.ratings.matching import Match
from weakspeech.corpus.ratings.rating_columns import candidate_headers
from weakspeech.corpus.ratings.vocabulary import Header, is_usual_dimension
from weakspeech.corpus.tables.columns import BOOKKEEPING, ESTIMATES, is_derived, key
from weakspeech.corpus.tables.values import BLANKS, refuse
from weakspeech.corpus.wording import quoted

RATED = ("", "rated")  # the statuses of the rating page's sheet
NOT_RATED = ("skipped", "unusable", "undone", "replaced")
RATING_FIELDS = ["cover", "named_clips", "dimension", "rater", "label", "scale", "queue", "row", "origin"]


def list_ratings(sheet: Sheet, named_clips: list[Cover], covers: list[Cover]) -> pd.DataFrame:
    """One row for each rating given, with the `RATING_FIELDS`. `label` and `scale` are still text."""
    table = sheet.table
    statuses, queues, raters, scales = _statuses(sheet), table.folded("queue"), table["rater"], sheet.scale_texts
    records = []
    for column in sheet.columns:
        where, dimensions = table.where(column.column), sheet.dimensions_of(column)
        for row, cell in enumerate(table[column.column]):
            if covers[row] and cell.casefold() not in BLANKS and statuses[row] not in NOT_RATED:
                rater = column.rater or raters[row] or table.name
                rating = dimensions[row], rater, cell, scales[row], queues[row]
                records.append((covers[row], named_clips[row], *rating, row, where(row)))
    return pd.DataFrame(records, columns=RATING_FIELDS, dtype=object)


def _statuses(sheet: Sheet) -> np.ndarray:
    """A status that the page never writes, such as "undo", leaves it open whether the row counts."""
    statuses = sheet.table.folded("status")
    known = np.isin(statuses, [*RATED, *NOT_RATED])
    is_the_pages = np.isin(statuses, ["rated", *NOT_RATED]).any() or "queue" in sheet.table
    if is_the_pages:  # another sheet's status may be the patient's
        advice = f"Unknown statuses. Write one of {quoted(['rated', *NOT_RATED])}"
        refuse(~known, statuses, sheet.table.where("status"), advice)
    return statuses


def learn_columns(corpus: Corpus, sheet: Sheet, match: Match) -> Corpus:
    """Fill in what the corpus lacks and the sheet says: speakers, the visits of files, and metadata such as age."""
    table = sheet.table
    clips = corpus.clips.assign(speaker=match.speakers)
    of_files = [column for column in ("speaker", "visit", "task", "text") if "path" in table and column in table]
    unrated = [header for header in _other_headers(sheet) if not header.rater and not is_usual_dimension(header.text)]
    metadata = [header.column for header in unrated if header.column not in clips]
    for column in [*of_files, *metadata]:
        said = {(cover, cell) for cover, cell in zip(match.clips, table[column], strict=True) if cover and cell}
        describes_ratings = len(said) > len({cover for cover, _ in said})
        describes_sheet = column in metadata and len({cell for _, cell in said}) < 2
        if describes_ratings or describes_sheet:
            continue
        cells = np.full(len(clips), "", dtype=object)
        for cover, cell in sorted(said):
            cells[list(cover)] = cell
        if column in clips:
            clips[column] = np.where(clips[column] == "", cells, clips[column])
        else:
            clips[column] = pd.Series(with_decimal_points(cells), dtype=str)

    clips["speaker"] = known_speakers(clips.speaker.to_numpy(object))
    for column in ("speaker", "visit", "task"):
        clips[column] = pd.Series(tidy_ids(clips[column].to_numpy(object)), dtype=str)
    clips["text"] = clips.text.astype(str)
    new_columns = [column for column in clips if column not in corpus.clips]
    filled = [column for column in ("speaker", *of_files) if (clips[column] != "").any()]
    return replace(corpus, clips=clips, given=tuple(dict.fromkeys([*corpus.given, *filled, *new_columns])))


def unused_dimensions(sheet: Sheet) -> list[str]:
    """The headers of further dimensions that the sheet rates, which are not read."""
    return [header.text for header in _other_headers(sheet) if is_usual_dimension(header.text)]


def _other_headers(sheet: Sheet) -> list[Header]:
    """The columns that are neither read as ratings nor about them."""
    reserved = {*BOOKKEEPING, *ESTIMATES, "label"}
    return [
        header
        for header in candidate_headers(sheet.table)
        if header.column not in sheet.used_columns and key(header.text) not in reserved and not is_derived(header.text)
    ]
