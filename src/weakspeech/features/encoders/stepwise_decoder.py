"""Whisper's decoder, with the clips of a batch end to end in one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def _pack(parts: Sequence[Tensor]) -> Tensor:
    return torch.cat(list(parts))


def _unpack(rows: Tensor, lengths: Sequence[int], dim: int = 0) -> Sequence[Tensor]:
    return rows.split(list(lengths), dim)


@dataclass
class KeyValueCache:
    """One clip's keys and values for each decoder layer: of its audio, and of the tokens so far."""

    audio: list[tuple[Tensor, Tensor]] = field(default_factory=list)
    text: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)
    tokens: int = 0


class StepwiseDecoder:
    config: Any
    weights: Any
    linear: Any
    norm: Any

    def start_decoding(self, encoded: Sequence[Tensor]) -> list[KeyValueCache]:
        """What the decoder needs of each clip, from the encoder's last layer."""
        rows, lengths = self.norm(_pack(encoded), "encoder.layer_norm"), [len(clip) for clip in encoded]
        caches = [KeyValueCache() for _ in encoded]
        for layer in range(self.config["decoder_layers"]):
            pairs = self._keys_values(rows, f"decoder.layers.{layer}.encoder_attn", lengths)
            for own_cache, (keys, values) in zip(caches, pairs, strict=True):
                own_cache.audio.append((keys.contiguous(), values.contiguous()))
        return caches

    def decode(self, caches: Sequence[KeyValueCache], tokens: Sequence[Sequence[int]]) -> Sequence[Tensor]:
        """Each clip's last-layer states after its `tokens`: its first few or, from then on, one more."""
        lengths = [len(own) for own in tokens]
        places = [own_cache.tokens + i for own_cache, n in zip(caches, lengths, strict=True) for i in range(n)]
        words = self.weights["decoder.embed_tokens.weight"][[token for own in tokens for token in own]]
        states = _pack([words + self.weights["decoder.embed_positions.weight"][places]])
        for layer in range(self.config["decoder_layers"]):
            name = f"decoder.layers.{layer}"
            rows = self.norm(states, f"{name}.self_attn_layer_norm")
            for own_cache, pair in zip(caches, self._keys_values(rows, f"{name}.self_attn", lengths), strict=True):
                if own_cache.tokens:
                    keys, values = own_cache.text[layer]
                    pair = torch.cat([keys, pair[0]], 2), torch.cat([values, pair[1]], 2)
                own_cache.text[layer] = pair
            pairs = [own_cache.text[layer] for own_cache in caches]
            states += self._attend(rows, f"{name}.self_attn", lengths, pairs, causal=True)
            rows = self.norm(states, f"{name}.encoder_attn_layer_norm")
            states += self._attend(
                rows, f"{name}.encoder_attn", lengths, [own_cache.audio[layer] for own_cache in caches]
            )
            states += self.linear(self._units(states, name), f"{name}.fc2")
        for own_cache, length in zip(caches, lengths, strict=True):
            own_cache.tokens += length
        return _unpack(self.norm(states, "decoder.layer_norm"), lengths)

    def logits(self, decoded: Sequence[Tensor], among: slice = slice(None)) -> Sequence[Tensor]:
        """Each clip's scores for the next token: (tokens, vocabulary)."""
        rows, name = _pack(decoded), "decoder.embed_tokens"
        scores = (
            functional.linear(rows, self.weights[f"{name}.weight"][among]) if among.start else self.linear(rows, name)
        )
        return _unpack(scores, [len(clip) for clip in decoded])

    def _units(self, states: Tensor, name: str) -> Tensor:
        return functional.gelu(self.linear(self.norm(states, f"{name}.final_layer_norm"), f"{name}.fc1"))

    def _heads(self, rows: Tensor, name: str, lengths: Sequence[int]) -> Sequence[Tensor]:
        """A projection of each clip, as (1, heads, length, head width)."""
        heads = self.config[f"{name.partition('.')[0]}_attention_heads"]
        return _unpack(self.linear(rows, name).view(1, len(rows), heads, -1).transpose(1, 2), lengths, 2)

    def _keys_values(self, rows: Tensor, name: str, lengths: Sequence[int]) -> list[tuple[Tensor, Tensor]]:
        keys, values = (self._heads(rows, f"{name}.{part}_proj", lengths) for part in "kv")
        return list(zip(keys, values, strict=True))

    def _attend(
        self, rows: Tensor, name: str, lengths: Sequence[int], pairs: list[tuple[Tensor, Tensor]], causal: bool = False
    ) -> Tensor:
        mixed = [
            functional.scaled_dot_product_attention(query, *pair, is_causal=causal and query.shape[2] > 1)
            for query, pair in zip(self._heads(rows, f"{name}.q_proj", lengths), pairs, strict=True)
        ]
        return self.linear(_pack([clip[0].transpose(0, 1).flatten(1) for clip in mixed]), f"{name}.out_proj")
