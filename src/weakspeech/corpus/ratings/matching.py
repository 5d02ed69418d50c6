"""Which clips each row of a rating sheet covers, and what the sheet tells of their speakers."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.names import Names, name_people, plain, positions
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.times import in_seconds, parse_times
from weakspeech.corpus.tables.values import fold, to_number
from weakspeech.corpus.wording import SEARCHES, abridged, count, grouped, nearest, quoted
from weakspeech.errors import InputError


@dataclass(eq=False)
class Match:
    clips: list[tuple[int, ...]]  # for each row of the sheet; empty where it matches nothing
    speakers: np.ndarray  # for each clip, with those that the sheet has named
    problems: list[str]
    assumptions: list[str]


def match_rows(corpus: Corpus, sheet: Table, key: str) -> Match:
    """Find each row's clips by its `key` column, and narrow them by its speaker, times, visit and task."""
    speakers = corpus.clips.speaker.to_numpy(object).copy()
    names = Names(corpus.clips.path.to_numpy(object), corpus.files, speakers)
    ids = np.where(sheet[key] == "", sheet["speaker"], sheet[key])
    of_people = (sheet[key] == "") | (key == "speaker")

    files = names.of_files(set(ids[~of_people]), sheet.folder)
    if key not in ("path", "speaker") and key in corpus.clips:  # such as a Kaldi directory's utterance
        by_id = positions(corpus.clips[key])
        files.update({name: by_id[name] for name in files if name in by_id})
    groups = {name: names.by_speaker.get(fold(name), []) for name in set(ids) - {""} if not files.get(name)}
    loose = [name for name in dict.fromkeys(ids) if groups.get(name) == []]
    by_name, alike = names.of_ids(loose, whole=key == "speaker")
    if key == "speaker":  # the corpus's own speakers outrank a likeness of names
        by_name = {name: [at for at in clips if _may_be(speakers[at], name)] for name, clips in by_name.items()}
    spellings = {plain(name): clips for name, clips in by_name.items()}
    groups.update({name: spellings.get(plain(name), []) for name in loose})

    if by_name and (key == "speaker" or ("speaker" not in sheet and name_people(by_name))):
        for name, clips in by_name.items():
            speakers[clips] = np.where(speakers[clips] == "", name, speakers[clips])
        guessed = {at: name for at, name in alike.items() if not speakers[at]}
        speakers[list(guessed)] = list(guessed.values())

    narrow = _Narrowing(corpus, sheet)
    rows = [narrow(row, files.get(name) or groups.get(name, []), bool(files.get(name))) for row, name in enumerate(ids)]
    assumptions = [
        f'Speakers are taken from the ids in {sheet.name}, such as "{speakers[at]}" for '
        f'"{Path(corpus.files[at]).name}". If one person has several ids, give a `pattern=`.'
        for at in np.flatnonzero(speakers != corpus.clips.speaker)[:1]
        if key != "speaker"
    ]
    return Match(rows, speakers, _unmatched(corpus, sheet, ids, rows, speakers), assumptions)


