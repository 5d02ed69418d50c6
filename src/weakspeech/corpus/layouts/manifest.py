"""A table with one row a clip."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from weakspeech.corpus.audio.waveform import Waveform
from weakspeech.corpus.layouts.listing import Listing
from weakspeech.corpus.layouts.locate import locate
from weakspeech.corpus.tables.columns import BOOKKEEPING, is_derived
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
    return Listing(clips.cells, files, origins, [str(table.path)] if table.path else [], problems, sheets)


def with_roles(listing: Listing, table: Table) -> Listing:
    """Give another layout's columns their roles as in a manifest. `table` is its cells, read as a DataFrame."""
    clips, sheets = _split_ratings(table)
    rows = clips.cells.index.to_numpy()
    scale = listing.scale if table.headers.get("label") == "label" else ""
    return replace(
        listing, cells=clips.cells, files=listing.files[rows], origins=listing.origins[rows], sheets=sheets, scale=scale
    )


def _split_ratings(table: Table) -> tuple[Table, list[Table]]:
    """The clips, each once, and the table itself as a rating sheet if it holds several raters' ratings."""
    clips = in_seconds(table)
    identity = [column for column in ("path", "start", "end", "channel") if column in clips]
    is_long = "rater" in table and "label" in table and clips.cells.duplicated(identity).any()
    if not table.raters and not is_long:
        return clips, []
    rating_columns = {*table.raters, "rater", "label", *BOOKKEEPING}
    dropped = [column for column in table.cells if column in rating_columns or is_derived(column)]
    return replace(clips, cells=clips.cells.drop(columns=dropped).drop_duplicates(identity)), [table]
