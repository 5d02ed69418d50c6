"""Whether a recording's speech is in two voices, and which of them is the patient's."""

import math
from dataclasses import dataclass, replace

import numpy as np

from weakspeech.features.segmentation.frames import Frames
from weakspeech.features.segmentation.timbre import FRAMES_A_SYLLABLE, Phrases, vocal_tract

# Two groups of phrases are two people if they differ by all of these. The F ratios are those of the best of many
# groupings, so that one voice alone reaches about 2.
TIMBRE_F_RATIO = 3.2
TRACT_F_RATIO = 2.0  # so that a change of pitch, effort or breathiness is never enough
TRACT_DISTANCE = 0.1  # in a long recording, the least drift has a large F ratio
TRACT_SHARE = 0.08  # of the distance by timbre: a falsetto leaks a little into the vocal tract's part
SEPARATION = 4.0  # halving one normal cloud of phrases gives 2.7
USUAL_PHRASES = 8  # with more, there are more groupings to choose from, and the F ratios must be higher

# Each sign of who the patient is counts as log odds, up to a limit, so that two signs outweigh one.
MAJORITY_WEIGHT, MAJORITY_LIMIT = 3.0, 2.0  # on the log ratio of the two voices' speaking times
VOWEL_TIMBRE_WEIGHT, VOWEL_TIMBRE_LIMIT = 15.0, 4.0  # on the log ratio of the held vowels' distances from them
VOWEL_PITCH_WEIGHT, VOWEL_PITCH_LIMIT = 0.3, 2.0  # on the semitones by which the vowels are nearer to one
CLEAR_LOG_ODDS = 1.0  # without held vowels, this takes 58% of the speech
COMPARED_FRAMES = 400


@dataclass(frozen=True, eq=False)
class TwoVoices:
    first: np.ndarray  # the frames of each
    second: np.ndarray
    whitening: np.ndarray  # of the timbre
    centres: tuple[np.ndarray, np.ndarray]
    f_ratio: float

    def swapped(self) -> "TwoVoices":
        return replace(self, first=self.second, second=self.first, centres=(self.centres[1], self.centres[0]))

    def log_odds(self, timbres: np.ndarray) -> np.ndarray:
        """Each frame's share of the evidence for the first voice over the second: a linear discriminant."""
        difference, middle = self.centres[0] - self.centres[1], (self.centres[0] + self.centres[1]) / 2
        return (timbres @ (self.whitening @ difference) - middle @ difference) / FRAMES_A_SYLLABLE


def find_two_voices(frames: Frames, timbres: np.ndarray, phrases: list[np.ndarray]) -> TwoVoices | None:
    """The two voices that `phrases`, each a list of frames, are in. None if they may all be in one."""
    if len(phrases) < 2:
        return None
    by_timbre = Phrases.of(timbres, phrases)
    strictness = 1 + 0.25 * math.log(max(len(phrases) / USUAL_PHRASES, 1))
    contrasts = [(by_timbre.contrast(group), group) for group in by_timbre.candidate_groups()]
    for contrast, group in sorted(contrasts, key=lambda pair: -pair[0].f_ratio):
        if contrast.f_ratio < TIMBRE_F_RATIO * strictness or contrast.separation < SEPARATION:
            continue
        first = np.concatenate([phrases[at] for at in np.flatnonzero(group)])
        second = np.concatenate([phrases[at] for at in np.flatnonzero(~group)])
        higher_st = np.nanmax([0, median_pitch_st(frames, first), median_pitch_st(frames, second)])
        tract = Phrases.of(vocal_tract(frames, 100 * 2 ** (higher_st / 12)), phrases).contrast(group)
        least_distance = max(TRACT_DISTANCE, TRACT_SHARE * contrast.distance)
        if tract.f_ratio >= TRACT_F_RATIO * strictness and tract.distance >= least_distance:
            centres = by_timbre.centre(group), by_timbre.centre(~group)
            return TwoVoices(first, second, by_timbre.whitening, centres, contrast.f_ratio)
    return None


def patient_log_odds(frames: Frames, timbres: np.ndarray, voices: TwoVoices, vowels: np.ndarray) -> float:
    """The evidence that the first voice is the patient's: it speaks more, and the frames `vowels` are like it."""
    majority = MAJORITY_WEIGHT * math.log(len(voices.first) / len(voices.second))
    signs = [np.clip(majority, -MAJORITY_LIMIT, MAJORITY_LIMIT)]
    if len(vowels):
        likeness = VOWEL_TIMBRE_WEIGHT * vowel_likeness(timbres, voices, vowels)
        vowel_st = median_pitch_st(frames, vowels)
        gaps_st = [abs(vowel_st - median_pitch_st(frames, own)) for own in (voices.first, voices.second)]
        signs.append(np.clip(likeness, -VOWEL_TIMBRE_LIMIT, VOWEL_TIMBRE_LIMIT))
        signs.append(np.clip(VOWEL_PITCH_WEIGHT * (gaps_st[1] - gaps_st[0]), -VOWEL_PITCH_LIMIT, VOWEL_PITCH_LIMIT))
    return float(np.nansum(signs))


def vowel_likeness(timbres: np.ndarray, voices: TwoVoices, vowels: np.ndarray) -> float:
    """The log ratio of the vowels' squared distances from the nearest frames of the second voice and of the first."""
    count = min(len(voices.first), len(voices.second), COMPARED_FRAMES)  # equal, or the larger group would be nearer
    held = timbres[_evenly(vowels, COMPARED_FRAMES)] @ voices.whitening
    distances = []
    for own in (voices.first, voices.second):
        spoken = timbres[_evenly(own, count)] @ voices.whitening
        squares = np.sum(held**2, axis=1)[:, None] - 2 * held @ spoken.T + np.sum(spoken**2, axis=1)
        distances.append(squares.min(axis=1).mean())
    return math.log(distances[1] / distances[0])


def _evenly(values: np.ndarray, most: int) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).astype(int)]


def median_pitch_st(frames: Frames, chosen: np.ndarray) -> float:
    """The median pitch of the chosen frames, or NaN if they are mostly whispered."""
    pitches = frames.pitch_st[chosen]
    voiced = pitches[~np.isnan(pitches)]
    return float(np.median(voiced)) if len(voiced) > len(pitches) / 4 else math.nan
