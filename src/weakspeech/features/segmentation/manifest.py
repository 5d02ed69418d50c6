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
from weakspeech.corpus.read import Data, as_corpus
from weakspeech.corpus.saving import clean_manifest, protect_ratings
from weakspeech.corpus.tables.tables import read_table
from weakspeech.corpus.tables.writing import write_table
from weakspeech.devices import LOCAL, Compute
from weakspeech.errors import InputError
from weakspeech.features.segmentation.choosing import is_one_clip, join, join_turns, seconds_of, under_stated_task
from weakspeech.features.segmentation.messages import warn_of, warn_of_other_voices
from weakspeech.features.segmentation.segmenter import OTHER_VOICE, Segmentation, Stretch
from weakspeech.features.segmentation.textgrids import write_textgrids
from weakspeech.features.stretches import segment_rows, split_rows, unmarked_rows
from weakspeech.files import StrPath, check_output
from weakspeech.suffixes import TABLE, check_suffix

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
    data: Data, *, output: StrPath | None = None, textgrids: StrPath | None = None, compute: Compute = LOCAL
) -> pd.DataFrame:
    """One row a stretch: `path`, `start`, `end`, the input's other columns and `task`. docs/visits.md has more.

    `output` names a manifest to write, and `textgrids` a folder for a Praat TextGrid of each recording.
    The table's paths lead from the current folder, and those in the manifest from the manifest's own.
    """
    corpus = as_corpus(data)
    if output:
        check_suffix(output, TABLE)
        check_output(output, corpus.inputs)
    if textgrids and os.path.isfile(textgrids):
        raise InputError(f"{textgrids} is a file. `textgrids=` needs a folder, in which each recording gets its own.")

    rows = unmarked_rows(corpus)
    found = segment_rows(corpus, rows, compute)
    tasks, prompts = corpus.clips.task.tolist(), corpus.clips.text.tolist()
    parts = {row: _as_listed(own, tasks[row], prompts[row]) for row, own in found.items() if own.stretches}
    clear = {row: stretches for row, stretches in parts.items() if not found[row].is_unclear}
    warn_of_other_voices(corpus, {row: seconds_of(stretches, OTHER_VOICE) for row, stretches in clear.items()})
    warn_of(UNCLEAR, [corpus.clips.path.iloc[row] for row in parts if row not in clear])
    warn_of(NOTHING_FOUND, [corpus.clips.path.iloc[row] for row in rows if row not in parts])

    split, clip = split_rows(corpus, parts)
    split = _keep_recordings_together(split, was_split=np.bincount(clip)[clip] > 1)
    if output:
        manifest = _as_table(split, output)
        _protect(output, manifest)
        write_table(manifest, output)
    if textgrids:
        write_textgrids(split, {corpus.files[row]: own.duration_s for row, own in found.items()}, Path(textgrids))
    return _as_table(split, "clips.csv")


def _as_listed(found: Segmentation, task: str, prompt: str) -> list[Stretch]:
    """A recording's stretches as every command measures them, and the other voices between them."""
    if found.is_unclear:  # nobody is scored until the user has said who the patient is
        return [stretch._replace(task=OTHER_VOICE) for stretch in found.stretches]
    stretches = under_stated_task(found.stretches, task)
    if is_one_clip(stretches, task, prompt):
        return [join([stretch for stretch in stretches if stretch.task != OTHER_VOICE] or stretches)]
    return join_turns(stretches) if prompt else stretches


def _keep_recordings_together(split: Corpus, was_split: np.ndarray) -> Corpus:
    """Make the columns say that a recording's stretches are one person's, and share one rating."""
    clips = split.clips
    by_speaker = clips.assign(speaker=clips.speaker.mask((clips.speaker == "") & was_split, clips.path))
    split = replace(split, clips=by_speaker)
    if not (split.rated & was_split).any() or coarsest_unit(split) != "clip":
        return split

    by_visit = replace(split, clips=by_speaker.assign(visit=clips.visit.mask(clips.visit == "", clips.path)))
    if coarsest_unit(by_visit) != "clip":
        log.warning("Each recording has a rating of its own, so the manifest lists each as a visit.")
        return by_visit
    log.warning(RATINGS_LEFT_OUT)
    return split.keep_ratings(~was_split)


def _as_table(split: Corpus, manifest: StrPath) -> pd.DataFrame:
    """The table, with paths that lead from the folder of `manifest`."""
    table = clean_manifest(split, manifest)
    in_memory = pd.Series([isinstance(file, Waveform) for file in split.files])[table.index].to_numpy()
    table["path"] = np.where(in_memory, split.clips.path[table.index], table.path)
    unused = {"speaker": (split.clips.speaker == "").all(), "label": not split.rated.any() and "dimension" not in table}
    own = [name for name in split.given if name in split.clips]
    ours = [name for name in table if not unused.get(name)]
    middle = [name for name in dict.fromkeys([*own, *ours]) if name not in ("path", "start", "end", "task")]
    columns = ["path", "start", "end", *middle, "task"]
    blank = {name: split.clips[name][table.index].to_numpy() for name in columns if name not in table}
    return table.assign(**blank)[columns].reset_index(drop=True)


def _protect(output: StrPath, manifest: pd.DataFrame) -> None:
    """An earlier manifest of stretches may be replaced, but not once someone has typed ratings into it."""
    try:
        earlier = read_table(output, {}) if os.path.isfile(output) else None
    except InputError:
        earlier = None
    if earlier is None or "label" in earlier or not set(earlier.headers.values()) <= set(manifest):
        protect_ratings(output, manifest)
