"""What every encoder does alike: windows for long audio, batches, and pooling over time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.encoders.scores import Recognition
from weakspeech.measures.speech import HOP, frame_power

WINDOW_S = 28  # with the silence that is added after it, within Whisper's 30 s
STATE_DEPTHS, UNIT_DEPTHS = (2, 3, 4, 5, 6), (2, 3)  # in sixths of the encoder's layers
CPU_BATCH_S = 60  # fills the processor's matrix units, and is small enough to stay near its cache
GPU_BATCH_S = 2000  # keeps the largest GPUs busy
BYTES_A_WEIGHT_SECOND = 0.1  # a second of audio needs about a tenth of a byte for each of the encoder's weights


@dataclass(frozen=True)
class Utterance:
    speech: np.ndarray
    prompt: str  # as `as_spoken` gives it; "" for none
    has_words: bool  # False for a held vowel, in which a recogniser would invent some


@dataclass(frozen=True)
class EncoderOutput:
    embedding: np.ndarray
    recognition: Recognition


class Encoder(ABC):
    @abstractmethod
    def process(self, utterances: Sequence[Utterance], language: str) -> list[EncoderOutput]:
        """Each utterance's result, which does not depend on the others."""


class Pool:
    """Each clip's embedding: the means over time of some layers' normalised states, and of their feed-forward units.

    A unit counts only where it fires, and by the root of its mean, so brief events such as a voice break still show.
    The sums stay on the encoder's device until the end.
    """

    def __init__(self, layers: int, clips: int) -> None:
        self.state_layers, self.unit_layers = (
            {ceil(depth * layers / 6) - 1 for depth in depths} for depths in (STATE_DEPTHS, UNIT_DEPTHS)
        )
        self.clips = clips
        self.sums: dict[tuple[str, int], Tensor] = {}

    def add(self, layer: int, states: Tensor, units: Tensor, owners: Tensor) -> None:
        """Take in some frames, for each layer in turn. `owners` gives each frame's clip, or -1 to leave it out."""
        if layer == 0:
            self._sum(("frames", 0), torch.ones(len(states), 1, device=states.device), owners)
        if layer in self.state_layers:
            self._sum(("states", layer), functional.layer_norm(states.float(), states.shape[1:]), owners)
        if layer in self.unit_layers:
            self._sum(("units", layer), units.relu().float(), owners)

    def embeddings(self) -> np.ndarray:
        """(clips, width), in one copy from the device."""
        frames = self.sums["frames", 0]
        states = [self.sums["states", layer] / frames for layer in sorted(self.state_layers)]
        units = [(self.sums["units", layer] / frames).sqrt() for layer in sorted(self.unit_layers)]
        return torch.cat(states + units, 1)[1:].cpu().numpy()

    def _sum(self, key: tuple[str, int], rows: Tensor, owners: Tensor) -> None:
        if key not in self.sums:
            self.sums[key] = rows.new_zeros(1 + self.clips, rows.shape[1])  # the first row takes what is left out
        self.sums[key].index_add_(0, 1 + owners, rows)


def windows(speech: np.ndarray) -> list[np.ndarray]:
    """Pieces of like length, under WINDOW_S each, cut at the quietest moment near each boundary."""
    if len(speech) <= WINDOW_S * RATE:
        return [speech]
    count = -(-len(speech) // ((WINDOW_S - 2) * RATE))
    starts = np.arange(1, count) * len(speech) // count - RATE
    return np.split(speech, [start + HOP * frame_power(speech[start : start + 2 * RATE]).argmin() for start in starts])


def batches(lengths: Sequence[int], most_s: float) -> Iterator[slice]:
    """Runs of neighbours that would last no more than `most_s` if padded to their longest, or that stand alone."""
    first, longest = 0, 0
    for index, length in enumerate(lengths):
        if index > first and max(longest, length) * (index + 1 - first) > most_s * RATE:
            yield slice(first, index)
            first, longest = index, 0
        longest = max(longest, length)
    if lengths:
        yield slice(first, len(lengths))


def batch_seconds(device: str, weights: int) -> float:
    """On a GPU, as much audio as fills a quarter of the free memory, up to GPU_BATCH_S."""
    if device == "cpu":
        return CPU_BATCH_S
    free = torch.cuda.mem_get_info()[0] if device == "cuda" else torch.mps.recommended_max_memory()
    return float(np.clip(free / 4 / (weights * BYTES_A_WEIGHT_SECOND), WINDOW_S, GPU_BATCH_S))
