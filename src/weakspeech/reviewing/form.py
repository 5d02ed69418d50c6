"""What the rater is asked: one or more questions, each answered by a number in a range or by a class."""

from collections.abc import Sequence
from dataclasses import dataclass

from weakspeech.corpus.dimension import StatedScale
from weakspeech.corpus.tables.values import cell_text, fold, to_number
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError


@dataclass(frozen=True)
class Question:
    dimension: str  # "" where it is the only question, and has no name
    text: str
    scale: StatedScale  # has classes, or else bounds and a step

    def accept(self, label: str) -> str:
        """The rating as the sheet holds it."""
        if not (self.scale.bounds and self.scale.step):
            if label not in self.scale.classes:
                raise InputError(f"Choose one of {quoted(self.scale.classes)}.")
            return label
        (low, high), step, number = self.scale.bounds, self.scale.step, to_number(label)
        if not low <= number <= high or not is_whole((number - low) / step):
            raise InputError(f"Give a number from {low:g} to {high:g}, in steps of {step:g}.")
        return cell_text(number)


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
        return tuple(question.accept(str(label)) if label != "" else "" for question, label in pairs)

    def difference(self, dimension: str, text: str, scale: str) -> str:
        """How a row of a sheet differs from this form and which option settles it, or "" where it does not."""
        own = self.question(dimension)
        if own is None:
            there = f'rates "{dimension}"' if dimension else "has one rating with no name"
            here = quoted(self.dimensions) if any(self.dimensions) else "one with no name"
            return f"{there}, and this would ask for {here}. Use the same `form=` or `dimensions=`"
        if StatedScale.parse(scale) != own.scale:
            return f'has the scale "{scale}", and this would have "{own.scale}". Use the same `scale=` and `classes=`'
        if text and fold(text) != fold(own.text):
            return f'asks "{text}", and this would ask "{own.text}". Use the same `question=`'
        return ""


def is_whole(number: float) -> bool:
    return abs(number - round(number)) < 1e-6
