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
    """The ratings of each dimension on which the usable clips differ. `clips` is each stretch's row of `corpus`."""
    found = []
    for name, scale in dimension_scales(corpus, config).items():
        rated = corpus.dimension(name)
        values = scale.encode(rated.clips.label)[clips]
        if len(np.unique(values[~np.isnan(values)])) > 1:
            found.append(Ratings(name, scale, values, rated.bounds, config.higher or rated.stated.higher))
    if corpus.rated.any() and not found:
        raise InputError(
            f"{corpus.name}: the usable clips do not have two different ratings. `weakspeech check` lists the "
            "unusable ones: mend them, or rate others."
        )
    return found


def rated_dimensions(corpus: Corpus) -> list[str]:
    """The dimensions that there is something to learn of.

    A form often has one on which everyone gets 0. That is left out, unless there is no other.
    """
    distinct = {name: len(set(labels.dropna())) for name, labels in corpus.labels.items()}
    varied = [name for name in corpus.dimensions if distinct[name] > 1]
    return varied or [name for name in corpus.dimensions if distinct[name]]


def dimension_scales(corpus: Corpus, config: Config) -> dict[str, Scale]:
    """The scale of each rated dimension or, where there are no ratings, of the first."""
    scales = {}
    for name in rated_dimensions(corpus) or corpus.dimensions[:1]:
        try:
            scales[name] = find_scale(corpus.dimension(name), config.classes, config.cuts)
        except InputError as error:
            if len(corpus.dimensions) == 1:
                raise
            hint = "`classes=` and `cuts=` apply to every dimension, and `dimensions=` chooses among them."
            raise InputError(f'In the dimension "{name}": {error} {hint}') from error
    return scales


def voting_scale(corpus: Corpus, config: Config) -> Scale:
    """The scale whose classes rules may name: the first that has any."""
    scales = list(dimension_scales(corpus, config).values())
    return next((scale for scale in scales if scale.classes), scales[0])
