"""What the rater is asked: one or more questions, each answered by a number in a range or by a class."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from weakspeech.corpus.tables.tables import cell_text
from weakspeech.corpus.tables.values import fold, to_number
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError

RANGE = re.compile(r"(\S+) to (\S+) by (\S+)(?:, higher is (worse|better))?")


@dataclass(frozen=True)
class RatingScale:
    """Its text stands in the sheet's `scale` column, so that a later start asks for the same."""

    classes: tuple[str, ...] = ()
    ordered: bool = False
    low: float = 0
    high: float = 0
    step: float = 0
    higher: str | None = None

    def __str__(self) -> str:
        if self.classes:
            return (" < " if self.ordered else " | ").join(self.classes)
        low, high, step = map(cell_text, (self.low, self.high, self.step))
        direction = f", higher is {self.higher}" if self.higher else ""
        return f"{low} to {high} by {step}{direction}"

    @classmethod
    def parse(cls, text: str) -> "RatingScale":
        if found := RANGE.fullmatch(text):
            low, high, step = map(to_number, found.groups()[:3])
            return cls(low=low, high=high, step=step, higher=found[4])
        return cls(tuple(re.split(" [<|] ", text)), ordered=" < " in text)

    def accept(self, label: str) -> str:
        """The rating as the sheet holds it."""
        if self.classes:
            if label not in self.classes:
                raise InputError(f"Choose one of {quoted(self.classes)}.")
            return label
        number = to_number(label)
        if not self.low <= number <= self.high or not is_whole((number - self.low) / self.step):
            raise InputError(f"Give a number from {self.low:g} to {self.high:g}, in steps of {self.step:g}.")
        return cell_text(number)


@dataclass(frozen=True)
class Question:
    dimension: str  # "" where it is the only question, and has no name
    text: str
    scale: RatingScale


@dataclass(frozen=True)
class Form:
    questions: tuple[Question, ...]
    instruction: str = ""  # shown once, above the questions

    @property
    def dimensions(self) -> list[str]:
        return [question.dimension for question in self.questions]

    def question(self, dimension: str) -> Question | None:
        return next((question for question in self.questions if fold(question.dimension) == fold(dimension)), None)

    def accept(self, labels: Sequence[object]) -> tuple[str, ...]:
        """The ratings as the sheet holds them. Some may be left blank, but not all."""
        if len(labels) != len(self.questions) or not any(labels):
            raise InputError("Give a rating first.")
        pairs = zip(self.questions, labels, strict=True)
        return tuple(question.scale.accept(str(label)) if label != "" else "" for question, label in pairs)

    def difference(self, dimension: str, text: str, scale: str) -> str:
        """How a row of a sheet differs from this form and which option settles it, or "" where it does not."""
        own = self.question(dimension)
        if own is None:
            there = f'rates "{dimension}"' if dimension else "has one rating with no name"
            here = quoted(self.dimensions) if any(self.dimensions) else "one with no name"
            return f"{there}, and this would ask for {here}. Use the same `form=` or `dimensions=`"
        if RatingScale.parse(scale) != own.scale:
            return f'has the scale "{scale}", and this would have "{own.scale}". Use the same `scale=` and `classes=`'
        if text and fold(text) != fold(own.text):
            return f'asks "{text}", and this would ask "{own.text}". Use the same `question=`'
        return ""


def is_whole(number: float) -> bool:
    return abs(number - round(number)) < 1e-6
