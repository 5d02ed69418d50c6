"""UA-Speech, TORGO and EasyCall, recognised from their layout, with their published ratings.

Their speaker ids collide, so each id gets its corpus's name in front. Where several microphones recorded an utterance,
one is kept.
"""

import os
import re
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from weakspeech.corpus.layouts.listing import Listing, list_files
from weakspeech.corpus.tables.text import read_text
from weakspeech.corpus.wording import grouped

EMPTY_WAV_BYTES = 1024

# Intelligibility in percent.
UASPEECH_RATINGS = {
    "M04": 2, "F03": 6, "M12": 7.4, "M01": 15, "M07": 28, "F02": 29, "M16": 43, "M05": 58,
    "F04": 62, "M11": 62, "M09": 86, "M14": 90.4, "M08": 93, "M10": 93, "F05": 95,
}  # fmt: skip
UASPEECH_MICROPHONES = "5672348"  # in order of preference: only 5 to 7 exist for everyone
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
RADIO_ALPHABET = (
    "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november oscar papa quebec romeo "
    "sierra tango uniform victor whiskey x-ray yankee zulu"
)
UASPEECH_PROMPTS = {f"D{digit}": word for digit, word in enumerate(DIGITS)} | {
    f"L{letter}": word for letter, word in zip(string.ascii_uppercase, RADIO_ALPHABET.split(), strict=True)
}

# Publications disagree on the grades, but agree on this order: 1 is mild, 3 the more severe.
TORGO_RATINGS = {"F03": 1, "F04": 1, "M03": 1, "M05": 2, "F01": 3, "M01": 3, "M02": 3, "M04": 3}

# From 1 (mild) to 5. The other speakers with dysarthria have 1, but for f04, who has no rating.
EASYCALL_RATINGS = {
    "f04": "",
    "f11": "2",
    **dict.fromkeys(["f02", "m01", "m03", "m08", "m10", "m16", "m19"], "3"),
    **dict.fromkeys(["m05", "m06", "m07"], "4"),
    **dict.fromkeys(["f10", "m11", "m14"], "5"),
}
EASYCALL_TAKE = re.compile(r"[ _]*\(?\d+\)? *$")  # the commands spell their numbers out
# File names have "_" or a space for the apostrophe of l'alto.
ITALIAN_ELISION = re.compile(r"(?<![^\W_])(l|d|all|dall|dell|nell|sull)[_ ](?=[aeiou])", re.IGNORECASE)

Row = dict[str, str]


@dataclass(frozen=True)
class Layout:
    name: str
    path: re.Pattern[str]  # the end of an audio file's path, with a `speaker` group
    describe: Callable[[re.Match[str]], Row]  # a file's columns, with its `utterance`
    preference: Callable[[re.Match[str]], tuple[int, ...]] = lambda match: ()  # the lowest of an utterance is kept


def _person(speaker: str, rating: object) -> Row:
    control = "C" in speaker.upper()
    return {
        "speaker": speaker,
        "label": "" if control else str(rating),
        "group": "control" if control else "dysarthria",
        "sex": "F" if "F" in speaker.upper() else "M",
    }


def _uaspeech(match: re.Match[str]) -> Row:
    speaker, block, word = (match[part].upper() for part in ("speaker", "block", "word"))
    return {
        **_person(speaker, UASPEECH_RATINGS.get(speaker, "")),
        "task": "word",
        "text": UASPEECH_PROMPTS.get(word, ""),
        "block": block,
        "word": f"{block}_{word}" if word.startswith("UW") else word,  # an uncommon word differs between blocks
        "utterance": f"{block}_{word}",
    }


def _uaspeech_preference(match: re.Match[str]) -> tuple[int, ...]:
    return "/noisereduce/" not in match.string, UASPEECH_MICROPHONES.index(match["microphone"])


