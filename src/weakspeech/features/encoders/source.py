"""Finding an encoder's files, by name or in a folder, and telling one revision from another."""

import hashlib
import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from weakspeech.errors import InputError

CTC_FAMILY = ("wav2vec2", "wav2vec2-conformer", "hubert", "wavlm", "data2vec-audio", "unispeech", "unispeech-sat")
SAMPLED_BLOCKS = 512


@dataclass(frozen=True)
class EncoderId:
    """What a model file records of its encoder. It holds no path."""

    name: str  # on the model hub, or the last part of a folder's name
    revision: str  # the hub's commit; "" for a folder
    fingerprint: str  # of the weights, so that a copy in a folder is known for the same encoder


@dataclass(frozen=True)
class EncoderSource:
    id: EncoderId
    folder: Path

    def read_json(self, name: str) -> dict[str, Any]:
        return json.loads((self.folder / name).read_text(encoding="utf-8"))


def cannot_load(name: str, reason: object) -> InputError:
    return InputError(
        f'Cannot load the encoder "{name}": {str(reason).strip().splitlines()[0].rstrip(".")}. Give --encoder a '
        "Whisper or wav2vec 2.0 model, by its name on huggingface.co or as a folder, or train with --encoder none."
    )


def find_encoder(name: str, revision: str | None = None) -> EncoderSource | None:
    """The encoder's files, downloaded if they are not here yet. None for "none"."""
    if name.lower() == "none":
        return None
    is_folder = Path(name).is_dir()
    try:
        folder = Path(name).resolve() if is_folder else _snapshot(name, revision)
        kind = json.loads((folder / "config.json").read_text(encoding="utf-8")).get("model_type")
        if kind not in ("whisper", *CTC_FAMILY):
            raise ValueError(f"it is a {kind} model")
        identity = (folder.name, "") if is_folder else (name, folder.name)
        return EncoderSource(EncoderId(*identity, _fingerprint(folder)), folder)
    except Exception as error:  # the hub's client has errors of many kinds
        raise cannot_load(name, error) from error


def weight_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("model*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))


def _snapshot(name: str, revision: str | None) -> Path:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json", revision=revision)
    if isinstance(config, str) and weight_files(Path(config).parent):
        return Path(config).parent
    from huggingface_hub import snapshot_download

    logging.getLogger("weakspeech").info("Downloading the encoder %s. This happens once.", name)
    folder = Path(snapshot_download(name, revision=revision, allow_patterns=["*.json"]))
    for weights in ("model.safetensors", "model-*.safetensors", "pytorch_model*.bin"):
        if not weight_files(folder):
            snapshot_download(name, revision=folder.name, allow_patterns=[weights])
    return folder


def _fingerprint(folder: Path) -> str:
    """A hash of blocks spread through the weights, which any further training changes."""
    files, digest = weight_files(folder), hashlib.sha256()
    if not files:
        raise ValueError("it has no model.safetensors")
    for file in files:
        size = file.stat().st_size
        with file.open("rb") as weights:
            for block in range(SAMPLED_BLOCKS):
                weights.seek(size * block // SAMPLED_BLOCKS)
                digest.update(weights.read(1024))
    return digest.hexdigest()[:16]
