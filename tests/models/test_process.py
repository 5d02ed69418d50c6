import numpy as np
import pytest
from scipy.stats import multivariate_normal

from weakspeech.pipeline.default import process
from weakspeech.pipeline.default.distil import weak_reliability
from weakspeech.pipeline.default.process import candidate_sums, fit_process


@pytest.mark.parametrize("dimensions", [4, 30])
def test_the_posterior_mean_equals_a_direct_integration(monkeypatch, dimensions):
    """Plain Gaussian-process algebra on the labels' full covariance, with beta on a fine grid."""
    for name, value in {"POINT_VARIANCES": [0.3, 1], "NOISE_VARIANCES": [0.2, 0.6], "WEAK_VARIANCES": [0.8]}.items():
        monkeypatch.setattr(process, name, np.array(value))
    monkeypatch.setattr(process, "TEMPERATURE", 1)
    random = np.random.default_rng(0)
    weak, points = random.normal(size=(14, 2)), random.normal(size=(14, dimensions)) / dimensions**0.5
    labels = weak[:9, 0] - points[:9, 0] + random.normal(0, 0.4, 9)
    sums = candidate_sums(np.eye(2), np.array([[0.6, 0.3]]), np.array([0.7]))
    found = fit_process(weak[:9], [points[:9]], labels, np.ones(9), sums, None).predict(weak[9:], [points[9:]])

    beta, total, weighted = np.arange(0.005, 5, 0.01), 0, 0
    for b, noise in [(0.3, 0.2), (0.3, 0.6), (1, 0.2), (1, 0.6)]:
        kernel = b * points @ points.T + (weak * sums.loose) @ weak.T + process.INTERCEPT_VARIANCE
        covariance = kernel[:9, :9] + noise * np.eye(9)
        for weights, log_prior in zip(sums.weights, sums.log_prior, strict=True):
            means = np.outer(beta, weak @ weights)
            chance = multivariate_normal(cov=covariance).pdf(labels - means[:, :9]) * np.exp(log_prior - beta**2 / 1.6)
            total += chance.sum()
            weighted += chance @ (means[:, 9:] + (labels - means[:, :9]) @ np.linalg.solve(covariance, kernel[:9, 9:]))
    assert found == pytest.approx(weighted / total, abs=1e-4)


def test_a_label_of_no_trust_is_as_good_as_absent():
    random = np.random.default_rng(1)
    weak, points, labels = random.normal(size=(12, 1)), random.normal(size=(12, 5)), random.normal(size=12)
    sums = candidate_sums(np.eye(1), np.array([[0.5]]), np.array([0.5]))
    ignored = fit_process(weak, [points], labels, np.r_[np.ones(10), 0, 0], sums, None)
    absent = fit_process(weak[:10], [points[:10]], labels[:10], np.ones(10), sums, None)
    assert ignored.predict(weak, [points]) == pytest.approx(absent.predict(weak, [points]))


def test_it_finds_the_family_that_matters_though_it_faces_the_wrong_way():
    random = np.random.default_rng(2)
    weak, points = random.normal(size=(60, 3)), random.normal(size=(60, 20)) / 20**0.5
    sums = candidate_sums(np.eye(3), np.full((1, 3), 0.5), np.ones(1))
    fit = fit_process(weak, [points], -0.9 * weak[:, 1] + random.normal(0, 0.3, 60), np.ones(60), sums, None)
    assert fit.weak == pytest.approx([0, -0.9, 0], abs=0.12)


def test_a_rule_is_discounted_in_the_task_where_it_is_noise():
    random = np.random.default_rng(3)
    expected, tasks = random.normal(size=600), np.repeat(["vowel", "sentence"], 300)
    weak = np.where(tasks == "vowel", expected + random.normal(0, 0.4, 600), random.normal(size=600))
    gamma = weak_reliability(weak, expected, tasks)
    assert gamma[:300].mean() > 0.9
    assert gamma[300:].mean() < 0.25
