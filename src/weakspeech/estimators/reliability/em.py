"""Expectation-maximisation for the reliability-aware model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from weakspeech.estimators.reliability.mixture import Mixture, Rows, Softmax

_EM_STEPS_BEFORE_ACCELERATING = 3
_M_STEP_ITERATIONS = 8  # any gain will do, and the next M-step starts where this one ends
_RESTART_ROWS = 3000


@dataclass(frozen=True)
class Climb:
    theta: np.ndarray
    history: list[float]  # the penalised log-likelihood for a unit of weight, at the start and after each iteration
    converged: bool


@dataclass(frozen=True)
class Fitter:
    mixture: Mixture
    max_iter: int
    tol: float
    accelerate: bool

    def fit(self, rows: Rows, restarts: int, rng: np.random.RandomState) -> Climb:
        """The best of several climbs. On a large set they run on a sample, and only the best goes on to all rows."""
        sample, count = rows, len(rows.weights)
        if count > 2 * _RESTART_ROWS:
            chosen = rng.choice(count, _RESTART_ROWS, p=rows.weights / rows.weights.sum())
            weights = np.full(_RESTART_ROWS, min(rows.weights.sum() / _RESTART_ROWS, rows.weights.mean()))
            sample = Rows(rows.x.take(chosen, axis=1), rows.one_hot.take(chosen, axis=1), weights)
        counts = sample.one_hot * sample.weights
        blind = [fit_part(expert, np.zeros(expert.size), sample.x, counts, 100) for expert in self.mixture.experts]
        unreliable = _log_shares(counts)
        starts = [np.concatenate([self._gate_start(rng, n > 0), unreliable, *blind]) for n in range(restarts)]
        best = max((self.climb(start, sample) for start in starts), key=lambda climb: climb.history[-1])
        return best if sample is rows else self.climb(best.theta, rows)

    def _gate_start(self, rng: np.random.RandomState, scatter: bool) -> np.ndarray:
        """Most labels reliable everywhere, or with `scatter`, a random boundary."""
        theta = np.zeros(self.mixture.gate.size)
        linear, inner, outer = self.mixture.gate.split(theta)
        linear += scatter * rng.normal(size=linear.shape) / np.sqrt(linear.shape[1])
        linear[:, -1] += 1
        inner += rng.normal(size=inner.shape) * 2 / np.sqrt(inner.shape[1])
        outer += rng.normal(size=outer.shape) * 0.1
        return theta

    def climb(self, theta: np.ndarray, rows: Rows) -> Climb:
        """EM from `theta`. Near an optimum it crawls, so with `accelerate` L-BFGS takes over on the same objective."""
        total = rows.weights.sum()
        step = self.mixture.expect(theta, rows)
        history = [step.objective / total]
        for _ in range(min(_EM_STEPS_BEFORE_ACCELERATING, self.max_iter) if self.accelerate else self.max_iter):
            theta = self.m_step(theta, rows, step.counts)
            step = self.mixture.expect(theta, rows)
            history.append(step.objective / total)
            if not self.accelerate and history[-1] - history[-2] < self.tol:
                return Climb(theta, history, True)
        if len(history) > self.max_iter:
            return Climb(theta, history, False)
        left = self.max_iter + 1 - len(history)
        theta = _descend(lambda at: self.mixture.loss(at, rows), theta, total, left, self.tol, history)
        return Climb(theta, history, len(history) <= self.max_iter)

    def m_step(self, theta: np.ndarray, rows: Rows, counts: list[np.ndarray]) -> np.ndarray:
        """Refit the gate, lambda and each expert on its expected outcomes."""
        each = zip(self.mixture.parts, self.mixture.split(theta), counts, strict=True)
        return np.concatenate([fit_part(part, own, rows.x, seen, _M_STEP_ITERATIONS) for part, own, seen in each])


def fit_part(part: Softmax, theta: np.ndarray, x: np.ndarray, counts: np.ndarray, iterations: int) -> np.ndarray:
    """Weighted softmax regression by L-BFGS. Lambda and a constant rho are shares of the counts, in one step."""
    if len(part.inputs) == 1:
        log_shares = _log_shares(counts)
        return log_shares[1:] - log_shares[0] if part.anchored else log_shares
    return _descend(lambda at: part.loss(at, x, counts), theta, counts.sum() + 1, iterations, 1e-10, [])


def _log_shares(counts: np.ndarray) -> np.ndarray:
    totals = np.maximum(counts.sum(axis=1), 1e-100)
    return np.log(totals / totals.sum())


def _descend(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    theta: np.ndarray,
    total: float,
    iterations: int,
    tol: float,
    history: list[float],
) -> np.ndarray:
    """Minimise loss / total by L-BFGS, adding each iteration's negated value to `history`."""

    def mean_loss(at: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(at)
        return value / total, gradient / total

    return minimize(
        mean_loss,
        theta,
        method="L-BFGS-B",
        jac=True,
        callback=lambda intermediate_result: history.append(-intermediate_result.fun),
        options={"maxiter": iterations, "ftol": tol, "gtol": 1e-8, "maxcor": 30},
    ).x
