"""Which rules vote, and their votes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError
from weakspeech.rules.builtin import QUALITY_FAMILIES, TARGETS, Target, is_built_in
from weakspeech.rules.rule import Evidence, Rule

# A score is a number on any scale. A flag has only one thing to say, so it speaks by where it fires.
Kind = Literal["score", "flag", "class"]
RatingState = Literal["given", "to come", "none"]


@dataclass(frozen=True, eq=False)
class VoteColumn:
    rule: Rule
    kind: Kind
    values: np.ndarray  # one a stretch, NaN where the rule abstains: floats or, for classes, their names


@dataclass(frozen=True, eq=False)
class VoteMatrix:
    """One column for each rule that votes at all."""

    columns: tuple[VoteColumn, ...]
    scale: Scale  # whose classes the class votes name

    @property
    def rules(self) -> list[Rule]:
        return [column.rule for column in self.columns]

    @property
    def names_classes(self) -> bool:
        return any(column.kind == "class" for column in self.columns)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({own.rule.name: pd.Series(own.values, dtype=own.values.dtype) for own in self.columns})

    def take(self, rows: np.ndarray) -> Self:
        """The votes on these stretches, in this order."""
        return replace(self, columns=tuple(replace(column, values=column.values[rows]) for column in self.columns))


def check_rules(rules: Sequence[Rule]) -> None:
    for rule in rules:
        if not isinstance(rule, Rule):
            raise InputError(f"{getattr(rule, '__name__', rule)!r} is not a rule. Put @ws.rule above the function.")
    if twice := [name for name, times in Counter(rule.name for rule in rules).items() if times > 1]:
        raise InputError(f"Several rules are called {quoted(twice)}. Give each its own name.")


def voting_rules(rules: Sequence[Rule], ratings: RatingState, dimensions: int, target: Target | None) -> list[Rule]:
    """The rules that have a say. This is the one place that decides which do.

    With ratings, every rule votes, and the ratings weigh them. With none, the user's own rules vote beside those of
    the `target`. Where there is neither, all the built-in ones do.
    """
    if ratings == "none" or dimensions == 1:  # there is nothing to tell apart
        rules = [rule for rule in rules if rule.family not in QUALITY_FAMILIES]
    has_users_rules = not all(map(is_built_in, rules))
    if ratings == "none" and (target or has_users_rules):
        wanted = TARGETS[target] if target else ()
        rules = [rule for rule in rules if rule.family in wanted or not is_built_in(rule)]
    return list(rules)


def cast_votes(
    rules: Sequence[Rule], evidence: Evidence, scale: Scale, ratings: RatingState, *, has_target: bool
) -> VoteMatrix:
    """Each rule's votes, on the ratings' scale or, before there is one, on the classes that the rules name."""
    columns = [column for rule in rules if (column := _ask(rule, evidence))]
    named = _named_classes(columns)
    if ratings != "given" and not scale.classes and len(named) > 1:
        scale = Scale("unordered", named)

    if ratings == "none" and scale.kind == "unordered":  # nothing says which class a high number stands for
        columns = [column for column in columns if column.kind == "class"]

    # A rule that names one class needs no scale to say where it fires. But only ratings can set it beside a target.
    flags_can_count = ratings != "none" or not has_target
    if not scale.classes and flags_can_count:
        columns = [_as_flag(column) if len(_named_classes([column])) == 1 else column for column in columns]
    return VoteMatrix(tuple(_spelt_as(scale, column) for column in columns), scale)


def _ask(rule: Rule, evidence: Evidence) -> VoteColumn | None:
    """The rule's votes, or None if it abstains throughout."""
    if rule.language and evidence.language not in ("", rule.language):
        return None
    votes = pd.Series(rule.votes(evidence), evidence.measures.index)
    if not pd.api.types.is_numeric_dtype(votes):
        votes = votes.astype(object).where(votes.notna() & (votes != ""))
        is_name = [isinstance(vote, str) for vote in votes.dropna()]
        if any(is_name) and not all(is_name):
            raise InputError(f'The rule "{rule.name}" returns both classes and numbers. Make it two rules.')
        if any(is_name):
            return VoteColumn(rule, "class", votes.to_numpy(object))
    numbers = votes.astype(float)
    if numbers.isna().all():
        return None
    is_flag = numbers.min() == numbers.max() and not is_built_in(rule)
    return VoteColumn(rule, "flag" if is_flag else "score", numbers.to_numpy())


def _named_classes(columns: Sequence[VoteColumn]) -> tuple[str, ...]:
    """The classes that these columns name, each once whatever its case."""
    names = [name for column in columns if column.kind == "class" for name in _distinct(column)]
    by_key = {fold(name): name for name in names}
    return tuple(by_key[key] for key in sorted(by_key))


def _distinct(column: VoteColumn) -> np.ndarray:
    return pd.unique(column.values[pd.notna(column.values)])


def _as_flag(column: VoteColumn) -> VoteColumn:
    return VoteColumn(column.rule, "flag", np.where(pd.notna(column.values), 1.0, np.nan))


def _spelt_as(scale: Scale, column: VoteColumn) -> VoteColumn:
    """The column, with each class spelt as the scale spells it."""
    if column.kind != "class":
        return column
    spelling = {fold(name): name for name in scale.classes}
    if unknown := [vote for vote in _distinct(column) if fold(vote) not in spelling]:
        known = f"the classes are {quoted(scale.classes)}" if scale.classes else "the scale is plain numbers"
        raise InputError(
            f'The rule "{column.rule.name}" votes {quoted(unknown)}, but {known}. '
            "Return one of the classes, or a number; `classes=` and `cuts=` name the classes."
        )
    respelt = [spelling[fold(vote)] if isinstance(vote, str) else np.nan for vote in column.values]
    return replace(column, values=np.array(respelt, object))
