"""The input's own columns, with one row a unit."""

import pandas as pd

from weakspeech.corpus.corpus import Corpus, Unit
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
    unknown = corpus.clips.speaker == ""
    if per != "clip" and unknown.any():
        raise InputError(
            f"{corpus.where(int(unknown.argmax()))} has no speaker, so clips cannot be grouped by {per}. "
            "Add a speaker column or a --pattern, or use --per clip."
        )
