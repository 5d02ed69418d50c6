"""The steps from a recording's frames to its stretches. docs/visits.md describes them."""

from typing import NamedTuple

import numpy as np

from weakspeech.features.segmentation.frames import FRAME_RATE, Frames, in_frames
from weakspeech.features.segmentation.patient import UnclearPatient
from weakspeech.features.segmentation.repetitions import find_repetitions, find_syllables
from weakspeech.features.segmentation.sentences import find_sentences
from weakspeech.features.segmentation.shapes import spectral_shapes
from weakspeech.features.segmentation.sounds import SHORTEST_WORD_S, find_sounds
from weakspeech.features.segmentation.tracks import Extent, count_within, covered, extents
from weakspeech.features.segmentation.turns import find_other_voices
from weakspeech.features.segmentation.vowels import find_glides, find_steady_sounds, is_vowel
from weakspeech.measures.kinds import REPETITION, SPEECH, VOWEL

VERSION = 5  # part of the cache key: raise it when any stretch changes
OTHER_VOICE = "other voice"
MARGIN_S = 0.14  # on each side of a stretch, for weak consonants and a little of the room's own sound


class Stretch(NamedTuple):
    start: float  # seconds
    end: float
    task: str
    syllables: int


class Segmentation(NamedTuple):
    stretches: list[Stretch]  # in order, and never overlapping
    duration_s: float
    is_unclear: bool = False  # there are two voices, and either may be the patient's; all stretches are listed as one's


def segment_frames(frames: Frames) -> Segmentation:
    """Each step takes its own from the sounds that the steps before it have left, and what remains is speech."""
    count = len(frames.level_db)
    sounding = covered(find_sounds(frames), count)
    shapes = spectral_shapes(frames)
    syllables = find_syllables(frames.level_db, sounding)

    repetitions = find_repetitions(frames.level_db, shapes, syllables)
    repeated = covered(repetitions, count)
    glides = find_glides(frames, extents(sounding & ~repeated), syllables)
    remaining = extents(sounding & ~repeated & ~covered(glides, count))
    steady = find_steady_sounds(frames.level_db, shapes, remaining, syllables)
    loud_db = float(np.quantile(frames.level_db[sounding], 0.75)) if sounding.any() else 0.0
    vowels = [own for own in steady if is_vowel(frames.cut(*own), shapes[slice(*own)], loud_db)]
    not_speech = repeated | covered(glides + steady, count)
    speech = sounding & ~not_speech

    try:
        other, is_unclear = find_other_voices(frames, speech, vowels), False
    except UnclearPatient:
        other, is_unclear = np.zeros(count, bool), True

    found = [(extent, OTHER_VOICE if other[extent[0]] else VOWEL) for extent in vowels]
    found += [(extent, REPETITION) for extent in repetitions]
    for task, own in ((SPEECH, speech & ~other), (OTHER_VOICE, speech & other)):
        found += [(extent, task) for extent in _sentences_between(own, not_speech | (speech & ~own), frames.level_db)]
    return Segmentation(_with_margins(sorted(found), syllables, count), count / FRAME_RATE, is_unclear)


def _sentences_between(speech: np.ndarray, barriers: np.ndarray, level_db: np.ndarray) -> list[Extent]:
    """The sentences of `speech`, none of which reaches across a barrier."""
    sentences = []
    for first, stop in extents(~barriers):
        found = find_sentences(speech[first:stop], level_db[first:stop]) if speech[first:stop].any() else []
        sentences += [(first + start, first + end) for start, end in found]
    # What is left beside a vowel or another voice may be only a scrap of it.
    return [(first, stop) for first, stop in sentences if speech[first:stop].sum() >= in_frames(SHORTEST_WORD_S)]


def _with_margins(found: list[tuple[Extent, str]], syllables: np.ndarray, count: int) -> list[Stretch]:
    """Widen each stretch by the margin, as far as half way to its neighbour."""
    stretches = []
    for at, ((first, stop), task) in enumerate(found):
        earliest = (found[at - 1][0][1] + first) // 2 if at else 0
        latest = (stop + found[at + 1][0][0]) // 2 if at + 1 < len(found) else count
        start, end = max(first - in_frames(MARGIN_S), earliest), min(stop + in_frames(MARGIN_S), latest)
        syllable_count = count_within(syllables, (first, stop))
        stretches.append(Stretch(start / FRAME_RATE, end / FRAME_RATE, task, syllable_count))
    return stretches
