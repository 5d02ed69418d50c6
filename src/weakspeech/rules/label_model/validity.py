"""How valid each rule is, and how much of its error it shares with the others.

A rule's validity is its signed correlation with the target. Two rules whose errors are independent correlate by the
product of their validities; what they correlate beyond that is shared error, which must count once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

PRIOR_VALIDITY = 0.6  # of a rule about which only the direction is known
_PRIOR_WEIGHT = 0.03  # decides a validity only where few pairs of rules say anything about it
_MAX_CONSENSUS = 0.95  # agreement alone never makes a rule perfect
_SILENCED = 0.02  # the validity of a rule that the others contradict
_SUSPECT, _REDUNDANT = 0.6, 0.85  # between these correlations, a pair goes from independent to one rule
_COPY = 0.999  # correlation above which two rules are one
_ROWS_TO_SHOW_A_COPY = 10
_ROWS_TO_SHOW_SHARED_ERROR = 5  # a pair that shares this many rows is half believed
_ROWS_TO_SHOW_VALIDITY = 200  # likewise. Past this, the model's own misfit outweighs sampling error.
_TOLERATED_MISFIT = 0.04  # in correlation, between the rules' agreement and one common factor
_MAX_FALLBACK = 0.8  # the most by which a misfit draws validities back to the prior

_GRID = np.linspace(-0.98, 0.98, 197)  # the validities that trusted labels choose among
_CONSENSUS_ERROR = 0.2  # how far the rules' consensus may misjudge a validity
_WRONG_WAY = 0.05  # prior probability that a direction is wrong


@dataclass(frozen=True, eq=False)
class Correlations:
    """Between each pair of columns, over the rows that the two share."""

    r: np.ndarray
    rows: np.ndarray  # 0 for a pair in which one column is constant

    @cached_property
    def copies(self) -> np.ndarray:
        """1 for each pair that says the same wherever both vote, and on the diagonal."""
        own_rows = self.rows.diagonal()
        rows_needed = np.minimum(_ROWS_TO_SHOW_A_COPY, np.maximum.outer(own_rows, own_rows))
        identical = (np.abs(self.r) > _COPY) & (self.rows >= rows_needed)
        return np.maximum(identical, np.eye(len(self.r)))

    def belief(self, half_at_rows: int) -> np.ndarray:
        """How far to believe each correlation, from 0 to 1."""
        return self.rows / (self.rows + half_at_rows)


def correlate(codes: np.ndarray, observed: np.ndarray) -> Correlations:
    """`codes` is (rows, columns, dimensions), and 0 where `observed` (rows, columns) is false."""
    mask = observed.astype(float)
    shared_rows = mask.T @ mask
    divisor = np.maximum(shared_rows, 1)
    products = np.zeros_like(shared_rows)
    squares = np.zeros_like(shared_rows)
    for dimension in np.ascontiguousarray(codes.transpose(2, 0, 1)):
        sums = dimension.T @ mask
        products += dimension.T @ dimension - sums * sums.T / divisor
        squares += (dimension**2).T @ mask - sums**2 / divisor
    both_vary = (squares > 1e-9) & (squares.T > 1e-9)
    r = products / np.sqrt(np.where(both_vary, squares * squares.T, np.inf))
    return Correlations(np.clip(r, -1, 1), shared_rows * both_vary)


def shared_error(between: Correlations, validity: np.ndarray) -> np.ndarray:
    """The correlation between rules' errors, 0 to 1, with each rule turned to rise with the target."""
    signed_error_sd = np.where(validity < 0, -1, 1) * np.sqrt(1 - validity**2)
    excess = between.r - np.outer(validity, validity)
    error_correlation = np.clip(excess / np.outer(signed_error_sd, signed_error_sd), 0, 1)
    return np.maximum(error_correlation * between.belief(_ROWS_TO_SHOW_SHARED_ERROR), between.copies)


