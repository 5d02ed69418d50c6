"""Kumar and Narayanan's reliability-aware model, as a scikit-learn classifier."""

import warnings
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from weakspeech.errors import InputError
from weakspeech.estimators.reliability.em import EmOptimiser
from weakspeech.estimators.reliability.mixture import Mixture, Samples, standardise

GATES = ("linear", "constant", "nonlinear")


class ReliabilityAwareClassifier(ClassifierMixin, BaseEstimator):
    """A label is reliable with probability rho(x), and then follows a softmax; otherwise it ignores x.

    gate: "linear" is the paper's rho = sigmoid(r.x); "constant" is its variant with one rho for all; "nonlinear" adds
        a hidden layer, for reliable regions of any shape.
    families: lists of column indices. Each gets its own expert, and the gate learns where each is the reliable one.
    C, gate_C: the inverse L2 penalties of the experts and the gate, on standardised features.
    n_init: how many starts to try. The first is plain logistic regression with most labels reliable.
    accelerate: finish with L-BFGS on the likelihood that EM climbs. False is the paper's EM throughout.
    tol: stop when an iteration adds less than this to the mean penalised log-likelihood.

    After `fit`: `coef_` (experts, classes, features) and `intercept_` (experts, classes) are W; `gate_coef_` (experts,
    features) and `gate_intercept_` are r, or the linear part of a nonlinear gate; all in the features' own units.
    `unreliable_proba_` is lambda, and `history_` the mean penalised log-likelihood at each iteration.
    """

    def __init__(
        self,
        gate: str = "linear",
        *,
        families: Sequence[Sequence[int]] | None = None,
        C: float = 1.0,
        gate_C: float = 1.0,
        n_init: int = 3,
        accelerate: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-7,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.gate = gate
        self.families = families
        self.C = C
        self.gate_C = gate_C
        self.n_init = n_init
        self.accelerate = accelerate
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        features, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        weights = _check_sample_weight(sample_weight, features, dtype=np.float64, ensure_non_negative=True)
        self.classes_ = np.unique(labels)
        if len(np.unique(labels[weights > 0])) < 2:
            raise InputError("y has only one class whose weight is above zero. Give examples of at least two classes.")
        self._mixture = self._checked_mixture()
        scaler = StandardScaler().fit(features, sample_weight=weights)
        self.mean_, self.scale_ = scaler.mean_, scaler.scale_

        samples = Samples(standardise(features, self.mean_, self.scale_), self._one_hot(labels), weights)
        optimiser = EmOptimiser(self._mixture, self.max_iter, self.tol, self.accelerate)
        result = optimiser.fit(samples, self.n_init, check_random_state(self.random_state))
        if not result.converged:
            warnings.warn(f"Not converged in {self.max_iter} iterations. Raise max_iter.", ConvergenceWarning, 2)
        self.theta_ = result.theta
        self.history_ = np.array(result.history)
        self.n_iter_ = len(result.history) - 1

        gate, unreliable, *experts = self._linear_weights()
        self.gate_coef_, self.gate_intercept_ = self._in_features_units(gate)
        self.coef_, self.intercept_ = self._in_features_units(np.stack(experts))
        self.unreliable_proba_ = softmax(unreliable[:, -1])
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(rows, classes): rho Psi + (1 - rho) lambda."""
        x = self._inputs(X)
        return self._mixture.predict(self.theta_, x).T

    def predict_reliability(self, X: ArrayLike) -> np.ndarray:
        """rho: the probability that a label given to each row would be reliable."""
        return np.minimum(self.predict_family_reliability(X).sum(axis=1), 1)

    def predict_family_reliability(self, X: ArrayLike) -> np.ndarray:
        """(rows, families): the probability that each row's label follows each family's expert. They add up to rho."""
        x = self._inputs(X)
        log_gate = self._mixture.log_probabilities(self.theta_, x)[0]
        by_family = np.exp(log_gate[1:].T)
        return by_family * np.ones((x.shape[1], 1))  # a constant gate gives one row for all

    def label_reliability(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        """gamma: the probability that each of these labels is reliable. It ranks labels; it is not an error rate."""
        check_consistent_length(X, y)
        x = self._inputs(X)
        samples = Samples(x, self._one_hot(column_or_1d(y)), weights=np.ones(x.shape[1]))
        return self._mixture.e_step(self.theta_, samples).gamma

    def _checked_mixture(self) -> Mixture:
        columns = range(self.n_features_in_)
        families = [list(columns)] if self.families is None else [list(family) for family in self.families]

        def lists_distinct_columns(family: list[int]) -> bool:
            return 0 < len(family) == len(set(family) & set(columns))

        if self.gate not in GATES:
            raise InputError(f"gate is {self.gate!r}. Choose one of {', '.join(GATES)}.")
        if not families or not all(map(lists_distinct_columns, families)):
            raise InputError(f"families is {self.families}. Give lists of distinct columns from 0 to {columns[-1]}.")
        if not min(self.C, self.gate_C, self.n_init, self.max_iter) > 0:
            raise InputError("C, gate_C, n_init and max_iter must all be above 0.")
        penalties = 1 / self.C, 1 / self.gate_C
        return Mixture(len(columns), len(self.classes_), families, self.gate, penalties)

    def _linear_weights(self) -> list[np.ndarray]:
        """Of each component, as (outcomes, features + 1), with 0 for a feature that it does not read."""
        found = []
        for component, parameters in self._mixture.split(self.theta_):
            weights = np.zeros((component.free_outcomes, self.n_features_in_ + 1))
            weights[:, component.inputs] = component.weights(parameters).linear
            found.append(weights)
        return found

    def _in_features_units(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slopes and intercepts for features that are not standardised."""
        slopes = weights[..., :-1] / self.scale_
        intercepts = weights[..., -1] - slopes @ self.mean_
        return slopes, intercepts

    def _inputs(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, reset=False)
        return standardise(features, self.mean_, self.scale_)

    def _one_hot(self, labels: np.ndarray) -> np.ndarray:
        one_hot = self.classes_[:, None] == labels
        is_known = one_hot.any(axis=0)
        if not is_known.all():
            stray = labels[~is_known].tolist()[0]
            raise InputError(f"y has {stray!r}, which is not one of the fitted classes {self.classes_.tolist()}.")
        return one_hot.astype(float)
