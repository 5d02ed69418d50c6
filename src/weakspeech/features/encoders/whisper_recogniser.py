"""Whisper as a recogniser: the scores of a clip's prompt, or of the words that it hears."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np
from torch import Tensor

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.encoders.encoder import Utterance, batches
from weakspeech.features.encoders.scores import Recognition, ScoredText, score
from weakspeech.features.encoders.source import EncoderSource
from weakspeech.features.encoders.whisper_decoding import Decoded, WhisperDecoding
from weakspeech.features.encoders.whisper_network import WhisperNetwork
from weakspeech.features.encoders.whisper_vocabulary import TokenisedText, WhisperVocabulary

TRANSCRIBED_TOGETHER = 4  # encoder batches: a step of the decoder reads all its weights, however few its rows
# A word said alone is heard far better with silence on both sides. A sentence gains nothing, so it is spared the cost.
SILENCE_BEFORE, SILENCE_AFTER = RATE * 3 // 10, RATE
ISOLATED_WORDS = 2  # in a prompt. Counting words, and not seconds, treats every speaker of one prompt alike.
ISOLATED_S = 1.2  # without a prompt


@dataclass(frozen=True)
class EncodedWindow:
    """Up to 28 s of one utterance."""

    speech: np.ndarray
    states: Tensor  # the encoder's last layer, before its final normalisation: (frames, width)


@dataclass(eq=False)
class _Window:
    speech: np.ndarray
    states: Tensor
    prompt: list[int]  # its share of the prompt's tokens
    decoded: Decoded | None = None


class WhisperRecogniser:
    def __init__(self, source: EncoderSource, network: WhisperNetwork, batch_s: float) -> None:
        self.network, self.batch_s = network, batch_s
        self.vocabulary = WhisperVocabulary(source, network.config["vocab_size"], network.device)
        self.decoding = WhisperDecoding(network, self.vocabulary)

    def recognise(
        self, utterances: Sequence[Utterance], encoded: Sequence[Sequence[EncodedWindow]], language: str
    ) -> list[Recognition]:
        """The result for each utterance, from its encoded windows."""
        opening = self.vocabulary.opening(language)
        spoken = [index for index, own in enumerate(utterances) if opening and (own.prompt or own.has_words)]
        clips = [[_Window(window.speech, window.states, []) for window in encoded[index]] for index in spoken]
        texts = [utterances[index].prompt for index in spoken]
        prompts = [self.vocabulary.encode(text, language) if text else None for text in texts]
        pairs = list(zip(clips, prompts, strict=True))

        self._add_silence([clip[0] for clip, prompt in pairs if _is_isolated(clip, prompt)])
        # A prompt that spans several windows needs their transcripts, to show which of its words belong to each.
        self._transcribe([window for clip, prompt in pairs if not prompt or len(clip) > 1 for window in clip], opening)
        for clip, prompt in pairs:
            if prompt:
                self._share_prompt(prompt, clip, language)
        self._score([window for clip in clips for window in clip if window.prompt], opening)

        results = [Recognition()] * len(utterances)
        for index, (clip, prompt) in zip(spoken, pairs, strict=True):
            results[index] = self._recognition(clip, prompt, language)
        return results

    def _add_silence(self, windows: list[_Window]) -> None:
        for batch in _batched(windows, self.batch_s, SILENCE_BEFORE + SILENCE_AFTER):
            padded = [np.pad(window.speech, (SILENCE_BEFORE, SILENCE_AFTER)) for window in batch]
            for window, states in zip(batch, self.network.last_states(padded), strict=True):
                window.states = states

    def _transcribe(self, windows: list[_Window], opening: list[int]) -> None:
        for batch in _batched(windows, TRANSCRIBED_TOGETHER * self.batch_s):
            seconds = [len(window.speech) / RATE for window in batch]
            results = self.decoding.transcribe([window.states for window in batch], seconds, opening)
            for window, decoded in zip(batch, results, strict=True):
                window.decoded = decoded

    def _score(self, windows: list[_Window], opening: list[int]) -> None:
        for batch in _batched(windows, self.batch_s):
            prompts = [window.prompt for window in batch]
            results = self.decoding.score([window.states for window in batch], prompts, opening)
            for window, decoded in zip(batch, results, strict=True):
                window.decoded = decoded

    def _share_prompt(self, prompt: TokenisedText, clip: list[_Window], language: str) -> None:
        if len(clip) == 1:
            clip[0].prompt = prompt.tokens
            return
        transcripts = [self.vocabulary.decode(window.decoded.tokens, language) for window in clip if window.decoded]
        word_edges = share_words(self._spoken_words(prompt), [self._spoken_words(own) for own in transcripts])
        token_edges = np.searchsorted(prompt.word, word_edges)
        for window, (first, last) in zip(clip, pairwise(token_edges), strict=True):
            window.prompt, window.decoded = prompt.tokens[first:last], None

    def _spoken_words(self, text: TokenisedText) -> list[str]:
        words = np.split(np.array(text.tokens), np.flatnonzero(np.diff(text.word)) + 1)
        return [self.vocabulary.text(tokens.tolist()) for tokens in words]

    def _recognition(self, clip: list[_Window], prompt: TokenisedText | None, language: str) -> Recognition:
        windows = [window.decoded for window in clip if window.decoded]
        text = prompt or self.vocabulary.decode([token for window in windows for token in window.tokens], language)
        log_speech = np.array([self._log_speech(window) for window in windows])
        is_spoken = self.vocabulary.is_spoken[text.tokens]
        own, best, as_spoken = np.vstack([window.log_probabilities for window in windows])[is_spoken].T
        if prompt and _is_isolated(clip, prompt):  # no sentence shows whether to write "Seven", "seven" or "7"
            own, best = as_spoken, np.maximum(best, as_spoken)
        scored = ScoredText(
            written=text.written,
            letters=sum(map(str.isalnum, self.vocabulary.text(text.tokens))),
            position=text.position[is_spoken],
            word=text.word[is_spoken],
            log_probability=own,
            best_log_probability=best,
            spoken_log_probability=as_spoken,
            log_speech=np.repeat(log_speech, [len(window.tokens) for window in windows])[is_spoken],
        )
        found = score(scored, sum(len(window.speech) for window in clip) / RATE, prompted=bool(prompt))
        if not self.vocabulary.is_multilingual:
            return found
        logits = np.mean([self._language_logits(window) for window in windows], axis=0)
        log_odds = _language_log_odds(logits, self.vocabulary.languages.index(language), log_speech.mean())
        likeliest = self.vocabulary.languages[logits.argmax()]
        return replace(found, scores=found.scores | {"language_log_odds": log_odds}, language=likeliest)

    def _language_logits(self, window: Decoded) -> np.ndarray:
        first = self.vocabulary.start + 1 - self.vocabulary.end
        return window.special_logits[first : first + len(self.vocabulary.languages)]

    def _log_speech(self, window: Decoded) -> float:
        """The log odds of speech against none, where Whisper finds none the likelier, and otherwise 0.

        Given noise, it makes up words and is sure of them. This is its only sign that it has done so.
        """
        place = self.vocabulary.no_speech - self.vocabulary.end
        speech = np.logaddexp.reduce(np.delete(window.special_logits, place))
        return min(speech - window.special_logits[place], 0.0)


def _language_log_odds(logits: np.ndarray, language: int, log_speech: float) -> float:
    """The log odds of speech in this language. Whisper takes most noise for English, so no speech counts against it."""
    probabilities = np.exp(logits.astype(float) - np.logaddexp.reduce(logits.astype(float)))
    own = probabilities[language] * np.exp(log_speech)
    against = np.delete(probabilities, language).sum() + (probabilities[language] - own)
    return np.log(own / against)


def _is_isolated(clip: list[_Window], prompt: TokenisedText | None) -> bool:
    if prompt:
        return len(clip) == 1 and prompt.word[-1] < ISOLATED_WORDS
    return len(clip[0].speech) < ISOLATED_S * RATE


def _batched(windows: list[_Window], most_s: float, added_samples: int = 0) -> Iterator[list[_Window]]:
    """Windows of like length go together, as they pad least."""
    by_length = sorted(windows, key=lambda window: len(window.speech))
    for some in batches([len(window.speech) + added_samples for window in by_length], most_s):
        yield by_length[some]


def share_words(words: list[str], heard: list[list[str]]) -> list[int]:
    """The edges that divide `words` among windows, so that each gets the stretch that matches what was heard in it."""

    def plain(some: list[str]) -> list[str]:
        return ["".join(filter(str.isalnum, word.lower())) for word in some]

    everything = [word for window in heard for word in window]
    blocks = SequenceMatcher(None, plain(everything), plain(words), autojunk=False).get_matching_blocks()
    anchors = [(0, 0), *((block.a + step, block.b + step) for block in blocks for step in (0, block.size))]
    window_ends = np.cumsum([len(window) for window in heard[:-1]])
    inner_edges = np.interp(window_ends, *np.transpose(anchors)).round().astype(int)
    return [0, *inner_edges.tolist(), len(words)]
