"""Whisper as a recogniser: the scores of a clip's prompt, or of the words that it hears."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from weakspeech.corpus.audio.spans import RATE
from weakspeech.errors import InputError
from weakspeech.features.encoders.encoder import Utterance, batches
from weakspeech.features.encoders.scores import Recognition, ScoredText, score
from weakspeech.features.encoders.source import EncoderSource
from weakspeech.features.encoders.whisper_network import KeyValueCache, WhisperNetwork

DECODED_TOGETHER = 4  # encoder batches: a step of the decoder reads all its weights, however few its rows
TOKENS_A_SECOND = 6  # more than anyone says


@dataclass(frozen=True)
class EncodedWindow:
    """Up to 28 s of one utterance."""

    speech: np.ndarray
    states: Tensor  # the encoder's last layer, before its final normalisation: (frames, width)


@dataclass
class Window:
    """Up to 28 s of one utterance, and what is learned of it."""

    speech: np.ndarray
    states: Tensor
    prompt: str  # to score; "" for none
    transcribe: bool
    reading: ScoredText | None = None
    languages: np.ndarray = field(default_factory=lambda: np.empty(0))  # logits


class WhisperRecogniser:
    def __init__(self, source: EncoderSource, network: WhisperNetwork, batch_s: float) -> None:
        self.config, self.network, self.batch_s = network.config, network, batch_s
        self.tokenizer = Tokenizer.from_file(str(source.folder / "tokenizer.json"))
        special = {token.content: code for code, token in self.tokenizer.get_added_tokens_decoder().items()}
        self.end, self.start, self.translate, self.task, self.plain = (
            special[f"<|{name}|>"]
            for name in ("endoftext", "startoftranscript", "translate", "transcribe", "notimestamps")
        )
        self.multilingual = self.config["vocab_size"] >= 51865
        self.languages = [
            name[2:-2]
            for name in sorted(special, key=special.__getitem__)
            if self.start < special[name] < self.translate
        ]

    def recognise(
        self, utterances: Sequence[Utterance], encoded: Sequence[Sequence[EncodedWindow]], language: str
    ) -> list[Recognition]:
        """The result for each utterance, from its encoded windows."""
        opening = self._opening(language)
        clips = [self._windows(*pair, listen=bool(opening)) for pair in zip(utterances, encoded, strict=True)]
        self._run([window for clip in clips for window in clip], opening)
        for utterance, clip in zip(utterances, clips, strict=True):
            if opening and utterance.prompt and len(clip) > 1:
                self._share_out(utterance.prompt, clip, opening)
        return [self._recognition(*pair, language) for pair in zip(utterances, clips, strict=True)]

    def _opening(self, language: str) -> list[int]:
        """The tokens that start a transcript. None where an English-only model must abstain."""
        if language not in self.languages:
            raise InputError(f'Whisper has no language "{language}". Use one of: {" ".join(sorted(self.languages))}.')
        if self.multilingual:
            return [self.start, self.start + 1 + self.languages.index(language), self.task, self.plain]
        return [self.start, self.plain] if language == "en" else []

    def _windows(self, utterance: Utterance, pieces: Sequence[EncodedWindow], *, listen: bool) -> list[Window]:
        prompt = utterance.prompt if listen and len(pieces) == 1 else ""
        transcribe = listen and not prompt and (utterance.has_words or bool(utterance.prompt))
        return [Window(piece.speech, piece.states, prompt, transcribe) for piece in pieces]

    def _run(self, everything: list[Window], opening: list[int]) -> None:
        for batch in _batched([window for window in everything if window.prompt], self.batch_s):
            self._follow(batch, self.network.start_decoding([window.states for window in batch]), opening)
        for batch in _batched([window for window in everything if window.transcribe], DECODED_TOGETHER * self.batch_s):
            self._transcribe(batch, self.network.start_decoding([window.states for window in batch]), opening)

    def _follow(self, batch: list[Window], memories: list[KeyValueCache], opening: list[int]) -> None:
        """Score each prompt's tokens, all in one pass."""
        room = self.config["max_target_positions"] - len(opening)
        prompts = [self.tokenizer.encode(f" {window.prompt}", add_special_tokens=False).ids[:room] for window in batch]
        decoded = self.network.decode(memories, [opening + tokens[:-1] for tokens in prompts])
        logits = self.network.logits([states[len(opening) - 1 :] for states in decoded])
        self._note_languages(batch, decoded)
        for window, tokens, own in zip(batch, prompts, logits, strict=True):
            log_probability = own.log_softmax(1, dtype=torch.float32)
            pairs = torch.stack([log_probability[range(len(tokens)), tokens], log_probability.amax(1)])
            window.reading = self._reading(tokens, *pairs.cpu().numpy())

    def _transcribe(self, batch: list[Window], memories: list[KeyValueCache], opening: list[int]) -> None:
        """Greedy decoding, until the end, a loop, or more tokens than the audio could hold."""
        heard: list[list[int]] = [[] for _ in batch]
        sureness: list[list[float]] = [[] for _ in batch]
        decoded = self.network.decode(memories, [opening] * len(batch))
        self._note_languages(batch, decoded)
        going = list(range(len(batch)))
        while going:
            logits = torch.cat(list(self.network.logits([states[-1:] for states in decoded])))[:, : self.end + 1]
            if not heard[going[0]]:
                logits[:, self.end] = -torch.inf
            best = logits.log_softmax(1, dtype=torch.float32).max(1)
            still = []
            for index, token, value in zip(going, best.indices.tolist(), best.values.tolist(), strict=True):
                tokens, most = heard[index], 4 + TOKENS_A_SECOND * len(batch[index].speech) // RATE
                if token != self.end and not _loops([*tokens, token]) and len(tokens) < most:
                    tokens.append(token)
                    sureness[index].append(value)
                    still.append(index)
            if going := still:
                decoded = self.network.decode([memories[i] for i in going], [heard[i][-1:] for i in going])
        for window, tokens, values in zip(batch, heard, sureness, strict=True):
            window.reading = self._reading(tokens, np.array(values), np.array(values))

    def _note_languages(self, batch: list[Window], decoded: Sequence[Tensor]) -> None:
        if self.multilingual:
            logits = self.network.logits([states[:1] for states in decoded], slice(self.start + 1, self.translate))
            for window, own in zip(batch, logits, strict=True):
                window.languages = own[0].float().cpu().numpy()

    def _reading(self, tokens: list[int], log_probability: np.ndarray, best: np.ndarray) -> ScoredText:
        """Punctuation is not spoken, so it is left out. In a script without spaces, each token is a word."""
        texts = [self.tokenizer.decode([token]) for token in tokens]
        spoken = np.array([any(letter.isalnum() or letter == "\ufffd" for letter in text) for text in texts], bool)
        starts = np.array([text.startswith(" ") for text in texts], bool)
        word = np.cumsum(starts) if starts[1:].any() or "".join(texts).isascii() else np.arange(len(tokens))
        return ScoredText(self.tokenizer.decode(tokens), log_probability[spoken], best[spoken], word[spoken])

    def _share_out(self, prompt: str, clip: list[Window], opening: list[int]) -> None:
        """Score a prompt that spans several windows: their transcripts show which words belong to each."""
        heard = [window.reading.text.split() if window.reading else [] for window in clip]
        parts = share_words(prompt.split(), heard)
        again = [Window(w.speech, w.states, " ".join(part), False) for w, part in zip(clip, parts, strict=True)]
        self._run(again, opening)
        for window, scored in zip(clip, again, strict=True):
            window.reading = scored.reading

    def _recognition(self, utterance: Utterance, clip: list[Window], language: str) -> Recognition:
        readings = [window.reading for window in clip if window.reading]
        scores = score(readings, len(utterance.speech) / RATE, prompted=bool(utterance.prompt))
        if not len(clip[0].languages):
            return Recognition(scores)
        logits, place = np.mean([window.languages for window in clip], axis=0), self.languages.index(language)
        scores["language_log_odds"] = logits[place] - np.logaddexp.reduce(np.delete(logits, place))
        return Recognition(scores, self.languages[logits.argmax()])


def _batched(everything: list[Window], most_s: float) -> list[list[Window]]:
    return [everything[some] for some in batches([len(window.speech) for window in everything], most_s)]


def _loops(tokens: list[int]) -> bool:
    """Whether the last few tokens repeat those before them: five times for one token, twice for four or more."""
    repeats = ((1, 5), (2, 3), (3, 3), *((size, 2) for size in range(4, 16)))
    return any(tokens[-size * times :] == tokens[-size:] * times for size, times in repeats)


def share_words(words: list[str], heard: list[list[str]]) -> list[list[str]]:
    """Divide `words` among windows, so that each gets the stretch that matches what was heard in it."""

    def plain(some: list[str]) -> list[str]:
        return ["".join(filter(str.isalnum, word.lower())) for word in some]

    everything = [word for window in heard for word in window]
    blocks = SequenceMatcher(None, plain(everything), plain(words), autojunk=False).get_matching_blocks()
    anchors = [(0, 0), *((block.a + step, block.b + step) for block in blocks for step in (0, block.size))]
    ends = np.cumsum([len(window) for window in heard[:-1]])
    edges = np.interp(ends, *np.transpose(anchors)).round().astype(int)
    return [words[first:last] for first, last in pairwise([0, *edges, len(words)])]
