"""The work on each clip: decoding and acoustics on a CPU core, then the encoder on its device."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from weakspeech.corpus.audio.spans import RATE, Audio, read_spans
from weakspeech.errors import UnusableAudio
from weakspeech.features import acoustics, recording
from weakspeech.features.copies import alter
from weakspeech.features.encoders import scores
from weakspeech.features.record import AcousticPart, EncoderPart, Job, Method
from weakspeech.features.speech import find_speech, isolate_speech

MOST_WAITING_S = 600  # of speech that a worker holds for the encoder: 40 MB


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
    speech: np.ndarray | None = None  # held only while it waits for the encoder

    @property
    def waiting_s(self) -> float:
        return 0 if self.speech is None else len(self.speech) / RATE


def measure_batch(requests: Sequence[Request], method: Method, device: str) -> list[Result]:
    """Both steps, for a worker that has the use of the encoder."""
    results: list[Result] = []
    for result in analyse(requests):
        results.append(result)
        if sum(result.waiting_s for result in results) > MOST_WAITING_S:
            encode(results, method, device)
    encode(results, method, device)
    return results


def analyse(requests: Iterable[Request]) -> Iterator[Result]:
    """The step that needs no encoder. A file is decoded once for the requests that follow one another in it."""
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
    return Result(job, acoustic, speech=speech if request.encode else None)


def encode(results: Iterable[Result], method: Method, device: str) -> None:
    """Give each result that waits for the encoder its second part, and let go of its speech."""
    waiting = [(result, result.speech, result.acoustic) for result in results]
    ready = [(result, speech, acoustic) for result, speech, acoustic in waiting if speech is not None and acoustic]
    if not ready or not method.encoder:
        return
    from weakspeech.features.encoders.encoder import Utterance, load_encoder  # loads PyTorch

    utterances = [Utterance(speech, result.job.prompt, acoustic.has_words) for result, speech, acoustic in ready]
    outputs = load_encoder(method.encoder, device).process(utterances, method.language)
    for (result, _, acoustic), output in zip(ready, outputs, strict=True):
        found = output.recognition
        values = np.array([found.scores.get(name, np.nan) for name in scores.NAMES], np.float32)
        embedding = output.embedding.astype(np.float16)
        result.encoded = EncoderPart(values, found.clarity, embedding, found.language, acoustic.has_words)
        result.speech = None
