"""The names and phrases that the report's sentences and tables share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from weakspeech.evaluation.audits import Audit
from weakspeech.evaluation.intervals import Estimate

Tone = Literal["good", "unsure", "bad"]

SHORT_NAMES = {"r": "r", "uar": "UAR"}
PLAIN_NAMES = {"r": "the correlation", "uar": "the mean share of each class found"}
MEANINGS = {"r": "r is the correlation with the ratings", "UAR": "UAR is the mean share of each class found"}
BASELINES = {
    "as_it_is": ("The model as it is", "The starting model, with none of these ratings"),
    "from_nothing": ("Trained from nothing", "The same ratings, with no model to start from"),
    "majority": ("Majority class", "The commonest class and the mean rating"),
    "rules_only": ("Rules only", "The rules' automatic labels, weighed with no rating"),
    "trusted_only": ("Trusted labels only", "The same model with no rule (alpha 0)"),
    "shuffled_weak": ("Shuffled weak labels", "The same model, with the rules' votes swapped between speakers"),
    "linear_probe": ("Linear probe", "Ridge regression on the embedding (or the measures)"),
}
SOURCES = {"silence": "the silence around the speech", "recording": "the recording's level, length and bandwidth"}


@dataclass(frozen=True)
class Answer:
    question: str
    tone: Tone
    sentence: str


def source(audit: Audit) -> str:
    return f'"{audit.name}"' if audit.is_column else SOURCES[audit.name]


def with_interval(figure: Estimate, spec: str = "z.2f") -> str:
    return format(figure, spec).replace("(", "(95% interval ") if figure.known else "unknown (too few speakers)"


def gain_format(gain: Estimate) -> str:
    """With a third decimal where a bound would otherwise round to zero."""
    return "+z.3f" if min(abs(gain.lower), abs(gain.upper)) < 0.005 else "+z.2f"


def signed(gain: Estimate) -> str:
    return with_interval(gain, gain_format(gain))


def listed(names: Sequence[str]) -> str:
    """Names with no comma of their own come first."""
    *others, last = sorted(names, key=lambda name: "," in name)
    return f"{', '.join(others)} and {last}" if others else last


def named_dimensions(names: Sequence[str], total: int) -> str:
    if len(names) < total:
        return listed(names)
    return "both dimensions" if total == 2 else f"all {total} dimensions"
