"""The rating sheet on disk, which several servers and a spreadsheet may share. docs/review.md gives its format."""

import json
import os
import stat
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from weakspeech.corpus.layouts.listing import with_decimal_points
from weakspeech.corpus.ratings.journal import (
    hidden_file,
    read_cells,
    refuse_read_only,
    repair_sheet,
    sheet_lock,
    write_sheet,
)
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.text import read_bytes
from weakspeech.errors import InputError
from weakspeech.files import StrPath, atomic, check_output

IDENTITY = ("path", "start", "end", "channel", "speaker", "visit")
COLUMNS = (*IDENTITY, "unit", "rater", "dimension", "label", "scale", "status", "queue", "time", "question")
OPTIONAL = ("dimension", "question")  # written only where some row has one
HELD_S = 900  # how long other raters are kept from the units on a rater's page


class Sheet:
    """Each save replaces the whole file at once, so that no reader meets half a row.

    `cells` is text under the headers as written, with every one of `COLUMNS`. It is a new object after each change.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(os.path.abspath(path))
        self.name = str(path)
        if self.path.suffix.lower() != ".csv":
            raise InputError(f"The rating sheet is a CSV file. Give `output=` a name that ends in .csv, not {path}.")
        self._lock = sheet_lock(self.path)
        self._content: bytes | None = None  # as last seen under the lock
        if self.path.is_file():
            self.cells = self._complete(read_cells(self.path))
            self._check_replaceable()
        else:
            check_output(path)
            self.cells = self._complete(pd.DataFrame())
            with self._explained():
                hidden_file(self.path, "journal").unlink(missing_ok=True)  # the sheet was deleted, to start afresh

    @contextmanager
    def current(self) -> Iterator[None]:
        """Keep other servers out, with `cells` as they are on disk."""
        with self._explained(), self._lock:
            if self._read_content() != self._content:
                self._complete(read_cells(self.path))  # refuses what is no longer a sheet, before the journal takes it
                self.cells = self._complete(repair_sheet(self.path))
                self._content = self._read_content()
            yield

    def save(self, cells: pd.DataFrame) -> None:
        """Returns only once `cells` would survive a power cut. Call it within `current`."""
        write_sheet(_without_unused(cells), self.path)
        self.cells, self._content = cells, self._read_content()

    def table(self) -> Table:
        """The sheet as `read` takes it."""
        cells = _without_unused(self.cells[list(COLUMNS)])
        numbered = cells.set_axis(cells.index + 2)  # as a spreadsheet numbers the rows below a header
        return Table(numbered, self.name, self.path, {column: column for column in cells}, {})

    def held_by_others(self, rater: str) -> set[int]:
        """The hashes of the units that other raters have on their pages."""
        return {unit for name, (_, units) in self._holds().items() if name != rater for unit in units}

    def hold(self, rater: str, hashes: Collection[int]) -> None:
        holds = self._holds() | {rater: [time.time() + HELD_S, list(hashes)]}
        with suppress(InputError), atomic(hidden_file(self.path, "held")) as partial:  # at worst, both rate one unit
            partial.write_text(json.dumps(holds), encoding="utf-8")

    def _holds(self) -> dict[str, list]:
        """For each rater, when the hold ends and the units' hashes."""
        with suppress(OSError, ValueError):
            holds = json.loads(hidden_file(self.path, "held").read_bytes())
            return {name: hold for name, hold in holds.items() if hold[0] > time.time()}
        return {}

    def _check_replaceable(self) -> None:
        """Fail now, and not at the first answer."""
        refuse_read_only(self.path)
        folder = self.path.resolve().parent.stat()
        if folder.st_mode & stat.S_ISVTX and os.geteuid() not in (0, folder.st_uid, self.path.stat().st_uid):
            raise InputError(
                f"{self.name} is another account's, in a folder where only a file's owner may replace it. "
                "Share the sheet in a folder without the sticky bit, or start your own with `output=`."
            )
        check_output(hidden_file(self.path, "new"))  # a save needs the right to make a file in the folder

    def _read_content(self) -> bytes:
        return read_bytes(self.path) if self.path.exists() else b""

    def _complete(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The cells with every column, and with decimal points whatever a spreadsheet has saved."""
        if cells.columns.empty:
            return pd.DataFrame(columns=list(COLUMNS), dtype=object)
        if missing := [column for column in COLUMNS if column not in cells and column not in OPTIONAL]:
            raise InputError(
                f"{self.name} is not a sheet that review wrote, as it has no column {missing[0]}. It is left as it "
                "is. Give `output=` another name, and pass any ratings that it holds with `ratings=`."
            )
        blanks = {column: "" for column in OPTIONAL if column not in cells}
        numbers = {column: with_decimal_points(cells[column].to_numpy(object)) for column in ("start", "end", "label")}
        return cells.assign(**blanks, **numbers).astype(object).reset_index(drop=True)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:  # the lock's timeout is one
            raise InputError(f"Cannot use {self.name}: {error}") from error


def _without_unused(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.drop(columns=[column for column in OPTIONAL if (cells[column] == "").all()])
