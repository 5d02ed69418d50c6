"""What one rating covers: a clip, a visit or a speaker."""

from dataclasses import replace

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.tables.values import cell_text, refuse
from weakspeech.corpus.wording import abridged, grouped
from weakspeech.errors import InputError

# Ratings of single clips seldom agree throughout most units. Where they do, they were copied down the rows.
FEWEST_EVEN_UNITS = 3
LEAST_EVEN_SHARE = 0.7
FEWEST_SINGLE_ROWS = 2
CASES_SHOWN = 5


def coarsest_unit(corpus: Corpus) -> Unit:
    """The coarsest unit whose clips all carry its ratings, throughout the corpus and on every dimension."""
    if not (corpus.rated & (corpus.clips.speaker != "")).any():
        return "clip"
    codes = _label_codes(corpus)
    for per in ("speaker", "visit"):
        if (codes == codes[first_clips(corpus.units(per))]).all():
            return per
    return "clip"


def mixes_with_ratings(corpus: Corpus, per: Unit) -> bool:
    """Whether ratings of each `per` would cover what those so far do. If not, no command could read both."""
    new_sizes, old_sizes = (_unit_sizes(corpus.units(unit)) for unit in (per, corpus.rated_per))
    return not (new_sizes != old_sizes)[corpus.rated].any()


def first_clips(units: np.ndarray) -> np.ndarray:
    """For each clip, the position of the first clip of its unit."""
    return np.unique(units, return_index=True)[1][units]


def spread(corpus: Corpus, per: Unit) -> Corpus:
    """Give every clip of a unit the unit's one rating, as the user has said that it is rated as a whole."""
    if per != "clip" and (corpus.clips[per] == "").all():
        raise InputError(f'`rated_per="{per}"` needs each clip\'s {per}. Add that column, or give a `pattern=`.')
    units, dimensions = corpus.units(per), []
    for dimension in corpus.all_dimensions:
        labels = pd.Series(dimension.labels, dtype=dimension.labels.dtype)
        first_labels = labels.groupby(units).transform("first")
        differing = (labels.notna() & (labels != first_labels)).to_numpy()
        texts = np.array([cell_text(label) for label in labels], dtype=object)
        advice = f'With `rated_per="{per}"`, a {per} has one rating. These differ from its first'
        refuse(differing, texts, corpus.where, advice)
        dimensions.append(replace(dimension, labels=first_labels.to_numpy(labels.dtype, na_value=np.nan)))
    return replace(corpus.with_dimensions(dimensions), rated_per=per)


def ask_about_unit(corpus: Corpus) -> None:
    """Refuse a manifest whose labels pass for ratings of single clips, but look like ratings of whole units."""
    if coarsest_unit(corpus) != "clip":
        return
    for per in ("speaker", "visit") if (corpus.clips.visit != "").any() else ("speaker",):
        units = corpus.units(per)
        rated_units = np.unique(units[corpus.rated & (_unit_sizes(units) > 1)])
        _refuse_single_rows(corpus, per, units, rated_units)
    _refuse_uneven_copies(corpus, per, units, rated_units)


def _refuse_single_rows(corpus: Corpus, per: Unit, units: np.ndarray, rated_units: np.ndarray) -> None:
    """Each unit has its label on its first row only, or on its last, as merged cells leave it."""
    rated_rows = np.flatnonzero(corpus.rated & np.isin(units, rated_units))
    ends = pd.Series(np.arange(len(units))).groupby(units).agg(["first", "last"]).loc[rated_units]
    if len(rated_units) >= FEWEST_SINGLE_ROWS and any(set(rated_rows) == set(ends[end]) for end in ends):
        raise InputError(
            f"{corpus.where(int(rated_rows[0]))}: each {per} has a label on this one of their rows only. Say what it "
            f'rates: `rated_per="{per}"` for all of their clips, or `rated_per="clip"` for that clip alone.'
        )


def _refuse_uneven_copies(corpus: Corpus, per: Unit, units: np.ndarray, rated_units: np.ndarray) -> None:
    """A label was copied down each unit's rows, and a few cells were missed or mistyped."""
    codes = pd.Series(_label_codes(corpus))
    is_even = codes.groupby(units).nunique()[rated_units] == 1
    if is_even.sum() < FEWEST_EVEN_UNITS or is_even.mean() < LEAST_EVEN_SHARE:
        return
    copies = codes.groupby([units, codes]).transform("size")
    usual = codes[copies.groupby(units).transform("idxmax")].to_numpy()
    labels = corpus.labels.map(cell_text).agg(", ".join, axis=1)
    cases = [f'{corpus.where(int(at))}: "{labels[at]}"' for at in np.flatnonzero(codes != usual)]
    headline = (
        f"Labels that differ from the rest of their {per}'s, where other {per}s have one label throughout. Mend them, "
        f'or say `rated_per="{per}"` to fill in blanks, or `rated_per="clip"` if each clip was rated by itself'
    )
    raise InputError(abridged(grouped(headline, cases)[0], CASES_SHOWN))


def _label_codes(corpus: Corpus) -> np.ndarray:
    """A number for each clip, equal where the labels are equal on every dimension."""
    codes = np.column_stack([pd.factorize(dimension.labels)[0] for dimension in corpus.all_dimensions])
    return np.unique(codes, axis=0, return_inverse=True)[1].ravel()


def _unit_sizes(units: np.ndarray) -> np.ndarray:
    """For each clip, the number of clips in its unit."""
    return np.bincount(units)[units]
