"""The default model where there is no rating."""

from dataclasses import replace

import numpy as np

from weakspeech.errors import InputError
from weakspeech.estimators.calibration import Calibration
from weakspeech.features.features import Features
from weakspeech.pipeline.default.design import Design
from weakspeech.pipeline.default.fit import DimensionFit
from weakspeech.pipeline.default.readout import build_readout
from weakspeech.priors import Priors
from weakspeech.rules.label_model import LabelModel
from weakspeech.rules.rule import SIGN, Higher
from weakspeech.rules.votes import VoteMatrix

LEAST_CLASS_VARIANCE = 0.01


def fit_unrated(design: Design, features: Features, votes: VoteMatrix, higher: Higher, priors: Priors) -> DimensionFit:
    """The mean of the weak scores, in standard deviations. `higher` is what a higher score is to mean."""
    labels, scale = design.weak.labels, votes.scale
    if not labels:
        raise InputError(
            f"{features.corpus.name} has no ratings, and no rule for what is to be learned tells its clips apart. "
            "Rate some recordings, choose another `target=`, or add rules with `rules=`."
        )
    signs = np.array([SIGN[higher] if label.sense == "worse" else 1 for label in labels])
    if scale.kind == "unordered":
        mixture = np.array(
            [[label.only_for == place for place in range(len(scale.classes))] for label in labels], float
        )
    else:
        mixture = signs[:, None] * 1.0
    directions = design.weak.weights @ mixture
    directions /= (design.points @ directions).std(axis=0).clip(1e-9)

    calibration = Calibration()
    if scale.classes:
        latent = design.space.without_prompts(directions) - design.centre @ directions
        calibration = _place_classes(calibration, latent, votes, features.tasks)
    readout = build_readout(design, features, directions, np.zeros(mixture.shape[1]), calibration, priors)
    blank = np.full(len(design.points), np.nan)
    return DimensionFit(readout, signs / len(labels), None, None, blank, blank, blank)


def _place_classes(calibration: Calibration, latent: np.ndarray, votes: VoteMatrix, tasks: np.ndarray) -> Calibration:
    """Place each class where the stretches lie that the rules give it."""
    if not votes.names_classes:
        raise InputError("With no ratings, `classes=` needs a rule that votes for them. Add one, or leave it out.")
    cells = np.column_stack([column.values for column in votes.columns if column.kind == "class"])
    model = LabelModel(votes.scale.classes, ordered=votes.scale.kind != "unordered").fit(cells, groups=tasks)
    chances = model.predict_proba(cells, tasks)
    support = chances - chances.min(axis=0) + 1e-9  # what the votes add to each class, beyond its prior

    codes = support.T @ latent / support.sum(axis=0)[:, None]
    squared_distances = ((latent[:, None] - codes) ** 2).mean(axis=2)
    variance = np.average(squared_distances, weights=support) + LEAST_CLASS_VARIANCE
    return replace(calibration, codes=codes, error=np.array([np.log(variance) / 2, 0, 0]))
