"""What a rule is, and what it may see."""

import math
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from typing import Any, overload

import numpy as np
import pandas as pd

from weakspeech.corpus.audio.spans import RATE, Span, read_spans
from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.dimension import Higher as Higher
from weakspeech.devices import LOCAL, Compute
from weakspeech.errors import InputError, UnusableAudio
from weakspeech.features.extract import clip_spans
from weakspeech.files import StrPath

SIGN = {"worse": 1, "better": -1, None: 0}  # turns a number so that higher is worse
OWN_FAMILY = "own"  # of the user's rules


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
        file, span = self._source
        (audio,) = read_spans(file, [span])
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


LabellingFunction = Callable[[Clip], Any]


@overload
def rule(function: LabellingFunction, /) -> Rule: ...
@overload
def rule(*, higher: Higher | None = None, language: str | None = None) -> Callable[[LabellingFunction], Rule]: ...
def rule(
    function: LabellingFunction | None = None, /, *, higher: Higher | None = None, language: str | None = None
) -> Any:
    """Make a rule of a function that takes a `Clip` and returns a class, a number on any scale, or None."""

    def decorate(function: LabellingFunction) -> Rule:
        if not callable(function):
            raise InputError(
                f'rule decorates a function, as in @rule or @rule(higher="worse"). It has {function!r:.60}.'
            )
        return Rule(function.__name__, partial(_apply, function), higher, language=language)

    return decorate(function) if function else decorate


def _apply(function: LabellingFunction, evidence: Evidence) -> list[Any]:
    """The function's vote on each clip. A failure is an error that names the clip, and never an abstention."""
    name, corpus = function.__name__, evidence.corpus
    votes = []
    for index, clip in enumerate(_clips(evidence)):
        try:
            with redirect_stdout(sys.stderr):  # standard output is for the table
                vote = function(clip)
        except (Exception, SystemExit) as error:
            raise InputError(f'The rule "{name}" failed on {corpus.where(index)}: {_describe(error)}') from error
        if not _is_vote(vote):
            raise InputError(
                f'The rule "{name}" returned {vote!r:.60} for {corpus.where(index)}. '
                "Return a class, a finite number, or None to abstain."
            )
        votes.append(vote)
    return votes


def _clips(evidence: Evidence) -> Iterator[Clip]:
    corpus = evidence.corpus
    measure_names, measure_values = list(evidence.measures), evidence.measures.to_numpy()
    texts, tasks = corpus.text("text").tolist(), corpus.text("task").tolist()
    metadata = {column: corpus.text(column).tolist() for column in corpus.metadata}
    for row, span in enumerate(clip_spans(corpus)):
        yield Clip(
            measures=dict(zip(measure_names, measure_values[row].tolist(), strict=True)),
            text=texts[row],
            task=tasks[row],
            language=evidence.language,
            metadata={column: cells[row] for column, cells in metadata.items()},
            _source=(corpus.files[row], span),
        )


def _is_vote(value: object) -> bool:
    if isinstance(value, Real | np.bool_):
        return not math.isinf(value)
    return value is None or isinstance(value, str)


def _describe(error: BaseException) -> str:
    """The error, with the first line of the user's own code on its way."""
    frames = traceback.extract_tb(error.__traceback__)
    users_frames = [frame for frame in frames if frame.filename != __file__ and "runpy" not in frame.filename]
    description = f"{type(error).__name__}: {error}"
    if not users_frames:
        return description
    return f"{description} ({Path(users_frames[0].filename).name}, line {users_frames[0].lineno})"


def rules_in_file(path: StrPath) -> Sequence[Rule]:
    """Run a Python file, and return the rules that it defines."""
    if not Path(path).is_file():
        raise InputError(f"There is no rules file {path}.")
    try:
        with redirect_stdout(sys.stderr):
            namespace = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot run {path}: {_describe(error)}") from error
    rules = [value for value in namespace.values() if isinstance(value, Rule)]
    if not rules:
        raise InputError(f"{path} defines no rule. Put @ws.rule above each function that should vote.")
    distinct_rules = dict.fromkeys(rules)  # one rule may have two names
    return [replace(each, file=str(path)) for each in distinct_rules]
