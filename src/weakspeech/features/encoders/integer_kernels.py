"""A matrix product in 16-bit integers, which an x86 core does at up to twice its float32 rate.

PyTorch has no such product, and 8 bits round far more for little gain. Each row of both matrices is scaled to the
length NORM and rounded. By the Cauchy-Schwarz inequality no element then overflows 16 bits and no sum 32, whatever
the input. The sums are exact, so a row's result never depends on the rows beside it.

A quantised matrix is held in tiles of a few rows, as (tiles, pairs of columns, rows of a tile, 2): the order in
which the product reads it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from weakspeech.measures.acoustics.kernel import kernel

NORM = 32_000  # just under 2**15
INPUT_TILE, WEIGHT_TILE = 6, 16  # their 96 sums fill 12 of AVX2's 16 registers, and the operands need the other 4
BLOCK_TILES = 16  # of inputs, which stay in the second-level cache while all the weights pass

_intrinsic: Any = intrinsic  # its annotations keep the first parameter, which Numba itself supplies


@kernel
def quantise(matrix: np.ndarray, tiles: np.ndarray, scales: np.ndarray) -> None:
    """Fill `tiles`, seen as one int32 a pair, and `scales`, so that a row is close to its integers times its scale."""
    integers = np.empty(matrix.shape[1], np.int16)
    pairs = integers.view(np.int32)
    for row in range(len(matrix)):
        energy = np.float32(1e-30)  # keeps a row of zeros from dividing by zero
        for column in range(len(integers)):
            energy += matrix[row, column] * matrix[row, column]
        gain = np.float32(NORM) / np.sqrt(energy)
        for column in range(len(integers)):
            integers[column] = np.int32(np.rint(matrix[row, column] * gain))
        tile, place = divmod(row, tiles.shape[2])
        scales[tile, place] = 1 / gain
        for pair in range(len(pairs)):
            tiles[tile, pair, place] = pairs[pair]


@kernel
def multiply(
    inputs: np.ndarray,
    input_scales: np.ndarray,
    weights: np.ndarray,
    weight_scales: np.ndarray,
    bias: np.ndarray,
    out: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Put inputs @ weights.T + bias in `out`, for the weights' tiles from `first` up to `last`.

    `out` is (input tiles, INPUT_TILE, weight tiles, WEIGHT_TILE).
    """
    for block in range(0, len(inputs), BLOCK_TILES):
        for j in range(first, last):
            for i in range(block, min(block + BLOCK_TILES, len(inputs))):
                _multiply_tiles(inputs[i], input_scales[i], weights[j], weight_scales[j], bias[j], out[i, :, j])


@_intrinsic
def _multiply_tiles(_: Any, inputs: Any, input_scales: Any, weights: Any, scales: Any, bias: Any, out: Any) -> Any:
    """One tile of the result. Numba's own vectoriser does not keep so many sums in registers, so this spells them out.

    It is plain LLVM, with no processor's own instructions, and gives the same result on any.
    """
    signature = types.void(inputs, input_scales, weights, scales, bias, out)
    sums, floats = ir.VectorType(ir.IntType(32), WEIGHT_TILE), ir.VectorType(ir.FloatType(), WEIGHT_TILE)

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Sequence[ir.Value]) -> None:
        inputs, input_scales, weights, scales, bias, out = (
            _Array(context, builder, *pair) for pair in zip(signature.args, values, strict=True)
        )
        totals = [cgutils.alloca_once(builder, sums, zfill=True) for _ in range(INPUT_TILE)]
        with cgutils.for_range(builder, inputs.length) as pair:
            weight_pairs = weights.load(sums, pair.index, 0)
            for row, total in enumerate(totals):
                products = _multiply_pairs(builder, inputs.load_repeated(sums, pair.index, row), weight_pairs)
                builder.store(builder.add(builder.load(total), products), total)
        for row, total in enumerate(totals):
            scale = builder.fmul(input_scales.load_repeated(floats, row), scales.load(floats, 0))
            scaled = builder.fmul(builder.sitofp(builder.load(total), floats), scale)
            builder.store(builder.fadd(scaled, bias.load(floats, 0)), out.pointer(floats, row, 0), align=4)

    return signature, generate


def _multiply_pairs(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    """left[0] * right[0] + left[1] * right[1], for each pair of int16. On x86 this becomes one instruction, pmaddwd."""
    count = 2 * WEIGHT_TILE
    narrow, wide = ir.VectorType(ir.IntType(16), count), ir.VectorType(ir.IntType(32), count)
    products = builder.mul(*(builder.sext(builder.bitcast(pairs, narrow), wide) for pairs in (left, right)))
    return builder.add(_pick(builder, products, range(0, count, 2)), _pick(builder, products, range(1, count, 2)))


def _pick(builder: ir.IRBuilder, vector: ir.Value, lanes: Sequence[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


class _Array:
    """An array argument, while the code that reads it is generated."""

    def __init__(self, context: Any, builder: ir.IRBuilder, kind: types.Array, value: ir.Value) -> None:
        self.context, self.builder, self.kind = context, builder, kind
        self.array = context.make_array(kind)(context, builder, value)
        self.length = builder.extract_value(self.array.shape, 0)

    def pointer(self, vector: ir.VectorType, *index: int | ir.Value) -> ir.Value:
        places = [self.length.type(place) if isinstance(place, int) else place for place in index]
        first = cgutils.get_item_pointer(self.context, self.builder, self.kind, self.array, places)
        return self.builder.bitcast(first, vector.as_pointer())

    def load(self, vector: ir.VectorType, *index: int | ir.Value) -> ir.Value:
        """The elements from `index` on."""
        return self.builder.load(self.pointer(vector, *index), align=4)

    def load_repeated(self, vector: ir.VectorType, *index: int | ir.Value) -> ir.Value:
        """The element at `index`, in every lane."""
        return _pick(self.builder, self.load(ir.VectorType(vector.element, 1), *index), [0] * vector.count)
