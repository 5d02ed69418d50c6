"""The two things that Whisper's decoder is asked for: to score given tokens, and to transcribe."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.encoders.whisper_decoder import DecoderCache, WhisperDecoder
from weakspeech.features.encoders.whisper_network import WhisperNetwork
from weakspeech.features.encoders.whisper_vocabulary import WhisperVocabulary
from weakspeech.measures.speech import LEVEL

TRAINED_S = 30  # Whisper learned from clips that were all padded to this length
PADDING_STRIDE = 24  # one frame of that padding stands for this many, as they differ little
LOOP_REPEATS = 4  # people repeat themselves too, but seldom this often
LONGEST_LOOP = 40  # tokens: a long sentence
LETTERS_A_SECOND, SPARE_LETTERS = 30, 12  # half as much again as the fastest speech, and room for one long word


@dataclass(frozen=True, eq=False)
class Decoded:
    """The decoder's result for one window of audio."""

    tokens: list[int]
    log_probabilities: np.ndarray  # (tokens, 3): of the token, of the likeliest token, and of the token as spoken
    special_logits: np.ndarray  # before any token, of `end` and every token after it: the languages, and no speech


class WhisperDecoding:
    def __init__(self, network: WhisperNetwork, vocabulary: WhisperVocabulary) -> None:
        self.network, self.vocabulary, self.decoder = network, vocabulary, WhisperDecoder(network)
        self.most_tokens = network.config["max_target_positions"]

    def score(self, encoded: Sequence[Tensor], texts: Sequence[list[int]], opening: list[int]) -> list[Decoded]:
        """Teacher forcing: each token's probability given those before it, for all clips in one pass."""
        room = self.most_tokens - len(opening)
        heads = [tokens[:room] for tokens in texts]
        lengths = [len(tokens) for tokens in heads]
        inputs = np.full((len(heads), len(opening) - 1 + max(lengths)), self.vocabulary.end)
        for row, tokens in zip(inputs, heads, strict=True):
            row[: len(opening) - 1 + len(tokens)] = opening + tokens[:-1]
        states = self.decoder.forward(self.decoder.start(encoded), self._tensor(inputs))

        clips, places = np.nonzero(np.arange(max(lengths)) < np.array(lengths)[:, None])
        predicting = states[self._tensor(clips), self._tensor(places + len(opening) - 1)]
        probabilities = self.decoder.logits(predicting).softmax(1)
        found = self._log_probabilities(probabilities, [token for tokens in heads for token in tokens])
        by_clip = np.split(found.cpu().numpy(), np.cumsum(lengths[:-1]))
        for clip, tokens in enumerate(texts):
            if len(tokens) > room:  # go on from half way, so that the tokens which did not fit have a context
                (rest,) = self.score([encoded[clip]], [tokens[room // 2 :]], opening)
                by_clip[clip] = np.vstack([by_clip[clip], rest.log_probabilities[room - room // 2 :]])
        return [Decoded(*parts) for parts in zip(texts, by_clip, self._special_logits(states), strict=True)]

    def transcribe(self, encoded: Sequence[Tensor], seconds: Sequence[float], opening: list[int]) -> list[Decoded]:
        """Greedy decoding of words alone. The chance of a caption, such as "[inaudible]", counts against them."""
        cache = self._start_with_padding(encoded)
        states = self.decoder.forward(cache, self._tensor([opening] * len(encoded)))
        special_logits = self._special_logits(states)
        room = self.most_tokens - len(opening)
        transcripts = [_Transcript(self.vocabulary, SPARE_LETTERS + LETTERS_A_SECOND * own, room) for own in seconds]
        active, allowed = list(range(len(encoded))), self.vocabulary.may_open
        steps: list[Tensor] = []
        step_clips: list[int] = []
        while active:
            probabilities = self.decoder.logits(states[:, -1]).softmax(1)
            tokens = (probabilities * allowed).argmax(1).tolist()
            steps.append(self._log_probabilities(probabilities, tokens))
            step_clips += active
            rows = [row for row, clip in enumerate(active) if transcripts[clip].extend(tokens[row])]
            if rows and len(rows) < len(active):
                cache = cache.select(rows)
            active, allowed = [active[row] for row in rows], self.vocabulary.may_follow
            if active:
                states = self.decoder.forward(cache, self._tensor([[tokens[row]] for row in rows]))
        found, owners = torch.cat(steps).cpu().numpy(), np.array(step_clips)
        return [
            Decoded(transcript.tokens, found[owners == clip][: len(transcript.tokens)], special_logits[clip])
            for clip, transcript in enumerate(transcripts)
        ]

    def _start_with_padding(self, encoded: Sequence[Tensor]) -> DecoderCache:
        """Follow each clip by the states that its padding would have had.

        The decoder ends a transcript when it attends to the padding. Without any, it starts the clip again.
        """
        frames, log_weights = [], []
        for states in encoded:
            padding = self._padding[len(states) :: PADDING_STRIDE]
            frames.append(torch.cat([states, padding]))
            own_weights = states.new_zeros(len(states) + len(padding))
            own_weights[len(states) :] = np.log(PADDING_STRIDE)
            log_weights.append(own_weights)
        return self.decoder.start(frames, log_weights)

    @cached_property
    def _padding(self) -> Tensor:
        """The states of a padded clip. It opens with noise, since Whisper sets silence's level by the loudest sound."""
        samples = np.zeros(TRAINED_S * RATE, np.float32)
        samples[: RATE // 2] = np.random.default_rng(0).normal(0, LEVEL, RATE // 2)
        return self.network.last_states([samples])[0]

    def _log_probabilities(self, probabilities: Tensor, tokens: list[int]) -> Tensor:
        """The columns of `Decoded.log_probabilities`. As spoken, a token has any case, and only words for rivals."""
        cases = self._tensor([[token, *self.vocabulary.other_cases(token)] for token in tokens])
        own = probabilities.gather(1, cases)
        own_beside_rivals = (own * (1 - self.vocabulary.rivals[cases])).sum(1)
        as_spoken = own.sum(1) / (probabilities @ self.vocabulary.rivals + own_beside_rivals)
        columns = torch.stack([own[:, 0], probabilities.amax(1), as_spoken], 1)
        return columns.clamp(torch.finfo(torch.float32).tiny, 1).log()

    def _special_logits(self, states: Tensor) -> np.ndarray:
        special = slice(self.vocabulary.end, self.vocabulary.no_timestamps + 1)
        return self.decoder.logits_among(states[:, 0], special).cpu().numpy()

    def _tensor(self, integers: Sequence | np.ndarray) -> Tensor:
        return torch.tensor(integers, device=self.network.device)


@dataclass
class _Transcript:
    """One clip's tokens so far. Its budget is in letters, since a word of Tamil takes five times English's tokens."""

    vocabulary: WhisperVocabulary
    letters_left: float
    most_tokens: int

    def __post_init__(self) -> None:
        self.tokens: list[int] = []

    def extend(self, token: int) -> bool:
        """Add a token, and say whether another may follow."""
        if token == self.vocabulary.end:
            return False
        self.tokens.append(token)
        self.letters_left -= self.vocabulary.letters(token)
        is_over_budget = self.letters_left < 0 or len(self.tokens) == self.most_tokens
        kept = without_loop(self.tokens, 2 if is_over_budget else LOOP_REPEATS)
        has_looped = len(kept) < len(self.tokens)
        self.tokens = kept
        return not (has_looped or is_over_budget)


def without_loop(tokens: list[int], repeats: int) -> list[int]:
    """Where `tokens` end by saying the same thing `repeats` times or more, keep only the first time."""
    for period in range(1, min(len(tokens) // repeats, LONGEST_LOOP) + 1):
        if tokens[-period * repeats :] == tokens[-period:] * repeats:
            end = len(tokens)
            while end > period and tokens[end - 1] == tokens[end - 1 - period]:
                end -= 1
            return tokens[:end]
    return tokens
