"""The work on each clip: decoding and acoustics on a CPU core, then the encoder on its device."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from weakspeech.corpus.audio.spans import RATE, Audio, read_spans
from weakspeech.errors import UnusableAudio
from weakspeech.features.copies import alter
from weakspeech.features.encoders import scores
from weakspeech.features.record import AcousticPart, EncoderPart, Job, Method
from weakspeech.measures import acoustics, recording
from weakspeech.measures.speech import find_speech, isolate_speech

MOST_WAITING_S = 600  # of speech that a worker holds for the encoder: 40 MB
_NO_SPEECH = np.empty(0, np.float32)


@dataclass(frozen=True, eq=False)
class Request:
    """A job, and which of its parts the cache lacks."""

    job: Job
    acoustic: AcousticPart | None  # from the cache; None if it is to be measured
    encode: bool


@dataclass
class Result:
    job: Job
    acoustic: AcousticPart | None = None
    encoded: EncoderPart | None = None
    note: str = ""  # why the clip is unusable; "" if it is usable
    speech: np.ndarray = field(default_factory=lambda: _NO_SPEECH)  # held only while it waits for the encoder

    @property
    def has_words(self) -> bool:
        return self.acoustic is not None and self.acoustic.has_words


def waiting_s(results: Iterable[Result]) -> float:
    """The seconds of speech that wait for the encoder."""
    return sum(len(result.speech) for result in results) / RATE


def measure_batch(requests: Sequence[Request], method: Method, device: str) -> list[Result]:
    """Both steps, for a worker that has the use of the encoder."""
    results: list[Result] = []
    for result in _analyse(requests):
        results.append(result)
        if waiting_s(results) > MOST_WAITING_S:
            encode(results, method, device)
    encode(results, method, device)
    return results


def analyse_batch(requests: Sequence[Request]) -> list[Result]:
    """The first step alone. It stops early once it holds much speech, and the rest must be asked for again."""
    results: list[Result] = []
    for result in _analyse(requests):
        results.append(result)
        if waiting_s(results) > MOST_WAITING_S:
            break
    return results


def _analyse(requests: Iterable[Request]) -> Iterator[Result]:
    """Decode each file once for the requests that follow one another in it, and measure their acoustics."""
    for file, group in groupby(requests, lambda request: request.job.file):
        own = list(group)
        for request, audio in zip(own, read_spans(file, [request.job.span for request in own]), strict=True):
            try:
                yield _analyse_clip(request, audio)
            except UnusableAudio as reason:
                yield Result(request.job, note=str(reason))


def _analyse_clip(request: Request, audio: Audio | UnusableAudio) -> Result:
    if isinstance(audio, UnusableAudio):
        raise audio
    job, samples = request.job, audio.samples
    first, last, _ = find_speech(samples)
    audio_id = hashlib.sha256(np.ascontiguousarray(samples).data).hexdigest()[:24]
    speech = isolate_speech(alter(samples, job.alteration, int(audio_id, 16)) if job.alteration else samples)
    acoustic = request.acoustic
    if acoustic is None:
        values = [acoustics.measure_acoustics(speech, job.kind), recording.measure_recording(samples, first, last)]
        acoustic = AcousticPart(np.concatenate(values, dtype=np.float32), audio_id)
    return Result(job, acoustic, speech=speech if request.encode else _NO_SPEECH)


def encode(results: Iterable[Result], method: Method, device: str) -> None:
    """Give each result that waits for the encoder its second part, and let go of its speech."""
    waiting = [result for result in results if len(result.speech)]
    if not waiting or not method.encoder:
        return
    from weakspeech.features.encoders.encoder import Utterance
    from weakspeech.features.encoders.loading import run_encoder  # loads PyTorch

    utterances = [Utterance(result.speech, result.job.prompt, result.has_words) for result in waiting]
    outputs = run_encoder(method.encoder, device, utterances, method.language)
    for result, output in zip(waiting, outputs, strict=True):
        found = output.recognition
        values = np.array([found.scores.get(name, np.nan) for name in scores.NAMES], np.float32)
        embedding = output.embedding.astype(np.float16)
        result.encoded = EncoderPart(values, found.clarity, embedding, found.language, result.has_words, found.words)
        result.speech = _NO_SPEECH
