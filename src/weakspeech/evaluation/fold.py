"""One split: what its models are trained on, and how they are scored."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Unit
from weakspeech.evaluation.dataset import Dataset
from weakspeech.evaluation.ratings import RatedDimension, with_answers
from weakspeech.evaluation.scored import Scored
from weakspeech.features.features import Features
from weakspeech.pipeline.model import Model
from weakspeech.pipeline.scoring import Scoring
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
        self.training = prepare(replace(features, corpus=self.corpus), dataset.config)

    @property
    def is_centred(self) -> bool:
        """Whether comparisons take out each fold's mean. A new site gets its scores as they are, offset and all."""
        return not self.dataset.has_test_set and not self.dataset.group

    def training_rows(self, dimension: RatedDimension) -> Scored:
        return dimension.training.take(dimension.training.fold != self.number)

    def test_rows(self, dimension: RatedDimension, per: Unit | None = None) -> Scored:
        tested = dimension.tested[per or self.dataset.corpus.rated_per]
        return tested.take(tested.fold == self.number)

    def score(self, model: Model) -> list[Scored]:
        """For each dimension, the model's answers to the held-out ratings."""
        per = self.dataset.corpus.rated_per
        tables = self._by_dimension(model, model.score(self._scored_features, compute=self.dataset.config.compute), per)
        scores = []
        for dimension in self.dimensions:
            table = tables[dimension.name].set_axis(pd.unique(self.dataset.units[per][self._is_scored]))
            scored = self._answer(self.test_rows(dimension), table, dimension, per)
            if self.is_centred:
                everyone = dimension.tested[per]
                references = self._answer(everyone.take(self._is_reference[everyone.clip]), table, dimension, per)
                scored = scored.with_fold_mean(references.ranking.sum(axis=0) / max(len(references), 1))
            scores.append(scored)
        return scores

    def score_levels(self, model: Model) -> dict[Unit, list[Scored]]:
        """The same, by clip, by visit and by speaker. A unit's score is of its rated clips."""
        dataset = self.dataset
        scoring = model.score(dataset.features.select(self.is_tested), compute=dataset.config.compute)
        levels: dict[Unit, list[Scored]] = {}
        for per in dataset.levels:
            if per == dataset.corpus.rated_per:
                levels[per] = self.score(model)
                continue
            units = pd.unique(dataset.units[per][self.is_tested])
            tables = self._by_dimension(model, scoring, per)
            levels[per] = [
                self._answer(self.test_rows(own, per), tables[own.name].set_axis(units), own, per)
                for own in self.dimensions
            ]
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

    @cached_property
    def _is_scored(self) -> np.ndarray:
        return self.is_tested | self._is_reference

    @cached_property
    def _scored_features(self) -> Features:
        return self.dataset.features.select(self._is_scored)

    def _by_dimension(self, model: Model, scoring: Scoring, per: Unit) -> dict[str, pd.DataFrame]:
        names = [dimension.name for dimension in model.card.dimensions]
        return dict(zip(names, scoring.estimates(per), strict=True))

    def _answer(self, blank: Scored, table: pd.DataFrame, dimension: RatedDimension, per: Unit) -> Scored:
        """`table` is indexed by the dataset's units."""
        return with_answers(blank, table.loc[self.dataset.units[per][blank.clip]], dimension.scale)
