"""Whisper's forward pass without its padding to 30 s.

The clips of a batch lie end to end in one matrix. Linear layers run on the whole of it and attention on each clip
alone, so no work is spent on padding and no clip sees another.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from weakspeech.corpus.audio.spans import RATE

FFT, HOP = 400, 160
CACHED_SCORES = 2**19  # attention runs on as many heads at once as fit in the CPU's cache
ROW_STEP = 16  # matrices grow in steps, as each new shape costs the CPU backend a compilation


@cache
def mel_filters(bands: int) -> Tensor:
    """Slaney's triangular filters of unit area: (bands, FFT // 2 + 1)."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / log_step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(log_step * (mels - 15)))
    hertz = np.fft.rfftfreq(FFT, 1 / RATE)
    triangles = [np.interp(hertz, edges[i : i + 3], [0, 2 / (edges[i + 2] - edges[i]), 0]) for i in range(bands)]
    return torch.tensor(np.array(triangles), dtype=torch.float32)


def log_mel(samples: np.ndarray, bands: int) -> Tensor:
    """Whisper's input: (frames of 10 ms, bands)."""
    spectrum = torch.stft(torch.from_numpy(samples), FFT, HOP, window=torch.hann_window(FFT), return_complex=True)
    power = spectrum.real.square() + spectrum.imag.square()
    level = (power[:, :-1].T @ mel_filters(bands).T).clamp(min=1e-10).log10()
    return (level.clamp(min=level.max() - 8) + 4) / 4


def _pack(parts: Sequence[Tensor]) -> Tensor:
    spare = -sum(map(len, parts)) % ROW_STEP
    return torch.cat([*parts, parts[0].new_zeros(spare, parts[0].shape[1])])


def _unpack(rows: Tensor, lengths: Sequence[int], dim: int = 0) -> Sequence[Tensor]:
    return rows.split([*lengths, rows.shape[dim] - sum(lengths)], dim)[:-1]


def _neighbourhoods(frames: Tensor, stride: int) -> Tensor:
    """Each frame beside its two neighbours, which turns a convolution of width 3 into a linear layer."""
    padded = functional.pad(frames, (0, 0, 1, 1))
    return padded.flatten().unfold(0, 3 * frames.shape[1], stride * frames.shape[1])


def _attention(query: Tensor, keys: Tensor, values: Tensor, *, causal: bool) -> Tensor:
    """Each is (1, heads, length, head width). In bfloat16 on a CPU, plain products are the faster."""
    asked, known = query.shape[2], keys.shape[2]
    is_small = known < 4 * ROW_STEP or 1 < asked < 2 * ROW_STEP
    if causal or is_small or query.device.type != "cpu" or query.dtype != torch.bfloat16:
        return functional.scaled_dot_product_attention(query, keys, values, is_causal=causal)
    query = query * query.shape[3] ** -0.5
    if asked > 1:
        query = functional.pad(query, (0, 0, 0, -asked % ROW_STEP))
        keys, values = (functional.pad(part, (0, 0, 0, -known % (2 * ROW_STEP))) for part in (keys, values))
    mixed, together = [], max(CACHED_SCORES // (asked * known), 1)
    for heads in (slice(first, first + together) for first in range(0, query.shape[1], together)):
        scores = query[:, heads] @ keys[:, heads].transpose(2, 3)
        scores[..., known:] = -torch.inf
        mixed.append(scores.softmax(3) @ values[:, heads])
    return torch.cat(mixed, 1)[:, :, :asked]


@dataclass
class KeyValueCache:
    """One clip's keys and values for each decoder layer: of its audio, and of the tokens so far."""

    audio: list[tuple[Tensor, Tensor]] = field(default_factory=list)
    text: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)
    tokens: int = 0


