"""What a rule is, and what it may see."""

import math
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from weakspeech.corpus.audio.spans import RATE, Span, read_spans
from weakspeech.corpus.corpus import Corpus
from weakspeech.errors import InputError, UnusableAudio
from weakspeech.features.extract import clip_spans
from weakspeech.features.workers import LOCAL, Compute
from weakspeech.files import StrPath

Higher = Literal["worse", "better"]
SIGN = {"worse": 1, "better": -1, None: 0}
OWN_FAMILY = "own"


@dataclass(frozen=True, eq=False)
class Evidence:
    """What rules vote on: the usable stretches, with their labels removed, and their measures."""

    corpus: Corpus
    measures: pd.DataFrame
    language: str  # "" where it is not known
    embedding: np.ndarray  # (stretches, width), of no width without an encoder
    visits: np.ndarray  # a number for each stretch's visit
    compute: Compute = LOCAL


@dataclass(frozen=True, eq=False)
class Clip:
    """One clip as a rule sees it."""

    measures: Mapping[str, float]  # NaN where a measure does not apply
    text: str
    task: str
    language: str
    metadata: Mapping[str, str]  # the manifest's other columns, as text
    _source: tuple[str, Span]
    rate: int = RATE

    @cached_property
    def samples(self) -> np.ndarray:
        """Mono float32 at `rate`, at the level recorded. Decoded on first use."""
        (audio,) = read_spans(self._source[0], [self._source[1]])
        if isinstance(audio, UnusableAudio):
            raise audio
        return audio.samples


@dataclass(frozen=True, eq=False)
class Rule:
    """A source of weak labels. `votes` gives each clip a class, a number, or None or NaN to abstain.

    higher: what a higher number means, as a prior that trusted labels may overrule. None if it is not known.
    family: rules of one family make one weak label. language: the rule abstains in any other.
    """

    name: str
    votes: Callable[[Evidence], Iterable[Any]]
    higher: Higher | None = None
    family: str = OWN_FAMILY
    language: str | None = None
    file: str | None = None  # that it was read from
    reads: tuple[str, ...] = ()  # the measures that its vote is made of, where it is made of no more

    def __post_init__(self) -> None:
        if self.higher not in (None, "worse", "better"):
            raise InputError(f'The rule "{self.name}" has higher="{self.higher}". Use "worse" or "better".')


Judge = Callable[[Clip], Any]


@overload
def rule(judge: Judge, /) -> Rule: ...
@overload
def rule(*, higher: Higher | None = None, language: str | None = None) -> Callable[[Judge], Rule]: ...
def rule(judge: Judge | None = None, /, *, higher: Higher | None = None, language: str | None = None) -> Any:
    """Make a rule of a function that takes a `Clip` and returns a class, a number on any scale, or None."""

    def wrap(function: Judge) -> Rule:
        if not callable(function):
            raise InputError(
                f'rule decorates a function, as in @rule or @rule(higher="worse"). It has {function!r:.60}.'
            )
        name = function.__name__
        return Rule(name, lambda evidence: _ask(name, function, evidence), higher, language=language)

    return wrap(judge) if judge else wrap


def _ask(name: str, judge: Judge, evidence: Evidence) -> list[Any]:
    corpus, votes = evidence.corpus, []
    names, about = list(evidence.measures), corpus.metadata
    rows = zip(*(corpus.text(column) for column in ("text", "task", *about)), strict=True)
    sources = zip(corpus.files, clip_spans(corpus), strict=True)
    for index, (values, (text, task, *metadata), source) in enumerate(
        zip(evidence.measures.to_numpy(), rows, sources, strict=True)
    ):
        measures = dict(zip(names, values.tolist(), strict=True))
        clip = Clip(measures, text, task, evidence.language, dict(zip(about, metadata, strict=True)), source)
        try:
            with redirect_stdout(sys.stderr):  # standard output is for the table
                vote = judge(clip)
        except (Exception, SystemExit) as error:
            raise InputError(f'The rule "{name}" failed on {corpus.where(index)}: {_describe(error)}') from error
        if not (vote is None or isinstance(vote, str) or (isinstance(vote, Real | np.bool_) and not math.isinf(vote))):
            raise InputError(
                f'The rule "{name}" returned {vote!r:.60} for {corpus.where(index)}. '
                "Return a class, a finite number, or None to abstain."
            )
        votes.append(vote)
    return votes


def _describe(error: BaseException) -> str:
    """The error, with the first line of the user's own code on its way."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename != __file__ and "runpy" not in frame.filename]
    place = f" ({Path(own[0].filename).name}, line {own[0].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def rules_in_file(path: StrPath) -> Sequence[Rule]:
    """Run a Python file, and return the rules that it defines."""
    if not Path(path).is_file():
        raise InputError(f"There is no rules file {path}.")
    try:
        with redirect_stdout(sys.stderr):
            names = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot run {path}: {_describe(error)}") from error
    if not (rules := list(dict.fromkeys(value for value in names.values() if isinstance(value, Rule)))):
        raise InputError(f"{path} defines no rule. Put @ws.rule above each function that should vote.")
    return [replace(rule, file=str(path)) for rule in rules]
