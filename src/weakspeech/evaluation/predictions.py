"""The table that `evaluate` writes: `predict`'s own, with each row by a model that never heard its speaker."""

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Unit
from weakspeech.evaluation.fold import Fold
from weakspeech.evaluation.ratings import RatedDimension
from weakspeech.pipeline.model import Model


def fold_predictions(fold: Fold, model: Model, per: Unit | None) -> pd.DataFrame:
    """Of the held-out units, indexed by their numbers in the whole dataset.

    With `per`, each row also has its rating and its fold, so that the figures can be computed again from the table.
    """
    dataset = fold.dataset
    units = dataset.units[per or "clip"]
    has_rating = np.isin(units, units[dataset.rated])
    is_included = fold.is_held_out & (dataset.corpus.rated | ~has_rating)  # a rated unit's score is of its rated clips
    table = model.score(dataset.features.select(is_included), compute=dataset.config.compute).table(per or "clip")
    names = [dimension.name for dimension in model.card.dimensions]
    table = table.set_axis(np.repeat(pd.unique(units[is_included]), len(names)))
    if per is None:
        return table

    ratings = {dimension.name: _ratings(dimension, units, per) for dimension in fold.dimensions}
    row_dimensions = np.resize(names, len(table))
    rating = [ratings.get(name, {}).get(unit, np.nan) for unit, name in zip(table.index, row_dimensions, strict=True)]
    table = table.rename(columns={"rating": "input_rating", "fold": "input_fold"})
    return table.assign(rating=rating, fold=fold.number + 1)


def join_predictions(tables: list[pd.DataFrame], dimensions: list[RatedDimension]) -> pd.DataFrame:
    """In the corpus's order."""
    classes = [name for dimension in dimensions for name in dimension.trained_scale.classes]
    chances = list(dict.fromkeys(f"p_{name}" for name in classes))
    filled = [_with_every_class(table, dimensions) for table in tables]
    # A speaker's row keeps only the input's columns that are steady, which must hold in every fold.
    table = pd.concat(filled, join="inner").sort_index(kind="stable").reset_index(drop=True)
    after_chances = list(table.columns[table.columns.get_loc("reliability") :].drop(chances, errors="ignore"))
    return table[[*table.columns.drop([*chances, *after_chances]), *chances, *after_chances]]


def _with_every_class(table: pd.DataFrame, dimensions: list[RatedDimension]) -> pd.DataFrame:
    """A class that a fold's training speakers lacked has probability 0."""
    for dimension in dimensions:
        is_scored = table.reliability.notna()
        if len(dimensions) > 1:
            is_scored &= table.dimension == dimension.name
        missing = [f"p_{name}" for name in dimension.trained_scale.classes if f"p_{name}" not in table]
        table = table.assign(**dict.fromkeys(missing, np.where(is_scored, 0.0, np.nan)))
    return table


def _ratings(dimension: RatedDimension, units: np.ndarray, per: Unit) -> dict[int, float | str]:
    """By unit: a number, or a class's name. The mean of several ordered classes is named by the nearest."""
    tested = dimension.tested.get(per, dimension.tested["speaker"])  # without visits, they are the speakers
    names = np.array(dimension.scale.classes, dtype=object)
    ratings = tested.rating if dimension.scale.kind == "numeric" else names[tested.rated_class]
    return dict(zip(units[tested.clip].tolist(), ratings, strict=True))
