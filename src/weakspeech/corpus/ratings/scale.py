"""What the ratings are: numbers, ordered classes or unordered classes."""

import math
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.columns import words
from weakspeech.corpus.tables.values import cell_text, fold, refuse, to_number
from weakspeech.corpus.wording import option, quoted
from weakspeech.errors import InputError

GRADE_WORDS = frozenset({"mild", "moderate", "severe", "profound"})
OTHER_GRADE_WORDS = frozenset(
    {"none", "no", "normal", "healthy", "control", "controls", "typical", "unimpaired", "absent", "wnl"}
    | {"minimal", "slight", "borderline", "marked", "extreme", "mildly", "moderately", "severely"}
)


@dataclass(frozen=True)
class Scale:
    kind: Literal["numeric", "ordered", "unordered"]
    classes: tuple[str, ...] = ()
    cuts: tuple[float, ...] = ()  # numeric only: one fewer than the classes, rising

    def __post_init__(self) -> None:  # JSON hands lists back
        object.__setattr__(self, "classes", tuple(self.classes))
        object.__setattr__(self, "cuts", tuple(map(float, self.cuts)))

    def encode(self, labels: ArrayLike) -> np.ndarray:
        """Each label's number, or its class's index. NaN is unrated, and so is a label that is not on the scale.

        Where the classes are numbers, the mean of several raters may lie between two: it takes the nearer.
        """
        if self.kind == "numeric":
            return np.array(labels, dtype=float)
        codes, distinct = pd.factorize(np.asarray(labels, dtype=object))
        return np.array([*(self._index(cell_text(label)) for label in distinct), np.nan])[codes]

    def classify(self, values: ArrayLike) -> np.ndarray:
        """The index of the class in which each number lies, and -1 for NaN. A value at a cut is in the upper class."""
        numbers = np.asarray(values, dtype=float)
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.cuts, numbers, side="right"))

    def _index(self, label: str) -> float:
        names = [fold(name) for name in self.classes]
        if fold(label) in names:
            return names.index(fold(label))
        numbers, number = np.array([to_number(name) for name in names]), to_number(label)
        return float(np.abs(numbers - number).argmin()) if numbers.min() <= number <= numbers.max() else math.nan


def find_scale(corpus: Corpus, classes: Sequence[str] = (), cuts: Sequence[float] = ()) -> Scale:
    """The scale that the corpus's labels and the user's `classes` and `cuts` describe together.

    Without `classes`, the order that a sheet or an ordered Categorical has stated is used.
    """
    names, cuts = as_classes(classes), as_cuts(cuts)
    if not names and not cuts and corpus.stated.ordered:
        names = corpus.stated.classes
    _check_options(names, cuts)
    labels = corpus.clips.label.to_numpy(object)
    distinct = pd.unique(labels[pd.notna(labels)])
    in_words = any(isinstance(label, str) for label in distinct)
    if len(cuts) and in_words:
        raise InputError(
            f"{corpus.name}: `cuts=` divides numbers, but the ratings are the classes {quoted(distinct)}. "
            "Leave `cuts=` out, and give their order with `classes=`."
        )
    if len(cuts):
        scale = Scale("numeric", names or _class_names(cuts), tuple(cuts))
    elif names:
        scale = Scale("ordered", names)
        _check_known(corpus, scale, "" if in_words else ", or divide the numbers with `cuts=`")
    elif in_words:
        scale = Scale("unordered", tuple(sorted(map(str, distinct), key=fold)))
        _check_grades(corpus, scale.classes)
    else:
        scale = Scale("numeric")
    if len(distinct) and len(np.unique(scale.encode(distinct))) == 1:
        raise InputError(
            f'{corpus.name}: every rating is "{cell_text(distinct[0])}", so there is nothing to learn from them. '
            "Rate some recordings that differ, or leave all labels blank to train on rules alone."
        )
    return scale


def as_classes(classes: object) -> tuple[str, ...]:
    """The user's `classes`, which must come in an order."""
    if classes is None:
        return ()
    if isinstance(classes, str | Set) or not isinstance(classes, Iterable):
        raise InputError(
            f'`classes=` needs a list in order from the lowest, as in `classes=["mild", "severe"]`. It has {classes!r}.'
        )
    return tuple(cell_text(name).strip() for name in classes)


def as_cuts(cuts: object) -> tuple[float, ...]:
    """The user's `cuts`: one number, or several."""
    if cuts is None:
        return ()
    numbers: list[Any] = list(cuts) if isinstance(cuts, Iterable) and not isinstance(cuts, str) else [cuts]
    if not all(isinstance(number, Real) for number in numbers):
        raise InputError(f"`cuts=` needs numbers that rise, as in `cuts=[30, 60]`. It has {cuts!r}.")
    return tuple(map(float, numbers))


def _check_grades(corpus: Corpus, classes: tuple[str, ...]) -> None:
    """Among grades such as mild and severe, any other word is more likely a remark than a class."""
    if sum(not GRADE_WORDS.isdisjoint(words(name)) for name in classes) < 2:
        return
    strays = [name for name in classes if (GRADE_WORDS | OTHER_GRADE_WORDS).isdisjoint(words(name))]
    if strays and 2 * len(strays) < len(classes) and not corpus.stated.classes:
        labels = corpus.text("label").to_numpy(object)
        advice = "Labels that are no grade like the others. Mend them or leave them blank, or list all in `classes=`"
        refuse(np.isin(labels, strays), labels, corpus.where, advice)


def _check_options(names: tuple[str, ...], cuts: Sequence[float]) -> None:
    if len(names) == 1 or "" in names or len(set(map(fold, names))) < len(names):
        raise InputError(f"`classes=` needs two or more different names. It has {quoted(names)}.")
    if not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
        raise InputError(
            f"`cuts=` needs numbers that rise, as in `cuts=[30, 60]`. It has {quoted(map(cell_text, cuts))}."
        )
    if names and len(cuts) and len(names) != len(cuts) + 1:
        raise InputError(f"`cuts=` makes {len(cuts) + 1} classes, but `classes=` names {len(names)}: {quoted(names)}.")


def _class_names(cuts: Iterable[float]) -> tuple[str, ...]:
    edges = [cell_text(float(cut)) for cut in cuts]
    between = [f"{low} to {high}" for low, high in pairwise(edges)]
    return (f"under {edges[0]}", *between, f"{edges[-1]} and over")


def _check_known(corpus: Corpus, scale: Scale, advice: str) -> None:
    """Every rating, as its rater gave it, must name a class."""
    labels, clips = corpus.clips.label.to_numpy(object), np.arange(len(corpus))
    if corpus.ratings is not None:
        units = corpus.units(corpus.rated_per)
        own = ~np.isin(units, units[corpus.ratings["clip"]])
        labels = np.concatenate([labels[own], corpus.ratings.label.to_numpy(object)])
        clips = np.concatenate([clips[own], corpus.ratings["clip"]])
    known = {"", *map(fold, scale.classes), *(cell_text(to_number(name)) for name in scale.classes)}
    texts = np.array([cell_text(label) for label in labels], dtype=object)
    unknown = np.array([fold(text) not in known for text in texts], dtype=bool)
    headline = f"Labels that are not among {option('classes', scale.classes)}. Mend them, add the class{advice}"
    refuse(unknown, texts, lambda at: corpus.where(clips[at]), headline)
