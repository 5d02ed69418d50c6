"""Whisper's tokens: which are special, which are spoken, and which words they make."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from weakspeech.errors import InputError
from weakspeech.features.encoders.prompts import spell_out
from weakspeech.features.encoders.source import EncoderSource

MULTILINGUAL_TOKENS = 51865  # the English-only models have one fewer
UNSPACED_LANGUAGES = ("bo", "ja", "km", "lo", "my", "th", "yue", "zh")  # in these, each token counts as a word
PART_LETTER = "\ufffd"  # what a token decodes to when it holds only some of a letter's bytes

_PUNCTUATION = r"\xa0-\xbf\u060c\u061f\u0964\u2000-\u206f\u3000-\u3004\u3008-\u3020\uff00-\uff0f\uff1a-\uff1f"
# Letters, digits and signs that are read aloud. Beyond ASCII, all but punctuation, since vowel signs are not letters.
_SPOKEN = re.compile(rf"[0-9A-Za-z&%$+]|[^\x00-\x7f{_PUNCTUATION}]")
_CAPTION = re.compile(r'[\[\](){}<>*#_=@\\|~^`"/♩♪♫♬「」『』]|--|\.\.')  # as in "[inaudible]", "(music)", ">> ..."
_DIGIT = re.compile("[0-9]")


@dataclass(frozen=True, eq=False)
class TokenisedText:
    written: tuple[str, ...]  # the text, split at spaces
    tokens: list[int]
    position: np.ndarray  # for each token, which of `written` it is in
    word: np.ndarray  # and which spoken word


class WhisperVocabulary:
    def __init__(self, source: EncoderSource, size: int, device: str) -> None:
        self.tokenizer, special = _load_tokenizer(source)
        self.tokenizer.encode_special_tokens = True  # a prompt is text, whatever it holds
        self.start, self.translate = special["<|startoftranscript|>"], special["<|translate|>"]
        self.transcribe, self.no_timestamps = special["<|transcribe|>"], special["<|notimestamps|>"]
        self.end, self.no_speech = self.start - 1, self.no_timestamps - 1  # whose names differ between releases
        self.is_multilingual = size >= MULTILINGUAL_TOKENS
        names = {token: name for name, token in special.items()}
        self.languages = [names[token].strip("<|>") for token in range(self.start + 1, self.translate)]

        self.texts = self.tokenizer.decode_batch([[token] for token in range(self.end)])
        self._tokens = dict(zip(self.texts, range(self.end), strict=True))
        self.is_spoken = self._matching(_SPOKEN, size)
        is_caption = self._matching(_CAPTION, size)
        may_open = self.is_spoken & ~is_caption
        may_follow = ~is_caption & (np.arange(size) <= self.end)
        # A numeral is no rival to a word: it is often the same word, written another way.
        self.rivals = torch.tensor(may_open & ~self._matching(_DIGIT, size), dtype=torch.float32, device=device)
        self.may_open, self.may_follow = torch.tensor(np.stack([may_open, may_follow]), device=device).float()

    def opening(self, language: str) -> list[int]:
        """The tokens that start a transcript. There are none where an English-only model must abstain."""
        if language not in self.languages:
            raise InputError(f'Whisper has no language "{language}". Use one of: {" ".join(sorted(self.languages))}.')
        if self.is_multilingual:
            return [self.start, self.start + 1 + self.languages.index(language), self.transcribe, self.no_timestamps]
        return [self.start, self.no_timestamps] if language == "en" else []

    def encode(self, prompt: str, language: str) -> TokenisedText:
        """A prompt's tokens, with its numerals spelt out."""
        tokens, positions = [], []
        for position, said in enumerate(spell_out(prompt, language)):
            own = self.tokenizer.encode(" " + " ".join(said), add_special_tokens=False).ids
            tokens += own
            positions += [position] * len(own)
        return TokenisedText(tuple(prompt.split()), tokens, np.array(positions), self._words(tokens, language))

    def decode(self, tokens: list[int], language: str) -> TokenisedText:
        """A transcript's words, each without the punctuation around it."""
        position = self._runs_between_spaces(tokens)
        runs = np.split(np.array(tokens, int), np.flatnonzero(np.diff(position)) + 1)
        written = tuple(self._without_punctuation(run) for run in runs)
        return TokenisedText(written, tokens, position, self._words(tokens, language))

    def text(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(list(tokens))

    def letters(self, token: int) -> float:
        """About how many characters a token adds, in any script: a letter takes at most three tokens."""
        text = self.texts[token]
        return len(text) - text.count(PART_LETTER) * 2 / 3

    def other_cases(self, token: int) -> list[int]:
        """The same letters in the two other cases. `translate`, which is never likely, fills in for one that lacks."""
        text = self.texts[token] if token < self.end else ""
        spellings = {text.lower(), text.title(), text.upper()} - {text}
        found = sorted(self._tokens[spelling] for spelling in spellings if spelling in self._tokens)
        return [*found, self.translate, self.translate][:2]

    def _words(self, tokens: list[int], language: str) -> np.ndarray:
        return np.arange(len(tokens)) if language in UNSPACED_LANGUAGES else self._runs_between_spaces(tokens)

    def _runs_between_spaces(self, tokens: list[int]) -> np.ndarray:
        starts = [place > 0 and self.texts[token].startswith(" ") for place, token in enumerate(tokens)]
        return np.cumsum(starts, dtype=int)

    def _without_punctuation(self, tokens: np.ndarray) -> str:
        spoken = np.flatnonzero(self.is_spoken[tokens])
        return self.text(tokens[: spoken[-1] + 1].tolist()).strip(" ¡¿«'-") if len(spoken) else ""

    def _matching(self, pattern: re.Pattern[str], size: int) -> np.ndarray:
        found = np.zeros(size, bool)
        found[: self.end] = np.fromiter(map(bool, map(pattern.search, self.texts)), bool)
        return found


def _load_tokenizer(source: EncoderSource) -> tuple[Tokenizer, dict[str, int]]:
    """The tokenizer, and its special tokens by name. Fine-tuning often saves it in three files in place of one."""
    if (source.folder / "tokenizer.json").is_file():
        tokenizer = Tokenizer.from_file(str(source.folder / "tokenizer.json"))
        return tokenizer, {added.content: token for token, added in tokenizer.get_added_tokens_decoder().items()}
    tokenizer = Tokenizer(models.BPE.from_file(str(source.folder / "vocab.json"), str(source.folder / "merges.txt")))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    if (source.folder / "added_tokens.json").is_file():
        return tokenizer, source.read_json("added_tokens.json")
    added = source.read_json("tokenizer_config.json")["added_tokens_decoder"]
    return tokenizer, {entry["content"]: int(token) for token, entry in added.items()}
