"""Is it hearing the speech? What else predicts the ratings, and what is left of the model's skill beside that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.evaluation import metrics
from weakspeech.evaluation.class_metrics import uar
from weakspeech.evaluation.dataset import Dataset
from weakspeech.evaluation.intervals import FEWEST_SPEAKERS, Estimate, estimate
from weakspeech.evaluation.linear import ridge_answers, standardised
from weakspeech.evaluation.metadata import audited_columns, numbers_in
from weakspeech.evaluation.ratings import RatedDimension
from weakspeech.evaluation.scored import Scored
from weakspeech.evaluation.splits import assign_folds, spellings
from weakspeech.grouping import first_of
from weakspeech.measures import recording

FALSE_ALARMS = 0.02  # the chance of any finding where there is nothing to find, shared among the audits
LEAST_R = 0.15  # a weaker confound is not worth a warning, however sure
MOST_LEVELS = 30  # of a column: the rest have too few speakers to predict anything
RECORDING = ("level_db", "duration_s", "bandwidth_hz")
FOLDS = 20
PENALTY = np.array([0.05])  # fixed: with so few features, a choice made anew in each fold would only add noise


@dataclass(frozen=True, eq=False)
class Covariate:
    """Something other than the speech that might give a rating away."""

    name: str  # "silence", "recording", or the column's
    is_column: bool
    features: np.ndarray  # one row a unit


@dataclass(frozen=True)
class Audit:
    name: str
    is_column: bool
    r: Estimate
    uar: Estimate
    found: bool  # surely, allowing for the number of audits
    model_beyond: Estimate  # the model's r with this held fixed


@dataclass(frozen=True, eq=False)
class Unusable:
    clips: pd.DataFrame  # path, speaker, label, note
    rating_gap: Estimate  # r between a unit's rating and its share of unusable clips


def covariates(dataset: Dataset) -> list[Covariate]:
    """With one row for each of the dataset's units, at the level of the tested ratings."""
    per = dataset.corpus.rated_per
    return [replace(own, features=dataset.unit_means(own.features, per)) for own in _covariates_by_stretch(dataset)]


def audit_confounds(scored: Scored, tried: list[Covariate], scale: Scale, seed: int) -> tuple[list[Audit], Estimate]:
    """Each audit, and the model's r with all that they found held fixed. Each covariate has the rows of `scored`."""
    if scored.speakers < FEWEST_SPEAKERS:
        return [], Estimate()
    tried = [replace(own, features=_varying_standard_scores(own.features)) for own in tried]
    tried = [own for own in tried if own.features.size]
    folds = assign_folds(scored.speaker, scored.rating, scale, seed, FOLDS)
    blank = Scored.unanswered(scale, scored.clip, scored.speaker, scored.rating)
    splits = [
        (blank.take(folds != number), blank.take(folds == number), folds == number) for number in np.unique(folds)
    ]

    audits, confounds = [], [np.empty((len(scored), 0))]
    for covariate in tried:
        features = covariate.features
        parts = [ridge_answers(known, features[~out], new, features[out], scale, PENALTY) for known, new, out in splits]
        guessed = Scored.join(parts).centred()
        association = metrics.association(guessed)
        r = guessed.estimate(association)
        corrected = guessed.estimate(association, level=1 - FALSE_ALARMS / len(tried))
        is_found = corrected.lower > 0 and r.value >= LEAST_R
        recall = guessed.estimate(uar(guessed, scale))
        beyond = metrics.partial_correlation(scored, features)
        audits.append(Audit(covariate.name, covariate.is_column, _at_least_zero(r), recall, is_found, beyond))
        if is_found:
            confounds.append(features)
    return audits, metrics.partial_correlation(scored, np.hstack(confounds))


def audit_unusable(dataset: Dataset, dimension: RatedDimension) -> Unusable:
    """A model that cannot score the worst speakers is tested only on the easy ones."""
    corpus = dimension.corpus
    clips = corpus.clips[["path", "speaker", "label"]].assign(note=dataset.features.notes)[dataset.is_unusable]
    labels = dimension.trained_scale.encode(corpus.clips.label)
    is_rated = ~np.isnan(labels) & dataset.is_ever_held_out & (dataset.features.usable | dataset.is_unusable)
    units = dataset.units[corpus.rated_per][is_rated]
    unusable_share = pd.Series(dataset.is_unusable[is_rated]).groupby(units).mean().to_numpy()
    if not unusable_share.std() or dimension.scale.kind == "unordered":
        return Unusable(clips, Estimate())
    first_clips = np.flatnonzero(is_rated)[first_of(units)]
    statistic = metrics.correlation(labels[first_clips, None], unusable_share[:, None], np.ones(len(first_clips)))
    return Unusable(clips, estimate(statistic, dataset.people[first_clips]))


def _at_least_zero(r: Estimate) -> Estimate:
    """A negative r is an artefact, as the other speakers lean away from whoever is held out. Its doubt is real."""
    if not r.value < 0:
        return r
    lower, value, upper = np.arctanh(np.clip([r.lower, r.value, r.upper], -0.999, 0.999))
    half_width = float(np.tanh(max(upper - value, value - lower)))
    return Estimate(0.0, -half_width, half_width)


def _varying_standard_scores(features: np.ndarray) -> np.ndarray:
    scores = standardised(features, features)
    return scores[:, scores.any(axis=0)]


def _covariates_by_stretch(dataset: Dataset) -> Iterator[Covariate]:
    measures = dataset.features.measures.table
    silence = [name for name in recording.NAMES if name.startswith("silence_")]
    yield Covariate("silence", False, measures[silence].to_numpy(float))
    yield Covariate("recording", False, measures[list(RECORDING)].to_numpy(float))
    is_tested = dataset.rated & dataset.is_ever_held_out
    for name in audited_columns(dataset.corpus):
        column = dataset.corpus.text(name).where(is_tested, "")
        by_clip = _column_features(column, is_tested, dataset.people)
        yield Covariate(name, True, by_clip.astype(float)[dataset.features.clip])


def _column_features(column: pd.Series, is_tested: np.ndarray, people: np.ndarray) -> np.ndarray:
    """For numbers: their ranks, so that a mistyped age does no harm, and a bend. For groups: an indicator each."""
    numbers = numbers_in(column)
    if numbers is not None:
        ranks = numbers.rank(pct=True)
        return np.column_stack([ranks, (ranks - 0.5).abs(), numbers.isna()])
    levels = spellings(column)
    speakers_of_level = pd.Series(people[is_tested]).groupby(levels[is_tested]).nunique()
    largest = speakers_of_level[speakers_of_level > 1].nlargest(MOST_LEVELS).index.to_numpy()
    return np.equal.outer(levels, largest)
