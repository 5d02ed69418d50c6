"""The model file: a zip archive of `model.json` and NumPy arrays. docs/model-file.md gives the format."""

import hashlib
import io
import json
import zipfile
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from weakspeech.errors import InputError
from weakspeech.files import StrPath, atomic

FORMAT = "weakspeech model"
FORMAT_VERSION = 2
MOST_UNPACKED_MB = 256
INDEX, CHECKSUM = "model.json", "sha256"


def write_archive(path: StrPath, parts: dict[str, Any]) -> None:
    """Store JSON values, arrays and dataclasses of them. The same parts give the same bytes."""
    arrays: dict[str, bytes] = {}

    def plain(value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray):
            np.lib.format.write_array(packed := io.BytesIO(), value, (1, 0), allow_pickle=False)
            arrays[f"{name}.npy"] = packed.getvalue()
            return {"array": f"{name}.npy"}
        if is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in fields(value)}
        if isinstance(value, dict):
            return {key: plain(part, f"{name}/{key}".lstrip("/")) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [plain(part, f"{name}/{place}") for place, part in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    index = plain({"format": FORMAT, "format_version": FORMAT_VERSION, **parts}, "")
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        members = {INDEX: json.dumps(index, indent=1, allow_nan=False).encode(), **arrays}
        for name, content in {**members, CHECKSUM: _checksum(members)}.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def read_archive(path: StrPath) -> dict[str, Any]:
    """The parts, as JSON values and arrays. Raises InputError where the cause is known, and anything for damage."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_MB * 2**20:
            raise InputError(f"{path} unpacks to more than {MOST_UNPACKED_MB} MB, which no model does.")
        index = json.loads(archive.read(INDEX))
        if index["format"] != FORMAT:
            raise ValueError("another format")
        if index["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} was written by a newer weakspeech (format {index['format_version']}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade weakspeech."
            )
        members = {name: archive.read(name) for name in archive.namelist()}
    if members.pop(CHECKSUM) != _checksum(members):
        raise ValueError("changed since it was written")
    arrays = {name: _array(content) for name, content in members.items() if name != INDEX}

    def restored(value: Any) -> Any:
        if isinstance(value, dict):
            is_array = list(value) == ["array"] and isinstance(value["array"], str)
            return arrays[value["array"]] if is_array else {key: restored(part) for key, part in value.items()}
        return [restored(part) for part in value] if isinstance(value, list) else value

    return restored(index)


def _checksum(members: dict[str, bytes]) -> bytes:
    return hashlib.sha256(b"".join(members[name] for name in sorted(members))).hexdigest().encode()


def _array(content: bytes) -> np.ndarray:
    """The bytes that are really there decide the size, not the header."""
    np.lib.format.read_magic(packed := io.BytesIO(content))
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(packed)
    return np.frombuffer(packed.read(), dtype).reshape(shape, order="F" if by_column else "C").copy()


def build(kind: Any, value: Any) -> Any:
    """`value` as the annotated type `kind`. Raises TypeError where it is not one.

    A field that the file lacks takes its default, and one that the class lacks is ignored. So a new field with a
    default needs no migration.
    """
    origin, arguments = get_origin(kind), get_args(kind)
    if type(None) in arguments:
        return None if value is None else build(arguments[0], value)
    if isinstance(kind, type) and is_dataclass(kind):
        field_types = get_type_hints(kind)
        return kind(**{name: build(field_types[name], part) for name, part in value.items() if name in field_types})
    if origin in (tuple, list) and isinstance(value, list):
        return origin(build(arguments[0], part) for part in value)
    if origin is dict:
        return {key: build(arguments[1], part) for key, part in value.items()}
    if kind is Any or (isinstance(value, str) and value in arguments):
        return value
    if origin is None and isinstance(value, int | float if kind is float else kind):
        return value
    raise TypeError(f"{value!r:.40} is not a {kind}")
