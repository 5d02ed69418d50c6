"""Choosing what to rate: the units whose ratings would most reduce the model's uncertainty about all the others."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from weakspeech.corpus.corpus import Unit
from weakspeech.corpus.ratings.units import mixes_with_ratings
from weakspeech.corpus.wording import count
from weakspeech.errors import InputError
from weakspeech.estimators.active_learning import most_informative
from weakspeech.estimators.combinations import Combinations, WeakPrior, likeliest_combinations
from weakspeech.features.features import Features
from weakspeech.grouping import first_of
from weakspeech.pipeline.config import Config, takes_config
from weakspeech.pipeline.default.design import Design
from weakspeech.pipeline.default.weak_scores import specific_prior, weak_prior
from weakspeech.pipeline.model import Model
from weakspeech.pipeline.training_set import TrainingSet, corpus_of, features_of, prepare
from weakspeech.pipeline.unit_table import require_speakers

SHEET_COLUMNS = {
    "speaker": ("path", "speaker"),
    "visit": ("path", "speaker", "visit"),
    "clip": ("path", "start", "end", "channel", "speaker", "visit"),
}
THIRDS = ("milder", "middle", "more severe")


class UnitRanker:
    """Ranks a corpus's units, numbered as by `corpus.units(per)`. It matters which are rated, but not how."""

    def __init__(self, features: Features, per: Unit, config: Config) -> None:
        corpus = features.corpus
        self.usable_clips = features.usable
        self.units = np.unique(features.units(per))  # those with usable audio
        self.rated = set(corpus.units(per)[corpus.rated].tolist())

        if corpus.labels.nunique().max() == 1:  # one rating, or several alike, say nothing yet about the scale
            features = replace(features, corpus=corpus.keep_ratings([]))
        self.training = prepare(features, replace(config, model="default"), to_rate_per=per)
        design = self.training.design
        assert design is not None
        self._recordings = pd.factorize(features.measures.audio_ids[first_of(design.units)])[0]
        self._noise_variance = config.priors.choosing_noise_variance

        self.inputs, severity = _prior_inputs(design, corpus.dimensions, config)
        self._severity = pd.Series(severity).rank(pct=True).to_numpy() if design.weak.labels else None
        if config.from_model:
            self.inputs = _beside_model(self.inputs, config.from_model, self.training, config)
            self._severity = None  # a rater who adapts a model must not learn what it expects

    def ranked(self, rated: Collection[int] = (), passed: Collection[int] = ()) -> Iterator[tuple[int, str]]:
        """Yield units, best first, with the reason. Each counts as rated for the next; the `passed` are left out."""
        is_known = np.isin(self.units, [*self.rated, *rated])
        known, candidates = np.flatnonzero(is_known), np.flatnonzero(~is_known & ~np.isin(self.units, list(passed)))
        for row, gain in most_informative(self.inputs, known, candidates, self._recordings, self._noise_variance):
            yield int(self.units[row]), self._reason(row, gain)

    def _reason(self, row: int, gain: float) -> str:
        worth = f"would remove {max(gain, 0):.1%} of the model's uncertainty"
        if self._severity is None:
            return worth
        return f"in the {THIRDS[min(int(3 * self._severity[row]), 2)]} third by the rules; {worth}"


def _prior_inputs(design: Design, dimensions: Sequence[str], config: Config) -> tuple[np.ndarray, np.ndarray]:
    """The Gaussian process's prior, as inputs whose weights are independent; and each unit's severity by the rules."""
    priors = config.priors

    def combinations(prior: WeakPrior) -> Combinations:
        return likeliest_combinations(prior, design.weak_covariance, priors.most_combinations, priors)

    common = combinations(weak_prior(design.weak, config, "worse"))
    covariance = priors.choosing_weak_variance * common.second_moment + np.diag(common.own_variances)
    if len(dimensions) > 1:
        specific = [combinations(specific_prior(design.weak, name, None, priors)) for name in dimensions]
        covariance += priors.choosing_specific_variance * np.mean([each.second_moment for each in specific], axis=0)

    weak_scores = design.weak_scores
    weak_inputs = weak_scores @ np.linalg.cholesky(covariance)
    kernel_inputs = design.points @ (design.kernels[-1] * np.float32(priors.choosing_kernel_variance**0.5))
    intercept = np.full((len(weak_scores), 1), priors.intercept_variance**0.5)
    severity = weak_scores @ (softmax(common.log_prior) @ common.weights)
    return np.hstack([weak_inputs, kernel_inputs, intercept], dtype=np.float32), severity


def _beside_model(inputs: np.ndarray, model: Model, training: TrainingSet, config: Config) -> np.ndarray:
    """To adapt a model, the offset and the slope on its scores matter most, and what it misses much less."""
    if model.card.kind not in ("default", "adapted") or model.card.scale.kind == "unordered":
        raise InputError("`from_model=` needs a default model of numbers or ordered classes.")
    scores = model.predictor.score_stretches(training.features, config.compute)
    overall = model.predictor.estimate(scores, training.units)[0].score
    standard = (overall - overall.mean()) / (overall.std() or 1)
    missed = inputs * config.priors.choosing_specific_variance**0.5
    return np.column_stack([missed, standard]).astype(np.float32)


@takes_config
def suggest(data: Any, n: int, per: Unit | None = None, *, config: Config) -> pd.DataFrame:
    """The `n` units to rate next, best first, as a blank sheet that `read(ratings=...)` takes back.

    `per` is by default the unit of the ratings so far, or the clip. The data and the options are those of `train`.
    """
    corpus = corpus_of(data, config)
    per = per or corpus.rated_per
    if not isinstance(n, Integral) or n < 1:
        raise InputError(f"`n=` must be a whole number of 1 or more. It is {n!r}.")
    require_speakers(corpus, per)
    if not mixes_with_ratings(corpus, per):
        logging.getLogger("weakspeech").warning(
            "Caution: %s has one rating a %s, and ratings of each %s cannot be mixed with those. Leave `per=` out.",
            *(corpus.name, corpus.rated_per, per),
        )
    ranker = UnitRanker(features_of(data, corpus, config), per, config)
    if n > (left := len(set(ranker.units.tolist()) - ranker.rated)):
        raise InputError(
            f"{corpus.name} has {count(left, 'unrated ' + per)} with usable audio. Ask for no more than that."
        )
    units, reasons = zip(*islice(ranker.ranked(), n), strict=True)

    usable_clips = np.flatnonzero(ranker.usable_clips)
    first_clips = usable_clips[first_of(corpus.units(per)[usable_clips])]
    clips = first_clips[np.searchsorted(ranker.units, units)]
    sheet = corpus.clips.loc[clips, [column for column in SHEET_COLUMNS[per] if column in corpus.given]]
    to_fill = corpus.dimensions if len(corpus.dimensions) > 1 else ["label"]
    return sheet.reset_index(drop=True).assign(unit=per, reason=reasons, **dict.fromkeys(to_fill, ""))
