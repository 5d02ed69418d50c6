"""The corpus's labels on each dimension, from its own columns and from rating sheets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.dimension import UNNAMED, Dimension, ScaleOption, StatedScale, stated_by_option
from weakspeech.corpus.ratings.consensus import apply_ratings, parse_ratings, settle_unit
from weakspeech.corpus.ratings.covers import refuse_ungrouped_clips, reject_unusable, widen
from weakspeech.corpus.ratings.dimension_names import Source, name_dimensions
from weakspeech.corpus.ratings.layout import Sheet, lay_out, listed_dimensions
from weakspeech.corpus.ratings.matching import Match, match_rows
from weakspeech.corpus.ratings.rating_columns import columns_of_dimensions, is_filled
from weakspeech.corpus.ratings.repeats import refuse_hidden_dimensions
from weakspeech.corpus.ratings.sheets import (
    RATING_FIELDS,
    learn_columns,
    list_ratings,
    unused_dimensions,
)
from weakspeech.corpus.ratings.units import ask_about_unit, coarsest_unit, first_clips, spread
from weakspeech.corpus.ratings.validation import refuse_false_ratings, settle_scale
from weakspeech.corpus.ratings.vocabulary import is_usual_dimension, parse_header
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.values import parse_labels
from weakspeech.corpus.wording import nearest, option, quoted
from weakspeech.errors import InputError


def add_ratings(
    corpus: Corpus,
    tables: Sequence[Table],
    rated_per: Unit | None,
    dimensions: Sequence[str] = (),
    scale: ScaleOption | None = None,
    *,
    doubt_unit: bool = False,
) -> Corpus:
    """Label the clips that the sheets rate, in place of any label that they had, and settle the rated unit.

    `dimensions` and `scale` are as in `read`. What the corpus already states of a scale holds for the sheets too.
    With `doubt_unit`, labels that look like those of whole units, but do not fill them, are a question to the user.
    """
    expected = dimensions or listed_dimensions(tables)
    sheets = [lay_out(table, expected) for table in tables]
    sheets = [sheet for sheet in sheets if len(sheet.table.cells)]
    corpus = _with_dimension_columns(corpus, dimensions)
    matches = []
    for sheet in sheets:
        corpus, match = _match(corpus, sheet, dimensions)
        matches.append(match)

    sheet_ratings = []
    for sheet, match in zip(sheets, matches, strict=True):
        covers = widen(corpus, sheet.table, match.clips, rated_per)
        corpus = reject_unusable(corpus, sheet.table, covers)
        sheet_ratings.append(list_ratings(sheet, match.clips, covers))
        refuse_hidden_dimensions(sheet, sheet_ratings[-1])

    corpus, ratings = _name_dimensions(corpus, sheets, sheet_ratings, dimensions)
    by_dimension = {name: parse_ratings(ratings[ratings.dimension == name]) for name in corpus.dimensions}
    corpus = _with_checked_scales(corpus, by_dimension, scale)
    if rated_per:
        corpus = spread(corpus, rated_per)
    else:
        if doubt_unit:
            ask_about_unit(corpus)
        corpus = replace(corpus, rated_per=coarsest_unit(corpus))
    if ratings.empty:
        return corpus

    labelled = apply_ratings(corpus, by_dimension)
    if doubt_unit and not corpus.rated.any() and all(_lists_every_clip(corpus, match) for match in matches):
        ask_about_unit(labelled)
    return settle_unit(corpus, labelled, by_dimension, rated_per)


def _with_dimension_columns(corpus: Corpus, wanted: Sequence[str]) -> Corpus:
    """The corpus, with the wanted dimensions out of its metadata as labels, and the other rated ones dropped."""
    rated_columns = [column for column in corpus.metadata if is_usual_dimension(column)]
    if not wanted:
        if rated_columns and corpus.rated.any():
            note = _also_rates(corpus.name, [corpus.label_name], rated_columns)
            return replace(corpus, assumptions=tuple(dict.fromkeys([*corpus.assumptions, note])))
        return corpus

    headers = [parse_header(column, column) for column in corpus.metadata]
    columns = columns_of_dimensions(corpus.name, headers, wanted)
    dimensions = list(corpus.all_dimensions)
    for each in columns:
        cells = corpus.text(each.column).to_numpy(object)
        labels = parse_labels(cells, _origins(corpus, each.column).__getitem__)
        dimensions.append(Dimension(each.dimension, labels))
    taken = [*(each.column for each in columns), *rated_columns]
    given = [column for column in corpus.given if column not in taken]
    corpus = replace(corpus, clips=corpus.clips.drop(columns=taken), given=tuple(given))
    return corpus.with_dimensions(dimensions)


def _origins(corpus: Corpus, column: str) -> np.ndarray:
    """How a message points at each clip's cell in a column of the data."""
    return np.array([f"{corpus.where(clip)}, {column}" for clip in range(len(corpus))], dtype=object)


def _also_rates(source: str, used: list[str], unused: list[str]) -> str:
    return f"{source} also rates {quoted(unused)}. To model those too, give {option('dimensions', [*used, *unused])}"


