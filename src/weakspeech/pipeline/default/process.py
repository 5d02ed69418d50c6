"""The Gaussian process on the trusted labels, averaged over its settings by marginal likelihood.

    label = intercept + beta * (a signed sum of weak scores) + (a little of each weak score) + w . point + noise

beta is positive, with prior variance `a`; w . point has prior variance `b`; alpha is a / b. Labels are standardised.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import log_ndtr, softmax

WEAK_VARIANCES = np.array([0.2, 0.6, 1.5])
POINT_VARIANCES = np.geomspace(0.03, 3.84, 8)
NOISE_VARIANCES = np.geomspace(0.04, 1.02, 9)
LOOSE_VARIANCE = 0.015
INTERCEPT_VARIANCE = 4
FLIP = 0.04  # the prior probability that a family's direction is the wrong way round
MOST_SUMS = 300
TEMPERATURE = 1.5  # the models are all wrong in part, so their likelihoods are taken a little lightly


@dataclass(frozen=True, eq=False)
class Sums:
    """The candidate sums of weak scores, each of unit variance, with the empty sum among them."""

    weights: np.ndarray  # (sums, families)
    log_prior: np.ndarray
    loose: np.ndarray  # the prior variance of each family's own weight


def candidate_sums(covariance: np.ndarray, inclusion: np.ndarray, facing: np.ndarray) -> Sums:
    """`inclusion` is (accounts, families): under each equally likely account, the chance that a family is in the sum.

    `facing` is, for each account, the chance that the labels rise with the weak scores rather than fall.
    """
    signs, log_priors = np.zeros((1, 0)), np.zeros((len(inclusion), 1))
    for chance in inclusion.T.clip(1e-9, 0.99):
        signs = np.array([[*row, sign] for row, sign in product(signs, (0, 1, -1))])
        options = np.log([1 - chance, chance * (1 - FLIP), chance * FLIP]).T
        log_priors = (log_priors[:, :, None] + options[:, None]).reshape(len(inclusion), -1)
        likeliest = np.argsort(-log_priors.max(0), kind="stable")[: MOST_SUMS // 2]
        signs, log_priors = signs[likeliest], log_priors[:, likeliest]
    sides = np.log(np.array([facing, 1 - facing]).clip(1e-300))
    signs = np.vstack([signs, -signs])
    log_prior = np.logaddexp.reduce(sides[:, :, None] + log_priors, axis=1).ravel()
    deviation = np.sqrt(np.einsum("hi,ij,hj->h", signs, covariance, signs).clip(0.05))
    return Sums(signs / deviation[:, None], log_prior, LOOSE_VARIANCE * (2 * inclusion.mean(0)).clip(1e-6, 1))


@dataclass(frozen=True, eq=False)
class Fit:
    """The posterior mean."""

    intercept: float
    weak: np.ndarray
    points: list[np.ndarray]  # weights, for each kernel
    alpha: float

    def predict(self, weak: np.ndarray, kernels: list[np.ndarray]) -> np.ndarray:
        return self.intercept + weak @ self.weak + sum(k @ w for k, w in zip(kernels, self.points, strict=True))


def fit_process(
    weak: np.ndarray, kernels: list[np.ndarray], labels: np.ndarray, trust: np.ndarray, sums: Sums, alpha: float | None
) -> Fit:
    """`kernels` holds each kernel's points, one row a label. A label's noise variance is divided by its `trust`."""
    root = np.sqrt(trust)[:, None]
    columns = root * np.column_stack([weak, np.ones(len(labels)), labels])
    parts = [_fit_kernel(root * points, columns, trust.sum(), sums, alpha) for points in kernels]
    evidence, explicit, weights, weak_variance, point_variance = zip(*parts, strict=True)
    share = softmax(np.array(evidence), axis=None)  # (kernels, settings)
    mean = np.einsum("ks,ksf->f", share, np.array(explicit))
    found_alpha = (share * weak_variance).sum() / (share * point_variance).sum()
    return Fit(mean[-1], mean[:-1], [own @ w for own, w in zip(share, weights, strict=True)], found_alpha)


def _fit_kernel(
    points: np.ndarray, columns: np.ndarray, count: float, sums: Sums, alpha: float | None
) -> tuple[np.ndarray, ...]:
    """For each pair of point and noise variances: the log evidence, and posterior means averaged over the sums."""
    b, noise = (grid.reshape(-1, 1) for grid in np.meshgrid(POINT_VARIANCES, NOISE_VARIANCES))
    spectrum, rotated, back = _decompose(points, columns)
    variance = b * spectrum + noise
    # `form` is columns' C^-1 columns, for the covariance C of all but the weak scores and the intercept.
    form = (columns.T @ columns - rotated.T @ rotated) / noise[:, None] + (rotated.T / variance[:, None]) @ rotated
    log_det = np.log(variance / noise).sum(1) + count * np.log(noise[:, 0])

    # Take the intercept and the loose weights into C.
    inner = form[:, :-1, :-1] + np.diag(1 / np.append(sums.loose, INTERCEPT_VARIANCE))
    solved = np.linalg.solve(inner, form[:, :-1])
    form = form - form[:, :, :-1] @ solved
    log_det += np.linalg.slogdet(inner)[1]

    # Then beta, under a half-normal prior. Axes: setting, prior variance, sum.
    a = (WEAK_VARIANCES[None] if alpha is None else max(alpha, 1e-9) * b)[:, :, None]
    beta_variance = 1 / (1 / a + ((sums.weights @ form[:, :-2, :-2]) * sums.weights).sum(2)[:, None])
    z = (form[:, :-2, -1] @ sums.weights.T)[:, None] * np.sqrt(beta_variance)
    log_mills = z**2 / 2 + log_ndtr(z)
    gain = log_mills + 0.5 * np.log(beta_variance / a)
    log_joint = (gain - 0.5 * (log_det + form[:, -1, -1])[:, None, None]) / TEMPERATURE + sums.log_prior
    peak = log_joint.max((1, 2))
    share = np.exp(log_joint - peak[:, None, None])
    total = share.sum((1, 2))
    share /= total[:, None, None]
    beta = np.sqrt(beta_variance) * (z + np.exp(-log_mills) / np.sqrt(2 * np.pi))

    explicit = np.pad((share * beta).sum(1) @ sums.weights, ((0, 0), (0, 1)))
    explicit += solved[:, :, -1] - np.einsum("sij,sj->si", solved[:, :, :-1], explicit)
    weights = (b / variance * (rotated[:, -1] - explicit @ rotated[:, :-1].T)) @ back
    return peak + np.log(total), explicit, weights, (share * a * sums.weights.any(1)).sum((1, 2)), b[:, 0]


def _decompose(points: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With points = U S V': the squares of S, U' columns, and S V'. It works on whichever side is smaller."""
    wide = len(points) <= points.shape[1]
    spectrum, vectors = np.linalg.eigh(points @ points.T if wide else points.T @ points)
    kept = spectrum > 1e-9
    spectrum, vectors = spectrum[kept], vectors[:, kept].T
    if wide:
        return spectrum, vectors @ columns, vectors @ points
    singular = np.sqrt(spectrum)[:, None]
    return spectrum, vectors @ (points.T @ columns) / singular, vectors * singular
