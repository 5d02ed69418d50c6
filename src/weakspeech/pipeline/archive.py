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
MOST_UNPACKED_MB = 256  # far more than any model takes, and too little for a crafted file to fill the memory
INDEX, CHECKSUM = "model.json", "sha256"
NPY_VERSION = (1, 0)


def write_archive(path: StrPath, parts: dict[str, Any]) -> None:
    """Store JSON values, arrays and dataclasses of them. The same parts give the same bytes."""
    array_files: dict[str, bytes] = {}
    index = _to_json({"format": FORMAT, "format_version": FORMAT_VERSION, **parts}, "", array_files)
    members = {INDEX: json.dumps(index, indent=1, allow_nan=False).encode(), **array_files}
    members[CHECKSUM] = _checksum(members)
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # a bare ZipInfo has a fixed date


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
    stored_checksum = members.pop(CHECKSUM)
    if stored_checksum != _checksum(members):
        raise ValueError("changed since it was written")
    arrays = {name: _read_array(content) for name, content in members.items() if name != INDEX}
    return _with_arrays(index, arrays)


def _to_json(value: Any, name: str, array_files: dict[str, bytes]) -> Any:
    """`value` as JSON. Each array goes into `array_files`, named for its place, and leaves a reference behind."""
    if isinstance(value, np.ndarray):
        content = io.BytesIO()
        np.lib.format.write_array(content, value, NPY_VERSION, allow_pickle=False)
        array_files[f"{name}.npy"] = content.getvalue()
        return {"array": f"{name}.npy"}
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _to_json(part, f"{name}/{key}".lstrip("/"), array_files) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json(part, f"{name}/{index}", array_files) for index, part in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _with_arrays(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """The JSON value, with each reference replaced by its array."""
    if isinstance(value, list):
        return [_with_arrays(part, arrays) for part in value]
    if not isinstance(value, dict):
        return value
    is_reference = list(value) == ["array"] and isinstance(value["array"], str)
    if is_reference:
        return arrays[value["array"]]
    return {key: _with_arrays(part, arrays) for key, part in value.items()}


def _checksum(members: dict[str, bytes]) -> bytes:
    contents = b"".join(members[name] for name in sorted(members))
    return hashlib.sha256(contents).hexdigest().encode()


def _read_array(content: bytes) -> np.ndarray:
    """The bytes that are really there decide the size. `np.load` would allocate whatever the header claims."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, is_fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    values = np.frombuffer(stream.read(), dtype)
    return values.reshape(shape, order="F" if is_fortran_order else "C").copy()


def build(kind: Any, value: Any) -> Any:
    """`value` as the annotated type `kind`. Raises TypeError where it is not one.

    A field that the file lacks takes its default, and one that the class lacks is ignored. So a new field with a
    default needs no migration.
    """
    origin, arguments = get_origin(kind), get_args(kind)
    is_optional = type(None) in arguments
    if is_optional:
        return None if value is None else build(arguments[0], value)
    if isinstance(kind, type) and is_dataclass(kind):
        field_types = get_type_hints(kind)
        known_fields = {name: build(field_types[name], part) for name, part in value.items() if name in field_types}
        return kind(**known_fields)
    if origin in (tuple, list) and isinstance(value, list):
        return origin(build(arguments[0], part) for part in value)
    if origin is dict:
        return {key: build(arguments[1], part) for key, part in value.items()}
    is_literal_choice = isinstance(value, str) and value in arguments
    if kind is Any or is_literal_choice:
        return value
    accepted_type = int | float if kind is float else kind  # a whole number may stand for a float
    if origin is None and isinstance(value, accepted_type):
        return value
    raise TypeError(f"{value!r:.40} is not a {kind}")