class WhisperNetwork:
    """Matrix products run in `dtype`; the residual stream and the normalisations stay in float32."""

    def __init__(self, config: Mapping[str, int], weights: Mapping[str, Tensor], device: str, dtype: torch.dtype):
        self.config, self.device, self.dtype = config, device, dtype
        self.weights = {}
        for name, weight in weights.items():
            exact = "layer_norm" in name or "embed_positions" in name
            if weight.ndim == 3:
                weight = weight.permute(0, 2, 1).flatten(1)
            self.weights[name.removeprefix("model.")] = weight.to(device, torch.float32 if exact else dtype)

    def encode(self, mels: Sequence[Tensor]) -> Iterator[tuple[Sequence[Tensor], Sequence[Tensor]]]:
        """Yield, for each layer in turn, every clip's states and feed-forward units, in frames of 20 ms."""
        lengths = [len(mel) for mel in mels]
        rows = _pack([_neighbourhoods(mel, 1) for mel in mels]).to(self.device, self.dtype)
        rows = functional.gelu(self._linear(rows, "encoder.conv1"))
        rows = _pack([_neighbourhoods(clip, 2) for clip in _unpack(rows, lengths)])
        lengths = [(length + 1) // 2 for length in lengths]
        states = _pack([self.weights["encoder.embed_positions.weight"][:length] for length in lengths])
        states += functional.gelu(self._linear(rows, "encoder.conv2"))
        for layer in range(self.config["encoder_layers"]):
            name = f"encoder.layers.{layer}"
            rows = self._norm(states, f"{name}.self_attn_layer_norm")
            pairs = self._keys_values(rows, f"{name}.self_attn", lengths)
            states = states + self._attend(rows, f"{name}.self_attn", lengths, pairs)
            units = self._units(states, name)
            states += self._linear(units, f"{name}.fc2")
            yield _unpack(states, lengths), _unpack(units, lengths)

    def start_decoding(self, encoded: Sequence[Tensor]) -> list[KeyValueCache]:
        """What the decoder needs of each clip, from the encoder's last layer."""
        rows, lengths = self._norm(_pack(encoded), "encoder.layer_norm"), [len(clip) for clip in encoded]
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
            rows = self._norm(states, f"{name}.self_attn_layer_norm")
            for own_cache, pair in zip(caches, self._keys_values(rows, f"{name}.self_attn", lengths), strict=True):
                if own_cache.tokens:
                    keys, values = own_cache.text[layer]
                    pair = torch.cat([keys, pair[0]], 2), torch.cat([values, pair[1]], 2)
                own_cache.text[layer] = pair
            pairs = [own_cache.text[layer] for own_cache in caches]
            states += self._attend(rows, f"{name}.self_attn", lengths, pairs, causal=True)
            rows = self._norm(states, f"{name}.encoder_attn_layer_norm")
            states += self._attend(
                rows, f"{name}.encoder_attn", lengths, [own_cache.audio[layer] for own_cache in caches]
            )
            states += self._linear(self._units(states, name), f"{name}.fc2")
        for own_cache, length in zip(caches, lengths, strict=True):
            own_cache.tokens += length
        return _unpack(self._norm(states, "decoder.layer_norm"), lengths)

    def logits(self, decoded: Sequence[Tensor], among: slice = slice(None)) -> Sequence[Tensor]:
        """Each clip's scores for the next token: (tokens, vocabulary)."""
        scores = functional.linear(_pack(decoded), self.weights["decoder.embed_tokens.weight"][among])
        return _unpack(scores, [len(clip) for clip in decoded])

    def _linear(self, rows: Tensor, name: str) -> Tensor:
        return functional.linear(rows, self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias"))

    def _norm(self, states: Tensor, name: str) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return functional.layer_norm(states, weight.shape, weight, bias).to(self.dtype)

    def _units(self, states: Tensor, name: str) -> Tensor:
        return functional.gelu(self._linear(self._norm(states, f"{name}.final_layer_norm"), f"{name}.fc1"))

    def _heads(self, rows: Tensor, name: str, lengths: Sequence[int]) -> Sequence[Tensor]:
        """A projection of each clip, as (1, heads, length, head width)."""
        heads = self.config[f"{name.partition('.')[0]}_attention_heads"]
        return _unpack(self._linear(rows, name).view(1, len(rows), heads, -1).transpose(1, 2), lengths, 2)

    def _keys_values(self, rows: Tensor, name: str, lengths: Sequence[int]) -> list[tuple[Tensor, Tensor]]:
        keys, values = (self._heads(rows, f"{name}.{part}_proj", lengths) for part in "kv")
        return list(zip(keys, values, strict=True))

    def _attend(
        self, rows: Tensor, name: str, lengths: Sequence[int], pairs: list[tuple[Tensor, Tensor]], causal: bool = False
    ) -> Tensor:
        mixed = [
            _attention(query, *pair, causal=causal and query.shape[2] > 1)
            for query, pair in zip(self._heads(rows, f"{name}.q_proj", lengths), pairs, strict=True)
        ]
        return self._linear(_pack([clip[0].transpose(0, 1).flatten(1) for clip in mixed]), f"{name}.out_proj")
