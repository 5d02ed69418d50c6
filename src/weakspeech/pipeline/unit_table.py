"""The input's own columns, with one row a unit."""

from collections.abc import Sequence

import pandas as pd

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.tables.writing import beside
from weakspeech.errors import InputError
from weakspeech.grouping import first_of

OF_A_CLIP = ("path", "start", "end", "channel", "task", "text")


def unit_table(corpus: Corpus, per: Unit) -> pd.DataFrame:
    """Never `label`. A visit or a speaker keeps the columns that are the same for all of its clips, in every unit."""
    clips = corpus.clips.assign(channel=corpus.clips.channel.astype("Int64"))
    table = clips[[column for column in corpus.given if column != "label"]]
    if per == "clip":
        return table
    units = corpus.units(per)
    table = table.drop(columns=list(OF_A_CLIP), errors="ignore")
    steady = (table.groupby(units).nunique(dropna=False) <= 1).all()
    return table.loc[first_of(units), steady].reset_index(drop=True)


def require_speakers(corpus: Corpus, per: Unit) -> None:
    corpus.units(per)  # refuses what is not a unit
    unknown = corpus.clips.speaker == ""
    if per != "clip" and unknown.any():
        raise InputError(
            f"{corpus.where(int(unknown.argmax()))} has no speaker, so clips cannot be grouped by {per}. "
            "Add a speaker column or a `pattern=`, or use `per='clip'`."
        )


def by_dimension(units: pd.DataFrame, tables: Sequence[pd.DataFrame], names: Sequence[str]) -> pd.DataFrame:
    """Each unit's own columns beside its row of each dimension's table. A unit's rows stay together."""
    stacked = pd.concat(tables, keys=names, names=["dimension", "unit"]).reset_index()
    stacked = stacked.sort_values("unit", kind="stable", ignore_index=True)
    last = [name for name in ("reliability", "note") if name in stacked]
    ours = stacked[[*stacked.columns.drop(["unit", *last]), *last]]
    return beside(units.iloc[stacked.unit].reset_index(drop=True), ours)
