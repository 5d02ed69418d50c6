"""The rivals that do not go through `train`: the majority, the rules alone and a linear probe."""

from dataclasses import replace

import numpy as np

from weakspeech.evaluation.cohort import Cohort
from weakspeech.evaluation.linear import guess, standardised
from weakspeech.evaluation.scored import Scored
from weakspeech.features import acoustics
from weakspeech.rules.builtin import FAMILIES, TARGETS

REFERENCE_CLIPS = 4000
TASK_CLIPS = 10  # a task with fewer training clips has no statistics of its own


def majority(cohort: Cohort, held: np.ndarray) -> Scored:
    """One class in every fold: a majority that flips with the speaker left out would score below chance."""
    known, new = _sides(cohort, held)
    everyone = known if cohort.test_from else cohort.ratings(cohort.rated, cohort.trained_per)
    score = new.score if cohort.scale.kind == "unordered" else np.full(len(new), known.rating.mean())
    return new.answered(new.rank, score, np.full(len(new), np.bincount(everyone.rated_class).argmax()))


def rules_only(cohort: Cohort, held: np.ndarray, direction: int) -> Scored:
    """The mean of the families' weak labels, which are fitted with no rating. Ratings only put it on their scale.

    Unordered classes have no scale, so there the ratings say which class goes with which weak labels.
    """
    study, unordered = cohort.study, cohort.scale.kind == "unordered"
    votes, aim = study.ballot.votes, TARGETS.get(study.settings.target or "", FAMILIES)
    ballot = replace(
        study.ballot, votes=votes[~held], labels=study.labels[~held], units=study.units[~held], tasks=study.tasks[~held]
    )
    speaking = [rule for rule in study.rules if ballot.votes[rule.name].notna().any()]
    columns = [np.zeros(len(votes))]
    for family in dict.fromkeys(rule.family for rule in speaking if rule.family in aim or rule.family not in FAMILIES):
        rules = [rule for rule in speaking if rule.family == family]
        model, own = ballot.combine(rules, direction, trusted=False), votes[[rule.name for rule in rules]]
        by_class = unordered and (own.dtypes == "object").any()
        columns.append((model.predict_proba if by_class else model.predict_score)(own, study.tasks))
    scores = np.column_stack(columns)
    scores = standardised(scores, scores[~held])
    if unordered:
        return _linear(cohort, held, scores)
    mean = scores.mean(1, keepdims=True)
    rank = cohort.pooled(mean, held & cohort.rated, cohort.whole.rated_per)
    return replace(_linear(cohort, held, mean), rank=rank)


def linear_probe(cohort: Cohort, held: np.ndarray) -> Scored:
    """Ridge regression on the embedding or, with no encoder, on the acoustic measures, standardised by task."""
    measures, tasks = cohort.study.measures, cohort.study.tasks
    raw = measures.embedding if measures.embedding.size else measures.table[list(acoustics.NAMES)].to_numpy()
    names = np.unique(tasks[~held], return_counts=True)
    common = names[0][names[1] >= TASK_CLIPS]
    features = np.zeros(raw.shape, np.float32)
    for rows, like in [*((tasks == task,) * 2 for task in common), (~np.isin(tasks, common), ~held)]:
        if (rows := rows & cohort.rated).any():
            reference = np.flatnonzero(like & ~held)
            reference = reference[:: len(reference) // REFERENCE_CLIPS + 1]
            features[rows] = standardised(raw[rows], raw[reference].astype(np.float32))
    return _linear(cohort, held, features)


def _sides(cohort: Cohort, held: np.ndarray) -> tuple[Scored, Scored]:
    known = cohort.ratings(~held & cohort.rated, cohort.trained_per)
    return known, cohort.ratings(held & cohort.rated, cohort.whole.rated_per)


def _linear(cohort: Cohort, held: np.ndarray, features: np.ndarray) -> Scored:
    known, new = _sides(cohort, held)
    ours = cohort.pooled(features, ~held & cohort.rated, cohort.trained_per)
    theirs = cohort.pooled(features, held & cohort.rated, cohort.whole.rated_per)
    answered = guess(known, ours, new, theirs, cohort.scale)
    if cohort.study.settings.balanced and cohort.study.scale.cuts:  # the rivals' classes weigh as the model's do
        named = replace(cohort.scale, kind="ordered", cuts=())
        by_class = guess(replace(known, target=known.rated_class[:, None] * 1.0), ours, new, theirs, named)
        return replace(answered, predicted_class=by_class.predicted_class)
    return answered
