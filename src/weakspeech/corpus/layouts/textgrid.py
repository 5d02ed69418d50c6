"""Segments from a tier of the Praat TextGrid beside each recording."""

import os
from dataclasses import replace
from functools import cache

import numpy as np

from weakspeech.corpus.layouts.listing import Listing
from weakspeech.corpus.layouts.locate import names_in
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import grouped, quoted
from weakspeech.errors import InputError

Interval = tuple[float, float, str]
PAUSES = frozenset({"sil", "sp", "silent", "<sil>", "<p:>", "#"})  # as Praat and forced aligners mark them


def is_textgrid(path: str) -> bool:
    return path.lower().endswith(".textgrid")


def read_tiers(path: str) -> dict[str, list[Interval]]:
    """The labelled intervals of each interval tier."""
    from praatio import textgrid

    try:
        grid = textgrid.openTextgrid(path, False, reportingMode="silence", duplicateNamesMode="rename")
    except Exception as error:  # the parser has no one error for a damaged file
        raise InputError(f"Cannot read {path} as a TextGrid. Open it in Praat and save it as a text file.") from error
    return {
        tier.name: [(start, end, " ".join(text.split())) for start, end, text in tier.entries if text not in PAUSES]
        for tier in grid.tiers
        if isinstance(tier, textgrid.IntervalTier)
    }


def cut_by_tier(listing: Listing, tier: str) -> Listing:
    """Replace each whole recording by the labelled intervals of its TextGrid, whose labels become `text`."""

    @cache
    def grids_in(folder: str) -> dict[str, str]:
        names = filter(is_textgrid, names_in(folder))
        return {fold(os.path.splitext(name)[0]): os.path.join(folder, name) for name in names}

    cells = listing.cells.assign(**{c: "" for c in ("start", "end", "text") if c not in listing.cells})
    rows, segments, grids, lacking, seen = [], [], [], [], {}
    for row, (file, start, end, text) in enumerate(zip(listing.files, cells.start, cells.end, cells.text, strict=True)):
        folder, name = os.path.split(file)
        intervals = [(start, end, text)] if start or end else []
        if not intervals and (grid := grids_in(folder).get(fold(os.path.splitext(name)[0]))):
            grids.append(grid)
            tiers = read_tiers(grid)
            seen.update(dict.fromkeys(tiers))
            chosen = next((found for name, found in tiers.items() if fold(name) == fold(tier)), [])
            intervals = [(f"{max(start, 0) + 0:.6f}", f"{end:.6f}", text) for start, end, text in chosen]
        rows += [row] * len(intervals)
        segments += intervals
        lacking += [] if intervals else [cells.path.iloc[row]]
    if not grids:
        raise InputError("--tier needs a TextGrid beside each recording, with the same name. None was found.")
    if not rows or fold(tier) not in map(fold, seen):
        raise InputError(
            f'No TextGrid has labelled intervals on a tier "{tier}". The interval tiers are {quoted(seen)}.'
        )

    cells = cells.iloc[rows].reset_index(drop=True)
    cells[["start", "end", "text"]] = np.array(segments, dtype=object)
    left_out = grouped(f'Recordings with no TextGrid or no interval on the tier "{tier}", which are left out', lacking)
    return replace(
        listing,
        cells=cells,
        files=listing.files[rows],
        origins=listing.origins[rows],
        sources=listing.sources + grids,
        problems=listing.problems + left_out,
    )
