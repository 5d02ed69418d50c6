"""Fitting the default model to trusted labels and weak scores together."""

from dataclasses import replace

import numpy as np

from weakspeech.grouping import first_of, pool, renumber
from weakspeech.pipeline.default.calibrate import calibrate, natural_bounds
from weakspeech.pipeline.default.design import Design, design
from weakspeech.pipeline.default.head import Head
from weakspeech.pipeline.default.outcome import Outcome, as_predictor, plain_head
from weakspeech.pipeline.default.process import Fit, Sums, candidate_sums, fit_process
from weakspeech.pipeline.default.unrated import fit_unrated
from weakspeech.pipeline.study import Study

FOLDS = 8
RELIABILITY_ROUNDS = 4
SETTLED = 0.02  # the mean change of gamma below which another round is not worth its time


def fit_default(study: Study) -> Outcome:
    plan = design(study, study.units)
    return _fit_rated(study, plan) if study.is_rated else fit_unrated(study, plan)


def _fit_rated(study: Study, plan: Design) -> Outcome:
    first, settings = first_of(study.units), study.settings
    rated = np.flatnonzero(~np.isnan(study.labels[first]))
    head, labels, weights = _standard_labels(study, study.labels[first][rated])
    weak, kernels = plan.points[rated] @ plan.families.weights, [plan.points[rated] @ own for own in plan.maps]
    sums = [_sums(study, plan, output) for output in range(labels.shape[1])]
    speakers = renumber(study.corpus.units("speaker")[first][rated])
    folds = (
        np.argsort(np.argsort(pool(labels @ np.arange(1, len(sums) + 1), speakers), kind="stable"))[speakers] % FOLDS
    )
    novelty = pool(study.audition.space.novelty, study.units)[rated]

    def fit(rows: np.ndarray, trust: np.ndarray) -> list[Fit]:
        some = [points[rows] for points in kernels]
        pairs = zip(labels[rows].T, sums, strict=True)
        return [fit_process(weak[rows], some, own, trust[rows], prior, settings.alpha) for own, prior in pairs]

    gamma, unseen = np.ones(len(rated)), np.zeros(labels.shape)
    for _ in range(RELIABILITY_ROUNDS):
        for out in (folds == fold for fold in np.unique(folds)):
            some = [points[out] for points in kernels]
            unseen[out] = np.column_stack([own.predict(weak[out], some) for own in fit(~out, gamma * weights)])
        before, (head, gamma) = (
            gamma,
            calibrate(head, unseen, labels, novelty, weights, reliability=settings.reliability),
        )
        if np.abs(gamma - before).mean() < SETTLED:
            break
    fits = fit(np.ones(len(rated), bool), gamma * weights)

    estimate = head.estimate(unseen)
    chances = head.probabilities(estimate, head.deviation(estimate, novelty))
    if settings.balanced and len(head.cuts):
        head = replace(head, class_weights=1 / chances.mean(0).clip(1e-3))
    directions = np.column_stack(
        [plan.families.weights @ own.weak + sum(map(np.matmul, plan.maps, own.points)) for own in fits]
    )
    errors = labels - estimate
    predictor = as_predictor(study, plan, directions, np.array([own.intercept for own in fits]), head)
    by_unit = np.full((2, len(first)), np.nan)
    by_unit[:, rated] = gamma, chances.argmax(1) if len(head.codes) else head.centre + head.unit * estimate[:, 0]
    family_weights = max((own.weak for own in fits), key=lambda own: np.abs(own).sum())
    return Outcome(
        replace(predictor, shared_error=_shared_error(errors[:, 0], speakers)),
        float(np.mean([own.alpha for own in fits])) if settings.alpha is None else settings.alpha,
        dict(zip(plan.families.names, family_weights.tolist(), strict=True)),
        float(1 - weights @ (errors**2).sum(1) / (weights @ (labels**2).sum(1))),
        *by_unit,
    )


def _sums(study: Study, plan: Design, output: int) -> Sums:
    inclusion = plan.families.inclusion * np.isin(plan.families.only_for, (-1, output))
    facing = plan.families.facing if study.scale.kind != "unordered" else np.full(len(inclusion), 0.5)
    return candidate_sums(plan.weak_covariance, inclusion, facing)


def _standard_labels(study: Study, values: np.ndarray) -> tuple[Head, np.ndarray, np.ndarray]:
    """An uncalibrated head, the labels as (units, outputs), and weights that give every class the same total."""
    scale, size = study.scale, len(study.scale.classes)
    weights, codes, bounds = np.ones(len(values)), np.empty((0, 1)), natural_bounds(np.append(values, scale.cuts))
    labels = values[:, None]
    if scale.kind != "numeric":
        index = values.astype(int)
        weights = 1 / np.bincount(index)[index]
        weights /= weights.mean()
        codes = np.eye(size) if scale.kind == "unordered" else np.arange(size, dtype=float).reshape(-1, 1)
        labels, bounds = codes[index], np.array([0, codes.max()])
    centre = float(np.average(labels.mean(1), weights=weights))
    unit = float(np.sqrt(np.average(((labels - centre) ** 2).mean(1), weights=weights)))
    if len(values) == 2 and scale.kind == "numeric":  # or the model file would hold both, as centre +- unit
        digits = -int(np.floor(np.log10(unit)))
        centre, unit = round(centre, digits), round(unit, digits)
    bounds, codes, cuts, labels = (
        (np.array(part, float) - centre) / unit for part in (bounds, codes, scale.cuts, labels)
    )
    return replace(plain_head(study), centre=centre, unit=unit, bounds=bounds, codes=codes, cuts=cuts), labels, weights


def _shared_error(errors: np.ndarray, speakers: np.ndarray) -> float:
    """The correlation of errors within a speaker, drawn towards a half where few pairs show it."""
    sizes = np.bincount(speakers)
    products = (np.bincount(speakers, errors) ** 2).sum() - errors @ errors
    return float(np.clip((products / (errors**2).mean() + 20) / (sizes @ (sizes - 1) + 40), 0.1, 1))
