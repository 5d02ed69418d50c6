"""`Features`: all that is measured of a corpus. It is slow to make, and every later step is cheap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from weakspeech import defaults
from weakspeech.corpus.corpus import UNITS, Corpus, Unit
from weakspeech.corpus.read import as_corpus
from weakspeech.corpus.tables.values import fold
from weakspeech.devices import LOCAL, Compute
from weakspeech.errors import InputError
from weakspeech.features.encoders.source import find_encoder
from weakspeech.features.extract import Measures, choose_method, measure_corpus
from weakspeech.features.own import own_features
from weakspeech.features.record import NAMES, Method
from weakspeech.features.stretches import Stretches, find_stretches
from weakspeech.grouping import pool, renumber
from weakspeech.measures.kinds import clip_kinds

# What measuring reads of a clip, beside its file.
MEASURED_COLUMNS = ["start", "end", "channel", "task", "text"]


@dataclass(frozen=True, eq=False)
class Features:
    """A clip is one of the user's rows. A hand-cut clip is one stretch, and a whole visit is several.

    Only usable stretches are kept. No rating has any part in these values: `corpus` only carries them along.
    """

    corpus: Corpus
    notes: np.ndarray  # for each clip: why it has no usable stretch, or ""
    left_out_s: np.ndarray  # for each clip: the seconds of other voices that were left out
    whole_s: np.ndarray  # for each clip that was split: the length of its recording; NaN for the others
    left_out_parts: np.ndarray  # for each usable clip: why any of its stretches was left out, or ""
    stretches: Corpus  # one row a stretch, unrated
    clip: np.ndarray  # for each stretch: its row of `corpus`
    measures: Measures  # for each stretch
    method: Method
    own: pd.DataFrame | None = None  # for each clip: the user's own features
    own_only: bool = False  # whether a model reads them in place of ours

    def __len__(self) -> int:
        return len(self.corpus)

    @property
    def usable(self) -> np.ndarray:
        """Whether each clip has a usable stretch."""
        return np.asarray(self.notes == "")

    @property
    def embedding(self) -> np.ndarray:
        """(clips, width) float32: the mean of each clip's stretches, and NaN for an unusable clip."""
        embedding = np.full((len(self), self.measures.embedding.shape[1]), np.nan, np.float32)
        if len(self.clip):
            embedding[self.usable] = pool(self.measures.embedding.astype(np.float32), renumber(self.clip))
        return embedding

    @cached_property
    def tasks(self) -> np.ndarray:
        """Each stretch's task, whatever its case and spacing, or ""."""
        codes, names = self.stretches.clips.task.factorize()
        return np.array([fold(name) for name in names], dtype=object)[codes]

    @cached_property
    def kinds(self) -> np.ndarray:
        """Each stretch's kind of task: vowel, speech or repetition."""
        return clip_kinds(self.stretches.clips.task, self.measures.table)

    @property
    def seconds(self) -> np.ndarray:
        """The length of each stretch's speech."""
        return self.measures.values[:, NAMES.index("speech_s")].astype(float)

    def units(self, per: Unit) -> np.ndarray:
        """Each stretch's unit, numbered as `corpus.units` numbers them."""
        return self._units_by_level[per].copy()

    @cached_property
    def _units_by_level(self) -> dict[Unit, np.ndarray]:
        """Kept, since every fit of every dimension asks for them."""
        return {per: self.corpus.units(per)[self.clip] for per in UNITS}

    def with_own(self, table: Any, *, only: bool = False) -> Self:
        """With your own features, such as eGeMAPS, beside ours or, with `only`, in their place.

        `table` is a DataFrame or an array of numbers with one row a clip, in the corpus's order.
        """
        return replace(self, own=own_features(table, len(self)), own_only=only)

    def with_corpus(self, corpus: Corpus) -> Self:
        """The same features, for the same clips with other ratings or metadata."""
        is_same = len(corpus) == len(self) and (corpus.files == self.corpus.files).all()
        if not is_same or not corpus.clips[MEASURED_COLUMNS].equals(self.corpus.clips[MEASURED_COLUMNS]):
            raise InputError(f"These features are not of the clips of {corpus.name}. Call extract_features on it.")
        measured = self.stretches.clips[MEASURED_COLUMNS]
        stretches = corpus.select(self.clip).with_labels(np.full(len(self.clip), np.nan))
        return replace(self, corpus=corpus, stretches=replace(stretches, clips=stretches.clips.assign(**measured)))

    def select(self, keep: np.ndarray | Sequence[int]) -> Self:
        """The features of the clips that a boolean mask or a list of positions picks."""
        clips = np.arange(len(self))[np.asarray(keep) if len(keep) else []]
        first = np.searchsorted(self.clip, clips)
        counts = np.searchsorted(self.clip, clips, side="right") - first
        new_clip = np.repeat(np.arange(len(clips)), counts)
        place_in_clip = np.arange(len(new_clip)) - np.searchsorted(new_clip, new_clip)
        stretches = first[new_clip] + place_in_clip
        return replace(
            self,
            corpus=self.corpus.select(clips),
            notes=self.notes[clips],
            left_out_s=self.left_out_s[clips],
            whole_s=self.whole_s[clips],
            left_out_parts=self.left_out_parts[clips],
            stretches=self.stretches.select(stretches),
            clip=new_clip,
            measures=self.measures.take(stretches),
            own=None if self.own is None else self.own.iloc[clips].reset_index(drop=True),
        )

    def without(self, reasons: np.ndarray) -> Self:
        """Without the stretches that have a reason. A clip that loses them all takes the reason as its note."""
        kept = np.asarray(reasons == "")
        if kept.all():
            return self
        notes, parts = self.notes.copy(), self.left_out_parts.copy()
        keeps_some = np.isin(self.clip, self.clip[kept])
        notes[self.clip[~keeps_some]], parts[self.clip[~keeps_some]] = reasons[~keeps_some], ""
        parts[self.clip[keeps_some & ~kept]] = reasons[keeps_some & ~kept]
        return replace(
            self,
            notes=notes,
            left_out_parts=parts,
            stretches=self.stretches.select(kept),
            clip=self.clip[kept],
            measures=self.measures.take(kept),
        )


def extract_features(
    data: Any, *, encoder: str = defaults.ENCODER, language: str | None = None, compute: Compute = LOCAL
) -> Features:
    """Find each recording's stretches and measure them. `train`, `predict` and the rest take the result as data."""
    corpus = as_corpus(data)
    source = find_encoder(encoder)
    stretches = find_stretches(corpus, compute)
    return measure_stretches(corpus, stretches, choose_method(stretches.corpus, source, language, compute), compute)


def measure_stretches(corpus: Corpus, stretches: Stretches, method: Method, compute: Compute) -> Features:
    measures = measure_corpus(stretches.corpus, method, compute)
    unrated = stretches.corpus.with_labels(np.full(len(stretches.corpus), np.nan))
    everything = Features(
        corpus=corpus,
        notes=stretches.notes,
        left_out_s=stretches.left_out_s,
        whole_s=stretches.whole_s,
        left_out_parts=np.full(len(corpus), "", object),
        stretches=unrated,
        clip=stretches.clip,
        measures=measures,
        method=method,
    )
    return everything.without(measures.notes)
