"""The journal of the rating page's sheet: a hidden copy, from which an older copy of the sheet is made whole again.

A spreadsheet saves what it opened. That drops the answers given since, and revives those withdrawn since.
"""

import logging
import os
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
from filelock import BaseFileLock, FileLock

from weakspeech.corpus.tables.tables import Table, TableSource, read_table
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.tables.writing import write_table
from weakspeech.corpus.wording import count
from weakspeech.errors import InputError
from weakspeech.files import atomic

LOCK_WAIT_S = 10  # a save holds the lock for some milliseconds
WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH

log = logging.getLogger("weakspeech")


def hidden_file(sheet: Path, suffix: str) -> Path:
    """A file that belongs to the sheet, and lies beside it."""
    target = sheet.resolve()
    return target.with_name(f".{target.name}.{suffix}")


def sheet_lock(sheet: Path) -> BaseFileLock:
    """Keeps other commands from writing the sheet. The lock's file is empty, so every account may open it."""
    return FileLock(hidden_file(sheet, "journal.lock"), timeout=LOCK_WAIT_S, mode=0o666)


def read_journalled(source: TableSource, chosen: Mapping[str, str]) -> Table:
    """`read_table`, after putting back whatever the rating page's sheet has lost."""
    if not isinstance(source, str | os.PathLike) or not hidden_file(Path(source), "journal").exists():
        return read_table(source, chosen)
    sheet = Path(source)
    with suppress(OSError, InputError), sheet_lock(sheet):  # a sheet that cannot be written is mended in memory
        repair_sheet(sheet)

    journal = read_cells(hidden_file(sheet, "journal"))  # first, as a running server writes it last
    table = read_table(source, chosen)
    cells = table.cells.rename(columns=table.headers)
    mended = _mend(cells, journal)
    if mended is cells:
        return table
    log.warning("%s is an older copy, and cannot be written. It is read with the later answers put back.", source)
    roles = {header: column for column, header in table.headers.items()}
    return replace(table, cells=mended.rename(columns=roles))


def repair_sheet(sheet: Path) -> pd.DataFrame:
    """Bring the sheet and its journal into agreement, and return the cells. Call it under the sheet's lock."""
    cells, journal = read_cells(sheet), read_cells(hidden_file(sheet, "journal"))
    mended = _mend(cells, journal)
    if mended is not cells:
        write_sheet(mended, sheet)
        log.warning(
            "%s was replaced by an older copy. Its later answers (%s) and withdrawals are put back. "
            "To withdraw an answer, set its status to undone.",
            *(sheet.name, count(len(mended) - len(cells), "row")),
        )
    elif len(cells.columns) and not cells.equals(journal):  # the user's own changes
        _write_journal(sheet)
    return mended


def read_cells(path: Path) -> pd.DataFrame:
    """A table's text, under its headers as written. A file that is missing or empty has no columns."""
    if not path.exists() or not path.stat().st_size:
        return pd.DataFrame()
    table = read_table(path, {})
    return table.cells.rename(columns=table.headers)


def write_sheet(cells: pd.DataFrame, sheet: Path) -> None:
    """Replace the sheet and then its journal. Returns only once both would survive a power cut."""
    refuse_read_only(sheet)
    before = sheet.stat() if sheet.exists() else None
    write_table(cells, sheet)
    if before:
        _set_access(sheet, before)
    _write_journal(sheet)
    with suppress(OSError):  # Windows and some network drives cannot sync a folder
        folder = os.open(sheet.resolve().parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def refuse_read_only(sheet: Path) -> None:
    """A sheet that nobody may write was locked on purpose. One that only its owner may write is merely another's."""
    if sheet.exists() and not sheet.stat().st_mode & WRITE_BITS:
        raise InputError(f"{sheet.name} is read-only. Make it writable, or start another sheet.")


def answer_times(cells: pd.DataFrame) -> pd.Series:
    """When each row was answered. NaT for one that was typed in by hand, with no time or another kind of time."""
    dated = cells.time.where(cells.time.str.match(r"\d{4}-"))  # pandas would read "today" as now
    return pd.to_datetime(dated, format="ISO8601", utc=True, errors="coerce")


def _write_journal(sheet: Path) -> None:
    journal = hidden_file(sheet, "journal")
    with atomic(journal) as partial:
        shutil.copy(sheet, partial)
        partial.chmod(partial.stat().st_mode | stat.S_IWUSR)
    _set_access(journal, sheet.stat())


def _set_access(path: Path, model: os.stat_result) -> None:
    """Open a file to the same people as the `model`. A new file would be in the group of the account that wrote it."""
    with suppress(OSError, AttributeError):  # Windows and some network drives have no groups
        path.chmod(stat.S_IMODE(model.st_mode) | stat.S_IWUSR)
        os.chown(path, -1, model.st_gid)


def _mend(cells: pd.DataFrame, journal: pd.DataFrame) -> pd.DataFrame:
    """The sheet with the journal's later answers and withdrawals, or `cells` itself where it lacks none."""
    if cells.columns.empty and len(journal):
        return journal
    found, recorded = cells.rename(columns=fold), journal.rename(columns=fold)
    if not all(table.columns.is_unique and {"time", "status"} <= set(table) for table in (found, recorded)):
        return cells
    times = answer_times(recorded).dropna()
    shared_times = times[times.isin(answer_times(found))]
    if shared_times.empty:  # another sheet has taken this one's name
        return cells

    # An older copy lacks only the last answers. A row that is missing before those was deleted on purpose.
    lost = recorded.loc[times.index[times > shared_times.max()]]
    status, recorded_status = found.status.map(fold), _recorded_statuses(found, recorded.loc[times.index])
    revived = (recorded_status == "undone") & (status != "undone")
    if lost.empty and not revived.any():
        return cells

    standing = ["rated", "replaced"]  # a second listen, and its undoing, move an earlier row between these
    outdated = revived | (recorded_status.isin(standing) & status.isin(standing))
    found["status"] = found.status.mask(outdated, recorded_status)
    next_row = found.index[-1] + 1
    whole = pd.concat([found, lost.set_axis(range(next_row, next_row + len(lost)))]).fillna("")
    return whole.rename(columns={fold(header): header for header in [*journal, *cells]})


def _recorded_statuses(cells: pd.DataFrame, journal: pd.DataFrame) -> pd.Series:
    """The status that the journal has for each row of the sheet, or ""."""
    by_key = dict(zip(_row_keys(journal), journal.status.map(fold), strict=True))
    return pd.Series([by_key.get(key, "") for key in _row_keys(cells)], index=cells.index)


def _row_keys(cells: pd.DataFrame) -> list[tuple[pd.Timestamp, str]]:
    """The rows of one answer share their time, and differ in their dimension."""
    dimensions = cells["dimension"] if "dimension" in cells else [""] * len(cells)
    return list(zip(answer_times(cells), dimensions, strict=True))
