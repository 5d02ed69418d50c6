"""Self-attention within each clip of a batch, so that no clip sees another."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from weakspeech.features.encoders.whisper_input import ROW_STEP, Layout

CACHED_SCORES = 2**19  # attention runs on as many heads at once as fit in the CPU's cache


def attend(projections: Tensor, layout: Layout) -> Tensor:
    """From queries, keys and values, (rows, 3, heads, head width), to (rows, heads, head width)."""
    if projections.device.type == "cpu":
        return attend_clip_by_clip(projections, layout)
    return attend_padded(projections, layout)


def attend_padded(projections: Tensor, layout: Layout) -> Tensor:
    """One call for the whole batch, since on a GPU a call costs more than padding does."""
    rows, is_own = layout.padded
    queries, keys, values = projections[rows].permute(2, 0, 3, 1, 4)
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):  # cuDNN's would compile for each new shape
        mixed = functional.scaled_dot_product_attention(queries, keys, values, is_own[:, None, None])
    return mixed.transpose(1, 2)[layout.clip, layout.place.clamp(max=rows.shape[1] - 1)]


def attend_clip_by_clip(projections: Tensor, layout: Layout) -> Tensor:
    """No work is spent on padding."""
    mixed = torch.zeros_like(projections[:, 0])
    for own, out in zip(layout.split(projections), layout.split(mixed), strict=True):
        queries, keys, values = own.permute(1, 2, 0, 3)
        if own.dtype == torch.bfloat16 and len(own) >= 4 * ROW_STEP:
            out[:] = _attend_by_products(queries, keys, values).transpose(0, 1)
        else:
            out[:] = functional.scaled_dot_product_attention(queries[None], keys[None], values[None])[0].transpose(0, 1)
    return mixed


def _attend_by_products(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Each is (heads, frames, head width). In bfloat16 on a CPU, this is faster than PyTorch's fused attention."""
    heads, frames, width = queries.shape
    queries = functional.pad(queries * width**-0.5, (0, 0, 0, -frames % ROW_STEP))
    keys, values = (functional.pad(part, (0, 0, 0, -frames % (2 * ROW_STEP))) for part in (keys, values))
    mixed, together = [], max(CACHED_SCORES // frames**2, 1)
    for first in range(0, heads, together):
        some = slice(first, first + together)
        scores = queries[some] @ keys[some].transpose(1, 2)
        scores[..., frames:] = -torch.inf
        mixed.append(scores.softmax(2) @ values[some])
    return torch.cat(mixed)[:, :frames]
