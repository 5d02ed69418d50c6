"""Fitting the calibration, and each rating's reliability, on estimates that were made without the rating's speaker."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit, stdtrit

from weakspeech.estimators.calibration import Calibration, bend
from weakspeech.estimators.reliability.e_step import e_step
from weakspeech.priors import Priors

EM_STEPS = 20
SETTLED = 2e-3  # a step that changes nothing by more than this is the last
LEAST_SLOPE = 0.2  # the link always rises
LEAST_ERROR, LEAST_NOVELTY_SLOPE = 0.1, 0.02  # no rating is exact, and unusual audio always widens an interval
LARGEST_STEP = 0.5  # of Fisher scoring, which overshoots when it starts far away
QUANTILES = np.linspace(0, 1, 41)  # that stand for the distribution of the ratings

# Wrong ratings flatten a fit, so the search for many of them starts from a bolder one than was found.
BOLD_SPREAD, BOLD_ERROR, BOLD_RELIABILITY = 0.85, 0.4, 0.8
RELIABILITY_PRIOR = 10  # that search leans towards no slips, by this many ratings


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Standardised ratings, beside what a model that never heard their speaker made of the audio."""

    ratings: np.ndarray  # (units, outputs)
    latent: np.ndarray  # (units, outputs)
    novelty: np.ndarray
    weights: np.ndarray
    speakers: int


def fit_calibration(start: Calibration, held_out: HeldOut, gamma: np.ndarray, priors: Priors) -> Calibration:
    """`start` with its link, error and multiplier fitted. A rating counts by `gamma`, the chance that it is no slip."""
    fitted = _with_link(replace(start, error=_usual_error(priors)), held_out, gamma, priors)
    estimate = fitted.estimate(held_out.latent)
    for _ in range(EM_STEPS):
        previous, fitted = fitted, _error_step(fitted, estimate, held_out, gamma, priors)
        if np.abs(fitted.error - previous.error).max() < SETTLED:
            break
    errors = np.sqrt(_squared_errors(estimate, held_out)) / fitted.deviation(estimate, held_out.novelty)
    return replace(fitted, multiplier=interval_multiplier(errors, held_out.speakers, priors))


def rating_reliability(start: Calibration, held_out: HeldOut, priors: Priors) -> np.ndarray:
    """Each rating's gamma. Slips are taken to be rare, unless the ratings clearly show that they are not."""
    usual_gamma, usual_evidence = _fit_mixture(start, held_out, priors.usual_error, priors.usual_reliability, priors)
    flattening = min(held_out.latent.std() / BOLD_SPREAD + 1e-6, 1)
    bolder = replace(held_out, latent=held_out.latent / flattening)
    noisy_gamma, noisy_evidence = _fit_mixture(start, bolder, BOLD_ERROR, BOLD_RELIABILITY, priors)
    return noisy_gamma if noisy_evidence > usual_evidence + priors.clear_evidence else usual_gamma


def interval_multiplier(errors: np.ndarray, speakers: int, priors: Priors) -> float:
    """Student's t for few speakers, giving way to the 90th percentile of the absolute standardised `errors`."""
    count = len(errors)
    spread = max(np.sqrt(np.mean(errors**2)), 1)
    parametric = stdtrit(max(speakers - 1, 1), 0.95) * spread
    observed = np.quantile(errors, min(0.9 * (count + 1) / count, 1))  # the conformal quantile
    return float(np.average([parametric, observed], weights=[priors.parametric_speakers, speakers]))


def _fit_mixture(
    start: Calibration, held_out: HeldOut, error: float, rho: float, priors: Priors
) -> tuple[np.ndarray, float]:
    """EM for a mixture of ratings that follow the audio and slips that do not: gamma, and the log evidence."""
    learns_rho = rho < priors.usual_reliability
    fitted = replace(start, error=np.array([np.log(error), 0, 0]))
    alternatives = (
        start.codes if start.has_classes else np.quantile(held_out.ratings, QUANTILES, axis=0, method="nearest")
    )
    estimate, evidence = fitted.estimate(held_out.latent), -np.inf
    for _ in range(EM_STEPS):
        log_ratio = _log_likelihood_ratio(fitted, estimate, held_out, alternatives)
        gamma, log_likelihood = e_step(log_ratio, 0, logit(rho))
        previous, evidence = evidence, log_likelihood.sum()
        if abs(evidence - previous) < SETTLED * len(gamma) ** 0.5:
            break

        fitted = _with_link(fitted, held_out, gamma, priors)
        estimate = fitted.estimate(held_out.latent)
        fitted = _error_step(fitted, estimate, held_out, gamma, priors)
        if learns_rho:
            rho = (gamma.sum() + RELIABILITY_PRIOR) / (len(gamma) + RELIABILITY_PRIOR)
    return gamma, evidence


