"""Acoustic measures of one clip: voice quality, prosody, timing, articulation and spectrum."""

import numpy as np

from weakspeech.measures.acoustics.catalogue import DESCRIPTIONS, NOT_FOR_MODELS, PAPER_FAMILIES

__all__ = ["DESCRIPTIONS", "NAMES", "NOT_FOR_MODELS", "PAPER_FAMILIES", "VERSION", "measure_acoustics"]

VERSION = 8  # part of the cache's key: raise it when any value changes
NAMES = tuple(DESCRIPTIONS)


def measure_acoustics(speech: np.ndarray, kind: str = "") -> np.ndarray:
    """The measures of `speech`, as `isolate_speech` returns it, in the order of NAMES. NaN means "does not apply".

    `kind` is "vowel", "speech" or "repetition" where the task is known. Otherwise the sound decides.
    """
    from weakspeech.measures.acoustics.summary import summarise  # loads numba, which a warm cache never needs

    found = summarise(speech, kind)
    return np.array([found.get(name, np.nan) for name in NAMES], dtype=np.float64)
