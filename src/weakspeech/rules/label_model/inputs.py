"""Read the label model's inputs: a plain matrix of votes, trusted labels, and groups of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from weakspeech.errors import InputError


@dataclass(frozen=True, eq=False)
class ParsedVotes:
    """Each rule gives either scores or classes. The other array is blank for it."""

    scores: np.ndarray  # (rows, rules), NaN where there is none
    shares: np.ndarray  # (rows, rules, classes): probabilities, all 0 where there is no class vote

    @cached_property
    def voted(self) -> np.ndarray:
        """(rows, rules): whether the rule voted."""
        return ~np.isnan(self.scores) | self.shares.any(axis=2)

    @property
    def gives_classes(self) -> np.ndarray:
        """(rules,): whether the rule ever voted for a class."""
        return np.asarray(self.shares.any(axis=(0, 2)))

    def take(self, rows: np.ndarray) -> "ParsedVotes":
        return ParsedVotes(self.scores[rows], self.shares[rows])


@dataclass(frozen=True, eq=False)
class TrustedLabels:
    """Either numbers or classes. The other array is blank."""

    numbers: np.ndarray  # (rows,), NaN where there is none
    one_hot: np.ndarray  # (rows, classes), all 0 where there is none
    units: np.ndarray  # (rows,): rows with the same number share one rating

    @cached_property
    def rated(self) -> np.ndarray:
        return ~np.isnan(self.numbers) | self.one_hot.any(axis=1)

    @cached_property
    def weights(self) -> np.ndarray:
        """(rows,): each row's share of its unit's rating, and 0 where unrated."""
        rated_rows_of_unit = np.bincount(self.units, self.rated)[self.units]
        return self.rated / np.maximum(rated_rows_of_unit, 1)

    def count_units(self, among: np.ndarray) -> np.ndarray:
        """How many ratings each column of the mask `among` (rows, columns) meets."""
        units = self.units[self.rated]
        return np.array([len(np.unique(units[column])) for column in among[self.rated].T])

    def take(self, rows: np.ndarray) -> "TrustedLabels":
        return TrustedLabels(self.numbers[rows], self.one_hot[rows], self.units[rows])


def number_groups(groups: Any, rows: int, name: str) -> tuple[list[str], np.ndarray]:
    """The groups' names in order of appearance, and each row's place among them. Blanks are one group, ""."""
    if len(groups) != rows:
        raise InputError(f"{name} has {len(groups)} entries for {rows} rows of votes.")
    values = groups.tolist() if hasattr(groups, "tolist") else list(groups)
    names = {value: "" if is_blank(value) else str(value) for value in dict.fromkeys(values)}
    places = {group: place for place, group in enumerate(dict.fromkeys(names.values()))}
    return list(places), np.array([places[names[value]] for value in values], dtype=int)


def rows_by_group(groups: Any, rows: int) -> dict[str, np.ndarray]:
    if groups is None:
        return {}
    names, places = number_groups(groups, rows, "groups")
    return {group: np.flatnonzero(places == place) for place, group in enumerate(names)}


def is_blank(cell: Any) -> bool:
    """None, NaN, pandas' NA or empty text."""
    if isinstance(cell, float | np.floating):
        return bool(np.isnan(cell))
    return cell is None or type(cell).__name__ == "NAType" or (isinstance(cell, str) and not cell.strip())


def as_cells(votes: Any) -> np.ndarray:
    """The votes as (rows, rules) or (rows, rules, classes): floats if they are all numbers, and objects if not."""
    # Left to itself, NumPy makes text of a NaN that stands in a list beside a class name.
    cells = np.asarray(votes, dtype=object if isinstance(votes, list | tuple) else None)
    if cells.dtype.kind in "biuf" or all(cell is None or isinstance(cell, Real | np.bool_) for cell in cells.flat):
        cells = cells.astype(float)
    if cells.ndim not in (1, 2, 3) or 0 in cells.shape[1:]:
        raise InputError(f"The votes have shape {cells.shape}. Give one row an item and one column a rule.")
    return cells[:, None] if cells.ndim == 1 else cells


