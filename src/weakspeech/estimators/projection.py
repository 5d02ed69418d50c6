"""What can be learned without any label: a compact basis for the features, and which of its directions mean nothing."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from weakspeech.priors import Priors

OVERSAMPLING = 1.25  # subspace iteration needs a few more directions than it keeps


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


def fit_basis(rows: np.ndarray, weights: np.ndarray, reduced: int, priors: Priors) -> tuple[np.ndarray, np.ndarray]:
    """The (features, components) basis, and `rows @ basis`.

    The components are the principal ones of the first `reduced` weighted columns, and then the rest as they are.
    """
    weighted = rows * weights
    axes, scores = np.empty((0, 0), np.float32), weighted[:, :0]
    if reduced:
        axes, scores = principal_components(weighted[:, :reduced], priors.components)
    basis = linalg.block_diag(axes, np.eye(len(weights) - reduced, dtype=np.float32))
    basis *= weights[:, None]
    return basis, np.hstack([scores, weighted[:, reduced:]])


def principal_components(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` axes, as columns, and the rows' scores on them.

    It works on the rows' Gram matrix, since there are fewer rows than columns. That also gives the scores for a
    fraction of what projecting the rows would cost.
    """
    gram = rows @ rows.T
    width = int(OVERSAMPLING * count)
    if len(rows) > width:  # two steps of subspace iteration, of which only the last needs orthogonal columns
        start = np.random.default_rng(0).standard_normal((len(rows), width), np.float32)
        independent = linalg.lu(gram @ start, permute_l=True, check_finite=False)[0]
        subspace = linalg.qr(gram @ independent, mode="economic", check_finite=False)[0]
    else:
        subspace = np.eye(len(rows), dtype=np.float32)
    gram_on_subspace = gram @ subspace
    variances, vectors = linalg.eigh(subspace.T @ gram_on_subspace, driver="evd", check_finite=False)
    kept = np.flatnonzero(variances > 1e-6 * variances[-1])[-count:]
    to_unit_axes = vectors[:, kept] / np.sqrt(variances[kept])
    return rows.T @ (subspace @ to_unit_axes), gram_on_subspace @ to_unit_axes


def fit_imputer(points: np.ndarray, targets: np.ndarray, priors: Priors) -> np.ndarray:
    """(components, targets): ridge regression of the columns that may be missing on the points of all the others."""
    penalised = second_moment(points) + priors.imputation_ridge * np.eye(points.shape[1])
    return linalg.solve(penalised, points.T @ targets / len(points), assume_a="pos").astype(np.float32)


def whitening(precision: np.ndarray) -> np.ndarray:
    """The map under which weights with this prior precision become independent and of unit variance."""
    factor = linalg.cholesky(precision, check_finite=False)
    return linalg.lapack.dtrtri(factor)[0].astype(np.float32)
