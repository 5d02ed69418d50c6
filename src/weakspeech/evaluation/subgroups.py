"""The model within each site, sex, age band or diagnosis, since pooled groups flatter it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from weakspeech.evaluation.audits import FALSE_ALARMS, numbers_in
from weakspeech.evaluation.cohort import Cohort
from weakspeech.evaluation.intervals import FEWEST_SPEAKERS, Estimate
from weakspeech.evaluation.metrics import METRICS
from weakspeech.evaluation.scored import Scored
from weakspeech.evaluation.splits import spellings
from weakspeech.grouping import first_of

SHOWN = ("r", "mae", "bias", "uar", "accuracy")
MOST_GROUPS = 12
BANDS = 3
NOTABLE_BIAS_SD = 0.25


@dataclass(frozen=True)
class Subgroup:
    column: str
    name: str
    speakers: int
    mean_rating: float
    metrics: dict[str, Estimate]
    biased: bool  # surely and notably, allowing for the number of groups


def measure_subgroups(cohort: Cohort, scored: Scored) -> list[Subgroup]:
    groups = [
        (column, name, scored.take(rows))
        for column in (*cohort.whole.metadata, *["task"] * (cohort.whole.rated_per == "clip"))
        for name, rows in _groups(unit_values(cohort, scored, column), scored.speaker)
    ]
    found = []
    for column, name, own in groups:
        figures = {metric: own.estimate(METRICS[metric](own, cohort.scale)) for metric in SHOWN}
        bias = own.estimate(METRICS["bias"](own, cohort.scale), 1 - FALSE_ALARMS / len(groups))
        biased = bias.lower * bias.upper > 0 and abs(bias.value) > NOTABLE_BIAS_SD * scored.rating.std()
        mean = np.nan if cohort.scale.kind == "unordered" else float(own.rating.mean())
        found.append(Subgroup(column, name, own.speakers, mean, figures, bool(biased)))
    return found


def unit_values(cohort: Cohort, scored: Scored, column: str) -> pd.Series:
    """Each rated unit's value, or "" where its clips differ."""
    values = cohort.whole.text(column)
    steady = values.groupby(cohort.units(cohort.whole.rated_per)).transform("nunique") == 1
    return values.where(steady, "").iloc[scored.clip].reset_index(drop=True)


def _groups(values: pd.Series, speakers: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The largest groups of a column that divides the units, or bands of equal size where it holds numbers."""
    if (numbers := numbers_in(values)) is not None:
        bands = numbers.groupby(pd.qcut(numbers, BANDS, labels=False, duplicates="drop"))
        members = {f"{own.min():g} to {own.max():g}": own.index.to_numpy() for _, own in bands}
    else:
        levels = spellings(values)
        spelt = values.to_numpy(object)[first_of(levels)][levels]
        members = {name: rows for name, rows in values.groupby(spelt).indices.items() if name}
    sizes = pd.Series({name: len(np.unique(speakers[rows])) for name, rows in members.items()}, dtype=int)
    kept = sizes[sizes >= FEWEST_SPEAKERS].nlargest(MOST_GROUPS).index
    yield from ((name, rows) for name, rows in members.items() if name in kept and len(rows) < len(values))
