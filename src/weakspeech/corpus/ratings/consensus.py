"""Individual ratings become each clip's label, and each unit counts once."""

from dataclasses import replace

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import Corpus, Unit
from weakspeech.corpus.dimension import UNNAMED, Dimension
from weakspeech.corpus.layouts.listing import as_column, tidy_ids
from weakspeech.corpus.ratings.odd_raters import refuse_odd_raters
from weakspeech.corpus.ratings.raters import combine
from weakspeech.corpus.ratings.units import coarsest_unit, first_clips
from weakspeech.corpus.tables.values import parse_labels, unify_spelling
from weakspeech.corpus.wording import grouped
from weakspeech.errors import InputError

ByDimension = dict[str, pd.DataFrame]  # each dimension's ratings, from `parse_ratings`


def parse_ratings(ratings: pd.DataFrame) -> pd.DataFrame:
    """One dimension's rows of `list_ratings`, with labels in place of text. `clip` numbers the different covers."""
    ratings = ratings.reset_index(drop=True)
    labels = parse_labels(ratings.label.to_numpy(object), ratings.origin.__getitem__)
    raters = tidy_ids(ratings.rater.to_numpy(object))
    return ratings.assign(label=as_column(labels), rater=raters, clip=pd.factorize(ratings.cover)[0])


def apply_ratings(corpus: Corpus, by_dimension: ByDimension) -> Corpus:
    """The corpus, with the raters' consensus as the label of every clip that they rated."""
    dimensions, problems = [], []
    for dimension in corpus.all_dimensions:
        ratings = by_dimension[dimension.name]
        if len(ratings):
            if ratings.label.dtype.kind == "f" and ratings.rater.nunique() > 1:
                refuse_odd_raters(ratings)
            consensus = combine(ratings).labels.sort_index()
            units = ratings.drop_duplicates("clip").assign(label=consensus.to_numpy())
            dimension = replace(dimension, labels=_relabelled(dimension, units))
            tied = [corpus.where(cover[0]) for cover in units.cover[units.label.isna()]]
            on_what = "" if dimension.name == UNNAMED else f' of "{dimension.name}"'
            problems += grouped(f"Left unrated, as the ratings{on_what} are tied", tied)
        dimensions.append(dimension)
    given = tuple(dict.fromkeys([*corpus.given, "label"]))
    return replace(corpus.with_dimensions(dimensions), given=given, problems=(*corpus.problems, *problems))


def _relabelled(dimension: Dimension, units: pd.DataFrame) -> np.ndarray:
    """The dimension's labels, with that of each of the `units` on the clips of its `cover`."""
    labels = dimension.labels.astype(object)
    rated_at = np.full(len(labels), "", dtype=object)
    for cover, label, origin in zip(map(list, units.cover), units.label, units.origin, strict=True):
        if other := max(rated_at[cover]):
            raise InputError(
                f"{other} and {origin} rate the same clip as part of different units. "
                'Keep one of them, or combine them with `rated_per="speaker"` or `rated_per="visit"`.'
            )
        labels[cover], rated_at[cover] = label, origin
    rated = pd.notna(labels)
    if not any(isinstance(label, str) for label in labels[rated]):
        return labels.astype(float)
    labels[rated] = unify_spelling(labels[rated])
    return labels


def settle_unit(before: Corpus, labelled: Corpus, by_dimension: ByDimension, rated_per: Unit | None) -> Corpus:
    """`labelled`, which is `before` with the sheets' labels, given its rated unit and its individual ratings."""
    labelled = replace(labelled, rated_per=rated_per or coarsest_unit(labelled))
    units = labelled.units(labelled.rated_per)
    dimensions = []
    for old, dimension in zip(before.all_dimensions, labelled.all_dimensions, strict=True):
        ratings = by_dimension[dimension.name]
        if not rated_per:
            _refuse_mixed_units(before, old, labelled, ratings)
        if len(ratings):
            dimension = replace(dimension, ratings=_by_unit(ratings, units))
        dimensions.append(dimension)
    return labelled.with_dimensions(dimensions)


def _by_unit(ratings: pd.DataFrame, units: np.ndarray) -> pd.DataFrame:
    """The table of `Corpus.ratings`. A rating that was copied onto each row of a unit is one rating, and no repeat."""
    turns = ratings.groupby([pd.factorize(ratings.named_clips)[0], "clip", "rater"]).cumcount()
    ratings = ratings.assign(clip=first_clips(units)[[cover[0] for cover in ratings.cover]], turn=turns)
    ratings = ratings.drop_duplicates(["clip", "rater", "turn", "label", "queue"], ignore_index=True)
    ratings["repeat"] = ratings.groupby(["clip", "rater"]).cumcount() + 1
    return ratings[["clip", "rater", "repeat", "label", "queue"]]


def _refuse_mixed_units(before: Corpus, old: Dimension, after: Corpus, ratings: pd.DataFrame) -> None:
    """No rating may count once for each of the clips or visits that it covers."""
    units, old_units = after.units(after.rated_per), before.units(before.rated_per)
    keeps_old_label = pd.notna(old.labels)
    origins = []
    for cover, origin in dict(zip(ratings.cover, ratings.origin, strict=True)).items():
        keeps_old_label[list(cover)] = False
        if len(cover) > 1 and len(set(units[list(cover)])) > 1:
            origins.append(origin)
    is_divided = units != units[first_clips(old_units)]
    origins += [before.where(int(clip)) for clip in np.flatnonzero(keeps_old_label & is_divided)[:1]]
    if origins:
        raise InputError(
            f"{origins[0]}: this rating covers several {after.rated_per}s, and would count once for each, since not "
            "every rating is of a whole visit or speaker. Group the clips by a speaker or visit column or a "
            "`pattern=`, or say what one rating covers with `rated_per=`."
        )