def _torgo(match: re.Match[str]) -> Row:
    prompt = Path(match.string).parents[1] / "prompts" / f"{match['number']}.txt"
    text = " ".join(read_text(prompt).split()) if prompt.is_file() else ""
    text = re.sub(r"\[[^\]]*\]", "", text).strip()  # an instruction, or a hint on how to say a word
    if text.lower() == "xxx" or re.search(r"\.(jpe?g|png|gif|bmp)$", text, re.IGNORECASE):
        text = ""
    speaker = match["speaker"].upper()
    return {
        **_person(speaker, TORGO_RATINGS.get(speaker, "")),
        "task": "" if not text else "sentence" if " " in text else "word",
        "text": text,
        "sitting": match["session"],
        "utterance": f"{match['session']}_{match['number']}",
    }


def _easycall(match: re.Match[str]) -> Row:
    speaker = match["speaker"].lower()
    command = EASYCALL_TAKE.sub("", match["command"])
    command = ITALIAN_ELISION.sub(r"\1'", command)
    command = " ".join(command.replace("_", " ").split())
    return {
        **_person(speaker, EASYCALL_RATINGS.get(speaker, "1")),
        "text": command,
        "sitting": match["session"],
        "utterance": f"{match['session']}_{match['command']}",
    }


LAYOUTS = (
    Layout(
        "UA-Speech",
        re.compile(
            r"/(?P<speaker>C?[FM]\d\d)_(?P<block>B[1-3])_(?P<word>D\d|L[A-Z]|(C|CW|UW)\d+)_M(?P<microphone>[2-8])\.wav$",
            re.IGNORECASE,
        ),
        _uaspeech,
        _uaspeech_preference,
    ),
    Layout(
        "TORGO",
        re.compile(
            r"/(?P<speaker>[FM]C?\d\d)/(?P<session>Session[^/]*)/wav_(?P<microphone>array|head)Mic/(?P<number>\d+)\.wav$",
            re.IGNORECASE,
        ),
        _torgo,
        lambda match: (match["microphone"].lower() != "head",),
    ),
    Layout(
        "EasyCall",
        re.compile(
            r"/(?P<speaker>[fm]c?\d\d)/(?P<session>Sessione_\d+)/ ?(?P=speaker) ?_ ?\d+ ?_(?P<command>[^/]+)\.wav$",
            re.IGNORECASE,
        ),
        _easycall,
    ),
)


def list_standard(paths: Sequence[str]) -> list[Listing]:
    """A listing for each standard corpus among a folder's audio files."""
    listings, rest = [], {path: os.path.abspath(path).replace(os.sep, "/") for path in paths}
    for layout in LAYOUTS:
        matches = {path: match for path, whole in rest.items() if (match := layout.path.search(whole))}
        if matches:
            listings.append(_list_layout(layout, matches))
            rest = {path: whole for path, whole in rest.items() if path not in matches}
    if 2 * len(rest) >= len(paths):  # a few borrowed files do not make a folder a standard corpus
        return []
    listings[0].problems += grouped("Files that do not follow the corpus's layout, and are left out", list(rest))
    return listings


def _list_layout(layout: Layout, matches: dict[str, re.Match[str]]) -> Listing:
    def rank(path: str) -> tuple[int, ...]:
        is_empty = not os.path.isfile(path) or os.path.getsize(path) <= EMPTY_WAV_BYTES
        return is_empty, *layout.preference(matches[path])

    kept: dict[tuple[str, str], tuple[str, Row]] = {}
    for path in sorted(matches, key=rank):
        row = layout.describe(matches[path])
        row["speaker"] = f"{layout.name.lower().replace('-', '')}-{row['speaker']}"
        row["corpus"] = layout.name
        utterance = (row["speaker"], row.pop("utterance"))
        kept.setdefault(utterance, (path, row))
    in_order = [kept[utterance] for utterance in sorted(kept)]
    paths, rows = zip(*in_order, strict=True)
    return replace(list_files(paths, rows), scale=layout.name)
