"""A clip as the rater hears it: at a standard level, with nothing of its file, in parts that a page can hold."""

import io
import math
import wave
from itertools import pairwise

import numpy as np

from weakspeech.corpus.audio.spans import RATE, Span, read_spans
from weakspeech.errors import UnusableAudio
from weakspeech.features.speech import HOP, LEVEL, find_speech, frame_power

PEAK = 0.89  # -1 dB, which leaves room for the browser's resampling
PART_S = 40
CUT_WITHIN_S = 4


def prepare(file: str, span: Span) -> list[bytes]:
    """The clip's parts, as WAV files. One gain serves the whole clip, and it is lowered where a peak would clip."""
    (audio,) = read_spans(file, [span])
    if isinstance(audio, UnusableAudio):
        raise audio
    samples = audio.samples - audio.samples.mean()
    samples *= min(LEVEL / find_speech(samples)[2], PEAK / max(samples.max(), -samples.min()))
    return [_wav(samples[first:last]) for first, last in pairwise(_cuts(samples))]


def _cuts(samples: np.ndarray) -> list[int]:
    """Even parts, with each cut moved to the quietest moment near it, so that none sounds like a voice break."""
    parts, reach = math.ceil(len(samples) / (PART_S * RATE)), CUT_WITHIN_S * RATE
    cuts = []
    for part in range(1, parts):
        first = part * len(samples) // parts - reach
        power = np.convolve(frame_power(samples[first : first + 2 * reach]), np.ones(11), "valid")
        cuts.append(first + (int(power.argmin()) + 5) * HOP)
    return [0, *cuts, len(samples)]


def _wav(samples: np.ndarray) -> bytes:
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, RATE, len(samples), "NONE", ""))
        file.writeframes(np.round(samples * 32767).astype(np.int16).tobytes())
    return content.getvalue()
