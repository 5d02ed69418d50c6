"""The form that the options ask for, with what they leave open taken from the sheet or from the ratings so far."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.dimension import UNNAMED, Dimension, Higher, StatedScale
from weakspeech.corpus.ratings.dimension_names import same_dimension
from weakspeech.corpus.ratings.scale import find_scale
from weakspeech.corpus.tables.values import BLANKS, fold, to_number
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError
from weakspeech.pipeline.config import Config
from weakspeech.reviewing.answers import Asked
from weakspeech.reviewing.form import Form, Question, is_whole
from weakspeech.reviewing.ready_forms import READY_FORMS

USUAL_BOUNDS = (0.0, 100.0)
USUAL_QUESTION = "Your overall rating"


@dataclass(frozen=True)
class FormOptions:
    """What the user has said about the form. Its scale comes stated on the corpus."""

    form: str | None = None  # the name of a ready form
    dimensions: Sequence[str] = ()
    question: str | None = None


def choose_form(corpus: Corpus, options: FormOptions, config: Config, asked: Sequence[Asked]) -> Form:
    """`asked` is what the sheet has fixed so far."""
    template = _ready_form(options) if options.form else _form_of_sheet(asked)
    dimensions = _choose_dimensions(corpus, options, template)
    corpus = as_rated_on(corpus, dimensions)
    usual_direction: Higher = "better" if config.target == "intelligibility" else "worse"
    are_users_own = bool(options.dimensions) or len(dimensions) > 1

    questions = []
    for dimension, name in zip(dimensions, corpus.dimensions, strict=True):
        earlier = template.question(dimension)
        so_far = corpus.dimension(name)
        scale = _choose_scale(so_far, config, earlier.scale if earlier else None)
        if scale.bounds and not (scale.higher or earlier or are_users_own or so_far.rated.any()):
            scale = replace(scale, higher=usual_direction)  # in any other case, only the user knows which way it runs
        if options.form and earlier and scale != earlier.scale:
            raise InputError(
                f'The form {options.form} rates {dimension} on "{earlier.scale}", and not on "{scale}". '
                "For another scale, name your own `dimensions=` in place of the form."
            )
        text = " ".join((options.question or "").split()) or (earlier.text if earlier else "")
        questions.append(Question(dimension, text if text or dimension else USUAL_QUESTION, scale))
    return Form(tuple(questions), template.instruction)


def as_rated_on(corpus: Corpus, dimensions: Sequence[str]) -> Corpus:
    """The corpus with exactly these dimensions, each with the ratings that it has so far. "" is its only one."""
    if not any(dimensions):
        if len(corpus.dimensions) > 1:
            raise InputError(
                f"The sheet has one rating with no name, and {corpus.name} is rated on {quoted(corpus.dimensions)}. "
                "Pick one of those with `dimensions=`, or give `output=` another name."
            )
        return corpus
    known = dict(zip(corpus.dimensions, corpus.all_dimensions, strict=True))
    stated_for_all = StatedScale() if corpus.rated.any() else corpus.stated
    unrated = Dimension("", np.full(len(corpus), np.nan), stated=stated_for_all)
    matches = [same_dimension(name, corpus.dimensions, exclude=dimensions) for name in dimensions]
    found = [known[match] if match else unrated for match in matches]
    return corpus.with_dimensions([replace(each, name=name) for each, name in zip(found, dimensions, strict=True)])


def _form_of_sheet(asked: Sequence[Asked]) -> Form:
    questions = []
    for dimension in dict.fromkeys(each.dimension for each in asked):
        own = [each for each in asked if each.dimension == dimension]
        text = next((each.text for each in own if each.text), "")
        if scale := StatedScale.parse(own[0].scale):
            questions.append(Question(dimension, text, scale))
    for ready in READY_FORMS.values():  # which has an instruction, and an order that outlasts a sorting of the sheet
        if questions and set(questions) <= set(ready.questions):
            return replace(ready, questions=tuple(sorted(questions, key=ready.questions.index)))
    return Form(tuple(questions))


def _ready_form(options: FormOptions) -> Form:
    form = READY_FORMS.get(fold(options.form or ""))
    if form is None:
        raise InputError(
            f'There is no form "{options.form}". Choose {" or ".join(READY_FORMS)}, or name your own `dimensions=`.'
        )
    if options.question:
        raise InputError(f"The form {options.form} has its own questions. Leave `question=` out.")
    if unknown := [name for name in options.dimensions if not form.question(name)]:
        raise InputError(
            f"The form {options.form} has no dimension {quoted(unknown)}. It has {quoted(form.dimensions)}."
        )
    return form


def _choose_dimensions(corpus: Corpus, options: FormOptions, template: Form) -> list[str]:
    """Those that the user names, or else those of the form or the sheet, or else those of the ratings so far."""
    named = [" ".join(name.split()) for name in options.dimensions]
    if len(set(map(fold, named)) - BLANKS) < len(named):
        raise InputError(f"`dimensions=` needs different names. It has {quoted(named)}.")
    if template.dimensions == [""] and len(named) == 1 and corpus.rated.any():
        return [""]  # the name has only picked the earlier ratings that the sheet goes on with
    if named:
        as_before = [template.question(name) for name in named]
        return [question.dimension if question else name for question, name in zip(as_before, named, strict=True)]
    return template.dimensions or ["" if name == UNNAMED else name for name in corpus.dimensions]


def _choose_scale(corpus: Corpus, config: Config, earlier: StatedScale | None) -> StatedScale:
    """The scale of a corpus of one dimension."""
    stated, found = corpus.stated, find_scale(corpus, config.classes, config.cuts)
    if found.kind != "numeric":
        if stated.bounds:
            raise InputError(f"`scale=` is for numbers, but the ratings are the classes {quoted(found.classes)}.")
        return _scale_of_classes(found.classes, ordered=found.kind == "ordered")
    if earlier and earlier.classes and not stated.bounds:
        return earlier

    earlier = earlier or StatedScale()
    labels = corpus.clips.label.dropna()
    rated_range = f"{corpus.name} has ratings from {labels.min():g} to {labels.max():g}"
    if len(labels) and not (stated.bounds or earlier.bounds):
        raise InputError(
            f"{rated_range}. Say what scale they are on, so that new ones match: `scale=(0, 100)` for a slider, or "
            "`classes=[0, 1, 2, 3]` for buttons."
        )
    low, high = bounds = stated.bounds or earlier.bounds or USUAL_BOUNDS
    if not labels.between(low, high).all():
        raise InputError(f"{rated_range}, which do not fit a scale of {low:g} to {high:g}.")

    width = high - low
    usual_step = 1.0 if width > 1 and is_whole(width) else round(width / 100, 9)
    step = stated.step or (earlier.step if earlier.bounds == bounds else None) or usual_step
    if not is_whole(width / step):
        raise InputError(f"`scale=` needs a step that divides its range. {step:g} does not divide {width:g}.")
    return StatedScale(bounds, step, config.higher or stated.higher or earlier.higher)


def _scale_of_classes(classes: tuple[str, ...], *, ordered: bool) -> StatedScale:
    scale = StatedScale(classes=classes, ordered=ordered)
    are_words = {math.isnan(to_number(name)) for name in classes}
    if len(are_words) > 1:
        raise InputError(f"The classes {quoted(classes)} mix numbers and words. Use one or the other.")
    if any(fold(name) in BLANKS for name in classes) or StatedScale.parse(str(scale)) != scale:
        raise InputError(
            f'The classes {quoted(classes)} would not be read back from a sheet. Avoid "n/a", "-", " < " and " | ".'
        )
    return scale
