"""What is measured of one clip, in two parts that are cached apart: its acoustics, and the encoder's output."""

import hashlib
import json
from dataclasses import dataclass
from typing import Self

import numpy as np

from weakspeech.corpus.audio.spans import Span
from weakspeech.features import copies
from weakspeech.features.encoders import scores
from weakspeech.features.encoders.source import EncoderSource
from weakspeech.measures import acoustics, recording

# Part of the cache's keys and of each model file. Raise one when any value that it covers changes.
VERSIONS = {
    "audio": 1,  # decoding and resampling
    "speech": 1,
    "copies": copies.VERSION,
    "acoustics": acoustics.VERSION,
    "recording": recording.VERSION,
    "encoder": 3,  # the embedding and the recogniser's scores
}

NAMES = (*acoustics.NAMES, *scores.NAMES, *recording.NAMES)
ACOUSTIC_NAMES = (*acoustics.NAMES, *recording.NAMES)
_SYLLABLE_RATE = ACOUSTIC_NAMES.index("syllable_rate_hz")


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


@dataclass(frozen=True, eq=False)
class AcousticPart:
    """What needs no encoder."""

    values: np.ndarray  # in the order of ACOUSTIC_NAMES
    audio_id: str  # a hash of the decoded samples

    @property
    def has_words(self) -> bool:
        """False for a held vowel, which has no syllable rate."""
        return not np.isnan(self.values[_SYLLABLE_RATE])

    def to_bytes(self) -> bytes:
        return self.audio_id.encode() + b"\n" + self.values.astype("<f4").tobytes()

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        audio_id, _, values = packed.partition(b"\n")
        return cls(np.frombuffer(values, "<f4"), audio_id.decode())


@dataclass(frozen=True, eq=False)
class EncoderPart:
    scores: np.ndarray  # in the order of scores.NAMES
    clarity: np.ndarray  # of each word. The words themselves are never cached: they may be private.
    embedding: np.ndarray  # float16
    language: str
    has_words: bool  # as the acoustics had it then: the one thing of theirs that the recogniser reads
    words: tuple[str, ...] = ()  # only as the encoder returns it: `to_bytes` leaves them out

    def to_bytes(self) -> bytes:
        head = json.dumps([len(self.clarity), self.language, self.has_words]).encode()
        arrays = self.scores.astype("<f4"), self.clarity.astype("<f4"), self.embedding.astype("<f2")
        return b"".join([head, b"\n", *(array.tobytes() for array in arrays)])

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        head, _, body = packed.partition(b"\n")
        word_count, language, has_words = json.loads(head)
        floats = np.frombuffer(body, "<f4", len(scores.NAMES) + word_count).copy()  # a view would keep all of `body`
        embedding = np.frombuffer(body, "<f2", offset=floats.nbytes)
        return cls(floats[: len(scores.NAMES)], floats[len(scores.NAMES) :], embedding, language, has_words)


class CacheKeys:
    """The keys of a job's two parts. Each holds all that its part depends on, and nothing else.

    `content` is a hash of the file's bytes, so a file that moves keeps its keys.
    """

    def __init__(self, method: Method) -> None:
        audio = VERSIONS["audio"], VERSIONS["speech"]
        self._acoustic = _digest(audio, VERSIONS["acoustics"], VERSIONS["recording"], ACOUSTIC_NAMES)
        fingerprint = method.encoder.id.fingerprint if method.encoder else ""
        self._encoder = _digest(audio, VERSIONS["encoder"], scores.NAMES, fingerprint, method.language)

    def acoustic(self, job: Job, content: str) -> bytes:
        return _digest(self._acoustic, content, job.span, _alteration(job), job.kind)

    def encoder(self, job: Job, content: str) -> bytes:
        return _digest(self._encoder, content, job.span, _alteration(job), job.prompt)


def _alteration(job: Job) -> tuple[str, int] | None:
    return (job.alteration, VERSIONS["copies"]) if job.alteration else None


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()[:20]
