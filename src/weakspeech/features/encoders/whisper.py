"""Whisper as an embedding and as a listener."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from weakspeech.corpus.audio.spans import RATE
from weakspeech.errors import InputError
from weakspeech.features.encoders.encoder import Encoder, Hearing, Pool, Utterance, batch_seconds, batches, windows
from weakspeech.features.encoders.scores import Reading, score
from weakspeech.features.encoders.source import EncoderSource, weight_files
from weakspeech.features.encoders.whisper_network import Memory, WhisperNetwork, log_mel

TAIL = RATE * 3 // 10  # silence after the speech: with none, the decoder loses its place
FRAME = RATE // 50
DECODED_TOGETHER = 4  # encoder batches: a step of the decoder reads all its weights, however few its rows
TOKENS_A_SECOND = 6  # more than anyone says


@dataclass
class Window:
    """Up to 28 s of one utterance, and what is learned of it."""

    speech: np.ndarray
    pool: Pool
    prompt: str  # to score; "" for none
    transcribe: bool
    reading: Reading | None = None
    languages: np.ndarray = field(default_factory=lambda: np.empty(0))  # logits


class Whisper(Encoder):
    def __init__(self, source: EncoderSource, device: str, dtype: torch.dtype) -> None:
        self.config = source.read_json("config.json")
        weights: dict[str, Tensor] = {}
        for file in weight_files(source.folder):
            weights |= load_file(file) if file.suffix == ".safetensors" else torch.load(file, weights_only=True)
        self.network = WhisperNetwork(self.config, weights, device, dtype)
        self.batch_s = batch_seconds(device, sum(weight.numel() for weight in weights.values()))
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

    @torch.inference_mode()
    def hear(self, utterances: Sequence[Utterance], language: str) -> list[Hearing]:
        opening = self._opening(language)
        clips = [self._windows(utterance, listen=bool(opening)) for utterance in utterances]
        self._run([window for clip in clips for window in clip], opening)
        for utterance, clip in zip(utterances, clips, strict=True):
            if opening and utterance.prompt and len(clip) > 1:
                self._share_out(utterance.prompt, clip, opening)
        return [self._hearing(*pair, language) for pair in zip(utterances, clips, strict=True)]

    def _opening(self, language: str) -> list[int]:
        """The tokens that start a transcript. None where an English-only model must abstain."""
        if language not in self.languages:
            raise InputError(f'Whisper has no language "{language}". Use one of: {" ".join(sorted(self.languages))}.')
        if self.multilingual:
            return [self.start, self.start + 1 + self.languages.index(language), self.task, self.plain]
        return [self.start, self.plain] if language == "en" else []

    def _pool(self) -> Pool:
        return Pool(self.config["encoder_layers"])

    def _windows(self, utterance: Utterance, *, listen: bool) -> list[Window]:
        pieces, pool = windows(utterance.speech), self._pool()
        prompt = utterance.prompt if listen and len(pieces) == 1 else ""
        transcribe = listen and not prompt and (utterance.has_words or bool(utterance.prompt))
        return [Window(piece, pool, prompt, transcribe) for piece in pieces]

    def _run(self, everything: list[Window], opening: list[int]) -> None:
        for group in _batched(everything, DECODED_TOGETHER * self.batch_s):
            memories = [memory for batch in _batched(group, self.batch_s) for memory in self._encode(batch, opening)]
            if memories:
                self._transcribe([window for window in group if window.transcribe], memories, opening)
            del memories  # before the next group's are made

    def _encode(self, batch: list[Window], opening: list[int]) -> list[Memory]:
        """Pool each window and score its prompt. Return the memories of those that are to be transcribed."""
        mels = [log_mel(np.pad(window.speech, (0, TAIL)), self.config["num_mel_bins"]) for window in batch]
        for layer, (states, units) in enumerate(self.network.encode(mels)):
            for window, *own in zip(batch, states, units, strict=True):
                window.pool.add(layer, *(part[: len(window.speech) // FRAME] for part in own))
        if chosen := [index for index, window in enumerate(batch) if window.prompt]:
            self._follow([batch[i] for i in chosen], self.network.listen([states[i] for i in chosen]), opening)
        unprompted = [own for window, own in zip(batch, states, strict=True) if window.transcribe]
        return self.network.listen(unprompted) if unprompted else []

    def _follow(self, batch: list[Window], memories: list[Memory], opening: list[int]) -> None:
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

    def _transcribe(self, batch: list[Window], memories: list[Memory], opening: list[int]) -> None:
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

    def _reading(self, tokens: list[int], log_probability: np.ndarray, best: np.ndarray) -> Reading:
        """Punctuation is not spoken, so it is left out. In a script without spaces, each token is a word."""
        texts = [self.tokenizer.decode([token]) for token in tokens]
        spoken = np.array([any(letter.isalnum() or letter == "\ufffd" for letter in text) for text in texts], bool)
        starts = np.array([text.startswith(" ") for text in texts], bool)
        word = np.cumsum(starts) if starts[1:].any() or "".join(texts).isascii() else np.arange(len(tokens))
        return Reading(self.tokenizer.decode(tokens), log_probability[spoken], best[spoken], word[spoken])

    def _share_out(self, prompt: str, clip: list[Window], opening: list[int]) -> None:
        """Score a prompt that spans several windows: their transcripts show which words belong to each."""
        heard = [window.reading.text.split() if window.reading else [] for window in clip]
        parts = share_words(prompt.split(), heard)
        again = [Window(w.speech, self._pool(), " ".join(part), False) for w, part in zip(clip, parts, strict=True)]
        self._run(again, opening)
        for window, scored in zip(clip, again, strict=True):
            window.reading = scored.reading

    def _hearing(self, utterance: Utterance, clip: list[Window], language: str) -> Hearing:
        readings = [window.reading for window in clip if window.reading]
        scores = score(readings, len(utterance.speech) / RATE, prompted=bool(utterance.prompt))
        if not len(clip[0].languages):
            return Hearing(clip[0].pool.embedding(), scores)
        logits, place = np.mean([window.languages for window in clip], axis=0), self.languages.index(language)
        scores["language_log_odds"] = logits[place] - np.logaddexp.reduce(np.delete(logits, place))
        return Hearing(clip[0].pool.embedding(), scores, self.languages[logits.argmax()])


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
