"""Forced alignment of letters to the frames of a CTC recogniser."""

import numpy as np

MOST_CELLS = 500_000_000  # frames by states: a reading of about 10 minutes


def align(frames: np.ndarray, codes: np.ndarray, blank: int) -> np.ndarray:
    """The frame at which each of `codes` is likeliest on the Viterbi path, or -1 throughout if they do not fit.

    `frames` holds log posteriors, (frames, vocabulary).
    """
    states = np.full(2 * len(codes) + 1, blank)
    states[1::2] = codes
    places = np.full(len(codes), -1)
    if not len(codes) or len(frames) * len(states) > MOST_CELLS:
        return places
    no_skip = np.where(states[2:] == states[:-2], -np.inf, 0)  # a blank must part two like letters
    moves = np.zeros((len(frames), len(states)), np.int8)
    options = np.full((3, len(states)), -np.inf)
    best = np.where(np.arange(len(states)) < 2, frames[0, states], -np.inf)
    for time in range(1, len(frames)):
        options[0], options[1, 1:], options[2, 2:] = best, best[:-1], best[:-2] + no_skip
        moves[time] = options.argmax(0)
        best = options.max(0) + frames[time, states]
    if not np.isfinite(best[-2:]).any():
        return places
    state = len(states) - 2 + int(best[-2:].argmax())
    for time in range(len(frames) - 1, -1, -1):
        letter = state // 2
        if state % 2 and (places[letter] < 0 or frames[time, codes[letter]] > frames[places[letter], codes[letter]]):
            places[letter] = time
        state -= int(moves[time, state])
    return places
