"""The Gaussian process on the ratings, averaged over its settings by their marginal likelihood.

    rating = intercept + beta * (a combination of weak scores) + (a little of each weak score) + w . point + noise

beta is positive, with prior variance `a`. The term w . point has prior variance `b`. Alpha is a / b.
The ratings are standardised. docs/model.md explains each term.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, softmax

from weakspeech.estimators.combinations import Combinations
from weakspeech.priors import Priors


@dataclass(frozen=True, eq=False)
class ProcessPrior:
    """The settings that one output averages over."""

    combinations: Combinations
    weak_variance: float
    kernel_variances: Sequence[float]
    noise_variances: Sequence[float]
    alpha: float | None = None  # where given, it ties the weak variance to the kernel's


@dataclass(frozen=True, eq=False)
class Posterior:
    """The posterior mean of one output."""

    intercept: float
    weak: np.ndarray  # the weight of each weak score
    kernels: np.ndarray  # (kernels, components): the weights of each kernel's points
    alpha: float

    def predict(self, weak: np.ndarray, points: np.ndarray) -> np.ndarray:
        """`points` is (kernels, rows, components)."""
        return self.intercept + weak @ self.weak + np.einsum("krc,kc->r", points, self.kernels)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """One kernel's weighted points as U S V'. Every setting, and every output on these rows, reuses it."""

    eigenvalues: np.ndarray  # the squares of S
    eigenvectors: np.ndarray  # U: (rows, eigenvalues)
    points: np.ndarray


def decompose(points: np.ndarray, trust: np.ndarray) -> list[Spectrum]:
    """The spectrum of each kernel's (rows, components) points. A row's noise variance is divided by its `trust`."""
    return [_spectrum(np.sqrt(trust)[:, None] * own) for own in points]


def _spectrum(points: np.ndarray) -> Spectrum:
    """It works on whichever side of the points is the smaller."""
    is_wide = len(points) <= points.shape[1]
    eigenvalues, eigenvectors = np.linalg.eigh(points @ points.T if is_wide else points.T @ points)
    kept = eigenvalues > 1e-9
    eigenvalues, eigenvectors = eigenvalues[kept], eigenvectors[:, kept]
    if not is_wide:
        eigenvectors = points @ (eigenvectors / np.sqrt(eigenvalues))
    return Spectrum(eigenvalues, eigenvectors, points)


def fit_process(
    weak: np.ndarray,
    spectra: Sequence[Spectrum],
    ratings: np.ndarray,
    trust: np.ndarray,
    prior: ProcessPrior,
    priors: Priors,
) -> Posterior:
    """`spectra` are what `decompose` gives for these rows and this `trust`.

    A setting is a kernel, a kernel variance and a noise variance. The arrays below have one row a setting.
    """
    columns = np.sqrt(trust)[:, None] * np.column_stack([weak, np.ones(len(ratings)), ratings])
    kernel_variance, noise_variance = (
        grid.ravel() for grid in np.meshgrid(prior.kernel_variances, prior.noise_variances)
    )
    rotated = [spectrum.eigenvectors.T @ columns for spectrum in spectra]
    marginals = [
        _integrate_kernel(columns, own, spectrum.eigenvalues, kernel_variance, noise_variance, trust.sum())
        for own, spectrum in zip(rotated, spectra, strict=True)
    ]
    form, log_determinant = (np.concatenate(part) for part in zip(*marginals, strict=True))

    # Integrate out the intercept and each weak score's own weight.
    variances = np.append(prior.combinations.own_variances, priors.intercept_variance)
    precision = form[:, :-1, :-1] + np.diag(1 / variances)
    regression = np.linalg.solve(precision, form[:, :-1])
    form = form - form[:, :, :-1] @ regression
    log_determinant += np.linalg.slogdet(precision)[1]

    every_kernel_variance = np.tile(kernel_variance, len(spectra))
    share, combined, weak_variance = _average_combinations(form, log_determinant, every_kernel_variance, prior, priors)

    # Given the combination, the other linear weights and then the kernel's fit what it leaves.
    linear = np.pad(combined, ((0, 0), (0, 1)))
    linear += regression[:, :, -1] - np.einsum("sij,sj->si", regression[:, :, :-1], linear)
    by_kernel = zip(spectra, rotated, np.split(linear, len(spectra)), np.split(share, len(spectra)), strict=True)
    kernel_weights = []
    for spectrum, own_rotated, own_linear, own_share in by_kernel:
        residuals = own_rotated[:, -1] - own_linear @ own_rotated[:, :-1].T
        gain = 1 / (spectrum.eigenvalues + (noise_variance / kernel_variance)[:, None])
        row_weights = spectrum.eigenvectors @ (own_share @ (gain * residuals))
        kernel_weights.append(row_weights @ spectrum.points)

    mean = share @ linear
    return Posterior(mean[-1], mean[:-1], np.array(kernel_weights), weak_variance / (share @ every_kernel_variance))


def _integrate_kernel(
    columns: np.ndarray,
    rotated: np.ndarray,
    eigenvalues: np.ndarray,
    kernel_variance: np.ndarray,
    noise_variance: np.ndarray,
    count: float,
) -> tuple[np.ndarray, np.ndarray]:
    """columns' C^-1 columns and log det C for each setting, where C is the covariance of the kernel and the noise."""
    variance = np.outer(kernel_variance, eigenvalues) + noise_variance[:, None]
    products = (rotated[:, :, None] * rotated[:, None]).reshape(len(rotated), columns.shape[1] ** 2)
    inside_span = ((1 / variance) @ products).reshape(len(variance), columns.shape[1], columns.shape[1])
    outside_span = (columns.T @ columns - rotated.T @ rotated) / noise_variance[:, None, None]
    log_determinant = np.log(variance / noise_variance[:, None]).sum(axis=1) + count * np.log(noise_variance)
    return inside_span + outside_span, log_determinant


