"""Reading an encoder's weights."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from weakspeech.features.encoders.source import weight_files


def read_weights(folder: Path) -> dict[str, Tensor]:
    """Every tensor of every shard, by name."""
    weights: dict[str, Tensor] = {}
    for file in weight_files(folder):
        weights |= load_file(file) if file.suffix == ".safetensors" else torch.load(file, weights_only=True)
    return weights
