"""What several rated dimensions have in common, such as a voice's overall severity. Any rating may be missing."""

from dataclasses import dataclass

import numpy as np

from weakspeech.priors import Priors

ROUNDS = 4  # of alternating least squares, which starts near its answer
USUAL_LOADING = 0.85


@dataclass(frozen=True, eq=False)
class CommonFactor:
    """rating = offset + loading * factor + the dimension's own part."""

    factor: np.ndarray  # for each unit, of about unit variance; 0 where it has no rating
    trust: np.ndarray  # for each unit: 1 where its ratings are trusted, and 0 where it has none
    offsets: np.ndarray  # for each dimension
    loadings: np.ndarray


def fit_common_factor(ratings: np.ndarray, trust: np.ndarray, weak: np.ndarray, priors: Priors) -> CommonFactor:
    """`ratings` is (units, dimensions) and standardised, and `trust` is 0 where one is missing.

    The factor rises with the first dimension. The `weak` scores only show which others run the opposite way.
    """
    signs = _signs(ratings, trust, weak)
    offsets, loadings = np.zeros(len(signs)), USUAL_LOADING * signs
    # A lone rating defines its unit's factor, so it says nothing of how its dimension relates to the others.
    has_company = (trust > 0).sum(axis=1, keepdims=True) > 1
    for _ in range(ROUNDS):
        factor = _factor_scores(ratings - offsets, trust, loadings)
        offsets, loadings = regress_on_factor(ratings, trust * has_company, factor[:, None], signs, priors)
    factor = _factor_scores(ratings - offsets, trust, loadings)

    # A unit that is rated only on a dimension with a weak loading says little about the factor.
    unit_trust = (trust * (loadings / USUAL_LOADING).clip(-1, 1) ** 2).max(axis=1)
    return CommonFactor(factor, unit_trust, offsets, loadings)


def regress_on_factor(
    ratings: np.ndarray, trust: np.ndarray, factor: np.ndarray, signs: np.ndarray, priors: Priors
) -> tuple[np.ndarray, np.ndarray]:
    """Each dimension's offset and loading, drawn towards those of the usual dimension."""
    count = trust.sum(axis=0) + 1e-9
    factor_mean = (trust * factor).sum(axis=0) / count
    rating_mean = (trust * ratings).sum(axis=0) / count
    covariance = (trust * (factor - factor_mean) * ratings).sum(axis=0)
    variance = (trust * (factor - factor_mean) ** 2).sum(axis=0)
    loadings = (covariance + priors.loading_prior * USUAL_LOADING * signs) / (variance + priors.loading_prior)
    return rating_mean - loadings * factor_mean, loadings


def _factor_scores(centred: np.ndarray, trust: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """Least squares over the dimensions on which each unit is rated."""
    factor = (trust * centred) @ loadings / (trust @ loadings**2 + 1e-9)
    rated = trust.any(axis=1)
    return factor / (np.sqrt(np.mean(factor[rated] ** 2)) or 1) if rated.any() else factor


def _signs(ratings: np.ndarray, trust: np.ndarray, weak: np.ndarray) -> np.ndarray:
    """+1 for a dimension that rises with the first, and -1 for one that falls, as intelligibility does with severity.

    Two dimensions are compared on the units that they share, and through the weak scores where they share few.
    """
    weighted = trust * ratings
    with_weak = weighted.T @ weak / (trust.sum(axis=0)[:, None] + 1)
    agreement = weighted.T @ weighted + with_weak @ with_weak.T
    np.fill_diagonal(agreement, 0)
    agreement += 1e-6  # so that dimensions with no evidence either way are taken to rise together
    leading = np.linalg.eigh(agreement).eigenvectors[:, -1]
    return np.where(leading * leading[0] < 0, -1.0, 1.0)
