"""The reliability-aware paper's table, on unseen speakers, with two extensions of its model."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.preprocessing import StandardScaler

from weakspeech.corpus.ratings.scale import Scale, find_scale
from weakspeech.corpus.read import Data, as_corpus
from weakspeech.corpus.wording import count
from weakspeech.devices import LOCAL, Compute
from weakspeech.errors import InputError
from weakspeech.estimators.cross_validation import cross_val_predict
from weakspeech.estimators.reliability.classifier import ReliabilityAwareClassifier
from weakspeech.evaluation.splits import assign_folds
from weakspeech.measures.acoustics import PAPER_FAMILIES
from weakspeech.pipeline.papers.class_weights import unit_weights
from weakspeech.pipeline.papers.reliability import FEATURES, filled, typical_values
from weakspeech.progress import progress
from weakspeech.reproduce.clips import (
    measured_clips,
    require_classes_and_speakers,
    require_one_rated_dimension,
    stretch_notes,
)
from weakspeech.reproduce.plots import draw_reliability
from weakspeech.reproduce.results import Reproduction, cached_run

FOLDS = 5
QUICK_FOLDS = 2
FUSION = "feature fusion"
FEATURE_SETS = {
    "voice quality": PAPER_FAMILIES["voice_quality"],
    "prosody": PAPER_FAMILIES["prosody"],
    "pronunciation": PAPER_FAMILIES["pronunciation"],
    FUSION: FEATURES,
}
BASELINE = "logistic regression"
FAMILY_EXPERTS = "family experts"
FAMILY_COLUMNS = [[FEATURES.index(name) for name in family] for family in PAPER_FAMILIES.values()]
# The options of `ReliabilityAwareClassifier`. The last two are the extensions.
MODELS: dict[str, dict[str, Any]] = {
    "reliability by input": {"gate": "linear"},
    "constant reliability": {"gate": "constant"},
    "non-linear gate": {"gate": "nonlinear", "max_iter": 10_000},  # its hidden layer converges slowly
    FAMILY_EXPERTS: {"families": FAMILY_COLUMNS},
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
    require_one_rated_dimension(corpus)
    scale = find_scale(corpus, classes, cuts)
    require_classes_and_speakers(corpus, scale)
    clips = measured_clips(corpus.select(corpus.rated), scale, compute)
    _require_two_speakers_a_class(clips, scale, corpus.name)

    labels = clips.label.to_numpy()
    weights = unit_weights(clips.unit.to_numpy())
    by_class = Scale("ordered", scale.classes)  # the labels are class indices by now, whatever the ratings were
    folds = assign_folds(clips.person.to_numpy(), labels, by_class, seed, QUICK_FOLDS if quick else FOLDS)

    experiments = [
        (feature_set, model)
        for feature_set, model in product(FEATURE_SETS, [BASELINE, *MODELS])
        if model != FAMILY_EXPERTS or feature_set == FUSION  # one family leaves the gate no choice of expert
    ]
    rows = []
    with progress("Fitting", len(experiments)) as advance:
        for feature_set, model in experiments:
            values = clips[list(FEATURE_SETS[feature_set])].to_numpy(float)
            inputs = values, labels, weights, folds, _classifier_options(model, seed, quick=quick)
            predicted, rho = cached_run(inputs, partial(_cross_validate, *inputs)).T
            rows.append(
                {
                    "features": feature_set,
                    "model": model,
                    "accuracy": accuracy_score(labels, predicted, sample_weight=weights),
                    "balanced_accuracy": balanced_accuracy_score(labels, predicted, sample_weight=weights),
                    "mean_reliability": np.average(rho, weights=weights),
                }
            )
            advance(1)
    notes = _notes(clips, weights, scale, folds.max() + 1, seed, quick=quick)
    return Reproduction(pd.DataFrame(rows), tuple(notes), draw_reliability)


def _require_two_speakers_a_class(clips: pd.DataFrame, scale: Scale, corpus_name: str) -> None:
    for index, name in enumerate(scale.classes):
        speakers = clips.person[clips.label == index].nunique()
        if speakers < 2:
            raise InputError(
                f'{corpus_name}: class "{name}" has {count(speakers, "rated speaker")} with usable clips of their own. '
                "Testing on unseen speakers needs at least 2. Rate another speaker, or merge classes with `cuts=`."
            )


def _classifier_options(model: str, seed: int, *, quick: bool) -> dict[str, Any] | None:
    """None for the baseline."""
    if model == BASELINE:
        return None
    one_start = {"n_init": 1} if quick else {}
    return {**MODELS[model], **one_start, "random_state": seed}


def _cross_validate(
    values: np.ndarray, labels: np.ndarray, weights: np.ndarray, folds: np.ndarray, options: dict[str, Any] | None
) -> np.ndarray:
    """(clips, 2): each clip's class and rho, from a fit without its fold. Logistic regression has no rho."""

    def fit_predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        complete = filled(values, typical_values(values[train]))
        scaler = StandardScaler().fit(complete[train], sample_weight=weights[train])
        x = scaler.transform(complete)
        model = LogisticRegression(max_iter=1000) if options is None else ReliabilityAwareClassifier(**options)
        model.fit(x[train], labels[train], weights[train])
        rho = np.full(len(test), np.nan) if options is None else model.predict_reliability(x[test])
        return np.column_stack([model.predict(x[test]), rho])

    return cross_val_predict(fit_predict, folds)


def _notes(
    clips: pd.DataFrame, weights: np.ndarray, scale: Scale, folds: int, seed: int, *, quick: bool
) -> Iterator[str]:
    class_shares = np.bincount(clips.label, weights) / weights.sum()
    yield (
        f"{count(clips.unit.nunique(), 'rating')} of {count(clips.speaker.nunique(), 'speaker')}, on "
        f"{count(len(clips), 'clip')}. Classes: {', '.join(scale.classes)}. {folds} folds of speakers, seed {seed}."
    )
    yield from stretch_notes(clips)
    yield (
        "Each clip is classified alone, and the clips of one rating together count once. Always answering "
        f'"{scale.classes[class_shares.argmax()]}" has an accuracy of {class_shares.max():.3f}.'
    )
    yield "The non-linear gate and the family experts are extensions, which the paper does not have."
    if quick:
        yield "This was a quick run, with fewer folds and starts than the full one."
