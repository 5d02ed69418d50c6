"""The visits that a study's speakers share, so that like is averaged with like."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np
import pandas as pd

from weakspeech.corpus.tables.values import unify_spelling
from weakspeech.corpus.visits.dates import is_date
from weakspeech.corpus.visits.names import order_by_names
from weakspeech.corpus.visits.order import VisitOrder


def study_visits(order: VisitOrder) -> pd.Categorical:
    """Each visit's place in the study, in ordered categories: its name, or else "visit 1", "visit 2" and so on.

    It is missing where the speaker came once, the order is not known, or their first visit is not the study's first.
    """
    came_again = np.isin(order.speaker, order.speaker[order.position > 0])
    is_placed = came_again & ~np.isnan(order.position)
    visits = pd.DataFrame({"speaker": order.speaker, "position": order.position, "name": unify_spelling(order.name)})
    visits = visits[is_placed].sort_values(["speaker", "position"])

    if names := _shared_names(visits):
        first_names = visits.groupby("speaker")["name"].transform("first")
        labels = visits["name"][first_names == names[0]]
    else:
        labels = visits.position.map(lambda position: f"visit {position + 1:.0f}")
        names = list(labels.unique())
    return pd.Categorical(labels.reindex(range(len(order.speaker))), names, ordered=True)


def _shared_names(visits: pd.DataFrame) -> list[str]:
    """The names in time order, if most speakers start with one of them and nobody's order contradicts another's."""
    sequences = visits.groupby("speaker")["name"].agg(tuple)
    if sequences.empty or any(map(is_date, visits["name"].unique())):
        return []
    starts = sequences.str[0].value_counts()
    if starts.iloc[0] <= len(sequences) / 2:
        return []

    followed = [sequence for sequence in sequences.unique() if sequence[0] == starts.index[0]]
    by_names = order_by_names([name for sequence in followed for name in sequence]) or ()
    # The names can also order visits that no one speaker had both of, such as week 4 and week 6.
    for evidence in ([*followed, by_names], followed):
        sorter: TopologicalSorter[str] = TopologicalSorter()
        for earlier, later in (pair for sequence in evidence for pair in pairwise(sequence)):
            sorter.add(later, earlier)
        try:
            return list(sorter.static_order())
        except CycleError:
            continue
    return []
