"""Weak labels, distilled into directions of the space."""

from dataclasses import dataclass

import numpy as np

from weakspeech.grouping import pool
from weakspeech.pipeline.default.space import Space
from weakspeech.pipeline.reliability.e_step import e_step

FOLDS = 5
EM_STEPS = 15


@dataclass(frozen=True, eq=False)
class Distilled:
    weights: np.ndarray  # (dimensions, families)
    learnable: np.ndarray  # each family's correlation with its own weak labels on unseen speakers


def distil(
    space: Space,
    weak: np.ndarray,
    ridges: np.ndarray,
    visits: np.ndarray,
    speakers: np.ndarray,
    tasks: np.ndarray,
    *,
    reliability: bool,
) -> Distilled:
    """Ridge regression of each visit's mean weak label on each of its clips. `weak` is NaN where a family abstains.

    With `reliability`, a second pass weighs each weak label by the probability that it is not noise.
    """
    points, voted = space.points, ~np.isnan(weak)
    folds = [np.flatnonzero(speakers % FOLDS == fold) for fold in range(FOLDS)]
    grams = [(points[fold].T @ points[fold]).astype(float) for fold in folds]
    whole = np.sum(grams, axis=0)
    weak = np.where(voted, weak - np.nanmean(weak, axis=0), 0)

    def solve(gram: np.ndarray, moment: np.ndarray) -> np.ndarray:
        weights = np.empty(moment.shape)
        for ridge in np.unique(ridges):
            penalised = gram + ridge * len(points) * space.room
            weights[:, ridges == ridge] = np.linalg.solve(penalised, moment[:, ridges == ridge])
        return weights

    def visit_means(trust: np.ndarray) -> np.ndarray:
        """Shrunk towards 0 where few of a visit's labels are to be trusted."""
        return (pool(trust * weak, visits) / (pool(trust, visits) + 0.02))[visits].astype(np.float32)

    targets, unseen = visit_means(voted * 1.0), np.zeros(weak.shape)
    moment = points.T @ targets
    for fold, gram in zip(folds, grams, strict=True):
        own = points[fold]
        unseen[fold] = own @ solve(whole - gram, moment - own.T @ targets[fold]).astype(np.float32)
    learnable = (unseen * targets).sum(0) / (np.linalg.norm(unseen, axis=0) * np.linalg.norm(targets, axis=0) + 1e-12)
    if reliability:
        trust = np.zeros(weak.shape)
        for family, rows in enumerate(voted.T):
            trust[rows, family] = weak_reliability(weak[rows, family], unseen[rows, family], tasks[rows])
        moment = points.T @ visit_means(trust)
    return Distilled(solve(whole, moment), learnable)


def weak_reliability(weak: np.ndarray, expected: np.ndarray, tasks: np.ndarray) -> np.ndarray:
    """Each weak label's gamma. A reliable label follows `expected`; an unreliable one does not; rho is by task."""
    tasks = np.unique(tasks, return_inverse=True)[1]
    spread = (pool(weak**2, tasks) + 1e-12)[tasks]
    ignoring = -0.5 * (weak**2 / spread + np.log(spread))
    gamma = np.full(len(weak), 0.9)
    for _ in range(EM_STEPS):
        slope = max((gamma * weak) @ expected / ((gamma * expected) @ expected + 1e-12), 0)
        misfit = (weak - slope * expected) ** 2
        variance = gamma @ misfit / gamma.sum() + 1e-12
        rho = (np.bincount(tasks, gamma) + 4.5) / (np.bincount(tasks) + 5)
        gamma = e_step(-0.5 * (misfit / variance + np.log(variance)), ignoring, np.log(rho / (1 - rho))[tasks])[0]
    return gamma