def _log_likelihood_ratio(
    fitted: Calibration, estimate: np.ndarray, held_out: HeldOut, alternatives: np.ndarray
) -> np.ndarray:
    """How much likelier each rating is if it follows the audio than if it is any of the `alternatives`.

    A reliable rating's density is the ratings' own, tilted towards the estimate. So a skewed or coarse scale is no
    sign of unreliability.
    """
    variance = fitted.deviation(estimate, held_out.novelty)[:, None] ** 2

    def log_tilt(values: np.ndarray) -> np.ndarray:
        squared_distances = ((values - estimate[:, None]) ** 2).sum(axis=2)
        standard_normal = 0 if fitted.has_classes else -0.5 * (values**2).sum(axis=2)
        return -0.5 * squared_distances / variance - standard_normal

    own = log_tilt(held_out.ratings[:, None])
    # The rating itself is among the alternatives, as one of all the ratings.
    every_tilt = np.hstack([log_tilt(alternatives[None]), own - np.log(len(own))])
    peak = every_tilt.max(axis=1)
    mean_tilt = np.exp(every_tilt - peak[:, None]).sum(axis=1) / len(alternatives)
    return own[:, 0] - peak - np.log(mean_tilt)


def _with_link(fitted: Calibration, held_out: HeldOut, gamma: np.ndarray, priors: Priors) -> Calibration:
    """Ridge regression of the link's departure from the identity. Classes keep the identity."""
    if fitted.has_classes:
        return fitted
    latent, ratings, weights = held_out.latent[:, 0], held_out.ratings[:, 0], gamma * held_out.weights
    curve = bend(latent)
    inputs = np.column_stack([np.ones(len(latent)), latent, curve - curve.mean()])
    precision = (inputs.T * weights) @ inputs + np.diag(priors.link_prior)
    shift, steepening, curvature = np.linalg.solve(precision, inputs.T @ (weights * (ratings - latent)))

    slope = max(1 + steepening, LEAST_SLOPE)
    curvature = min(max(curvature, -0.9 * slope), 0.9 * slope)  # so that it rises at both ends
    return replace(fitted, link=np.array([shift - curvature * curve.mean(), slope, curvature]))


def _error_step(
    fitted: Calibration, estimate: np.ndarray, held_out: HeldOut, gamma: np.ndarray, priors: Priors
) -> Calibration:
    """One step of Fisher scoring on the Gaussian likelihood of the errors."""
    inputs, weights = fitted.error_inputs(estimate, held_out.novelty), gamma * held_out.weights
    ridge = np.array(priors.error_prior, float)
    if fitted.has_classes:
        ridge[1] = 1e9  # one class's error is as large as another's
    excess = _squared_errors(estimate, held_out) / np.exp(2 * inputs @ fitted.error) - 1
    gradient = inputs.T @ (weights * excess) - 2 * ridge * (fitted.error - _usual_error(priors))
    information = 2 * ((inputs.T * weights) @ inputs + np.diag(ridge))

    step = np.linalg.solve(information, gradient).clip(-LARGEST_STEP, LARGEST_STEP)
    floor = [np.log(LEAST_ERROR), -np.inf, LEAST_NOVELTY_SLOPE]
    return replace(fitted, error=np.maximum(fitted.error + step, floor))


def _squared_errors(estimate: np.ndarray, held_out: HeldOut) -> np.ndarray:
    """For each free output: the codes of unordered classes sum to a constant."""
    free_outputs = max(held_out.ratings.shape[1] - 1, 1)
    return ((held_out.ratings - estimate) ** 2).sum(axis=1) / free_outputs


def _usual_error(priors: Priors) -> np.ndarray:
    return np.array([np.log(priors.usual_error), 0, priors.novelty_slope])
