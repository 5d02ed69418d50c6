"""Which stretches a model can judge, and what a prediction's note says of the others.

A voice that is merely worse than any in training is none of these cases. It keeps its score, with a wider interval.
"""

import numpy as np
import pandas as pd

from weakspeech.features.features import Features
from weakspeech.features.record import NAMES
from weakspeech.features.screening import heavily_clipped, not_a_voice
from weakspeech.measures.kinds import REPETITION, SPEECH, VOWEL, stated_kind
from weakspeech.pipeline.card import Card

KIND_NAMES = {VOWEL: "held vowels", SPEECH: "speech", REPETITION: "syllable repetition"}
CLIPPED = "heavily clipped, which moves the score: record again at a lower level"
# A task that was guessed from the sound may be wrong, as a broken vowel sounds like a few syllables. So such a stretch
# is left out only if it also lies this many spreads past the usual novelty, with an encoder and without one.
GUESSED_KIND_NOVELTY = {True: 4, False: 2}
FEWEST_SYLLABLES = 4  # and only if, as speech, it has this many
# An accent or a disorder also lowers the odds of the model's language. Another language lowers their logarithm by more
# than this on average, and by twice this in a lone stretch. It gets a note and not a blank, as the two overlap.
FOREIGN_LOG_ODDS = 1.5


def unjudged(features: Features, card: Card, novelty: np.ndarray) -> np.ndarray:
    """For each stretch, why the model cannot judge it, or ""."""
    reasons = not_a_voice(features.measures.table)
    heard = card.trained_on.kinds
    if not heard:
        return reasons
    is_sure = _is_kind_sure(features, novelty > GUESSED_KIND_NOVELTY[card.encoder is not None])
    heard_names = " and ".join(KIND_NAMES[kind] for kind in heard)
    for kind in KIND_NAMES.keys() - set(heard):
        is_unheard = is_sure & (features.kinds == kind) & (reasons == "")
        reasons[is_unheard] = f"{KIND_NAMES[kind]}, where the model has heard only {heard_names}"
    return reasons


def _is_kind_sure(features: Features, is_novel: np.ndarray) -> np.ndarray:
    """Whether each stretch's kind was stated, or is borne out by its prompt or by the model's surprise."""
    clips, table = features.stretches.clips, features.measures.table
    is_stated = np.array([bool(stated_kind(task)) for task in clips.task], bool)
    prompt_words = clips.text.str.split().str.len().to_numpy()
    is_long = (table.syllable_rate_hz * table.speech_s).round().to_numpy() >= FEWEST_SYLLABLES
    # A word that is said very slowly sounds like a held vowel, so a prompt speaks against that guess.
    is_sure_vowel = is_novel & (prompt_words == 0)
    is_sure_speech = (is_novel & is_long) | (prompt_words > 1)
    return is_stated | np.where(features.kinds == VOWEL, is_sure_vowel, is_sure_speech)


def doubts(features: Features, card: Card) -> np.ndarray:
    """For each stretch that gets a score, why that is not to be relied on, or ""."""
    reasons = np.where(heavily_clipped(features.measures.table), CLIPPED, "").astype(object)
    is_slow_word = (features.kinds == VOWEL) & (features.stretches.clips.text != "").to_numpy()
    for kind in KIND_NAMES.keys() - set(card.trained_on.kinds or KIND_NAMES):
        doubt = f"may be {KIND_NAMES[kind]}, which the model never heard: if it is not, give its task"
        reasons[(features.kinds == kind) & ~is_slow_word] = doubt
    return reasons


def is_another_language(features: Features, units: np.ndarray) -> np.ndarray:
    """Whether each unit's speech sounds like another language than the model's. `units` has one row a clip."""
    log_odds = features.measures.values[:, NAMES.index("language_log_odds")]
    rows = (features.kinds == SPEECH) & ~np.isnan(log_odds)
    speech_units = units[features.clip[rows]]
    counts = np.bincount(speech_units, minlength=units.max() + 1)
    totals = np.bincount(speech_units, log_odds[rows], minlength=len(counts))
    return np.asarray(totals < -FOREIGN_LOG_ODDS * (counts + 1))


def unit_notes(features: Features, doubts: np.ndarray, units: np.ndarray) -> np.ndarray:
    """For each unit: which clips were unusable, what was left out and what is in doubt. `units` has one row a clip."""
    sizes = np.bincount(units)
    unusable, other_voices, partial, doubted = np.full((4, len(sizes)), "", object)
    for unit, reasons in _by_unit(features.notes, units).items():
        why = _each_once(reasons)
        unusable[unit] = why if sizes[unit] == 1 else f"{len(reasons)} of {sizes[unit]} clips unusable: {why}"
    seconds = np.bincount(units, features.left_out_s * features.usable)
    for unit in np.flatnonzero(seconds).tolist():
        other_voices[unit] = f"left out {seconds[unit]:.1f} s of another voice"
    for unit, reasons in _by_unit(features.left_out_parts, units).items():
        partial[unit] = f"left out in part: {_each_once(reasons)}"
    for unit, reasons in _by_unit(doubts, units[features.clip]).items():
        doubted[unit] = _each_once(reasons)
    foreign = f'sounds like another language than the model\'s, which is "{features.method.language}"'
    language = np.where(is_another_language(features, units), foreign, "")
    parts = zip(unusable, other_voices, partial, doubted, language, strict=True)
    return np.array(["; ".join(filter(None, own)) for own in parts], object)


def _by_unit(reasons: np.ndarray, units: np.ndarray) -> dict[int, list[str]]:
    given = reasons != ""
    return pd.Series(reasons[given]).groupby(units[given]).agg(list).to_dict() if given.any() else {}


def _each_once(reasons: list[str]) -> str:
    return "; ".join(dict.fromkeys(reasons))
