import numpy as np
import pandas as pd
import pytest

from weakspeech.corpus.ratings.agreement import agreement, icc, kappa
from weakspeech.corpus.ratings.raters import combine


def long(table):
    """Units x raters, with NaN for not rated."""
    frame = pd.DataFrame(table).rename_axis("clip").reset_index()
    return frame.melt("clip", var_name="rater", value_name="label").dropna().reset_index(drop=True)


def panel(bias, error_sd, units=600, share=0.6):
    rng = np.random.default_rng(0)
    truth = rng.normal(50, 20, units)
    table = truth[:, None] + bias + rng.normal(0, error_sd, (units, len(bias)))
    return truth, np.where(rng.random(table.shape) < share, table, np.nan)


def test_bias_and_consistency_are_recovered_and_beat_the_mean():
    truth, table = panel([-12, 0, 2, 10], [4, 4, 16, 8])
    consensus = combine(long(table))
    assert consensus.raters.bias.to_numpy() == pytest.approx([-12, 0, 2, 10], abs=1.5)
    assert consensus.raters.error_sd.to_numpy() == pytest.approx([4, 4, 16, 8], rel=0.2)
    rated = consensus.labels.index
    assert (consensus.labels - truth[rated]).std() < 0.8 * (np.nanmean(table[rated], axis=1) - truth[rated]).std()


def test_a_rater_who_got_the_severe_cases_is_not_harsh():
    truth, table = panel([0, 0], [3, 3], share=1)
    table[truth < 45, 0] = table[truth > 55, 1] = np.nan
    assert combine(long(table)).raters.bias.abs().max() < 1


def test_raters_who_share_nothing_keep_their_ratings():
    consensus = combine(long([[10.1, np.nan], [np.nan, 80.3]]))
    assert consensus.labels.tolist() == [10.1, 80.3]
    assert consensus.raters.bias.isna().all()


def test_a_careful_rater_of_classes_outweighs_a_careless_one():
    rng = np.random.default_rng(0)
    classes = np.array(["mild", "moderate", "severe"], dtype=object)
    truth = rng.integers(3, size=400)
    table = classes[
        np.where(rng.random((400, 4)) < [0.95, 0.9, 0.1, 0.1], truth[:, None], rng.integers(3, size=(400, 4)))
    ]
    consensus = combine(long(table))
    majority = pd.DataFrame(table).mode(axis=1)[0]
    assert (consensus.labels == classes[truth]).mean() > (majority == classes[truth]).mean() + 0.05
    assert consensus.raters.accuracy[0] > 0.85 > 0.5 > consensus.raters.accuracy[3]


def test_a_tie_is_unrated_and_zero_or_one_stays_whole():
    assert combine(long([["mild", "severe"]])).labels.isna().all()
    assert combine(long([[0.0, 0, 1], [1, 1, 0], [1, 1, 1]])).labels.tolist() == [0, 1, 1]


def test_icc_equals_the_analysis_of_variance():
    table = panel([-5, 0, 9], [8, 8, 8], units=12, share=1)[1]
    n, k = table.shape
    rows, columns = k * table.mean(axis=1).var(ddof=1), n * table.mean(axis=0).var(ddof=1)
    error = (table.var() * n * k - rows * (n - 1) - columns * (k - 1)) / ((n - 1) * (k - 1))
    assert icc(long(table)) == pytest.approx((rows - error) / (rows + (k - 1) * error + k * (columns - error) / n))


def test_agreement_with_missing_ratings_matches_the_generator():
    bias = np.array([-10, -5, 0, 5, 10])
    found = agreement(long(panel(bias, 10, units=2000, share=0.5)[1]))
    assert found.statistic == "ICC(2,1)"
    assert found.between == pytest.approx(400 / (400 + bias.var(ddof=1) + 100), abs=0.03)
    assert np.isnan(found.within)


def test_kappa_by_hand():
    # Three of four pairs agree, and chance gives (5/8)^2 + (3/8)^2 = 34/64.
    assert kappa(long([["a", "a"], ["a", "a"], ["b", "b"], ["a", "b"]])) == pytest.approx((48 - 34) / (64 - 34))


def test_repeats_count_within_a_rater_and_not_between():
    table = np.array([[1.0, 3, 2], [4, 4, 7], [9, 6, 8], [5, 9, 6]])
    found = agreement(pd.concat([long(table), long(table[:, :1])], ignore_index=True))
    assert (found.within, found.between) == pytest.approx((1, icc(long(table))))
    assert found.raters.r_with_others[0] == pytest.approx(np.corrcoef(table[:, 0], table[:, 1:].mean(axis=1))[0, 1])
    assert agreement(long(table[:, :1])) is None
