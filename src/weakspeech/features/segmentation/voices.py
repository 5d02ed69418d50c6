"""Whether a recording's speech is in two voices, and which of them is the patient's."""

import math
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from weakspeech.features.segmentation.frames import FRAME_RATE, Frames
from weakspeech.features.segmentation.timbre import Phrases, vocal_tract

# Two groups of phrases are two people if they differ by all of these. The F ratios are those of the best of many
# groupings, so that one voice alone reaches about 2.
TIMBRE_F_RATIO = 3.2
TRACT_F_RATIO = 2.4  # so that a change of pitch or register is never enough
TRACT_DISTANCE = 0.08  # in a long recording, the least drift has a large F ratio
TRACT_SHARE = 0.08  # of the distance by timbre: a falsetto leaks a little into the vocal tract's part
SEPARATION = 4.0  # halving one normal cloud of phrases gives 2.7
FEWEST_SYLLABLES = 4  # in each voice
USUAL_PHRASES = 10  # with more, there are more groupings to choose from, and the F ratios must be higher

# Groups at one pitch are more often one person, who has moved or who repeats a few words, and must differ by more.
SAME_PITCH_ST = 2.5
SAME_PITCH_F_RATIO = 3.6
MOVED_DISTANCE = 0.32  # turning from the microphone changes the timbre by up to this
SITTING_STILL_S, MOVING_S = 18, 36  # of speech; between these, ever more of that change is allowed for

CERTAIN_F_RATIO, SAME_PITCH_CERTAIN_F_RATIO = 3.8, 5.0  # one voice alone all but never reaches these
SYLLABLE_FRAMES = 9  # at a usual rate of speech

# Each sign of who the patient is counts as log odds, up to a limit, so that two signs outweigh one.
MAJORITY_WEIGHT, MAJORITY_LIMIT = 3.5, 2.5  # on the log ratio of the two voices' speaking times
VOWEL_TIMBRE_WEIGHT, VOWEL_TIMBRE_LIMIT = 15.0, 4.0  # on the log ratio of the held vowels' distances from them
VOWEL_PITCH_WEIGHT, VOWEL_PITCH_LIMIT = 0.3, 1.0  # on the semitones by which the vowels are nearer to one
CLEAR_LOG_ODDS = 1.0  # without held vowels, this takes 57% of the speech
COMPARED_FRAMES = 400


@dataclass(frozen=True, eq=False)
class TwoVoices:
    first: np.ndarray  # the frames of each
    second: np.ndarray
    whitening: np.ndarray  # of the timbre
    centres: tuple[np.ndarray, np.ndarray]
    is_certain: bool  # that they are two

    def swapped(self) -> "TwoVoices":
        return replace(self, first=self.second, second=self.first, centres=(self.centres[1], self.centres[0]))

    def log_odds(self, timbres: np.ndarray) -> np.ndarray:
        """Each frame's share of the evidence for the first voice over the second: a linear discriminant."""
        difference, middle = self.centres[0] - self.centres[1], (self.centres[0] + self.centres[1]) / 2
        return (timbres @ (self.whitening @ difference) - middle @ difference) / SYLLABLE_FRAMES


def find_two_voices(
    frames: Frames, timbres: np.ndarray, phrases: list[np.ndarray], syllables: np.ndarray
) -> TwoVoices | None:
    """The two voices that the phrases are in. None if they may all be in one.

    `phrases` lists each phrase's frames, and `syllables` counts its syllables.
    """
    if len(phrases) < 2:
        return None
    by_timbre = Phrases.of(timbres, phrases)
    syllable_frames = max(by_timbre.sizes.sum() / syllables.sum(), SYLLABLE_FRAMES)
    strictness = 1 + 0.25 * math.log(max(len(phrases) / USUAL_PHRASES, 1))
    speech_s = by_timbre.sizes.sum() / FRAME_RATE
    moved_distance = np.interp(speech_s, [SITTING_STILL_S, MOVING_S], [0, MOVED_DISTANCE])

    contrasts = [(by_timbre.contrast(group, syllable_frames), group) for group in by_timbre.candidate_groups()]
    for contrast, group in sorted(contrasts, key=lambda pair: -pair[0].f_ratio):
        f_ratio = contrast.f_ratio / strictness
        fewest_syllables = min(syllables[group].sum(), syllables[~group].sum())
        if f_ratio < TIMBRE_F_RATIO or contrast.separation < SEPARATION or fewest_syllables < FEWEST_SYLLABLES:
            continue

        first, second = (np.concatenate(list(compress(phrases, own))) for own in (group, ~group))
        first_st, second_st = median_pitch_st(frames, first), median_pitch_st(frames, second)
        is_same_pitch = abs(first_st - second_st) < SAME_PITCH_ST
        if is_same_pitch and (f_ratio < SAME_PITCH_F_RATIO or contrast.distance < moved_distance):
            continue

        highest_hz = 100 * 2 ** (np.nanmax([0, first_st, second_st]) / 12)
        tract = Phrases.of(vocal_tract(frames, highest_hz), phrases).contrast(group, syllable_frames)
        least_distance = max(TRACT_DISTANCE, TRACT_SHARE * contrast.distance)
        if tract.f_ratio / strictness >= TRACT_F_RATIO and tract.distance >= least_distance:
            is_certain = f_ratio >= (SAME_PITCH_CERTAIN_F_RATIO if is_same_pitch else CERTAIN_F_RATIO)
            centres = by_timbre.centre(group), by_timbre.centre(~group)
            return TwoVoices(first, second, by_timbre.whitening, centres, is_certain)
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
