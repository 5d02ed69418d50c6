"""Change from one visit to the next, which is what a treatment study measures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from weakspeech.evaluation.intervals import LOG, Estimate, Statistic, estimate
from weakspeech.evaluation.metrics import correlation
from weakspeech.evaluation.scored import Scored
from weakspeech.pipeline.change import NORMAL_95


@dataclass(frozen=True, eq=False)
class Change:
    rated: np.ndarray  # one value a pair of successive visits
    predicted: np.ndarray
    speakers: int
    r: Estimate
    smallest_detectable: Estimate  # a predicted change of this size is outside 95% of the model's errors in change


def measure_change(visits: Scored, positions: np.ndarray, speakers: np.ndarray) -> Change | None:
    """`positions` is each row's place in time among its speaker's visits, and NaN where that is not known.

    None where no speaker has two rated visits in a known order, or the model gives no score.
    """
    table = pd.DataFrame({"rated": visits.rating, "predicted": visits.score, "person": visits.speaker})
    table = table.assign(position=positions, speaker=speakers).dropna(subset="position").sort_values("position")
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
