"""Which ratings each point of the learning curve trains on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.evaluation.dataset import Dataset
from weakspeech.evaluation.fold import Fold
from weakspeech.evaluation.ratings import RatedDimension
from weakspeech.pipeline.ratings import rated_dimensions

MOST_POINTS = 4  # each costs two fits a fold
FEWEST_RATINGS = 4


def training_ratings(dataset: Dataset) -> list[int]:
    """How many rated units each tested fold trains on."""
    units = dataset.units[dataset.trained_per]
    tested_folds = np.unique(dataset.folds[dataset.rated & dataset.is_ever_held_out])
    return [len(np.unique(units[dataset.rated & (dataset.folds != number)])) for number in tested_folds]


def choose_sizes(dataset: Dataset, dimensions: list[RatedDimension]) -> list[int]:
    """From a handful of ratings to half of what a fold trains on, each at least twice the last."""
    available = min(training_ratings(dataset))
    fewest = max(FEWEST_RATINGS, *(len(dimension.trained_scale.classes) for dimension in dimensions))
    if available <= fewest:
        return []
    most = max(available // 2, fewest)
    doublings = int(np.log2(most / fewest))
    sizes = np.geomspace(most, fewest, min(MOST_POINTS, doublings + 1))
    return sorted({round(size) for size in sizes.tolist()})


def with_fewer_ratings(fold: Fold, sizes: list[int]) -> Iterator[Corpus]:
    """Nested random samples of the ratings. Each has every class, or two different numbers, of each dimension."""
    is_training = ~fold.is_held_out
    units = fold.dataset.units[fold.dataset.trained_per][is_training]
    labels = fold.corpus.labels[rated_dimensions(fold.corpus)]
    encoded = {own.name: own.labels[is_training] for own in fold.dimensions}
    labels = labels.assign(**encoded)[fold.dataset.rated[is_training]]
    shuffled = labels.groupby(units[labels.index]).first().sample(frac=1, random_state=fold.random)

    in_classes = {own.name for own in fold.dimensions if own.scale.kind != "numeric"}
    needed: list[int] = []
    for name in shuffled:
        first_of_each_value = shuffled[name].dropna().drop_duplicates().index
        needed.extend(first_of_each_value if name in in_classes else first_of_each_value[:2])
    order = pd.unique(np.concatenate([needed, shuffled.index]))
    for size in sizes:
        yield fold.corpus.keep_ratings(np.isin(units, order[: max(size, len(set(needed)))]))
