"""What can be learned without any label: a compact basis for the features, and which of its directions mean nothing."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from weakspeech.priors import Priors

OVERSAMPLING = 1.25  # subspace iteration needs a few more directions than it keeps
ITERATIONS = 2


def second_moment(rows: np.ndarray) -> np.ndarray:
    return (rows.T @ rows).astype(float) / max(len(rows), 1)


def column_weights(sample: np.ndarray, widths: Sequence[int], shares: Sequence[float]) -> np.ndarray:
    """Weights that give each block of columns its share of a total variance of 1."""
    variances = (sample**2).mean(axis=0)
    block = np.repeat(np.arange(len(widths)), widths)
    block_variances = np.bincount(block, variances, minlength=len(widths))
    weights = np.sqrt(np.array(shares) / np.where(block_variances > 0, block_variances, np.inf))[block]
    total_variance = variances @ weights**2
    return (weights / np.sqrt(total_variance or 1)).astype(np.float32)


def fit_basis(
    sample: np.ndarray, nuisance: np.ndarray, weights: np.ndarray, reduced: int, priors: Priors
) -> np.ndarray:
    """(features, components): the principal components of the first `reduced` columns, beside the rest as they are.

    `nuisance` holds changes to a row that mean nothing, such as another room's. The components span those too.
    """
    rows = np.vstack([sample[:, :reduced], priors.room_weight * nuisance[:, :reduced]])
    axes = principal_axes(rows * weights[:reduced], priors.components) if reduced else np.empty((0, 0))
    basis = linalg.block_diag(axes, np.eye(len(weights) - reduced))
    return (weights[:, None] * basis).astype(np.float32)


def principal_axes(rows: np.ndarray, count: int) -> np.ndarray:
    """The first `count`, as columns. It works on the rows' Gram matrix, since there are fewer rows than columns."""
    gram = rows @ rows.T
    width = int(OVERSAMPLING * count)
    if len(rows) > width:
        subspace = np.random.default_rng(0).standard_normal((len(rows), width), np.float32)
        for _ in range(ITERATIONS):
            subspace = linalg.qr(gram @ subspace, mode="economic", check_finite=False)[0]
        gram = subspace.T @ gram @ subspace
    else:
        subspace = np.eye(len(rows), dtype=np.float32)
    variances, vectors = linalg.eigh(gram, driver="evd", check_finite=False)
    kept = np.flatnonzero(variances > 1e-6 * variances[-1])[-count:]
    row_weights = subspace @ (vectors[:, kept] / np.sqrt(variances[kept]))
    return rows.T @ row_weights


def fit_imputer(points: np.ndarray, targets: np.ndarray, priors: Priors) -> np.ndarray:
    """(components, targets): ridge regression of the columns that may be missing on the points of all the others."""
    penalised = second_moment(points) + priors.imputation_ridge * np.eye(points.shape[1])
    return linalg.solve(penalised, points.T @ targets / len(points), assume_a="pos").astype(np.float32)


def whitening(precision: np.ndarray) -> np.ndarray:
    """The map under which weights with this prior precision become independent and of unit variance."""
    factor = linalg.cholesky(precision, check_finite=False)
    return linalg.lapack.dtrtri(factor)[0].astype(np.float32)
