"""Which column is which."""

import re
from collections.abc import Iterable, Mapping, Sequence

from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import quoted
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
}
RATER = re.compile(
    r"(?P<rater>(?:rater|judge|listener|annotator|expert|clinician|slp|slt|r(?=\d))(?:[\W_]*\d+|[\W_]+[^\W\d_]+))"
    r"(?:[\W_]*(?:time|t|repeat|rep|trial|round|rating|(?<=[\W_]))[\W_]*\d+)?\W*(?:\([^()]*\))?",
    re.IGNORECASE,
)
SUMMARY = re.compile(r"\b(average|avg|mean|median|sd|std|stdev|deviation|variance|min|max|sum|total|count|range)\b")
REMARK = re.compile(r"\b(notes?|comments?|remarks?|id|name|initials|confidence|agreement|date)\b")
INDEX = re.compile(r"(unnamed\d*|index|row|no|nr|n|x|)")
ESTIMATES = frozenset({"score", "prediction", "weaklabel", "reliability", "lower", "upper"})  # what a model wrote
BOOKKEEPING = frozenset({"unit", "reason", "status", "queue", "time", "repeat", "note"})  # beside a person's rating


def key(header: str) -> str:
    """A header without its case, spacing, punctuation and bracketed unit."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", fold(header))


def _words(header: str) -> str:
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", header))


def rater_of(header: str) -> str | None:
    """The rater whose ratings a wide sheet's column holds: "Rater 1" for "Rater1time2"."""
    match = RATER.fullmatch(header)
    if not match or is_aside(header):
        return None
    return " ".join(re.findall(r"\d+|[^\W\d_]+", match["rater"])).title()


def is_derived(header: str) -> bool:
    """Whether a column only numbers the rows or sums up other columns."""
    return bool(INDEX.fullmatch(key(header)) or SUMMARY.search(_words(header)))


def is_aside(header: str) -> bool:
    """Whether a column is derived, or holds remarks: either way, it is no rater's."""
    return is_derived(header) or REMARK.search(_words(header)) is not None


def is_model_output(headers: Iterable[str]) -> bool:
    keys = set(map(key, headers))
    return "weaklabel" in keys or ("reliability" in keys and len(keys & ESTIMATES) > 1)


def header_likeness(cells: Iterable[str], chosen: Mapping[str, str]) -> int:
    """How many of a row's cells are known column names."""
    known = {"id", *map(key, chosen.values())}.union(*SPELLINGS.values()) - {""}
    return sum(key(cell) in known or rater_of(cell) is not None for cell in {*cells} if len(cell) < 100)


def named(headers: Sequence[str], wanted: str) -> list[str]:
    """The columns that the value of a `--column` names: one, or several with commas between. Empty if any is absent."""
    by_name = {fold(header): header for header in headers}
    parts = [wanted] if fold(wanted) in by_name else wanted.split(",")
    found = [by_name.get(fold(part)) for part in parts]
    return [] if None in found else list(dict.fromkeys(filter(None, found)))


def recognise(headers: Sequence[str], chosen: Mapping[str, str], table: str) -> tuple[dict[str, str], dict[str, str]]:
    """The header of each role that a table has, and the rater of each of its rater columns."""
    picked = {role: named(headers, wanted) for role, wanted in chosen.items() if wanted}
    taken = {header for found in picked.values() for header in found}
    free = [header for header in headers if header not in taken]
    from_model = is_model_output(headers)
    if from_model and any(key(header) in ESTIMATES for header in picked.get("label", [])):
        raise InputError(f'{table}: "{chosen["label"]}" is a model\'s estimate, and cannot stand for a trusted rating.')

    raters = {} if from_model or picked.get("label") or chosen.get("label") == "" else _rater_columns(free, table)
    if len(picked.get("label", [])) > 1:
        raters = {header: rater_of(header) or header for header in picked["label"]}

    roles = {}
    for role, spellings in SPELLINGS.items():
        if chosen.get(role) == "" or (role == "label" and raters):
            continue
        found = picked.get(role) or [header for header in free if key(header) == role]
        if not found and not (role == "label" and from_model):
            found = [header for header in free if key(header) in spellings]
        if len(found) > 1:
            raise InputError(
                f'{table}: the columns {quoted(found)} could each be the {role}. Choose: --column "{role}={found[0]}"'
            )
        if found:
            roles[role] = found[0]
    return roles, raters


def _rater_columns(headers: Sequence[str], table: str) -> dict[str, str]:
    raters = {header: rater for header in headers if (rater := rater_of(header))}
    labels = [header for header in headers if key(header) in SPELLINGS["label"]]
    if {"label", *SPELLINGS["rater"]} & set(map(key, headers)) or (labels and len(raters) < 2):
        return {}
    odd = [header for header in headers if header not in raters and RATER.match(header) and not is_aside(header)]
    if raters and odd:
        raise InputError(
            f"{table}: {quoted(raters, 3)} hold ratings, and it is not clear whether {quoted(odd)} do. "
            f'List those that do, as in --column "label={",".join([*raters, *odd])}"'
        )
    if labels:
        raise InputError(
            f"{table} has both a column of ratings and a column for each rater. "
            f'Choose: --column "label={labels[0]}" or --column "label={",".join(raters)}"'
        )
    return raters
