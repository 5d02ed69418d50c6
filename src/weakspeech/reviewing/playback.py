"""A clip as the rater hears it: the patient alone, at a standard level, without its file's tags, in short parts."""

import io
import math
import wave
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from weakspeech.corpus.audio.spans import RATE, Span, read_spans
from weakspeech.errors import UnusableAudio
from weakspeech.features.extract import clip_spans
from weakspeech.features.features import Features
from weakspeech.measures.speech import HOP, LEVEL, find_speech, frame_power

PEAK = 0.89  # -1 dB, which leaves room for the browser's resampling
PART_S = 40  # the longest whose spectrogram can still be read
CUT_WITHIN_S = 4
QUIET_FRAMES = 11  # a cut needs about 0.1 s of quiet, which is longer than the closure of a stop
LONGEST_GAP_S = 0.7  # of silence between two stretches: enough to tell that something new begins
FADE_S = 0.005  # so that the join of a stretch and the silence makes no click
CLIPS_KEPT = 6  # decoded, for the parts of long ones


class Playback:
    """Decodes each clip when it is first asked for."""

    def __init__(self, features: Features) -> None:
        self._features = features
        self._spans = clip_spans(features.stretches)
        self.parts = lru_cache(CLIPS_KEPT)(self._prepare)

    def _prepare(self, clip: int) -> list[bytes]:
        rows = np.flatnonzero(self._features.clip == clip)
        file = self._features.corpus.files[clip]
        return prepare(file, [self._spans[row] for row in rows])


def prepare(file: str, spans: Sequence[Span]) -> list[bytes]:
    """The stretches in turn, as WAV files. One gain serves them all, and it is lowered where a peak would clip."""
    stretches = []
    for audio in read_spans(file, spans):
        if isinstance(audio, UnusableAudio):
            raise audio
        stretches.append(audio.samples - audio.samples.mean())
    samples = _join(stretches, spans)
    _, _, speech_rms = find_speech(samples)
    samples *= min(LEVEL / speech_rms, PEAK / np.abs(samples).max())
    return [_wav(samples[first:last]) for first, last in pairwise(_cuts(samples))]


def _join(stretches: list[np.ndarray], spans: Sequence[Span]) -> np.ndarray:
    """Silence stands for whatever lay between two stretches, such as another voice."""
    fade_in = np.linspace(0, 1, round(FADE_S * RATE), dtype=np.float32)
    pieces = [stretches[0]]
    for (before, after), stretch in zip(pairwise(spans), stretches[1:], strict=True):
        gap_s = min((after.start or 0) - (before.end or 0), LONGEST_GAP_S)
        if gap_s > 0:
            pieces[-1][-len(fade_in) :] *= fade_in[::-1]
            stretch[: len(fade_in)] *= fade_in
            pieces.append(np.zeros(round(gap_s * RATE), np.float32))
        pieces.append(stretch)
    return np.concatenate(pieces)


def _cuts(samples: np.ndarray) -> list[int]:
    """Even parts, with each cut moved to the quietest moment near it, so that none sounds like a voice break."""
    parts = math.ceil(len(samples) / (PART_S * RATE))
    margin = CUT_WITHIN_S * RATE
    cuts = []
    for part in range(1, parts):
        first = part * len(samples) // parts - margin
        power = frame_power(samples[first : first + 2 * margin])
        smoothed = np.convolve(power, np.ones(QUIET_FRAMES), "valid")
        quietest_frame = int(smoothed.argmin()) + QUIET_FRAMES // 2
        cuts.append(first + quietest_frame * HOP)
    return [0, *cuts, len(samples)]


def _wav(samples: np.ndarray) -> bytes:
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, RATE, len(samples), "NONE", ""))
        file.writeframes(np.round(samples * 32767).astype(np.int16).tobytes())
    return content.getvalue()
