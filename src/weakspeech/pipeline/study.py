"""A corpus made ready for learning: checked, measured and voted on. `train`, `label` and `suggest` all start here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from weakspeech import defaults
from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.scale import Scale, find_scale
from weakspeech.corpus.wording import count
from weakspeech.errors import InputError
from weakspeech.features.encoders.source import find_encoder
from weakspeech.features.extract import Measures, choose_method, clip_jobs, measure_corpus
from weakspeech.features.record import Method
from weakspeech.features.workers import LOCAL, Compute
from weakspeech.pipeline.default.features import task_names
from weakspeech.pipeline.default.space import Space, fit_space
from weakspeech.rules.builtin import FAMILIES, TARGETS, Target, default_rules
from weakspeech.rules.rule import Evidence, Higher, Rule
from weakspeech.rules.voting import SIGN, Ballot, as_flags, cast_votes, check_rules, on_scale, voted_classes

KINDS = ("default", "cnn", "reliability")
REJECTED = "marked unusable by a rater"


@dataclass(frozen=True, eq=False)
class Settings:
    """The keyword arguments of `train`, `label` and `suggest`. docs/python.md describes each."""

    classes: Sequence[str] = ()
    cuts: Sequence[float] = ()
    higher: Higher | None = None
    target: Target | None = None
    balanced: bool = False
    rules: Sequence[Rule] = field(default_factory=default_rules)
    alpha: float | None = None
    model: str = "default"
    encoder: str = defaults.ENCODER
    language: str | None = None
    reliability: bool = True
    seed: int = 0
    compute: Compute = LOCAL
    memo: dict[Any, Any] | None = None  # calls that share one skip the label-free work while the clips stay the same

    def __post_init__(self) -> None:
        for name, choices in (("higher", ("worse", "better")), ("target", tuple(TARGETS)), ("model", KINDS)):
            if getattr(self, name) not in (None, *choices):
                raise InputError(f'--{name} is "{getattr(self, name)}". Use {" or ".join(choices)}.')
        for name in ("classes", "cuts", "rules"):
            if isinstance(value := getattr(self, name), str) or not isinstance(value, Collection):
                raise InputError(f"{name} takes a list, as in {name}=[...]. It is a {type(value).__name__}.")
        if self.encoder is None:
            raise InputError('encoder takes a name. For acoustic measures only, write encoder="none".')
        if self.alpha is not None and not 0 <= self.alpha < np.inf:
            raise InputError(f"--alpha must be 0 or more. It is {self.alpha}.")
        check_rules(self.rules)


@dataclass(frozen=True, eq=False)
class Audition:
    """All that depends on the audio alone."""

    method: Method
    everything: Measures
    measures: Measures  # of the usable clips
    unlabelled: Corpus  # the usable clips
    compute: Compute

    @cached_property
    def space(self) -> Space:
        return fit_space(self.unlabelled, self.measures, self.method, self.compute)


def audition(corpus: Corpus, settings: Settings) -> Audition:
    memo, key = {} if settings.memo is None else settings.memo, None
    if settings.memo is not None:
        grouping = corpus.clips[["speaker", "visit", "task"]].to_numpy(object).tolist()
        key = clip_jobs(corpus), grouping, corpus.accepted.tobytes(), settings.encoder, settings.language
    if "audition" not in memo or memo["key"] != key:
        method = choose_method(corpus, find_encoder(settings.encoder), settings.language, settings.compute)
        measures = measure_corpus(corpus, method, settings.compute)
        measures = replace(measures, notes=np.where(corpus.accepted, measures.notes, REJECTED))
        if (usable := measures.usable.sum()) < 2:
            raise InputError(
                f"{corpus.name} has {count(usable, 'usable clip')}, and learning needs 2 or more. "
                "`weakspeech check` lists any unusable ones."
            )
        unlabelled = corpus.with_labels(np.full(len(corpus), np.nan)).select(measures.usable)
        memo.update(
            key=key, audition=Audition(method, measures, measures.take(measures.usable), unlabelled, settings.compute)
        )
    return memo["audition"]


class Study:
    """The usable clips of a corpus, with their measures, labels and votes."""

    def __init__(self, corpus: Corpus, settings: Settings) -> None:
        self.settings = settings
        self.scale = find_scale(corpus, settings.classes, settings.cuts)
        self.audition = audition(corpus, settings)
        self.usable, self.measures = self.audition.everything.usable, self.audition.measures
        self.corpus = corpus.select(self.usable)
        self.labels = self.scale.encode(self.corpus.clips.label)
        self.is_rated = bool(corpus.clips.label.notna().any())
        if self.is_rated and len(np.unique(self.labels[~np.isnan(self.labels)])) < 2:
            raise InputError(
                f"{corpus.name}: the usable clips do not have two different ratings. `weakspeech check` lists the "
                "unusable ones: mend them, or rate others."
            )
        self.units = self.corpus.units(corpus.rated_per if self.is_rated else "clip")
        self.tasks = task_names(self.corpus)

        unlabelled = self.corpus.with_labels(np.full(len(self.corpus), np.nan))
        evidence = Evidence(unlabelled, self.measures.table, self.audition.method.language, settings.compute)
        self.rules = list(settings.rules) if settings.alpha != 0 else []
        votes = cast_votes(self.rules, evidence)
        if not self.is_rated and not self.scale.classes and len(named := voted_classes(votes)) > 1:
            self.scale = Scale("unordered", named)
        if not self.scale.classes and (
            self.is_rated or not settings.target
        ):  # only ratings can face a flag to a target
            votes = as_flags(votes)
        self.ballot = Ballot(on_scale(votes, self.scale), self.rules, self.scale, self.labels, self.units, self.tasks)

    def voters(self, untargeted: Sequence[str] = ()) -> list[Rule]:
        """The rules that vote. With no ratings: the user's and the target's or, with neither, those of `untargeted`."""
        has_own = any(rule.family not in FAMILIES for rule in self.rules)
        aim = FAMILIES if self.is_rated else TARGETS.get(self.settings.target or "", () if has_own else untargeted)
        rules = [rule for rule in self.rules if rule.family in aim or rule.family not in FAMILIES]
        if not self.is_rated and self.scale.kind == "unordered":  # nothing says which class a high number stands for
            rules = [rule for rule in rules if self.ballot.votes[rule.name].dtype == object]
        return [rule for rule in rules if self.ballot.votes[rule.name].notna().any()]

    @cached_property
    def direction(self) -> int:
        """+1 if a higher score is worse, and -1 if it is better."""
        if self.settings.higher:
            return SIGN[self.settings.higher]
        if self.is_rated:
            return self.ballot.direction()
        return -1 if self.settings.target == "intelligibility" else 1
