"""Rules' votes on a corpus, and the weak labels that a label model makes of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError
from weakspeech.rules.label_model import LabelModel
from weakspeech.rules.rule import Evidence, Rule

SIGN = {"worse": 1, "better": -1, None: 0}


def check_rules(rules: Sequence[Rule]) -> None:
    for rule in rules:
        if not isinstance(rule, Rule):
            raise InputError(f"{getattr(rule, '__name__', rule)!r} is not a rule. Put @ws.rule above the function.")
    if twice := [name for name, times in Counter(rule.name for rule in rules).items() if times > 1]:
        raise InputError(f"Several rules are called {quoted(twice)}. Give each its own name.")


def cast_votes(rules: Sequence[Rule], evidence: Evidence) -> pd.DataFrame:
    """One column a rule: floats for numbers, objects for classes, and NaN where it abstains."""
    columns = {}
    for rule in rules:
        applies = not rule.language or evidence.language in ("", rule.language)
        votes = pd.Series(rule.votes(evidence) if applies else np.nan, evidence.measures.index)
        if not pd.api.types.is_numeric_dtype(votes):
            votes = votes.astype(object).where(votes.notna() & (votes != ""))
            named = votes.dropna().map(lambda vote: isinstance(vote, str))
            if named.any() and not named.all():
                raise InputError(f'The rule "{rule.name}" returns both classes and numbers. Make it two rules.')
            if named.any():
                columns[rule.name] = votes
                continue
        columns[rule.name] = votes.astype(float)
    return pd.DataFrame(columns, evidence.measures.index)


def voted_classes(votes: pd.DataFrame) -> tuple[str, ...]:
    """The classes that rules name, each once whatever its case."""
    names = {fold(name): name for column in votes.select_dtypes(object) for name in votes[column].dropna().unique()}
    return tuple(names[key] for key in sorted(names))


def as_flags(votes: pd.DataFrame) -> pd.DataFrame:
    """The votes, with 1 for the class of each rule that names only one: it needs no scale to say where it fires."""
    flags = [name for name in votes.select_dtypes(object) if len(voted_classes(votes[[name]])) == 1]
    return votes.assign(**{name: np.where(votes[name].notna(), 1.0, np.nan) for name in flags})


def on_scale(votes: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """The votes, with each class spelt as the scale spells it."""
    spelling, votes = {fold(name): name for name in scale.classes}, votes.copy()
    for name in votes.select_dtypes(object):
        if unknown := [vote for vote in votes[name].dropna().unique() if fold(vote) not in spelling]:
            known = f"the classes are {quoted(scale.classes)}" if scale.classes else "the scale is plain numbers"
            raise InputError(
                f'The rule "{name}" votes {quoted(unknown)}, but {known}. '
                "Return one of the classes, or a number; --classes and --cuts name the classes."
            )
        votes[name] = votes[name].map(lambda vote: spelling[fold(vote)], na_action="ignore").astype(object)
    return votes


@dataclass(frozen=True, eq=False)
class Ballot:
    """Votes, and the trusted labels to judge them by. One row a clip."""

    votes: pd.DataFrame
    rules: Sequence[Rule]
    scale: Scale
    labels: np.ndarray  # as `Scale.encode` gives them
    units: np.ndarray  # what one rating covers
    tasks: np.ndarray

    def direction(self) -> int:
        """+1 if higher labels seem to be worse, and -1 if better, going by the rules that follow them most closely."""
        numbers = self.votes.select_dtypes(float)
        pooled = numbers.assign(_label=self.labels).groupby(self.units).mean().dropna(subset="_label")
        agreement = pooled.corr("spearman", min_periods=2)._label.fillna(0)
        lean = sum(SIGN[rule.higher] * agreement[rule.name] ** 3 for rule in self.rules if rule.name in numbers)
        return -1 if lean < 0 else 1

    def combine(self, rules: Sequence[Rule], direction: int, *, trusted: bool = True) -> LabelModel:
        """A label model of `rules`, which weighs them anew in each task. It sees the labels only if `trusted`."""
        votes = self.votes[[rule.name for rule in rules]]
        labels = self.labels if trusted else np.full(len(votes), np.nan)
        directions = [1 if votes[rule.name].dtype == object else direction * SIGN[rule.higher] for rule in rules]
        if not any(directions) and np.isnan(labels).all():
            directions = [1] * len(rules)
        if not (votes.dtypes == "object").any() and (self.scale.kind == "numeric" or np.isnan(labels).all()):
            return LabelModel(directions=directions).fit(votes, labels, self.tasks, units=self.units)
        index = self.scale.classify(labels) if self.scale.cuts else np.nan_to_num(labels, nan=-1).astype(int)
        names = np.array([*self.scale.classes, None], dtype=object)[index]
        model = LabelModel(self.scale.classes, ordered=self.scale.kind != "unordered", directions=directions)
        return model.fit(votes, names, self.tasks, units=self.units)
