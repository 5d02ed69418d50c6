"""What fitting the default model gives, with or without labels."""

from dataclasses import dataclass

import numpy as np

from weakspeech.grouping import pool
from weakspeech.pipeline.default.design import Design
from weakspeech.pipeline.default.head import Head
from weakspeech.pipeline.default.predictor import DefaultPredictor
from weakspeech.pipeline.study import Study


@dataclass(frozen=True, eq=False)
class Outcome:
    predictor: DefaultPredictor
    alpha: float | None
    family_weights: dict[str, float]
    explained: float | None  # the share of the labels' variance explained on unseen speakers
    gamma: np.ndarray  # for each of the study's units; NaN where unrated
    expected: np.ndarray  # for each unit, the rating or class index expected without its speaker


def plain_head(study: Study) -> Head:
    low, middle, high = np.quantile(study.audition.space.novelty, [0.16, 0.5, 0.84])
    # A small cohort shows only part of what is usual.
    spread = max((high - low) / 2, 0.2) * (1 + 5 / (study.corpus.units("speaker").max() + 1))
    return Head(
        centre=0.0,
        unit=1.0,
        bounds=np.array([-np.inf, np.inf]),
        link=np.array([0.0, 1.0, 0.0]),
        noise=np.zeros(3),
        reach=0.0,
        codes=np.empty((0, 1)),
        cuts=np.empty(0),
        class_weights=np.ones(len(study.scale.classes)),
        usual_novelty=np.array([middle, spread]).round(2),
    )


def as_predictor(
    study: Study, plan: Design, directions: np.ndarray, intercept: np.ndarray, head: Head
) -> DefaultPredictor:
    space, sizes = study.audition.space, np.bincount(study.units)
    latent = space.points @ directions[:, 0].astype(np.float32)
    apart = latent - pool(latent, study.units)[study.units]
    within = (apart**2).sum(dtype=float) / max(len(latent) - len(sizes), 1)
    weights = space.basis @ directions.astype(np.float32)
    intercept = intercept - plan.centre @ directions
    return DefaultPredictor(
        space.standardiser, space.filler, weights, intercept, head, 1 / (1 / sizes).mean(), within, 1.0
    )
