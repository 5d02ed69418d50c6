"""Whisper's weights, and its encoder's forward pass on a batch of clips that lie end to end in one matrix."""

import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from weakspeech.features.encoders.attention import attend
from weakspeech.features.encoders.linear import Linear, linear_layer
from weakspeech.features.encoders.whisper_input import Layout, log_mel

_gelu_in_place = torch.ops.aten.gelu_  # fresh memory for the result would cost a CPU as much as the function does


class WhisperNetwork:
    """Products with the weights run in `matrix_type`. The residual stream and the normalisations stay in float32."""

    def __init__(
        self, config: Mapping[str, int], weights: Mapping[str, Tensor], device: str, matrix_type: torch.dtype
    ) -> None:
        self.config, self.device, self.matrix_type = config, device, matrix_type
        self.dtype = matrix_type if matrix_type.is_floating_point else torch.float32  # what a product takes and gives
        self.weights = {}
        for name, weight in weights.items():
            exact = "layer_norm" in name or "embed_positions" in name
            if weight.ndim == 3:  # a convolution, which runs as a linear layer on each frame beside its neighbours
                weight = weight.permute(0, 2, 1).flatten(1)
            self.weights[name.removeprefix("model.")] = weight.to(device).to(torch.float32 if exact else self.dtype)
        self._layers: dict[tuple[str, ...], Linear] = {}
        self._preparing = threading.Lock()

    def encode(self, clips: Sequence[np.ndarray], layout: Layout) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield each layer's states and feed-forward units in turn, in the rows of `layout`."""
        states = self._embed(log_mel(clips, layout, self.config["num_mel_bins"]), layout)
        for layer in range(self.config["encoder_layers"]):
            name = f"encoder.layers.{layer}"
            states = states + self._self_attention(states, f"{name}.self_attn", layout)
            units = _gelu_in_place(self.linear(self.norm(states, f"{name}.final_layer_norm"), f"{name}.fc1"))
            states += self.linear(units, f"{name}.fc2")
            yield states, units

    def last_states(self, clips: Sequence[np.ndarray]) -> list[Tensor]:
        """Each clip's states in the last layer, before the final normalisation: (frames of 20 ms, width)."""
        layout = Layout([len(samples) for samples in clips], self.device)
        ((states, _),) = deque(self.encode(clips, layout), maxlen=1)
        return layout.split(states)

    def linear(self, rows: Tensor, *names: str) -> Tensor:
        """The output of the linear layer of that name, or those of several side by side."""
        with self._preparing:  # on first use, so that a run with no words to decode never prepares the decoder
            if names not in self._layers:
                self._layers[names] = self._prepare(names)
        return self._layers[names](rows.to(self.dtype))

    def norm(self, states: Tensor, name: str) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return functional.layer_norm(states, weight.shape, weight, bias)

    def _prepare(self, names: Sequence[str]) -> Linear:
        weights = [self.weights[f"{name}.weight"] for name in names]
        if len(names) == 1:
            return linear_layer(weights[0], self.weights.get(f"{names[0]}.bias"), self.matrix_type)
        no_bias = weights[0].new_zeros(len(weights[0]))
        biases = [self.weights.get(f"{name}.bias", no_bias) for name in names]
        return linear_layer(torch.cat(weights), torch.cat(biases), self.matrix_type)

    def _embed(self, mel: Tensor, layout: Layout) -> Tensor:
        """The two convolutions, for which the gaps are each clip's padding of zeros, and the positions."""
        hidden = _gelu_in_place(self.linear(_neighbourhoods(mel, stride=1), "encoder.conv1"))
        hidden.masked_fill_(layout.is_gap_hop, 0)
        frames = _gelu_in_place(self.linear(_neighbourhoods(hidden, stride=2), "encoder.conv2"))
        positions = self.weights["encoder.embed_positions.weight"]
        return positions[layout.place.clamp(max=len(positions) - 1)] + frames  # a gap may lie past the last position

    def _self_attention(self, states: Tensor, name: str, layout: Layout) -> Tensor:
        rows = self.norm(states, f"{name}_layer_norm")
        projections = self.linear(rows, f"{name}.q_proj", f"{name}.k_proj", f"{name}.v_proj")
        mixed = attend(projections.unflatten(1, (3, self.config["encoder_attention_heads"], -1)), layout)
        return self.linear(mixed.flatten(1), f"{name}.out_proj")


def _neighbourhoods(frames: Tensor, stride: int) -> Tensor:
    """Each frame beside its two neighbours, which turns a convolution of width 3 into a linear layer."""
    padded = functional.pad(frames, (0, 0, 1, 1))
    return padded.flatten().unfold(0, 3 * frames.shape[1], stride * frames.shape[1]).contiguous()
