"""An encoder's weights: their files, their tensors, and a fingerprint that tells one encoder from another."""

import hashlib
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from weakspeech.features.cache import Cache

if TYPE_CHECKING:
    from torch import Tensor

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")  # in order of preference. Either may be split into shards.
TIED_WEIGHT = "proj_out.weight"  # Whisper's token embeddings again, which only some formats save twice
FORMAT_1_BLOCKS = 512


def weight_files(folder: Path) -> list[Path]:
    """The files that should hold the weights, whether or not every shard is there."""
    for name in WEIGHT_FILES:
        index = folder / f"{name}.index.json"
        if (folder / name).is_file():
            return [folder / name]
        if index.is_file():
            shards = set(json.loads(index.read_text(encoding="utf-8"))["weight_map"].values())
            files = [folder / shard for shard in sorted(shards)]
            if any(file.is_file() for file in files):  # a download takes every index, but one format's shards
                return files
    return sorted(folder.glob("model*.safetensors")) or [folder / WEIGHT_FILES[0]]


def read_weights(folder: Path) -> dict[str, "Tensor"]:
    """Every tensor of every shard, by name."""
    import torch  # slow to load, and not needed where all measures are cached
    from safetensors.torch import load_file

    weights: dict[str, Tensor] = {}
    for file in weight_files(folder):
        weights |= load_file(file) if file.suffix == ".safetensors" else torch.load(file, "cpu", weights_only=True)
    return weights


def refuse_missing(names: Collection[str]) -> None:
    if names:
        raise ValueError(f"it lacks {len(names)} of the weights that config.json describes, such as {min(names)}")


def whisper_layers(config: Mapping[str, int]) -> set[str]:
    """The name of each layer's last weight."""
    parts = ("encoder", "decoder")
    return {f"{part}.layers.{layer}.fc2.weight" for part in parts for layer in range(config[f"{part}_layers"])}


def fingerprint(folder: Path) -> str:
    """A hash of every weight, however they are stored. The cache remembers it until one of the files changes."""
    states = [(file.resolve(), file.stat()) for file in weight_files(folder)]
    versions = [(str(file), state.st_size, state.st_mtime_ns, state.st_ctime_ns) for file, state in states]
    key, cache = hashlib.sha256(repr(("fingerprint", versions)).encode()).digest(), Cache()
    for _, remembered in cache.get([key]):
        return remembered.decode()
    digest = _hash_tensors(read_weights(folder))
    cache.put({key: digest.encode()})
    return digest


def _hash_tensors(weights: dict[str, "Tensor"]) -> str:
    import torch

    digest = hashlib.sha256()
    for name in sorted(weights.keys() - {TIED_WEIGHT}):
        tensor = weights[name]
        digest.update(repr((name, str(tensor.dtype), tuple(tensor.shape))).encode())
        digest.update(tensor.detach().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def format_1_fingerprint(folder: Path) -> str:
    """What model files of format 1 hold in place of `fingerprint`: a hash of blocks spread through the files."""
    digest = hashlib.sha256()
    for file in weight_files(folder):
        size = file.stat().st_size
        with file.open("rb") as weights:
            for block in range(FORMAT_1_BLOCKS):
                weights.seek(size * block // FORMAT_1_BLOCKS)
                digest.update(weights.read(1024))
    return digest.hexdigest()[:16]
