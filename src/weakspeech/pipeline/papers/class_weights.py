"""What the two papers' classifiers learn from: trusted and weak labels, as weights on classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.errors import InputError
from weakspeech.grouping import first_of
from weakspeech.pipeline.config import Config
from weakspeech.pipeline.ratings import Ratings
from weakspeech.pipeline.training_set import TrainingSet
from weakspeech.rules.combining import class_indices, fit_label_model
from weakspeech.rules.rule import Higher

ALPHA = 1.0  # the first paper's
OUTER_WIDTH_SD = 1.6  # of the first and last class of numbers: twice the mean of half a normal distribution


@dataclass(frozen=True, eq=False)
class ClassWeights:
    """(stretches, classes) weights. A stretch is trusted, weak or neither. The mean rating weighs 1."""

    trusted: np.ndarray
    weak: np.ndarray  # as much in all as `trusted`, unless either is empty
    alpha: float
    edges: tuple[float, ...]  # of the classes, on the score's scale; none where they have no order

    @property
    def has_label(self) -> np.ndarray:
        """Which classes have any label. With cuts, the ratings may all lie in one."""
        return (self.trusted + self.weak).any(axis=0)


def require_classes(corpus: Corpus, scale: Scale, who: str) -> None:
    if corpus.clips.label.notna().any() and not scale.classes:
        low, middle, high = np.nanquantile(corpus.clips.label.to_numpy(float), [0, 0.5, 1])
        raise InputError(
            f"{corpus.name}: the ratings are numbers from {low:g} to {high:g}, and {who} can only learn classes. "
            f"Divide them, as in `cuts=[{middle if middle > low else high:.3g}]`, or list the values with `classes=`."
        )


def needs_class_rules(corpus: Corpus, config: Config) -> InputError:
    return InputError(
        f'{corpus.name} has no ratings, so `model="{config.model}"` needs rules that vote for two or more classes. '
        "Add them with `rules=`, rate some recordings, or use the default model."
    )


def unit_weights(units: np.ndarray) -> np.ndarray:
    """Weights under which the clips of one rating together count once."""
    return 1 / np.bincount(units)[units]


def class_weights(training: TrainingSet, ratings: Ratings, higher: Higher | None, config: Config) -> ClassWeights:
    """Trusted labels for the rated stretches, and the label model's probabilities for the others."""
    scale, is_rated = ratings.scale, bool(ratings.is_rated.any())
    if not is_rated and not training.votes.names_classes:
        raise needs_class_rules(training.features.corpus, config)
    index = class_indices(scale, ratings.values)
    weights = unit_weights(training.units)[:, None]
    trusted = weights * (index[:, None] == np.arange(len(scale.classes)))
    weak = weights * _weak_probabilities(training, ratings, higher) * (index < 0)[:, None]
    if not is_rated and weak.any(axis=0).sum() < 2:
        raise needs_class_rules(training.features.corpus, config)

    total = trusted.sum() or weak.sum()
    balanced = is_rated and (config.balanced or not scale.cuts)
    trusted, weak = (_scaled(part, total, balanced=balanced) for part in (trusted, weak))
    alpha = ALPHA if config.alpha is None else config.alpha
    return ClassWeights(trusted, weak, alpha if weak.any() else 0.0, _edges(ratings, training.units))


def _scaled(weights: np.ndarray, total: float, *, balanced: bool) -> np.ndarray:
    if balanced:
        weights = weights / np.maximum(weights.sum(axis=0), 1e-12)
    return weights * total / (weights.sum() or 1)


def _weak_probabilities(training: TrainingSet, ratings: Ratings, higher: Higher | None) -> np.ndarray:
    """(stretches, classes), and zeros where no rule votes."""
    votes, scale, tasks = training.votes, ratings.scale, training.features.tasks
    if not votes.columns:
        return np.zeros((len(tasks), len(scale.classes)))
    model = fit_label_model(votes, scale, ratings.values, higher=higher, units=training.units, tasks=tasks)
    cells = votes.to_frame()
    if scale.cuts and not votes.names_classes:  # a score, with a normal error
        unexplained = (1 - model.reliability(cells, tasks)).clip(0.01)
        error = _each_rating(ratings, training.units).std(ddof=1) * np.sqrt(unexplained)
        edges = np.array([-np.inf, *scale.cuts, np.inf])
        chances = np.diff(ndtr((edges - model.predict(cells, tasks)[:, None]) / error[:, None]))
    else:
        chances = model.predict_proba(cells, tasks)
    has_vote = cells.notna().any(axis=1).to_numpy()
    return np.nan_to_num(chances) * has_vote[:, None]


def _each_rating(ratings: Ratings, units: np.ndarray) -> np.ndarray:
    values = ratings.values[first_of(units)]
    return values[~np.isnan(values)]


def _edges(ratings: Ratings, units: np.ndarray) -> tuple[float, ...]:
    scale = ratings.scale
    if not scale.cuts:
        return tuple(np.arange(len(scale.classes) + 1) - 0.5) if scale.kind == "ordered" else ()
    width = OUTER_WIDTH_SD * float(f"{_each_rating(ratings, units).std():.2g}")
    low, high = ratings.bounds
    return max(scale.cuts[0] - width, low), *scale.cuts, min(scale.cuts[-1] + width, high)