def named_classes(*arrays: np.ndarray) -> list[str]:
    """The class names among these cells, sorted."""
    names: set[str] = set()
    not_numbers = [cells.flat for cells in arrays if cells.dtype.kind != "f"]
    for cell in chain(*not_numbers):
        if isinstance(cell, Mapping):
            names.update(cell)
        elif isinstance(cell, str) and not is_blank(cell):
            names.add(str(cell))
    return sorted(names)


def parse_votes(
    cells: np.ndarray, classes: Sequence[Any], names: Sequence[str], scored: np.ndarray | None = None
) -> ParsedVotes:
    """Split `cells`. `scored` marks the rules known to give scores; without it, each column shows what it is."""
    scores = np.full(cells.shape[:2], np.nan)
    shares = np.zeros((*cells.shape[:2], len(classes)))
    for rule, name in enumerate(names):
        column = cells[:, rule] if cells.dtype.kind == "f" else _numbers_if_possible(cells[:, rule])
        numeric = column.dtype.kind == "f" and column.ndim == 1
        if numeric and np.isinf(column).any():
            raise InputError(f"{name}: row {np.isinf(column).argmax()} is infinite. Give a number, or NaN to abstain.")
        gives_scores = (numeric and not _are_classes(column, classes, name)) if scored is None else scored[rule]
        if gives_scores and not numeric:
            raise InputError(f"{name} gave numbers when the model was fitted, and now gives classes. Fit it again.")
        if gives_scores:
            scores[:, rule] = column
        else:
            shares[:, rule] = class_shares(column, classes, name)
    return ParsedVotes(scores, shares)


def class_shares(column: np.ndarray, classes: Sequence[Any], name: str) -> np.ndarray:
    """(rows, classes) from class names, {class: probability} mappings or rows of probabilities. Blank rows are 0."""
    if column.ndim == 1 and column.dtype.kind == "f" and classes:
        hard = np.column_stack([column == label for label in classes])
        if (hard.any(axis=1) | np.isnan(column)).all():
            return hard.astype(float)
    place = {label: index for index, label in enumerate(classes)}
    shares = np.zeros((len(column), len(classes)))
    for row, cell in enumerate(column.tolist()):
        if isinstance(cell, list | tuple | np.ndarray):
            if len(cell) != len(classes):
                raise InputError(f"{name}: row {row} has {len(cell)} probabilities for the classes {list(classes)}.")
            cell = dict(zip(classes, cell, strict=True))
        probabilities = cell.items() if isinstance(cell, Mapping) else [(cell, 1.0)]
        for label, share in probabilities:
            if is_blank(label) or is_blank(share):
                continue
            if label not in place:
                raise InputError(f"{name}: row {row} has {label!r}, which is not one of the classes {list(classes)}.")
            if not 0 <= share <= 1:
                raise InputError(f"{name}: row {row} gives {label!r} a probability of {share}. It must be 0 to 1.")
            shares[row, place[label]] = share
    return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)


def _numbers_if_possible(column: np.ndarray) -> np.ndarray:
    if column.ndim == 1 and all(isinstance(cell, float | Real | np.bool_) or is_blank(cell) for cell in column):
        return np.array([np.nan if is_blank(cell) else cell for cell in column], dtype=float)
    return column


def _are_classes(column: np.ndarray, classes: Sequence[Any], name: str) -> bool:
    """Whether a column of numbers holds class votes, as it can where the classes are numbers."""
    if not classes or isinstance(classes[0], str):
        return False
    others = set(np.unique(column[~np.isnan(column)]).tolist()) - set(classes)
    if others == {-1}:
        raise InputError(f"{name} votes -1, which is not one of the classes {list(classes)}. Abstain with NaN or None.")
    return not others
