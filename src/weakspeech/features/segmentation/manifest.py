"""`segment`: the manifest of a corpus's stretches, for a user to look at, mend and give back."""

import logging
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from weakspeech.corpus.audio.waveform import Waveform
from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.units import coarsest_unit
from weakspeech.corpus.tables.writing import write_table
from weakspeech.corpus.wording import abridged, grouped
from weakspeech.features.segmentation.choosing import is_one_clip, join, join_turns, seconds_of, under_stated_task
from weakspeech.features.segmentation.segmenter import OTHER_VOICE, Stretch
from weakspeech.features.segmentation.textgrids import write_textgrids
from weakspeech.features.stretches import CASES_SHOWN, report_left_out, segment_rows, split_rows, unmarked_rows
from weakspeech.features.workers import LOCAL, Compute
from weakspeech.files import StrPath, check_output

UNCLEAR = (
    "Recordings of two people, where it is not clear which is the patient. "
    f'Every stretch is marked "{OTHER_VOICE}": give the patient\'s their tasks'
)
NOTHING_FOUND = "Recordings that cannot be read or hold no voice, which are listed whole"
RATINGS_LEFT_OUT = (
    "The ratings of split recordings are left out of the manifest. Recordings of one visit are rated apart, "
    "so each would count once for every stretch. Train on the whole recordings, or give each a visit of its own."
)

log = logging.getLogger("weakspeech")


def segment(
    corpus: Corpus, *, output: StrPath | None = None, textgrids: StrPath | None = None, compute: Compute = LOCAL
) -> pd.DataFrame:
    """One row a stretch: `path`, `start`, `end`, the corpus's other columns and `task`. docs/visits.md has more.

    `output` names a manifest to write, and `textgrids` a folder for a Praat TextGrid of each recording.
    """
    if output:
        check_output(output, corpus.inputs)
    rows = unmarked_rows(corpus)
    found = segment_rows(corpus, rows, compute)
    parts: dict[int, list[Stretch]] = {}
    left_out_s = np.zeros(len(corpus))
    for row, own in found.items():
        task, prompt = corpus.clips.task.iloc[row], corpus.clips.text.iloc[row]
        if own.is_unclear:  # nobody is scored until the user has said who the patient is
            parts[row] = [stretch._replace(task=OTHER_VOICE) for stretch in own.stretches]
        elif own.stretches:
            parts[row] = _as_measured(own.stretches, task, prompt)
            left_out_s[row] = seconds_of(parts[row], OTHER_VOICE)

    report_left_out(corpus, left_out_s)
    _warn(corpus, [row for row in found if found[row].is_unclear], UNCLEAR)
    _warn(corpus, [row for row in rows if row not in parts], NOTHING_FOUND)
    split, clip = split_rows(corpus, parts)
    table = _as_table(split, clip)
    if output:
        write_table(table.assign(path=_paths(split, Path(output).resolve().parent)), output)
    if textgrids:
        write_textgrids(split, {corpus.files[row]: own.duration_s for row, own in found.items()}, Path(textgrids))
    return table.assign(path=_paths(split, None))


def _as_measured(stretches: list[Stretch], task: str, prompt: str) -> list[Stretch]:
    stretches = under_stated_task(stretches, task)
    if is_one_clip(stretches, task, prompt):
        return [join([stretch for stretch in stretches if stretch.task != OTHER_VOICE] or stretches)]
    return join_turns(stretches) if prompt else stretches


def _warn(corpus: Corpus, rows: list[int], headline: str) -> None:
    for problem in grouped(headline, corpus.clips.path.iloc[rows].tolist()):
        log.warning("%s", abridged(problem, CASES_SHOWN))


def _as_table(split: Corpus, clip: np.ndarray) -> pd.DataFrame:
    """The manifest's columns. They say that a recording's stretches are one person's, and share one rating."""
    clips = split.clips
    was_split = np.bincount(clip)[clip] > 1
    is_rated = clips.label.notna()
    # Stretches with no speaker would stand alone, and could fall on both sides of a split.
    clips = clips.assign(speaker=clips.speaker.mask((clips.speaker == "") & was_split, clips.path))
    if (is_rated & was_split).any() and coarsest_unit(replace(split, clips=clips)) == "clip":
        by_recording = clips.assign(visit=clips.visit.mask(clips.visit == "", clips.path))
        if coarsest_unit(replace(split, clips=by_recording)) != "clip":
            log.warning("Each recording has a rating of its own, so the manifest lists each as a visit.")
            clips = by_recording
        else:
            log.warning(RATINGS_LEFT_OUT)
            clips = clips.assign(label=clips.label.mask(was_split))

    filled = [name for name in ("speaker", "visit") if (clips[name] != "").any()] + ["label"] * bool(is_rated.any())
    own = [name for name in dict.fromkeys([*split.given, *filled]) if name not in ("path", "start", "end", "task")]
    return clips[["path", "start", "end", *own, "task"]]


def _paths(split: Corpus, folder: Path | None) -> list[str]:
    """Each row's file as seen from `folder`, or else in full. Audio in memory keeps its name."""

    def seen_from(file: str) -> str:
        if folder is None or Path(file).drive != folder.drive:
            return file
        real = Path(file).parent.resolve() / Path(file).name  # ".." does not go back through a link
        return Path(os.path.relpath(real, folder)).as_posix()

    rows = zip(split.files, split.clips.path, strict=True)
    return [name if isinstance(file, Waveform) else seen_from(file) for file, name in rows]
