"""One weak score for each family of rules."""

from dataclasses import dataclass

import numpy as np

from weakspeech.grouping import pool
from weakspeech.pipeline.default.distil import distil
from weakspeech.pipeline.study import Study
from weakspeech.rules.builtin import FAMILIES, TARGETS
from weakspeech.rules.rule import Rule

# The prior probability that a family bears on the ratings, if these are of voice and if they are of intelligibility.
INCLUSION = {
    "voice": (0.9, 0.1),
    "flutter": (0.7, 0.1),
    "steadiness": (0.25, 0.1),
    "perturbation": (0.15, 0.03),
    "recogniser": (0.1, 0.9),
    "timing": (0.05, 0.4),
    "confidence": (0.03, 0.15),
    "articulation": (0.03, 0.15),
}
OWN_INCLUSION = (0.7, 0.7)
HIGHER_IS_WORSE = np.array([0.95, 0.5])  # voice scales and diagnoses count up; intelligibility is scored both ways
# A voice measure is only a sign of what listeners hear, so only its broad trend is kept.
RIDGES = {"voice": 0.01, "perturbation": 0.01, "flutter": 0.01, "steadiness": 0.01}
USUAL_RIDGE = 0.002
FULLY_LEARNABLE = 0.4  # a family that the audio predicts less well than this is believed less


@dataclass(frozen=True, eq=False)
class Families:
    names: list[str]
    only_for: np.ndarray  # the one unordered class that a score speaks for, or -1
    inclusion: np.ndarray  # see `candidate_sums`
    facing: np.ndarray
    weights: np.ndarray  # (dimensions, families); the scores have unit variance over the units


def distil_families(study: Study, units: np.ndarray) -> Families:
    space, votes = study.audition.space, study.ballot.votes
    members: dict[tuple[str, bool], list[Rule]] = {}
    for rule in study.rules:
        if votes[rule.name].notna().any():
            by_class = study.scale.kind == "unordered" and votes[rule.name].dtype == object
            members.setdefault((rule.family, by_class), []).append(rule)
    names, only_for, columns = [], [], []
    for (name, by_class), rules in members.items():
        for place, column in enumerate(_weak_labels(study, rules, by_class=by_class).T):
            if np.isfinite(column).any() and np.nanstd(column) > 1e-9:
                names.append(name)
                only_for.append(place if by_class else -1)
                columns.append(column)
    if not names:
        return Families([], np.empty(0), np.empty((1, 0)), np.ones(1), np.empty((space.points.shape[1], 0)))

    groups = study.corpus.units("visit"), study.corpus.units("speaker"), study.tasks
    ridges = np.array([RIDGES.get(name, USUAL_RIDGE) for name in names])
    distilled = distil(space, np.column_stack(columns), ridges, *groups, reliability=study.settings.reliability)
    accounts = [place for place, target in enumerate(TARGETS) if study.settings.target in (None, target)]
    inclusion = np.array([INCLUSION.get(name, OWN_INCLUSION) for name in names]).T[accounts]
    facing = (HIGHER_IS_WORSE if study.direction > 0 else 1 - HIGHER_IS_WORSE)[accounts]
    if study.settings.higher:
        facing = np.ones(len(accounts))
    believed = (distilled.learnable / FULLY_LEARNABLE).clip(0.1, 1) ** 2
    deviation = pool(space.points @ distilled.weights.astype(np.float32), units).std(0)
    return Families(
        names, np.array(only_for), inclusion * believed, facing, distilled.weights / np.maximum(deviation, 1e-9)
    )


def _weak_labels(study: Study, rules: list[Rule], *, by_class: bool) -> np.ndarray:
    """(clips, 1) scores on the labels' axis or, `by_class`, (clips, classes) probabilities. NaN for no vote."""
    votes = study.ballot.votes[[rule.name for rule in rules]]
    trusted = by_class or study.scale.kind != "unordered"
    model = study.ballot.combine(rules, study.direction, trusted=trusted)
    if by_class:
        return model.predict_proba(votes, study.tasks)
    score = model.predict_score(votes, study.tasks)
    # A user's rule speaks by its silence too where it names classes, or has only one thing to say.
    one_sided = rules[0].family not in FAMILIES and (votes.nunique() == 1).any()
    return (np.nan_to_num(score) if one_sided or (votes.dtypes == "object").any() else score)[:, None]
