"""Syllables, and the runs in which they repeat, as in pa-pa-pa and pa-ta-ka."""

import numpy as np

from weakspeech.features.segmentation.frames import in_frames
from weakspeech.features.segmentation.shapes import distance
from weakspeech.features.segmentation.tracks import Extent, extents, windows
from weakspeech.measures.acoustics.kernel import kernel

SYLLABLE_DIP_DB = 6  # the least fall in level between two syllables
CLOSURE_DIP_DB = 11  # the usual fall between repeated syllables; a tremor in a held vowel is shallower
LONGEST_CYCLE = 3  # syllables, as in pa-ta-ka
SAME_SYLLABLE_DB = 3.0  # neighbouring syllables of speech differ by about 8 dB
FEWEST_SYLLABLES = 7  # "ma-ma-makes" and a short stammer are speech
SLOWEST_S = 0.9  # from one syllable to the next
OPEN_SHARE = 0.72  # a vowel with voice breaks is near its full level for more of the time than syllables are


def find_syllables(level_db: np.ndarray, sounding: np.ndarray) -> np.ndarray:
    """The frame at the peak of each syllable."""
    is_peak = np.zeros(len(level_db), bool)
    _mark_peaks(level_db, is_peak)
    return np.flatnonzero(is_peak & sounding)


def find_repetitions(level_db: np.ndarray, shapes: np.ndarray, syllables: np.ndarray) -> list[Extent]:
    """The runs of syllables that sound like those one, two or three before them."""
    found = []
    for run in np.split(syllables, np.flatnonzero(np.diff(syllables) > in_frames(SLOWEST_S)) + 1):
        if len(run) < FEWEST_SYLLABLES:
            continue
        for first, stop in extents(_repeating(shapes[run]), bridge=2):  # a slip does not end the task
            peaks = run[first:stop]
            if len(peaks) >= FEWEST_SYLLABLES and _has_closures(level_db, peaks):
                found.append(_out_to_the_dips(level_db, peaks))
    return found


def _repeating(shapes: np.ndarray) -> np.ndarray:
    """Whether each syllable is in a pattern that goes on for FEWEST_SYLLABLES, with one mismatch at most."""
    repeating = np.zeros(len(shapes), bool)
    for cycle in range(1, LONGEST_CYCLE + 1):
        matches = distance(shapes[cycle:], shapes[:-cycle]) < SAME_SYLLABLE_DB
        for first, stop in extents(matches, bridge=1):
            if np.count_nonzero(matches[first:stop]) >= FEWEST_SYLLABLES - 1:
                repeating[first : stop + cycle] = True
    return repeating


def _has_closures(level_db: np.ndarray, peaks: np.ndarray) -> bool:
    dips_db = level_db[peaks[:-1]] - np.minimum.reduceat(level_db, peaks)[:-1]
    between_db = level_db[peaks[0] : peaks[-1]]
    nearby_peak_db = windows(between_db, int(np.diff(peaks).max())).max(axis=1)
    open_share = np.mean(between_db > nearby_peak_db - SYLLABLE_DIP_DB)
    return bool(np.median(dips_db) >= CLOSURE_DIP_DB and open_share < OPEN_SHARE)


def _out_to_the_dips(level_db: np.ndarray, peaks: np.ndarray) -> Extent:
    """From the quietest frame of the beat before the first peak, to that of the beat after the last."""
    beat = int(np.median(np.diff(peaks)))
    earliest = max(peaks[0] - beat, 0)
    first = earliest + level_db[earliest : peaks[0] + 1].argmin()
    last = peaks[-1] + level_db[peaks[-1] : peaks[-1] + beat].argmin()
    return int(first), int(last) + 1


@kernel
def _mark_peaks(level_db: np.ndarray, is_peak: np.ndarray) -> None:
    """Follow the level up and down, and turn when it has come back by SYLLABLE_DIP_DB."""
    rising, extreme = True, 0
    for frame in range(len(level_db)):
        onward_db = level_db[frame] - level_db[extreme] if rising else level_db[extreme] - level_db[frame]
        if onward_db > 0:
            extreme = frame
        elif onward_db < -SYLLABLE_DIP_DB:
            is_peak[extreme] = rising
            rising, extreme = not rising, frame
    is_peak[extreme] = rising
