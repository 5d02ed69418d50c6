"""One corpus from whatever the user has."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import pandas as pd

from weakspeech.corpus import arguments
from weakspeech.corpus.corpus import UNITS, Corpus, Unit, stated_by_type
from weakspeech.corpus.dimension import UNNAMED, ScaleOption, StatedScale
from weakspeech.corpus.ids import known_speakers
from weakspeech.corpus.layouts.folder import apply_pattern
from weakspeech.corpus.layouts.listing import Listing, concatenate, to_corpus
from weakspeech.corpus.layouts.textgrid import cut_by_tier, holds_only_textgrids
from weakspeech.corpus.metadata import with_typed_metadata
from weakspeech.corpus.ratings.dimension_names import Source, name_dimensions
from weakspeech.corpus.ratings.labelling import add_ratings
from weakspeech.corpus.slips import find_slips
from weakspeech.corpus.sources import SourceReader
from weakspeech.corpus.tables.columns import SPELLINGS, key
from weakspeech.corpus.tables.tables import TableSource
from weakspeech.corpus.visits import with_visits
from weakspeech.corpus.wording import abridged
from weakspeech.errors import InputError

Data: TypeAlias = Corpus | TableSource | Sequence[TableSource]  # what a public function takes for a corpus
NOTES_LOGGER = "weakspeech.notes"
CASES_LOGGED = 3


def as_corpus(data: Data) -> Corpus:
    """A corpus, alone or in its `Features`, or else what `read` makes of a path, a DataFrame or a list of them."""
    for candidate in (data, getattr(data, "corpus", None)):
        if isinstance(candidate, Corpus):
            return candidate
    return read(data)


def read(
    *data: TableSource | Sequence[TableSource] | Listing,
    ratings: TableSource | pd.Series | Sequence[TableSource] | None = None,
    pattern: str | None = None,
    columns: Mapping[str, str] | None = None,
    rated_per: Unit | None = None,
    tier: str | None = None,
    dimensions: Sequence[str] | None = None,
    scale: ScaleOption | None = None,
    visits: Sequence[str] | None = None,
) -> Corpus:
    """Read manifests, DataFrames, folders, Kaldi directories, standard corpora and audio files as one corpus.

    `ratings` is one or more sheets, wide or long, whose labels replace the data's own. `pattern` finds fields in each
    path, as in "{speaker}/{task}_*.wav". `columns` says which header has a role, as in {"label": "Severity"}.
    `rated_per` says what one rating covers. `tier` cuts each recording by that tier of the TextGrid beside it.
    `dimensions` names the columns, or the values of a dimension column, that are rated. `scale` states the ratings'
    range: (0, 100) for every dimension, or {"grade": (0, 3)} by name. `visits` lists the visits, earliest first, where
    neither their names nor their dates settle the order.

    What the reader inferred or found odd is logged, and stays in the corpus's `notes`.
    """
    sources, sheet_sources = arguments.as_sources(data), arguments.as_sheets(ratings)
    wanted = arguments.as_dimensions(dimensions)
    if rated_per not in (None, *UNITS):
        raise InputError(f'"{rated_per}" is not a unit. Use clip, visit or speaker.')

    reader = SourceReader(arguments.as_columns(columns), wanted)
    listing, label_name = _list_clips(reader, sources, pattern, tier, has_sheet=bool(sheet_sources))
    sheets = [reader.table(sheet) for sheet in sheet_sources]
    reader.check_columns_found()
    listing.sources += [str(sheet.path) for sheet in sheets if sheet.path]

    corpus = to_corpus(listing, _name_of(sources))
    speakers = pd.Series(known_speakers(corpus.clips.speaker.to_numpy(object)), dtype=str)
    corpus = replace(corpus, clips=corpus.clips.assign(speaker=speakers), label_name=label_name)
    corpus = with_visits(corpus, visits)
    corpus = add_ratings(corpus, [*listing.sheets, *sheets], rated_per, wanted, scale, doubt_unit=not rated_per)
    corpus = _with_categorical_order(corpus, [*sources, *sheet_sources])
    corpus = replace(with_typed_metadata(corpus), problems=(*corpus.problems, *find_slips(corpus)))
    for note in corpus.notes:
        logging.getLogger(NOTES_LOGGER).warning("%s", abridged(note, CASES_LOGGED))
    return corpus


def _list_clips(
    reader: SourceReader,
    sources: list[TableSource | Listing],
    pattern: str | None,
    tier: str | None,
    *,
    has_sheet: bool,
) -> tuple[Listing, str]:
    """The clips of all the sources, and the dimension that their own labels are of."""
    grid_folders = [str(source) for source in sources if tier and len(sources) > 1 and holds_only_textgrids(source)]
    sources = [source for source in sources if str(source) not in grid_folders] or sources
    parts = [part for source in sources for part in reader.listings(source, tier)]
    _keep_one_scale(parts, has_sheet=has_sheet)
    listing = concatenate(parts)
    if pattern:
        folders = [str(source) for source in sources if os.path.isdir(str(source))]
        listing = apply_pattern(listing, os.fspath(pattern), folders, reader.pattern_fields)
    if tier:
        listing = cut_by_tier(listing, tier, grid_folders)
    return listing, _label_name(parts)


def _label_name(parts: list[Listing]) -> str:
    """Several manifests' labels make one column, so they must be of one dimension."""
    named = [Source("", [part.label_name], _has_labels(part), is_sheet=False) for part in parts if part.label_name]
    return name_dimensions(named, ()).dimensions[0] if named else UNNAMED


def _has_labels(part: Listing) -> bool:
    return "label" in part.cells and bool((part.cells.label != "").any())


def _name_of(sources: list[TableSource | Listing]) -> str:
    names = ["the DataFrame" if isinstance(source, pd.DataFrame) else str(source) for source in sources]
    return " and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} others"


def _with_categorical_order(corpus: Corpus, sources: list[TableSource | Listing]) -> Corpus:
    """Give each dimension the order of the ordered Categorical that its ratings came from, if one did."""
    orders = {
        str(header): order
        for frame in sources
        if isinstance(frame, pd.DataFrame)
        for header, column in frame.items()
        if (order := stated_by_type(column)) and str(header) not in corpus.metadata
        if not any(key(str(header)) in SPELLINGS[role] for role in SPELLINGS if role != "label")
    }
    if not orders:
        return corpus
    dimensions = []
    for each in corpus.all_dimensions:
        candidates = [orders[each.name]] if each.name in orders else orders.values()
        fitting = [order for order in candidates if order.admits(each.labels).all()]
        dimensions.append(replace(each, stated=fitting[0]) if fitting and each.stated == StatedScale() else each)
    return corpus.with_dimensions(dimensions)


def _keep_one_scale(parts: list[Listing], *, has_sheet: bool) -> None:
    """Published ratings have their own scale: they yield to the user's, and to those of an earlier corpus."""
    rated = [part for part in parts if part.sheets or _has_labels(part)]
    has_own = has_sheet or not all(part.scale for part in rated)
    for part in rated:
        if part.scale and (has_own or part.scale != rated[0].scale):
            part.cells["label"] = ""
            part.problems.append(f"{part.scale}'s published ratings are left out, so that two scales do not mix.")
