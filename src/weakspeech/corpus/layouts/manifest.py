"""A table with one row a clip."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from weakspeech.corpus.audio.waveform import Waveform
from weakspeech.corpus.layouts.listing import Listing
from weakspeech.corpus.layouts.locate import locate
from weakspeech.corpus.ratings.layout import CLIP_IDENTITY, own_sheet_columns
from weakspeech.corpus.ratings.rating_columns import name_of_label
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.times import in_seconds
from weakspeech.corpus.wording import grouped, quoted
from weakspeech.errors import InputError


def list_manifest(table: Table, waveforms: Mapping[str, Waveform] | None = None) -> Listing:
    """The table's clips. Its paths name files or, where `waveforms` are given, those."""
    if "path" not in table:
        raise InputError(
            f"{table.name} has no column of audio files. Its columns are {quoted(table.headers.values())}. "
            'Call one path, or name it with `columns={"path": "NAME"}`.'
        )
    has_path = table["path"] != ""
    if not has_path.any():
        raise InputError(f"{table.name} lists no recordings below its header.")
    problems = grouped("Rows that name no file, and are left out", list(table.origins[~has_path]))
    table = replace(table, cells=table.cells[has_path])
    clips, sheets = _split_ratings(table)

    origins = clips.origins
    if waveforms is None:
        files, missing = locate(clips["path"], origins, [table.folder])
        problems += missing
    else:
        files, origins = np.array([waveforms[name] for name in clips["path"]], dtype=object), clips["path"]
    sources = [str(table.path)] if table.path else []
    return Listing(clips.cells, files, origins, sources, problems, sheets, label_name=_label_name(clips))


def with_roles(listing: Listing, table: Table) -> Listing:
    """Give another layout's columns their roles as in a manifest. `table` is its cells, read as a DataFrame."""
    clips, sheets = _split_ratings(table)
    rows = clips.cells.index.to_numpy()
    scale = listing.scale if table.headers.get("label") == "label" else ""
    kept = replace(listing, cells=clips.cells, files=listing.files[rows], origins=listing.origins[rows])
    return replace(kept, sheets=sheets, scale=scale, label_name=_label_name(clips))


def _split_ratings(table: Table) -> tuple[Table, list[Table]]:
    """The clips, each once, and the table itself as a rating sheet if it holds several ratings of a clip."""
    clips = in_seconds(table)
    sheet_columns = own_sheet_columns(clips)
    if not sheet_columns:
        return clips, []
    identity = [column for column in CLIP_IDENTITY if column in clips]
    return replace(clips, cells=clips.cells.drop(columns=sheet_columns).drop_duplicates(identity)), [table]


def _label_name(clips: Table) -> str:
    return name_of_label(clips.headers["label"]) if "label" in clips else ""