def _match(corpus: Corpus, sheet: Sheet, wanted: Sequence[str]) -> tuple[Corpus, Match]:
    """Find the clips of each row of a sheet, and give the corpus what the sheet tells of them."""
    table = sheet.table
    match = match_rows(corpus, table, sheet.id_column)
    informed = learn_columns(corpus, sheet, match)
    refuse_ungrouped_clips(corpus, informed, table)

    problems, assumptions = match.problems, [*match.assumptions, *sheet.assumptions]
    if not any(is_filled(table, each.column) for each in sheet.columns):
        headers = quoted(table.headers[each.column] for each in sheet.columns)
        problems.append(f"{table.name} has no rating under {headers}. Fill it in, and save it.")
    if not wanted and (unused := unused_dimensions(sheet)):
        assumptions.append(_also_rates(table.name, sheet.dimensions or [UNNAMED], unused))
    noted = replace(informed, problems=(*corpus.problems, *problems), assumptions=(*corpus.assumptions, *assumptions))
    return noted, match


def _lists_every_clip(corpus: Corpus, match: Match) -> bool:
    """Whether a sheet has a row for each clip, as a manifest has."""
    return all(len(clips) == 1 for clips in match.clips) and len(set(match.clips)) == len(corpus)


def _name_dimensions(
    corpus: Corpus, sheets: list[Sheet], sheet_ratings: list[pd.DataFrame], wanted: Sequence[str]
) -> tuple[Corpus, pd.DataFrame]:
    """The corpus with exactly its final dimensions, and all the sheets' ratings of those under the same names."""
    own = {"" if each.name == UNNAMED else each.name: each for each in corpus.all_dimensions}
    if not corpus.clips.label.notna().any():
        own = {name: each for name, each in own.items() if name}
    is_rated = bool(corpus.rated.any())
    sources = [Source(corpus.name, list(own), is_rated, is_sheet=False, other_columns=corpus.metadata)]
    for sheet, ratings in zip(sheets, sheet_ratings, strict=True):
        names = list(dict.fromkeys([*sheet.dimensions, *ratings.dimension]))
        source = Source(sheet.table.name, names, not ratings.empty, lists_dimensions=bool(sheet.dimension_column))
        sources.append(replace(source, other_columns=list(sheet.table.headers.values())))
    naming = name_dimensions(sources, wanted)
    if not any(source.has_ratings for source in sources):
        _refuse_misspelt(corpus, wanted)

    own_renames, *sheet_renames = naming.renames
    kept = {own_renames[name]: each for name, each in own.items() if name in own_renames}
    unrated = Dimension("", np.full(len(corpus), np.nan), stated=StatedScale() if own else corpus.stated)
    dimensions = [replace(kept.get(name, unrated), name=name) for name in naming.dimensions]
    corpus = replace(corpus.with_dimensions(dimensions), assumptions=(*corpus.assumptions, *naming.assumptions))

    renamed = [
        ratings.assign(dimension=ratings.dimension.map(renames)).dropna(subset="dimension")
        for ratings, renames in zip(sheet_ratings, sheet_renames, strict=True)
        if len(ratings)
    ]
    return corpus, pd.concat(renamed, ignore_index=True) if renamed else pd.DataFrame(columns=RATING_FIELDS)


def _refuse_misspelt(corpus: Corpus, wanted: Sequence[str]) -> None:
    """Where nothing is rated, any dimension may be named, but not one that misses a column by a letter or two."""
    for name in wanted:
        if hint := nearest(name, corpus.metadata, least_likeness=0.75):
            raise InputError(f'`dimensions=` names "{name}", but {corpus.name} has no such column{hint}.')


def _with_checked_scales(corpus: Corpus, by_dimension: dict[str, pd.DataFrame], scale: ScaleOption | None) -> Corpus:
    """The corpus with each dimension's stated scale, which its own labels and the sheets' ratings all keep to."""
    by_option = stated_by_option(scale, corpus.dimensions)
    units = first_clips(corpus.units(coarsest_unit(corpus)))
    dimensions = []
    for dimension in corpus.all_dimensions:
        ratings = by_dimension[dimension.name]
        scale_texts = [str(dimension.stated), *ratings.scale]
        stated = settle_scale(dimension.name, scale_texts, by_option.get(dimension.name))
        own = pd.DataFrame({"label": dimension.labels, "origin": _origins(corpus, dimension.name), "unit": units})
        own = own.dropna().drop_duplicates(["label", "unit"])
        of_sheets = ratings.assign(unit=[cover[0] for cover in ratings.cover])[own.columns]
        _refuse_two_kinds(corpus, own.label, of_sheets.label)
        tables = [table for table in (own, of_sheets) if len(table)]
        if tables:
            refuse_false_ratings(pd.concat(tables, ignore_index=True), stated)
        dimensions.append(replace(dimension, stated=stated))
    return corpus.with_dimensions(dimensions)


def _refuse_two_kinds(corpus: Corpus, own: pd.Series, of_sheets: pd.Series) -> None:
    if len(own) and len(of_sheets) and isinstance(own.iloc[0], str) != isinstance(of_sheets.iloc[0], str):
        raise InputError(
            f'{corpus.name} and its rating sheet use different scales: one has "{own.iloc[0]}" and the other '
            f'"{of_sheets.iloc[0]}". Rate on one scale, or set the manifest\'s labels aside by renaming their column.'
        )
