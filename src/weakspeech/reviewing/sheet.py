"""The rating sheet on disk, which several servers and a spreadsheet may share. docs/review.md gives its format."""

import json
import logging
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
from filelock import FileLock

from weakspeech.corpus.layouts.listing import with_decimal_points
from weakspeech.corpus.tables.tables import Table, read_bytes, read_table
from weakspeech.corpus.tables.writing import write_table
from weakspeech.corpus.wording import count
from weakspeech.errors import InputError
from weakspeech.files import StrPath

IDENTITY = ("path", "start", "end", "channel", "speaker", "visit")
COLUMNS = (*IDENTITY, "unit", "rater", "label", "scale", "status", "queue", "time")
LOCK_WAIT_S = 10
HELD_S = 900  # how long other raters are kept from the units on a rater's page

log = logging.getLogger("weakspeech")


class Sheet:
    """Each save replaces the whole file at once, so that no reader meets half a row.

    `cells` is text under the headers as written. It is a new object whenever the sheet has changed.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(os.path.abspath(path))
        self.name = str(path)
        if self.path.suffix.lower() != ".csv":
            raise InputError(f"The rating sheet is a CSV file. Give -o a name that ends in .csv, not {path}.")
        self._file = self.path.resolve()
        self._lock = FileLock(self._beside("lock"), timeout=LOCK_WAIT_S)
        self._content = self._read_content()
        self.cells = self._parse(self._content)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Keep other servers out, with `cells` as they are on disk."""
        try:
            with self._lock:
                if (content := self._read_content()) != self._content:
                    self._take_in(content)
                yield
        except OSError as error:  # the lock's timeout is one
            raise InputError(f"Cannot use {self.name}: {error}") from error

    def save(self, cells: pd.DataFrame) -> None:
        """Returns only once `cells` would survive a power cut. Call it within `current`."""
        write_table(cells, self.path)
        with suppress(OSError):  # Windows and some network drives cannot sync a folder
            folder = os.open(self._file.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        self.cells, self._content = cells, self._read_content()

    def table(self) -> Table:
        """The sheet as `--ratings` reads it."""
        cells = self.cells[list(COLUMNS)].set_axis(self.cells.index + 2)
        return Table(cells, self.name, self.path, {column: column for column in COLUMNS}, {})

    def held_by_others(self, rater: str) -> set[int]:
        """The units, by their draw, that other raters have on their pages."""
        return {draw for name, (_, draws) in self._holds().items() if name != rater for draw in draws}

    def hold(self, rater: str, draws: Collection[int]) -> None:
        holds = self._holds() | {rater: [time.time() + HELD_S, list(draws)]}
        with suppress(OSError):  # at worst, two raters rate one unit
            self._beside("held").write_text(json.dumps(holds), encoding="utf-8")

    def _holds(self) -> dict[str, list]:
        with suppress(OSError, ValueError):
            holds = json.loads(self._beside("held").read_bytes())
            return {name: hold for name, hold in holds.items() if hold[0] > time.time()}
        return {}

    def _take_in(self, content: bytes) -> None:
        """A spreadsheet that saves what it opened earlier drops the rows written since: put them back."""
        cells, known = self._parse(content), self.cells[self.cells.time != ""]
        lost = known[~known.time.isin(cells.time)]
        if lost.empty or (len(lost) == len(known) and len(cells)):
            self.cells, self._content = cells, content
            return
        statuses = cells.time.map(dict(zip(known.time, known.status, strict=True))).fillna(cells.status)
        self.save(pd.concat([cells.assign(status=statuses), lost], ignore_index=True).fillna(""))
        log.warning("%s had lost %s, now put back. To withdraw a rating, set its status to undone.",
                    self.name, count(len(lost), "row"))  # fmt: skip

    def _read_content(self) -> bytes:
        return read_bytes(self.path) if self.path.exists() else b""

    def _parse(self, content: bytes) -> pd.DataFrame:
        if not content:
            return pd.DataFrame(columns=list(COLUMNS), dtype=object)
        table = read_table(self.path, {})
        cells = table.cells.rename(columns=table.headers).reset_index(drop=True)
        if missing := [column for column in COLUMNS if column not in cells]:
            raise InputError(
                f"{self.name} is not a sheet that review wrote, as it has no column {missing[0]}. It is left as it "
                "is. Give -o another name, and pass any ratings that it holds with --ratings."
            )
        return cells.assign(**{c: with_decimal_points(cells[c].to_numpy(object)) for c in ("start", "end", "label")})

    def _beside(self, suffix: str) -> Path:
        return self._file.with_name(f".{self._file.name}.{suffix}")
