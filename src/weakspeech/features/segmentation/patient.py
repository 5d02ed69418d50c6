"""Which of two voices is the patient's: the one that holds the vowels, and that says the most."""

import math

import numpy as np

from weakspeech.features.segmentation.frames import Frames, in_frames
from weakspeech.features.segmentation.timbre import smoothed, vocal_tract, within_whitening
from weakspeech.features.segmentation.tracks import Extent
from weakspeech.features.segmentation.voices import TwoVoices, median_pitch_st

# Each sign of who the patient is counts as log odds, up to a limit, so that two signs outweigh one.
MAJORITY_WEIGHT, MAJORITY_LIMIT = 3.5, 2.2  # on the log ratio of the two voices' speaking times
VOWEL_ENVELOPE_WEIGHT, VOWEL_ENVELOPE_LIMIT = 6.5, 6.0  # on a held vowel's place between the voices, from -1 to 1
VOWEL_PITCH_WEIGHT, VOWEL_PITCH_LIMIT = 0.3, 1.0  # on the semitones by which the vowels are nearer to one
HOARSENESS_WEIGHT, HOARSENESS_LIMIT = 3.0, 2.5  # on the log ratio of their noise; it only supports the vowels
USUAL_HOARSENESS = 0.6  # two healthy voices differ by nearly a factor of 2
CLEAR_LOG_ODDS = 1.0  # without held vowels, this takes 57% of the speech
MINORITY_LOG_ODDS = 2.0  # for the voice that says less, where the two may yet be one

COMPARED_FRAMES, VOWEL_FRAMES = 400, 60  # of each voice and of each vowel, spread evenly
NEIGHBOURS = 10
USUAL_PITCH_HZ = 200
TELLING_VOWEL_S = 1.4  # a shorter vowel may be anyone's "um"
SHOWN_VOWEL_LOG_ODDS = 4.0  # for and against, to mark one vowel as the patient's and another as not

HOARSER = 0.2  # a voice whose periodicity is this much lower than the patient's may be the patient's own, breaking
OTHER_PITCH_ST = 4  # a voice that breaks into a rough one seldom moves further than this
SHORTEST_PART_S = 3  # of speech, for a voice that says little to be the patient's


class UnclearPatient(Exception):
    """There are two voices, and too little says which is the patient's."""


def patient_first(frames: Frames, two: TwoVoices, vowels: list[Extent]) -> TwoVoices | None:
    """The two voices with the patient's first. None if neither is to be left out."""
    vowels = [(first, stop) for first, stop in vowels if stop - first >= in_frames(TELLING_VOWEL_S)]
    log_odds = _log_odds_for_the_first(frames, two, vowels)
    two = two if log_odds > 0 else two.swapped()
    is_clear = abs(log_odds) >= CLEAR_LOG_ODDS
    is_minority = len(two.first) < len(two.second)
    if not two.is_certain and abs(log_odds) < (MINORITY_LOG_ODDS if is_minority else CLEAR_LOG_ODDS):
        return None  # too little to leave out most of the speech, or all of it
    if not is_clear:
        raise UnclearPatient
    if frames.periodicity[two.second].mean() > frames.periodicity[two.first].mean() - HOARSER:
        return two

    # The hoarser voice is never left out. At another pitch, it may be a patient who says less than the clinician.
    pitch_gap_st = abs(median_pitch_st(frames, two.first) - median_pitch_st(frames, two.second))
    if not vowels and pitch_gap_st > OTHER_PITCH_ST and len(two.second) >= in_frames(SHORTEST_PART_S):
        raise UnclearPatient
    return None


def vowels_of_the_second(frames: Frames, two: TwoVoices, vowels: list[Extent]) -> list[Extent]:
    """A clinician may show how to hold a vowel."""
    log_odds = _vowel_log_odds(frames, two, vowels)
    if max(log_odds, default=0) < SHOWN_VOWEL_LOG_ODDS:
        return []
    return [vowel for vowel, own in zip(vowels, log_odds, strict=True) if own < -SHOWN_VOWEL_LOG_ODDS]


def _log_odds_for_the_first(frames: Frames, two: TwoVoices, vowels: list[Extent]) -> float:
    majority = _limited(MAJORITY_WEIGHT * math.log(len(two.first) / len(two.second)), MAJORITY_LIMIT)
    if not vowels:
        return majority
    likeness = float(_vowel_log_odds(frames, two, vowels).mean())
    hoarseness = math.log(_aperiodicity(frames, two.first) / _aperiodicity(frames, two.second))
    beyond_usual = hoarseness - _limited(hoarseness, USUAL_HOARSENESS)
    return majority + likeness + _limited(HOARSENESS_WEIGHT * beyond_usual, HOARSENESS_LIMIT)


def _vowel_log_odds(frames: Frames, two: TwoVoices, vowels: list[Extent]) -> np.ndarray:
    """For each held vowel, the evidence that it is in the first voice, from its spectral envelope and its pitch."""
    envelopes = vocal_tract(frames, USUAL_PITCH_HZ)
    whitening = within_whitening(envelopes, [two.first, two.second])
    envelopes = smoothed(envelopes)
    count = min(len(two.first), len(two.second), COMPARED_FRAMES)  # equal, or the larger group would be nearer
    spoken = [envelopes[_evenly(own, count)] @ whitening for own in (two.first, two.second)]
    first_st, second_st = median_pitch_st(frames, two.first), median_pitch_st(frames, two.second)

    log_odds = []
    for first, stop in vowels:
        own = np.arange(first, stop)
        by_envelope = VOWEL_ENVELOPE_WEIGHT * _place_between(envelopes[_evenly(own, VOWEL_FRAMES)] @ whitening, *spoken)
        own_st = median_pitch_st(frames, own)
        by_pitch = VOWEL_PITCH_WEIGHT * np.nan_to_num(abs(own_st - second_st) - abs(own_st - first_st))
        log_odds.append(_limited(by_envelope, VOWEL_ENVELOPE_LIMIT) + _limited(by_pitch, VOWEL_PITCH_LIMIT))
    return np.array(log_odds)


def _place_between(held: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """Where a vowel's frames lie on the line from the second voice (-1) to the first (1).

    Each voice is taken where it comes nearest to the vowel, so that an "ah" is compared with its own "ah".
    """
    nearest = []
    for spoken in (first, second):
        squares = np.sum(spoken**2, axis=1) - 2 * held @ spoken.T
        nearest.append(spoken[np.argpartition(squares, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]].mean(axis=1))
    difference, middle = nearest[0] - nearest[1], (nearest[0] + nearest[1]) / 2
    return float(2 * np.sum((held - middle) * difference) / (np.sum(difference**2) + 1e-9))


def _aperiodicity(frames: Frames, chosen: np.ndarray) -> float:
    """The share of noise in the clearer frames, which does not follow how many consonants there are."""
    return max(1 - float(np.quantile(frames.periodicity[chosen], 0.75)), 1e-3)


def _limited(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


def _evenly(values: np.ndarray, most: int) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).astype(int)]
