"""Writing stretches as Praat TextGrids, in the long text format."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from weakspeech.corpus.audio.waveform import Waveform
from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.values import fold
from weakspeech.errors import InputError
from weakspeech.features.segmentation.messages import warn_of
from weakspeech.files import atomic

TIER = "task"

Interval = tuple[float, float, str]


def write_textgrids(stretches: Corpus, durations_s: Mapping[str, float], folder: Path) -> None:
    """Write a TextGrid for each file of `durations_s`. One that is already there may have been mended, and stays."""
    intervals: dict[str, list[Interval]] = {file: [] for file in durations_s}
    rows = stretches.clips[["start", "end", "task"]].itertuples(index=False)
    for file, (start, end, task) in zip(stretches.files, rows, strict=True):
        if file in intervals and start < end:
            intervals[file].append((start, end, task))

    kept = []
    for file, name in _names(list(intervals)).items():
        target = folder / name
        text = as_textgrid(intervals[file], durations_s[file]).encode()
        if target.exists():
            kept += [str(target)] if not target.is_file() or target.read_bytes() != text else []
            continue
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {target.parent}: {error.strerror}.") from error
        with atomic(target) as partial:
            partial.write_bytes(text)
    warn_of("TextGrids that differ from what was found, and are kept as they are. Delete one to write it anew", kept)


def _names(files: list[str]) -> dict[str, Path]:
    """Each TextGrid is named as its recording is. If any two share a name, all keep the folders that part them."""
    paths = {file: Path(file.partition("/")[2] if isinstance(file, Waveform) else file) for file in files}
    if len({fold(path.stem) for path in paths.values()}) == len(paths):
        return {file: Path(f"{path.stem}.TextGrid") for file, path in paths.items()}
    top = os.path.commonpath([path.parent.absolute() for path in paths.values()])
    names = {file: path.absolute().relative_to(top).with_suffix(".TextGrid") for file, path in paths.items()}
    name, uses = Counter(fold(str(name)) for name in names.values()).most_common(1)[0]
    if uses > 1:
        raise InputError(f"{uses} recordings in one folder would share the TextGrid {name}. Give each its own name.")
    return names


def as_textgrid(labelled: list[Interval], duration_s: float) -> str:
    """One tier, whose intervals cover the whole time, as Praat requires. Of two that overlap, the first stays."""
    intervals: list[Interval] = []
    time = 0.0
    for start, end, label in sorted(labelled):
        if start >= time:
            intervals += [(time, start, "")] if start > time else []
            intervals.append((start, end, label))
            time = end
    if time < duration_s:
        intervals.append((time, duration_s, ""))

    end_s = intervals[-1][1]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {end_s}"]
    lines += ["tiers? <exists>", "size = 1", "item []:", "    item [1]:", '        class = "IntervalTier"']
    lines += [f'        name = "{TIER}"', "        xmin = 0", f"        xmax = {end_s}"]
    lines.append(f"        intervals: size = {len(intervals)}")
    for number, (start, end, label) in enumerate(intervals, 1):
        text = label.replace('"', '""')
        lines += [f"        intervals [{number}]:", f"            xmin = {start}", f"            xmax = {end}"]
        lines.append(f'            text = "{text}"')
    return "\n".join(lines) + "\n"
