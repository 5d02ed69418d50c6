"""What the rater is asked for: a number in a range, or a class."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.tables.tables import cell_text
from weakspeech.corpus.tables.values import BLANKS, fold, to_number
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError
from weakspeech.pipeline.study import Settings

USUAL_RANGE = (0, 100)
RANGE = re.compile(r"(\S+) to (\S+) by (\S+)(?:, higher is (worse|better))?")


@dataclass(frozen=True)
class Form:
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
        return f"{low} to {high} by {step}" + (f", higher is {self.higher}" if self.higher else "")

    @classmethod
    def parse(cls, text: str) -> "Form":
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
        if not self.low <= number <= self.high or not _is_whole((number - self.low) / self.step):
            raise InputError(f"Give a number from {self.low:g} to {self.high:g}, in steps of {self.step:g}.")
        return cell_text(number)


def choose_form(
    corpus: Corpus, found: Scale, numbers: Sequence[float], settings: Settings, resumed: Form | None
) -> Form:
    """The form that the options ask for, with what they leave open taken from the sheet or the corpus's labels."""
    labels = corpus.clips.label.dropna()
    if found.kind != "numeric":
        if len(numbers):
            raise InputError(f"--scale is for numbers, but the ratings are the classes {quoted(found.classes)}.")
        return _of_classes(found.classes, ordered=found.kind == "ordered")
    if resumed and not len(numbers):
        if resumed.classes:
            return resumed
        numbers = resumed.low, resumed.high, resumed.step
    if len(labels) and not len(numbers):
        raise InputError(
            f"{corpus.name} has ratings from {labels.min():g} to {labels.max():g}. Say what scale they are on, so that "
            "new ones match: --scale 0,100 for a slider, or --classes 0,1,2,3 for buttons."
        )
    low, high, step = _range(numbers if len(numbers) else USUAL_RANGE)
    if not labels.between(low, high).all():
        raise InputError(
            f"{corpus.name} has ratings from {labels.min():g} to {labels.max():g}, which do not fit a scale of "
            f"{low:g} to {high:g}. Give the --scale that they are on."
        )
    usual = None if len(labels) else "better" if settings.target == "intelligibility" else "worse"
    return Form(low=low, high=high, step=step, higher=settings.higher or (resumed.higher if resumed else usual))


def _of_classes(classes: tuple[str, ...], *, ordered: bool) -> Form:
    form = Form(classes, ordered)
    if len({math.isnan(to_number(name)) for name in classes}) > 1:
        raise InputError(f"The classes {quoted(classes)} mix numbers and words. Use one or the other.")
    if any(fold(name) in BLANKS for name in classes) or Form.parse(str(form)) != form:
        raise InputError(
            f'The classes {quoted(classes)} would not be read back from a sheet. Avoid "n/a", "-", " < " and " | ".'
        )
    return form


def _range(numbers: Sequence[float]) -> tuple[float, float, float]:
    if len(numbers) in (2, 3) and all(map(math.isfinite, numbers)) and numbers[0] < numbers[1]:
        low, high, *rest = map(float, numbers)
        step = rest[0] if rest else 1.0 if high - low > 1 and _is_whole(high - low) else (high - low) / 100
        if step > 0 and _is_whole((high - low) / step):
            return low, high, round(step, 9)
    raise InputError(
        "--scale needs the lowest and the highest rating, and perhaps a step that divides the range, as in 0,100 or "
        f"1,5,0.5. It has {','.join(map(cell_text, numbers))}."
    )


def _is_whole(number: float) -> bool:
    return abs(number - round(number)) < 1e-6
