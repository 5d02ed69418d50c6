"""Two corpora as one, such as a training set and a test set."""

from dataclasses import replace

import numpy as np
import pandas as pd

from weakspeech.corpus.corpus import UNITS, Corpus
from weakspeech.corpus.dimension import UNNAMED, Dimension, StatedScale
from weakspeech.corpus.metadata import with_typed_metadata
from weakspeech.corpus.ratings.dimension_names import same_dimension
from weakspeech.corpus.wording import quoted
from weakspeech.errors import InputError


def join(first: Corpus, second: Corpus) -> Corpus:
    """The clips of `first` and then of `second`, on the dimensions of both, under the first's name.

    Equal speaker ids are one person. `rated_per` is the finer of the two, among those that have ratings.
    """
    parts = (first, second)
    clips = pd.concat([_with_text_metadata(part) for part in parts], ignore_index=True)
    clips = clips.fillna(dict.fromkeys([*first.metadata, *second.metadata], ""))
    rated_units = [part.rated_per for part in parts if part.rated.any()]
    joined = replace(
        first,
        clips=clips,
        files=np.concatenate([first.files, second.files]),
        given=tuple(dict.fromkeys([*first.given, *second.given])),
        rated_per=min(rated_units, key=UNITS.index, default=first.rated_per),
        visits=max(first.visits, second.visits, key=len),
        sources=(*first.sources, *second.sources),
        problems=(*first.problems, *second.problems),
        assumptions=(*first.assumptions, *second.assumptions),
        origins=np.concatenate([_origins(part) for part in parts]),
        rejected=~np.concatenate([first.accepted, second.accepted]),
    )
    dimensions = [_join_dimension(first, second, one, other) for one, other in _pair_dimensions(first, second)]
    return with_typed_metadata(joined.with_dimensions(dimensions))


def _with_text_metadata(corpus: Corpus) -> pd.DataFrame:
    return corpus.clips.assign(**{column: corpus.text(column) for column in corpus.metadata})


def _origins(corpus: Corpus) -> np.ndarray:
    return corpus.clips.path.to_numpy(object) if corpus.origins is None else corpus.origins


def _pair_dimensions(first: Corpus, second: Corpus) -> list[tuple[Dimension, Dimension]]:
    """Each dimension as the two corpora have it, unrated in the one that lacks it."""
    ones, others = list(first.all_dimensions), list(second.all_dimensions)
    if len(ones) == len(others) == 1 and UNNAMED in (first.label_name, second.label_name):
        return [(ones[0], others[0])]
    pairs = []
    for one in ones:
        name = same_dimension(one.name, [other.name for other in others], exclude=first.dimensions)
        other = next((other for other in others if other.name == name), None)
        others = [each for each in others if each is not other]
        pairs.append((one, other or Dimension(one.name, np.full(len(second), np.nan))))
    if len(others) == len(second.dimensions) and first.rated.any() and second.rated.any():
        raise InputError(
            f"{first.name} is rated on {quoted(first.dimensions)}, and {second.name} on {quoted(second.dimensions)}. "
            "Give the same thing the same name in both."
        )
    pairs += [(Dimension(other.name, np.full(len(first), np.nan)), other) for other in others]
    return [(one, other) for one, other in pairs if one.name != UNNAMED or pd.notna([*one.labels, *other.labels]).any()]


def _join_dimension(first: Corpus, second: Corpus, one: Dimension, other: Dimension) -> Dimension:
    label_types = {each.labels.dtype for each in (one, other) if pd.notna(each.labels).any()}
    if len(label_types) > 1:
        raise InputError(
            f"One of {first.name} and {second.name} is rated in numbers, and one in classes. Use one scale."
        )
    labels = np.concatenate([one.labels, other.labels])
    stated = other.stated if one.stated == StatedScale() else one.stated
    bounds_differ = one.stated.bounds and other.stated.bounds and one.stated.bounds != other.stated.bounds
    if bounds_differ or not stated.admits(labels).all():
        raise InputError(f"{first.name} and {second.name} are not both rated on the scale {stated}. Use one scale.")

    later_ratings = None if other.ratings is None else other.ratings.assign(clip=other.ratings["clip"] + len(first))
    tables = [table for table in (one.ratings, later_ratings) if table is not None]
    ratings = pd.concat(tables, ignore_index=True) if tables else None
    return Dimension(other.name if one.name == UNNAMED else one.name, labels, ratings, stated)
