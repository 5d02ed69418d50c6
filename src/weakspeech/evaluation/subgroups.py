"""The model within each site, sex, age band or diagnosis, since pooled groups flatter it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.evaluation.audits import FALSE_ALARMS
from weakspeech.evaluation.dataset import Dataset
from weakspeech.evaluation.intervals import FEWEST_SPEAKERS, Estimate
from weakspeech.evaluation.metadata import audited_columns, numbers_in
from weakspeech.evaluation.metrics import METRICS, bias
from weakspeech.evaluation.scored import Scored
from weakspeech.evaluation.splits import spellings
from weakspeech.grouping import first_of

SHOWN = ("r", "mae", "bias", "uar", "accuracy")
MOST_GROUPS = 12  # of one column, for the table to stay readable
BANDS = 3  # into which numbers such as age are divided
NOTABLE_BIAS_SD = 0.25  # of the ratings


@dataclass(frozen=True)
class Subgroup:
    column: str
    name: str
    speakers: int
    mean_rating: float
    metrics: dict[str, Estimate]
    biased: bool  # surely and notably, allowing for the number of groups


def unit_metadata(dataset: Dataset) -> pd.DataFrame:
    """For each clip, its rated unit's value in each column, or "" where the unit's clips differ."""
    corpus = dataset.corpus
    columns = audited_columns(corpus) + (["task"] if corpus.rated_per == "clip" else [])
    table = pd.DataFrame({column: corpus.text(column) for column in columns}, corpus.clips.index)
    if not columns:
        return table
    is_steady = table.groupby(dataset.units[corpus.rated_per]).transform("nunique") == 1
    return table.where(is_steady, "")


def measure_subgroups(
    scored: Scored, metadata: pd.DataFrame, scale: Scale
) -> tuple[list[Subgroup], dict[str, list[str]]]:
    """The groups that are large enough to measure, and for each column the names of those that are left out."""
    measured, omitted = [], {}
    for column in metadata:
        members = _groups(metadata[column].iloc[scored.clip].reset_index(drop=True))
        groups = {name: scored.take(rows) for name, rows in members.items() if len(rows) < len(scored)}
        sizes = pd.Series({name: own.speakers for name, own in groups.items()}, dtype=int)
        kept = sizes[sizes >= FEWEST_SPEAKERS].nlargest(MOST_GROUPS).index
        measured += [(column, name, own) for name, own in groups.items() if name in kept]
        if len(kept) < len(groups):
            omitted[column] = [name for name in groups if name not in kept]

    subgroups = []
    for column, name, own in measured:
        figures = {metric: own.estimate(METRICS[metric](own, scale)) for metric in SHOWN}
        corrected = own.estimate(bias(own, scale), level=1 - FALSE_ALARMS / len(measured))
        is_biased = corrected.excludes_zero and abs(corrected.value) > NOTABLE_BIAS_SD * scored.rating.std()
        mean_rating = np.nan if scale.kind == "unordered" else float(own.rating.mean())
        subgroups.append(Subgroup(column, name, own.speakers, mean_rating, figures, bool(is_biased)))
    return subgroups, omitted


def _groups(values: pd.Series) -> dict[str, np.ndarray]:
    """The rows of each value or, where the column holds numbers, of bands of equal size."""
    numbers = numbers_in(values)
    if numbers is not None:
        bands = numbers.groupby(pd.qcut(numbers, BANDS, labels=False, duplicates="drop"))
        return {f"{band.min():g} to {band.max():g}": band.index.to_numpy() for _, band in bands}
    levels = spellings(values)
    first_spelling = values.to_numpy(object)[first_of(levels)][levels]
    return {name: rows for name, rows in values.groupby(first_spelling).indices.items() if name}
