"""Finding the files that a table names, though it was written on another system."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import SEARCHES, abridged, grouped, nearest
from weakspeech.errors import InputError

AUDIO_NAME = re.compile(
    r"\.(wave?|bwf|rf64|w64|flac|aif[fc]?|au|snd|caf|sph|nist|nsp|wv|ape"  # lossless
    r"|mp[23]|mpga|og[ga]|opus|spx|m4[ab]|aac|ac3|3ga|amr|awb|weba|mka|wma|dss|ds2|gsm"  # lossy
    r"|mp4|m4v|mov|3gpp?|3g2|webm|mkv|avi|wmv|mpe?g|mts|m2ts|flv|ogv)\Z",  # video
    re.IGNORECASE,
)
ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
DEEPEST_PATH = 100  # folders; a search goes through each, and by recursion


def is_audio_name(name: str) -> bool:
    return AUDIO_NAME.search(name) is not None


def locate(paths: np.ndarray, origins: np.ndarray, folders: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Each path's absolute file, and the problem of those that have none.

    Relative paths all start from one place: the first of `folders`, or else the working directory, that holds any.
    """
    codes, written = pd.factorize(paths)
    finder, folder = _Finder(), folders[0]
    for base in dict.fromkeys(map(os.path.abspath, [*folders, "."])):
        found = finder.find_all(list(written), base)
        if any(found):
            break
    distinct_files = [file or _joined(folder, path) for file, path in zip(found, written, strict=True)]
    files = np.array(distinct_files, dtype=object)[codes]
    is_missing = np.array([file is None for file in found], dtype=bool)[codes]

    taken = set(found)
    unclaimed = cache(lambda parent: [name for name in names_in(parent) if os.path.join(parent, name) not in taken])
    cases: list[str] = []
    for row in np.flatnonzero(is_missing):
        parent, name = os.path.split(files[row])
        hint = nearest(name, unclaimed(parent)) if len(cases) < SEARCHES else ""
        cases.append(f'{origins[row]}: "{paths[row]}"{hint}')
    problems = grouped("Rows whose file was not found", cases)
    if problems and not any(found):
        raise InputError(
            f"{abridged(problems[0], 3)}\nNo file was found at all. Paths start from {os.path.abspath(folder)}. "
            "If the table holds only names, give the recordings' folder as the data and the table as `ratings=`."
        )
    return files, problems


def names_in(folder: str | os.PathLike[str]) -> list[str]:
    """What a folder holds, or nothing if it cannot be listed."""
    try:
        return sorted(os.listdir(folder))
    except (OSError, ValueError):
        return []


def _joined(base: str, path: str) -> str:
    return os.path.abspath(os.path.join(base, os.path.expanduser(path.replace("\\", "/"))))


class _Finder:
    """Lists each folder once."""

    def __init__(self) -> None:
        self.entries = cache(self._entries)
        self.resolve = cache(self._resolve)

    def find_all(self, paths: list[str], base: str) -> list[str | None]:
        found = [self._file(_joined(base, path)) for path in paths]
        moved = {at: self._moved(paths[at], base) for at, file in enumerate(found) if file is None}
        claims = Counter([*found, *moved.values()])  # A/1.wav and B/1.wav must not both become 1.wav
        return [file or (moved[at] if claims[moved[at]] == 1 else None) for at, file in enumerate(found)]

    def _file(self, path: str) -> str | None:
        if os.path.isfile(path):
            return path
        resolved = self.resolve(path) if path.count(os.sep) < DEEPEST_PATH else None
        return resolved if resolved and os.path.isfile(resolved) else None

    def _moved(self, path: str, base: str) -> str | None:
        """The file of an absolute path from another computer: the longest end of it that exists beside the table."""
        path = path.replace("\\", "/")
        if not ABSOLUTE.match(path) or os.path.isdir(os.path.dirname(path)):
            return None
        parts = path.split("/")[1:][-DEEPEST_PATH:]
        for first in range(len(parts)):
            if file := self._file(_joined(base, "/".join(parts[first:]))):
                return file
        return None

    def _resolve(self, path: str) -> str | None:
        """The one path that differs from this only in case, Unicode form or a left-out audio suffix."""
        parent, name = os.path.split(path)
        if os.path.exists(path):
            return path
        folder = self.resolve(parent) if name else None
        matches = self.entries(folder).get(fold(name), []) if folder else []
        return os.path.join(folder, matches[0]) if folder and len(matches) == 1 else None

    def _entries(self, folder: str) -> dict[str, list[str]]:
        entries = defaultdict(list)
        for name in names_in(folder):
            entries[fold(name)].append(name)
            if is_audio_name(name):
                entries[fold(os.path.splitext(name)[0])].append(name)
        return entries
