"""A clip's kind of material: a held vowel, speech or repeated syllables. It decides which measures apply."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd

VOWEL, SPEECH, REPETITION = KINDS = ("vowel", "speech", "repetition")

# What clinics call each task. A bare letter is no name for a vowel, since tasks are also listed as A, B and C.
_SPEECH_WORDS = re.compile(
    r"\b(speech|sentences?|phrases?|passages?|(non)?words?|read(ing)?|text|monologue|conversation|spontaneous"
    r"|rainbow|grandfather|counting|digits?)\b"
)
_REPETITION_WORDS = re.compile(r"\b(repetitions?|ddk|diadocho\w*|amr|smr|p[au]h? ?t[au]h? ?k[au]h?)\b")
_VOWEL_WORDS = re.compile(r"\b(vowels?|sustained|phonation|mpt|aa+h*|ah+)\b|^/[aeiou\u0251]:?/$")


@lru_cache
def stated_kind(task: str) -> str:
    """The kind that a task's name states, such as "vowel" for "Sustained_vowel_2", or "" where it leaves it open."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\d_-]+", " ", task)
    words = spaced.strip().lower()
    is_vowel, is_speech = _VOWEL_WORDS.search(words), _SPEECH_WORDS.search(words)
    if is_vowel and is_speech:  # "vowels and sentences"
        return ""
    if is_vowel:
        return VOWEL
    if is_speech:  # also "sentence repetition"
        return SPEECH
    return REPETITION if _REPETITION_WORDS.search(words) else ""


def clip_kinds(tasks: Iterable[str], measures: pd.DataFrame) -> np.ndarray:
    """Each clip's kind: the one that its task's name states, or else the one that it was measured as.

    A held vowel alone has no syllable rate, and repeated syllables alone have a repetition rate.
    """
    stated = np.array([stated_kind(task) for task in tasks], object)
    is_vowel, is_repetition = measures.syllable_rate_hz.isna(), measures.repetition_rate_hz.notna()
    measured = np.select([is_vowel, is_repetition], [VOWEL, REPETITION], SPEECH)
    return np.where(stated != "", stated, measured)
