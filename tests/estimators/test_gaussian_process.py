import numpy as np
import pytest
from scipy.stats import multivariate_normal

from weakspeech.estimators.combinations import WeakPrior, likeliest_combinations
from weakspeech.estimators.distillation import weak_reliability
from weakspeech.estimators.gaussian_process import ProcessPrior, decompose, fit_process
from weakspeech.priors import Priors


def combinations_of(inclusion, rising):
    prior = WeakPrior(np.ones(1), np.array([inclusion]), np.full((1, len(inclusion)), rising))
    return likeliest_combinations(prior, np.eye(len(inclusion)), 300, Priors())


def fit(weak, points, ratings, trust, combinations, **changes):
    priors = Priors(**changes)
    prior = ProcessPrior(combinations, priors.weak_variance, priors.kernel_variances, priors.noise_variances)
    return fit_process(weak, decompose(points[None], trust), ratings, trust, prior, priors)


def test_the_combinations_have_the_probabilities_worked_by_hand():
    found = combinations_of([0.6, 0.3], 0.9)
    chances = dict(zip(map(tuple, np.sign(found.weights)), np.exp(found.log_prior), strict=True))
    assert (chances[0, 0], chances[1, 0], chances[1, -1]) == pytest.approx((0.4 * 0.7, 0.54 * 0.7, 0.54 * 0.03))
    assert sum(chances.values()) == pytest.approx(1)


@pytest.mark.parametrize("dimensions", [4, 30])
def test_the_posterior_mean_equals_a_direct_integration(dimensions):
    """Plain Gaussian-process algebra on the ratings' full covariance, with beta on a fine grid."""
    random = np.random.default_rng(0)
    weak, points = random.normal(size=(14, 2)), random.normal(size=(14, dimensions)) / dimensions**0.5
    ratings = weak[:9, 0] - points[:9, 0] + random.normal(0, 0.4, 9)
    sums = combinations_of([0.6, 0.3], 0.7)
    grid = {"kernel_variances": (0.3, 1), "noise_variances": (0.2, 0.6), "weak_variance": 0.8, "temperature": 1}
    found = fit(weak[:9], points[:9], ratings, np.ones(9), sums, **grid).predict(weak[9:], points[None, 9:])

    beta, total, weighted = np.arange(0.005, 5, 0.01), 0, 0
    for b, noise in [(0.3, 0.2), (0.3, 0.6), (1, 0.2), (1, 0.6)]:
        kernel = b * points @ points.T + (weak * sums.own_variances) @ weak.T + Priors().intercept_variance
        covariance = kernel[:9, :9] + noise * np.eye(9)
        for weights, log_prior in zip(sums.weights, sums.log_prior, strict=True):
            means = np.outer(beta, weak @ weights)
            residuals = ratings - means[:, :9]
            chance = multivariate_normal(cov=covariance).pdf(residuals) * np.exp(log_prior - beta**2 / 1.6)
            total += chance.sum()
            weighted += chance @ (means[:, 9:] + residuals @ np.linalg.solve(covariance, kernel[:9, 9:]))
    assert found == pytest.approx(weighted / total, abs=1e-4)


def test_a_rating_of_no_trust_is_as_good_as_absent():
    random = np.random.default_rng(1)
    weak, points, ratings = random.normal(size=(12, 1)), random.normal(size=(12, 5)), random.normal(size=12)
    sums = combinations_of([0.5], 0.5)
    ignored = fit(weak, points, ratings, np.r_[np.ones(10), 0, 0], sums)
    absent = fit(weak[:10], points[:10], ratings[:10], np.ones(10), sums)
    assert ignored.predict(weak, points[None]) == pytest.approx(absent.predict(weak, points[None]))


def test_it_finds_the_family_that_matters_though_it_faces_the_wrong_way():
    random = np.random.default_rng(2)
    weak, points = random.normal(size=(60, 3)), random.normal(size=(60, 20)) / 20**0.5
    ratings = -0.9 * weak[:, 1] + random.normal(0, 0.3, 60)
    found = fit(weak, points, ratings, np.ones(60), combinations_of([0.5] * 3, 0.96))
    assert found.weak == pytest.approx([0, -0.9, 0], abs=0.12)


def test_a_rule_is_discounted_in_the_task_where_it_is_noise():
    random = np.random.default_rng(3)
    expected, tasks = random.normal(size=600), np.repeat(["vowel", "sentence"], 300)
    weak = np.where(tasks == "vowel", expected + random.normal(0, 0.4, 600), random.normal(size=600))
    gamma = weak_reliability(weak, expected, tasks)
    assert gamma[:300].mean() > 0.9
    assert gamma[300:].mean() < 0.25
