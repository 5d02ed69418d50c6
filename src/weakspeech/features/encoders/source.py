"""Finding an encoder's files, by name or in a folder, and telling one revision from another."""

import json
import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from weakspeech.errors import InputError
from weakspeech.features.encoders.weights import fingerprint, format_1_fingerprint, weight_files
from weakspeech.files import StrPath

CTC_FAMILY = ("wav2vec2", "wav2vec2-conformer", "hubert", "wavlm", "data2vec-audio", "unispeech", "unispeech-sat")
# Many repositories hold the same weights in several formats. The first that one has is downloaded.
WEIGHT_PATTERNS = ("model.safetensors", "model-*.safetensors", "pytorch_model.bin", "pytorch_model-*.bin")

log = logging.getLogger("weakspeech")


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
        return _read_json(self.folder / name)

    def matches(self, stored: EncoderId) -> bool:
        """Whether this is the encoder that a model file names, in a file of any format."""
        return stored.fingerprint == self.id.fingerprint or stored.fingerprint == format_1_fingerprint(self.folder)


def cannot_load(name: str, reason: object) -> InputError:
    first_line = str(reason).strip().partition("\n")[0].rstrip(".")
    return InputError(
        f'Cannot load the encoder "{name}": {first_line}. Give `encoder=` a Whisper or wav2vec 2.0 model, by its name '
        'on huggingface.co or as a folder, or train with `encoder="none"`.'
    )


def find_encoder(encoder: StrPath, revision: str | None = None) -> EncoderSource | None:
    """The encoder's files, downloaded if they are not all here yet. None for "none"."""
    name = os.fspath(encoder)
    if name.lower() == "none":
        return None
    is_folder = Path(name).expanduser().is_dir()
    try:
        if not is_folder and (isinstance(encoder, os.PathLike) or name.startswith((".", "~", os.sep))):
            raise ValueError("there is no such folder")
        folder = Path(name).expanduser().resolve() if is_folder else _snapshot(name, revision)
        if missing := missing_files(folder):
            raise ValueError(f"it has no {', '.join(missing)}")
        identity = (folder.name, "") if is_folder else (name, folder.name)
        return EncoderSource(EncoderId(*identity, fingerprint(folder)), folder)
    except Exception as error:  # the hub's client has errors of many kinds
        raise cannot_load(name, error) from error


def missing_files(folder: Path) -> list[str]:
    """Which of the files that this kind of encoder needs are not in its folder."""

    def has(*names: str) -> bool:
        return all((folder / name).is_file() for name in names)

    if not has("config.json"):
        return ["config.json"]
    config = _read_json(folder / "config.json")
    kind = config.get("model_type")
    if kind not in ("whisper", *CTC_FAMILY):
        raise ValueError(f"it is a {kind} model")
    needed = [file.name for file in weight_files(folder)]
    if has_ctc_head(config):
        needed.append("vocab.json")
    elif kind == "whisper":
        has_older_tokenizer = has("vocab.json", "merges.txt") and (
            has("added_tokens.json") or has("tokenizer_config.json")
        )
        needed += [] if has_older_tokenizer else ["tokenizer.json"]
    return [name for name in needed if not has(name)]


def has_ctc_head(config: dict[str, Any]) -> bool:
    return any(name.endswith("ForCTC") for name in config.get("architectures") or [])


def _snapshot(name: str, revision: str | None) -> Path:
    """The encoder's folder in the hub's cache. Another program may have left only some of its files there."""
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json", revision=revision)
    if isinstance(config, str):
        if not missing_files(Path(config).parent):
            return Path(config).parent
        revision = Path(config).parent.name  # complete this one, whose weights may be here already
    from huggingface_hub import snapshot_download

    log.info("Downloading the encoder %s. This happens once.", name)
    folder = Path(snapshot_download(name, revision=revision, allow_patterns=["*.json", "merges.txt"]))
    for pattern in WEIGHT_PATTERNS:
        if set(missing_files(folder)) & {file.name for file in weight_files(folder)}:
            snapshot_download(name, revision=folder.name, allow_patterns=[pattern])
    return folder


def _read_json(file: Path) -> dict[str, Any]:
    return json.loads(file.read_text(encoding="utf-8"))
