"""Numbers and labels, from the text of a table's cells."""

import datetime
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from weakspeech.corpus.wording import abridged, grouped
from weakspeech.errors import InputError

Where = Callable[[int], str]  # names the cell at a position

BLANKS = frozenset({"", "n/a", "n.a.", "na", "#n/a", "nan", "null", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"})
NO_CLASS = re.compile(r"\?+|#\S+[!?]")  # a doubt, or a spreadsheet's error such as #REF!
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
GROUPED = re.compile(r"[1-9]\d{0,2}([,. '])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")  # 1,234.5 or 1.234,5
THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
UNCALCULATED = "#UNCALCULATED!"  # stands for a workbook's formula that has no stored value


def cell_text(value: object) -> str:
    """A typed cell as the user would have typed it."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def fold(text: str) -> str:
    """The form in which two spellings of one name are equal."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def tidy_prompt(text: str) -> str:
    """One Unicode form and one kind of space, so that prompts that look alike are scored and grouped alike."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def to_number(text: str) -> float:
    """The number that `text` spells, with a decimal point or comma and perhaps a percent sign, or else NaN."""
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").removesuffix("%").rstrip()
    if grouping := GROUPED.fullmatch(text):
        text = text.replace(grouping[1], "")
    value = float(text.replace(",", ".")) if NUMBER.fullmatch(text) else math.nan
    return value if abs(value) < 1e15 else math.nan


def refuse(bad: np.ndarray, cells: np.ndarray, where: Where, headline: str) -> None:
    """Stop, naming every cell that `bad` marks."""
    if bad.any():
        cases = [f'{where(int(row))}: "{str(cells[row])[:80]}"' for row in np.flatnonzero(bad)]
        raise InputError(abridged(grouped(headline, cases)[0], 20))


def parse_numbers(
    cells: np.ndarray, where: Where, headline: str, parse: Callable[[str], float] = to_number
) -> np.ndarray:
    """Floats, NaN for a blank. Any other text stops the reading under `headline`."""
    codes, texts = pd.factorize(cells)
    numbers = np.array([parse(text) for text in texts], dtype=float)
    blank = np.array([text.casefold() in BLANKS for text in texts], dtype=bool)
    refuse((np.isnan(numbers) & ~blank)[codes], cells, where, headline)
    if any("." in text for text in texts[~blank]):
        unclear = np.array([THOUSANDS.fullmatch(text) is not None for text in texts])
        advice = "The comma may mark decimals or thousands, as other cells use a point. Use one decimal mark"
        refuse(unclear[codes], cells, where, advice)
    return numbers[codes]


def unify_spelling(cells: np.ndarray) -> np.ndarray:
    """Texts that differ only in case or spacing all take their commonest spelling."""
    codes, texts = pd.factorize(cells)
    usual: dict[str, str] = {}
    for text in texts[np.argsort(-np.bincount(codes, minlength=len(texts)), kind="stable")]:
        usual.setdefault(fold(text), text)
    return np.array([usual[fold(text)] for text in texts], dtype=object)[codes]


def parse_labels(cells: np.ndarray, where: Where) -> np.ndarray:
    """Floats if half of the ratings, or of the different ones, are numbers, and else class names. NaN is unrated."""
    texts = Counter(text for text in cells if text.casefold() not in BLANKS)
    numbers = [times for text, times in texts.items() if not math.isnan(to_number(text))]
    if 2 * len(numbers) >= len(texts) or 2 * sum(numbers) >= texts.total():
        return parse_numbers(cells, where, "Text among numeric ratings. Write a number, or leave the cell blank")
    stray = np.array([NO_CLASS.fullmatch(text) is not None for text in cells], dtype=bool)
    refuse(stray, cells, where, "Ratings that are no class. Write one, or leave the cell blank")
    return np.where([text in texts for text in cells], unify_spelling(cells), np.nan)
