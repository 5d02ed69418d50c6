"""Held vowels: sounds whose spectrum keeps its shape. Each is found whole, with its voice breaks."""

from itertools import pairwise

import numpy as np

from weakspeech.features.segmentation.frames import FRAME_RATE, MEL_HZ, VOICED_SHARE, Frames, in_frames
from weakspeech.features.segmentation.shapes import distance
from weakspeech.features.segmentation.tracks import Extent, count_within, extents, median, windows

SYLLABLE_S = 0.2  # over this time the shape of speech changes by about 8 dB, and that of a held vowel by about 1
STEADY_DB, SPEECH_DB = 3.0, 5.0  # so less change than the first is a vowel's, and more than the second is speech
LONGEST_BREAK_S = 0.45  # a longer gap leaves time for a breath, and so starts another vowel
SAME_VOWEL_DB = 4.0  # across a break
HELD_S = 0.9  # longer than the vowels of slow speech
SHORTEST_S = 0.5  # a vowel that is not held for HELD_S must stand alone
LONG_S = 1.5  # no spoken vowel lasts this long
ALONE_S = 0.3  # the pause on either side
RAGGED_EDGE_S = 0.35  # a scrap of sound that starts or ends a vowel
FADED_DB, FADED_SHARE = 12, 0.15  # a tremor is shallower, and a voice break more abrupt
SLOWEST_SYLLABLES_HZ = 0.9  # of very slow speech
ONE_VOWEL_DB = 1.2  # the mean distance from the usual shape
SOFTEST_DB, SOFTEST_WHISPER_DB = 20, 12  # under the loud sounds; anything softer is the room
FORMANT_RIPPLE_DB = 1.2  # a fan has a smooth spectrum, where a whispered vowel has formants
GLIDE_ST = 10  # a held vowel drifts by a few semitones, and a glide covers an octave or two
JUMP_ST = 1.5  # from one frame to the next
GLIDE_SYLLABLES_HZ = 0.6  # a glide's level dips no more often than this, where that of speech does
HISS_HZ = 3500  # a held "s" has most of its power above this


def find_glides(frames: Frames, sounds: list[Extent], syllables: np.ndarray) -> list[Extent]:
    """The sounds that slide up or down the voice's range. They are neither held vowels nor speech."""
    glides = []
    for first, stop in sounds:
        seconds = (stop - first) / FRAME_RATE
        syllable_count = count_within(syllables, (first, stop))
        pitch_st = frames.pitch_st[first:stop][frames.voiced[first:stop]]
        if len(pitch_st) < in_frames(HELD_S) or syllable_count > 1 + seconds * GLIDE_SYLLABLES_HZ:
            continue
        smooth_st = median(windows(pitch_st, in_frames(SYLLABLE_S / 2)), axis=1)
        steps_st = np.diff(smooth_st)
        slides = np.where(np.abs(steps_st) < JUMP_ST, steps_st, 0)  # a break into another register is no glide
        if np.ptp(np.cumsum(slides)) > GLIDE_ST and np.ptp(smooth_st) > GLIDE_ST:
            glides.append((first, stop))
    return glides


def find_steady_sounds(
    level_db: np.ndarray, shapes: np.ndarray, sounds: list[Extent], syllables: np.ndarray
) -> list[Extent]:
    """The held vowels among `sounds`, and any steady noises."""
    pieces = [piece for sound in sounds for piece in _part_from_speech(shapes, sound)]
    chains = _join_across_breaks(shapes, pieces)
    firsts, stops = [chain[0][0] for chain in chains], [chain[-1][1] for chain in chains]
    pauses = [np.inf, *np.subtract(firsts[1:], stops[:-1]), np.inf]  # before each chain, and after the last

    def is_ragged_edge(at: int, inner_pause: float, outer_pause: float) -> bool:
        is_attached = inner_pause < in_frames(ALONE_S) <= outer_pause
        return is_attached and stops[at] - firsts[at] <= in_frames(RAGGED_EDGE_S)

    found: list[Extent] = []
    for at, chain in enumerate(chains):
        own = np.concatenate([np.arange(first, stop) for first, stop in chain])
        is_alone = min(pauses[at], pauses[at + 1]) >= in_frames(ALONE_S)
        syllable_count = count_within(syllables, (firsts[at], stops[at]))
        if _is_held(shapes[own], is_alone=is_alone) and not _is_slurred(level_db[own], shapes[own], syllable_count):
            has_onset = at > 0 and is_ragged_edge(at - 1, pauses[at], pauses[at - 1])
            has_tail = at + 1 < len(chains) and is_ragged_edge(at + 1, pauses[at + 1], pauses[at + 2])
            found.append((firsts[at - has_onset], stops[at + has_tail]))
    return found


