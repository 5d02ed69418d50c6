"""The cache of measures: one SQLite file of checksummed entries, which only its owner can read."""

import logging
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import platformdirs

from weakspeech.errors import InputError

FILE = "measures.sqlite"
KEYS_A_QUERY = 500  # under the 999 parameters that any build of SQLite accepts

log = logging.getLogger("weakspeech")


@dataclass(frozen=True)
class CacheInfo:
    folder: Path
    size_bytes: int


def cache_folder() -> Path:
    return Path(os.environ.get("WEAKSPEECH_CACHE") or platformdirs.user_cache_dir("weakspeech")).expanduser()


def cache_info() -> CacheInfo:
    """Where the cache is, and how large."""
    return CacheInfo(cache_folder(), sum(file.stat().st_size for file in _own_files()))


def clear_cache() -> None:
    """Delete the cache. Other files in its folder stay."""
    try:
        for file in _own_files():
            file.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot clear the cache in {cache_folder()}: {error.strerror}.") from error


def _own_files() -> list[Path]:
    return list(cache_folder().glob(f"{FILE}*"))


class Cache:
    """Bytes by key. A cache that is damaged, full or out of reach costs time, and never changes a result."""

    def __init__(self) -> None:
        self._usable = True

    def get(self, keys: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """Yield the whole entries among `keys`."""
        keys = iter(keys)
        while self._usable and (some := list(islice(keys, KEYS_A_QUERY))):
            rows = []
            with self._connect() as database:
                if database:
                    query = f"SELECT key, value, checksum FROM entries WHERE key IN ({','.join('?' * len(some))})"
                    rows = database.execute(query, some).fetchall()
            for key, value, checksum in rows:
                if isinstance(value, bytes) and checksum == zlib.crc32(value, zlib.crc32(key)):
                    yield key, value

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        rows = [(key, value, zlib.crc32(value, zlib.crc32(key))) for key, value in entries.items()]
        with self._connect() as database:
            if database:
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection | None]:
        database = None
        try:
            if self._usable:
                cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
                if not (cache_folder() / FILE).exists():  # one that is read-only can still be read
                    (cache_folder() / FILE).touch(mode=0o600)
                database = sqlite3.connect(cache_folder() / FILE, timeout=60)
                database.execute("PRAGMA synchronous = OFF")  # the checksums catch what a power cut tears
                database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB, checksum INT)")
        except (OSError, sqlite3.Error) as error:
            self._recover(error, database)
            database = None
        if database is None:
            yield None
            return
        try:
            with closing(database), database:
                yield database
        except sqlite3.Error as error:
            self._recover(error, database)

    def _recover(self, error: Exception, database: sqlite3.Connection | None) -> None:
        if database:
            database.close()
        if type(error) is sqlite3.DatabaseError:  # the file is damaged; its subclasses mean full, locked or read-only
            with suppress(InputError):
                clear_cache()
                log.warning("The cache was damaged, and starts afresh.")
                return
        log.warning("Going on without the cache in %s: %s", cache_folder(), error)
        self._usable = False
