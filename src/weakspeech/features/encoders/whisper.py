"""Whisper as an encoder: its embedding of each clip, and the states that its recogniser decodes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.encoders.encoder import (
    Encoder,
    EncoderOutput,
    Pool,
    Utterance,
    batch_seconds,
    batches,
    windows,
)
from weakspeech.features.encoders.source import EncoderSource
from weakspeech.features.encoders.weights import read_weights
from weakspeech.features.encoders.whisper_network import WhisperNetwork, log_mel
from weakspeech.features.encoders.whisper_recogniser import EncodedWindow, WhisperRecogniser

TAIL = RATE * 3 // 10  # silence after the speech: with none, the decoder loses its place
FRAME = RATE // 50


class Whisper(Encoder):
    def __init__(self, source: EncoderSource, device: str, dtype: torch.dtype) -> None:
        self.config = source.read_json("config.json")
        weights = read_weights(source.folder)
        self.network = WhisperNetwork(self.config, weights, device, dtype)
        self.batch_s = batch_seconds(device, sum(weight.numel() for weight in weights.values()))
        self.recogniser = WhisperRecogniser(source, self.network, self.batch_s)

    @torch.inference_mode()
    def process(self, utterances: Sequence[Utterance], language: str) -> list[EncoderOutput]:
        pools = [Pool(self.config["encoder_layers"]) for _ in utterances]
        pieces = [(clip, piece) for clip, utterance in enumerate(utterances) for piece in windows(utterance.speech)]
        encoded: list[list[EncodedWindow]] = [[] for _ in utterances]
        for some in batches([len(piece) for _, piece in pieces], self.batch_s):
            states = self._encode([piece for _, piece in pieces[some]], [pools[clip] for clip, _ in pieces[some]])
            for (clip, piece), own in zip(pieces[some], states, strict=True):
                encoded[clip].append(EncodedWindow(piece, own))
        recognitions = self.recogniser.recognise(utterances, encoded, language)
        return [EncoderOutput(pool.embedding(), found) for pool, found in zip(pools, recognitions, strict=True)]

    def _encode(self, pieces: list[np.ndarray], pools: list[Pool]) -> Sequence[Tensor]:
        """Add each piece of speech to its pool, and return its last layer's states."""
        mels = [log_mel(np.pad(piece, (0, TAIL)), self.config["num_mel_bins"]) for piece in pieces]
        for layer, (states, units) in enumerate(self.network.encode(mels)):
            for piece, pool, own_states, own_units in zip(pieces, pools, states, units, strict=True):
                frames = len(piece) // FRAME
                pool.add(layer, own_states[:frames], own_units[:frames])
        return states
