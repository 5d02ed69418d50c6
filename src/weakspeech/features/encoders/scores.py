"""How well a recogniser follows a clip, from the probabilities that it gives to the words."""

import re
from dataclasses import dataclass, field

import numpy as np

PROMPT_NAMES = (
    "prompt_probability",
    "prompt_words_missed",
    "prompt_missed_share",
    "prompt_worst_word_nats",
    "prompt_shortfall_nats",
    "prompt_confidence",
    "prompt_letters_per_s",
)
HEARD_NAMES = ("heard_probability", "heard_words_doubted", "heard_worst_word_nats", "heard_letters_per_s")
NAMES = (*PROMPT_NAMES, *HEARD_NAMES, "language_log_odds")

WORDS_A_SECOND = 2
TEMPERATURE = 3  # a recogniser is far surer of a miss than a listener would be


@dataclass(frozen=True)
class ScoredText:
    """A text laid over audio, token by token."""

    text: str
    log_probability: np.ndarray
    best_log_probability: np.ndarray  # of whatever the recogniser would sooner have put there
    word: np.ndarray  # the word that each token is part of, from 0

    @property
    def word_log_probability(self) -> np.ndarray:
        return np.bincount(self.word, self.log_probability)[np.unique(self.word)]


@dataclass(frozen=True)
class Recognition:
    """What a recogniser makes of one clip."""

    scores: dict[str, float] = field(default_factory=dict)
    language: str = ""  # the likeliest, where the recogniser can tell
    words: tuple[str, ...] = ()  # the prompt's, or else those that were heard, which are never cached
    clarity: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))  # of each of `words`, from 0 to 1


def as_spoken(prompt: str) -> str:
    """The prompt as a recogniser would write it, whatever its case and spacing. "" if it has no word."""
    text = " ".join(prompt.split()).rstrip(".!?")
    if text.isupper() or text.islower():
        text = re.sub(r"\bi\b", "I", text.capitalize())
    return text if any(letter.isalnum() for letter in text) else ""


def score(readings: list[ScoredText], seconds: float, *, prompted: bool) -> dict[str, float]:
    """The scores of a clip from the readings of its windows: of its prompt, or of the recogniser's own words."""
    if not readings or (prompted and not any(len(reading.word) for reading in readings)):
        return {}
    if not (readings := [reading for reading in readings if len(reading.word)]):  # speech, but not one word of it clear
        return {"heard_probability": 0, "heard_words_doubted": WORDS_A_SECOND * seconds, "heard_letters_per_s": 0}
    tokens = np.concatenate([reading.log_probability for reading in readings])
    best = np.concatenate([reading.best_log_probability for reading in readings])
    words = np.concatenate([reading.word_log_probability for reading in readings])
    missed = 1 - np.exp(words / TEMPERATURE)
    pace = sum(letter.isalnum() for reading in readings for letter in reading.text) / seconds
    if not prompted:
        return dict(zip(HEARD_NAMES, (np.exp(tokens).mean(), missed.sum(), -words.min(), pace), strict=True))
    values = np.exp(tokens).mean(), missed.sum(), missed.mean(), -words.min(), (best - tokens).sum()
    return dict(zip(PROMPT_NAMES, (*values, np.exp(best).mean(), pace), strict=True))
