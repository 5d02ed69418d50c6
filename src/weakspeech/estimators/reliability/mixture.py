"""The reliability-aware model's parts, its likelihood and their gradients, apart from any optimiser.

Rows run along the last axis throughout, so that sums over classes add whole vectors. `x` is (features + 1, rows):
standardised features, then a row of ones. Every part's parameters are one flat vector.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from weakspeech.estimators.reliability.e_step import e_step


def standardise(features: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """`x` for (rows, features) values."""
    x = np.ones((features.shape[1] + 1, len(features)))
    x[:-1] = ((features - mean) / scale).T
    return x


def log_sum_exp(logits: np.ndarray) -> np.ndarray:
    if len(logits) == 1:
        return logits[0]
    top = logits.max(axis=0)
    return top + np.log(np.exp(logits - top).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Softmax:
    """Pr(outcome | x) from some rows of x, the last of which is the ones. All but the intercepts are penalised.

    With `anchored`, outcome 0 has logit 0, which makes two outcomes a logistic regression. With `hidden` units, a tanh
    layer adds to the linear terms.
    """

    outcomes: int
    inputs: np.ndarray
    penalty: float = 0.0
    anchored: bool = False
    hidden: int = 0

    @property
    def size(self) -> int:
        return (self.outcomes - self.anchored + self.hidden) * (len(self.inputs) + self.hidden) - self.hidden**2

    def split(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Views of the linear weights, the hidden layer's weights, and the weights of its outputs."""
        free, width = self.outcomes - self.anchored, len(self.inputs)
        first, second = free * width, (free + self.hidden) * width
        return (
            theta[:first].reshape(free, width),
            theta[first:second].reshape(-1, width),
            theta[second:].reshape(free, -1),
        )

    def _select(self, x: np.ndarray) -> np.ndarray:
        contiguous = (np.diff(self.inputs) == 1).all()
        return x[self.inputs[0] : self.inputs[-1] + 1] if contiguous else x[self.inputs]

    def log_probabilities(self, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        """(outcomes, rows), or (outcomes, 1) if they do not depend on x."""
        linear, inner, outer = self.split(theta)
        x = self._select(x) if len(self.inputs) > 1 else np.ones((1, 1))
        logits = np.zeros((self.outcomes, x.shape[1]))
        np.matmul(linear, x, out=logits[int(self.anchored) :])
        if self.hidden:
            logits[int(self.anchored) :] += outer @ np.tanh(inner @ x)
        logits -= log_sum_exp(logits)
        return logits

    def decay(self, theta: np.ndarray) -> np.ndarray:
        """The gradient of the L2 penalty, whose value is theta . decay / 2."""
        decay = self.penalty * theta
        self.split(decay)[0][:, -1] = 0
        return decay

    def gradient(self, theta: np.ndarray, x: np.ndarray, counts: np.ndarray, log_p: np.ndarray) -> np.ndarray:
        """Of the penalised cross-entropy against `counts` (outcomes, rows), given `log_probabilities(theta, x)`."""
        _, inner, outer = self.split(theta)
        free = slice(int(self.anchored), None)
        error, x = np.exp(log_p[free]) * counts.sum(axis=0) - counts[free], self._select(x)
        parts = [error @ x.T]
        if self.hidden:
            units = np.tanh(inner @ x)
            parts += [(outer.T @ error * (1 - units**2)) @ x.T, error @ units.T]
        return np.concatenate([part.ravel() for part in parts]) + self.decay(theta)

    def loss(self, theta: np.ndarray, x: np.ndarray, counts: np.ndarray) -> tuple[float, np.ndarray]:
        """The penalised cross-entropy, which an M-step minimises, and its gradient."""
        log_p = self.log_probabilities(theta, x)
        return float(theta @ self.decay(theta) / 2 - (counts * log_p).sum()), self.gradient(theta, x, counts, log_p)


@dataclass(frozen=True)
class Rows:
    x: np.ndarray
    one_hot: np.ndarray  # (classes, rows)
    weights: np.ndarray


@dataclass(frozen=True)
class Expectation:
    """One E-step. The lists follow `Mixture.parts`."""

    gamma: np.ndarray
    objective: float  # the penalised log-likelihood
    counts: list[np.ndarray]  # the expected outcomes, on which the M-step fits each part
    log_p: list[np.ndarray]


class Mixture:
    """A gate that picks the unreliable multinomial lambda (its outcome 0) or a softmax expert Psi, one for each family.

    With one family of all the features and a linear gate, this is the paper's model.
    """

    def __init__(
        self, features: int, classes: int, families: Sequence[Sequence[int]], gate: str, penalties: tuple[float, float]
    ) -> None:
        ones = np.array([features])
        gate_inputs = ones if gate == "constant" else np.arange(features + 1)
        self.gate = Softmax(len(families) + 1, gate_inputs, penalties[1], True, 12 if gate == "nonlinear" else 0)
        self.experts = [Softmax(classes, np.r_[family, ones], penalties[0]) for family in families]
        self.parts = [self.gate, Softmax(classes, ones), *self.experts]

    def split(self, theta: np.ndarray) -> list[np.ndarray]:
        return np.split(theta, np.cumsum([part.size for part in self.parts[:-1]]))

    def log_probabilities(self, theta: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
        """Of the gate, of lambda and of each expert."""
        return [part.log_probabilities(own, x) for part, own in zip(self.parts, self.split(theta), strict=True)]

    def predict(self, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        """(classes, rows): rho Psi + (1 - rho) lambda."""
        log_gate, *sources = self.log_probabilities(theta, x)
        return np.sum(np.exp(log_gate[:, None] + np.stack(np.broadcast_arrays(*sources))), axis=0)

    def expect(self, theta: np.ndarray, rows: Rows) -> Expectation:
        log_p = log_gate, log_lambda, *log_experts = self.log_probabilities(theta, rows.x)
        # The experts together are the reliable model.
        log_rho = log_sum_exp(log_gate[1:])
        by_expert = log_gate[1:] - log_rho + [np.einsum("kn,kn->n", log_psi, rows.one_hot) for log_psi in log_experts]
        log_reliable = log_sum_exp(by_expert)
        gamma, log_likelihood = e_step(log_reliable, log_lambda[:, 0] @ rows.one_hot, log_rho - log_gate[0])
        sources = np.vstack([1 - gamma, gamma * np.exp(by_expert - log_reliable)]) * rows.weights
        penalty = sum(own @ part.decay(own) for part, own in zip(self.parts, self.split(theta), strict=True)) / 2
        counts = [sources, *(rows.one_hot * source for source in sources)]
        return Expectation(gamma, float(log_likelihood @ rows.weights - penalty), counts, log_p)

    def loss(self, theta: np.ndarray, rows: Rows) -> tuple[float, np.ndarray]:
        """The negative penalised log-likelihood. Its gradient is that of the M-step's losses at the E-step's point."""
        step = self.expect(theta, rows)
        each = zip(self.parts, self.split(theta), step.counts, step.log_p, strict=True)
        return -step.objective, np.concatenate([part.gradient(own, rows.x, *rest) for part, own, *rest in each])
