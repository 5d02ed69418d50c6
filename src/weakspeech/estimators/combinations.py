"""The signed sums of weak scores that the ratings may follow, with the prior probability of each."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from weakspeech.priors import Priors

SIGNS = np.array([0, 1, -1])  # a weak score is left out, added or subtracted
LEAST_VARIANCE = 0.05  # a sum whose parts cancel is not blown up to unit variance


@dataclass(frozen=True, eq=False)
class WeakPrior:
    """What is believed of the weak scores before any rating is seen, under each of a few hypotheses.

    A hypothesis is such as "the ratings are of voice, and higher is worse".
    """

    probability: np.ndarray  # (hypotheses,)
    inclusion: np.ndarray  # (hypotheses, weak scores): the chance that a score bears on the ratings
    rising: np.ndarray  # (hypotheses, weak scores): if it does, the chance that they rise with it


@dataclass(frozen=True, eq=False)
class Combinations:
    weights: np.ndarray  # (combinations, weak scores). Each sum has unit variance, but for the empty one.
    log_prior: np.ndarray
    own_variances: np.ndarray  # the prior variance of each weak score's own weight, apart from the sum

    @property
    def second_moment(self) -> np.ndarray:
        """Of the weights, under the prior."""
        return (self.weights.T * softmax(self.log_prior)) @ self.weights


def likeliest_combinations(prior: WeakPrior, covariance: np.ndarray, most: int, priors: Priors) -> Combinations:
    """The `most` likeliest sums, by a beam search. `covariance` is that of the weak scores."""
    signs = np.zeros((1, 0))
    log_joint = np.log(prior.probability.clip(1e-300))[:, None]  # (hypotheses, sums)
    for inclusion, rising in zip(prior.inclusion.T.clip(1e-9, 0.99), prior.rising.T, strict=True):
        chances = np.column_stack([1 - inclusion, inclusion * rising, inclusion * (1 - rising)])
        signs = np.column_stack([signs.repeat(len(SIGNS), axis=0), np.tile(SIGNS, len(signs))])
        log_joint = (log_joint[:, :, None] + np.log(chances)[:, None]).reshape(len(log_joint), -1)

        likeliest = np.argsort(-log_joint.max(axis=0), kind="stable")[:most]
        signs, log_joint = signs[likeliest], log_joint[:, likeliest]

    variances = ((signs @ covariance) * signs).sum(axis=1)
    weights = signs / np.sqrt(variances.clip(LEAST_VARIANCE))[:, None]
    # A score that is as likely as not to count gets the whole variance, and a less likely one gets less.
    mean_inclusion = prior.probability @ prior.inclusion
    own_variances = priors.family_variance * (2 * mean_inclusion).clip(1e-6, 1)
    return Combinations(weights, np.logaddexp.reduce(log_joint, axis=0), own_variances)
