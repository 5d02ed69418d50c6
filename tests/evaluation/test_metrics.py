from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference
from sklearn.linear_model import Ridge

from weakspeech.corpus.ratings.scale import Scale
from weakspeech.evaluation import class_metrics, metrics
from weakspeech.evaluation.audits import Covariate, audit_confounds
from weakspeech.evaluation.change import measure_change
from weakspeech.evaluation.intervals import difference
from weakspeech.evaluation.linear import ridge_answers
from weakspeech.evaluation.scored import Scored, median_cut
from weakspeech.evaluation.separation import measure_separation
from weakspeech.evaluation.splits import assign_folds

TWO = Scale("numeric", ("low", "high"), (0,))
THREE = Scale("numeric", ("low", "middle", "high"), (-0.5, 0.5))


def scored(rating, score, speaker=None, scale=TWO):
    rating, score, rows = np.array(rating, float), np.array(score, float), np.arange(len(rating))
    blank = Scored.unanswered(scale, rows, rows if speaker is None else np.array(speaker), rating)
    return blank.with_scores(score, scale)


def noisy(count, seed=0, **more):
    rating, noise = np.random.default_rng(seed).normal(size=(2, count))
    return scored(rating, (rating + noise).round(1), **more)


@pytest.mark.parametrize("count", [40, 900])
def test_values_match_scikit_learn_and_scipy(count):
    own = noisy(count, scale=THREE)
    rated, predicted = own.rated_class, own.predicted_class
    expected = {
        "uar": reference.balanced_accuracy_score(rated, predicted),
        "accuracy": reference.accuracy_score(rated, predicted),
        "precision": reference.precision_score(rated, predicted, average="macro"),
        "f1": reference.f1_score(rated, predicted, average="macro"),
        "weighted_kappa": reference.cohen_kappa_score(rated, predicted, weights="quadratic"),
        "auc": np.mean([reference.roc_auc_score(rated >= edge, own.score) for edge in (1, 2)]),
        "r": stats.pearsonr(own.rating, own.score)[0],
        "rank_correlation": stats.spearmanr(own.rating, own.score)[0],
        "mae": reference.mean_absolute_error(own.rating, own.score),
        "calibration_slope": stats.linregress(own.score, own.rating).slope,
    }
    found = metrics.measure_all(own, THREE, None)
    assert {name: found[name].value for name in expected} == pytest.approx(expected)
    assert (class_metrics.confusion(own) == reference.confusion_matrix(rated, predicted)).all()


def test_auc_of_unordered_classes_is_each_against_the_rest():
    random, scale = np.random.default_rng(0), Scale("unordered", tuple("abc"))
    classes, chances = random.integers(3, size=50), random.dirichlet(np.ones(3), 50)
    own = replace(Scored.unanswered(scale, np.arange(50), np.arange(50), classes * 1.0), ranking=chances)
    expected = reference.roc_auc_score(classes, chances, multi_class="ovr")
    assert own.estimate(metrics.auc(own, scale)).value == pytest.approx(expected)


def test_sensitivity_and_specificity_are_of_the_positive_class():
    found = metrics.measure_all(scored([1, 1, 1, 1, -1, -1], [1, 1, 1, -1, -1, 1]), TWO, positive=1)
    assert (found["sensitivity"].value, found["specificity"].value) == (0.75, 0.5)


@pytest.mark.parametrize("right", [4, 10, 12])
def test_accuracy_has_the_clopper_pearson_interval(right):
    own = scored([1] * 12, [1] * right + [-1] * (12 - right))
    found, exact = own.estimate(metrics.accuracy(own, TWO)), stats.binomtest(right, 12).proportion_ci()
    assert (found.lower, found.upper) == pytest.approx((exact.low, exact.high), abs=0.02)


@pytest.mark.parametrize("name", ["uar", "accuracy", "auc", "mae"])
def test_more_clips_of_the_same_speakers_do_not_narrow_an_interval(name):
    once = noisy(12)
    often = scored(once.rating.repeat(30), once.score.repeat(30), once.speaker.repeat(30))
    one, many = (vars(own.estimate(metrics.METRICS[name](own, TWO))) for own in (once, often))
    assert many == pytest.approx(one)


@pytest.mark.parametrize("speakers", [8, 20, 60])
@pytest.mark.parametrize("recall", [0.6, 0.95])
def test_the_interval_of_uar_covers_the_truth(speakers, recall):
    """A speaker's ten clips are nearly all right or all wrong. benchmarks/interval_coverage.py adds the training."""
    random, covered = np.random.default_rng(0), []
    rating = np.resize([-1, 1], speakers).repeat(10)
    for _ in range(80):
        right = random.random(len(rating)) < random.beta(0.3 * recall, 0.3 * (1 - recall), speakers).repeat(10)
        own = scored(rating, np.where(right, rating, -rating), np.arange(speakers).repeat(10))
        found = own.estimate(metrics.uar(own, TWO))
        covered.append(found.lower <= recall <= found.upper)
    assert np.mean(covered) >= 0.9


def test_the_interval_of_a_mean_is_students():
    own = noisy(9)
    found, exact = own.estimate(metrics.bias(own, TWO)), stats.ttest_1samp(own.score - own.rating, 0)
    assert (found.lower, found.upper) == pytest.approx(exact.confidence_interval())


