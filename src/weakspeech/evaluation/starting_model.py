"""The model that `from_model` names, tested as it is. It learns nothing here, so it needs no folds."""

import numpy as np
import pandas as pd

from weakspeech.evaluation.dataset import Dataset
from weakspeech.evaluation.ratings import RatedDimension, with_answers
from weakspeech.evaluation.scored import Scored
from weakspeech.pipeline.adapted.fit import matching_dimensions, onto_local_scale
from weakspeech.pipeline.ratings import dimension_ratings


def starting_model_scores(dataset: Dataset, dimensions: list[RatedDimension]) -> dict[str, Scored]:
    """Its answers to the tested ratings of each dimension that it scores, converted to the local scale."""
    config, features, per = dataset.config, dataset.features, dataset.corpus.rated_per
    model = config.from_model
    if model is None:
        return {}
    tables = model.score(features, compute=config.compute).estimates(per)
    ratings = {own.dimension: own for own in dimension_ratings(dataset.corpus, features.clip, config)}
    places = dict(zip(ratings, matching_dimensions(model.card, list(ratings)), strict=True))

    scores = {}
    for dimension in dimensions:
        place = places[dimension.name]
        if place is None:
            continue
        offset, slope = onto_local_scale(model.card.dimensions[place], ratings[dimension.name])
        converted = offset + slope * tables[place][["score", "lower", "upper"]].astype(float)
        lower, upper = np.sort(converted[["lower", "upper"]], axis=1).T  # a reversed scale swaps them
        table = pd.DataFrame({"score": converted.score, "lower": lower, "upper": upper})
        tested = dimension.tested[per]
        scores[dimension.name] = with_answers(tested, table, dataset.units[per][tested.clip], dimension.scale)
    return scores