class _Narrowing:
    """Keeps, of the clips that a row's id names, those that agree with its other cells."""

    def __init__(self, corpus: Corpus, sheet: Table) -> None:
        self.corpus, self.sheet = corpus, sheet
        self.wanted: dict[str, list[str]] = {}
        self.known: dict[str, list[str]] = {}
        for column in ("start", "end"):
            if column in (timed := in_seconds(sheet)):
                self.wanted[column] = [_instant(time) for time in parse_times(timed[column], timed.where(column))]
                self.known[column] = [_instant(time) for time in corpus.clips[column]]
        if "channel" in sheet and corpus.clips.channel.notna().any():
            self.wanted["channel"] = [_instant(to_number(cell)) for cell in sheet["channel"]]
            self.known["channel"] = [_instant(channel) for channel in corpus.clips.channel]
        for column in ("visit", "task"):
            if column in sheet and (corpus.clips[column] != "").any():
                self.wanted[column] = [_unpadded(cell) for cell in sheet[column]]
                self.known[column] = [_unpadded(cell) for cell in corpus.clips[column]]
        self.speakers, self.said_speakers = corpus.clips.speaker.to_numpy(object), sheet["speaker"]
        self.indexes: dict[tuple[int, tuple[str, ...]], dict[str, list[int]]] = {}

    def __call__(self, row: int, clips: list[int], by_file: bool) -> tuple[int, ...]:
        columns = tuple(c for c in self.wanted if self.wanted[c][row] and not (by_file and c in ("visit", "task")))
        if clips and columns:
            if (id(clips), columns) not in self.indexes:
                keys = ("\n".join(self.known[column][at] for column in columns) for at in clips)
                self.indexes[id(clips), columns] = positions(keys)
            kept = self.indexes[id(clips), columns].get("\n".join(self.wanted[c][row] for c in columns), [])
            clips = [clips[at] for at in kept]
        if by_file and len(clips) > 1:
            clips = self._tell_apart(row, clips)
        return tuple(clips)

    def _tell_apart(self, row: int, clips: list[int]) -> list[int]:
        """Choose among a name's clips by the row's visit and task, and among its files by the row's speaker."""
        for column in {"visit", "task"} & set(self.wanted):
            clips = [at for at in clips if self.known[column][at] == self.wanted[column][row]] or clips
        files = self.corpus.files
        if (speaker := fold(self.said_speakers[row])) and files[clips[0]] != files[clips[-1]]:
            clips = [at for at in clips if speaker in (fold(self.speakers[at]), *plain(files[at]).split("/"))]
        if len(set(files[clips])) > 1:
            raise InputError(
                f"{self.sheet.name}, row {self.sheet.cells.index[row]}: the name fits several files: "
                f"{quoted(dict.fromkeys(self.corpus.clips.path.iloc[clips]), 3)}. Write more of the path."
            )
        return clips


def _may_be(speaker: str, name: str) -> bool:
    """Whether a clip's speaker is unknown, or is `name` after a standard corpus's prefix."""
    return not speaker or fold(speaker).endswith(f"-{fold(name)}")


def _unpadded(name: str) -> str:
    """As a spreadsheet saves it: 7 for 007."""
    return re.sub(r"^0+(?=\d+$)", "", fold(name))


def _instant(seconds: float) -> str:
    return "" if math.isnan(seconds) else f"{seconds:.3f}"


def _unmatched(
    corpus: Corpus, sheet: Table, ids: np.ndarray, clips: list[tuple[int, ...]], speakers: np.ndarray
) -> list[str]:
    missing = [row for row, found in enumerate(clips) if not found]
    if not missing:
        return []
    free = sorted(set(range(len(corpus))).difference(*set(clips))) or range(len(corpus))
    candidates = list(
        dict.fromkeys([*(file.rpartition("/")[2] for file in corpus.clips.path.iloc[free]), *speakers[free]])
    )
    details = [column for column in ("start", "end", "visit", "task") if column in sheet]
    padded = {_unpadded(name): name for name in speakers[free] if _unpadded(name) != fold(name)}
    cases: list[str] = []
    for row in missing:
        detail = "".join(f", {column} {cell}" for column in details if (cell := sheet.cells[column].iloc[row]))
        name = ids[row].replace("\\", "/").rpartition("/")[2]
        hint = nearest(name, candidates, by_start=True) if name and len(cases) < SEARCHES else ""
        if name in padded:
            hint = f' (nearest: "{padded[name]}". A spreadsheet drops such zeros, unless the column is text)'
        cases.append(f'row {sheet.cells.index[row]}: "{ids[row]}"{detail}{hint}')
    problems = grouped(f"Rows of {sheet.name} that match no recording", cases)
    if len(missing) == len(clips):
        raise InputError(
            f"{abridged(problems[0], 3)}\nNone matches the {count(len(corpus), 'clip')} of {corpus.name}, such as "
            f'"{corpus.clips.path.iloc[0]}". '
            "Key the sheet by speaker, by file name or by the start of it."
        )
    return problems
