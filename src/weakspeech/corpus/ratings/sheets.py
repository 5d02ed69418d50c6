"""Rating sheets, wide or long, laid over a corpus."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import STANDARD, UNITS, Corpus, Unit
from weakspeech.corpus.layouts.listing import as_column, tidy_ids, with_decimal_points
from weakspeech.corpus.ratings.matching import match_rows
from weakspeech.corpus.ratings.names import positions
from weakspeech.corpus.ratings.raters import combine
from weakspeech.corpus.ratings.sheet_slips import find_sheet_slips
from weakspeech.corpus.ratings.units import coarsest_unit, first_clips, spread
from weakspeech.corpus.tables.columns import BOOKKEEPING, ESTIMATES, REMARK, is_derived, is_model_output, key
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.values import BLANKS, fold, parse_labels, refuse
from weakspeech.corpus.wording import count, grouped, quoted
from weakspeech.errors import InputError

Cover = tuple[int, ...]  # the clips that one rating is of
ID_HEADERS = ("id", "code", "name", "utterance", "utteranceid", "utt", "uttid")
NOT_RATINGS = ("skipped", "unusable", "undone", "replaced")  # statuses in the rating page's sheet


def add_ratings(corpus: Corpus, sheets: Sequence[Table], rated_per: Unit | None) -> Corpus:
    """Label the clips that the sheets rate, in place of any label that they had, and settle the rated unit."""
    matched = []
    for sheet in sheets:
        id_column = _id_column(sheet)
        label_columns = _label_columns(sheet, id_column)
        if len(sheet.cells):
            match = match_rows(corpus, sheet, id_column)
            if "label" not in sheet and not sheet.raters:
                match.assumptions.append(f'The ratings are taken from the column "{label_columns[0]}" of {sheet.name}.')
            corpus = _learn_columns(corpus, sheet, match.clips, match.speakers, {id_column, *label_columns})
            corpus = replace(
                corpus,
                problems=(*corpus.problems, *match.problems),
                assumptions=(*corpus.assumptions, *match.assumptions),
            )
            matched.append((sheet, match.clips, label_columns))
    corpus = spread(corpus, rated_per) if rated_per else replace(corpus, rated_per=coarsest_unit(corpus))
    found = []
    for sheet, clips, columns in matched:
        covered = _covers(corpus, sheet, clips, rated_per)
        corpus = _reject(corpus, sheet, covered)
        found.append(_long_form(sheet, covered, columns))
        corpus = replace(corpus, problems=(*corpus.problems, *find_sheet_slips(corpus, sheet, columns, found[-1])))
    if not sum(map(len, found)):
        return corpus

    ratings = pd.concat(found, ignore_index=True)
    labels = parse_labels(ratings.label.to_numpy(object), lambda at: ratings.origin[at])
    ratings = ratings.assign(label=as_column(labels), rater=tidy_ids(ratings.rater.to_numpy(object)))
    ratings["clip"], covers = pd.factorize(ratings.cover)
    combined = combine(ratings).labels.sort_index()
    labelled = _labelled(corpus, list(covers), combined, ratings.origin.groupby(ratings["clip"]).first())
    if not rated_per:
        labelled = replace(labelled, rated_per=coarsest_unit(labelled))
        _refuse_mixed_units(corpus, labelled, ratings)

    ratings["clip"] = first_clips(labelled.units(labelled.rated_per))[[cover[0] for cover in ratings.cover]]
    ratings["repeat"] = ratings.groupby(["clip", "rater"]).cumcount() + 1
    ties = grouped(
        "Left unrated, as the ratings are tied", [corpus.where(covers[at][0]) for at in combined.index[combined.isna()]]
    )
    return replace(
        labelled,
        given=tuple(dict.fromkeys([*corpus.given, "label"])),
        ratings=ratings[["clip", "rater", "repeat", "label", "queue"]],
        problems=(*corpus.problems, *ties),
    )


def covered_clips(corpus: Corpus, sheet: Table) -> list[Cover]:
    """The clips that each row of a sheet is about, whether or not it holds a rating."""
    return _covers(corpus, sheet, match_rows(corpus, sheet, _id_column(sheet)).clips, None)


def _id_column(sheet: Table) -> str:
    for column in ["path", "speaker", *(column for column in sheet.cells if key(column) in ID_HEADERS)]:
        if column in sheet:
            return column
    raise InputError(
        f"{sheet.name} has no column that says what was rated. Its columns are {quoted(sheet.headers.values())}. "
        "Name one with --column speaker=NAME or --column path=NAME."
    )


def _other_columns(sheet: Table) -> list[str]:
    reserved = {*STANDARD, "rater", *BOOKKEEPING, *ESTIMATES}
    return [column for column in sheet.cells if key(column) not in reserved and not is_derived(column)]


def _label_columns(sheet: Table, id_column: str) -> list[str]:
    if sheet.raters or "label" in sheet:
        return list(sheet.raters) or ["label"]
    if is_model_output(sheet.cells):
        raise InputError(f"{sheet.name} holds a model's estimates, which cannot stand for trusted ratings.")
    unknown = [c for c in sheet.cells if c not in (*STANDARD, "rater", id_column) and key(c) not in BOOKKEEPING]
    likely = [column for column in unknown if not REMARK.search(fold(column))] or unknown
    if len(likely) == 1 and key(likely[0]) not in ESTIMATES:
        return likely
    if not likely:
        raise InputError(f"{sheet.name} has no column of ratings. Add one called label.")
    raise InputError(
        f"{sheet.name}: which column holds the ratings? It could be {quoted(likely)}. "
        f'Choose: --column "label={likely[0]}"'
        + (
            f'. If each is a rater, list them: --column "label={likely[0]},{likely[1]}"'
            if len(likely) > 1 and "rater" not in sheet
            else ""
        )
    )


def _learn_columns(corpus: Corpus, sheet: Table, rows: list[Cover], speakers: np.ndarray, used: set[str]) -> Corpus:
    """Fill in what the corpus lacks and the sheet says: speakers, the visits of files, and metadata such as age."""
    clips = corpus.clips.assign(speaker=speakers)
    of_files = ["speaker", "visit", "task", "text"] if "path" in sheet else []
    metadata = [column for column in _other_columns(sheet) if column not in {*used, *clips}]
    for column in [c for c in [*of_files, *metadata] if c in sheet]:
        said = {(cover, cell) for cover, cell in zip(rows, sheet[column], strict=True) if cover and cell}
        if len(said) > len({cover for cover, _ in said}) or (
            column in metadata and len({cell for _, cell in said}) < 2
        ):
            continue  # it describes the rating, or the whole sheet
        cells = np.full(len(clips), "", dtype=object)
        for cover, cell in sorted(said):
            cells[list(cover)] = cell
        clips[column] = (
            np.where(clips[column] == "", cells, clips[column]) if column in clips else with_decimal_points(cells)
        )
    for column in ("speaker", "visit", "task"):
        clips[column] = tidy_ids(clips[column].to_numpy(object))
    clips = clips.astype({column: str for column in clips if column not in ("start", "end", "channel", "label")})
    learnt = [c for c in clips if c not in corpus.clips or (c in ("speaker", *of_files) and (clips[c] != "").any())]
    return replace(corpus, clips=clips, given=tuple(dict.fromkeys([*corpus.given, *learnt])))


def _covers(corpus: Corpus, sheet: Table, rows: list[Cover], rated_per: Unit | None) -> list[Cover]:
    """Widen each row's clips to its `unit`, or to the unit that the user has set."""
    stated = sheet.folded("unit")
    advice = "Unknown units. Write clip, visit or speaker, or rename a column that means something else"
    refuse(~np.isin(stated, ["", *UNITS]), stated, sheet.where("unit"), advice)
    units = {per: corpus.units(per) for per in UNITS}
    members = {per: {unit: tuple(clips) for unit, clips in positions(units[per]).items()} for per in UNITS[1:]}

    speakers, named = corpus.clips.speaker.to_numpy(object), sheet["speaker"]
    covers, across_visits = [], np.zeros(len(rows), dtype=bool)
    for row, clips in enumerate(rows):
        per = max(stated[row] or "clip", rated_per or "clip", key=UNITS.index)
        if len(clips) > 1 and "speaker" in sheet:  # a file may hold several speakers
            clips = tuple(clip for clip in clips if speakers[clip] == named[row]) or clips
        if len(clips) > 1 and stated[row] and "start" in sheet:
            clips = _named_clip(corpus, sheet, row, clips)
        if len(clips) > 1 and per != "speaker" and len(set(units["speaker"][list(clips)])) == 1:
            across_visits[row] = len(set(units["visit"][list(clips)])) > 1
        if per != "clip":
            whole = [members[per][unit] for unit in set(units[per][list(clips)])]
            clips = whole[0] if len(whole) == 1 else tuple(sorted(clip for unit in whole for clip in unit))
        covers.append(clips)
    advice = "Ratings that would spread over several visits. Add a visit column, or say --rated-per speaker"
    refuse(across_visits, sheet[_id_column(sheet)], sheet.where(_id_column(sheet)), advice)
    if "visit" in sheet:
        visits = pd.Series(tidy_ids(sheet["visit"])).groupby(pd.factorize(pd.Series(covers, dtype=object))[0])
        lumped = (visits.transform("nunique") > 1).to_numpy() & np.array([bool(cover) for cover in covers])
        advice = (
            "Ratings of different visits, where the recordings have none. Give a --pattern with {visit}, or "
            "--column visit= if these are repeats of one rating"
        )
        refuse(lumped & (rated_per != "speaker"), sheet["visit"], sheet.where("visit"), advice)
    return covers


