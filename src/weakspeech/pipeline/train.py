"""Training: the one path from a corpus to a model."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from weakspeech import __version__
from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.wording import count
from weakspeech.errors import InputError
from weakspeech.features.record import VERSIONS
from weakspeech.pipeline.card import Card
from weakspeech.pipeline.classes import lesson, study_classes
from weakspeech.pipeline.default.features import MEASURES, TASK_SPEAKERS
from weakspeech.pipeline.default.fit import fit_default
from weakspeech.pipeline.model import Model, predictor_class
from weakspeech.pipeline.study import Settings, Study
from weakspeech.rules.builtin import FAMILIES, is_vowel

COHORT_SPEAKERS = 10  # fewer, and a centile would be one person's value


def train(corpus: Corpus, **settings: Any) -> Model:
    """Fit a model on the corpus's trusted labels and on its rules' weak ones.

    classes, cuts, higher, target: what the labels are, or what to learn without any.
    rules, alpha: the rules, and the weight of their labels; by default the built-in ones, and set from the data.
    balanced, model, encoder, language, reliability, seed, compute: see docs/python.md.
    """
    chosen = Settings(**settings)
    if corpus.clips.label.isna().all():
        _check_unrated(corpus, chosen)
    if unknown := int((corpus.clips.label.notna() & (corpus.clips.speaker == "")).sum()):
        logging.getLogger("weakspeech").warning(
            "Caution: the speaker of %s is not known, so each is taken for another person. If some share a speaker, "
            "the intervals will be too narrow: add a speaker column or a --pattern.",
            count(unknown, "rated clip"),
        )
    model = _train_default(corpus, chosen) if chosen.model == "default" else _train_classifier(corpus, chosen)
    if model.card.caveat:
        logging.getLogger("weakspeech").info("Caution: %s.", model.card.caveat)
    return model


def _train_default(corpus: Corpus, settings: Settings) -> Model:
    study = Study(corpus, settings)
    outcome = fit_default(study)
    card = replace(
        _card(study), alpha=outcome.alpha, family_weights=outcome.family_weights, explained=outcome.explained
    )
    return Model(card, outcome.predictor, settings.encoder if Path(settings.encoder).is_dir() else None)


def _train_classifier(corpus: Corpus, settings: Settings) -> Model:
    """Either paper's model. Only the rules hear the encoder and read the prompts, so predictions need neither."""
    study = study_classes(corpus, settings)
    labels = lesson(study)
    explained = None if labels.taught.sum() > 1 else 0.0  # a model of one class says that it does not know
    card = replace(_card(study), alpha=labels.alpha, explained=explained, encoder=None, prompts=False)
    return Model(card, predictor_class(settings.model).fit(study, labels))


def _check_unrated(corpus: Corpus, settings: Settings) -> None:
    if settings.alpha == 0:
        raise InputError(f"{corpus.name} has no ratings, and --alpha 0 turns the rules off. There is nothing to learn.")
    if not settings.target and all(rule.family in FAMILIES for rule in settings.rules):
        raise InputError(
            f"{corpus.name} has no ratings. Fill in a label column, give --ratings, or say what to learn without "
            "them: --target voice, --target intelligibility, or your own --rules."
        )
    if len(settings.cuts):
        raise InputError(f"{corpus.name} has no ratings, so its scores have no scale for --cuts to divide.")


def _card(study: Study) -> Card:
    corpus, settings, method = study.corpus, study.settings, study.audition.method
    speakers, rated = corpus.units("speaker"), ~np.isnan(study.labels)
    directed = settings.higher or settings.target or any(rule.higher for rule in study.voters())
    task_speakers = pd.Series(speakers).groupby(study.tasks).nunique()
    return Card(
        kind=settings.model,
        scale=study.scale,
        higher=("worse" if study.direction > 0 else "better") if directed and study.scale.kind != "unordered" else None,
        rated_per=corpus.rated_per,
        tasks=tuple(task for task in task_speakers.index[task_speakers >= TASK_SPEAKERS] if task),
        language=method.language,
        prompts=bool((corpus.clips.text != "").any()),
        encoder=method.encoder.id if method.encoder else None,
        measure_versions=VERSIONS,
        counts={
            "speakers": int(speakers.max()) + 1,
            "clips": len(corpus),
            "minutes": round(float(study.measures.table.duration_s.sum()) / 60),
            "rated_speakers": len(np.unique(speakers[rated])),
            "ratings": len(np.unique(study.units[rated])),
        },
        settings={
            **{name: getattr(settings, name) for name in ("target", "balanced", "reliability", "seed")},
            "rules": [rule.name for rule in study.rules],
        },
        alpha=settings.alpha,
        family_weights={},
        explained=None,
        cohort=_cohort(study.measures.table, speakers),
        written_by=__version__,
    )


def _cohort(table: pd.DataFrame, speakers: np.ndarray) -> dict[str, dict[str, tuple[float, ...]]]:
    """Each centile is the mean of the speakers around it, so that none is one person's value."""
    ranges = {}
    for material, rows in (("vowel", is_vowel(table)), ("speech", ~is_vowel(table))):
        means = table.loc[rows, list(MEASURES)].groupby(speakers[rows]).mean()
        means = means.loc[:, means.count() >= COHORT_SPEAKERS]
        centiles = [means.quantile(middle + np.linspace(-0.08, 0.08, 5)).mean() for middle in (0.1, 0.5, 0.9)]
        ranges[material] = {name: tuple(float(f"{own[name]:.3g}") for own in centiles) for name in means}
    return ranges
