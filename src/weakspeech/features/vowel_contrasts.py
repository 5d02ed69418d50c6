"""How far apart a visit's held vowels lie. Dysarthria draws them together (Sapir et al. 2010)."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd

NAMES = ("f2_ratio_i_u", "f2_ratio_i_a", "vowel_articulation_index")

# The corner vowels, in phonetic letters and as English prompts spell them.
_SPELLINGS = {"a": "(a+h*|\u0251)", "i": "(i+|ee+)", "u": "(u+|oo+)"}


@lru_cache(maxsize=1024)  # a corpus has few distinct prompts
def stated_vowel(task: str, text: str) -> str:
    """The corner vowel that a held vowel's task or prompt names, as in "vowel_i" or "/u/"; "" for none or several."""
    words = re.findall(r"[^\W\d_\u02d0]+", f"{task} {text}".lower())
    named = [vowel for vowel, spelling in _SPELLINGS.items() if any(re.fullmatch(spelling, word) for word in words)]
    return named[0] if len(named) == 1 else ""


def vowel_contrasts(
    tasks: Iterable[str], texts: Iterable[str], measures: pd.DataFrame, visits: np.ndarray
) -> pd.DataFrame:
    """For each clip, the contrasts of its visit, which are lower where vowels are centralised.

    They are NaN where a visit lacks one of their vowels. The user must name the vowels: by its sound alone, a second
    /a/ cannot be told from an /i/ that has lost its contrast.
    """
    vowels = np.array([stated_vowel(task, text) for task, text in zip(tasks, texts, strict=True)], object)
    is_held = measures.syllable_rate_hz.isna().to_numpy()

    def formant(name: str, vowel: str) -> pd.Series:
        own = measures[name].where(is_held & (vowels == vowel))
        return own.groupby(visits).transform("median")

    f1_a, f1_i, f1_u = (formant("f1_hz", vowel) for vowel in "aiu")
    f2_a, f2_i, f2_u = (formant("f2_hz", vowel) for vowel in "aiu")
    articulation_index = (f2_i + f1_a) / (f1_i + f1_u + f2_u + f2_a)
    return pd.DataFrame(dict(zip(NAMES, (f2_i / f2_u, f2_i / f2_a, articulation_index), strict=True)))
