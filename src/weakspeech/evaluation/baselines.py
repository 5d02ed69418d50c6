"""The baselines that do not go through `train`: the majority, the rules alone and a linear probe."""

from dataclasses import dataclass, replace

import numpy as np

from weakspeech.corpus.corpus import Unit
from weakspeech.estimators.projection import principal_components
from weakspeech.evaluation.dataset import Dataset
from weakspeech.evaluation.fold import Fold
from weakspeech.evaluation.linear import ridge_answers, standardised
from weakspeech.evaluation.ratings import RatedDimension
from weakspeech.evaluation.scored import Scored
from weakspeech.measures import acoustics
from weakspeech.pipeline.card import Card
from weakspeech.rules.builtin import TARGETS, is_built_in
from weakspeech.rules.rule import SIGN, Higher
from weakspeech.rules.votes import VoteMatrix
from weakspeech.rules.weak_labels import WeakLabel, weak_labels

REFERENCE_STRETCHES = 4000  # more would not move a mean or a standard deviation
TASK_STRETCHES = 10  # a task with fewer training stretches has no statistics of its own
MOST_COMPONENTS = 256  # the penalty leaves little of any further ones


@dataclass(frozen=True, eq=False)
class UnitFeatures:
    """One row for each of the dataset's units, at the level of the training ratings and of the tested ones."""

    dataset: Dataset
    by_level: dict[Unit, np.ndarray]

    @classmethod
    def pool(cls, dataset: Dataset, by_stretch: np.ndarray) -> "UnitFeatures":
        levels = {dataset.trained_per, dataset.corpus.rated_per}
        return cls(dataset, {per: dataset.unit_means(by_stretch, per) for per in levels})

    def of_training(self, clips: np.ndarray) -> np.ndarray:
        return self._of(clips, self.dataset.trained_per)

    def of_test(self, clips: np.ndarray) -> np.ndarray:
        return self._of(clips, self.dataset.corpus.rated_per)

    def _of(self, clips: np.ndarray, per: Unit) -> np.ndarray:
        return self.by_level[per][self.dataset.units[per][clips]]


def family_scores(dataset: Dataset, votes: VoteMatrix) -> list[WeakLabel]:
    """Each family's weak label on every stretch: of all families, or of the target's and the user's own."""
    target = dataset.config.target
    labels = weak_labels(votes, dataset.features.tasks, is_rated=False)
    return [own for own in labels if not target or own.family in TARGETS[target] or not is_built_in(own.rules[0])]


def simple_baselines(fold: Fold, card: Card, families: list[WeakLabel]) -> dict[str, list[Scored]]:
    """Each baseline's answers, for each dimension."""
    found = {"majority": [majority(fold, own) for own in fold.dimensions]}
    if families:
        higher = {own.name: own.higher for own in card.dimensions}
        found["rules_only"] = [rules_only(fold, own, families, higher[own.name]) for own in fold.dimensions]
    features = probe_features(fold)
    found["linear_probe"] = [_linear(fold, own, features) for own in fold.dimensions]
    return found


def majority(fold: Fold, dimension: RatedDimension) -> Scored:
    """One class in every fold: a majority that flips with the speaker left out would score below chance."""
    test = fold.test_rows(dimension)
    commonest = np.bincount(dimension.training.rated_class).argmax()
    mean = np.nan if dimension.scale.kind == "unordered" else fold.training_rows(dimension).rating.mean()
    return replace(test, score=np.full(len(test), mean), predicted_class=np.full(len(test), commonest))


def rules_only(fold: Fold, dimension: RatedDimension, families: list[WeakLabel], higher: Higher | None) -> Scored:
    """The mean of the families' weak labels, which are fitted with no rating. Ratings only put it on their scale.

    Unordered classes have no scale, so there the ratings say which class goes with which weak labels.
    """
    dataset = fold.dataset
    signs = [SIGN[higher or "worse"] if family.sense == "worse" else 1 for family in families]
    scores = np.column_stack([family.values for family in families]) * signs
    scores = standardised(scores, scores[~fold.is_held_out[dataset.features.clip]])
    if dimension.scale.kind == "unordered":
        return _linear(fold, dimension, UnitFeatures.pool(dataset, scores))
    mean = UnitFeatures.pool(dataset, scores.mean(axis=1, keepdims=True))
    answered = _linear(fold, dimension, mean)
    return replace(answered, ranking=mean.of_test(answered.clip)).with_fold_mean(np.zeros(1))


def probe_features(fold: Fold) -> UnitFeatures:
    """The embedding or, with no encoder, the acoustic measures: standardised by task, as principal components."""
    dataset, features = fold.dataset, fold.dataset.features
    raw = features.measures.embedding
    if not raw.size:
        raw = features.measures.table[list(acoustics.NAMES)].to_numpy()
    is_training, is_rated = ~fold.is_held_out[features.clip], dataset.rated[features.clip]
    tasks, counts = np.unique(features.tasks[is_training], return_counts=True)
    common_tasks = tasks[counts >= TASK_STRETCHES]

    standard = np.zeros(raw.shape, np.float32)

    def standardise(rows: np.ndarray, reference: np.ndarray) -> None:
        if rows.any():
            sample = np.flatnonzero(reference)[:: reference.sum() // REFERENCE_STRETCHES + 1]
            standard[rows] = standardised(raw[rows].astype(np.float32), raw[sample].astype(np.float32))

    for task in common_tasks:
        standardise(is_rated & (features.tasks == task), is_training & (features.tasks == task))
    standardise(is_rated & ~np.isin(features.tasks, common_tasks), is_training)

    pooled = UnitFeatures.pool(dataset, standard)
    training_units = np.unique(dataset.units[dataset.trained_per][dataset.rated & ~fold.is_held_out])
    training = pooled.by_level[dataset.trained_per][training_units]
    basis, _ = principal_components(training, MOST_COMPONENTS)
    return UnitFeatures(dataset, {per: values @ basis for per, values in pooled.by_level.items()})


def _linear(fold: Fold, dimension: RatedDimension, features: UnitFeatures) -> Scored:
    training, test = fold.training_rows(dimension), fold.test_rows(dimension)
    training_features, test_features = features.of_training(training.clip), features.of_test(test.clip)
    answered = ridge_answers(training, training_features, test, test_features, dimension.scale)
    if fold.dataset.config.balanced and dimension.trained_scale.cuts:  # its classes weigh as the model's do
        named_scale = replace(dimension.scale, kind="ordered", cuts=())
        in_classes = replace(training, target=training.rated_class[:, None].astype(float))
        by_class = ridge_answers(in_classes, training_features, test, test_features, named_scale)
        answered = replace(answered, predicted_class=by_class.predicted_class)
    return answered if fold.is_centred else answered.with_fold_mean(np.zeros(1))