def _named_clip(corpus: Corpus, sheet: Table, row: int, clips: Cover) -> Cover:
    """Beside a `unit`, blank times name the whole file rather than its segments, and a clip listed twice is one."""
    spans = corpus.clips[["start", "end", "channel"]].iloc[list(clips)]
    blank = [column for column in spans if column in sheet and not sheet.cells[column].iloc[row]]
    exact = spans[spans[blank].isna().all(axis=1)]
    is_one = len(exact.assign(file=corpus.files[exact.index]).drop_duplicates()) == 1
    return (int(exact.index[0]),) if is_one else clips


def _reject(corpus: Corpus, sheet: Table, covers: list[Cover]) -> Corpus:
    """Mark the clips that a rater found unusable, whoever else has rated them."""
    rows = [row for row in np.flatnonzero(sheet.folded("status") == "unusable") if covers[row]]
    if not rows:
        return corpus
    rejected = ~corpus.accepted
    rejected[[clip for row in rows for clip in covers[row]]] = True
    ids = np.where(sheet[_id_column(sheet)] == "", sheet["speaker"], sheet[_id_column(sheet)])
    cases = [f'row {sheet.cells.index[row]}: "{ids[row]}", {count(len(covers[row]), "clip")}' for row in rows]
    listed = grouped(f"Marked unusable in {sheet.name}, and left out of training and evaluation", cases)
    return replace(corpus, rejected=rejected, problems=(*corpus.problems, *listed))


