"""Fitting ratings: the Gaussian process of each output, calibrated on speakers that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from weakspeech.estimators.calibration import Calibration
from weakspeech.estimators.calibration_fit import HeldOut, fit_calibration, rating_reliability
from weakspeech.estimators.cross_validation import cross_val_predict, deal_folds
from weakspeech.estimators.gaussian_process import Posterior
from weakspeech.estimators.multi_output import Outputs, fit_outputs
from weakspeech.priors import Priors

SETTLED = 0.02  # the mean change of gamma below which another round is not worth its time


@dataclass(frozen=True, eq=False)
class Target:
    """One dimension's standardised ratings, with one row a unit."""

    ratings: np.ndarray  # (units, outputs); 0 where unrated
    weights: np.ndarray  # 0 where unrated
    calibration: Calibration  # which knows the scale, and is not yet fitted


@dataclass(frozen=True, eq=False)
class TargetFit:
    """Its arrays have one row a unit."""

    posteriors: list[Posterior]  # of each output
    calibration: Calibration
    expected: np.ndarray  # (units, outputs): the standardised rating that was expected without the unit's speaker
    gamma: np.ndarray  # the probability that the rating is no slip; NaN where unrated
    explained: float  # the share of the ratings' variance that `expected` explains


def fit_targets(
    weak: np.ndarray,
    points: np.ndarray,
    targets: Sequence[Target],
    outputs: Outputs,
    *,
    people: np.ndarray,
    novelty: np.ndarray,
    reliability: bool,
    priors: Priors,
) -> list[TargetFit]:
    """All that reads a rating is fitted again in each fold, so that the calibration sees honest errors.

    weak: (units, weak scores). points: (kernels, units, components). Each unit is rated on at least one target.
    outputs: the priors of the targets' outputs, in order. reliability: whether to find and discount slips.
    """
    ratings = np.hstack([target.ratings for target in targets])
    weights = np.column_stack([target.weights for target in targets])
    target_of_output = np.repeat(np.arange(len(targets)), [target.ratings.shape[1] for target in targets])
    folds = deal_folds(people, priors.folds, _place_on_scale(targets[0]))
    gamma = np.ones(weights.shape)

    def fit(rows: np.ndarray) -> list[Posterior]:
        trust = weights[rows] * gamma[rows].round(1)  # rounded, so that outputs that are trusted alike share work
        return fit_outputs(weak[rows], points[:, rows], ratings[rows], trust[:, target_of_output], outputs, priors)

    def fit_predict(training: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        held_weak, held_points = weak[held_out], points[:, held_out]
        return np.column_stack([posterior.predict(held_weak, held_points) for posterior in fit(training)])

    for _ in range(priors.reliability_rounds):
        latent = cross_val_predict(fit_predict, folds)
        latents = [latent[:, target_of_output == place] for place in range(len(targets))]
        held_outs = [_held_out(*pair, novelty, people) for pair in zip(targets, latents, strict=True)]
        if not reliability:
            break
        previous = gamma.copy()
        for place, target in enumerate(targets):
            gamma[target.weights > 0, place] = rating_reliability(target.calibration, held_outs[place], priors)
        if np.abs(gamma - previous)[weights > 0].mean() < SETTLED:
            break
    posteriors = fit(np.arange(len(ratings)))

    fits = []
    for place, target in enumerate(targets):
        is_rated = target.weights > 0
        calibration = fit_calibration(target.calibration, held_outs[place], gamma[is_rated, place], priors)
        expected = calibration.estimate(latents[place])
        own_posteriors = [posteriors[output] for output in np.flatnonzero(target_of_output == place)]
        own_gamma = np.where(is_rated, gamma[:, place], np.nan)
        fits.append(TargetFit(own_posteriors, calibration, expected, own_gamma, _explained(target, expected)))
    return fits


def standardised_target(
    values: np.ndarray,
    *,
    bounds: tuple[float, float],
    cuts: Sequence[float] = (),
    codes: np.ndarray | None = None,
) -> Target:
    """`values` holds each unit's number or, with the (classes, outputs) `codes`, its class's index. NaN is unrated.

    Every class gets the same total weight.
    """
    is_rated = ~np.isnan(values)
    ratings, weights = np.nan_to_num(values)[:, None], is_rated * 1.0
    if codes is not None:
        index = values[is_rated].astype(int)
        inverse_frequency = 1 / np.bincount(index)[index]
        weights[is_rated] = inverse_frequency / inverse_frequency.mean()
        ratings = np.zeros((len(values), codes.shape[1]))
        ratings[is_rated] = codes[index]

    centre = float(np.average(ratings.mean(axis=1), weights=weights))
    unit = float(np.sqrt(np.average(((ratings - centre) ** 2).mean(axis=1), weights=weights)))
    if is_rated.sum() == 2 and codes is None:  # or a model file would hold both ratings, as centre +- unit
        digits = -int(np.floor(np.log10(unit)))
        centre, unit = round(centre, digits), round(unit, digits)

    def standardise(part: np.ndarray | Sequence[float]) -> np.ndarray:
        return (np.array(part, float) - centre) / unit

    calibration = Calibration(centre, unit, standardise(bounds), cuts=standardise(cuts))
    if codes is not None:
        calibration = replace(calibration, codes=standardise(codes))
    return Target(standardise(ratings) * is_rated[:, None], weights, calibration)


def _place_on_scale(target: Target) -> np.ndarray:
    """One number a unit, by which to spread the folds: its rating or, for unordered classes, one for each class."""
    return target.ratings @ np.arange(1, target.ratings.shape[1] + 1)


def _held_out(target: Target, latent: np.ndarray, novelty: np.ndarray, people: np.ndarray) -> HeldOut:
    rows = target.weights > 0
    return HeldOut(
        target.ratings[rows], latent[rows], novelty[rows], target.weights[rows], len(np.unique(people[rows]))
    )


def _explained(target: Target, expected: np.ndarray) -> float:
    unexplained = target.weights @ ((target.ratings - expected) ** 2).sum(axis=1)
    total = target.weights @ (target.ratings**2).sum(axis=1)
    return float(1 - unexplained / total)
