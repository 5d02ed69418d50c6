"""A linear layer, in the type of number that its device multiplies fastest."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from weakspeech.features.encoders.integer_kernels import INPUT_TILE, WEIGHT_TILE, multiply, quantise

Linear = Callable[[Tensor], Tensor]

PRODUCTS_A_THREAD = 100_000_000  # about a millisecond's work: less does not repay starting a thread


def linear_layer(weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> Linear:
    if dtype == torch.int16:
        return IntegerLinear(weight, bias)
    return partial(functional.linear, weight=weight, bias=bias)


class IntegerLinear:
    """Takes and gives float32 on the CPU, and multiplies in int16. The inputs' width must be even."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.width = len(weight)
        self.weights, self.scales = _quantised(weight, WEIGHT_TILE)
        self.bias = np.zeros_like(self.scales)
        if bias is not None:
            self.bias.reshape(-1)[: self.width] = bias.numpy()

    def __call__(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        tiles, scales = _quantised(rows, INPUT_TILE)
        out = torch.empty(len(tiles), INPUT_TILE, len(self.weights), WEIGHT_TILE)
        fill = partial(multiply, tiles, scales, self.weights, self.scales, self.bias, out.numpy())
        threads = min(torch.get_num_threads(), rows.numel() * self.width // PRODUCTS_A_THREAD)
        if threads < 2:
            fill(0, len(self.weights))
        else:
            edges = [len(self.weights) * part // threads for part in range(threads + 1)]
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(lambda span: fill(*span), pairwise(edges)))
        whole_tiles = out.flatten(0, 1).flatten(1)
        return whole_tiles[: len(rows), : self.width].view(*inputs.shape[:-1], self.width)


def _quantised(matrix: Tensor, tile_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The tiles of `matrix`, and their rows' scales. Rows that only fill up the last tile have a scale of zero."""
    count = -(-len(matrix) // tile_rows)
    # PyTorch aligns its memory to the cache's lines, which NumPy does not.
    tiles = torch.empty(count, matrix.shape[1] // 2, tile_rows, dtype=torch.int32).numpy()
    scales = np.zeros((count, tile_rows), np.float32)
    quantise(matrix.contiguous().numpy(), tiles, scales)
    return tiles, scales
