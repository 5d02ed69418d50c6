import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import weakspeech as ws
from weakspeech.estimators.cross_validation import cross_val_predict, deal_folds
from weakspeech.estimators.repeatability import day_variance, fit_repeatability


def problem(rows, seed):
    """A rating that is linear in 40 features, and two noisy weak scores of it."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 40))
    signal = X @ np.random.default_rng(0).normal(size=40) / 40**0.5
    weak = np.column_stack([signal + random.normal(0, 1, rows), 50 * signal + random.normal(0, 80, rows)])
    return X, 30 + 10 * (signal + random.normal(0, 0.3, rows)), weak


def test_weak_scores_make_ten_ratings_enough():
    (X, y, weak), (new_X, new_y, _) = problem(600, 1), problem(300, 2)
    y[10:], weak[::3, 0], X[::7, 3] = np.nan, np.nan, np.nan
    model = ws.WeaklySupervisedRegressor().fit(X, y, weak, groups=np.arange(600) // 2)
    assert model.score(new_X, new_y) > 0.65
    assert ws.WeaklySupervisedRegressor(alpha=0).fit(X, y, weak).score(new_X, new_y) < 0.35
    lower, upper = model.predict_interval(new_X).T
    assert ((lower < new_y) & (new_y < upper)).mean() > 0.85
    assert np.isnan(model.reliability_[10:]).all()


def test_it_cross_validates_with_most_ratings_missing():
    X, y, weak = problem(300, 3)
    y[np.arange(300) % 5 > 0], groups = np.nan, np.arange(300) // 10
    model, extra = ws.WeaklySupervisedRegressor(), {"weak_scores": weak, "groups": groups}
    assert cross_val_score(model, X, y, groups=groups, cv=GroupKFold(3), params=extra).mean() > 0.6


def test_it_passes_scikit_learns_own_checks():
    results = check_estimator(ws.WeaklySupervisedRegressor(reliability=False), on_fail=None, on_skip=None)
    assert [(own["check_name"], own["exception"]) for own in results if own["status"] == "failed"] == []


def test_a_group_is_never_on_both_sides_and_each_fold_spans_the_scale():
    groups = np.repeat(np.random.default_rng(0).permutation(12), 3)
    folds = deal_folds(groups, 3, groups * 1.0)
    assert [sorted(set(groups[folds == fold])) for fold in range(3)] == [[0, 3, 6, 9], [1, 4, 7, 10], [2, 5, 8, 11]]

    def fit_predict(training, held_out):
        assert not set(groups[training]) & set(groups[held_out])
        return held_out

    assert list(cross_val_predict(fit_predict, folds)) == list(range(36))


def test_repeatability_recovers_the_generators_scatter():
    random = np.random.default_rng(0)
    visits, seconds = np.repeat(np.arange(500), 4), random.choice([1.0, 4, 16], 2000)
    severity = random.uniform(-1.5, 1.5, 500)[visits]
    latent = severity + random.normal(size=2000) * np.sqrt(0.04 * np.exp(0.5 * severity) * np.sqrt(4 / seconds))
    found = fit_repeatability(latent, seconds, visits, ws.Priors())
    assert (found.stretch_variance, found.trend) == (pytest.approx(0.04, rel=0.25), pytest.approx(0.5, abs=0.12))

    def deviation(seconds):
        return found.deviation(np.zeros(1), np.array(seconds), np.zeros(len(seconds), int), np.ones(1))[0]

    assert deviation([4.0] * 4) == pytest.approx(deviation([4.0]) / 2)
    assert deviation([16.0]) < deviation([4.0])
    assert fit_repeatability(latent[::4], seconds[::4], visits[::4], ws.Priors()) is None


def test_day_to_day_variation_is_what_repeats_show_beyond_sampling():
    random = np.random.default_rng(0)
    speakers = np.repeat(np.arange(1000), 2)
    errors = random.normal(size=1000)[speakers] + random.normal(0, 0.3, 2000) + random.normal(0, 0.2, 2000)
    assert day_variance(errors, np.full(2000, 0.2), speakers, ws.Priors()) == pytest.approx(0.09, rel=0.15)
    assert day_variance(errors[::2], np.full(1000, 0.2), speakers[::2], ws.Priors()) is None


def test_the_features_units_do_not_matter():
    X, y, _ = problem(100, 4)
    usual, tiny = (ws.WeaklySupervisedRegressor().fit(X * unit, y).predict(X * unit) for unit in (1, 1e-8))
    assert tiny == pytest.approx(usual, abs=0.01)
