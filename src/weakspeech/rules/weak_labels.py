"""One weak label for each family of rules. No rating has a part in it, so it is safe to use in any fold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.rules.builtin import is_built_in
from weakspeech.rules.label_model import LabelModel
from weakspeech.rules.rule import SIGN, Rule
from weakspeech.rules.votes import VoteColumn, VoteMatrix

# What a higher weak label stands for: a worse recording, a higher place on the ratings' own scale, or nobody has said.
Sense = Literal["worse", "rating", "unknown"]
MOST_SINGLE_SHARE = 0.35  # of a family's prior, for one of its rules alone


@dataclass(frozen=True, eq=False)
class WeakLabel:
    family: str
    rules: tuple[Rule, ...]
    values: np.ndarray  # one a stretch, NaN where every rule abstains
    sense: Sense
    only_for: int | None = None  # the one unordered class that it speaks for
    share: float = 1.0  # of its family's prior: less than 1 for a rule that stands beside its family's consensus


def weak_labels(votes: VoteMatrix, tasks: np.ndarray, *, is_rated: bool) -> list[WeakLabel]:
    """Each family's consensus. With ratings, each of the user's rules also stands alone, for them to single out."""
    families: dict[tuple[str, bool], list[VoteColumn]] = defaultdict(list)
    for column in votes.columns:
        families[column.rule.family, column.kind == "class"].append(column)

    found: list[WeakLabel] = []
    for columns in families.values():
        found += _consensus(columns, votes.scale, tasks, is_rated=is_rated)
        if is_rated and len(columns) > 1 and not is_built_in(columns[0].rule):
            share = min(1 / len(columns), MOST_SINGLE_SHARE)
            singles = (own for column in columns for own in _consensus([column], votes.scale, tasks, is_rated=True))
            found += [replace(single, share=share) for single in singles]
    return [label for label in found if np.isfinite(label.values).any() and np.nanstd(label.values) > 1e-9]


def _consensus(
    columns: Sequence[VoteColumn], scale: Scale, tasks: np.ndarray, *, is_rated: bool
) -> Iterator[WeakLabel]:
    rules = tuple(column.rule for column in columns)
    family, cells = rules[0].family, np.column_stack([column.values for column in columns])
    if columns[0].kind == "class":
        model = LabelModel(scale.classes, ordered=scale.kind != "unordered").fit(cells, groups=tasks)
        if scale.kind == "unordered":
            for place, chances in enumerate(model.predict_proba(cells, tasks).T):
                yield WeakLabel(family, rules, chances, "rating", only_for=place)
        else:  # a rule that names classes speaks by its silence too
            yield WeakLabel(family, rules, np.nan_to_num(model.predict_score(cells, tasks)), "rating")
        return

    directions = [SIGN[rule.higher] for rule in rules]
    sense: Sense = "worse" if any(directions) else "unknown"
    if sense == "unknown" and not is_rated:  # with nothing to say otherwise, the score rises with the numbers
        directions, sense = [1] * len(rules), "rating"
    scores = LabelModel(directions=directions).fit(cells, groups=tasks).predict_score(cells, tasks)
    has_flag = any(column.kind == "flag" for column in columns)
    yield WeakLabel(family, rules, np.nan_to_num(scores) if has_flag else scores, sense)
