"""A folder of recordings, and the fields that a pattern finds in their paths."""

import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from weakspeech.corpus import limits
from weakspeech.corpus.audio.decoders import holds_audio
from weakspeech.corpus.layouts.listing import Listing
from weakspeech.corpus.layouts.locate import is_audio_name
from weakspeech.corpus.tables.columns import SPELLINGS, key
from weakspeech.corpus.tables.tables import Table
from weakspeech.corpus.tables.times import in_seconds
from weakspeech.corpus.wording import grouped
from weakspeech.errors import InputError

TOKEN = re.compile(r"(\{[^{}]*\}|\*\*/|\*+)")
# Documents, and the copies that editors and downloads leave behind.
NOT_A_RECORDING = re.compile(
    r"(\.(csv|tsv|txt|xlsx|jsonl?|textgrid|md|pdf|zip|bak|orig|old|tmp|part)|~)\Z", re.IGNORECASE
)
EXAMPLE = 'as in `pattern="{speaker}/{task}_*.wav"`'


def walk(folder: str) -> list[str]:
    """Every file below a folder, in sorted order, apart from hidden ones."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read the folder {error.filename}: {error.strerror}.")

    paths, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        paths += [os.path.normpath(os.path.join(parent, name)) for name in sorted(names) if not name.startswith(".")]
    return paths


def find_recordings(paths: Sequence[str]) -> list[str]:
    """The files with a usual audio suffix, and those with an unknown one whose content is audio.

    The first file of each unknown suffix speaks for the others, since a corpus may have thousands of them.
    """
    is_audio: dict[str, bool] = {}
    recordings = []
    for path in paths:
        kind = os.path.splitext(path)[1].lower() or path
        if kind not in is_audio:
            is_worth_opening = os.path.isfile(path) and not NOT_A_RECORDING.search(path)
            is_audio[kind] = is_audio_name(path) or (is_worth_opening and holds_audio(path))
        if is_audio[kind]:
            recordings.append(path)
    return recordings


def compile_pattern(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    """An expression for the end of a path, and the field of each of its groups."""
    parts = TOKEN.split(unicodedata.normalize("NFC", pattern).replace("\\", "/").removeprefix("./"))
    literals, tokens = parts[::2], parts[1::2]
    if re.search("[{}]", "".join(literals)) or not any(token[0] == "{" for token in tokens):
        raise InputError(f'The pattern "{pattern}" needs each field in a pair of braces, {EXAMPLE}.')
    if len(tokens) > limits.PATTERN_WILDCARDS:
        raise InputError(f'The pattern "{pattern}" has more than {limits.PATTERN_WILDCARDS} fields and stars.')

    fields: list[str] = []
    expression = re.escape(literals[0])
    for at, token in enumerate(tokens):
        if at and not literals[at] and tokens[at - 1] != "**/":
            raise InputError(
                f'In the pattern "{pattern}", nothing shows where {tokens[at - 1]} ends and {token} starts. '
                f"Put what separates them in between, {EXAMPLE}."
            )
        if token[0] == "*":
            expression += "(?:[^/]*/)*?" if token == "**/" else "[^/]*?"
        else:
            name = token[1:-1].strip()
            if not name or key(name) in SPELLINGS["path"]:
                raise InputError(f'In the pattern "{pattern}", {token} cannot be a field. Write * to skip a part.')
            if name in fields:  # it must read the same both times
                expression += rf"(?P=f{fields.index(name)})"
            else:
                expression += rf"(?P<f{len(fields)}>[^/]+?)"
                fields.append(name)
        expression += re.escape(literals[at + 1])
    return re.compile(rf"(?:^|/){expression}(?:\.[^./]+)?\Z", re.IGNORECASE), fields


def apply_pattern(
    listing: Listing, pattern: str, folders: Sequence[str], as_table: Callable[[pd.DataFrame], Table]
) -> Listing:
    """Fill the pattern's fields from each file's path, wherever the input left them blank. `as_table` gives them roles.

    A pattern with ** has no set depth, so it starts from the one of `folders` that holds the file, or else from the
    start of the path as written.
    """
    expression, fields = compile_pattern(pattern)
    paths = list(listing.files)
    if "**" in pattern:
        roots = [os.path.join(os.path.abspath(folder), "") for folder in folders]
        paths = [
            next((file.removeprefix(root) for root in roots if file.startswith(root)), written)
            for file, written in zip(listing.files, listing.cells.path, strict=True)
        ]
    matches = [expression.search(unicodedata.normalize("NFC", path).replace("\\", "/")) for path in paths]
    if not any(matches):
        raise InputError(f'The pattern "{pattern}" fits no file. The first is "{listing.cells.path.iloc[0]}".')
    values = [match.groups() if match else [""] * len(fields) for match in matches]
    table = as_table(pd.DataFrame(values, pd.Index(paths, name="path"), fields))
    found = in_seconds(replace(table, name=f'the pattern "{pattern}"'))

    cells, lacking = listing.cells.copy(), np.zeros(len(matches), dtype=bool)
    for name in [column for column in found.cells if found.headers.get(column) != "path"]:
        cells[name] = np.where(cells[name] == "", found[name], cells[name]) if name in cells else found[name]
        lacking |= (cells[name] == "").to_numpy()
    unfit = grouped(f'Files that do not fit the pattern "{pattern}"', list(cells.path[lacking].unique()))
    return replace(listing, cells=cells, problems=listing.problems + unfit)
