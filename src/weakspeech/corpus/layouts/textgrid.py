"""Segments from a tier of each recording's Praat TextGrid."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from weakspeech.corpus.layouts.folder import walk
from weakspeech.corpus.layouts.listing import Listing
from weakspeech.corpus.layouts.locate import is_audio_name, names_in
from weakspeech.corpus.layouts.praat import Interval, Tier, read_textgrid
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import grouped, quoted
from weakspeech.errors import InputError

# As Praat's own detectors and forced aligners mark them.
PAUSES = frozenset({"", "sil", "sp", "silent", "non-speech", "<sil>", "<eps>", "<p:>", "#"})
SOUNDING = "sounding"
TASKS = frozenset({"vowel", "speech", "repetition", "other voice"})  # as `segment` writes them


def is_textgrid(path: str) -> bool:
    return path.lower().endswith(".textgrid")


def holds_only_textgrids(source: object) -> bool:
    """Whether a source is a folder of TextGrids for recordings that lie elsewhere."""
    if not isinstance(source, str | os.PathLike) or not os.path.isdir(source):
        return False
    paths = walk(os.fspath(source))
    return any(map(is_textgrid, paths)) and not any(map(is_audio_name, paths))


def tier_names(grid: str) -> list[str]:
    return [tier.name for tier in read_textgrid(grid) if tier.has_intervals]


def cut_by_tier(listing: Listing, tier: str, grid_folders: Sequence[str] = ()) -> Listing:
    """Replace each whole recording by the labelled intervals of its TextGrid. Rows that have times stay as they are."""
    cells = listing.cells.assign(**{column: "" for column in ("start", "end") if column not in listing.cells})
    is_whole = ((cells.start == "") & (cells.end == "")).to_numpy()
    grid_of = _find_grids(list(dict.fromkeys(listing.files[is_whole])), grid_folders)
    if not grid_of:
        raise InputError(
            "`tier=` needs a TextGrid with each recording's name, beside it or in a folder of the data. None was found."
        )
    intervals_of = {file: _labelled_intervals(grid, tier) for file, grid in grid_of.items()}
    if not any(intervals_of.values()):
        names = dict.fromkeys(name for grid in grid_of.values() for name in tier_names(grid))
        raise InputError(
            f'No TextGrid has labelled intervals on a tier "{tier}". The interval tiers are {quoted(names)}.'
        )

    per_row = [intervals_of.get(file, []) if whole else [] for file, whole in zip(listing.files, is_whole, strict=True)]
    copies = np.where(is_whole, [len(own) for own in per_row], 1)
    lacking = list(cells.path[copies == 0])
    rows = np.repeat(np.arange(len(cells)), copies)
    cells = cells.iloc[rows].reset_index(drop=True)
    for column, values in _as_columns([interval for own in per_row for interval in own], tier).items():
        filled = cells[column].to_numpy(object, copy=True) if column in cells else np.full(len(cells), "", object)
        filled[is_whole[rows]] = values
        cells[column] = filled

    left_out = grouped(f'Recordings with no TextGrid or no interval on the tier "{tier}", which are left out', lacking)
    return replace(
        listing,
        cells=cells,
        files=listing.files[rows],
        origins=listing.origins[rows],
        sources=[*listing.sources, *grid_of.values()],
        problems=listing.problems + left_out,
    )


def _as_columns(intervals: list[Interval], tier: str) -> dict[str, list[str]]:
    """Labels are prompts, unless the tier is one of tasks. A word tier may well hold "speech", but not mostly."""
    labels = ["" if fold(interval.label) == SOUNDING else interval.label for interval in intervals]
    columns = {
        "start": [f"{max(0.0, interval.start):.7f}" for interval in intervals],
        "end": [f"{interval.end:.7f}" for interval in intervals],
    }
    task_share = np.mean([fold(label) in TASKS for label in labels])
    if fold(tier) in ("task", "tasks") or task_share > 0.5:
        return {**columns, "task": labels, "text": [""] * len(labels)}
    return {**columns, "text": labels}


def _labelled_intervals(grid: str, name: str) -> list[Interval]:
    """An interval of no length holds no audio, and is passed over as a pause is."""
    tier = _choose_tier(read_textgrid(grid), name, grid)
    intervals = tier.intervals if tier else []
    return [one for one in intervals if fold(one.label) not in PAUSES and round(one.end - max(0.0, one.start), 6) > 0]


def _choose_tier(tiers: list[Tier], name: str, grid: str) -> Tier | None:
    alike = [tier for tier in tiers if tier.has_intervals and fold(tier.name) == fold(name)]
    named = [tier for tier in alike if tier.name == name] or alike
    if len(named) > 1:
        raise InputError(f'{grid} has {len(named)} tiers called "{name}". In Praat, give each its own name.')
    return named[0] if named else None


def _find_grids(files: list[str], grid_folders: Sequence[str]) -> dict[str, str]:
    """Each recording's TextGrid: the one in `grid_folders` named as its path ends, or else the one beside it."""

    @cache
    def grids_in(folder: str) -> dict[str, str]:
        return {_stem(name): os.path.join(folder, name) for name in names_in(folder) if is_textgrid(name)}

    given: dict[str, str] = {}
    for folder in grid_folders:
        given |= {_stem(os.path.relpath(path, folder)): path for path in walk(folder) if is_textgrid(path)}

    grid_of: dict[str, str] = {}
    recording_of: dict[str, str] = {}
    for file in files:
        parts = _stem(file).split(os.sep)
        endings = (os.sep.join(parts[first:]) for first in range(len(parts)))  # the longest first
        grid = next((given[ending] for ending in endings if ending in given), None)
        if grid := grid or grids_in(os.path.dirname(file)).get(parts[-1]):
            grid_of[file] = grid
            if _stem(other := recording_of.setdefault(grid, file)) != _stem(file):
                raise InputError(f"{grid} could belong to {other} or to {file}. Put it beside its recording.")
    return grid_of


def _stem(path: str) -> str:
    return fold(os.path.splitext(path)[0])