def test_a_paired_difference_sees_a_gap_that_overlapping_intervals_hide():
    rating, noise = np.random.default_rng(0).normal(size=(2, 60))
    better, worse = (metrics.association(scored(rating, rating + size * noise)) for size in (0.9, 1))
    gap, same = difference(better, worse, np.arange(60)), difference(better, better, np.arange(60))
    assert 0 < gap.lower < gap.value < gap.upper < 0.1
    assert (same.lower, same.upper) == pytest.approx((0, 0), abs=1e-6)


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3), st.integers(0, 6)), min_size=1, max_size=20))
def test_any_answers_give_ordered_intervals_or_none(rows):
    for figure in metrics.measure_all(scored(*zip(*rows, strict=True), scale=THREE), THREE, None).values():
        assert not figure.lower > figure.value and not figure.upper < figure.value


@given(st.lists(st.tuples(st.integers(0, 40), st.sampled_from([0, 1, 2, np.nan])), min_size=1), st.integers(0, 9))
def test_folds_keep_speakers_whole(rows, seed):
    speakers, labels = np.array([(0, 0), *rows]).T
    for scale in (TWO, Scale("unordered", tuple("abc"))):
        assert (
            pd.Series(assign_folds(speakers.astype(int), labels, scale, seed)).groupby(speakers).nunique() == 1
        ).all()


def test_folds_are_stratified_and_few_speakers_are_left_out_singly():
    classes = np.repeat([0.0, 1, np.nan], [40, 10, 30])
    folds = assign_folds(np.arange(80), classes, Scale("unordered", ("a", "b")), 0)
    assert [set(np.bincount(folds[part])) for part in np.split(np.arange(80), [40, 50])] == [{4}, {1}, {3}]
    assert sorted(assign_folds(np.arange(12), np.arange(12.0), TWO, 0)) == list(range(12))


def test_the_median_cut_lies_between_two_ratings():
    assert median_cut(np.array([0, 0, 0, 1.0])) == 0.5
    assert median_cut(np.array([3, 18.2, 21.7, 90])) == 20


def test_change_follows_the_order_of_visits():
    speakers, positions = np.array([0, 0, 0, 1, 1, 2, 2]), np.array([2, 0, 1, 0, 1, np.nan, np.nan])
    visits = scored([30, 10, 20, 50, 40, 0, 90], [33, 10, 24, 50, 42, 90, 0], speakers)
    change = measure_change(visits, positions, speakers)
    assert sorted(zip(change.rated, change.predicted, strict=True)) == [(-10, -8), (10, 9), (10, 14)]
    assert change.smallest_detectable.value == pytest.approx(1.96 * np.sqrt((4 + 1 + 16) / 3))


def test_the_linear_model_is_scikit_learns_ridge():
    features, own = np.random.default_rng(1).normal(size=(30, 5)), noisy(30)
    answered = ridge_answers(
        own.take(range(20)), features[:20], own.take(range(20, 30)), features[20:], TWO, np.array([0.1])
    )
    ridge = Ridge(alpha=20 * 0.1 * features[:20].var(axis=0).sum()).fit(features[:20], own.rating[:20])
    assert answered.score == pytest.approx(ridge.predict(features[20:]))


def test_an_audit_tells_a_model_that_hears_only_the_site_from_one_that_hears_more():
    site, own, noise = np.arange(60) % 2, *np.random.default_rng(0).normal(size=(2, 60))
    rating, covariates = 3 * site + own, [Covariate("site", True, np.eye(2)[site])]
    (audit,), beyond = audit_confounds(scored(rating, 3 * site + 0.1 * noise), covariates, TWO, 0)
    assert audit.found and beyond.lower < 0
    assert audit_confounds(scored(rating, rating + 0.5 * noise), covariates, TWO, 0)[1].lower > 0.5


def test_thirty_idle_columns_raise_no_alarm():
    random = np.random.default_rng(0)
    covariates = [Covariate(str(number), True, random.normal(size=(40, 1))) for number in range(30)]
    assert not any(audit.found for audit in audit_confounds(noisy(40, seed=1), covariates, TWO, 0)[0])


def test_an_audit_that_finds_nothing_keeps_its_doubt():
    noise = [Covariate(str(seed), True, np.random.default_rng(seed).normal(size=(12, 1))) for seed in range(2, 8)]
    audits, _ = audit_confounds(noisy(12), noise, TWO, 0)
    assert min(audit.r.value for audit in audits) == 0 and min(audit.r.upper for audit in audits) > 0.5


def dimensions(own_heard, seed, speakers=120):
    """Three skewed dimensions that share a severity, and a model that hears `own_heard` of what sets each apart."""
    random = np.random.default_rng(seed)
    severity, own = random.normal(size=speakers), 0.5 * random.normal(size=(3, speakers))
    heard = severity + 0.4 * random.normal(size=speakers)
    bends = [lambda value: value, lambda value: np.exp(0.6 * value), lambda value: -np.logaddexp(0, 2 * value)]
    return {
        name: scored(bend(severity + part), bend(heard + own_heard * part))
        for name, bend, part in zip("abc", bends, own, strict=True)
    }


@pytest.mark.parametrize("seed", range(5))
def test_one_severity_under_three_names_is_not_telling_them_apart(seed):
    only_severity = dimensions(0, seed)
    assert all(np.corrcoef(own.score, own.rating)[0, 1] > 0.6 for own in only_severity.values())
    assert not any(own.found for own in measure_separation(only_severity).values())
    assert all(own.found for own in measure_separation(dimensions(0.7, seed)).values())


def test_dimensions_that_no_speaker_shares_cannot_be_compared():
    first, second, _ = dimensions(1, 0).values()
    found = measure_separation({"a": first.take(np.arange(60)), "b": second.take(np.arange(60, 120))})
    assert not found["a"].r.known and not found["a"].found
