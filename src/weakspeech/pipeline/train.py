"""Training: the one path from a corpus to a model."""

import logging
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from weakspeech import __version__
from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.wording import count, quoted
from weakspeech.errors import InputError
from weakspeech.features.features import Features
from weakspeech.features.record import VERSIONS
from weakspeech.pipeline.adapted.fit import adapt, check_adaptable
from weakspeech.pipeline.card import Card, Dimension
from weakspeech.pipeline.config import Config, takes_config
from weakspeech.pipeline.default.fit import DimensionFit, fit_rated
from weakspeech.pipeline.default.predictor import DefaultPredictor
from weakspeech.pipeline.default.unrated import fit_unrated
from weakspeech.pipeline.model import Model
from weakspeech.pipeline.papers.fit import check_classifier, classifier_config, fit_classifier
from weakspeech.pipeline.ratings import Ratings, dimension_ratings, dimension_scales
from weakspeech.pipeline.training_set import TrainingSet, corpus_of, features_of, prepare, with_votes
from weakspeech.priors import Priors
from weakspeech.rules.builtin import HIGHER, is_built_in
from weakspeech.rules.direction import find_direction
from weakspeech.rules.rule import SIGN, Higher

log = logging.getLogger("weakspeech")


@takes_config
def train(data: Any, *, config: Config) -> Model:
    """Fit a model on a corpus's ratings and on its rules' weak labels. `data` may also be the corpus's `Features`.

    classes, cuts, scale, higher, target: what the ratings are, or what to learn without any.
    rules, alpha: the rules, and the weight of their labels; by default the built-in ones, and set from the data.
    from_model: a model to adapt to these ratings, as a `Model`, its file or a ready model's name.
    docs/python.md describes the other options.
    """
    corpus = corpus_of(data, config)
    check_trainable(corpus, config)
    if config.model != "default" and not isinstance(data, Features):
        config = classifier_config(corpus, config)
    if unknown := int((corpus.rated & (corpus.clips.speaker == "")).sum()):
        log.warning(
            "Caution: the speaker of %s is not known, so each is taken for another person. If some share a speaker, "
            "the intervals will be too narrow: add a speaker column or a `pattern=`.",
            count(unknown, "rated clip"),
        )
    model = fit(prepare(features_of(data, corpus, config), config), corpus, config)
    learned = [dimension.name for dimension in model.card.dimensions]
    if corpus.rated.any() and (left_out := [name for name in corpus.dimensions if name not in learned]):
        log.warning("The model leaves out %s, where no two usable ratings differ.", quoted(left_out))
    for dimension in model.card.dimensions:
        if dimension.caveat:
            which = f" ({dimension.name})" * (len(model.card.dimensions) > 1)
            log.info("Caution%s: %s.", which, dimension.caveat)
    return model


def check_trainable(corpus: Corpus, config: Config) -> None:
    """Refuse what cannot be learned, before any slow work."""
    if config.from_model:
        check_adaptable(config.from_model, corpus, config)
    if not corpus.rated.any():
        _check_unrated(corpus, config)
    dimension_scales(corpus, config)
    if config.model != "default":
        check_classifier(corpus, config)


def fit(training: TrainingSet, corpus: Corpus, config: Config) -> Model:
    """The part of training that reads ratings. It logs nothing.

    `corpus` has the clips of `training`, with all of their ratings or some. `config` may differ from the one that
    prepared them in `alpha` and `from_model` alone.
    """
    if config.alpha == 0 and training.votes.columns:
        training = with_votes(training, replace(training.votes, columns=()), config)
    features = training.features
    ratings = dimension_ratings(corpus, features.clip, config)
    dimensions = [_rated_dimension(own, training) for own in ratings] or [_unrated_dimension(training, config)]
    if training.design is None:
        dimension, classifier = fit_classifier(training, ratings, dimensions[0], config)
        # Only the rules hear the encoder and read the prompts, so predictions need neither.
        return Model(_card(training, [dimension], config, uses_encoder=False), classifier)

    design = training.design
    if ratings:
        fits = fit_rated(design, features, ratings, config)
    else:
        fits = [fit_unrated(design, features, training.votes, dimensions[0].higher or "worse", config.priors)]
    dimensions = [_with_fit(*pair, training, config.priors) for pair in zip(dimensions, fits, strict=True)]
    # Where the model has found nothing in the ratings, a rule that seems to follow them does so by chance.
    for place, own in enumerate(ratings):
        if not dimensions[place].knows and not own.stated_higher:
            dimensions[place] = replace(dimensions[place], higher=None)

    space = design.space
    predictor = DefaultPredictor(space.inputs, space.imputer, space.prompts, tuple(own.readout for own in fits))
    encoder = None if features.own_only else features.method.encoder
    folder = str(encoder.folder) if encoder and not encoder.id.revision else None
    model = Model(_card(training, dimensions, config, uses_encoder=encoder is not None), predictor, folder)
    return adapt(config.from_model, model, training, ratings, fits, config) if config.from_model else model


