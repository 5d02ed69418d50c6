"""A Kaldi data directory."""

from pathlib import Path

import numpy as np
import pandas as pd

from weakspeech.corpus.layouts.listing import Listing
from weakspeech.corpus.layouts.locate import locate
from weakspeech.corpus.tables.tables import decode, read_bytes
from weakspeech.corpus.wording import abridged, grouped
from weakspeech.errors import InputError

COLUMN_NAMES = {"spk": "speaker", "gender": "sex"}
DERIVED = {"spk2utt", "utt2dur", "utt2num_frames", "utt2uniq"}


def list_kaldi(folder: Path) -> Listing:
    """One clip for each utterance. Every `utt2NAME` and `spk2NAME` file gives the column NAME, `utt2label` too."""
    sources: list[str] = []

    def entries(name: str) -> dict[str, tuple[str, str]]:
        """Each id's value and origin."""
        path, found = folder / name, {}
        if path.is_file():
            sources.append(str(path))
            for number, line in enumerate(decode(read_bytes(path), str(path)).split("\n"), 1):
                if words := line.split(maxsplit=1):
                    if words[0] in found:
                        raise InputError(f'{path}, line {number}: "{words[0]}" is listed twice. Keep one line.')
                    found[words[0]] = ("".join(words[1:]).strip(), f"{path}, line {number}")
        return found

    recordings = entries("wav.scp")
    commands = [f'{origin}: "{name}"' for name, (source, origin) in recordings.items() if source.endswith("|")]
    if commands:
        headline = "Sources that are shell commands, which are never run. Write each one's audio file in its place"
        raise InputError(abridged(grouped(headline, commands)[0], 5))

    rows = [{"path": path, "utterance": name, "origin": origin} for name, (path, origin) in recordings.items()]
    if segments := entries("segments"):
        rows = [_segment(name, *segment, recordings) for name, segment in segments.items()]
    if not rows:
        raise InputError(f"{folder / 'wav.scp'} lists no recordings.")
    cells = pd.DataFrame(rows, dtype=object)
    origins = cells.pop("origin").to_numpy(object)

    for path in [*sorted(folder.glob("utt2*")), folder / "text", *sorted(folder.glob("spk2*"))]:
        ids = "speaker" if path.name.startswith("spk2") else "utterance"
        column = path.name.removeprefix("utt2").removeprefix("spk2")
        column = COLUMN_NAMES.get(column, column)
        if path.name not in DERIVED and column not in cells and ids in cells and (values := entries(path.name)):
            cells[column] = [values.get(name, ("",))[0] for name in cells[ids]]
    if "speaker" in cells and len(cells) > 1 and (cells.speaker == cells.utterance).all():
        cells["speaker"] = ""  # Kaldi's way to say that the speakers are unknown

    root = folder.absolute()  # a recipe's paths start from one of the folders above
    files, problems = locate(np.array(cells.path), origins, [str(base) for base in [root, *root.parents[:3]]])
    return Listing(cells, files, origins, sources, problems)


def _segment(name: str, value: str, origin: str, recordings: dict[str, tuple[str, str]]) -> dict[str, str]:
    words = value.split()
    if len(words) != 3 or words[0] not in recordings:
        raise InputError(f'{origin}: expected a recording of wav.scp, a start and an end, but found "{value[:80]}".')
    path, end = recordings[words[0]][0], "" if words[2] in ("-1", "-1.0") else words[2]
    return {"path": path, "start": words[1], "end": end, "utterance": name, "origin": origin}
