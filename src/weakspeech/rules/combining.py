"""All the votes as one weak label on the ratings' scale, with the rules weighed by the ratings."""

import numpy as np

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.rules.label_model import LabelModel
from weakspeech.rules.rule import SIGN, Higher
from weakspeech.rules.votes import VoteMatrix


def fit_label_model(
    votes: VoteMatrix, scale: Scale, ratings: np.ndarray, *, higher: Higher | None, units: np.ndarray, tasks: np.ndarray
) -> LabelModel:
    """A label model that weighs the rules anew in each task. The arrays have one row a stretch.

    ratings: as `Scale.encode` gives them. units: what each rating covers.
    higher: what a higher rating means. If that is not known it starts as "worse", which the ratings may overrule.
    """
    towards_worse = SIGN[higher or "worse"]
    directions = [1 if own.kind == "class" else towards_worse * SIGN[own.rule.higher] for own in votes.columns]
    is_unrated = np.isnan(ratings).all()
    if is_unrated and not any(directions):
        directions = [1] * len(directions)
    if not votes.names_classes and (scale.kind == "numeric" or is_unrated):
        return LabelModel(directions=directions).fit(votes.to_frame(), ratings, tasks, units=units)

    names = np.array([*scale.classes, None], dtype=object)[class_indices(scale, ratings)]
    model = LabelModel(scale.classes, ordered=scale.kind != "unordered", directions=directions)
    return model.fit(votes.to_frame(), names, tasks, units=units)


def class_indices(scale: Scale, ratings: np.ndarray) -> np.ndarray:
    """The class of each rating that `Scale.encode` gave, and -1 where there is none."""
    return scale.classify(ratings) if scale.cuts else np.nan_to_num(ratings, nan=-1).astype(int)
