"""A Kaldi data directory."""

import io
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from weakspeech.corpus.layouts.listing import Listing
from weakspeech.corpus.layouts.locate import locate
from weakspeech.corpus.tables.header import INVISIBLE
from weakspeech.corpus.tables.text import read_text
from weakspeech.corpus.tables.values import to_number
from weakspeech.corpus.wording import abridged, grouped
from weakspeech.errors import InputError

COLUMN_NAMES = {"spk": "speaker", "gender": "sex"}
DERIVED = {"spk2utt", "utt2dur", "utt2num_frames", "utt2uniq", "reco2dur", "reco2num_frames", "reco2file_and_channel"}
# The files that add a column, and the column that their ids come from. utt2spk must be read before any spk2 file.
ID_COLUMNS = {"utt2*": "utterance", "text": "utterance", "reco2*": "recording", "spk2*": "speaker"}
TO_THE_END = -1  # as a segment's end
RECIPE_DEPTH = 3  # a recipe's paths start from a folder up to this far above its data directory


class _Entry(NamedTuple):
    value: str
    origin: str


def list_kaldi(folder: Path) -> Listing:
    """One clip for each utterance. Every `utt2NAME`, `reco2NAME` and `spk2NAME` file gives the column NAME."""
    cells = _utterances(folder)
    origins = cells.pop("origin").to_numpy(object)
    sources = [path for path in (folder / "wav.scp", folder / "segments") if path.is_file()]
    for names, ids in ID_COLUMNS.items():
        for path in sorted(folder.glob(names)):
            if path.name in DERIVED or ids not in cells or not (entries := _entries(path)):
                continue
            name = path.name.removeprefix(names.removesuffix("*")) or path.name
            name = COLUMN_NAMES.get(name, name)
            column = path.name if name in cells else name
            cells[column] = [entries[own].value if own in entries else "" for own in cells[ids]]
            sources.append(path)
    if "speaker" in cells and len(cells) > 1 and (cells.speaker == cells.utterance).all():
        cells["speaker"] = ""  # Kaldi's way to say that the speakers are unknown

    root = folder.absolute()
    bases = [str(base) for base in [root, *root.parents[:RECIPE_DEPTH]]]
    files, problems = locate(cells.path.to_numpy(object), origins, bases)
    return Listing(cells.drop(columns="recording"), files, origins, list(map(str, sources)), problems)


def _entries(path: Path) -> dict[str, _Entry]:
    """What follows each id of a Kaldi table. A file that is not there is empty."""
    entries: dict[str, _Entry] = {}
    lines = io.StringIO(read_text(path) if path.is_file() else "", newline=None)
    for number, line in enumerate(lines, 1):
        if words := line.strip(INVISIBLE).split(maxsplit=1):
            if words[0] in entries:
                raise InputError(f'{path}, line {number}: "{words[0]}" is listed twice. Keep one line.')
            entries[words[0]] = _Entry("".join(words[1:]), f"{path}, line {number}")
    return entries


def _utterances(folder: Path) -> pd.DataFrame:
    recordings = _entries(folder / "wav.scp")
    if not recordings:
        raise InputError(f"{folder / 'wav.scp'} lists no recordings.")
    commands = [f'{origin}: "{name}"' for name, (source, origin) in recordings.items() if source.endswith("|")]
    if commands:
        headline = "Sources that are shell commands, which are never run. Write each one's audio file in its place"
        raise InputError(abridged(grouped(headline, commands)[0], 5))

    if segments := _entries(folder / "segments"):
        rows = [_segment(name, segment, recordings) for name, segment in segments.items()]
    else:
        rows = [
            {"path": path, "utterance": name, "recording": name, "origin": origin}
            for name, (path, origin) in recordings.items()
        ]
    return pd.DataFrame(rows, dtype=object).fillna("")


def _segment(name: str, segment: _Entry, recordings: dict[str, _Entry]) -> dict[str, str]:
    words = segment.value.split()
    has_channel = len(words) == 4 and words[3].isdecimal()
    if not (len(words) == 3 or has_channel) or words[0] not in recordings:
        raise InputError(
            f'{segment.origin}: expected a recording of wav.scp, a start and an end, but found "{segment.value[:80]}".'
        )
    recording, start, end = words[:3]
    row = {"path": recordings[recording].value, "start": start, "end": "" if to_number(end) == TO_THE_END else end}
    if has_channel:
        row["channel"] = str(int(words[3]) + 1)  # Kaldi counts from 0
    return {**row, "utterance": name, "recording": recording, "origin": segment.origin}
