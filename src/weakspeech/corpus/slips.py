"""What a table may say, but more often says by a slip. Each is reported, and none stops the reading."""

import re

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.names import positions
from weakspeech.corpus.tables.tables import cell_text
from weakspeech.corpus.tables.values import fold
from weakspeech.corpus.wording import count, grouped, quoted

MISSING_CODE = re.compile(r"-?9+")
MISSING_IDS = ("na", "nan", "null", "none", "unknown")  # or someone's initials
FEWEST_ALIKE = 5
SHARE_ALIKE = 0.8


def find_slips(corpus: Corpus) -> list[str]:
    finders = (_repeated_clips, _missing_codes, _missing_ids, _similar_ids, _uneven_ratings)
    return [problem for find in finders for problem in find(corpus)]


def _repeated_clips(corpus: Corpus) -> list[str]:
    spans = corpus.clips[["start", "end", "channel"]].assign(file=corpus.files)
    cases = [corpus.where(at) for at in spans.index[spans.duplicated()]]
    return grouped("Clips that were listed before", cases)


def _missing_codes(corpus: Corpus) -> list[str]:
    """Nines far from all other ratings, as statistics packages write a missing value."""
    labels = corpus.clips.label if corpus.ratings is None else corpus.ratings.set_index("clip").label
    if not pd.api.types.is_numeric_dtype(labels):
        return []
    is_code = labels.isin([value for value in labels.unique() if MISSING_CODE.fullmatch(cell_text(value))])
    codes, low, high = labels[is_code], labels[~is_code].min(), labels[~is_code].max()
    far = codes[((codes < 0) & (low >= 0)) | ((codes >= high + 2 * (high - low)) & (high > low))]
    cases = [f"{corpus.where(at)}: {value:g}" for at, value in far.items()]
    return grouped("Ratings that look like a code for a missing one, but count as numbers. Leave those blank", cases)


def _missing_ids(corpus: Corpus) -> list[str]:
    sizes = corpus.clips.speaker[corpus.clips.speaker.str.lower().isin(MISSING_IDS)].value_counts()
    cases = [f'"{name}", {count(size, "clip")}' for name, size in sizes.items()]
    return grouped("Speaker ids that look like no id, but are each taken for one person", cases)


def _similar_ids(corpus: Corpus) -> list[str]:
    """One person under two ids could be on both sides of a split. 1-12 and 11-2 are not alike."""
    names = corpus.clips.speaker.unique()
    alike = positions(tuple(re.findall(r"[^\W\d_]+|\d+", fold(name).removesuffix(".0"))) for name in names)
    cases = [quoted(names[at] for at in own) for parts, own in alike.items() if parts and len(own) > 1]
    return grouped("Speaker ids that differ only in punctuation, and are taken for different people", cases)


def _uneven_ratings(corpus: Corpus) -> list[str]:
    """A rating copied down a visit's rows counts once for each, if a few other visits' rows are uneven."""
    if corpus.rated_per != "clip" or corpus.ratings is not None:
        return []
    units = corpus.units("visit")
    by_unit = corpus.clips.label.groupby(units)
    even = (by_unit.nunique(dropna=False) == 1)[(by_unit.size() > 1) & (by_unit.count() > 0)]
    if even.sum() < FEWEST_ALIKE or even.mean() < SHARE_ALIKE:
        return []
    per = "visit" if (corpus.clips.visit != "").any() else "speaker"
    first = np.unique(units, return_index=True)[1][even.index[~even]]
    return grouped(
        f"Each clip counts as a rating of its own, only because these {per}s' rows differ in their label. "
        f"If a rating is of a whole {per}, mend them",
        [f"{corpus.where(at)}: {corpus.clips.speaker.iloc[at]}" for at in first],
    )
