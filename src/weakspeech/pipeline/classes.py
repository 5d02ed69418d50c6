"""What the two papers' classifiers learn from: a study's trusted and weak labels, as weighted classes."""

from dataclasses import dataclass, replace

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.scale import Scale, find_scale
from weakspeech.errors import InputError
from weakspeech.grouping import first_of
from weakspeech.pipeline.default.calibrate import natural_bounds
from weakspeech.pipeline.study import Settings, Study
from weakspeech.rules.builtin import FAMILIES

ALPHA = 1.0
OUTER_WIDTH_SD = 1.6  # of the first and last class of numbers: twice the mean of half a normal distribution


@dataclass(frozen=True, eq=False)
class Lesson:
    """The (clips, classes) weights of the labels. A clip is trusted, weak or neither. The mean rating weighs 1."""

    trusted: np.ndarray
    weak: np.ndarray  # as much in all as `trusted`, unless either is empty
    alpha: float
    edges: tuple[float, ...]  # of the classes, on the score's scale; none where they have no order

    @property
    def taught(self) -> np.ndarray:
        """Which classes have any label. With cuts, the ratings may all lie in one."""
        return (self.trusted + self.weak).any(axis=0)


def require_classes(corpus: Corpus, scale: Scale, who: str) -> None:
    if corpus.clips.label.notna().any() and not scale.classes:
        low, middle, high = np.nanquantile(corpus.clips.label.to_numpy(float), [0, 0.5, 1])
        raise InputError(
            f"{corpus.name}: the ratings are numbers from {low:g} to {high:g}, and {who} can only learn classes. "
            f"Divide them, as in --cuts {middle if middle > low else high:.3g}, or list the values with --classes."
        )


def class_indices(scale: Scale, labels: np.ndarray) -> np.ndarray:
    """The class of each label that `Scale.encode` gave, and -1 where there is none."""
    return scale.classify(labels) if scale.cuts else np.nan_to_num(labels, nan=-1).astype(int)


def unit_weights(units: np.ndarray) -> np.ndarray:
    """Weights under which the clips of one rating together count once."""
    return 1 / np.bincount(units)[units]


def study_classes(corpus: Corpus, settings: Settings) -> Study:
    """The study for a classifier. Only rules use the encoder, and only unrated clips use rules."""
    require_classes(corpus, find_scale(corpus, settings.classes, settings.cuts), f"--model {settings.model}")
    if corpus.clips.label.isna().all() and all(rule.family in FAMILIES for rule in settings.rules):
        raise _no_classes(corpus, settings)
    if settings.alpha == 0 or not settings.rules or corpus.clips.label.notna().all():
        settings = replace(settings, alpha=0.0, encoder="none")
    return Study(corpus, settings)


def lesson(study: Study) -> Lesson:
    """Trusted labels for the rated clips, and the label model's probabilities for the others."""
    scale, index = study.scale, class_indices(study.scale, study.labels)
    weights = unit_weights(study.units)[:, None]
    trusted = (index[:, None] == np.arange(len(scale.classes))) * weights
    weak = _weak_probabilities(study, index) * weights * (index < 0)[:, None]
    if not study.is_rated and weak.any(axis=0).sum() < 2:
        raise _no_classes(study.corpus, study.settings)
    total = trusted.sum() or weak.sum()
    balanced = study.is_rated and (study.settings.balanced or not scale.cuts)
    trusted, weak = (_scaled(part, total, balanced=balanced) for part in (trusted, weak))
    alpha = ALPHA if study.settings.alpha is None else study.settings.alpha
    return Lesson(trusted, weak, alpha if weak.any() else 0.0, _edges(study))


def _scaled(weights: np.ndarray, total: float, *, balanced: bool) -> np.ndarray:
    if balanced:
        weights = weights / np.maximum(weights.sum(axis=0), 1e-12)
    return weights * total / (weights.sum() or 1)


def _weak_probabilities(study: Study, index: np.ndarray) -> np.ndarray:
    """(clips, classes), and zeros where no rule votes."""
    ballot, scale, rules = study.ballot, study.scale, study.voters()
    votes = ballot.votes[[rule.name for rule in rules]]
    named = (votes.dtypes == "object").any()
    if not study.is_rated and not (named and scale.classes):
        raise _no_classes(study.corpus, study.settings)
    if not rules:
        return np.zeros((len(index), len(scale.classes)))
    model = ballot.combine(rules, study.direction)
    if scale.cuts and not named:  # a score, with a normal error of the variance that it leaves unexplained
        from scipy.special import ndtr

        error = _ratings(study).std(ddof=1) * np.sqrt((1 - model.reliability(votes, study.tasks)).clip(0.01))
        edges = np.array([-np.inf, *scale.cuts, np.inf])
        chances = np.diff(ndtr((edges - model.predict(votes, study.tasks)[:, None]) / error[:, None]))
    else:
        chances = model.predict_proba(votes, study.tasks)
    return np.where(votes.notna().any(axis=1).to_numpy()[:, None], np.nan_to_num(chances), 0)


def _no_classes(corpus: Corpus, settings: Settings) -> InputError:
    return InputError(
        f"{corpus.name} has no ratings, so --model {settings.model} needs rules that vote for two or more classes. "
        "Add them with --rules, rate some recordings, or use the default model."
    )


def _ratings(study: Study) -> np.ndarray:
    labels = study.labels[first_of(study.units)]
    return labels[~np.isnan(labels)]


def _edges(study: Study) -> tuple[float, ...]:
    scale = study.scale
    if not scale.cuts:
        return tuple(np.arange(len(scale.classes) + 1) - 0.5) if scale.kind == "ordered" else ()
    width = OUTER_WIDTH_SD * float(f"{_ratings(study).std():.2g}")
    low, high = natural_bounds(np.append(_ratings(study), scale.cuts))
    return max(scale.cuts[0] - width, low), *scale.cuts, min(scale.cuts[-1] + width, high)
