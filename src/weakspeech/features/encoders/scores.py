"""How well a recogniser follows a clip, from the probabilities that it gives to the words."""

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

TEMPERATURE = 3  # a recogniser is far surer of a miss than a listener would be
WORDS_A_SECOND = 2  # in unhurried speech. The words heard cannot be counted instead: ruined speech has the fewest.
LEAST_LOG_PROBABILITY = -20.0  # of a word that the recogniser finds no trace of
FLUENT_WORD_S = 0.4  # 150 words a minute. Less time than this means that words were left out, which excuses nothing.
LABOURED_WORD_S = 2.0  # at this pace a word's clarity is the recogniser's own probability


@dataclass(frozen=True, eq=False)
class ScoredText:
    """A text laid over a clip. Each array has a value for each token that is spoken, so none for punctuation."""

    written: tuple[str, ...]  # the text, split at spaces
    letters: int  # how many are said
    position: np.ndarray  # which of `written` the token is in
    word: np.ndarray  # which spoken word it is in: "21" is two, and Chinese has many between two spaces
    log_probability: np.ndarray
    best_log_probability: np.ndarray  # of whatever the recogniser would sooner have put there
    spoken_log_probability: np.ndarray  # with rivals that differ only in how they are written left aside
    log_speech: np.ndarray  # 0, or less where the recogniser doubts that there is speech at all
    chance: float = -np.inf  # the least that a token's log probability counts as, in the scores in nats


@dataclass(frozen=True)
class Recognition:
    """What a recogniser makes of one clip."""

    scores: dict[str, float] = field(default_factory=dict)
    language: str = ""  # the likeliest, where the recogniser can tell
    words: tuple[str, ...] = ()  # the prompt's, or else those that were heard, which are never cached
    clarity: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))  # of each of `words`, from 0 to 1


def score(text: ScoredText, seconds: float, *, prompted: bool) -> Recognition:
    """The scores of a clip's prompt, or of the recogniser's own words."""
    scores = _prompt_scores(text, seconds) if prompted else _heard_scores(text, seconds)
    return Recognition(scores, words=text.written, clarity=word_clarity(text, seconds))


def word_clarity(text: ScoredText, seconds: float) -> np.ndarray:
    """Each written word's mean token probability (geometric), raised to a power that grows with the time a word takes.

    In fluent speech, much of a recogniser's doubt comes from unexpected wording and from sounds that everyone drops,
    which listeners forgive. Doubt that remains when the speaker takes time is about how the word was said.
    """
    word_s = max(seconds / max(len(np.unique(text.word)), 1), FLUENT_WORD_S)
    tokens = np.bincount(text.position, minlength=len(text.written))
    total = np.bincount(text.position, text.spoken_log_probability + text.log_speech, len(text.written))
    mean = total / np.where(tokens, tokens, np.nan)  # punctuation that stands alone has no clarity
    return np.exp(mean * word_s / LABOURED_WORD_S).astype(np.float32)


def _prompt_scores(text: ScoredText, seconds: float) -> dict[str, float]:
    if not len(text.word):
        return {}
    words = _word_sums(text.log_probability, text.word)
    misses = 1 - np.exp(words / TEMPERATURE)
    bounded = np.maximum(text.log_probability, text.chance)
    return {
        "prompt_probability": np.exp(text.log_probability).mean(),
        "prompt_words_missed": misses.sum(),
        "prompt_missed_share": misses.mean(),
        "prompt_worst_word_nats": -_word_sums(bounded, text.word).min(),
        "prompt_shortfall_nats": (text.best_log_probability - bounded).sum(),
        "prompt_confidence": np.exp(text.best_log_probability + text.log_speech).mean(),
        "prompt_letters_per_s": text.letters / seconds,
    }


def _heard_scores(text: ScoredText, seconds: float) -> dict[str, float]:
    if len(text.word):
        first_tokens = np.unique(text.word, return_index=True)[1]
        words = _word_sums(text.log_probability, text.word) + text.log_speech[first_tokens]
        probability = np.exp(text.log_probability + text.log_speech).mean()
    else:  # speech, but not one word of it clear
        words, probability = np.array([LEAST_LOG_PROBABILITY]), 0.0
    misses = 1 - np.exp(words / TEMPERATURE)
    return {
        "heard_probability": probability,
        "heard_words_doubted": misses.mean() * WORDS_A_SECOND * seconds,
        "heard_worst_word_nats": -max(words.min(), LEAST_LOG_PROBABILITY),
        "heard_letters_per_s": text.letters / seconds,
    }


def _word_sums(values: np.ndarray, word: np.ndarray) -> np.ndarray:
    return np.bincount(word, values)[np.unique(word)]
