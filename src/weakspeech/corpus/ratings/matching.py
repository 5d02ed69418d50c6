"""Which clips each row of a rating sheet names, and what the sheet tells of their speakers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.names import NameIndex, are_people, plain, positions, unpadded
from weakspeech.corpus.ratings.row_filter import RowFilter
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import SEARCHES, abridged, count, grouped, nearest
from weakspeech.errors import InputError

ClipsById = dict[str, list[int]]


@dataclass(eq=False)
class Match:
    clips: list[tuple[int, ...]]  # for each row of the sheet; empty where it matches nothing
    speakers: np.ndarray  # for each clip, with those that the sheet has named
    problems: list[str]
    assumptions: list[str]


def match_rows(corpus: Corpus, sheet: Table, id_column: str) -> Match:
    """Find each row's clips by its id, and narrow them by its speaker, times, visit and task.

    An id is tried as a file, then as a speaker, and last as a folder or the start of a file's name.
    """
    speakers = corpus.clips.speaker.to_numpy(object)
    index = NameIndex(corpus.clips.path.to_numpy(object), corpus.files, speakers)
    has_id = sheet[id_column] != ""
    ids = np.where(has_id, sheet[id_column], sheet["speaker"])
    are_speakers = id_column == "speaker"

    by_file = {} if are_speakers else _clips_of_files(corpus, index, sheet, id_column)
    other_ids = [name for name in dict.fromkeys(ids) if name and not by_file.get(name)]
    by_group = {name: index.by_speaker.get(fold(name), []) for name in other_ids}

    unknown_ids = [name for name in other_ids if not by_group[name]]
    by_start, similar_starts = index.of_ids(unknown_ids, whole=are_speakers)
    if are_speakers:  # the corpus's own speakers outrank a likeness of names
        by_start = {name: [at for at in clips if _may_be(speakers[at], name)] for name, clips in by_start.items()}
    by_plain_start = {plain(name): clips for name, clips in by_start.items()}
    by_group |= {name: by_plain_start.get(plain(name), []) for name in unknown_ids}
    if by_start and (are_speakers or ("speaker" not in sheet and are_people(by_start))):
        speakers = _with_speakers(speakers, by_start, similar_starts)

    row_filter = RowFilter(corpus, sheet)
    rows = [
        row_filter.of_file(row, by_file[name])
        if by_file.get(name)
        else row_filter.of_group(row, by_group.get(name, []))
        for row, name in enumerate(ids)
    ]
    assumptions = [] if are_speakers else _assumed_speakers(corpus, sheet, speakers)
    return Match(rows, speakers, _unmatched(corpus, sheet, ids, rows, speakers), assumptions)


def _clips_of_files(corpus: Corpus, index: NameIndex, sheet: Table, id_column: str) -> ClipsById:
    ids = set(sheet[id_column]) - {""}
    found = index.of_files(ids, sheet.folder)
    if id_column != "path" and id_column in corpus.clips:  # such as a Kaldi directory's utterance
        by_column = positions(corpus.text(id_column))
        found |= {name: by_column[name] for name in ids if name in by_column}
    return found


def _may_be(speaker: str, name: str) -> bool:
    """Whether a clip's speaker is unknown, or is `name` after a standard corpus's prefix."""
    return not speaker or fold(speaker).endswith(f"-{fold(name)}")


def _with_speakers(speakers: np.ndarray, by_start: ClipsById, similar_starts: dict[int, str]) -> np.ndarray:
    """Each clip with no speaker gets the id that starts its name, or else the part that is shaped like one."""
    named = similar_starts | {clip: name for name, clips in by_start.items() for clip in clips}
    return np.array([speaker or named.get(clip, "") for clip, speaker in enumerate(speakers)], dtype=object)


def _assumed_speakers(corpus: Corpus, sheet: Table, speakers: np.ndarray) -> list[str]:
    changed = np.flatnonzero(speakers != corpus.clips.speaker)
    if not len(changed):
        return []
    example = f'"{speakers[changed[0]]}" for "{Path(corpus.files[changed[0]]).name}"'
    return [
        f"Speakers are taken from the ids in {sheet.name}, such as {example}. "
        "If one person has several ids, give a `pattern=`."
    ]


def _unmatched(
    corpus: Corpus, sheet: Table, ids: np.ndarray, clips: list[tuple[int, ...]], speakers: np.ndarray
) -> list[str]:
    """The rows that match no recording, each with the nearest name. It is an error if none matches."""
    missing = [row for row, found in enumerate(clips) if not found]
    if not missing:
        return []
    unclaimed = sorted(set(range(len(corpus))).difference(*set(clips))) or range(len(corpus))
    file_names = [path.rpartition("/")[2] for path in corpus.clips.path.iloc[unclaimed]]
    candidates = list(dict.fromkeys([*file_names, *speakers[unclaimed]]))
    padded = {unpadded(name): name for name in speakers[unclaimed] if unpadded(name) != fold(name)}
    details = {column: sheet[column] for column in ("start", "end", "visit", "task") if column in sheet}

    first_rows: dict[tuple[str, str], int] = {}  # a long sheet repeats an id for each rater and dimension
    for row in missing:
        detail = "".join(f", {column} {cells[row]}" for column, cells in details.items() if cells[row])
        first_rows.setdefault((ids[row], detail), row)
    cases: list[str] = []
    for (written, detail), row in first_rows.items():
        name = written.replace("\\", "/").rpartition("/")[2]
        hint = nearest(name, candidates, by_start=True) if name and len(cases) < SEARCHES else ""
        if name in padded:
            hint = f' (nearest: "{padded[name]}". A spreadsheet drops such zeros, unless the column is text)'
        cases.append(f'row {sheet.cells.index[row]}: "{written}"{detail}{hint}')

    problems = grouped(f"Rows of {sheet.name} that match no recording", cases)
    if len(missing) == len(clips):
        raise InputError(
            f"{abridged(problems[0], 3)}\nNone matches the {count(len(corpus), 'clip')} of {corpus.name}, such as "
            f'"{corpus.clips.path.iloc[0]}". Key the sheet by speaker, by file name or by the start of it.'
        )
    return problems
