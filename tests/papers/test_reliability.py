import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from weakspeech import InputError, ReliabilityAwareClassifier
from weakspeech.estimators.reliability.e_step import e_step
from weakspeech.estimators.reliability.em import EmOptimiser
from weakspeech.estimators.reliability.mixture import Mixture, Samples

W = np.array([[3.0, 0, 0], [-1.5, 2.5, 0], [-1.5, -2.5, 0]])
R = np.array([0.0, 0.5, 2.0])
LAMBDA = np.array([0.6, 0.3, 0.1])
gates = st.sampled_from(["linear", "constant", "nonlinear"])
families = st.sampled_from([[[0, 1, 2]], [[0], [2, 1]]])


def generate(rows, rho=lambda x: expit(x @ R + 1), psi=lambda x: softmax(x @ W.T, axis=1), unreliable=LAMBDA, seed=0):
    """Features, labels, and which labels are reliable, drawn from the paper's model."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    reliable = rng.random(rows) < rho(x)
    probabilities = np.where(reliable[:, None], psi(x), unreliable)
    return x, (probabilities.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1), reliable


@parametrize_with_checks([ReliabilityAwareClassifier(n_init=1), ReliabilityAwareClassifier("constant", n_init=1)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_e_step_by_hand_and_at_the_extremes():
    gamma, log_likelihood = e_step(np.log([[0.9], [0.1]]), np.log(0.5), [np.log(3), np.inf, -np.inf])
    assert gamma == pytest.approx(np.array([[0.675 / 0.8, 1, 0], [0.075 / 0.2, 1, 0]]))
    assert np.exp(log_likelihood) == pytest.approx(np.array([[0.8, 0.9, 0.5], [0.2, 0.1, 0.5]]))
    assert e_step(-5000, -5001, 0) == pytest.approx((expit(1), -5000 + np.log((1 + np.exp(-1)) / 2)))


def test_e_step_needs_only_numpy():
    code = "import sys, weakspeech.estimators.reliability.e_step; print({'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_an_em_step_by_hand():
    # Psi(class 1) is 3/4 at x = 1 and 1/4 at x = -1; rho and lambda are 1/2. So gamma is 0.6 where the label follows
    # x, and 1/3 where it does not.
    x, y = np.array([1.0, 1, 1, -1, -1, -1]), np.array([1, 1, 0, 0, 1, 1])
    rows = Samples(np.stack([x, np.ones(6)]), np.eye(2)[y].T, np.ones(6))
    mixture = Mixture(1, 2, [[0]], "constant", (0, 0))
    theta = np.array([0, 0, 0, 0, 0, np.log(3), 0])
    step = mixture.e_step(theta, rows)
    assert step.gamma == pytest.approx([0.6, 0.6, 1 / 3, 0.6, 1 / 3, 1 / 3])
    assert step.objective == pytest.approx(3 * np.log(5 / 8) + 3 * np.log(3 / 8))

    after = EmOptimiser(mixture, 1, 0, False).m_step(theta, rows, step.counts)
    gate, unreliable, psi = map(np.exp, mixture.log_probabilities(after, rows.x))
    assert gate[1, 0] == pytest.approx(2.8 / 6)
    assert unreliable[:, 0] == pytest.approx([(2 / 3 + 0.4) / 3.2, (0.8 + 4 / 3) / 3.2])
    assert psi[1, [0, 3]] == pytest.approx([1.2 / (1.2 + 1 / 3), (2 / 3) / (2 / 3 + 0.6)], abs=1e-4)


@settings(max_examples=12)
@given(gates, families, st.integers(0, 99))
def test_gradients_match_finite_differences(gate, families, seed):
    rng, (x, y, _) = np.random.default_rng(seed), generate(20, seed=seed)
    rows = Samples(np.vstack([x.T, np.ones(20)]), np.eye(3)[y].T, rng.random(20))
    mixture = Mixture(3, 3, families, gate, (0.7, 0.3))
    theta = rng.normal(size=sum(part.size for part in mixture.components))
    losses = [(mixture.loss, theta, (rows,))]
    for (part, own), counts in zip(mixture.split(theta), mixture.e_step(theta, rows).counts, strict=True):
        losses.append((part.loss, own, (rows.x, counts)))
    for loss, at, data in losses:
        numeric = approx_fprime(at, lambda at, loss, data: loss(at, *data)[0], 1e-7, loss, data)
        assert loss(at, *data)[1] == pytest.approx(numeric, abs=1e-4)


@pytest.mark.filterwarnings("ignore:Not converged")
@settings(max_examples=20)
@given(gates, families, st.booleans(), st.integers(0, 99))
def test_the_penalised_likelihood_never_falls(gate, families, accelerate, seed):
    x, y, _ = generate(80, seed=seed)
    model = ReliabilityAwareClassifier(gate, families=families, accelerate=accelerate, n_init=1, max_iter=25)
    history = model.fit(x, y, np.random.default_rng(seed).random(80)).history_
    assert np.diff(history).min() > -1e-12 and history[-1] > history[0]
    assert model.predict_proba(x).sum(axis=1) == pytest.approx(1)


def test_acceleration_reaches_the_optimum_of_plain_em():
    x, y, _ = generate(500)
    plain, quick = (ReliabilityAwareClassifier(accelerate=on, n_init=1, tol=1e-10).fit(x, y) for on in (False, True))
    assert quick.predict_proba(x) == pytest.approx(plain.predict_proba(x), abs=2e-3)


def test_known_parameters_are_recovered_in_the_features_own_units():
    x, y, reliable = generate(40_000)
    model = ReliabilityAwareClassifier().fit(10 * x + 5, y)
    assert 10 * model.coef_[0] == pytest.approx(W, abs=0.2)
    assert 10 * model.gate_coef_[0] == pytest.approx(R, abs=0.15)
    assert model.gate_intercept_[0] + 5 * model.gate_coef_.sum() == pytest.approx(1, abs=0.15)
    assert model.unreliable_proba_ == pytest.approx(LAMBDA, abs=0.02)
    rho, gamma = model.predict_reliability(10 * x + 5), model.label_reliability(10 * x + 5, y)
    assert np.abs(rho - expit(x @ R + 1)).mean() < 0.02
    assert roc_auc_score(reliable, gamma) > roc_auc_score(reliable, rho) + 0.02


def test_a_constant_reliability_is_recovered():
    x, y, _ = generate(20_000, rho=lambda x: 0.7)
    model = ReliabilityAwareClassifier("constant").fit(x, y)
    assert model.predict_reliability(x[:3]) == pytest.approx([0.7] * 3, abs=0.02)
    assert model.label_reliability(x, y).mean() == pytest.approx(model.predict_reliability(x[:1])[0], abs=1e-3)


def test_the_nonlinear_gate_finds_a_band_that_the_linear_one_cannot():
    world = {"rho": lambda x: np.abs(x[:, 2]) < 0.7, "unreliable": [0.05, 0.05, 0.9]}
    (x, y, _), (new, truth, reliable) = generate(1500, **world), generate(5000, **world, seed=1)
    linear, bent = (ReliabilityAwareClassifier(gate).fit(x, y) for gate in ("linear", "nonlinear"))
    assert roc_auc_score(reliable, bent.predict_reliability(new)) > 0.97
    assert roc_auc_score(reliable, linear.predict_reliability(new)) < 0.7
    assert bent.score(new, truth) > linear.score(new, truth) + 0.04


def test_family_experts_combine_what_is_reliable_in_each():
    def psi(x):  # column 2 says which of the other two the label follows
        return softmax(np.outer(np.where(x[:, 2] > 0, x[:, 0], x[:, 1]), [0, 6]), axis=1)

    world = {"rho": lambda x: 0.95, "psi": psi, "unreliable": [0.5, 0.5]}
    (x, y, _), (new, truth, _) = generate(1500, **world), generate(5000, **world, seed=1)
    experts = ReliabilityAwareClassifier(families=[[0], [1, 2]]).fit(x, y)
    rivals = [model.fit(x, y).score(new, truth) for model in (ReliabilityAwareClassifier(), LogisticRegression())]
    assert experts.score(new, truth) > max(rivals) + 0.07
    assert np.mean((experts.predict_family_reliability(new).argmax(axis=1) == 0) == (new[:, 2] > 0)) > 0.93


@pytest.mark.parametrize("gate", ["linear", "constant", "nonlinear"])
def test_weights_equal_repetition(gate):
    x, y, _ = generate(150)
    table, names = pd.DataFrame(x, columns=list("abc")), np.array(["p", "q", "r"])[y]
    counts = np.random.default_rng(0).integers(0, 4, 150)
    weighted = ReliabilityAwareClassifier(gate, families=[range(2), np.array([2])]).fit(table, names, counts)
    repeated = ReliabilityAwareClassifier(gate, families=[[0, 1], [2]]).fit(x.repeat(counts, 0), y.repeat(counts))
    assert weighted.predict_proba(table) == pytest.approx(repeated.predict_proba(x), abs=0.01)


def test_bad_input_is_named():
    x, y, _ = generate(50)
    for options, message in [({"gate": "deep"}, "Choose one"), ({"families": [[0, 3]]}, "0 to 2"), ({"C": 0}, "above")]:
        with pytest.raises(InputError, match=message):
            ReliabilityAwareClassifier(**options).fit(x, y)
    with pytest.raises(InputError, match="y has 7"):
        ReliabilityAwareClassifier().fit(x, y).label_reliability(x[:1], [7])
