"""A table with one row a clip."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from weakspeech.corpus.audio.waveform import Waveform
from weakspeech.corpus.layouts.listing import Listing, in_seconds
from weakspeech.corpus.layouts.locate import locate
from weakspeech.corpus.tables.columns import BOOKKEEPING, is_derived
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.wording import grouped, quoted
from weakspeech.errors import InputError


def list_manifest(table: Table, waveforms: Mapping[str, Waveform] | None = None) -> Listing:
    """The table's clips. Its paths name files or, where `waveforms` are given, those."""
    if "path" not in table:
        raise InputError(
            f"{table.name} has no column of audio files. Its columns are {quoted(table.headers.values())}. "
            "Call one path, or name it with --column path=NAME."
        )
    has_path = table["path"] != ""
    if not has_path.any():
        raise InputError(f"{table.name} lists no recordings below its header.")
    problems = grouped("Rows that name no file, and are left out", list(table.origins[~has_path]))
    table = replace(table, cells=table.cells[has_path])
    clips = in_seconds(table)

    sheets = []
    identity = [column for column in ("path", "start", "end", "channel") if column in clips]
    if table.raters or ("rater" in table and "label" in table and clips.cells.duplicated(identity).any()):
        sheets = [table]
        of_ratings = [c for c in table.cells if c in {*table.raters, "rater", "label", *BOOKKEEPING} or is_derived(c)]
        clips = replace(clips, cells=clips.cells.drop(columns=of_ratings).drop_duplicates(identity))

    origins = clips.origins
    if waveforms is None:
        files, missing = locate(clips["path"], origins, [table.folder])
        problems += missing
    else:
        files, origins = np.array([waveforms[name] for name in clips["path"]], dtype=object), clips["path"]
    return Listing(clips.cells, files, origins, [str(table.path)] if table.path else [], problems, sheets)
