"""Is it hearing the speech? What else predicts the ratings, and what is left of the model's skill beside that."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.corpus.tables.values import to_number
from weakspeech.evaluation import metrics
from weakspeech.evaluation.cohort import Cohort
from weakspeech.evaluation.intervals import FEWEST_SPEAKERS, Estimate, estimate
from weakspeech.evaluation.linear import guess, standardised
from weakspeech.evaluation.scored import Scored
from weakspeech.evaluation.splits import deal, spellings
from weakspeech.features import recording
from weakspeech.grouping import first_of

FALSE_ALARMS = 0.02  # the chance of any finding where there is nothing to find, shared among the audits
LEAST_R = 0.15  # a weaker confound is not worth a warning, however sure
MOST_LEVELS = 30
FEW_NUMBERS = 5  # a column with no more distinct numbers than this names groups
RECORDING = ("level_db", "duration_s", "bandwidth_hz")
LEAST_LEFT = 0.02  # of the ratings' variance, for there to be anything left to follow
FOLDS = 20
PENALTY = np.array([0.05])  # fixed: with so few features, a choice made anew in each fold would only add noise

Suspect = tuple[
    str, bool, np.ndarray
]  # what might give the rating away: its name, whether it is a column, its features


@dataclass(frozen=True)
class Audit:
    name: str  # "silence", "recording", or the column's
    is_column: bool
    r: Estimate
    uar: Estimate
    found: bool
    model_beyond: Estimate  # the model's r with this held fixed


@dataclass(frozen=True, eq=False)
class Unusable:
    clips: pd.DataFrame  # path, speaker, label, note
    rating_gap: Estimate  # r between a unit's rating and its share of unusable clips


def suspects(cohort: Cohort) -> list[Suspect]:
    """With one row a tested rating."""
    per = cohort.whole.rated_per
    order = np.argsort(cohort.ratings(cohort.tested, per).clip)
    return [
        (name, is_column, cohort.pooled(own, cohort.tested, per)[order]) for name, is_column, own in _of_clips(cohort)
    ]


def audit_confounds(scored: Scored, sources: list[Suspect], scale: Scale, seed: int) -> tuple[list[Audit], Estimate]:
    """Each audit, and the model's r with all that they found held fixed."""
    if scored.speakers < FEWEST_SPEAKERS:
        return [], Estimate()
    sources = [(name, is_column, standardised(own, own)) for name, is_column, own in sources]
    sources = [(name, is_column, own[:, own.any(0)]) for name, is_column, own in sources if own.any()]
    folds = deal(scored.speaker, scored.rating, scale, seed, FOLDS)
    blank = Scored.unanswered(scale, scored.clip, scored.speaker, scored.rating)
    sides = [(blank.take(~out), blank.take(out), out) for out in np.equal.outer(np.unique(folds), folds)]
    audits, confounds = [], [np.empty((len(scored), 0))]
    for name, is_column, own in sources:
        guessed = Scored.join([guess(known, own[~out], new, own[out], scale, PENALTY) for known, new, out in sides])
        statistic = metrics.association(guessed)
        r, uar = guessed.estimate(statistic), guessed.estimate(metrics.uar(guessed, scale))
        found = guessed.estimate(statistic, 1 - FALSE_ALARMS / len(sources)).lower > 0 and r.value >= LEAST_R
        r = Estimate(0.0) if r.value < 0 else r  # an artefact: the others lean away from whoever is held out
        audits.append(Audit(name, is_column, r, uar, found, _beyond(scored, own)))
        confounds += [own] * found
    return audits, _beyond(scored, np.hstack(confounds))


def numbers_in(column: pd.Series) -> pd.Series | None:
    """The column as numbers, NaN where it has none, or None if it names groups."""
    numbers = column.map({text: to_number(text) for text in column.unique()}).astype(float)
    return numbers if numbers.nunique() > FEW_NUMBERS and numbers.count() >= 0.8 * (column != "").sum() else None


def _of_clips(cohort: Cohort) -> Iterator[Suspect]:
    table, tested = cohort.study.measures.table, cohort.tested
    yield "silence", False, table[[name for name in recording.NAMES if name.startswith("silence_")]].to_numpy(float)
    yield "recording", False, table[list(RECORDING)].to_numpy(float)
    for name in cohort.whole.metadata:
        column = cohort.whole.text(name).where(tested, "")
        if (numbers := numbers_in(column)) is not None:
            ranks = numbers.rank(pct=True)  # so that a mistyped age does no harm
            yield name, True, np.column_stack([ranks, (ranks - 0.5).abs(), numbers.isna()]).astype(float)
            continue
        levels = spellings(column)
        speakers = pd.Series(cohort.speakers[tested]).groupby(levels[tested]).nunique()
        yield name, True, np.equal.outer(levels, speakers[speakers > 1].nlargest(MOST_LEVELS).index.to_numpy()) * 1.0


def _beyond(scored: Scored, features: np.ndarray) -> Estimate:
    """The partial correlation of the model's answers with the ratings."""
    inputs, both = np.column_stack([np.ones(len(scored)), features]), np.hstack([scored.target, scored.rank])
    weights, _, rank, _ = np.linalg.lstsq(inputs, both, rcond=1e-8)
    target, answers = np.hsplit(both - inputs @ weights, 2)
    if target.var(0).sum() < LEAST_LEFT * scored.target.var(0).sum():
        return Estimate()
    return scored.estimate(metrics.correlation(target, answers, scored.weight, int(rank) - 1))


def audit_unusable(cohort: Cohort) -> Unusable:
    """A model that cannot score the worst speakers is tested only on the easy ones."""
    whole, study = cohort.whole, cohort.study
    clips = whole.clips[["path", "speaker", "label"]].assign(note=study.audition.everything.notes)[~study.usable]
    labels = study.scale.encode(whole.clips.label)
    rated = ~np.isnan(labels) & (np.arange(len(whole)) >= cohort.test_from)
    units = whole.units(whole.rated_per)[rated]
    lost, first = pd.Series(~study.usable[rated]).groupby(units).mean().to_numpy()[:, None], first_of(units)
    if not lost.std() or study.scale.kind == "unordered":
        return Unusable(clips, Estimate())
    statistic = metrics.correlation(labels[rated][first, None], lost, np.ones(len(lost)))
    return Unusable(clips, estimate(statistic, whole.units("speaker")[rated][first]))
