"""Which recordings a rating sheet's id stands for: a file, a speaker, a folder or the start of a name."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import TypeVar

import numpy as np

from weakspeech.corpus.layouts.locate import AUDIO_NAME
from weakspeech.corpus.tables.values import fold

Key = TypeVar("Key", bound=Hashable)
RUN = re.compile(r"[^\W\d_]+|\d+|.", re.DOTALL)  # letters, digits, or one other character
FOLDERS_SEARCHED = 3  # as in speaker/visit/task/1.wav


def plain(path: str) -> str:
    """A path without what differs between systems and copies: case, Unicode form, slashes and the audio suffix."""
    return AUDIO_NAME.sub("", fold(path).replace("\\", "/")).removeprefix("./")


def unpadded(name: str) -> str:
    """As a spreadsheet saves it: 7 for 007."""
    return re.sub(r"^0+(?=\d+$)", "", fold(name))


def starts(name: str) -> Iterator[str]:
    """The starts of a name, longest first, that split no word or number: "P1" starts "P1_a", and not "P10"."""
    return (name[: run.start()] for run in reversed(list(RUN.finditer(name))) if run.start())


def positions(keys: Iterable[Key]) -> dict[Key, list[int]]:
    """Where each key stands."""
    found = defaultdict(list)
    for at, name in enumerate(keys):
        found[name].append(at)
    return dict(found)


class NameIndex:
    """Finds clips by name. Each index is built when it is first needed."""

    def __init__(self, paths: np.ndarray, files: np.ndarray, speakers: np.ndarray) -> None:
        self.files, self.speakers = files, speakers
        self.by_path, self.by_file = positions(paths), positions(files)
        self.by_speaker = positions(map(fold, speakers))

    @cached_property
    def parts(self) -> list[list[str]]:
        return [plain(file).split("/") for file in self.files]

    @cached_property
    def by_stem(self) -> dict[str, list[int]]:
        return positions(parts[-1] for parts in self.parts)

    @cached_property
    def by_tail(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for at, parts in enumerate(self.parts):
            for depth in range(1, len(parts) + 1):
                found["/".join(parts[-depth:])].append(at)
        return dict(found)

    @cached_property
    def root_depth(self) -> int:
        return _shared_folders(self.parts)

    def of_files(self, names: Collection[str], folder: str) -> dict[str, list[int]]:
        """The clips of the files that each path names: from `folder`, as the corpus wrote it, or by its end."""
        found = {}
        for name in names:
            file = os.path.abspath(os.path.join(folder, name.replace("\\", "/")))
            if exact := self.by_file.get(file) or self.by_path.get(name):
                found[name] = exact
            elif os.path.isfile(file):  # a link to a recording of this corpus, or a recording outside it
                found[name] = self._same_file(file, name)
        parts = {name: plain(name).split("/") for name in names if name not in found}
        shared = _shared_folders([parts for parts in parts.values() if len(parts) > 1])
        return found | {name: self._by_end(parts[name], shared) for name in parts}

    def _by_end(self, parts: list[str], shared: int) -> list[int]:
        """A moved tree may have another root, but B/1.wav is never A/1.wav: the folders below the root must agree."""
        for dropped in range(min(shared + 1, len(parts))):
            tail = parts[dropped:]
            clips = self.by_tail.get("/".join(tail), [])
            if not clips:
                continue
            depth_below_root = len(self.parts[clips[0]]) - self.root_depth
            if not dropped or len(tail) >= depth_below_root:
                return clips
        return []

    def _same_file(self, file: str, name: str) -> list[int]:
        namesakes = self.by_stem.get(plain(name).rpartition("/")[2], [])
        return [at for at in namesakes if os.path.isfile(self.files[at]) and os.path.samefile(self.files[at], file)]

    def of_ids(self, ids: Sequence[str], *, whole: bool) -> tuple[dict[str, list[int]], dict[int, str]]:
        """The clips in a folder called by an id, or whose name starts with one (or, with `whole`, is one).

        Also gives, for the other clips, the part of their path that is shaped and placed like those ids.
        """
        wanted = {plain(name): name for name in ids}
        found = defaultdict(list)
        places = set()  # where in a path the ids stand, and their shapes
        unmatched = []
        for at, parts in enumerate(self.parts if ids else []):
            for depth, name in self._candidates(parts, whole):
                if name in wanted:
                    found[wanted[name]].append(at)
                    places.add((depth, _shape(name)))
                    break
            else:
                unmatched.append(at)
        similar = {}
        for at in unmatched if places else []:
            for depth, name in self._candidates(self.parts[at], whole):
                if (depth, _shape(name)) in places:
                    written = self.files[at].split(os.sep)[-1 - depth][: len(name)]
                    similar[at] = written if fold(written) == name else name
                    break
        return dict(found), similar

    @staticmethod
    def _candidates(parts: list[str], whole: bool) -> Iterator[tuple[int, str]]:
        """What in a path may be an id, with its depth: the starts of the name at 0, and then the folders above."""
        *folders, stem = parts
        if whole:
            yield 0, stem
        yield from ((0, start) for start in starts(stem))
        yield from enumerate(reversed(folders[-FOLDERS_SEARCHED:]), 1)


def _shared_folders(paths: list[list[str]]) -> int:
    """How many leading folders the paths have in common."""
    levels = zip(*(parts[:-1] for parts in paths), strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def _shape(name: str) -> str:
    """The pattern of letters and numbers: a0_a for PT001_vowel."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", name))


def are_people(ids: Iterable[str]) -> bool:
    """False where ids such as P01_pre and P01_post look like recordings of one person."""
    numbered_starts = [re.match(r"[^\W\d_]*[ _-]?\d+(?=\D)", name) for name in set(map(fold, ids))]
    heads = [start[0] for start in numbered_starts if start]
    return len(set(heads)) == len(heads)
