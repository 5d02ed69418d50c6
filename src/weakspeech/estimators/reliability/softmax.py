"""Softmax regression with its loss and gradient. The gate, lambda and each expert are one of these.

`x` is (features + 1, rows), and its last row is ones. `theta` is a flat vector of parameters.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


def log_sum_exp(logits: np.ndarray) -> np.ndarray:
    """Over the first axis. SciPy's takes several times as long, and a fit calls this thousands of times."""
    if len(logits) == 1:
        return logits[0]
    largest = logits.max(axis=0)
    return largest + np.log(np.exp(logits - largest).sum(axis=0))


class Weights(NamedTuple):
    """Views of `theta`. The last two are empty without a hidden layer."""

    linear: np.ndarray  # (free outcomes, inputs), whose last column is the intercepts
    to_hidden: np.ndarray  # (hidden, inputs)
    from_hidden: np.ndarray  # (free outcomes, hidden)


@dataclass(frozen=True, eq=False)
class Softmax:
    """Pr(outcome | x)."""

    outcomes: int
    inputs: np.ndarray  # the rows of x that it reads, the last of which is the ones
    penalty: float = 0.0  # L2, on all but the linear intercepts
    reference_outcomes: int = 0  # 1 fixes the first logit at 0, which makes two outcomes a logistic regression
    hidden: int = 0  # tanh units, whose outputs add to the linear terms

    @property
    def free_outcomes(self) -> int:
        return self.outcomes - self.reference_outcomes

    @property
    def is_constant(self) -> bool:
        """Whether it has only intercepts."""
        return len(self.inputs) == 1

    @property
    def size(self) -> int:
        """The length of `theta`."""
        return (self.free_outcomes + self.hidden) * len(self.inputs) + self.free_outcomes * self.hidden

    def weights(self, theta: np.ndarray) -> Weights:
        width = len(self.inputs)
        linear_end = self.free_outcomes * width
        hidden_end = linear_end + self.hidden * width
        return Weights(
            theta[:linear_end].reshape(self.free_outcomes, width),
            theta[linear_end:hidden_end].reshape(self.hidden, width),
            theta[hidden_end:].reshape(self.free_outcomes, self.hidden),
        )

    def log_probabilities(self, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        """(outcomes, rows), or (outcomes, 1) if they do not depend on x."""
        weights = self.weights(theta)
        inputs = np.ones((1, 1)) if self.is_constant else self._inputs_of(x)
        logits = np.zeros((self.outcomes, inputs.shape[1]))
        free_logits = logits[self.reference_outcomes :]
        np.matmul(weights.linear, inputs, out=free_logits)
        if self.hidden:
            free_logits += weights.from_hidden @ np.tanh(weights.to_hidden @ inputs)
        logits -= log_sum_exp(logits)
        return logits

    def penalty_value(self, theta: np.ndarray) -> float:
        return float(theta @ self._penalty_gradient(theta)) / 2

    def loss(self, theta: np.ndarray, x: np.ndarray, counts: np.ndarray) -> tuple[float, np.ndarray]:
        """The penalised cross-entropy against (outcomes, rows) `counts`, and its gradient. An M-step minimises it."""
        log_probabilities = self.log_probabilities(theta, x)
        cross_entropy = -float((counts * log_probabilities).sum())
        return cross_entropy + self.penalty_value(theta), self.gradient(theta, x, counts, log_probabilities)

    def gradient(
        self, theta: np.ndarray, x: np.ndarray, counts: np.ndarray, log_probabilities: np.ndarray
    ) -> np.ndarray:
        """Of `loss`, where the `log_probabilities` at `theta` are known already."""
        inputs = self._inputs_of(x)
        free = slice(self.reference_outcomes, None)
        residuals = np.exp(log_probabilities[free]) * counts.sum(axis=0) - counts[free]
        gradients = [residuals @ inputs.T]
        if self.hidden:
            weights = self.weights(theta)
            activations = np.tanh(weights.to_hidden @ inputs)
            hidden_residuals = (weights.from_hidden.T @ residuals) * (1 - activations**2)
            gradients += [hidden_residuals @ inputs.T, residuals @ activations.T]
        return np.concatenate([gradient.ravel() for gradient in gradients]) + self._penalty_gradient(theta)

    def _penalty_gradient(self, theta: np.ndarray) -> np.ndarray:
        gradient = self.penalty * theta
        self.weights(gradient).linear[:, -1] = 0
        return gradient

    def _inputs_of(self, x: np.ndarray) -> np.ndarray:
        """A view where the rows are adjacent, which saves a copy of x in every iteration."""
        are_adjacent = (np.diff(self.inputs) == 1).all()
        return x[self.inputs[0] : self.inputs[-1] + 1] if are_adjacent else x[self.inputs]
