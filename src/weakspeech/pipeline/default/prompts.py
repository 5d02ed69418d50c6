"""Which prompt each stretch reads, as a model file may hold it."""

import hashlib

import numpy as np
import pandas as pd

from weakspeech.features.encoders.prompts import spoken_letters
from weakspeech.features.features import Features
from weakspeech.priors import Priors


def prompt_keys(features: Features) -> np.ndarray:
    """A short hash of each stretch's prompt, whatever its case, punctuation and numerals, or "" where it has none."""
    codes, texts = features.stretches.clips.text.factorize()
    return np.array([_key(text, features.method.language or "en") for text in texts], dtype=object)[codes]


def common_prompts(features: Features, priors: Priors) -> tuple[str, ...]:
    """The keys of the prompts that enough speakers read."""
    speakers = pd.Series(features.units("speaker")).groupby(prompt_keys(features)).nunique()
    return tuple(key for key in speakers.index[speakers >= priors.fewest_speakers] if key)


def prompt_indices(features: Features, known: tuple[str, ...]) -> np.ndarray:
    """Each stretch's place among the `known` prompts, or -1."""
    if not known:
        return np.full(len(features.clip), -1)
    return pd.Index(known).get_indexer(prompt_keys(features))


def _key(text: str, language: str) -> str:
    letters = spoken_letters(text, language)
    return letters and hashlib.sha256(letters.encode()).hexdigest()[:12]
