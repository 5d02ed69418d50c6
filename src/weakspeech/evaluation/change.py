"""Change from one visit to the next, which is what a treatment study measures."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.values import fold, to_number
from weakspeech.evaluation.intervals import LOG, Estimate, Statistic, estimate
from weakspeech.evaluation.metrics import correlation
from weakspeech.evaluation.scored import Scored

NORMAL_95 = 1.96
STAGES = {"baseline": 0, "pre": 1, "before": 1, "mid": 2, "during": 2, "post": 3, "after": 3, "followup": 4}
DATE_FORMS = ("ISO8601", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")


@dataclass(frozen=True, eq=False)
class Change:
    rated: np.ndarray  # one value a pair of successive visits
    predicted: np.ndarray
    speakers: int
    r: Estimate
    smallest_detectable: Estimate  # a predicted change of this size is outside 95% of the model's errors in change


def in_order(visits: pd.DataFrame) -> pd.DataFrame:
    """By `visit`, where the names allow one order. Otherwise as in the input, which for a folder is by alphabet."""
    names = visits.visit.map(fold)
    readings = [
        names.map(lambda name: STAGES.get(re.sub(r"[\W_]|(op|treatment|therapy|test)$", "", name), np.nan)),
        names.map(to_number),
        *(pd.to_datetime(names, format=form, errors="coerce", utc=True) for form in DATE_FORMS),
    ]
    if names.str.replace(r"\d+", "0", regex=True).nunique() == 1:  # week 2, week 12
        readings.append(names.str.extract(r"^\D+(\d+)$|^(\d+)\D+$").astype(float).max(axis=1))
    orders = {tuple(np.argsort(times.to_numpy(), kind="stable")) for times in readings if times.notna().all()}
    return visits.iloc[list(orders.pop())] if len(orders) == 1 else visits


def measure_change(visits: Scored, corpus: Corpus) -> Change | None:
    """None where no speaker has two rated visits, or the model gives no score."""
    table = corpus.clips.loc[visits.clip, ["speaker", "visit"]]
    table = in_order(table.assign(rated=visits.rating, predicted=visits.score, person=visits.speaker))
    steps = table.groupby("speaker")[["rated", "predicted"]].diff().assign(person=table.person).dropna()
    if steps.empty:
        return None
    rated, predicted, people = steps.rated.to_numpy(), steps.predicted.to_numpy(), steps.person.to_numpy()
    ones = np.ones(len(steps))
    agreement = correlation(rated[:, None], predicted[:, None], ones)
    squared_errors = np.column_stack([ones, (predicted - rated) ** 2])
    detectable = Statistic(squared_errors, lambda sums: NORMAL_95 * np.sqrt(sums[:, 1] / sums[:, 0]), transform=LOG)
    return Change(
        rated=rated,
        predicted=predicted,
        speakers=len(np.unique(people)),
        r=estimate(agreement, people, inflation=visits.inflation),
        smallest_detectable=estimate(detectable, people, inflation=visits.inflation),
    )
