"""Fitting the head, and each trusted label's reliability, on estimates made without the label's speaker."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp, stdtrit

from weakspeech.pipeline.default.head import Head, bend
from weakspeech.pipeline.reliability.e_step import e_step

# Priors, each worth this many labels.
LINK_RIDGE = np.array([20.0, 30.0, 6.0])
NOISE_RIDGE = np.array([0.5, 15.0, 40.0])
TRUST_PRIOR = 10
PARAMETRIC_REACH = 30

NOISE_PRIOR = np.array([np.log(0.7), 0, 0.05])
EM_STEPS = 20
USUAL_RHO = 0.995
CLEAR_EVIDENCE = 4  # nats


def natural_bounds(ratings: np.ndarray) -> np.ndarray:
    """The ends of a scale that the ratings seem to lie on: from 0, and up to 1, 10 or 100. Never a person's rating."""
    if ratings.min() < 0:
        return np.array([-np.inf, np.inf])
    return np.array([0, next((top for top in (1, 10, 100) if 0.6 * top < ratings.max() <= top), np.inf)])


def calibrate(
    head: Head, latent: np.ndarray, labels: np.ndarray, novelty: np.ndarray, weights: np.ndarray, *, reliability: bool
) -> tuple[Head, np.ndarray]:
    """The head with its link, noise and reach fitted, and each label's gamma. `labels` is (units, outputs).

    Rho stays at USUAL_RHO unless the labels clearly show that more of them are wrong.
    """

    def step(fitted: Head, latent: np.ndarray, gamma: np.ndarray) -> tuple[Head, np.ndarray]:
        """The M-step."""
        if not len(head.codes):
            fitted = replace(fitted, link=_fit_link(latent[:, 0], labels[:, 0], gamma * weights))
        estimate = fitted.estimate(latent)
        misfit = ((labels - estimate) ** 2).sum(1) / max(labels.shape[1] - 1, 1)
        noise = _noise_step(fitted, fitted.noise_inputs(estimate, novelty), misfit, gamma * weights)
        return replace(fitted, noise=noise), misfit

    def mixture(latent: np.ndarray, deviation: float, rho: float) -> tuple[np.ndarray, float]:
        fitted = replace(head, link=np.array([0, 1.0, 0]), noise=np.array([np.log(deviation), 0, 0]))
        for _ in range(EM_STEPS):
            estimate = fitted.estimate(latent)
            lift = _log_lift(head, estimate, fitted.deviation(estimate, novelty), labels)
            gamma, evidence = e_step(lift, 0, np.log(rho / (1 - rho)))
            fitted = step(fitted, latent, gamma)[0]
            if rho < USUAL_RHO:
                rho = (gamma.sum() + TRUST_PRIOR) / (len(gamma) + TRUST_PRIOR)
        return gamma, evidence.sum()

    gamma = np.ones(len(labels))
    if reliability:
        # Wrong labels flatten a fit, so the search for them starts from a bolder one.
        usual, noisy = mixture(latent, 0.7, USUAL_RHO), mixture(latent / min(latent.std() / 0.85 + 1e-6, 1), 0.4, 0.8)
        gamma = (noisy if noisy[1] > usual[1] + CLEAR_EVIDENCE else usual)[0]
    head = replace(head, noise=NOISE_PRIOR)
    for _ in range(EM_STEPS // 2):
        head, misfit = step(head, latent, gamma)
    return replace(head, reach=_reach(np.sqrt(misfit) / head.deviation(head.estimate(latent), novelty))), gamma


def _fit_link(latent: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    curve = bend(latent)
    inputs = np.column_stack([np.ones(len(latent)), latent, curve - curve.mean()])
    change = np.linalg.solve(
        (inputs.T * weights) @ inputs + np.diag(LINK_RIDGE), inputs.T @ (weights * (labels - latent))
    )
    slope = max(1 + change[1], 0.2)
    curvature = np.clip(change[2], -0.9 * slope, 0.9 * slope)
    return np.array([change[0] - curvature * curve.mean(), slope, curvature])


def _noise_step(head: Head, inputs: np.ndarray, misfit: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One step of Fisher scoring on the Gaussian likelihood. Classes and unusual audio never narrow an interval."""
    ridge = NOISE_RIDGE + (np.array([0, 1e9, 0]) if len(head.codes) else 0)
    gradient = inputs.T @ (weights * (misfit / np.exp(2 * inputs @ head.noise) - 1)) - 2 * ridge * (
        head.noise - NOISE_PRIOR
    )
    step = np.linalg.solve(2 * ((inputs.T * weights) @ inputs + np.diag(ridge)), gradient)
    return np.maximum(head.noise + step.clip(-0.5, 0.5), [np.log(0.1), -np.inf, 0.02])


def _log_lift(head: Head, estimate: np.ndarray, deviation: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How much likelier each label is if it follows the audio than if it is drawn from the other labels.

    A reliable label's density is the labels' own, tilted towards the estimate, so a skewed or coarse scale is no sign
    of unreliability.
    """
    others = head.codes if len(head.codes) else np.quantile(labels, np.linspace(0, 1, 41), axis=0, method="nearest")

    def tilt(values: np.ndarray) -> np.ndarray:
        prior = 0 if len(head.codes) else (values**2).sum(2) / 2
        return prior - 0.5 * ((values - estimate[:, None]) ** 2).sum(2) / deviation[:, None] ** 2

    own = tilt(labels[:, None])
    return (
        own[:, 0] - logsumexp(np.hstack([tilt(others[None]), own - np.log(len(labels))]), axis=1) + np.log(len(others))
    )


def _reach(errors: np.ndarray) -> float:
    """Student's t for few labels, giving way to the errors' own 90th percentile as they grow in number."""
    count = len(errors)
    parametric = stdtrit(max(count - 1, 1), 0.95) * max(np.sqrt((errors**2).mean()), 1)
    observed = np.quantile(errors, min(0.9 * (count + 1) / count, 1))
    return float((PARAMETRIC_REACH * parametric + count * observed) / (PARAMETRIC_REACH + count))
