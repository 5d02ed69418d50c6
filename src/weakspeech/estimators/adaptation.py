"""Correcting another model's scores with a few local ratings: `rating = offset + slope * score + error`."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import softmax

from weakspeech.priors import Priors


@dataclass(frozen=True)
class Line:
    offset: float
    slope: float


@dataclass(frozen=True)
class Correction:
    """The posterior mean of the line, and the error that it leaves."""

    line: Line
    error_scale: float  # the local error's standard deviation, over the other model's own
    line_variance: float  # what the line's own uncertainty adds, for a usual score

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return self.line.offset + self.line.slope * scores

    def variance(self, deviations: np.ndarray) -> np.ndarray:
        return (self.error_scale * deviations) ** 2 + self.line_variance


def fit_correction(
    scores: np.ndarray, deviations: np.ndarray, ratings: np.ndarray, nominal: Line, priors: Priors
) -> Correction:
    """Bayesian regression, averaged over how far the local ratings may lie from the `nominal` line.

    scores, deviations: the other model's estimate of each unit and of its error, in its own standard deviations.
    ratings: the local ones, standardised. nominal: what the line would be, were the two scales to mean the same.
    """
    inputs = np.column_stack([np.ones(len(scores)), scores])
    shifts = [(chance, nominal, spreads) for chance, *spreads in priors.shifts]
    # The ratings may also be on a scale that nobody has stated, which may run either way.
    size = 1 / np.sqrt(scores.var() + np.mean(deviations**2))
    other_scales = [Line(-slope * scores.mean(), slope) for slope in (size, -size)]
    shifts += [(priors.other_scale / 2, line, list(priors.other_scale_spreads)) for line in other_scales]

    log_evidence, means, covariances, error_scales = [], [], [], []
    for (chance, line, spreads), (error_chance, error_ratio) in product(shifts, priors.error_ratios):
        error_scale = error_ratio * abs(line.slope)
        prior_mean, prior_sd = np.array([line.offset, line.slope]), abs(line.slope) * np.array(spreads)
        mean, covariance, evidence = _regress(inputs, ratings, error_scale * deviations, prior_mean, prior_sd)
        log_evidence.append(evidence + np.log(chance * error_chance))
        means.append(mean)
        covariances.append(covariance)
        error_scales.append(error_scale)

    posterior = softmax(log_evidence)
    mean = posterior @ np.array(means)
    # A usual score is a standard normal one, so the line's variance there is the offset's plus the slope's.
    variances = np.trace(covariances, axis1=1, axis2=2) + ((np.array(means) - mean) ** 2).sum(axis=1)
    error_scale = np.sqrt(posterior @ np.square(error_scales))
    return Correction(Line(*map(float, mean)), float(error_scale), float(posterior @ variances))


def local_share(corrected: np.ndarray, local: np.ndarray, ratings: np.ndarray, priors: Priors) -> float:
    """How much of a score should come from a model of the local ratings alone. Both estimates are held-out ones.

    The share starts near 0 and grows with the ratings. Their errors then move it as far as they clearly warrant.
    """
    usual_share = len(ratings) ** 2 / (len(ratings) ** 2 + priors.adaptation_ratings**2)
    gaps, errors = local - corrected, ratings - corrected
    error_variance = np.mean((errors - usual_share * gaps) ** 2)
    ridge = error_variance / priors.share_sd**2 + 1e-9
    return float(np.clip((gaps @ errors + ridge * usual_share) / (gaps @ gaps + ridge), 0, 1))


def _regress(
    inputs: np.ndarray, ratings: np.ndarray, error_sd: np.ndarray, prior_mean: np.ndarray, prior_sd: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The posterior mean and covariance of a linear model's weights, and the log evidence."""
    weighted = inputs / error_sd[:, None]
    residuals = (ratings - inputs @ prior_mean) / error_sd
    covariance = np.linalg.inv(weighted.T @ weighted + np.diag(prior_sd**-2))
    change = covariance @ (weighted.T @ residuals)

    misfit = residuals @ residuals - change @ (weighted.T @ residuals)
    log_determinant = 2 * np.log(error_sd).sum() + 2 * np.log(prior_sd).sum() - np.linalg.slogdet(covariance)[1]
    return prior_mean + change, covariance, -0.5 * (misfit + log_determinant)
