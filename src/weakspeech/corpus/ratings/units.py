"""What one rating covers: a clip, a visit or a speaker."""

from dataclasses import replace

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.layouts.listing import as_column
from weakspeech.corpus.tables.tables import cell_text
from weakspeech.corpus.tables.values import refuse
from weakspeech.errors import InputError


def coarsest_unit(corpus: Corpus) -> Unit:
    """The coarsest unit whose clips all carry its rating, throughout the corpus."""
    labels = pd.factorize(corpus.clips.label)[0]
    if not ((labels >= 0) & (corpus.clips.speaker != "")).any():
        return "clip"
    for per in ("speaker", "visit"):
        units = corpus.units(per)
        if (labels == labels[first_clips(units)]).all():
            return per
    return "clip"


def mixes_with_ratings(corpus: Corpus, per: Unit) -> bool:
    """Whether ratings of each `per` would cover what those so far do. If not, no command could read both."""
    sizes = [np.bincount(units)[units] for units in (corpus.units(per), corpus.units(corpus.rated_per))]
    return not (sizes[0] != sizes[1])[corpus.clips.label.notna()].any()


def first_clips(units: np.ndarray) -> np.ndarray:
    """For each clip, the position of the first clip of its unit."""
    return np.unique(units, return_index=True)[1][units]


def spread(corpus: Corpus, per: Unit) -> Corpus:
    """Give every clip of a unit the unit's one rating, as the user has said that it is rated as a whole."""
    units, labels = corpus.units(per), corpus.clips.label
    if per != "clip" and (corpus.clips[per] == "").all():
        raise InputError(f"--rated-per {per} needs each clip's {per}. Add that column, or give a --pattern.")
    shared = labels.groupby(units).transform("first")
    differing = (labels.notna() & (labels != shared)).to_numpy()
    texts = np.array([cell_text(label) for label in labels], dtype=object)
    refuse(
        differing, texts, corpus.where, f"With --rated-per {per}, a {per} has one rating. These differ from its first"
    )
    spread_labels = shared.to_numpy(labels.dtype, na_value=np.nan)
    return replace(corpus, clips=corpus.clips.assign(label=as_column(spread_labels)), rated_per=per)