def unrated_higher(training: TrainingSet, config: Config) -> Higher | None:
    """What a higher score means where no rating can show it."""
    if config.higher:
        return config.higher
    if config.target:
        return HIGHER[config.target]
    return "worse" if any(label.sense == "worse" for label in training.weak) else None


def rated_higher(ratings: Ratings, training: TrainingSet) -> Higher | None:
    """What a higher rating means: as stated, or else as the rules clearly show."""
    if ratings.scale.kind == "unordered":
        return None
    return ratings.stated_higher or find_direction(training.weak, training.units, ratings.values)


def _check_unrated(corpus: Corpus, config: Config) -> None:
    if config.alpha == 0:
        raise InputError(f"{corpus.name} has no ratings, and `alpha=0` turns the rules off. There is nothing to learn.")
    if not config.target and all(map(is_built_in, config.rules)):
        raise InputError(
            f"{corpus.name} has no ratings. Fill in a label column, give `ratings=`, or say what to learn without "
            'them: `target="voice"`, `target="intelligibility"`, `target="motor"` or your own `rules=`.'
        )
    if config.cuts:
        raise InputError(f"{corpus.name} has no ratings, so its scores have no scale for `cuts=` to divide.")


def _rated_dimension(ratings: Ratings, training: TrainingSet) -> Dimension:
    return Dimension(
        name=ratings.dimension,
        scale=ratings.scale,
        higher=rated_higher(ratings, training),
        ratings=len(np.unique(training.units[ratings.is_rated])),
        rated_speakers=len(np.unique(training.features.units("speaker")[ratings.is_rated])),
        bounds=ratings.stated_bounds,
    )


def _unrated_dimension(training: TrainingSet, config: Config) -> Dimension:
    scale = training.votes.scale
    higher = None if scale.kind == "unordered" else unrated_higher(training, config)
    return Dimension(config.target or training.features.corpus.dimensions[0], scale, higher, 0, 0)


def _with_fit(dimension: Dimension, fit: DimensionFit, training: TrainingSet, priors: Priors) -> Dimension:
    family_weights: dict[str, float] = defaultdict(float)
    for label, weight in zip(training.weak, fit.weak_weights.tolist(), strict=True):
        # A positive weight means that the family counts the way that it was meant to.
        family_weights[label.family] += weight * (SIGN[dimension.higher or "worse"] if label.sense == "worse" else 1)
    repeatability = fit.readout.repeatability
    is_tested = dimension.rated_speakers > 1  # on a speaker that it did not hear
    return replace(
        dimension,
        alpha=fit.alpha,
        family_weights=dict(family_weights),
        explained=fit.explained,
        knows=fit.explained is None or (is_tested and priors.is_beyond_chance(fit.explained, dimension.ratings)),
        repeated_visits=repeatability is not None and repeatability.day_variance is not None,
    )


def _card(training: TrainingSet, dimensions: list[Dimension], config: Config, *, uses_encoder: bool) -> Card:
    features = training.features
    encoder = features.method.encoder if uses_encoder else None
    settings = {"target": config.target, "balanced": config.balanced, "reliability": config.reliability}
    return Card(
        kind=config.model,
        dimensions=tuple(dimensions),
        rated_per=features.corpus.rated_per,
        trained_on=training.cohort,
        language=features.method.language,
        prompts=config.model == "default" and bool((features.stretches.clips.text != "").any()),
        encoder=encoder.id if encoder else None,
        measure_versions={part: version for part, version in VERSIONS.items() if encoder or part != "encoder"},
        settings=settings | {"seed": config.seed, "rules": [rule.name for rule in training.votes.rules]},
        written_by=__version__,
    )
