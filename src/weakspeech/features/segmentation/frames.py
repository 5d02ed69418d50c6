"""From a recording of any length to a few values every 20 ms, which are all that segmentation reads."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from weakspeech.corpus.audio.spans import RATE
from weakspeech.measures.acoustics import cycles
from weakspeech.measures.acoustics.pitch import PAD, track_pitch
from weakspeech.measures.speech import HOP

FRAME_RATE = 50
FRAME = RATE // FRAME_RATE  # samples from one frame to the next
BANDS = 32
LOWEST_HZ, HIGHEST_HZ = 70, 7600
VOICED_SHARE = 0.25  # a sound with fewer voiced frames than this is a whisper or a noise
SILENCE_DB = -120  # the level of digital silence

_WINDOW = np.hanning(514)[1:-1].astype(np.float32)  # 32 ms
_WINDOW *= np.sqrt(2 * len(_WINDOW) / (_WINDOW @ _WINDOW))  # so that a spectrum's bins add up to the frame's power
_MEL_CORNERS_HZ = 700 * (np.geomspace(1 + LOWEST_HZ / 700, 1 + HIGHEST_HZ / 700, BANDS + 2) - 1)
_EVEN_CORNERS_HZ = np.linspace(LOWEST_HZ, HIGHEST_HZ, BANDS + 2)


def _triangles(corners_hz: np.ndarray) -> np.ndarray:
    """Overlapping triangular filters on the spectrum: (bins, BANDS)."""
    bins_hz = np.fft.rfftfreq(len(_WINDOW), 1 / RATE)
    filters = [np.interp(bins_hz, corners_hz[band : band + 3], [0, 1, 0]) for band in range(BANDS)]
    return np.array(filters, np.float32).T


_MEL_FILTERS, _EVEN_FILTERS = _triangles(_MEL_CORNERS_HZ), _triangles(_EVEN_CORNERS_HZ)
MEL_HZ, EVEN_HZ = _MEL_CORNERS_HZ[1:-1], _EVEN_CORNERS_HZ[1:-1]
MEL_SHARE = _MEL_FILTERS.sum(axis=0) / _MEL_FILTERS.sum()  # each band's share of the power of white noise


class Frames(NamedTuple):
    mel_power: np.ndarray  # (frames, BANDS)
    even_power: np.ndarray  # (frames, BANDS), in bands of one width, which is too great to resolve a voice's harmonics
    level_db: np.ndarray  # from full scale
    pitch_st: np.ndarray  # semitones above 100 Hz; NaN where unvoiced
    periodicity: np.ndarray  # the correlation across one period, or across the best guess at one

    @property
    def voiced(self) -> np.ndarray:
        return ~np.isnan(self.pitch_st)

    def cut(self, first: int, stop: int) -> "Frames":
        return Frames(*(values[first:stop] for values in self))

    def by_minute(self) -> Iterator["Frames"]:
        """For work whose intermediate arrays would be large for a whole recording."""
        minute = in_frames(60)
        return (self.cut(first, first + minute) for first in range(0, len(self.level_db), minute))


def in_frames(seconds: float) -> int:
    return round(seconds * FRAME_RATE)


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 / math.log(10) * np.log(power + 10 ** (SILENCE_DB / 10))  # several times faster than log10


def analyse_blocks(blocks: Iterable[np.ndarray]) -> Frames:
    """The frames of consecutive blocks of samples. Every block but the last must hold a whole number of frames."""
    parts = [_analyse_block(block) for block in blocks if len(block) >= FRAME]
    parts = parts or [_analyse_block(np.zeros(FRAME, np.float32))]
    return Frames(*map(np.concatenate, zip(*parts, strict=True)))


def _analyse_block(samples: np.ndarray) -> Frames:
    count = len(samples) // FRAME
    padded = np.zeros(len(samples) + 2 * PAD, np.float32)
    cycles.remove_rumble(np.ascontiguousarray(samples, np.float32), padded)

    first = PAD + (FRAME - len(_WINDOW)) // 2
    windows = sliding_window_view(padded[first:], len(_WINDOW))[::FRAME][:count]
    spectra = np.fft.rfft(windows * _WINDOW, norm="forward")  # with its default norm, NumPy works in double precision
    power = spectra.real**2 + spectra.imag**2
    mel_power = power @ _MEL_FILTERS
    level_db = decibels(mel_power.sum(axis=1))

    # The pitch tracker has frames of its own, twice as many.
    step = FRAME // HOP
    period, voiced = track_pitch(padded, np.repeat(level_db > SILENCE_DB + 10, step))
    periodicity = cycles.periodicity(padded, period)[::step, 1]
    period = np.where(voiced, period, np.nan)[::step]
    pitch_st = 12 * np.log2(RATE / period / 100)
    return Frames(
        mel_power, power @ _EVEN_FILTERS, level_db, pitch_st.astype(np.float32), periodicity.astype(np.float32)
    )
