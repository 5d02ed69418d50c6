"""What is measured of one clip, and the work of measuring it. This is the code that every worker runs."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np

from weakspeech.corpus.audio.spans import RATE, Audio, Span, read_spans
from weakspeech.errors import UnusableAudio
from weakspeech.features import acoustics, recording
from weakspeech.features.copies import alter
from weakspeech.features.encoders import scores
from weakspeech.features.encoders.source import EncoderSource
from weakspeech.features.speech import find_speech, isolate_speech

# Part of each cache key and of each model file. Raise one when any value that it covers changes.
VERSIONS = {"speech": 1, "acoustics": acoustics.VERSION, "encoder": 1}
NAMES = (*acoustics.NAMES, *scores.NAMES, *recording.NAMES)
MOST_WAITING = 600 * RATE  # samples held for the encoder
_SCORES = slice(len(acoustics.NAMES), len(acoustics.NAMES) + len(scores.NAMES))
_SYLLABLE_RATE = acoustics.NAMES.index("syllable_rate_hz")  # a held vowel has none


@dataclass(frozen=True)
class Job:
    """All that a clip's measures may read of the corpus. There is no label here."""

    file: str  # a path, or a Waveform, which takes its samples to the worker
    span: Span
    prompt: str = ""
    alteration: str = ""  # measure a copy altered in this way
    kind: str = ""  # vowel, speech or repetition where the task states it; otherwise the sound decides


@dataclass(frozen=True)
class Method:
    encoder: EncoderSource | None
    language: str


@dataclass
class Record:
    values: np.ndarray  # float32, in the order of NAMES
    embedding: np.ndarray  # float16; empty without an encoder
    audio_id: str = ""  # a hash of the decoded samples
    language: str = ""
    note: str = ""  # why the clip is unusable; "" if it is usable

    @classmethod
    def unusable(cls, reason: UnusableAudio) -> Self:
        return cls(np.full(len(NAMES), np.nan, np.float32), np.empty(0, np.float16), note=str(reason))

    def to_bytes(self) -> bytes:
        head = json.dumps([self.audio_id, self.language, self.note]).encode()
        return b"".join([head, b"\n", self.values.astype("<f4").tobytes(), self.embedding.astype("<f2").tobytes()])

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        head, _, body = packed.partition(b"\n")
        values = np.frombuffer(body, "<f4", len(NAMES))
        return cls(values, np.frombuffer(body, "<f2", offset=values.nbytes), *json.loads(head))


def measure_jobs(jobs: Sequence[Job], method: Method, device: str) -> list[Record]:
    """Decode each file once for the jobs that follow one another in it, and measure them."""
    records: list[Record] = []
    waiting: list[tuple[Record, np.ndarray, str]] = []
    for file, group in groupby(jobs, lambda job: job.file):
        own = list(group)
        for job, audio in zip(own, read_spans(file, [job.span for job in own]), strict=True):
            try:
                record, speech = _measure_sound(audio, job.alteration, job.kind)
            except UnusableAudio as reason:
                records.append(Record.unusable(reason))
                continue
            records.append(record)
            if method.encoder:
                waiting.append((record, speech, job.prompt))
            if sum(len(speech) for _, speech, _ in waiting) > MOST_WAITING:
                _encode(waiting, method, device)
    _encode(waiting, method, device)
    return records


def _measure_sound(audio: Audio | UnusableAudio, alteration: str, kind: str) -> tuple[Record, np.ndarray]:
    if isinstance(audio, UnusableAudio):
        raise audio
    samples = audio.samples
    first, last, _ = find_speech(samples)
    audio_id = hashlib.sha256(np.ascontiguousarray(samples).data).hexdigest()[:24]
    speech = isolate_speech(alter(samples, alteration, int(audio_id, 16)) if alteration else samples)
    no_scores = np.full(len(scores.NAMES), np.nan)
    values = [acoustics.measure_acoustics(speech, kind), no_scores, recording.measure_recording(samples, first, last)]
    return Record(np.concatenate(values, dtype=np.float32), np.empty(0, np.float16), audio_id), speech


def _encode(waiting: list[tuple[Record, np.ndarray, str]], method: Method, device: str) -> None:
    """Fill in the encoder's part of the waiting records, and empty the list."""
    if not waiting or not method.encoder:
        return
    from weakspeech.features.encoders.encoder import Utterance, load_encoder

    utterances = [
        Utterance(speech, prompt, has_words=not np.isnan(record.values[_SYLLABLE_RATE]))
        for record, speech, prompt in waiting
    ]
    outputs = load_encoder(method.encoder, device).process(utterances, method.language)
    for (record, _, _), output in zip(waiting, outputs, strict=True):
        record.values[_SCORES] = [output.recognition.scores.get(name, np.nan) for name in scores.NAMES]
        record.embedding, record.language = output.embedding.astype(np.float16), output.recognition.language
    waiting.clear()
