"""The form that the options ask for, with what they leave open taken from the sheet or from the ratings so far."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.dimension import StatedScale
from weakspeech.corpus.ratings.scale import find_scale
from weakspeech.corpus.tables.tables import cell_text
from weakspeech.corpus.tables.values import BLANKS, fold, to_number
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError
from weakspeech.pipeline.study import Settings
from weakspeech.reviewing.form import Form, Question, RatingScale, is_whole
from weakspeech.reviewing.ready_forms import READY_FORMS

USUAL_RANGE = (0, 100)
USUAL_QUESTION = "Your overall rating"
UNNAMED = ("label",)  # the dimensions of a corpus whose ratings have no name


@dataclass(frozen=True)
class FormOptions:
    """What the user has said about the form."""

    form: str | None = None  # the name of a ready form
    dimensions: Sequence[str] = ()
    scale: Sequence[float] = ()  # the lowest and the highest rating, and perhaps a step
    question: str | None = None


def choose_form(corpus: Corpus, options: FormOptions, settings: Settings, standing: pd.DataFrame) -> Form:
    """`standing` has the rows by which the sheet has fixed its questions. A new sheet has none."""
    resumed = _form_of_sheet(standing)
    model = _ready_form(options, settings) if options.form else resumed
    dimensions = _choose_dimensions(corpus, options, model)

    questions = []
    for dimension in dimensions:
        earlier = model.question(dimension)
        scale = _choose_scale(_rated_on(corpus, dimension), options.scale, settings, earlier.scale if earlier else None)
        text = " ".join((options.question or "").split()) or (earlier.text if earlier else "")
        questions.append(Question(dimension, text if text or dimension else USUAL_QUESTION, scale))
    return Form(tuple(questions), model.instruction)


def _form_of_sheet(standing: pd.DataFrame) -> Form:
    questions = []
    for dimension, rows in standing.groupby("dimension", sort=False):
        text = next(filter(None, rows.question), "")
        questions.append(Question(str(dimension), text, RatingScale.parse(rows.scale.iloc[0])))
    for ready in READY_FORMS.values():  # which has an instruction, and an order that outlasts a sorting of the sheet
        if questions and set(questions) <= set(ready.questions):
            return replace(ready, questions=tuple(sorted(questions, key=ready.questions.index)))
    return Form(tuple(questions))


def _ready_form(options: FormOptions, settings: Settings) -> Form:
    form = READY_FORMS.get(fold(options.form or ""))
    if form is None:
        raise InputError(
            f'There is no form "{options.form}". Choose {" or ".join(READY_FORMS)}, or name your own --dimensions.'
        )
    if len(options.scale) or options.question or settings.classes or settings.higher == "better":
        raise InputError(
            f"--form {options.form} has its own questions and scale. Leave out --scale, --classes, --higher and "
            "--question, or name your own --dimensions in place of the form."
        )
    if unknown := [name for name in options.dimensions if not form.question(name)]:
        raise InputError(f"--form {options.form} has no dimension {quoted(unknown)}. It has {quoted(form.dimensions)}.")
    return form


def _choose_dimensions(corpus: Corpus, options: FormOptions, earlier: Form) -> list[str]:
    """Those that the user names, or else those of the form or the sheet, or else those of the ratings so far."""
    names = [" ".join(name.split()) for name in options.dimensions]
    if len(set(map(fold, names)) - BLANKS) < len(names):
        raise InputError(f"--dimensions needs different names, as in severity,strain. It has {quoted(names)}.")
    if not names:
        names = earlier.dimensions
    if not names:
        names = [""] if corpus.dimensions == UNNAMED else list(corpus.dimensions)
    return names


def _rated_on(corpus: Corpus, dimension: str) -> Corpus:
    """The corpus with the ratings that new ones of this dimension must match, which may be none."""
    if not dimension:
        return corpus
    for name in corpus.dimensions:
        if fold(name) == fold(dimension):
            return corpus.dimension(name)
    return replace(corpus.with_labels(pd.Series(math.nan, index=corpus.clips.index)), stated=StatedScale())


def _choose_scale(
    corpus: Corpus, numbers: Sequence[float], settings: Settings, earlier: RatingScale | None
) -> RatingScale:
    found = find_scale(corpus, settings.classes, settings.cuts)
    if found.kind != "numeric":
        if len(numbers):
            raise InputError(f"--scale is for numbers, but the ratings are the classes {quoted(found.classes)}.")
        return _scale_of_classes(found.classes, ordered=found.kind == "ordered")
    if earlier and not len(numbers):
        if earlier.classes:
            return earlier
        numbers = earlier.low, earlier.high, earlier.step

    labels = corpus.clips.label.dropna()
    rated_range = f"{corpus.name} has ratings from {labels.min():g} to {labels.max():g}"
    if not len(numbers) and len(labels) and not corpus.bounds:
        raise InputError(
            f"{rated_range}. Say what scale they are on, so that new ones match: --scale 0,100 for a slider, or "
            "--classes 0,1,2,3 for buttons."
        )
    low, high, step = _parse_range(numbers if len(numbers) else corpus.bounds or USUAL_RANGE)
    if not labels.between(low, high).all():
        raise InputError(
            f"{rated_range}, which do not fit a scale of {low:g} to {high:g}. Give the --scale that they are on."
        )

    higher: str | None
    if settings.higher:
        higher = settings.higher
    elif earlier:
        higher = earlier.higher
    elif len(labels):
        higher = None  # only the user knows which way the earlier ratings run
    else:
        higher = "better" if settings.target == "intelligibility" else "worse"
    return RatingScale(low=low, high=high, step=step, higher=higher)


def _scale_of_classes(classes: tuple[str, ...], *, ordered: bool) -> RatingScale:
    scale = RatingScale(classes, ordered)
    are_words = {math.isnan(to_number(name)) for name in classes}
    if len(are_words) > 1:
        raise InputError(f"The classes {quoted(classes)} mix numbers and words. Use one or the other.")
    if any(fold(name) in BLANKS for name in classes) or RatingScale.parse(str(scale)) != scale:
        raise InputError(
            f'The classes {quoted(classes)} would not be read back from a sheet. Avoid "n/a", "-", " < " and " | ".'
        )
    return scale


def _parse_range(numbers: Sequence[float]) -> tuple[float, float, float]:
    """The lowest rating, the highest and the step. Unless it is given, the step is 1 or a hundredth of the range."""
    if len(numbers) in (2, 3) and all(map(math.isfinite, numbers)) and numbers[0] < numbers[1]:
        low, high, *given_step = map(float, numbers)
        width = high - low
        usual_step = 1.0 if width > 1 and is_whole(width) else width / 100
        step = given_step[0] if given_step else usual_step
        if step > 0 and is_whole(width / step):
            return low, high, round(step, 9)
    raise InputError(
        "--scale needs the lowest and the highest rating, and perhaps a step that divides the range, as in 0,100 or "
        f"1,5,0.5. It has {','.join(map(cell_text, numbers))}."
    )
