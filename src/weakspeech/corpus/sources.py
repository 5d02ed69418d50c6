"""Each source of data, read by its kind: a table, a folder, a Kaldi directory or a recording."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from weakspeech.corpus.layouts.folder import find_recordings, walk
from weakspeech.corpus.layouts.kaldi import list_kaldi
from weakspeech.corpus.layouts.listing import Listing, list_files
from weakspeech.corpus.layouts.locate import is_audio_name, names_in
from weakspeech.corpus.layouts.manifest import list_manifest, with_roles
from weakspeech.corpus.layouts.standard import list_standard
from weakspeech.corpus.layouts.textgrid import is_textgrid, tier_names
from weakspeech.corpus.ratings.journal import read_journalled
from weakspeech.corpus.tables.columns import SPELLINGS, choice, key, named
from weakspeech.corpus.tables.tables import JSON_SUFFIXES, Table, TableSource, read_table, split_sheet
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import nearest, quoted
from weakspeech.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".gz", *JSON_SUFFIXES)
HUGGING_FACE_TABLES = ("metadata.csv", "metadata.jsonl")


class SourceReader:
    """Reads each source by its kind, and remembers the headers that it met."""

    def __init__(self, columns: Mapping[str, str], dimensions: Sequence[str] = ()) -> None:
        self.chosen, self.dimensions = dict(columns), tuple(dimensions)
        self.headers: list[list[str]] = []
        if unknown := set(columns) - set(SPELLINGS):
            raise InputError(
                f"`columns=` has the unknown role {quoted(unknown)}. The roles are {', '.join(SPELLINGS)}."
            )

    def table(self, source: TableSource) -> Table:
        if not isinstance(source, pd.DataFrame):
            _check_exists(split_sheet(source)[0])
        return self._remember(read_journalled(source, self.chosen))

    def pattern_fields(self, fields: pd.DataFrame) -> Table:
        """A pattern may fill a role that the user has taken from the tables."""
        return self._remember(read_table(fields, {role: header for role, header in self.chosen.items() if header}))

    def _remember(self, table: Table) -> Table:
        self.headers.append(list(table.headers.values()))
        return replace(table, dimensions=self.dimensions)

    def check_columns_found(self) -> None:
        for role, wanted in self.chosen.items():
            if wanted and not any(named(headers, wanted) for headers in self.headers):
                known = list(dict.fromkeys(header for headers in self.headers for header in headers))
                raise InputError(
                    f"{choice(role, [wanted])}: no table has that column{nearest(wanted, known)}."
                    + f" The columns are {quoted(known)}." * bool(known)
                )

    def listings(self, source: TableSource | Listing, tier: str | None) -> list[Listing]:
        if isinstance(source, Listing):  # as `from_arrays` makes
            return [source]
        if isinstance(source, pd.DataFrame):
            return [list_manifest(self.table(source))]
        path = split_sheet(source)[0]
        _check_exists(path)
        if path.is_dir():
            return self._folder(str(source))
        if path.name == "wav.scp":
            return [self._with_roles(list_kaldi(path.parent), path.parent)]
        if is_textgrid(path.name):
            return [list_files([_recording_of(path, tier)])]
        if path.suffix.lower() == ".eaf":
            raise InputError(f"{path} is an ELAN file. Export it from ELAN as a Praat TextGrid, and use `tier=`.")
        if path.suffix.lower() in TABLE_SUFFIXES or not path.is_file():  # a pipe is a table
            return [list_manifest(self.table(source))]
        return [list_files([str(source)])]

    def _folder(self, folder: str) -> list[Listing]:
        paths = walk(folder)
        if kaldi := [Path(path).parent for path in paths if os.path.basename(path) == "wav.scp"]:
            outermost = [directory for directory in kaldi if not set(directory.parents) & set(kaldi)]  # not its splits
            return [self._with_roles(list_kaldi(directory), directory) for directory in outermost]
        tables = [self.table(path) for path in paths if os.path.basename(path) in HUGGING_FACE_TABLES]
        if described := [table for table in tables if self._names_files(table)]:
            return [list_manifest(table) for table in described]
        recordings = find_recordings(paths)
        if not recordings:
            manifests = [path for path in paths if path.lower().endswith(TABLE_SUFFIXES)]
            hint = f" If {manifests[0]} is a manifest, give it as DATA." if manifests else ""
            if any(map(is_textgrid, paths)):
                hint = " To cut recordings by its TextGrids, give both folders as DATA, with `tier=`."
            raise InputError(f"The folder {folder} holds no audio files.{hint}")
        return [self._with_roles(part, folder) for part in list_standard(recordings)] or [list_files(recordings)]

    def _names_files(self, table: Table) -> bool:
        """Whether a folder's metadata lists its recordings, as Hugging Face has it or as the user says."""
        header = table.headers.get("path", "")
        return key(header).endswith("filename") or bool(header and named([header], self.chosen.get("path", "")))

    def _with_roles(self, listing: Listing, folder: str | Path) -> Listing:
        return with_roles(listing, self._remember(read_table(listing.cells, self.chosen, name=str(folder))))


def _check_exists(path: Path) -> None:
    if not os.path.exists(path):
        raise InputError(f"{path} does not exist{nearest(path.name, names_in(path.parent))}.")


def _recording_of(grid: Path, tier: str | None) -> str:
    if not tier:
        raise InputError(
            f"{grid}: choose the segments with `tier=`. Its interval tiers are {quoted(tier_names(str(grid)))}."
        )
    for path in sorted(grid.parent.iterdir()):
        if fold(path.stem) == fold(grid.stem) and is_audio_name(path.name):
            return str(path)
    raise InputError(f"{grid} has no recording beside it. Give the two the same name, as in {grid.stem}.wav.")
