"""One dimension's ratings, as training takes them."""

from dataclasses import dataclass

import numpy as np

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.scale import Scale, find_scale
from weakspeech.errors import InputError
from weakspeech.pipeline.config import Config
from weakspeech.rules.rule import Higher


@dataclass(frozen=True, eq=False)
class Ratings:
    dimension: str
    scale: Scale
    values: np.ndarray  # one a stretch, as `Scale.encode` gives them: NaN where unrated
    stated_bounds: tuple[float, float] | None
    stated_higher: Higher | None

    @property
    def is_rated(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.values))

    @property
    def bounds(self) -> tuple[float, float]:
        """The ends of the scale. Where nobody stated them, ratings that are never negative are taken to start at 0."""
        if self.scale.kind != "numeric":
            return 0, len(self.scale.classes) - 1 if self.scale.kind == "ordered" else 1
        if self.stated_bounds:
            return self.stated_bounds
        is_ever_negative = (np.append(self.values, self.scale.cuts) < 0).any()
        return -np.inf if is_ever_negative else 0, np.inf


def dimension_ratings(corpus: Corpus, clips: np.ndarray, config: Config) -> list[Ratings]:
    """The ratings of each of `rated_dimensions`. `clips` is the row of `corpus` that each stretch belongs to."""
    found = []
    for name in rated_dimensions(corpus):
        own = corpus.dimension(name)
        scale = find_scale(own, config.classes, config.cuts)
        values = scale.encode(own.clips.label)[clips]
        if len(np.unique(values[~np.isnan(values)])) < 2:
            of_it = f' of "{name}"' * (len(corpus.dimensions) > 1)
            raise InputError(
                f"{corpus.name}: the usable clips do not have two different ratings{of_it}. `weakspeech check` lists "
                "the unusable ones: mend them, or rate others."
            )
        found.append(Ratings(name, scale, values, own.bounds, config.higher or own.stated.higher))
    return found


def rated_dimensions(corpus: Corpus) -> list[str]:
    """The dimensions that there is something to learn of.

    A form often has one on which everyone gets 0. That is left out, unless there is no other.
    """
    distinct = {name: len(set(labels.dropna())) for name, labels in corpus.labels.items()}
    varied = [name for name in corpus.dimensions if distinct[name] > 1]
    return varied or [name for name in corpus.dimensions if distinct[name]]


def first_scale(corpus: Corpus, config: Config) -> Scale:
    """The scale of the first rated dimension, once every dimension's is known to be sound."""
    names = rated_dimensions(corpus) or corpus.dimensions[:1]
    scales = [find_scale(corpus.dimension(name), config.classes, config.cuts) for name in names]
    return scales[0]
