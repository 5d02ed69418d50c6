"""How a dimension is shown: its title, its decimals and the one scale on which every patient is drawn."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from weakspeech.corpus.dimension import UNNAMED
from weakspeech.pipeline.card import Dimension
from weakspeech.report.page import places

MOST_STEPS = 5  # between the ticks of an axis


@dataclass(frozen=True)
class ShownScale:
    dimension: Dimension
    has_scores: bool  # False where the model gives only classes, or scored nothing
    low: float
    high: float
    ticks: tuple[float, ...]

    @property
    def name(self) -> str:
        """As it stands within a sentence."""
        return "the score" if self.dimension.name == UNNAMED else self.dimension.name

    @property
    def title(self) -> str:
        if self.dimension.name != UNNAMED:
            return capitalised(self.dimension.name)
        return "Class" if self.dimension.scale.kind == "unordered" else "Score"

    @cached_property
    def spec(self) -> str:
        """The format of a score."""
        return places((self.high - self.low) / 2)

    @property
    def finer_spec(self) -> str:
        """With two more decimals."""
        return places((self.high - self.low) / 200)

    @cached_property
    def description(self) -> str:
        """What the numbers are."""
        dimension, scale = self.dimension, self.dimension.scale
        if not self.has_scores:
            return ""
        if scale.kind == "ordered":
            numbers = ", ".join(f"{number} is {name}" for number, name in enumerate(scale.classes))
        elif not dimension.ratings:
            numbers = "standard deviations of the training speakers"
        else:
            numbers = "{:g} to {:g}".format(*dimension.bounds) if dimension.bounds else "the raters' scale"
        return f"{numbers}; higher is {dimension.higher}" if dimension.higher else f"{numbers}; direction not known"

    def share(self, value: float) -> float:
        """How far along the scale a value lies, from 0 to 1."""
        return min(max((value - self.low) / (self.high - self.low), 0.0), 1.0)


def shown_scale(dimension: Dimension, estimates: pd.DataFrame) -> ShownScale:
    """The stated range or the classes' range. With neither, round numbers that hold every patient's interval."""
    numbers = estimates.reindex(columns=["score", "lower", "upper"]).to_numpy(float)
    numbers = numbers[~np.isnan(numbers)]
    if dimension.scale.kind == "ordered":
        last = max(len(dimension.scale.classes) - 1, 1)
        return ShownScale(dimension, bool(len(numbers)), 0, last, tuple(range(last + 1)))

    reached = dimension.bounds or [*numbers, *dimension.scale.cuts] or [0]
    low, high = min(reached), max(reached)
    step = _round_step((high - low) or 1)
    if not dimension.bounds:
        low, high = math.floor(low / step) * step, (math.floor(high / step) + 1) * step
    ticks = step * np.arange(math.ceil(round(low / step, 6)), math.floor(round(high / step, 6)) + 1)
    return ShownScale(dimension, bool(len(numbers)), float(low), float(high), tuple(ticks.tolist()))


def capitalised(text: str) -> str:
    """Only the first letter changes, so that CAPE-V stays as it is."""
    return text[:1].upper() + text[1:]


def _round_step(span: float) -> float:
    power = 10.0 ** math.floor(math.log10(span / MOST_STEPS))
    return next(power * size for size in (1, 2, 5, 10) if power * size * MOST_STEPS >= span)
