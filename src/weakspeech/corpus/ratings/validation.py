"""One dimension's ratings, checked against its scale before any is used."""

from dataclasses import replace

import numpy as np
import pandas as pd

from weakspeech.corpus.dimension import UNNAMED, StatedScale
from weakspeech.corpus.ratings.classes import refuse_false_classes
from weakspeech.corpus.ratings.outliers import find_outliers
from weakspeech.corpus.tables.values import cell_text, refuse
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError


def settle_scale(name: str, texts: list[str], by_option: StatedScale | None) -> StatedScale:
    """A dimension's scale, from the `texts` of the sheets' scale columns. The user's option outranks their range."""
    scales = [scale for text in dict.fromkeys(texts) if (scale := StatedScale.parse(text))]
    directions = {scale.higher for scale in scales} - {None}
    if len({(scale.bounds, scale.classes) for scale in scales}) > 1 or len(directions) > 1:
        of_what = "The ratings" if name == UNNAMED else f'The ratings of "{name}"'
        raise InputError(
            f"{of_what} are on different scales: {quoted(scales)}. Keep those of one scale, or tell them apart in a "
            "dimension column."
        )
    stated = by_option or (scales[-1] if scales else StatedScale())
    return replace(stated, higher=next(iter(directions), None))


def refuse_false_ratings(ratings: pd.DataFrame, stated: StatedScale) -> None:
    """`ratings` has the `label`, `origin` and `unit` of each. Ratings of one unit are one piece of evidence."""
    labels, origins = ratings.label.to_numpy(), ratings.origin.to_numpy(object)
    if not len(labels):
        return

    def stop_at(bad: np.ndarray, headline: str) -> None:
        if bad.any():
            refuse(bad, np.array([cell_text(label) for label in labels]), origins.__getitem__, headline)

    if stated.bounds or stated.classes:
        stop_at(~stated.admits(labels), f'Ratings that are not on the scale "{stated}". Mend them, or leave them blank')
    elif labels.dtype.kind != "f":
        refuse_false_classes(labels, origins.__getitem__)
    elif (far := find_outliers(labels, ratings.unit.to_numpy())).any():
        stop_at(
            far,
            f"Ratings far from all the others, which run from {labels[~far].min():g} to {labels[~far].max():g}. "
            "Mend a typing error, and leave a missing rating blank. If they are real, state the range with "
            "`scale=`",
        )
