"""The stretches of each recording that are to be measured. docs/visits.md says which rows are split, and how."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isnan

import numpy as np
import soundfile

from weakspeech.corpus.audio.waveform import Waveform
from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.values import fold
from weakspeech.devices import Compute
from weakspeech.features.segmentation.choosing import is_one_clip, join_turns, seconds_of, under_stated_task
from weakspeech.features.segmentation.messages import warn_of_other_voices
from weakspeech.features.segmentation.recordings import Recording, segment_recordings
from weakspeech.features.segmentation.segmenter import OTHER_VOICE, Segmentation, Stretch

ONE_CLIP_S = 6.0  # too short for two tasks, or for an instruction and its answer
PROMPT_WORD_S, LONGEST_PROMPTED_S = 1.0, 20.0  # a prompt allows this much more for each word, up to a limit

OTHER_VOICE_NOTE = "marked as another voice"
UNCLEAR_NOTE = (
    "two people speak, and it is not clear which is the patient: "
    "give the patient's start and end, or have `segment` write the stretches and mend their tasks"
)


@dataclass(frozen=True, eq=False)
class Stretches:
    """The patient's stretches, in the order of the clips that they come from."""

    corpus: Corpus  # unrated; one row a stretch, with its own `start`, `end` and `task`, and its clip's other columns
    clip: np.ndarray  # for each stretch, the row of the user's corpus that it comes from
    left_out_s: np.ndarray  # for each of the user's rows, the seconds of other voices that were left out
    notes: np.ndarray  # for each of the user's rows, why it has no stretch; "" where it has any
    whole_s: np.ndarray  # for each of the user's rows that was split, the length of its recording; NaN for the others


def find_stretches(corpus: Corpus, compute: Compute) -> Stretches:
    """Split each row that has no marks into the patient's stretches. A row that is one clip stays as it is."""
    tasks, prompts = corpus.clips.task.tolist(), corpus.clips.text.tolist()
    is_other = is_other_voice(corpus)
    notes = np.where(is_other, OTHER_VOICE_NOTE, "").astype(object)
    left_out_s, whole_s = np.zeros(len(corpus)), np.full(len(corpus), np.nan)
    parts: dict[int, list[Stretch]] = {row: [] for row in np.flatnonzero(is_other).tolist()}

    long_rows = [row for row in unmarked_rows(corpus) if _stated_seconds(corpus.files[row]) > _one_clip_s(prompts[row])]
    for row, found in segment_rows(corpus, long_rows, compute).items():
        if found.duration_s <= _one_clip_s(prompts[row]):
            continue
        stretches = under_stated_task(found.stretches, tasks[row])
        if found.is_unclear or {stretch.task for stretch in stretches} == {OTHER_VOICE}:
            parts[row], notes[row] = [], UNCLEAR_NOTE
        elif not is_one_clip(stretches, tasks[row], prompts[row]):
            stretches = join_turns(stretches) if prompts[row] else stretches
            parts[row] = [stretch for stretch in stretches if stretch.task != OTHER_VOICE]
            left_out_s[row] = round(seconds_of(stretches, OTHER_VOICE), 2)
            whole_s[row] = found.duration_s

    warn_of_other_voices(corpus, {row: left_out_s[row] for row in parts})
    stretch_corpus, clip = split_rows(corpus.keep_ratings(np.zeros(len(corpus), bool)), parts)
    return Stretches(stretch_corpus, clip, left_out_s, notes, whole_s)


def is_other_voice(corpus: Corpus) -> np.ndarray:
    """Whether each row's task is `other voice`, in any case and spacing."""
    spellings = [task for task in corpus.clips.task.unique() if fold(task.replace("_", " ")) == OTHER_VOICE]
    return corpus.clips.task.isin(spellings).to_numpy()


def unmarked_rows(corpus: Corpus) -> list[int]:
    """The rows that are whole recordings, and may hold the patient."""
    is_whole = (corpus.clips.start.isna() & corpus.clips.end.isna()).to_numpy()
    return np.flatnonzero(is_whole & ~is_other_voice(corpus)).tolist()


def segment_rows(corpus: Corpus, rows: Sequence[int], compute: Compute) -> dict[int, Segmentation]:
    """The segmentation of each of `rows` whose recording can be read."""
    channels = [None if isnan(channel) else int(channel) for channel in corpus.clips.channel.tolist()]
    found = segment_recordings([Recording(corpus.files[row], channels[row]) for row in rows], compute)
    return {row: own for row, own in zip(rows, found, strict=True) if own}


def split_rows(corpus: Corpus, parts: dict[int, list[Stretch]]) -> tuple[Corpus, np.ndarray]:
    """The corpus with each row in `parts` replaced by its stretches, and the old row of each new one."""
    sizes = np.ones(len(corpus), int)
    if not parts:
        return corpus, np.arange(len(corpus))
    sizes[list(parts)] = [len(own) for own in parts.values()]
    clip = np.repeat(np.arange(len(corpus)), sizes)
    split = corpus.select(clip)

    columns = {name: split.clips[name].tolist() for name in ("start", "end", "task", "text")}
    first_rows = np.cumsum(sizes) - sizes
    for row, own in parts.items():
        # Where another voice interrupts a reading, no one part of it says the prompt.
        is_interrupted = sum(stretch.task != OTHER_VOICE for stretch in own) > 1
        for at, stretch in enumerate(own, first_rows[row]):
            columns["start"][at], columns["end"][at] = stretch.start, stretch.end
            if stretch.task == OTHER_VOICE or not columns["task"][at]:
                columns["task"][at] = stretch.task
            if stretch.task == OTHER_VOICE or is_interrupted:
                columns["text"][at] = ""
    clips = split.clips.assign(**columns).astype(split.clips.dtypes)
    return replace(split, clips=clips), clip


def _one_clip_s(prompt: str) -> float:
    """A recording that is no longer than this is one clip, and need not be listened to."""
    return min(ONE_CLIP_S + PROMPT_WORD_S * len(prompt.split()), LONGEST_PROMPTED_S)


def _stated_seconds(file: str) -> float:
    """The length in the file's header, or infinity where only decoding can tell."""
    if isinstance(file, Waveform):
        return len(file.frames) / file.rate
    try:
        with soundfile.SoundFile(file) as sound:
            return float(sound.frames / sound.samplerate) or inf
    except (soundfile.SoundFileError, TypeError, ValueError):
        return inf
