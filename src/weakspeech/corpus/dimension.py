"""One thing that is rated, such as roughness, and the scale that it is said to be rated on."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal, Self, TypeAlias, cast

import numpy as np
import pandas as pd

from weakspeech.corpus.tables.values import cell_text, fold, to_number
from weakspeech.corpus.wording import nearest, quoted
from weakspeech.errors import InputError

Higher = Literal["worse", "better"]  # what a higher rating means
UNNAMED = "label"  # the name of a dimension that the input does not name
RANGE_TEXT = re.compile(
    r"(\S+?)(?: to | ?[-\N{EN DASH}] ?)([^\s,]+|\d+,\d+)(?: by (\S+?))?(?:, higher is (worse|better))?"
)

# The lowest and highest rating and perhaps a step, for all dimensions or by name. The name "" stands for the others.
ScaleOption: TypeAlias = Sequence[float] | Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class StatedScale:
    """What the user or a sheet has said of a scale. Nothing in it is guessed from the ratings."""

    bounds: tuple[float, float] | None = None  # the lowest and highest rating that it allows
    step: float | None = None
    higher: Higher | None = None
    classes: tuple[str, ...] = ()
    ordered: bool = False

    def __str__(self) -> str:
        """The text of a sheet's `scale` column."""
        if self.bounds is None:
            return (" < " if self.ordered else " | ").join(self.classes)
        text = " to ".join(map(cell_text, self.bounds))
        if self.step:
            text += f" by {cell_text(self.step)}"
        return f"{text}, higher is {self.higher}" if self.higher else text

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """The scale that a cell such as "0 to 100 by 1" or "mild < severe" states, or None for any other text."""
        if " < " in text or " | " in text:
            return cls(classes=tuple(re.split(" [<|] ", text)), ordered=" < " in text)
        found = RANGE_TEXT.fullmatch(text)
        if not found or not to_number(found[1]) < to_number(found[2]):
            return None
        step = to_number(found[3]) if found[3] else None
        return cls((to_number(found[1]), to_number(found[2])), step, cast(Higher | None, found[4]))

    def admits(self, labels: np.ndarray) -> np.ndarray:
        """Whether each label lies on the scale, or is NaN."""
        codes, distinct = pd.factorize(labels)
        admitted = [self._admits(label) for label in distinct]
        return np.array([*admitted, True])[codes]

    def _admits(self, label: float | str) -> bool:
        if self.bounds:
            return not isinstance(label, str) and self.bounds[0] <= label <= self.bounds[1]
        if not self.classes:
            return True
        if isinstance(label, str):
            return fold(label) in map(fold, self.classes)
        grades = np.array([to_number(name) for name in self.classes])
        return bool(grades.min() <= label <= grades.max())  # the mean of several raters lies between two grades


UNSTATED = StatedScale()


@dataclass(frozen=True, eq=False)
class Dimension:
    """`labels` and `ratings` are as `Corpus` describes `clips.label` and `ratings`."""

    name: str
    labels: np.ndarray
    ratings: pd.DataFrame | None = None
    stated: StatedScale = UNSTATED


def stated_by_option(scale: ScaleOption | None, names: Sequence[str]) -> dict[str, StatedScale]:
    """The scale that the user's option gives each of the dimensions that it covers."""
    if scale is None:
        return {}
    if not isinstance(scale, Mapping):
        return dict.fromkeys(names, _stated_range(scale))
    stated = dict.fromkeys(names, _stated_range(scale[""])) if "" in scale else {}
    for wanted, numbers in scale.items():
        if wanted:
            stated[find_dimension(str(wanted), names, "`scale=` names")] = _stated_range(numbers)
    return stated


def find_dimension(wanted: str, names: Sequence[str], asker: str) -> str:
    """The dimension that `wanted` names: in any case, or by its last words, as "strain" names "CAPE-V Strain"."""
    exact = [name for name in names if fold(name) == fold(wanted)]
    found = exact or [name for name in names if fold(name).endswith(f" {fold(wanted)}")]
    if len(found) != 1:
        raise InputError(f'{asker} the dimension "{wanted}"{nearest(wanted, names)}, but there are {quoted(names)}.')
    return found[0]


def _stated_range(given: object) -> StatedScale:
    numbers = list(given) if isinstance(given, Iterable) and not isinstance(given, str | set) else []
    is_numeric = all(isinstance(number, Real) and math.isfinite(number) for number in numbers)
    if not is_numeric or len(numbers) not in (2, 3) or numbers[0] >= numbers[1] or min(numbers[2:], default=1) <= 0:
        shown = ",".join(map(cell_text, numbers)) if numbers and is_numeric else repr(given)
        raise InputError(f"`scale=` needs the lowest and the highest rating, as in `scale=(0, 100)`. It has {shown}.")
    step = float(numbers[2]) if len(numbers) == 3 else None
    return StatedScale((float(numbers[0]), float(numbers[1])), step)
