"""A folder of recordings, and the fields that a pattern finds in their paths."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from weakspeech.corpus import limits
from weakspeech.corpus.layouts.listing import Listing
from weakspeech.corpus.tables.columns import SPELLINGS, key
from weakspeech.corpus.wording import grouped
from weakspeech.errors import InputError

TOKEN = re.compile(r"(\{[^{}]*\}|\*\*/|\*+)")
EXAMPLE = 'as in --pattern "{speaker}/{task}_*.wav"'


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


def compile_pattern(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    """An expression for the end of a path, and the column of each of its groups."""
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
            name = next((role for role, spellings in SPELLINGS.items() if key(name) in spellings), name)
            if name in ("", "path"):
                raise InputError(f'In the pattern "{pattern}", {token} cannot be a field. Write * to skip a part.')
            expression += rf"(?P=f{fields.index(name)})" if name in fields else rf"(?P<f{len(fields)}>[^/]+?)"
            fields += [name] * (name not in fields)
        expression += re.escape(literals[at + 1])
    return re.compile(rf"(?:^|/){expression}(?:\.[^./]+)?\Z", re.IGNORECASE), fields


def apply_pattern(listing: Listing, pattern: str, folders: Sequence[str]) -> Listing:
    """Fill the pattern's fields from each file's path, wherever the input left them blank.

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
    cells, lacking = listing.cells.copy(), np.zeros(len(matches), dtype=bool)
    for group, name in enumerate(fields, 1):
        found = np.array([match[group].strip() if match else "" for match in matches], dtype=object)
        cells[name] = np.where(cells[name] == "", found, cells[name]) if name in cells else found
        lacking |= (cells[name] == "").to_numpy()
    unfit = grouped(f'Files that do not fit the pattern "{pattern}"', list(cells.path[lacking].unique()))
    return replace(listing, cells=cells, problems=listing.problems + unfit)
