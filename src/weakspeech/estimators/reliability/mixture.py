"""The reliability-aware model's components, its likelihood and their gradients, apart from any optimiser.

Rows run along the last axis throughout, so that sums over classes add whole vectors. `x` is (features + 1, rows):
standardised features, then a row of ones. `theta` is a flat vector of parameters.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from weakspeech.estimators.reliability.e_step import e_step
from weakspeech.estimators.reliability.softmax import Softmax, log_sum_exp

HIDDEN_UNITS = 12  # of the non-linear gate: about one for each of the paper's 13 features


def standardise(features: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """`x` for (rows, features) values."""
    x = np.ones((features.shape[1] + 1, len(features)))
    x[:-1] = ((features - mean) / scale).T
    return x


@dataclass(frozen=True)
class Samples:
    x: np.ndarray
    one_hot: np.ndarray  # (classes, rows)
    weights: np.ndarray


@dataclass(frozen=True)
class Expectation:
    """The result of one E-step. The lists follow `Mixture.components`."""

    gamma: np.ndarray  # the posterior probability that each label is reliable
    objective: float  # the penalised log-likelihood
    counts: list[np.ndarray]  # the expected outcomes, on which the M-step fits each component
    log_probabilities: list[np.ndarray]


class Mixture:
    """A gate that picks the unreliable multinomial lambda (its outcome 0) or a softmax expert Psi, one for each family.

    With one family of all the features and a linear gate, this is the paper's model.
    penalties: the L2 penalty of the experts, and that of the gate.
    """

    def __init__(
        self, features: int, classes: int, families: Sequence[Sequence[int]], gate: str, penalties: tuple[float, float]
    ) -> None:
        expert_penalty, gate_penalty = penalties
        intercept = np.array([features])  # the row of ones
        self.gate = Softmax(
            outcomes=len(families) + 1,
            inputs=intercept if gate == "constant" else np.arange(features + 1),
            penalty=gate_penalty,
            reference_outcomes=1,
            hidden=HIDDEN_UNITS if gate == "nonlinear" else 0,
        )
        unreliable = Softmax(classes, intercept)
        self.experts = [Softmax(classes, np.append(family, intercept), expert_penalty) for family in families]
        self.components = [self.gate, unreliable, *self.experts]

    def split(self, theta: np.ndarray) -> list[tuple[Softmax, np.ndarray]]:
        """Each component with its own parameters: the gate, lambda and each expert."""
        ends = np.cumsum([component.size for component in self.components])
        return list(zip(self.components, np.split(theta, ends[:-1]), strict=True))

    def log_probabilities(self, theta: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
        """Of the gate, of lambda and of each expert."""
        return [component.log_probabilities(parameters, x) for component, parameters in self.split(theta)]

    def predict(self, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        """(classes, rows): rho Psi + (1 - rho) lambda."""
        log_gate, *log_sources = self.log_probabilities(theta, x)
        log_class_given_source = np.stack(np.broadcast_arrays(*log_sources))  # (sources, classes, rows)
        joint = np.exp(log_gate[:, None] + log_class_given_source)
        return joint.sum(axis=0)

    def e_step(self, theta: np.ndarray, samples: Samples) -> Expectation:
        log_probabilities = self.log_probabilities(theta, samples.x)
        log_gate, log_lambda, *log_experts = log_probabilities

        # The experts together are the reliable model, each with its share of rho.
        log_rho = log_sum_exp(log_gate[1:])
        log_expert_shares = log_gate[1:] - log_rho
        log_label_given_expert = [np.einsum("kn,kn->n", log_psi, samples.one_hot) for log_psi in log_experts]
        log_label_and_expert = log_expert_shares + log_label_given_expert
        log_reliable = log_sum_exp(log_label_and_expert)
        log_unreliable = log_lambda[:, 0] @ samples.one_hot
        gamma, log_likelihood = e_step(log_reliable, log_unreliable, logit_rho=log_rho - log_gate[0])

        expert_responsibilities = gamma * np.exp(log_label_and_expert - log_reliable)
        gate_counts = np.vstack([1 - gamma, expert_responsibilities]) * samples.weights
        class_counts = [samples.one_hot * source_weights for source_weights in gate_counts]
        penalty = sum(component.penalty_value(parameters) for component, parameters in self.split(theta))
        objective = float(log_likelihood @ samples.weights - penalty)
        return Expectation(gamma, objective, [gate_counts, *class_counts], log_probabilities)

    def loss(self, theta: np.ndarray, samples: Samples) -> tuple[float, np.ndarray]:
        """The negative penalised log-likelihood. Its gradient is that of the M-step's losses at the E-step's point."""
        expected = self.e_step(theta, samples)
        gradients = [
            component.gradient(parameters, samples.x, expected.counts[index], expected.log_probabilities[index])
            for index, (component, parameters) in enumerate(self.split(theta))
        ]
        return -expected.objective, np.concatenate(gradients)
