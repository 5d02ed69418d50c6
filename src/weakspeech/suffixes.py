"""The suffixes that each kind of output may have. A file is never written under a name that promises another format."""

from typing import NamedTuple

from weakspeech.errors import InputError
from weakspeech.files import StrPath, as_path


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]


TABLE = Format("a table", (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".json", ".txt"))
PAGE = Format("a page", (".html", ".htm"))
JSON = Format("JSON", (".json",))
MODEL = Format("a model", (".wss", ".zip", ".model", ".bin"))
SUFFIXES_SHOWN = 4


def check_suffix(path: StrPath | None, *formats: Format) -> None:
    """Refuse a suffix that is none of the formats'. No suffix promises nothing, as in /dev/stdout or model-0.5."""
    suffix = "" if path is None else as_path(path).suffix.lower()
    if not suffix[1:2].isalpha() or any(suffix in each.suffixes for each in formats):
        return
    ways = [f"{each.name} is written as {', '.join(each.suffixes[:SUFFIXES_SHOWN])}" for each in formats]
    raise InputError(f"Cannot write {path}: {', and '.join(ways)}. Give it one of those suffixes.")
