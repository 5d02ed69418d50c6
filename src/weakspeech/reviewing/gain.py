"""Whether more ratings still help: what the last doubling of them did to the error on unseen speakers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from weakspeech.corpus.corpus import Corpus
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.estimators.cross_validation import cross_val_predict, deal_folds
from weakspeech.grouping import first_of
from weakspeech.pipeline.config import Config
from weakspeech.pipeline.train import fit
from weakspeech.pipeline.training_set import TrainingSet

FEWEST_SPEAKERS = 12  # so that half of the training folds still has four
FOLDS = 4
CONFIDENCE = 0.9
WORTHWHILE = 0.05  # of the error: a doubling of the ratings that gains less is not worth the time


@dataclass(frozen=True)
class GainSummary:
    """The gain in the page's words."""

    verdict: str = "Too early to tell"
    detail: str = f"This is measured once {FEWEST_SPEAKERS} speakers have ratings that differ."


@dataclass(frozen=True)
class Gain:
    """The share of the error that a doubling of the ratings removed, with its interval."""

    share: float
    lower: float
    upper: float

    def summary(self) -> GainSummary:
        if self.upper < WORTHWHILE:
            verdict = "Not by much any more"
        elif self.lower > 0:
            verdict = "Yes, they still do"
        else:
            verdict = "Not clear yet"
        change, least, most = (_signed_percent(-share) for share in (self.share, self.upper, self.lower))
        interval = f"{CONFIDENCE:.0%} interval {least} to {most}"
        return GainSummary(verdict, f"Twice the ratings changed the error on unseen speakers by {change} ({interval}).")


def doubling_gain(
    training: TrainingSet, corpus: Corpus, config: Config, is_cancelled: Callable[[], bool] = lambda: False
) -> Gain | None:
    """Score each rated unit by a model of the other folds' ratings, and by models of each half of those.

    Both are judged on the same ratings, so a change in the kind of unit being rated does not pass for a gain.
    """
    assert training.design is not None
    first_clips = training.features.clip[first_of(training.units)]
    is_rated = corpus.rated[first_clips]
    rated_clips, people = first_clips[is_rated], training.design.people[is_rated]  # one of each for a rated unit
    if len(np.unique(people)) < FEWEST_SPEAKERS:
        return None

    def errors_with_half_and_all(known: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        halves = deal_folds(people[known], 2)
        errors = np.full((3, len(unseen), len(corpus.dimensions)), np.nan)
        for place, rows in enumerate([known[halves == 0], known[halves == 1], known]):
            if not is_cancelled():
                errors[place] = _errors(training, corpus, config, rated_clips[rows], rated_clips[unseen])
        return np.stack([errors[:2].mean(axis=0), errors[2]], axis=1)

    errors = cross_val_predict(errors_with_half_and_all, deal_folds(people, FOLDS))  # (units, 2, dimensions)
    with_half = pd.DataFrame(errors[:, 0]).groupby(people).mean()
    removed = pd.DataFrame(errors[:, 0] - errors[:, 1]).groupby(people).mean()
    usual_error = with_half.mean()
    shares = (removed / usual_error.where(usual_error > 0)).mean(axis=1).dropna()  # one a speaker
    if len(shares) < FEWEST_SPEAKERS:
        return None
    margin = shares.sem() * stats.t.ppf((1 + CONFIDENCE) / 2, len(shares) - 1)
    return Gain(shares.mean(), shares.mean() - margin, shares.mean() + margin)


def learnable(corpus: Corpus) -> Corpus | None:
    """The corpus on those dimensions whose ratings differ, or None if there is none."""
    varied = [each for each in corpus.all_dimensions if pd.Series(each.labels).nunique() > 1]
    return corpus.with_dimensions(varied) if varied else None


def _errors(training: TrainingSet, corpus: Corpus, config: Config, known: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """(unseen units, dimensions): how far a model of the known units' ratings misses. A clip stands for its unit."""
    errors = np.full((len(unseen), len(corpus.dimensions)), np.nan)
    units = corpus.units(corpus.rated_per)
    taught = learnable(corpus.keep_ratings(np.isin(units, units[known])))
    if taught is None:
        return errors

    model = fit(training, taught, config)
    scored_clips = np.flatnonzero(np.isin(units, units[unseen]))
    scoring = model.score(training.features.select(scored_clips), compute=config.compute)
    rows = scoring.features.corpus.units(corpus.rated_per)[np.searchsorted(scored_clips, unseen)]
    for dimension, estimates in zip(model.card.dimensions, scoring.estimates(corpus.rated_per), strict=True):
        labels = corpus.labels[dimension.name].iloc[unseen]
        errors[:, corpus.dimensions.index(dimension.name)] = _distances(estimates.iloc[rows], labels, dimension.scale)
    return errors


def _distances(estimates: pd.DataFrame, labels: pd.Series, scale: Scale) -> np.ndarray:
    """The absolute error or, for unordered classes, the distance of the probabilities from the rated class."""
    rated = scale.encode(labels)
    if scale.kind != "unordered":
        return np.abs(estimates.score.to_numpy(float) - rated)
    probabilities = estimates[[f"p_{name}" for name in scale.classes]].to_numpy(float)
    is_rated_class = rated[:, None] == np.arange(len(scale.classes))
    return np.where(labels.notna(), np.linalg.norm(probabilities - is_rated_class, axis=1), np.nan)


def _signed_percent(share: float) -> str:
    percent = round(100 * share)
    return f"{percent:+d}%".replace("-", "\N{MINUS SIGN}") if percent else "0%"
