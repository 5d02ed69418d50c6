"""A study's mean change, for all speakers and for each group. The speaker is what is sampled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.tables.columns import key
from weakspeech.corpus.tables.values import unify_spelling
from weakspeech.corpus.visits import VisitOrder, order_visits, study_visits
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError
from weakspeech.pipeline.scoring import Scoring
from weakspeech.report.scores.scales import ShownScale, shown_scale

ALL, NO_GROUP, LATEST = "(all)", "(blank)", "(latest)"
FEWEST_SPEAKERS = 3  # for an interval
COLUMNS = (
    *("dimension", "group", "visit", "speakers", "score", "score_lower", "score_upper"),
    *("change", "change_lower", "change_upper", "rose", "fell", "note"),
)


@dataclass(frozen=True, eq=False)
class Study:
    order: VisitOrder
    groups: pd.Series | None  # each speaker's group, under the column's name
    scales: list[ShownScale]
    estimates: list[pd.DataFrame]  # for each dimension: `Scoring.changes`
    compared: list[pd.DataFrame]  # for each dimension: the visits that the means are of
    table: pd.DataFrame

    def means(self, scale: ShownScale) -> pd.DataFrame:
        return self.table[self.table.dimension == scale.dimension.name]

    @property
    def shown_scales(self) -> list[ShownScale]:
        """The dimensions that have a change to show, from a model that knows them."""
        return [scale for scale in self.scales if scale.dimension.knows and len(self.means(scale))]


def speaker_groups(corpus: Corpus, column: str) -> pd.Series:
    """Each speaker's value of a metadata column, numbered as `corpus.units("speaker")` numbers them."""
    by_key = {key(name): name for name in corpus.metadata}
    header = column if column in corpus.metadata else by_key.get(key(column))
    if header is None:
        others = f"It has {quoted(corpus.metadata)}." if corpus.metadata else "Add one to its manifest."
        raise InputError(f'`group=` needs a column of metadata, and {corpus.name} has no "{column}". {others}')
    speakers = corpus.units("speaker")
    values = pd.Series(unify_spelling(corpus.text(header).to_numpy(object)))
    by_speaker = values.where(values != "").groupby(speakers)
    is_mixed = by_speaker.nunique() > 1
    if is_mixed.any():
        own = speakers == is_mixed.idxmax()
        raise InputError(
            f'`group=` needs one value for each speaker, but "{corpus.clips.speaker[own].iloc[0]}" has '
            f'{quoted(values[own].unique())} in "{header}". Choose a column that stays the same over the visits.'
        )
    return by_speaker.first().fillna(NO_GROUP).rename(header)


def study_of(scoring: Scoring, groups: pd.Series | None) -> Study:
    order, estimates = order_visits(scoring.features.corpus), scoring.changes()
    scales = [shown_scale(*pair) for pair in zip(scoring.card.dimensions, estimates, strict=True)]
    visits = pd.DataFrame({"speaker": order.speaker, "position": order.position, "visit": study_visits(order)})
    visits["group"] = ALL if groups is None else groups.to_numpy()[order.speaker]
    compared = [_compared_visits(visits, own) for own in estimates]
    rows = [
        {"dimension": scale.dimension.name, "note": scale.dimension.caveat, **row}
        for scale, own in zip(scales, compared, strict=True)
        for row in mean_rows(own, by_group=groups is not None)
    ]
    return Study(order, groups, scales, estimates, compared, pd.DataFrame(rows, columns=list(COLUMNS)))


def _compared_visits(visits: pd.DataFrame, estimates: pd.DataFrame) -> pd.DataFrame:
    """The later visits that have a change, and those speakers' first visits."""
    visits = visits.join(estimates.reindex(columns=["score", "change", "detectable_change"]))
    has_threshold = visits.detectable_change.notna()
    # Where some changes can be judged, one that cannot is of different tasks or of doubtful audio.
    is_later = has_threshold if has_threshold.any() else visits.change.notna()
    is_first = (visits.position == 0) & visits.speaker.isin(visits.speaker[is_later])
    return visits[is_first | is_later].sort_values(["speaker", "position"])


def mean_rows(compared: pd.DataFrame, *, by_group: bool) -> list[dict[str, object]]:
    """A row for each visit of the study and for each speaker's latest: of all speakers, and then of each group."""
    if compared.empty:
        return []
    groups = [(ALL, compared), *(compared.groupby("group") if by_group else [])]
    rows = []
    for group, own in groups:
        visits = [*own.groupby("visit", observed=True), (LATEST, own.groupby("speaker").tail(1))]
        rows += [{"group": group, "visit": visit, **_means(at_visit)} for visit, at_visit in visits]
    return rows


def _means(visits: pd.DataFrame) -> dict[str, float]:
    """`visits` has one row a speaker."""
    figures: dict[str, float] = {"speakers": len(visits)}
    for name in ("score", "change"):
        figures[name], figures[f"{name}_lower"], figures[f"{name}_upper"] = mean_interval(visits[name].to_numpy(float))
    is_judged = visits.detectable_change.notna().any()
    figures["rose"] = (visits.change > visits.detectable_change).sum() if is_judged else np.nan
    figures["fell"] = (visits.change < -visits.detectable_change).sum() if is_judged else np.nan
    return figures


def mean_interval(values: np.ndarray) -> tuple[float, float, float]:
    """The mean and the ends of its 95% interval, by Student's t."""
    from scipy.special import stdtrit

    mean = float(values.mean())
    if len(values) < FEWEST_SPEAKERS:
        return mean, np.nan, np.nan
    margin = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return mean, mean - margin, mean + margin
