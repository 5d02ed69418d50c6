"""Weak labels, distilled into linear functions of the features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import logit

from weakspeech.estimators.cross_validation import cross_val_predict, deal_folds
from weakspeech.estimators.reliability.e_step import e_step
from weakspeech.grouping import pool, renumber
from weakspeech.priors import Priors

EM_STEPS = 15
USUAL_RELIABILITY = 0.9  # of a weak label, before the data speak
RELIABILITY_PRIOR = 5  # what that is worth, in labels
LEAST_TRUST = 0.02  # a visit whose labels are trusted less than this, on average, is drawn towards the mean
# Two measures of rare events can be proportional in a small corpus, and their difference then has nothing to fit but
# rounding. A direction with less than this share of the widest one's spread gets no weight.
LEAST_SPREAD = 0.01


@dataclass(frozen=True, eq=False)
class Distilled:
    weights: np.ndarray  # (components, weak labels)
    belief: np.ndarray  # 0 to 1, by how well each is predicted on unseen speakers


def distil(
    points: np.ndarray,
    weak: np.ndarray,
    *,
    penalty: np.ndarray,
    ridges: np.ndarray,
    visits: np.ndarray,
    people: np.ndarray,
    tasks: np.ndarray,
    reliability: bool,
    priors: Priors,
) -> Distilled:
    """Ridge regression of each visit's mean weak label on each of its clips.

    points: (clips, components). weak: (clips, weak labels), NaN where one abstains.
    penalty, ridges: a weak label's weights w cost its ridge times w' penalty w, for each clip.
    reliability: whether a second pass weighs each weak label by the probability that it is not noise.
    """
    voted = ~np.isnan(weak)
    centred = np.where(voted, weak - np.nanmean(weak, axis=0), 0)
    gram = (points.T @ points).astype(float)

    def solve(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
        weights = np.empty(moments.shape)
        for ridge in np.unique(ridges):
            factor = linalg.cho_factor(gram + ridge * len(points) * penalty, overwrite_a=True, check_finite=False)
            weights[:, ridges == ridge] = linalg.cho_solve(factor, moments[:, ridges == ridge], check_finite=False)
        return weights

    def visit_means(trust: np.ndarray) -> np.ndarray:
        means = pool(trust * centred, visits) / (pool(trust, visits) + LEAST_TRUST)
        return means[visits].astype(np.float32)

    targets = visit_means(voted * 1.0)
    moments = points.T @ targets

    def fit_predict(_: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        """Taking the held-out rows away from the sums is cheaper than summing the others."""
        own = points[held_out]
        weights = solve(gram - own.T @ own, moments - own.T @ targets[held_out])
        return own @ weights.astype(np.float32)

    expected = cross_val_predict(fit_predict, deal_folds(people, priors.distillation_folds)).astype(float)
    norms = np.linalg.norm(expected, axis=0) * np.linalg.norm(targets, axis=0)
    learnable = (expected * targets).sum(axis=0) / (norms + 1e-12)

    if reliability:
        trust = np.zeros(weak.shape)
        for column, rows in enumerate(voted.T):
            trust[rows, column] = weak_reliability(centred[rows, column], expected[rows, column], tasks[rows])
        moments = points.T @ visit_means(trust)
    belief = (learnable / priors.fully_learnable).clip(0.1, 1) ** 2
    return Distilled(solve(gram, moments), belief)


def weak_reliability(weak: np.ndarray, expected: np.ndarray, tasks: np.ndarray) -> np.ndarray:
    """The probability that each weak label is reliable, by EM.

    A reliable label follows `expected`, and an unreliable one is noise. Each task has its own share of reliable ones.
    """
    tasks = renumber(tasks)
    task_variance = pool(weak**2, tasks)[tasks] + 1e-12
    log_unreliable = -0.5 * (weak**2 / task_variance + np.log(task_variance))
    gamma = np.full(len(weak), USUAL_RELIABILITY)
    for _ in range(EM_STEPS):
        slope = max((gamma * weak) @ expected / ((gamma * expected) @ expected + 1e-12), 0)
        squared_errors = (weak - slope * expected) ** 2
        variance = gamma @ squared_errors / gamma.sum() + 1e-12
        reliable_counts = np.bincount(tasks, gamma) + USUAL_RELIABILITY * RELIABILITY_PRIOR
        rho = reliable_counts / (np.bincount(tasks) + RELIABILITY_PRIOR)

        log_reliable = -0.5 * (squared_errors / variance + np.log(variance))
        gamma, _ = e_step(log_reliable, log_unreliable, logit(rho)[tasks])
    return gamma


def blend_with_inputs(
    distilled: Distilled, points: np.ndarray, weak: np.ndarray, inputs: Sequence[Sequence[int]], priors: Priors
) -> Distilled:
    """Where a weak label is made of a few of the components, mix in its regression on those alone.

    Distillation removes a rule's noise, but with few clips to learn from it loses the signal too. So the rule's own
    inputs count for more, the smaller the corpus. `inputs` lists each weak label's components, if they are known.
    """
    weights, belief = distilled.weights.copy(), distilled.belief.copy()
    spreads = (points @ weights.astype(np.float32)).std(axis=0) + 1e-12
    share = priors.distillation_clips**2 / (priors.distillation_clips**2 + len(points) ** 2)
    for column, components in enumerate(inputs):
        voted = ~np.isnan(weak[:, column])
        own, labels = points[:, components].astype(float), weak[voted, column]
        if not own.any():
            continue
        direct = np.linalg.lstsq(own[voted], labels - labels.mean(), rcond=LEAST_SPREAD)[0]
        weights[:, column] *= (1 - share) / spreads[column]
        weights[components, column] += share * direct / ((own @ direct).std() + 1e-12)
        belief[column] += share * (1 - belief[column])
    return Distilled(weights, belief)
