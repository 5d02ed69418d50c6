"""Describing the speakers and recordings that a model was trained on."""

import numpy as np
import pandas as pd

from weakspeech.features.features import Features
from weakspeech.measures.kinds import stated_kind
from weakspeech.pipeline.card import Cohort
from weakspeech.pipeline.default.inputs import MEASURES, common_tasks
from weakspeech.priors import Priors

FEWEST_FOR_RANGES = 10  # speakers: with fewer, a centile would be one person's value
CENTILES = np.array([0.1, 0.5, 0.9])
SMOOTHING = np.linspace(-0.08, 0.08, 5)  # each centile is the mean of these around it, for the same reason
ALSO_SHOWN = ("shimmer_pct",)  # on the scores page, though no model reads it
RARE_KIND = 0.05  # a kind that no task states, and that has a smaller share of the stretches, is a wrong guess


def describe_cohort(features: Features, priors: Priors) -> Cohort:
    table, speakers = features.measures.table, features.units("speaker")
    return Cohort(
        speakers=len(np.unique(speakers)),
        clips=int(features.usable.sum()),
        minutes=round(float(table.duration_s.sum()) / 60),
        tasks=common_tasks(features, priors),
        kinds=heard_kinds(features, priors),
        ranges={str(kind): _ranges(table[rows], speakers[rows]) for kind, rows in _rows_by_kind(features).items()},
    )


def heard_kinds(features: Features, priors: Priors) -> tuple[str, ...]:
    """The kinds of task that there are enough of to learn."""
    speakers = features.units("speaker")
    enough_speakers = min(priors.fewest_speakers, len(np.unique(speakers)) / 2)
    stated = {stated_kind(task) for task in features.stretches.clips.task.unique()}
    return tuple(
        str(kind)
        for kind, rows in _rows_by_kind(features).items()
        if len(np.unique(speakers[rows])) >= enough_speakers and (kind in stated or rows.mean() >= RARE_KIND)
    )


def _rows_by_kind(features: Features) -> dict[str, np.ndarray]:
    return {kind: features.kinds == kind for kind in np.unique(features.kinds)}


def _ranges(table: pd.DataFrame, speakers: np.ndarray) -> dict[str, tuple[float, ...]]:
    means = table[[*MEASURES, *ALSO_SHOWN]].groupby(speakers).mean()
    means = means.loc[:, means.count() >= FEWEST_FOR_RANGES]
    if means.empty:
        return {}
    centiles = np.nanquantile(means, CENTILES[:, None] + SMOOTHING, axis=0).mean(axis=1)
    return {name: tuple(float(f"{value:.3g}") for value in own) for name, own in zip(means, centiles.T, strict=True)}
