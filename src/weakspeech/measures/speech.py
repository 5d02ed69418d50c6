"""The speech in a clip, freed of what the recording added: offset, level and the silence around it."""

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.errors import UnusableAudio

HOP = RATE // 100
LEVEL = 0.05  # RMS of the active frames after normalisation
ACTIVE_RANGE_DB = 28  # a frame this near the loud ones counts as speech
MARGIN_S = 0.05  # keeps a weak consonant at either end
SHORTEST_S = 0.1  # the shortest syllable
CLICK_FRAMES = 8  # a click or a knock is over in fewer
LASTING_FRAMES, LASTING_WINDOW = 5, 7  # speech is active in this many of so many frames; a click is not
SILENCE_RMS = 5e-5  # under two steps of 16-bit audio
ROOM_TONE_RMS = 2e-3  # -54 dBFS: a sound below this is an empty room, unless its power swings as speech does
ROOM_TONE_SWING = 6  # of the loud frames' power over the quietest tenth's


def frame_power(samples: np.ndarray) -> np.ndarray:
    """Variance of each whole 10 ms frame."""
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    frames = frames - np.einsum("ij->i", frames)[:, None] / HOP  # several times as fast as `mean` on short rows
    return np.einsum("ij,ij->i", frames, frames) / HOP


def loud_power(power: np.ndarray) -> float:
    """The power of the loud frames: past a click, and unmoved by added silence."""
    return float(np.sort(power)[-CLICK_FRAMES:][0])


def find_speech(samples: np.ndarray) -> tuple[int, int, float]:
    """First and last sample of the speech, with a short margin, and its RMS."""
    if len(samples) < SHORTEST_S * RATE:
        raise UnusableAudio(f"too short to measure ({1000 * len(samples) // RATE} ms)")
    power = frame_power(samples)
    if not np.isfinite(power).all():
        raise UnusableAudio("holds samples that are not numbers")
    loud = loud_power(power)
    is_room_tone = loud < ROOM_TONE_RMS**2 and loud < ROOM_TONE_SWING * np.quantile(power, 0.1)
    if loud < SILENCE_RMS**2 or is_room_tone:
        raise UnusableAudio("silent")
    active = power > loud * 10 ** (-ACTIVE_RANGE_DB / 10)
    lasting = np.flatnonzero(np.convolve(active, np.ones(LASTING_WINDOW), "same") >= LASTING_FRAMES)
    if not len(lasting):
        raise UnusableAudio("holds only clicks")
    margin = round(MARGIN_S * RATE)
    first = max(lasting[0] * HOP - margin, 0)
    last = min((lasting[-1] + 1) * HOP + margin, len(samples))
    return int(first), int(last), float(np.sqrt(power[active].mean()))


def isolate_speech(samples: np.ndarray) -> np.ndarray:
    """The trimmed speech at a standard level. Raises UnusableAudio where there is none."""
    first, last, rms = find_speech(samples)
    speech = samples[first:last] - samples[first:last].mean()
    speech *= LEVEL / rms
    return speech
