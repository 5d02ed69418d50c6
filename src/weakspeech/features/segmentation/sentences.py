"""Grouping the sounds of speech into stretches of about a sentence."""

import math
from itertools import pairwise

import numpy as np

from weakspeech.features.segmentation.frames import FRAME_RATE
from weakspeech.features.segmentation.tracks import Extent, extents, windows

USUAL_S = 2.0  # a sentence of a clinical protocol, or a breath group of free speech
LENGTH_SPREAD = 0.5  # the standard deviation of the logarithm of a sentence's length
EVEN_PAUSE_S = 0.25  # a pause of this length is as likely to end a sentence as to lie within one
PAUSE_WEIGHT = 2.0  # the odds that a pause ends a sentence grow with this power of its length
LONGEST_PAUSE_S = 1.0  # within a sentence
LONGEST_S = 15.0  # which bounds the search
PAUSE_REACH = 4  # frames on either side: a pause lasts longer than the closure of a stop


def find_sentences(speech: np.ndarray, level_db: np.ndarray) -> list[Extent]:
    """The sentences among the frames that `speech` marks."""
    sounds = split_long(extents(speech), level_db, 2 * USUAL_S)  # in a noisy room, pauses may not be heard
    return _group(sounds)


def _group(sounds: list[Extent]) -> list[Extent]:
    """The most likely grouping, given the lengths of the pauses and of the sentences, by dynamic programming."""
    costs = [0.0]  # of the best grouping of the first n sounds
    openers = [0]  # the sound that opens its last sentence
    pauses_s = [math.inf, *((later[0] - earlier[1]) / FRAME_RATE for earlier, later in pairwise(sounds))]
    cut_costs = [_cut_cost(pause_s) for pause_s in pauses_s]  # before each sound
    for last in range(len(sounds)):
        options: list[tuple[float, int]] = []
        for opener in range(last, -1, -1):
            length_s = (sounds[last][1] - sounds[opener][0]) / FRAME_RATE
            if length_s > LONGEST_S and options:
                break
            options.append((costs[opener] + _length_cost(length_s) + cut_costs[opener], opener))
            if pauses_s[opener] > LONGEST_PAUSE_S:
                break
        cost, opener = min(options)
        costs.append(cost)
        openers.append(opener)

    sentences, count = [], len(sounds)
    while count:
        sentences.append((sounds[openers[count]][0], sounds[count - 1][1]))
        count = openers[count]
    return sentences[::-1]


def split_long(sounds: list[Extent], level_db: np.ndarray, longest_s: float) -> list[Extent]:
    """Cut each sound that is longer than `longest_s` at the quietest moment of its middle half, until none is."""
    parts = []
    for first, stop in sounds:
        if stop - first <= longest_s * FRAME_RATE:
            parts.append((first, stop))
            continue
        quarter = (stop - first) // 4
        lasting_db = windows(level_db[first:stop], PAUSE_REACH).mean(axis=1)
        dip = first + quarter + int(lasting_db[quarter:-quarter].argmin())
        parts += split_long([(first, dip), (dip, stop)], level_db, longest_s)
    return parts


def _length_cost(length_s: float) -> float:
    return 0.5 * (math.log(length_s / USUAL_S) / LENGTH_SPREAD) ** 2


def _cut_cost(pause_s: float) -> float:
    """Minus the log odds that a pause ends a sentence."""
    bounded_s = min(max(pause_s, 1 / FRAME_RATE), LONGEST_PAUSE_S)
    return -PAUSE_WEIGHT * math.log(bounded_s / EVEN_PAUSE_S)
