"""The E-step of Kumar and Narayanan's model, for any pair of reliable and unreliable densities.

Every prediction runs it, so it does without SciPy, which is slow to import.
"""

import numpy as np
from numpy.typing import ArrayLike


def log_sigmoid(logit: ArrayLike) -> np.ndarray:
    """log(1 / (1 + exp(-logit))), exact at both ends."""
    logit = np.asarray(logit, dtype=float)
    return np.minimum(logit, 0) - np.log1p(np.exp(-np.abs(logit)))


def e_step(log_reliable: ArrayLike, log_unreliable: ArrayLike, logit_rho: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return gamma, the posterior probability that each label is reliable, and each label's log-likelihood.

    With p and q the label's density if it is reliable and if it is not, and rho = sigmoid(logit_rho):

        likelihood = rho p + (1 - rho) q        gamma = rho p / likelihood

    Elementwise; the arguments broadcast. An infinite `logit_rho` makes rho exactly 0 or 1.
    """
    logit_rho = np.asarray(logit_rho, dtype=float)
    log_joint_reliable = log_sigmoid(logit_rho) + np.asarray(log_reliable, dtype=float)
    log_joint_unreliable = log_sigmoid(-logit_rho) + np.asarray(log_unreliable, dtype=float)
    log_likelihood = np.logaddexp(log_joint_reliable, log_joint_unreliable)
    gamma = np.exp(log_joint_reliable - log_likelihood)
    return gamma, log_likelihood
