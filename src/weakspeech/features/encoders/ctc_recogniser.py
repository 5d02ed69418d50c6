"""A CTC model as a recogniser: each letter's posterior where the alignment puts it, its goodness of pronunciation."""

import unicodedata
from itertools import groupby

import numpy as np

from weakspeech.features.encoders.ctc import MOST_CELLS, align
from weakspeech.features.encoders.prompts import spell_out
from weakspeech.features.encoders.scores import LEAST_LOG_PROBABILITY, Recognition, ScoredText, score

SPACE = "|"
LETTERS_A_TOKEN = 4  # in Whisper, to whose scale this brings a word's clarity
SLOWEST_LETTERS_A_SECOND = 5  # a third of the usual rate. With fewer, the model has passed over some of the speech.


class CtcRecogniser:
    def __init__(self, vocabulary: dict[str, int], blank: int) -> None:
        self.codes = {letter.lower(): code for letter, code in vocabulary.items() if len(letter) == 1}
        self.letters = {code: letter for letter, code in self.codes.items() if code != blank}
        self.blank = blank

    def knows(self, language: str) -> bool:
        """A model with no letter beyond ASCII is taken for an English one."""
        return SPACE in self.codes and (language == "en" or not "".join(self.codes).isascii())

    def recognise(self, frames: np.ndarray, prompt: str, seconds: float, language: str) -> Recognition:
        """`frames` holds log posteriors: (frames, vocabulary)."""
        heard = self._transcribe(frames)
        written = prompt.split() or heard
        said = spell_out(prompt, language) if prompt else [[word] for word in heard]
        spelt = [(position, self._spell(word)) for position, words in enumerate(said) for word in words]
        spelt = [(position, word) for position, word in spelt if word]
        codes = np.array([self.codes[letter] for letter in SPACE.join(word for _, word in spelt)], int)
        if len(frames) * (2 * len(codes) + 1) > MOST_CELLS:
            return Recognition()

        is_letter = codes != self.codes[SPACE]
        word = np.cumsum(~is_letter)[is_letter]
        places = align(frames, codes, self.blank)[is_letter]
        fits = places >= 0  # where the clip has fewer frames than the prompt has letters, all of them are missed
        log_probability = np.where(fits, frames[places, codes[is_letter]], LEAST_LOG_PROBABILITY)
        # Where it cannot make speech out, the model is very sure of a blank, and of the few letters that it does write.
        heard_rate = sum(map(len, heard)) / seconds
        speech = np.clip(heard_rate / SLOWEST_LETTERS_A_SECOND, np.exp(LEAST_LOG_PROBABILITY), 1)
        # It also rules a letter out more firmly in clear speech than in ruined speech, so below chance all are alike.
        chance = -np.log(frames.shape[1])
        text = ScoredText(
            written=tuple(written),
            letters=sum(letter.isalnum() for words in said for letter in "".join(words)),
            position=np.array([position for position, _ in spelt], int)[word],
            word=word,
            log_probability=log_probability,
            best_log_probability=frames.max(1)[places],
            spoken_log_probability=np.maximum(log_probability, chance) * LETTERS_A_TOKEN,
            log_speech=np.full(len(word), np.log(speech)),
            chance=chance,
        )
        return score(text, seconds, prompted=bool(prompt))

    def _transcribe(self, frames: np.ndarray) -> list[str]:
        letters = (self.letters.get(code, "") for code, _ in groupby(frames.argmax(1).tolist()))
        return "".join(letters).replace(SPACE, " ").split()

    def _spell(self, word: str) -> str:
        """In the model's own letters: one that it lacks loses its accent, as "é" does in "café"."""
        nearest = (own if own in self.codes else unicodedata.normalize("NFKD", own.casefold()) for own in word.lower())
        return "".join(letter for letter in "".join(nearest) if letter in self.codes and letter != SPACE)
