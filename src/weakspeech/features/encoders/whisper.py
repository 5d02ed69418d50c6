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
from weakspeech.features.encoders.weights import read_weights, refuse_missing, whisper_layers
from weakspeech.features.encoders.whisper_input import FRAME, Layout
from weakspeech.features.encoders.whisper_network import WhisperNetwork
from weakspeech.features.encoders.whisper_recogniser import EncodedWindow, WhisperRecogniser

TAIL = RATE * 3 // 10  # silence after the speech: with none, the decoder loses its place


class Whisper(Encoder):
    def __init__(self, source: EncoderSource, device: str, dtype: torch.dtype) -> None:
        self.config = source.read_json("config.json")
        weights = read_weights(source.folder)
        self.network = WhisperNetwork(self.config, weights, device, dtype)
        refuse_missing(whisper_layers(self.config) - self.network.weights.keys())
        self.batch_s = batch_seconds(device, sum(weight.numel() for weight in weights.values()))
        self.recogniser = WhisperRecogniser(source, self.network, self.batch_s)

    @torch.inference_mode()
    def process(self, utterances: Sequence[Utterance], language: str) -> list[EncoderOutput]:
        pieces = [(clip, piece) for clip, utterance in enumerate(utterances) for piece in windows(utterance.speech)]
        pool, states = Pool(self.config["encoder_layers"], len(utterances)), {}
        by_length = sorted(range(len(pieces)), key=lambda index: len(pieces[index][1]))  # like lengths pad least
        for some in batches([len(pieces[index][1]) for index in by_length], self.batch_s):
            batch = by_length[some]
            states |= dict(zip(batch, self._encode([pieces[index] for index in batch], pool), strict=True))
        encoded: list[list[EncodedWindow]] = [[] for _ in utterances]
        for index, (clip, piece) in enumerate(pieces):
            encoded[clip].append(EncodedWindow(piece, states[index]))
        recognitions = self.recogniser.recognise(utterances, encoded, language)
        return [EncoderOutput(*parts) for parts in zip(pool.embeddings(), recognitions, strict=True)]

    def _encode(self, pieces: list[tuple[int, np.ndarray]], pool: Pool) -> list[Tensor]:
        """Add each piece of speech to its clip's embedding, and return its last layer's states."""
        tail = np.zeros(TAIL, np.float32)
        samples = [np.concatenate([piece, tail]) for _, piece in pieces]
        layout = Layout([len(own) for own in samples], self.network.device)
        table = torch.tensor([(clip, len(piece) // FRAME) for clip, piece in pieces], device=self.network.device)
        clip, speech_frames = table[layout.clip].T
        owners = torch.where(layout.place < speech_frames, clip, -1)  # the tail is no part of the embedding
        for layer, (states, units) in enumerate(self.network.encode(samples, layout)):
            pool.add(layer, states, units, owners)
        return layout.split(states)
