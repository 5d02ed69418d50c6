"""One split: what its models are trained on, and how they are scored."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Unit
from weakspeech.devices import Compute
from weakspeech.evaluation.dataset import Dataset
from weakspeech.evaluation.ratings import RatedDimension, with_answers
from weakspeech.evaluation.scored import Scored
from weakspeech.features.features import Features
from weakspeech.pipeline.default.predictor import DefaultPredictor
from weakspeech.pipeline.model import Model
from weakspeech.pipeline.training_set import prepare
from weakspeech.rules.votes import VoteMatrix

REFERENCE_UNITS = 40  # enough to tell one fold's mean score from another's


class Fold:
    """Its masks have one row a clip of the dataset."""

    def __init__(self, dataset: Dataset, dimensions: list[RatedDimension], number: int) -> None:
        self.dataset, self.dimensions, self.number = dataset, dimensions, number
        self.is_held_out = dataset.folds == number
        self.is_tested = self.is_held_out & dataset.rated
        self.random = np.random.default_rng([dataset.config.seed, number])
        features = dataset.features.select(~self.is_held_out)
        self.corpus = replace(features.corpus, rated_per=dataset.trained_per)
        people = dataset.people[~self.is_held_out][features.clip]
        self.training = prepare(replace(features, corpus=self.corpus), dataset.config, people=people)

    @property
    def is_centred(self) -> bool:
        """Whether comparisons take out each fold's mean. A new site gets its scores as they are, offset and all."""
        return not self.dataset.has_test_set and not self.dataset.group

    def training_rows(self, dimension: RatedDimension) -> Scored:
        return dimension.training.take(dimension.training.fold != self.number)

    def test_rows(self, dimension: RatedDimension) -> Scored:
        tested = dimension.tested[self.dataset.corpus.rated_per]
        return tested.take(tested.fold == self.number)

    def score(self, models: Sequence[Model]) -> list[list[Scored]]:
        """For each model and each dimension, its answers to the held-out ratings."""
        per, compute = self.dataset.corpus.rated_per, self.dataset.config.compute
        is_scored = self.is_tested | self._is_reference
        scores = []
        for tables in estimates_of_each(models, self.dataset.features.select(is_scored), per, compute):
            answered = [self._answer(own, tables[own.name], is_scored, per) for own in self.dimensions]
            scores.append([self._held_out_rows(own) for own in answered])
        return scores

    def score_other_levels(self, model: Model) -> dict[Unit, list[Scored]]:
        """By the units that the ratings do not cover one to one. A unit's score is of its rated clips."""
        dataset = self.dataset
        scoring = model.score(dataset.features.select(self.is_tested), compute=dataset.config.compute)
        levels = {}
        for per in dataset.levels:
            if per != dataset.corpus.rated_per:
                tables = dict(zip((own.name for own in model.card.dimensions), scoring.estimates(per), strict=True))
                levels[per] = [self._answer(own, tables[own.name], self.is_tested, per) for own in self.dimensions]
        return levels

    def shuffled_votes(self) -> VoteMatrix:
        """Each speaker's votes, passed to another task by task. The rules agree with each other as before."""
        features = self.training.features
        speakers, tasks = features.units("speaker"), pd.factorize(features.tasks)[0]

        def in_random_order_of_speakers() -> np.ndarray:
            places = self.random.permutation(speakers.max() + 1)
            return np.lexsort([places[speakers], tasks])

        givers, takers = in_random_order_of_speakers(), in_random_order_of_speakers()
        return self.training.votes.take(givers[np.argsort(takers)])

    @cached_property
    def _is_reference(self) -> np.ndarray:
        """The clips on which each model's mean score is taken: the same in every fold, whatever their ratings."""
        units = self.dataset.units[self.dataset.corpus.rated_per]
        rated_units = np.unique(units[self.dataset.rated])
        chosen = np.random.default_rng(0).permutation(rated_units)[: REFERENCE_UNITS if self.is_centred else 0]
        return np.isin(units, chosen)

    def _answer(self, dimension: RatedDimension, table: pd.DataFrame, is_scored: np.ndarray, per: Unit) -> Scored:
        """`table` has a row for each unit of the clips that `is_scored` picks, in order of appearance."""
        units, tested = self.dataset.units[per], dimension.tested[per]
        blank = tested.take(is_scored[tested.clip])
        rows = pd.Index(pd.unique(units[is_scored])).get_indexer(units[blank.clip])
        return with_answers(blank, table, rows, dimension.scale)

    def _held_out_rows(self, scored: Scored) -> Scored:
        """Of answers that include the reference units', which give the fold's mean."""
        references = scored.ranking[self._is_reference[scored.clip]]
        if len(references):
            scored = scored.with_fold_mean(references.mean(axis=0))
        return scored.take(scored.fold == self.number)


def estimates_of_each(
    models: Sequence[Model], features: Features, per: Unit, compute: Compute
) -> list[dict[str, pd.DataFrame]]:
    """Each model's table for each of its dimensions.

    Standardising the features is nearly all the cost of scoring, and the default models of one training set do it
    alike. So they are scored as one model that has all their dimensions.
    """
    batches: dict[int, list[Model]] = defaultdict(list)
    for model in dict.fromkeys(models):
        shared = model.predictor.inputs if isinstance(model.predictor, DefaultPredictor) else model
        batches[id(shared)].append(model)

    tables = {}
    for batch in batches.values():
        estimates = iter(_as_one_model(batch).score(features, compute=compute).estimates(per))
        for model in batch:
            tables[model] = {dimension.name: next(estimates) for dimension in model.card.dimensions}
    return [tables[model] for model in models]


def _as_one_model(models: list[Model]) -> Model:
    first = models[0]
    predictors = [model.predictor for model in models if isinstance(model.predictor, DefaultPredictor)]
    if not predictors:
        return first
    dimensions = tuple(dimension for model in models for dimension in model.card.dimensions)
    readouts = tuple(readout for predictor in predictors for readout in predictor.readouts)
    card, predictor = replace(first.card, dimensions=dimensions), replace(predictors[0], readouts=readouts)
    return replace(first, card=card, predictor=predictor)
