"""A prompt as it is said aloud, so that the way it was typed makes no difference to a score."""

import re
from functools import cache

TITLE_WORDS = 4  # with fewer, a capital on every word may be right: "Hello John", "Guten Morgen"
YEARS = range(1100, 2000)  # read as "nineteen ninety", in the languages that do so

_NUMERAL = re.compile(r"(?P<digits>\d+(?:[.,]\d+)*)(?P<ordinal>(?:st|nd|rd|th)\b)?", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")  # 1,000 or 1.000.000


def as_spoken(prompt: str) -> str:
    """The prompt as a recogniser would write it, whatever its case and spacing. "" if it has no word."""
    text = " ".join(prompt.split()).rstrip(".!?")
    is_title = text.istitle() and len(text.split()) >= TITLE_WORDS
    if text.isupper() or text.islower() or is_title:
        text = re.sub(r"\bi\b", "I", text.capitalize())
    return text if any(letter.isalnum() for letter in text) else ""


def spell_out(prompt: str, language: str) -> list[list[str]]:
    """The words that are said for each written word: "21", "twenty-one" and "Twenty-One" all give twenty, one."""
    said = [_spell_word(word, language) for word in prompt.split()]
    if said:
        first = said[0][0]
        said[0][0] = first[0].upper() + first[1:]
    return said


def spoken_letters(prompt: str, language: str) -> str:
    """The letters that are said, in lower case: equal for prompts that differ only in how they are written."""
    words = (word for said in spell_out(as_spoken(prompt), language) for word in said)
    return "".join(filter(str.isalnum, "".join(words).casefold()))


def _spell_word(word: str, language: str) -> list[str]:
    if _NUMERAL.search(word):
        word = _NUMERAL.sub(lambda numeral: _spell_numeral(numeral, language), word)
        return word.split()
    if word.islower() and "-" not in word:  # nothing to change, and no need to load the number words
        return [word]
    parts = word.lower().split("-")
    is_number = all(part.strip(".,;:!?") in _number_words(language) for part in parts)
    return parts if is_number else [word]


def _spell_numeral(numeral: re.Match[str], language: str) -> str:
    digits = numeral["digits"]
    if _GROUPED.fullmatch(digits):
        words = _spell_number(re.sub("[.,]", "", digits), language)
    elif digits.isdigit() and digits.startswith("0"):  # a code, such as 007, is read digit by digit
        words = " ".join(_spell_number(digit, language) for digit in digits).strip()
    elif numeral["ordinal"]:
        words = _spell_number(digits, language, "ordinal")
    elif len(digits) == 4 and digits.isdigit() and int(digits) in YEARS:
        words = _spell_number(digits, language, "year") or _spell_number(digits, language)
    else:
        words = _spell_number(digits.replace(",", "."), language)
    return words or numeral[0]


def _spell_number(number: str, language: str, form: str = "cardinal") -> str:
    """In lower case, with spaces between its words. "" where num2words cannot spell it."""
    from num2words import num2words

    try:
        words = num2words(int(number) if number.isdigit() else float(number), lang=language, to=form)
    except Exception:  # each language's module refuses in its own way
        return ""
    return re.sub("[-,]", " ", words).lower()


@cache
def _number_words(language: str) -> frozenset[str]:
    numbers = [*range(100), *range(100, 1001, 100)]
    return frozenset(word for number in numbers for word in _spell_number(str(number), language).split())
