"""The text of a file."""

import codecs
import logging
import re
from pathlib import Path

from weakspeech.corpus import limits
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError

WESTERN = "windows-1252"  # what Excel saves in Western Europe and the Americas. It includes Latin-1


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.TABLE_MB * 1e6:
            raise InputError(f"{path} is larger than the limit of {limits.TABLE_MB} MB for a table. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def decode(content: bytes, name: str) -> str:
    """Unicode or Windows-1252. A few names are too little to tell other code pages apart."""
    from bs4 import UnicodeDammit

    if not content.removeprefix(codecs.BOM_UTF8):
        return ""
    decoded = UnicodeDammit(content, user_encodings=["utf-8", WESTERN])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if not encoding.startswith(("utf", WESTERN)) or decoded.contains_replacement_characters or "\0" in text:
        raise InputError(f"{name} is not text in a known encoding. Save it in UTF-8 or, if it is a table, as xlsx.")
    if encoding == WESTERN:
        accented = dict.fromkeys(word for word in re.split(r'[\s,;|"]', text) if not word.isascii())
        advice = "%s is not Unicode, and is read as Windows-1252: %s. If that is misspelt, save it in UTF-8."
        logging.getLogger("weakspeech").warning(advice, name, quoted(accented, 3))
    return text
