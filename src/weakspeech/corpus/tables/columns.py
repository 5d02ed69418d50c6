"""Which column is which."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import option, quoted
from weakspeech.errors import InputError

_PEOPLE = ("speaker", "spk", "spkr", "talker", "subject", "participant", "patient", "client")
_FILES = ("", "audio", "wav", "sound", "recording", "clip")
_TIME_UNITS = (
    *("", "s", "sec", "secs", "second", "seconds", "ms", "msec", "millis", "milliseconds", "us", "ns"),
    *("min", "mins", "minute", "minutes", "sample", "samples", "frame", "frames"),
)
SPELLINGS = {
    "path": {a + b for a in _FILES for b in ("", "file", "path", "filename", "filepath")} - {""} | {"fileid"},
    "speaker": {a + b for a in _PEOPLE for b in ("", "id", "code", "no", "number", "name")},
    "label": {"label", "labels", "rating", "severity", "severityrating", "severityscore", "overallseverity"}
    | {"intelligibility", "intelligibilityrating", "intelligibilityscore", "class"},
    "start": {a + b for a in ("start", "starttime", "begin", "begintime") for b in _TIME_UNITS} | {"tmin"},
    "end": {a + b for a in ("end", "endtime", "stop", "stoptime") for b in _TIME_UNITS} | {"tmax"},
    "channel": {"channel"},
    "visit": {a + b for a in ("visit", "session", "timepoint") for b in ("", "id", "no", "number")},
    "task": {"task", "speechtask", "tasktype"},
    "text": {"text", "prompt", "prompttext", "transcript", "transcription", "sentence"},
    "rater": {a + b for a in ("rater", "judge", "listener", "annotator") for b in ("", "id", "name")},
    "dimension": {"dimension"},
    "repeat": {"repeat"},
}
RATER_WORDS = ("rater", "judge", "listener", "annotator", "expert", "clinician", "slp", "slt", "evaluator", "examiner")
RATER_HEADER = re.compile(rf"\b(?:(?:{'|'.join(RATER_WORDS)}) \w|r \d)")  # in a header's words
SUMMARY = re.compile(r"\b(average|avg|mean|median|sd|std|stdev|deviation|variance|min|max|sum|total|count|range)\b")
REMARK = re.compile(r"\b(notes?|comments?|remarks?|id|name|initials|confidence|agreement|date)\b")
INDEX = re.compile(r"(unnamed\d*|index|row|no|nr|n|x|)")
ESTIMATES = frozenset({"score", "prediction", "weaklabel", "reliability", "lower", "upper"})  # what a model wrote
# What stands beside a person's rating in the sheets of `suggest` and `review`.
BOOKKEEPING = frozenset({"unit", "reason", "status", "queue", "time", "repeat", "note", "scale", "question"})


def key(header: str) -> str:
    """A header without its case, spacing, punctuation and bracketed unit."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", fold(header))


def written_words(header: str) -> list[str]:
    """A header's words and numbers, however they are joined: Rater, 1, time and 2 for "Rater1time2"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    return re.findall(r"\d+|[^\W\d_]+", spaced)


def words(header: str) -> list[str]:
    return [word.casefold() for word in written_words(header)]


def is_derived(header: str) -> bool:
    """Whether a column only numbers the rows or sums up other columns."""
    return bool(INDEX.fullmatch(key(header)) or SUMMARY.search(" ".join(words(header))))


def is_remark(header: str) -> bool:
    return bool(REMARK.search(" ".join(words(header))))


def is_model_output(headers: Iterable[str]) -> bool:
    keys = set(map(key, headers))
    return "weaklabel" in keys or ("reliability" in keys and len(keys & ESTIMATES) > 1)


def header_likeness(cells: Iterable[str], chosen: Mapping[str, str]) -> int:
    """How many of a row's cells are known column names."""
    known = {"id", *map(key, chosen.values())}.union(*SPELLINGS.values()) - {""}
    short_cells = {cell for cell in cells if len(cell) < 100}
    return sum(key(cell) in known or bool(RATER_HEADER.match(" ".join(words(cell)))) for cell in short_cells)


def named(headers: Sequence[str], wanted: str) -> list[str]:
    """The columns that the user names for a role: one, or several with commas between. Empty if any is absent."""
    by_name = {fold(header): header for header in headers}
    parts = [wanted] if fold(wanted) in by_name else wanted.split(",")
    found = [by_name.get(fold(part)) for part in parts]
    return [] if None in found else list(dict.fromkeys(filter(None, found)))


def recognise(headers: Sequence[str], chosen: Mapping[str, str], table: str) -> dict[str, str]:
    """The header of each role that a table has. Where several columns hold ratings, none has the role of label."""
    picked = {role: named(headers, wanted) for role, wanted in chosen.items() if wanted}
    taken = {header for found in picked.values() for header in found}
    free = [header for header in headers if header not in taken]
    from_model = is_model_output(headers)
    if from_model and any(key(header) in ESTIMATES for header in picked.get("label", [])):
        raise InputError(f'{table}: "{chosen["label"]}" is a model\'s estimate, and cannot stand for a trusted rating.')

    roles = {}
    for role, spellings in SPELLINGS.items():
        if chosen.get(role) == "":
            continue
        found = picked.get(role) or [header for header in free if key(header) == role]
        if not found and not (role == "label" and from_model):
            found = [header for header in free if key(header) in spellings]
        if len(found) > 1 and role != "label":
            raise InputError(
                f"{table}: the columns {quoted(found)} could each be the {role}. Choose: {choice(role, found[:1])}"
            )
        if len(found) == 1:
            roles[role] = found[0]
    return roles


def choice(role: str, headers: Iterable[str]) -> str:
    """The option that gives these columns a role, as a message spells it."""
    return option("columns", {role: ",".join(headers)})
