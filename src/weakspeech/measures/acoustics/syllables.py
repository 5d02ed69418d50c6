"""Syllables, found as peaks of level. None of it needs voice, so it holds for a whisper."""

from typing import NamedTuple

import numpy as np

from weakspeech.measures.acoustics.kernel import kernel
from weakspeech.measures.acoustics.series import quantiles
from weakspeech.measures.acoustics.tracks import QUIET_DB, Tracks

# Levels are relative to the speech's own. The values for nuclei were chosen on sentences whose syllables are known.
LOW_BANDS = slice(1, 14)  # mel bands from 130 to 2,000 Hz: F1 and most of F2, and no sibilant
HIGH_BANDS = slice(16, 20)  # from 2,250 Hz, which /w/ and nasals weaken while the low bands hold
BAND_FLOOR = 1e-5  # 50 dB down, so that an empty band's noise makes no peaks
LOW_DIP_DB, HIGH_DIP_DB = 1.5, 2.0  # between two nuclei
FAINTEST_NUCLEUS_DB = -14  # fainter peaks are bursts and breaths
FAINTEST_GLIDED_DB = -6  # a vowel between glides is about as loud as its neighbours
OWN_SYLLABLE = 0.3  # of the usual interval: two peaks nearer than this are one vowel's

LOUDNESS_DIP_DB = 2.0  # de Jong and Wempe 2009
FAINTEST_PEAK_DB = -20  # 10 dB over the envelope's floor


def _blur(frames: int) -> np.ndarray:
    window = np.hanning(frames + 2)[1:-1]
    return window / window.sum()


_NUCLEUS_BLUR = _blur(11)  # merges a stop's burst with its vowel, and still resolves 9 syllables a second
_LOUDNESS_BLUR = _blur(7)  # removes the ripple of a low voice's pulses


class Peaks(NamedTuple):
    frames: np.ndarray
    rise_db: np.ndarray  # from the dip before each


def loudness_envelope_db(tracks: Tracks) -> np.ndarray:
    """The smoothed level of the vowel band."""
    return _smooth(tracks.vowel_band_db, _LOUDNESS_BLUR, QUIET_DB)


def loudness_peaks(envelope_db: np.ndarray) -> Peaks:
    """The beats of the speech: syllables that stand out in loudness, and the loudest consonants."""
    peaks = _find_peaks(envelope_db, LOUDNESS_DIP_DB, QUIET_DB)
    audible = envelope_db[peaks.frames] > FAINTEST_PEAK_DB
    return Peaks(peaks.frames[audible], peaks.rise_db[audible])


def syllable_nuclei(tracks: Tracks) -> np.ndarray:
    """The frame of each syllable's vowel, in order.

    Loudness alone hardly dips in "we were away" or "my mama". The mean of the bands' levels in dB does, since it falls
    when any formant fades; and the high bands part the vowels that it still runs together.
    """
    nuclei = _band_peaks(tracks, LOW_BANDS, LOW_DIP_DB, FAINTEST_NUCLEUS_DB)
    if len(nuclei) < 2:
        return nuclei
    glided = _band_peaks(tracks, HIGH_BANDS, HIGH_DIP_DB, FAINTEST_GLIDED_DB)
    glided = glided[tracks.voiced[glided]]  # not a fricative
    (usual_interval,) = quantiles(np.diff(nuclei), 0.5)
    following = nuclei.searchsorted(glided).clip(1, len(nuclei) - 1)
    distance = np.minimum(np.abs(nuclei[following] - glided), np.abs(nuclei[following - 1] - glided))
    return np.sort(np.concatenate([nuclei, glided[distance >= OWN_SYLLABLE * usual_interval]]))


def _band_peaks(tracks: Tracks, bands: slice, dip_db: float, faintest_db: float) -> np.ndarray:
    """The frames at which the mean level of some mel bands peaks, where the vowel band is loud enough."""
    log_power = np.log(tracks.bands[:, bands] + np.float32(BAND_FLOOR))
    level_db = log_power @ np.full(log_power.shape[1], 10 / np.log(10) / log_power.shape[1])
    floor_db = 10 * np.log10(BAND_FLOOR)
    frames = _find_peaks(_smooth(level_db, _NUCLEUS_BLUR, floor_db), dip_db, floor_db).frames
    return frames[tracks.vowel_band_db[frames] > faintest_db]


def _smooth(level_db: np.ndarray, blur: np.ndarray, floor_db: float) -> np.ndarray:
    """A moving average of a track that lies at `floor_db` beyond its ends."""
    overhang = len(blur) // 2
    return np.convolve(level_db - floor_db, blur)[overhang:-overhang] + floor_db


def _find_peaks(level_db: np.ndarray, dip_db: float, floor_db: float) -> Peaks:
    """The peaks that rise and fall by `dip_db`. (SciPy's `find_peaks` takes longer to import than a corpus needs.)"""
    frames, rise_db = np.zeros(len(level_db), np.int64), np.zeros(len(level_db))
    count = _follow_level(level_db, dip_db, float(floor_db), frames, rise_db)
    return Peaks(frames[:count], rise_db[:count])


@kernel
def _follow_level(level_db: np.ndarray, dip_db: float, floor_db: float, frames: np.ndarray, rise_db: np.ndarray) -> int:
    count, top, valley, rising = 0, 0, floor_db, True
    for frame in range(len(level_db) + 1):
        level = level_db[frame] if frame < len(level_db) else -1e3  # the end closes the last peak
        if not rising:
            if level < valley:
                valley = level
            elif level > valley + dip_db:
                top, rising = frame, True
        elif level > level_db[top]:
            top = frame
        elif level < level_db[top] - dip_db:
            frames[count], rise_db[count] = top, level_db[top] - valley
            count += 1
            valley, rising = level, False
    return count
