"""Expectation-maximisation for the reliability-aware model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import minimize

from weakspeech.estimators.reliability.mixture import Mixture, Samples
from weakspeech.estimators.reliability.softmax import Softmax

EM_STEPS_BEFORE_ACCELERATING = 3  # EM gains most in its first steps, and crawls near an optimum
M_STEP_ITERATIONS = 8  # any gain will do, and the next M-step starts where this one ends
M_STEP_TOLERANCE = 1e-10  # so small that the limit on iterations is what ends an M-step
START_ITERATIONS = 100  # for the logistic regression that the experts start from, as in scikit-learn
RESTART_ROWS = 3000  # enough to tell the better of two optima
# The gate starts with a logit of 1, or a rho of 0.73, so that the experts explain most labels.
START_LOGIT = 1.0
# Its hidden units start in the bend of tanh, with outputs too small to outweigh that logit.
START_HIDDEN_SD, START_OUTPUT_SD = 2.0, 0.1


@dataclass(frozen=True)
class EmResult:
    theta: np.ndarray
    history: list[float]  # the penalised log-likelihood for a unit of weight, at the start and after each iteration
    converged: bool


@dataclass(frozen=True)
class EmOptimiser:
    mixture: Mixture
    max_iter: int
    tol: float
    accelerate: bool

    def fit(self, samples: Samples, starts: int, rng: np.random.RandomState) -> EmResult:
        """The best result of several starts. On a large set they run on a subsample, and the best goes on to all."""
        is_large = len(samples.weights) > 2 * RESTART_ROWS
        subsample = _subsample(samples, rng) if is_large else samples
        results = [self.run(theta, subsample) for theta in self._starts(subsample, starts, rng)]
        best = max(results, key=lambda result: result.history[-1])
        return self.run(best.theta, samples) if is_large else best

    def run(self, theta: np.ndarray, samples: Samples) -> EmResult:
        """EM from `theta`. With `accelerate`, L-BFGS soon takes over on the same objective."""
        total_weight = samples.weights.sum()
        expected = self.mixture.e_step(theta, samples)
        history = [expected.objective / total_weight]
        em_steps = min(EM_STEPS_BEFORE_ACCELERATING, self.max_iter) if self.accelerate else self.max_iter
        for _ in range(em_steps):
            theta = self.m_step(theta, samples, expected.counts)
            expected = self.mixture.e_step(theta, samples)
            history.append(expected.objective / total_weight)
            if not self.accelerate and history[-1] - history[-2] < self.tol:
                return EmResult(theta, history, converged=True)

        iterations_left = self.max_iter - em_steps
        if not iterations_left:
            return EmResult(theta, history, converged=False)
        loss = partial(self.mixture.loss, samples=samples)
        theta, losses = _minimise(loss, theta, total_weight, iterations_left, self.tol)
        history += [-value for value in losses]
        return EmResult(theta, history, converged=len(losses) < iterations_left)

    def m_step(self, theta: np.ndarray, samples: Samples, counts: list[np.ndarray]) -> np.ndarray:
        """Refit the gate, lambda and each expert on its expected outcomes."""
        refitted = [
            fit_softmax(component, parameters, samples.x, own_counts, M_STEP_ITERATIONS)
            for (component, parameters), own_counts in zip(self.mixture.split(theta), counts, strict=True)
        ]
        return np.concatenate(refitted)

    def _starts(self, samples: Samples, starts: int, rng: np.random.RandomState) -> list[np.ndarray]:
        """They differ in the gate alone. The experts are fitted as if every label were reliable."""
        counts = samples.one_hot * samples.weights
        experts = [
            fit_softmax(expert, np.zeros(expert.size), samples.x, counts, START_ITERATIONS)
            for expert in self.mixture.experts
        ]
        gates = [_initial_gate(self.mixture.gate, rng, random_boundary=start > 0) for start in range(starts)]
        return [np.concatenate([gate, _log_shares(counts), *experts]) for gate in gates]


def fit_softmax(model: Softmax, theta: np.ndarray, x: np.ndarray, counts: np.ndarray, iterations: int) -> np.ndarray:
    """Weighted softmax regression by L-BFGS. Lambda and a constant rho are shares of the counts, in one step."""
    if model.is_constant:
        log_shares = _log_shares(counts)
        return log_shares[1:] - log_shares[0] if model.reference_outcomes else log_shares
    total_weight = counts.sum() + 1  # never 0, even for an expert that explains no label
    theta, _ = _minimise(partial(model.loss, x=x, counts=counts), theta, total_weight, iterations, M_STEP_TOLERANCE)
    return theta


def _subsample(samples: Samples, rng: np.random.RandomState) -> Samples:
    """`RESTART_ROWS` rows, drawn by weight. Their total is what so many rows weigh, against the same penalty."""
    total_weight = samples.weights.sum()
    rows = rng.choice(len(samples.weights), RESTART_ROWS, p=samples.weights / total_weight)
    weights = np.full(RESTART_ROWS, min(total_weight / RESTART_ROWS, samples.weights.mean()))
    return Samples(samples.x.take(rows, axis=1), samples.one_hot.take(rows, axis=1), weights)


def _initial_gate(gate: Softmax, rng: np.random.RandomState, *, random_boundary: bool) -> np.ndarray:
    """Most labels are reliable: everywhere alike, or more so on one side of a random boundary."""
    theta = np.zeros(gate.size)
    linear, to_hidden, from_hidden = gate.weights(theta)
    root_inputs = np.sqrt(len(gate.inputs))  # dividing by it gives a sum over the inputs a spread of 1
    boundary = rng.normal(size=linear.shape) / root_inputs
    if random_boundary:
        linear += boundary
    linear[:, -1] += START_LOGIT
    to_hidden += rng.normal(size=to_hidden.shape) * START_HIDDEN_SD / root_inputs
    from_hidden += rng.normal(size=from_hidden.shape) * START_OUTPUT_SD
    return theta


def _log_shares(counts: np.ndarray) -> np.ndarray:
    totals = np.maximum(counts.sum(axis=1), 1e-100)  # an outcome that never occurs keeps a finite logarithm
    return np.log(totals / totals.sum())


def _minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    theta: np.ndarray,
    total_weight: float,
    iterations: int,
    tol: float,
) -> tuple[np.ndarray, list[float]]:
    """L-BFGS on the loss for a unit of weight, so that `tol` suits any size. Also gives each iteration's value."""

    def mean_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(parameters)
        return value / total_weight, gradient / total_weight

    losses: list[float] = []
    result = minimize(
        mean_loss,
        theta,
        method="L-BFGS-B",
        jac=True,
        callback=lambda intermediate_result: losses.append(intermediate_result.fun),
        # The likelihood has long, flat valleys, where SciPy's default gtol would stop and its memory of 10 is short.
        options={"maxiter": iterations, "ftol": tol, "gtol": 1e-8, "maxcor": 30},
    )
    return result.x, losses