def _long_form(sheet: Table, covers: list[Cover], columns: list[str]) -> pd.DataFrame:
    """One row for each rating given."""
    status, queue, raters, records = sheet.folded("status"), sheet.folded("queue"), sheet["rater"], []
    for column in columns:
        where = sheet.where(column)
        for row, cell in enumerate(sheet[column]):
            if covers[row] and cell.casefold() not in BLANKS and status[row] not in NOT_RATINGS:
                rater = sheet.raters.get(column) or raters[row] or sheet.name
                records.append((covers[row], rater, cell, queue[row], row, where(row)))
    return pd.DataFrame(records, columns=["cover", "rater", "label", "queue", "row", "origin"], dtype=object)


def _labelled(corpus: Corpus, covers: list[Cover], combined: pd.Series, origins: pd.Series) -> Corpus:
    labels, rated_by = corpus.clips.label.to_numpy(object).copy(), np.full(len(corpus), -1)
    for at, (cover, label) in enumerate(zip(covers, combined, strict=True)):
        if (other := rated_by[list(cover)].max()) >= 0:
            raise InputError(
                f"{origins[other]} and {origins[at]} rate the same clip as part of different units. "
                "Keep one of them, or combine them with --rated-per speaker or --rated-per visit."
            )
        labels[list(cover)], rated_by[list(cover)] = label, at
    given = labels[pd.notna(labels)]
    words, numbers = ([label for label in given if isinstance(label, str) == text] for text in (True, False))
    if words and numbers:
        raise InputError(
            f'{corpus.name} and its rating sheet use different scales: one has "{words[0]}" and the other '
            f"{numbers[0]:g}. Rate on one scale, or set the manifest's labels aside by renaming their column."
        )
    if words:
        labels[pd.notna(labels)] = tidy_ids(given)
    return replace(corpus, clips=corpus.clips.assign(label=as_column(labels if words else labels.astype(float))))


def _refuse_mixed_units(before: Corpus, after: Corpus, ratings: pd.DataFrame) -> None:
    """No rating may count once for each of the clips or visits that it covers."""
    units, old_units = after.units(after.rated_per), before.units(before.rated_per)
    kept = before.clips.label.notna().to_numpy().copy()
    origin = None
    for cover, where in dict(zip(ratings.cover, ratings.origin, strict=True)).items():
        kept[list(cover)] = False
        if len(cover) > 1 and len(set(units[list(cover)])) > 1:
            origin = origin or where
    split = kept & (units != units[first_clips(old_units)])
    if origin or split.any():
        raise InputError(
            f"{origin or before.where(int(split.argmax()))}: this rating covers several {after.rated_per}s, and would "
            "count once for each, since not every rating is of a whole visit or speaker. Group the clips by a "
            "speaker or visit column or a --pattern, or say what one rating covers with --rated-per."
        )
