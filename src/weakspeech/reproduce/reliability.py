"""The reliability-aware paper's table, on unseen speakers, with two extensions of its model."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.preprocessing import StandardScaler

from weakspeech.corpus.ratings.scale import Scale, find_scale
from weakspeech.corpus.read import Data, as_corpus
from weakspeech.corpus.wording import count
from weakspeech.errors import InputError
from weakspeech.estimators.reliability.classifier import ReliabilityAwareClassifier
from weakspeech.evaluation.splits import assign_folds
from weakspeech.features.acoustics import PAPER_FAMILIES
from weakspeech.features.workers import LOCAL, Compute
from weakspeech.pipeline.papers.class_weights import unit_weights
from weakspeech.pipeline.papers.reliability import FEATURES, filled, typical_values
from weakspeech.progress import progress
from weakspeech.reproduce.clips import check_rated, measured_clips
from weakspeech.reproduce.plots import draw_reliability
from weakspeech.reproduce.results import Reproduction, resumed

FOLDS = 5
QUICK_FOLDS = 2
FEATURE_SETS = {
    **{name.replace("_", " "): PAPER_FAMILIES[name] for name in ("voice_quality", "prosody", "pronunciation")},
    "feature fusion": FEATURES,
}
# The classifier's options. The last two are the extensions, and the last needs all the families.
MODELS: dict[str, dict[str, Any] | None] = {
    "logistic regression": None,
    "reliability by input": {"gate": "linear"},
    "constant reliability": {"gate": "constant"},
    "non-linear gate": {"gate": "nonlinear", "max_iter": 10_000},
    "family experts": {"families": [[FEATURES.index(name) for name in own] for own in PAPER_FAMILIES.values()]},
}


def reproduce_reliability(
    corpus: Data,
    *,
    classes: Sequence[str] = (),
    cuts: Sequence[float] = (),
    quick: bool = False,
    seed: int = 0,
    compute: Compute = LOCAL,
) -> Reproduction:
    """Cross-validate each model on each feature family and on all three, in five folds of speakers.

    quick: two folds, and one start of each fit.
    """
    corpus = as_corpus(corpus)
    scale = find_scale(corpus, classes, cuts)
    check_rated(corpus, scale)
    clips = measured_clips(corpus.select(corpus.clips.label.notna().to_numpy()), scale, compute)
    labels, weights = clips.label.to_numpy(), unit_weights(clips.unit.to_numpy())
    _check_classes(clips, scale, corpus.name)
    folds = assign_folds(
        clips.person.to_numpy(), labels, Scale("ordered", scale.classes), seed, QUICK_FOLDS if quick else FOLDS
    )
    cells = [(own, model) for own in FEATURE_SETS for model in MODELS]
    cells = [(own, model) for own, model in cells if model != "family experts" or FEATURE_SETS[own] == FEATURES]
    rows = []
    with progress("Fitting", len(cells)) as advance:
        for features, model in cells:
            values, options = clips[list(FEATURE_SETS[features])].to_numpy(float), MODELS[model]
            options = options and options | {"random_state": seed} | ({"n_init": 1} if quick else {})
            inputs = values, labels, weights, folds, options
            predicted, rho = resumed(inputs, partial(_cross_validate, *inputs))
            rows.append(
                {
                    "features": features,
                    "model": model,
                    "accuracy": np.average(predicted == labels, weights=weights),
                    "balanced_accuracy": recall_score(labels, predicted, average="macro", sample_weight=weights),
                    "mean_reliability": np.average(rho, weights=weights),
                }
            )
            advance(1)
    notes = _notes(clips, weights, scale, folds.max() + 1, seed, quick=quick)
    return Reproduction(pd.DataFrame(rows), tuple(notes), draw_reliability)


def _check_classes(clips: pd.DataFrame, scale: Scale, name: str) -> None:
    for index, own in enumerate(scale.classes):
        if (speakers := clips.person[clips.label == index].nunique()) < 2:
            raise InputError(
                f'{name}: class "{own}" has {count(speakers, "rated speaker")} with usable clips of their own. Testing '
                "on unseen speakers needs at least 2. Rate another speaker, or merge classes with `cuts=`."
            )


def _cross_validate(
    values: np.ndarray, labels: np.ndarray, weights: np.ndarray, folds: np.ndarray, options: dict[str, Any] | None
) -> np.ndarray:
    """(2, clips): each clip's class and rho, from a fit without its fold. Logistic regression has no rho."""
    found = np.full((2, len(labels)), np.nan)
    for held in (folds == fold for fold in np.unique(folds)):
        x = filled(values, typical_values(values[~held]))
        x = StandardScaler().fit(x[~held], sample_weight=weights[~held]).transform(x)
        model = ReliabilityAwareClassifier(**options) if options else LogisticRegression(max_iter=1000)
        found[0, held] = model.fit(x[~held], labels[~held], weights[~held]).predict(x[held])
        if options:
            found[1, held] = model.predict_reliability(x[held])
    return found


def _notes(
    clips: pd.DataFrame, weights: np.ndarray, scale: Scale, folds: int, seed: int, *, quick: bool
) -> Iterator[str]:
    shares = np.bincount(clips.label, weights) / weights.sum()
    yield (
        f"{count(clips.unit.nunique(), 'rating')} of {count(clips.speaker.nunique(), 'speaker')}, on "
        f"{count(len(clips), 'clip')}. Classes: {', '.join(scale.classes)}. {folds} folds of speakers, seed {seed}."
    )
    yield (
        "Each clip is classified alone, and the clips of one rating together count once. Always answering "
        f'"{scale.classes[shares.argmax()]}" has an accuracy of {shares.max():.3f}.'
    )
    yield "The non-linear gate and the family experts are extensions, which the paper does not have."
    if quick:
        yield "This was a quick run, with fewer folds and starts than the full one."
