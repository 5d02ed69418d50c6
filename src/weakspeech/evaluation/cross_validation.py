"""Cross-validation. Every model comes from the two steps of `train`, on data that lacks the held-out speakers."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Unit
from weakspeech.evaluation import baselines, learning_curve
from weakspeech.evaluation.dataset import Dataset
from weakspeech.evaluation.fold import Fold
from weakspeech.evaluation.predictions import fold_predictions, join_predictions
from weakspeech.evaluation.ratings import RatedDimension
from weakspeech.evaluation.scored import Scored
from weakspeech.evaluation.starting_model import starting_model_scores
from weakspeech.pipeline.card import Card
from weakspeech.pipeline.model import Model
from weakspeech.pipeline.train import fit
from weakspeech.pipeline.training_set import prepare, with_votes
from weakspeech.progress import progress
from weakspeech.rules.votes import VoteMatrix

ALPHAS = (0.1, 1.0, 10.0)  # a hundredfold range about equal weight
LEAST_UNRATED = 0.05  # of the clips. Fewer cannot show a gain, and testing for one repeats all the label-free work.


class CurvePoint(NamedTuple):
    ratings: int
    is_the_model: bool  # or else its reference: the same model without rules, or without a model to start from


# What the model is compared with: a baseline's name, a point of the learning curve, or a fixed alpha.
Variant = str | CurvePoint | float


@dataclass(frozen=True, eq=False)
class HeldOutScores:
    """Of one dimension, pooled over the folds."""

    levels: dict[Unit, Scored]  # the model's
    variants: dict[Variant, Scored]  # each with one row a rating


@dataclass(frozen=True, eq=False)
class CrossValidation:
    scores: dict[str, HeldOutScores]  # by dimension
    predictions: pd.DataFrame
    cards: list[Card]  # of each tested fold's model


def cross_validate(
    dataset: Dataset, dimensions: list[RatedDimension], votes: VoteMatrix, *, curves: bool, per: Unit | None
) -> CrossValidation:
    """`votes` are those on every stretch, for the baseline of the rules alone. `per` is the predictions' unit."""
    numbers = np.unique(dataset.folds[dataset.is_ever_held_out])
    sizes = learning_curve.choose_sizes(dataset, dimensions) if curves else []
    family_scores = baselines.family_scores(dataset, votes)
    by_level: dict[Unit, list[list[Scored]]] = defaultdict(list)  # by fold, then by dimension
    by_variant: dict[Variant, list[list[Scored]]] = defaultdict(list)
    predictions, cards = [], []
    with progress("Testing", len(numbers)) as advance:
        for number in numbers:
            fold = Fold(dataset, dimensions, number)
            model = fit(fold.training, fold.corpus, dataset.config)
            predictions.append(fold_predictions(fold, model, per))
            if fold.is_tested.any():
                cards.append(model.card)
                others = dict(_variants(fold, model, sizes, has_rules=bool(votes.columns), sweep=curves))
                own_scores, *other_scores = fold.score([model, *others.values()])
                for level, scored in {dataset.corpus.rated_per: own_scores, **fold.score_other_levels(model)}.items():
                    by_level[level].append(scored)
                simple = baselines.simple_baselines(fold, model.card, family_scores)
                for variant, scored in [*zip(others, other_scores, strict=True), *simple.items()]:
                    by_variant[variant].append(scored)
            advance(1)

    unadapted = starting_model_scores(dataset, dimensions)
    scores = {}
    for place, dimension in enumerate(dimensions):
        levels = {level: Scored.join([own[place] for own in by_level[level]]) for level in dataset.levels}
        variants = {key: Scored.join([own[place] for own in folds]) for key, folds in by_variant.items()}
        if dimension.name in unadapted:
            variants["as_it_is"] = unadapted[dimension.name]
        scores[dimension.name] = HeldOutScores(levels, variants)
    return CrossValidation(scores, join_predictions(predictions, dimensions), cards)


def _variants(
    fold: Fold, model: Model, sizes: list[int], *, has_rules: bool, sweep: bool
) -> Iterator[tuple[Variant, Model]]:
    """The other models of one fold. All but one share the fold's label-free work."""
    config, training = fold.dataset.config, fold.training
    if config.from_model:
        yield from _adaptation_variants(fold, sizes)
        return

    no_rules = replace(config, alpha=0)
    without_votes = with_votes(training, replace(training.votes, columns=()), config)
    if has_rules:
        yield "trusted_only", fit(without_votes, fold.corpus, no_rules)
        yield "shuffled_weak", fit(with_votes(training, fold.shuffled_votes(), config), fold.corpus, config)
    if has_rules and fold.dataset.unrated_training_clips >= LEAST_UNRATED * fold.dataset.is_ever_trained_on.sum():
        yield "rated_audio_only", _without_unrated_audio(fold, model)
    if has_rules and sweep and len(fold.dimensions) == 1:
        for alpha in ALPHAS:
            yield alpha, fit(training, fold.corpus, replace(config, alpha=alpha))

    for size, fewer in zip(sizes, learning_curve.with_fewer_ratings(fold, sizes), strict=True):
        yield CurvePoint(size, True), fit(training, fewer, config)
        if has_rules:
            yield CurvePoint(size, False), fit(without_votes, fewer, no_rules)


def _adaptation_variants(fold: Fold, sizes: list[int]) -> Iterator[tuple[Variant, Model]]:
    config = fold.dataset.config
    from_nothing = replace(config, from_model=None)
    yield "from_nothing", fit(fold.training, fold.corpus, from_nothing)
    for size, fewer in zip(sizes, learning_curve.with_fewer_ratings(fold, sizes), strict=True):
        yield CurvePoint(size, True), fit(fold.training, fewer, config)
        yield CurvePoint(size, False), fit(fold.training, fewer, from_nothing)


def _without_unrated_audio(fold: Fold, model: Model) -> Model:
    if fold.corpus.rated.all():  # the only unrated clips are held out
        return model
    rated = fold.training.features.select(fold.corpus.rated)
    return fit(prepare(rated, fold.dataset.config), rated.corpus, fold.dataset.config)
