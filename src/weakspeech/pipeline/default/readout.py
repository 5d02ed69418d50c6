"""From directions of the space to what a model file holds of one dimension."""

import numpy as np

from weakspeech.estimators.calibration import Calibration
from weakspeech.estimators.repeatability import fit_repeatability
from weakspeech.features.features import Features
from weakspeech.grouping import pool, renumber
from weakspeech.pipeline.default.design import Design
from weakspeech.pipeline.default.predictor import Readout
from weakspeech.pipeline.estimates import StretchScores
from weakspeech.priors import Priors

USUAL_SHARED_ERROR = 0.5
SHARED_ERROR_PRIOR = 40  # what that is worth, in pairs of one speaker's ratings


def build_readout(
    design: Design,
    features: Features,
    directions: np.ndarray,
    intercept: np.ndarray,
    calibration: Calibration,
    priors: Priors,
) -> Readout:
    """The latent value is `design.points @ directions + intercept`, where `directions` is (components, outputs)."""
    space, sizes = design.space, np.bincount(design.units)
    latent = stretch_scores(design, features, directions, intercept).values[:, 0]
    within_unit = latent - pool(latent, design.units)[design.units]
    tasks = renumber(features.tasks)
    sessions = features.units("visit") * (tasks.max() + 1) + tasks
    return Readout(
        weights=space.basis @ directions.astype(np.float32),
        intercept=intercept - design.centre @ directions,
        prompt_offsets=(space.prompt_effects @ directions).astype(np.float32),
        calibration=calibration,
        stretches_a_rating=float(1 / np.mean(1 / sizes)),
        stretch_variance=float(within_unit @ within_unit / max(len(latent) - len(sizes), 1)),
        shared_error=1.0,
        repeatability=fit_repeatability(latent, features.seconds, sessions, priors),
    )


def stretch_scores(design: Design, features: Features, directions: np.ndarray, intercept: np.ndarray) -> StretchScores:
    """What the finished model would make of the training stretches."""
    latent = design.space.without_prompts(directions) - design.centre @ directions + intercept
    return StretchScores(latent, design.space.novelty, features.seconds)


def shared_error(errors: np.ndarray, speakers: np.ndarray) -> float:
    """The correlation of errors within a speaker, drawn towards a half where few pairs show it."""
    sizes = np.bincount(speakers)
    pairs = sizes @ (sizes - 1)
    cross_products = (np.bincount(speakers, errors) ** 2).sum() - errors @ errors
    correlations = cross_products / np.mean(errors**2) + USUAL_SHARED_ERROR * SHARED_ERROR_PRIOR
    return float(np.clip(correlations / (pairs + SHARED_ERROR_PRIOR), 0.1, 1))
