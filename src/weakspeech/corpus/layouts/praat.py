"""Praat's TextGrid files: full and short text, chronological text, and binary."""

import io
import re
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from weakspeech.corpus.tables.text import decode, read_bytes
from weakspeech.corpus.tables.values import tidy_prompt
from weakspeech.errors import InputError

BINARY_START = b"ooBinaryFile\x08TextGrid"
CHRONOLOGICAL = "Praat chronological TextGrid text file"
# The data are the quoted texts and the free-standing numbers. Every other word, and all after a "!", is a comment.
TOKEN = re.compile(r'"(?P<text>(?:[^"]|"")*)"|!.*|(?P<number>[-+\d]\S*)|[^\s"]+')
UTF16_FOLLOWS = 0xFFFF  # in place of the length of a binary text


class Interval(NamedTuple):
    start: float
    end: float  # of a point, the same as its start
    label: str


@dataclass
class Tier:
    name: str
    has_intervals: bool  # and not points
    intervals: list[Interval] = field(default_factory=list)


def read_textgrid(path: str) -> list[Tier]:
    content = read_bytes(Path(path))
    text = None if content.startswith(BINARY_START) else decode(content, path)
    try:
        if text is None:
            return _tiers(_BinaryValues(content.removeprefix(BINARY_START)))
        values = _TextValues(text)
        file_type = values.text()
        if file_type == CHRONOLOGICAL:
            return _chronological_tiers(values)
        if not file_type.startswith("ooTextFile") or values.text() != "TextGrid":
            raise ValueError("its first lines name another kind of file")
        return _tiers(values)
    except (ValueError, IndexError, struct.error) as error:
        raise InputError(f"Cannot read {path} as a TextGrid: {error}. Open it in Praat and save it again.") from error


class _TextValues:
    def __init__(self, text: str) -> None:
        self.tokens = [token for token in TOKEN.finditer(text.replace("\r", "\n")) if token.lastgroup]
        self.tokens.reverse()  # the next is the last

    def _next(self, kind: str) -> str:
        if not self.tokens:
            raise ValueError("it ends too early")
        token = self.tokens.pop()
        if token.lastgroup != kind:
            raise ValueError(f"{token[0][:80]} stands where a {kind} belongs")
        return token[kind]

    def time(self) -> float:
        return float(self._next("number"))

    def count(self) -> int:
        return int(self._next("number"))

    def text(self) -> str:
        return self._next("text").replace('""', '"')

    def tier_count(self) -> int:
        return self.count() if self.tokens else 0

    tier_class = text


class _BinaryValues:
    def __init__(self, content: bytes) -> None:
        self.stream = io.BytesIO(content)

    def _next(self, code: str) -> int:
        return struct.unpack(f">{code}", self.stream.read(struct.calcsize(code)))[0]

    def time(self) -> float:
        return self._next("d")

    def count(self) -> int:
        return self._next("i")

    def text(self) -> str:
        length = self._next("H")
        if length != UTF16_FOLLOWS:
            return self.stream.read(length).decode("latin-1")
        characters = []
        for _ in range(self._next("H")):
            units = self.stream.read(2)
            if b"\xd8" <= units < b"\xdc":  # the first of a surrogate pair
                units += self.stream.read(2)
            characters.append(units.decode("utf-16-be"))
        return "".join(characters)

    def tier_count(self) -> int:
        has_tiers = self._next("B")
        return self.count() if has_tiers else 0

    def tier_class(self) -> str:
        return self.stream.read(self._next("B")).decode("latin-1")


def _tiers(values: _TextValues | _BinaryValues) -> list[Tier]:
    """Each tier is followed by its own intervals."""
    _skip_time_domain(values)
    tiers = []
    for _ in range(values.tier_count()):
        tier = _empty_tier(values)
        tier.intervals = [_interval(values, tier) for _ in range(values.count())]
        tiers.append(tier)
    return tiers


def _chronological_tiers(values: _TextValues) -> list[Tier]:
    """All tiers come first. Then each interval follows its tier's number."""
    _skip_time_domain(values)
    tiers = [_empty_tier(values) for _ in range(values.count())]
    while values.tokens:
        tier = tiers[values.count() - 1]
        tier.intervals.append(_interval(values, tier))
    return tiers


def _empty_tier(values: _TextValues | _BinaryValues) -> Tier:
    tier_class, name = values.tier_class(), values.text()
    _skip_time_domain(values)
    return Tier(name, has_intervals=tier_class == "IntervalTier")


def _interval(values: _TextValues | _BinaryValues, tier: Tier) -> Interval:
    start = values.time()
    end = values.time() if tier.has_intervals else start
    label = " ".join(values.text().split())
    return Interval(start, end, tidy_prompt(label))


def _skip_time_domain(values: _TextValues | _BinaryValues) -> None:
    values.time()
    values.time()
