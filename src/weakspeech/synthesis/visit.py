"""A whole synthetic visit, as a clinic records it, with the true place and task of everything in it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.synthesis.source_filter import VOWELS, Voice
from weakspeech.synthesis.utterances import repetitions, sentence, vowel

CLINICIAN = Voice(f0_hz=230, jitter_pct=0.3, shimmer_pct=2, hnr_db=25, formant_scale=1.27)
CLINICIAN_GAIN = 0.6  # further from the microphone than the patient is
ROOM_RMS = 2e-4  # 48 dB under the patient


class Mark(NamedTuple):
    start: float  # seconds
    end: float
    task: str  # vowel, speech, repetition or other voice


class Visit(NamedTuple):
    samples: np.ndarray  # float32, at 16 kHz
    marks: list[Mark]


def visit(
    patient: Voice, *, clinician: Voice | None = CLINICIAN, sentences: int = 4, rate_hz: float = 4.5, seed: int = 0
) -> Visit:
    """Two held vowels, sentences at `rate_hz` and pa-pa-pa. The clinician, if any, gives an instruction before each."""
    random = np.random.default_rng(seed)

    def new_seed() -> int:
        return int(random.integers(2**31))

    held = [vowel(patient, seconds=2.5, formants_hz=VOWELS[name], seed=new_seed()) for name in "ai"]
    read = [sentence(patient, rate_hz=rate_hz, seed=new_seed()) for _ in range(sentences)]
    repeated = [repetitions(patient, rate_hz=1.3 * rate_hz, irregularity_pct=5, seed=new_seed())]

    parts = []
    for task, answers in (("vowel", held), ("speech", read), ("repetition", repeated)):
        if clinician:
            parts.append(("other voice", CLINICIAN_GAIN * sentence(clinician, syllables=8, seed=new_seed())))
        parts += [(task, answer) for answer in answers]
    return record(parts, seed=new_seed())


def record(parts: Sequence[tuple[str, np.ndarray]], *, pause_s: float = 0.8, seed: int = 0) -> Visit:
    """Each task's samples in turn, with pauses around them, in a quiet room."""
    pause = np.zeros(round(pause_s * RATE), np.float32)
    pieces, marks, position = [pause], [], len(pause)
    for task, samples in parts:
        marks.append(Mark(position / RATE, (position + len(samples)) / RATE, task))
        pieces += [samples, pause]
        position += len(samples) + len(pause)
    noise = ROOM_RMS * np.random.default_rng(seed).standard_normal(position)
    return Visit((np.concatenate(pieces) + noise).astype(np.float32), marks)
