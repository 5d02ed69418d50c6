"""Training either paper's classifier on a corpus."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError
from weakspeech.pipeline.card import Dimension
from weakspeech.pipeline.config import Config
from weakspeech.pipeline.estimates import Predictor
from weakspeech.pipeline.papers.class_weights import ClassWeights, class_weights, needs_class_rules, require_classes
from weakspeech.pipeline.papers.cnn import fit_cnn
from weakspeech.pipeline.papers.reliability import fit_reliability
from weakspeech.pipeline.ratings import Ratings, voting_scale
from weakspeech.pipeline.training_set import TrainingSet
from weakspeech.rules.builtin import is_built_in


def check_classifier(corpus: Corpus, config: Config) -> None:
    if len(corpus.dimensions) > 1:
        raise InputError(
            f'`model="{config.model}"` learns one dimension, and {corpus.name} has {quoted(corpus.dimensions)}. '
            "Choose one with `dimensions=`, or use the default model."
        )
    require_classes(corpus, voting_scale(corpus, config), f'`model="{config.model}"`')
    if not corpus.rated.any() and all(map(is_built_in, config.rules)):
        raise needs_class_rules(corpus, config)


def classifier_config(corpus: Corpus, config: Config) -> Config:
    """Only rules use the encoder, and only unrated clips use rules. So it may be that neither is needed."""
    return replace(config, alpha=0.0, encoder="none") if not config.rules_in_use or corpus.rated.all() else config


def fit_classifier(
    training: TrainingSet, ratings: Sequence[Ratings], dimension: Dimension, config: Config
) -> tuple[Dimension, Predictor]:
    unrated = Ratings(dimension.name, dimension.scale, np.full(len(training.units), np.nan), None, None)
    weights = class_weights(training, ratings[0] if ratings else unrated, dimension.higher, config)
    # A model of one class says that it does not know.
    dimension = replace(dimension, alpha=weights.alpha, knows=bool(weights.has_label.sum() > 1))
    return dimension, _fit(training, weights, config)


def _fit(training: TrainingSet, weights: ClassWeights, config: Config) -> Predictor:
    labels = weights.trusted, weights.weak, weights.alpha, weights.edges
    if config.model == "cnn":
        return fit_cnn(training.features, *labels, seed=config.seed, compute=config.compute)
    return fit_reliability(training.features, *labels, seed=config.seed)
