"""Whether a recording's speech is in two voices."""

import math
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from weakspeech.features.segmentation.frames import FRAME_RATE, VOICED_SHARE, Frames
from weakspeech.features.segmentation.timbre import SYLLABLE_FRAMES, Phrases, vocal_tract


class Thresholds(NamedTuple):
    """What it takes for two groups of phrases to be two people."""

    f_ratio: float  # of the best of many groupings, so that one voice alone reaches about 2
    certain_f_ratio: float  # which one voice alone all but never reaches
    tract_f_ratio: float  # by the vocal tract alone
    moved_distance: float  # what one person's timbre changes by as they turn from the microphone or speak up
    phrases: int  # fewer do not show how much one voice varies


# Groups at one pitch are more often one person, and must differ by more.
SAME_PITCH_ST = 2.5
AT_ONE_PITCH = Thresholds(f_ratio=3.4, certain_f_ratio=5.0, tract_f_ratio=2.2, moved_distance=0.32, phrases=5)
AT_TWO_PITCHES = Thresholds(f_ratio=2.9, certain_f_ratio=3.8, tract_f_ratio=2.5, moved_distance=0.15, phrases=2)
SITTING_STILL_S, MOVING_S = 20, 32  # of speech; between these, ever more movement is allowed for
USUAL_PHRASES = 12  # with more, there are more groupings to choose from, and the F ratios must be higher
SEPARATION = 4.0  # halving one normal cloud of phrases gives 2.7
FEWEST_SYLLABLES = 4  # in each voice

# The vocal tracts must differ too, so that a change of pitch or register is never enough.
TRACT_DISTANCE = 0.08  # in a long recording, the least drift has a large F ratio
TRACT_SHARE = 0.08  # of the distance by timbre, since a falsetto leaks a little into the vocal tract's part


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
    by_timbre = Phrases.of(timbres, phrases, syllables)
    strictness = 1 + 0.25 * math.log(max(len(phrases) / USUAL_PHRASES, 1))
    speech_s = sum(map(len, phrases)) / FRAME_RATE
    movement = float(np.interp(speech_s, [SITTING_STILL_S, MOVING_S], [0, 1]))

    changes_register = False
    for group in sorted(by_timbre.candidate_groups(), key=by_timbre.contrast, reverse=True):
        first, second = (np.concatenate(list(compress(phrases, own))) for own in (group, ~group))
        first_st, second_st = median_pitch_st(frames, first), median_pitch_st(frames, second)
        least = AT_ONE_PITCH if abs(first_st - second_st) < SAME_PITCH_ST else AT_TWO_PITCHES
        contrast = by_timbre.contrast(group)
        is_certain = contrast.f_ratio >= strictness * least.certain_f_ratio
        is_distinct = (
            contrast.f_ratio >= strictness * least.f_ratio
            and (is_certain or not changes_register)
            and contrast.distance >= movement * least.moved_distance
            and contrast.separation >= SEPARATION
            and len(phrases) >= least.phrases
            and min(syllables[group].sum(), syllables[~group].sum()) >= FEWEST_SYLLABLES
        )
        if not is_distinct:
            continue

        highest_hz = 100 * 2 ** (np.nanmax([0, first_st, second_st]) / 12)
        tract = Phrases.of(vocal_tract(frames, highest_hz), phrases, syllables).contrast(group)
        least_tract_distance = max(TRACT_DISTANCE, TRACT_SHARE * contrast.distance)
        if tract.f_ratio >= strictness * least.tract_f_ratio and tract.distance >= least_tract_distance:
            centres = by_timbre.centre(group), by_timbre.centre(~group)
            return TwoVoices(first, second, by_timbre.whitening, centres, is_certain)
        changes_register = True  # and so the other groupings may only be parts of this one
    return None


def median_pitch_st(frames: Frames, chosen: np.ndarray) -> float:
    """The median pitch of the chosen frames, or NaN if they are mostly whispered."""
    pitches = frames.pitch_st[chosen]
    voiced = pitches[~np.isnan(pitches)]
    return float(np.median(voiced)) if len(voiced) > VOICED_SHARE * len(pitches) else math.nan
