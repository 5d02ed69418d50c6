"""Each visit's Acoustic Voice Quality Index: which stretches it is taken on, and reading their audio."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
import soxr

from weakspeech.corpus.audio.spans import RATE, Audio, Span, read_spans
from weakspeech.devices import Compute
from weakspeech.errors import UnusableAudio
from weakspeech.features.extract import clip_spans
from weakspeech.features.features import Features
from weakspeech.features.workers import run_batches
from weakspeech.measures.kinds import SPEECH, VOWEL
from weakspeech.measures.speech import find_speech
from weakspeech.progress import progress

OPEN_VOWEL_F1 = 0.8  # of the visit's highest F1: another trial of /a/ is above this, and /i/ and /u/ are far below
MOST_SPEECH_S = 30  # holds any of the index's passages; a long monologue would drown the vowel
HIGHEST_RATE = 48_000  # the index reads nothing above 10 kHz, so more would only cost time


class Source(NamedTuple):
    file: str
    span: Span


class VisitAudio(NamedTuple):
    visit: int
    vowel: Source
    speech: list[Source]


def visit_avqi(features: Features, compute: Compute) -> pd.Series:
    """The index of each visit that has both a held vowel and speech, by the visit's number."""
    visits = _choose_stretches(features)
    found: dict[int, float] = {}
    with progress("AVQI", len(visits)) as advance:

        def keep(audio: VisitAudio, index: float) -> None:
            found[audio.visit] = index
            advance(1)

        if visits:
            run_batches(_index_of, visits, compute, keep)
    return pd.Series(found, dtype=float)


def _choose_stretches(features: Features) -> list[VisitAudio]:
    """The first /a/ of each visit, known by its high F1, and its first stretches of speech."""
    sources = [Source(*pair) for pair in zip(features.stretches.files, clip_spans(features.stretches), strict=True)]
    table = features.measures.table[["f1_hz", "duration_s"]].assign(kind=features.kinds)
    chosen = []
    for visit, own in table.groupby(features.units("visit")):
        vowels, speech = own[own.kind == VOWEL], own[own.kind == SPEECH]
        if vowels.empty or speech.empty:
            continue
        f1_hz = vowels.f1_hz.fillna(0)
        open_vowels = vowels.index[f1_hz >= OPEN_VOWEL_F1 * f1_hz.max()]
        earlier_s = speech.duration_s.cumsum() - speech.duration_s
        first_speech = speech.index[earlier_s < MOST_SPEECH_S]
        chosen.append(VisitAudio(visit, sources[open_vowels[0]], [sources[row] for row in first_speech]))
    return chosen


def _index_of(visit: VisitAudio) -> float:
    from weakspeech.measures.acoustics.avqi import avqi  # loads SciPy and numba

    try:
        recorded = _read([visit.vowel, *visit.speech])
        rate = min(HIGHEST_RATE, *(audio.source_rate for audio in recorded))
        vowel, *speech = (soxr.resample(audio.samples, audio.source_rate, rate) for audio in recorded)
        first, last, _ = find_speech(soxr.resample(vowel, rate, RATE))
    except UnusableAudio:  # the file has gone since it was measured
        return np.nan
    held = vowel[first * rate // RATE : last * rate // RATE]
    return avqi(held, np.concatenate(speech)[: MOST_SPEECH_S * rate], rate)


def _read(sources: list[Source]) -> list[Audio]:
    """At the files' own sample rates."""
    recorded = []
    for file, own in groupby(sources, lambda source: source.file):
        for audio in read_spans(file, [source.span for source in own], rate=None):
            if isinstance(audio, UnusableAudio):
                raise audio
            recorded.append(audio)
    return recorded
