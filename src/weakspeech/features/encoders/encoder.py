"""What every encoder does alike: windows for long audio, pooling over time, and the choice of device."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor

from weakspeech.corpus.audio.spans import RATE
from weakspeech.errors import InputError
from weakspeech.features.encoders.scores import Recognition
from weakspeech.features.encoders.source import EncoderSource, cannot_load
from weakspeech.features.speech import HOP, frame_power

WINDOW_S = 28
STATE_DEPTHS, UNIT_DEPTHS = (2, 3, 4, 5, 6), (2, 3)  # in sixths of the encoder's layers
CPU_BATCH_S = 60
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
    batch_s: float

    @abstractmethod
    def process(self, utterances: Sequence[Utterance], language: str) -> list[EncoderOutput]:
        """Each utterance's result, which does not depend on the others."""


class Pool:
    """A clip's embedding: the means over time of some layers' normalised states, and of their feed-forward units.

    A unit counts only where it fires, and by the root of its mean, so brief events such as a voice break still show.
    """

    def __init__(self, layers: int) -> None:
        self.state_layers, self.unit_layers = (
            {ceil(depth * layers / 6) - 1 for depth in depths} for depths in (STATE_DEPTHS, UNIT_DEPTHS)
        )
        self.frames: Counter[int] = Counter()
        self.states: dict[int, np.ndarray] = {}
        self.units: dict[int, np.ndarray] = {}

    def add(self, layer: int, states: Tensor, units: Tensor) -> None:
        """Take in one window's frames, for each layer in turn."""
        self.frames[layer] += len(states)
        if layer in self.state_layers:
            states = torch.nn.functional.layer_norm(states.float(), states.shape[1:])
            self.states[layer] = self.states.get(layer, 0) + states.sum(0).cpu().numpy()
        if layer in self.unit_layers:
            self.units[layer] = self.units.get(layer, 0) + units.float().relu().sum(0).cpu().numpy()

    def embedding(self) -> np.ndarray:
        states = [total / self.frames[layer] for layer, total in self.states.items()]
        return np.concatenate(states + [np.sqrt(total / self.frames[layer]) for layer, total in self.units.items()])


def windows(speech: np.ndarray) -> list[np.ndarray]:
    """Pieces of like length, under WINDOW_S each, cut at the quietest moment near each boundary."""
    if len(speech) <= WINDOW_S * RATE:
        return [speech]
    count = -(-len(speech) // ((WINDOW_S - 2) * RATE))
    starts = np.arange(1, count) * len(speech) // count - RATE
    return np.split(speech, [start + HOP * frame_power(speech[start : start + 2 * RATE]).argmin() for start in starts])


def batches(lengths: Sequence[int], most_s: float) -> Iterator[slice]:
    """Runs of neighbours that together last no more than `most_s`, or stand alone."""
    first, total = 0, 0
    for index, length in enumerate(lengths):
        if total and total + length > most_s * RATE:
            yield slice(first, index)
            first, total = index, 0
        total += length
    if total:
        yield slice(first, len(lengths))


def choose_device(device: str) -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [name for name, found in present.items() if found]
    if device != "auto" and device not in usable:
        raise InputError(f'PyTorch finds no device "{device}" here. Use --device {" or ".join(["auto", *usable])}.')
    return usable[0] if device == "auto" else device


def matrix_type(device: str) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively, and float32 elsewhere."""
    if device == "cpu":
        has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.backends.mkldnn.is_available()
        native = has_avx512 and get_host_cpu_features().get("avx512bf16", False)  # PyTorch tells only from 2.11
    else:
        native = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float32


def batch_seconds(device: str, weights: int) -> float:
    """On a GPU, as much audio as fills a quarter of the free memory."""
    if device == "cpu":
        return CPU_BATCH_S
    free = torch.cuda.mem_get_info()[0] if device == "cuda" else torch.mps.recommended_max_memory()
    return max(WINDOW_S, free / 4 / (weights * BYTES_A_WEIGHT_SECOND))


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Give each thread started inside this block `count` threads of PyTorch's."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


_loading = threading.Lock()


def load_encoder(source: EncoderSource, device: str) -> Encoder:
    """The encoder, loaded once for all the threads of a process."""
    with _loading:
        return _load(source, choose_device(device))


@lru_cache(maxsize=1)
def _load(source: EncoderSource, device: str) -> Encoder:
    try:
        if source.read_json("config.json")["model_type"] == "whisper":
            from weakspeech.features.encoders.whisper import Whisper

            return Whisper(source, device, matrix_type(device))
        from weakspeech.features.encoders.wav2vec import Wav2Vec

        return Wav2Vec(source, device, matrix_type(device))
    except Exception as error:  # damaged files fail in each library's own way
        raise cannot_load(source.id.name, error) from error