def _is_held(shapes: np.ndarray, *, is_alone: bool) -> bool:
    """The shorter a sound, the steadier it must be, since a slow speaker's word is steady too."""
    seconds = len(shapes) / FRAME_RATE
    if seconds < (SHORTEST_S if is_alone else HELD_S):
        return False
    most_change_db = np.interp(seconds, [SHORTEST_S, LONG_S], [STEADY_DB / 2, STEADY_DB * 1.25])
    return bool(median(_change(shapes)) < most_change_db)


def _is_slurred(level_db: np.ndarray, shapes: np.ndarray, syllable_count: int) -> bool:
    """Slow, slurred syllables are nearly steady. But they swell and fade, and are not all quite the same vowel."""
    is_faded = level_db < windows(level_db, in_frames(SHORTEST_S)).max(axis=1) - FADED_DB
    has_syllables = syllable_count > SLOWEST_SYLLABLES_HZ * len(level_db) / FRAME_RATE
    spread_db = distance(shapes[~is_faded], median(shapes[~is_faded], axis=0)).mean()
    is_one_long_vowel = spread_db < ONE_VOWEL_DB and len(level_db) >= in_frames(LONG_S)
    return bool(has_syllables and is_faded.mean() > FADED_SHARE and not is_one_long_vowel)


def is_vowel(sound: Frames, shapes: np.ndarray, loud_db: float) -> bool:
    """Whether a steady sound is a vowel, voiced or whispered, and not a hum, a hiss or a fan.

    `loud_db` is the level of the recording's loud sounds.
    """
    under_db = loud_db - np.quantile(sound.level_db, 0.9)
    if np.mean(sound.voiced) > VOICED_SHARE:
        return bool(under_db < SOFTEST_DB)
    power = sound.mel_power.sum(axis=0)
    is_hiss = power[MEL_HZ > HISS_HZ].sum() > 0.75 * power.sum()
    ripple_db = np.linalg.norm(median(shapes, axis=0)[2:])  # the first two coefficients are its slope and bend
    return bool(under_db < SOFTEST_WHISPER_DB and ripple_db > FORMANT_RIPPLE_DB and not is_hiss)


def _change(shapes: np.ndarray) -> np.ndarray:
    """How much the shape changes over a syllable's time around each frame."""
    around = windows(shapes, in_frames(SYLLABLE_S / 2))
    return distance(around[..., 0], around[..., -1])


def _part_from_speech(shapes: np.ndarray, sound: Extent) -> list[Extent]:
    """Cut a sound where speech runs into a held vowel with no pause, as an instruction may."""
    first, stop = sound
    if stop - first < in_frames(HELD_S + SHORTEST_S):
        return [sound]
    change = _change(shapes[first:stop])
    steady = median(windows(change, in_frames(SYLLABLE_S)), axis=1) < STEADY_DB
    held = [(start, end) for start, end in extents(steady) if end - start >= in_frames(HELD_S)]
    edges = [0, *(edge for extent in held for edge in extent), len(change)]

    cuts = {0, len(change)}
    for start, end in zip(edges[::2], edges[1::2], strict=True):  # what lies before, between and after them
        if end - start >= in_frames(SHORTEST_S) and median(change[start:end]) > SPEECH_DB:
            cuts |= {start, end}
    return list(pairwise(first + cut for cut in sorted(cuts)))


def _join_across_breaks(shapes: np.ndarray, pieces: list[Extent]) -> list[list[Extent]]:
    """Chain the pieces that follow closely on one another and hold the same shape."""
    chains: list[list[Extent]] = []
    held_shape, held_frames = None, 0  # of the longest piece in the last chain, if it is a steady one
    for first, stop in pieces:
        shape = median(shapes[first:stop], axis=0)
        is_steady = median(distance(shapes[first:stop], shape)) < STEADY_DB
        is_close = bool(chains) and first - chains[-1][-1][1] <= in_frames(LONGEST_BREAK_S)
        if is_steady and is_close and held_shape is not None and distance(shape, held_shape) < SAME_VOWEL_DB:
            chains[-1].append((first, stop))
        else:
            chains.append([(first, stop)])
            held_shape, held_frames = None, 0
        if is_steady and stop - first > held_frames:
            held_shape, held_frames = shape, stop - first
    return chains
