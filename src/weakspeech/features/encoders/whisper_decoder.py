"""Whisper's decoder, on a batch of clips of any lengths."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from weakspeech.features.encoders.whisper_network import WhisperNetwork


@dataclass
class DecoderCache:
    """What a batch attends to: its audio, and each layer's keys and values of the tokens so far."""

    audio: Tensor  # (clips, frames, width)
    audio_mask: Tensor  # (clips, 1, frames): each frame's log weight; -inf past a clip's end
    frame_counts: list[int]
    keys: dict[int, Tensor] = field(default_factory=dict)  # (clips, heads, tokens, head width)
    values: dict[int, Tensor] = field(default_factory=dict)

    @property
    def length(self) -> int:
        return self.keys[0].shape[2] if self.keys else 0

    def attend(self, probes: Tensor) -> Tensor:
        """For each of a clip's probes, (clips, probes, width), the mean of its frames weighted by how they match."""
        if probes.device.type != "cpu":
            return torch.baddbmm(self.audio_mask, probes, self.audio.transpose(1, 2)).softmax(2) @ self.audio
        means = []
        for clip, count in enumerate(self.frame_counts):  # twice as fast: no padding, and a clip stays in the cache
            frames, log_weights = self.audio[clip, :count], self.audio_mask[clip, :, :count]
            means.append(torch.addmm(log_weights, probes[clip], frames.T).softmax(1) @ frames)
        return torch.stack(means)

    def select(self, rows: list[int]) -> "DecoderCache":
        clips = torch.tensor(rows, device=self.audio.device)
        keys = {layer: own[clips] for layer, own in self.keys.items()}
        values = {layer: own[clips] for layer, own in self.values.items()}
        frame_counts = [self.frame_counts[row] for row in rows]
        return DecoderCache(self.audio[clips], self.audio_mask[clips], frame_counts, keys, values)


class WhisperDecoder:
    """Products with the weights run in the network's type. Attention and the residual stream stay in float32."""

    def __init__(self, network: WhisperNetwork) -> None:
        self.weights, self.dtype = network.weights, network.dtype
        self.linear, self.norm = network.linear, network.norm
        self.layers, self.heads = network.config["decoder_layers"], network.config["decoder_attention_heads"]
        self.embeddings = self.weights["decoder.embed_tokens.weight"]

    def start(self, encoded: Sequence[Tensor], log_weights: Sequence[Tensor] | None = None) -> DecoderCache:
        """A cache with no tokens yet, from each clip's states in the encoder's last layer.

        A frame with a log weight of log(n) draws the attention of n such frames.
        """
        audio = self.norm(pad_sequence(list(encoded), batch_first=True), "encoder.layer_norm")
        log_weights = log_weights or [clip.new_zeros(len(clip)) for clip in encoded]
        mask = pad_sequence(list(log_weights), batch_first=True, padding_value=-torch.inf)
        return DecoderCache(audio, mask[:, None], [len(clip) for clip in encoded])

    def forward(self, cache: DecoderCache, tokens: Tensor) -> Tensor:
        """The states, (clips, tokens, width), after each clip's first tokens or, from then on, after one more."""
        positions = self.weights["decoder.embed_positions.weight"][cache.length : cache.length + tokens.shape[1]]
        states = self.embeddings[tokens] + positions
        for layer in range(self.layers):
            states += self._attend_to_text(states, cache, layer)
            states += self._attend_to_audio(states, cache, layer)
            states += self._feed_forward(states, layer)
        return self.norm(states, "decoder.layer_norm")

    def logits(self, states: Tensor) -> Tensor:
        """The next token's scores: (..., vocabulary)."""
        return self.linear(states, "decoder.embed_tokens").float()

    def logits_among(self, states: Tensor, tokens: slice) -> Tensor:
        return functional.linear(states, self.embeddings[tokens].float())

    def _attend_to_text(self, states: Tensor, cache: DecoderCache, layer: int) -> Tensor:
        name = f"decoder.layers.{layer}.self_attn"
        rows = self.norm(states, f"{name}_layer_norm")
        projections = self.linear(rows, f"{name}.q_proj", f"{name}.k_proj", f"{name}.v_proj").float()
        queries, keys, values = map(self._split, projections.chunk(3, 2))
        if layer in cache.keys:
            keys = torch.cat([cache.keys[layer], keys], 2)
            values = torch.cat([cache.values[layer], values], 2)
        cache.keys[layer], cache.values[layer] = keys, values
        mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=queries.shape[2] > 1)
        return self.linear(mixed.transpose(1, 2).flatten(2), f"{name}.out_proj")

    def _attend_to_audio(self, states: Tensor, cache: DecoderCache, layer: int) -> Tensor:
        """Cross-attention, with the projections of keys and values moved to the tokens' side.

        The result is the same, since q (W x) = (q W) x. A clip has some twenty times as many frames as tokens, so
        this is less work, and every layer reads the one matrix of audio.
        """
        name = f"decoder.layers.{layer}.encoder_attn"
        width = states.shape[2]
        to_keys, to_values = (self.weights[f"{name}.{part}_proj.weight"].view(self.heads, -1, width) for part in "kv")
        queries = self._split(self.linear(self.norm(states, f"{name}_layer_norm"), f"{name}.q_proj"))
        probes = torch.einsum("chtd,hdw->chtw", queries.to(self.dtype), to_keys).float().flatten(1, 2)
        frames = cache.attend(probes * queries.shape[3] ** -0.5).unflatten(1, (self.heads, -1))
        mixed = torch.einsum("chtw,hdw->cthd", frames.to(self.dtype), to_values).flatten(2)
        return self.linear(mixed + self.weights[f"{name}.v_proj.bias"], f"{name}.out_proj")

    def _feed_forward(self, states: Tensor, layer: int) -> Tensor:
        name = f"decoder.layers.{layer}"
        units = functional.gelu(self.linear(self.norm(states, f"{name}.final_layer_norm"), f"{name}.fc1"))
        return self.linear(units, f"{name}.fc2")

    def _split(self, rows: Tensor) -> Tensor:
        """(clips, tokens, width) as (clips, heads, tokens, head width)."""
        return rows.unflatten(2, (self.heads, -1)).transpose(1, 2)
