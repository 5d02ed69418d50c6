"""Whisper as an encoder: its embedding of each clip, and the states that its recogniser decodes."""

from collections.abc import Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True, eq=False)
class _Piece:
    clip: int  # which of the utterances it is part of
    speech: np.ndarray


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
        pieces = [_Piece(clip, speech) for clip, own in enumerate(utterances) for speech in windows(own.speech)]
        pool = Pool(self.config["encoder_layers"], len(utterances))
        states: dict[_Piece, Tensor] = {}
        by_length = sorted(pieces, key=lambda piece: len(piece.speech))  # like lengths pad least
        for batch in batches([len(piece.speech) for piece in by_length], self.batch_s):
            states |= self._encode(by_length[batch], pool)

        encoded: list[list[EncodedWindow]] = [[] for _ in utterances]
        for piece in pieces:
            encoded[piece.clip].append(EncodedWindow(piece.speech, states[piece]))
        recognitions = self.recogniser.recognise(utterances, encoded, language)
        return [EncoderOutput(*parts) for parts in zip(pool.embeddings(), recognitions, strict=True)]

    def _encode(self, pieces: list[_Piece], pool: Pool) -> dict[_Piece, Tensor]:
        """Add each piece of speech to its clip's embedding, and return its last layer's states."""
        device, tail = self.network.device, np.zeros(TAIL, np.float32)
        samples = [np.concatenate([piece.speech, tail]) for piece in pieces]
        layout = Layout([len(own) for own in samples], device)

        clips = torch.tensor([piece.clip for piece in pieces], device=device)
        speech_frames = torch.tensor([len(piece.speech) // FRAME for piece in pieces], device=device)
        is_speech = layout.place < speech_frames[layout.clip]  # the tail is no part of the embedding
        owners = torch.where(is_speech, clips[layout.clip], -1)
        for layer, (states, units) in enumerate(self.network.encode(samples, layout)):
            pool.add(layer, states, units, owners)
        return dict(zip(pieces, layout.split(states), strict=True))