def _average_combinations(
    form: np.ndarray, log_determinant: np.ndarray, kernel_variance: np.ndarray, prior: ProcessPrior, priors: Priors
) -> tuple[np.ndarray, np.ndarray, float]:
    """Integrate out beta under its half-normal prior, for every combination.

    Returns each setting's posterior probability, its mean weights for the weak scores, and the mean weak variance.
    """
    weights, log_prior = prior.combinations.weights, prior.combinations.log_prior
    weak_count = weights.shape[1]
    weak_variance = np.full(len(form), prior.weak_variance)
    if prior.alpha is not None:
        weak_variance = max(prior.alpha, 1e-9) * kernel_variance

    # From here on, one row a setting and one column a combination.
    pair_weights = (weights[:, :, None] * weights[:, None]).reshape(len(weights), weak_count**2)
    information = form[:, :weak_count, :weak_count].reshape(len(form), weak_count**2) @ pair_weights.T
    agreement = form[:, :weak_count, -1] @ weights.T
    beta_deviation = 1 / np.sqrt(1 / weak_variance[:, None] + information)
    z = agreement * beta_deviation
    log_mills_ratio = z**2 / 2 + log_ndtr(z)
    beta = beta_deviation * (z + np.exp(-log_mills_ratio) / np.sqrt(2 * np.pi))  # the mean of a truncated normal

    log_evidence_without = -0.5 * (log_determinant + form[:, -1, -1] + np.log(weak_variance))
    log_evidence = log_evidence_without[:, None] + log_mills_ratio + np.log(beta_deviation)
    posterior = softmax(log_evidence / priors.temperature + log_prior)
    share = posterior.sum(axis=1)
    combined = (posterior * beta) @ weights / np.maximum(share, 1e-300)[:, None]
    return share, combined, float(weak_variance @ posterior @ weights.any(axis=1))