def independent_parts(voted: np.ndarray, validity: np.ndarray, shared: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """(rows, rules): how much of each vote is news, given the other votes in its row. 1 if it is independent.

    Generalised least squares with weights held non-negative, so that no vote is ever turned round. It is solved for
    all rows at once by multiplicative updates, which SciPy's `nnls` would do one row at a time.
    """
    weight_alone = np.abs(validity) / np.sqrt(1 - validity**2) + 1e-9
    weights = weight_alone * voted / np.maximum(voted @ copies, 1)
    for _ in range(12):
        weights *= weight_alone / (weights @ shared + 1e-300)
    return weights / weight_alone


def consensus_validity(between: Correlations, expected: np.ndarray) -> np.ndarray:
    """Validities from the rules' agreement alone: one common factor, drawn towards `expected` (0 if unknown).

    Pairs that agree so well that they probably share their errors are left out, and a cluster of them counts as one
    rule. Agreement may silence a rule whose direction is given, but never reverses it.
    """
    redundancy = np.clip((np.abs(between.r) - _SUSPECT) / (_REDUNDANT - _SUSPECT), 0, 1)
    redundancy = np.maximum(redundancy * between.belief(_ROWS_TO_SHOW_SHARED_ERROR), between.copies)
    share_of_copies = 1 / between.copies.sum(axis=1)
    share_of_cluster = share_of_copies / (redundancy @ share_of_copies)
    pair_weights = (1 - redundancy) * between.belief(_ROWS_TO_SHOW_VALIDITY) * share_of_cluster

    signs = _signs(between.r, expected, share_of_cluster)
    # Beside rules whose direction is known, less is expected of one whose direction is not.
    size_if_unknown = PRIOR_VALIDITY / 2 if expected.any() else PRIOR_VALIDITY
    prior = np.where(expected != 0, expected, signs * size_if_unknown)
    loadings = _one_factor_loadings(between.r, pair_weights, prior)

    # Where one factor explains the rules badly, it may be the wrong one of several, so fall back on the prior.
    sampling_variance = 1 / np.maximum(between.rows, 1)
    squared_error = (between.r - np.outer(loadings, loadings)) ** 2 - sampling_variance
    error_weights = share_of_cluster[:, None] * pair_weights
    misfit = max((error_weights * squared_error).sum(), 0) / (error_weights.sum() + 1e-12)
    fallback = _MAX_FALLBACK * misfit / (misfit + _TOLERATED_MISFIT**2)
    validity = loadings + fallback * (prior - loadings)

    contradicted = (expected != 0) & (validity * signs < _SILENCED)
    return np.where(contradicted, _SILENCED * signs, validity)


def _signs(r: np.ndarray, expected: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each rule's direction. An unknown one takes the side of the known ones or, failing that, of the majority."""
    known = np.sign(expected)
    reference = known
    if not known.any():
        root_weights = np.sqrt(weights)
        _, eigenvectors = np.linalg.eigh(r * np.outer(root_weights, root_weights))
        reference = eigenvectors[:, -1] / root_weights
        majority = np.sign(reference) @ weights + 1e-6 * reference[0]  # the first rule breaks a tie
        if majority < 0:
            reference = -reference
    opposes = r @ (reference * weights) < 0
    return np.where(known != 0, known, np.where(opposes, -1, 1))


def _one_factor_loadings(r: np.ndarray, pair_weights: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Weighted least squares for r[i, j] = loading[i] * loading[j], by damped alternating steps."""
    weighted_r = pair_weights * r
    loadings = prior
    for _ in range(100):
        best = (weighted_r @ loadings + _PRIOR_WEIGHT * prior) / (pair_weights @ loadings**2 + _PRIOR_WEIGHT)
        step = (best.clip(-_MAX_CONSENSUS, _MAX_CONSENSUS) - loadings) / 2
        loadings = loadings + step
        if np.abs(step).max() < 1e-4:
            break
    return loadings


def trusted_validity(
    consensus: np.ndarray, agreement: np.ndarray, rated: np.ndarray, parts: np.ndarray, *, directed: bool
) -> np.ndarray:
    """Posterior mean validities, given each rule's correlation `agreement` with the labels on `rated` rows.

    The prior is centred on `consensus`. It allows that one rule points the wrong way, and that they all do: at even
    odds unless some rule is `directed`. `parts` keeps correlated rules from counting twice in that question.
    """
    # The sampling density of a correlation, to its leading factor.
    rows = np.maximum(rated, 1)[:, None]
    log_likelihood = (rows - 1) / 2 * np.log1p(-(_GRID**2)) - (rows - 1.5) * np.log1p(-np.outer(agreement, _GRID))
    likelihood = softmax(log_likelihood, axis=1)
    near_consensus = softmax(-0.5 * ((_GRID - consensus[:, None]) / _CONSENSUS_ERROR) ** 2, axis=1)
    prior = (1 - 2 * _WRONG_WAY) * near_consensus + 2 * _WRONG_WAY / len(_GRID)
    as_given = prior * likelihood
    all_reversed = prior[:, ::-1] * likelihood

    # All rules are judged on the same few labels, so their evidence is not independent, and is tempered.
    tempered_parts = parts / np.sqrt(max(parts.sum(), 1))
    log_bayes_factors = np.log(as_given.sum(axis=1) / all_reversed.sum(axis=1))
    prior_log_odds = np.log(1 / _WRONG_WAY - 1) if directed else 0.0
    is_reversed = log_bayes_factors @ tempered_parts + prior_log_odds < 0

    posterior = all_reversed if is_reversed else as_given
    posterior_mean = posterior @ _GRID / posterior.sum(axis=1)
    return np.where(rated > 0, posterior_mean, -consensus if is_reversed else consensus)
