import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from weakspeech import InputError, LabelModel

GRADES = ["mild", "moderate", "severe"]


def scores(validities, rows=3000, seed=0, truth=None):
    """A standard normal target, and rules that correlate with it by `validities`."""
    rng, validities = np.random.default_rng(seed), np.array(validities)
    truth = rng.normal(size=rows) if truth is None else truth
    return truth, truth[:, None] * validities + rng.normal(size=(len(truth), len(validities))) * np.sqrt(
        1 - validities**2
    )


def hard_votes(validities, prior, rows=4000, seed=0, coverage=0.8):
    """Each vote is the true class with probability `validity`, and otherwise a draw from the prior."""
    rng, shape = np.random.default_rng(seed), (rows, len(validities))
    truth = rng.choice(len(prior), rows, p=prior)
    votes = np.where(rng.random(shape) < validities, truth[:, None], rng.choice(len(prior), shape, p=prior))
    return truth, np.where(rng.random(shape) < coverage, votes, np.nan)


def first(labels, count):
    return [*labels[:count], *[None] * (len(labels) - count)]


def majority(votes, size):
    return (votes[:, :, None] == np.arange(size)).sum(axis=1).argmax(axis=1)


def r(a, b):
    return np.corrcoef(a, b)[0, 1]


def test_recovers_validities_and_nears_the_best_weights_without_labels():
    validities = np.array([0.8, 0.7, 0.5, 0.3, 0.0])
    truth, votes = scores(validities)
    model = LabelModel().fit(votes)
    assert model.summary()["validity"].to_numpy() == pytest.approx(validities, abs=0.07)
    best = r(votes @ (validities / (1 - validities**2)), truth)
    assert r(model.predict(votes), truth) > best - 0.005 > r(votes.mean(axis=1), truth) + 0.05
    assert model.reliability(votes).mean() == pytest.approx(best**2, abs=0.05)


@pytest.mark.parametrize("prior", [[0.5, 0.5], [0.85, 0.15], [0.5, 0.3, 0.15, 0.05]])
def test_hard_votes_beat_the_majority_with_calibrated_probabilities(prior):
    validities = [0.85, 0.6, 0.3, 0.2, 0.1, 0.1]
    truth, votes = hard_votes(validities, prior)
    model = LabelModel(range(len(prior)), ordered=False).fit(votes)
    assert model.summary()["validity"].to_numpy() == pytest.approx(validities, abs=0.11)
    accuracy = np.mean(model.predict(votes) == truth)
    assert accuracy > np.mean(majority(votes, len(prior)) == truth) + 0.03
    assert model.reliability(votes).mean() == pytest.approx(accuracy, abs=0.04)


@pytest.mark.parametrize("labels", [0, 4, 500])
def test_ten_copies_weigh_as_one(labels):
    truth, votes = scores([0.3, 0.7, 0.7, 0.6])
    copied = np.column_stack([votes, *[votes[:, 0]] * 9])
    once, tenfold = LabelModel().fit(votes, first(truth, labels)), LabelModel().fit(copied, first(truth, labels))
    assert tenfold.predict(copied) == pytest.approx(once.predict(votes), abs=1e-6)
    assert tenfold.summary()["weight"][[0, *range(4, 13)]].sum() == pytest.approx(once.summary()["weight"][0])


@pytest.mark.parametrize("labels", [0, 200])
def test_near_copies_of_a_poor_rule_do_not_outvote_good_ones(labels):
    truth, votes = scores([0.3, 0.7, 0.7, 0.6])
    crowd = np.column_stack([votes[:, 1:], scores([0.95] * 10, seed=1, truth=votes[:, 0])[1]])
    model = LabelModel().fit(crowd, first(truth, labels))
    assert r(model.predict(crowd), truth) > r(LabelModel().fit(votes).predict(votes), truth) - 0.02
    assert r(crowd.mean(axis=1), truth) < 0.55


def test_scale_and_outliers_do_not_matter():
    _, votes = scores([0.8, 0.6, 0.5])
    warped = np.column_stack([np.exp(4 * votes[:, 0]), 1e-9 * votes[:, 1], -votes[:, 2] + 1e6])
    plain = LabelModel().fit(votes).predict(votes)
    assert r(LabelModel(directions=[1, 1, -1]).fit(warped).predict(warped), plain) > 0.999


def test_labels_overrule_a_direction_and_agreement_alone_does_not():
    truth, votes = scores([0.7, 0.6, 0.6, -0.7])
    assert LabelModel().fit(votes).summary()["direction"].tolist() == [1, 1, 1, 1]
    assert LabelModel().fit(votes).summary()["weight"][3] < 0.02
    assert LabelModel().fit(votes, first(truth, 40)).summary()["direction"].tolist() == [1, 1, 1, -1]
    assert LabelModel(directions=[1, 0, 0, 0]).fit(votes).summary()["direction"].tolist() == [1, 1, 1, -1]
    unknown = LabelModel(directions=[0] * 4).fit(votes, first(-truth, 8))
    assert unknown.summary()["direction"].tolist() == [-1, -1, -1, 1]


def test_four_labels_do_little_harm():
    losses = []
    for seed in range(40):
        truth, votes = scores([0.7, 0.6, 0.5, 0.4], rows=300, seed=seed)
        without, with_four = (LabelModel().fit(votes, first(truth, n)).predict(votes) for n in (0, 4))
        losses.append(r(without, truth) - r(with_four, truth))
    assert np.mean(losses) < 0.02 and max(losses) < 0.15


def test_a_rating_on_many_rows_counts_once():
    truth, votes = scores([0.7, 0.6, 0.5], rows=300)
    once = LabelModel().fit(votes, first(truth, 4)).summary()
    speakers = np.arange(300).repeat(20)
    spread = LabelModel().fit(votes[speakers], first(truth[speakers], 80), units=speakers).summary()
    assert spread["rated"].tolist() == [4, 4, 4]
    assert spread["validity"].to_numpy() == pytest.approx(once["validity"], abs=0.03)


def test_when_the_rules_form_two_camps_neither_is_silenced():
    votes = np.column_stack([scores([0.75] * 4)[1], scores([0.7] * 3, seed=1)[1]])
    assert 0.25 < LabelModel().fit(votes).summary()["weight"][4:].sum() < 0.5


def test_labels_expose_rules_that_agree_on_the_wrong_thing():
    truth, good = scores([0.7])
    votes = np.column_stack([good, scores([0.75] * 4, seed=1)[1]])
    model = LabelModel().fit(votes, first(50 + 10 * truth, 2000))
    assert model.summary()["weight"][0] > 0.85
    assert np.std(model.predict(votes) - (50 + 10 * truth)) == pytest.approx(10 * np.sqrt(1 - 0.49), rel=0.05)
    assert model.predict(votes).mean() == pytest.approx(50, abs=0.5)


@pytest.mark.parametrize("labels", [0, 200])
def test_a_rule_is_trusted_only_in_the_group_where_it_works(labels):
    truth, vowels = scores([0.85, 0.0, 0.5, 0.5])
    sentences = scores([0.0, 0.85, 0.5, 0.5], seed=1, truth=truth)[1] + 3
    tasks = np.where(np.arange(len(truth)) % 2, "vowel", "sentence")
    votes, y = np.where((tasks == "vowel")[:, None], vowels, sentences), first(truth, labels)
    model = LabelModel().fit(votes, y, tasks)
    weight = model.summary(by_group=True).set_index(["group", "rule"])["weight"]
    assert weight["vowel", "rule 0"] > 0.5 > 0.08 > weight["sentence", "rule 0"]
    assert r(model.predict(votes, tasks), truth) > 0.85 > 0.7 > r(LabelModel().fit(votes, y).predict(votes), truth)
    assert model.predict(votes[:2], ["new", None]) == pytest.approx(model.predict(votes[:2]))


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize("prior", [[0.9, 0.1], [0.2] * 5, [0.7, 0.25, 0.05]])
def test_one_rule_is_followed(prior, ordered):
    truth, _ = hard_votes([1], prior)
    assert (LabelModel(range(len(prior)), ordered=ordered).fit(truth).predict(truth) == truth).all()


def test_rules_that_only_ever_name_one_class():
    rng = np.random.default_rng(0)
    severe = rng.random(3000) < 0.5
    fire = lambda if_severe, if_mild: rng.random(3000) < np.where(severe, if_severe, if_mild)  # noqa: E731
    rules = [("severe", 0.6, 0.05), ("severe", 0.5, 0.1), ("mild", 0.05, 0.6), ("mild", 0.4, 0.4)]
    votes = np.column_stack([np.where(fire(*rates), name, None) for name, *rates in rules])
    model = LabelModel(["mild", "severe"]).fit(votes)
    assert model.summary()["validity"][3] < 0.1
    rows = [["severe", None, None, "mild"], [None, None, "mild", None], [None] * 4]
    assert model.predict(rows).tolist() == ["severe", "mild", None]
    assert model.reliability(rows)[2] == 0


def one_class_votes(rules, prior, rows=3000, seed=0):
    """Each rule is (class, skill, coverage): that share of its votes know the class, and the rest fall at random."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(prior), rows, p=prior)
    named, skill, coverage = np.array(rules).T
    rate = coverage * (1 - skill + skill * (truth[:, None] == named) / np.array(prior)[named.astype(int)])
    return truth, np.where(rng.random(rate.shape) < rate, named, np.nan)


def test_the_precision_of_narrow_rules_is_recovered_without_labels():
    skills = [0.9, 0.9, 0.9, 0.6, 0.6, 0.6, 0.2, 0.2, 0.2]
    truth, votes = one_class_votes([(rule % 3, skill, 0.12) for rule, skill in enumerate(skills)], [1 / 3] * 3, 8000)
    model = LabelModel(range(3), ordered=False).fit(votes)
    each_alone = np.where(np.eye(9), np.arange(9) % 3, np.nan)
    precision = [np.mean(truth[votes[:, rule] == rule % 3] == rule % 3) for rule in range(9)]
    assert model.reliability(each_alone) == pytest.approx(precision, abs=0.1)


@pytest.mark.parametrize("labels", [0, 50])
def test_an_exception_beats_the_broad_rule_that_it_lies_within(labels):
    truth, votes = one_class_votes([(label, 0.9, 0.08) for label in (1, 2, 3, 1)], [0.25] * 4)
    by_default = np.where(np.isnan(votes[:, :3]).all(axis=1) | ~np.isnan(votes[:, 3]), 0, np.nan)
    model = LabelModel(range(4), ordered=False).fit(np.column_stack([votes, by_default]), first(truth, labels))
    assert model.predict([[None, None, None, 1, 0], [None, None, None, None, 0]]).tolist() == [1, 0]


def test_a_few_labels_do_not_hand_a_weak_rules_rows_to_a_class_that_nobody_named():
    truth, votes = one_class_votes([(0, 0.05, 0.6), *[(label, 0.9, 0.05) for label in range(4)]], [0.25] * 4)
    for draw in range(10):
        y = np.where(np.arange(3000) // 50 == draw, truth, np.nan)
        model = LabelModel(range(4), ordered=False).fit(votes, y)
        assert model.predict([[0, None, None, None, None]]).tolist() == [0]


def test_many_labels_overrule_a_useless_rule_for_a_rare_class():
    truth, votes = one_class_votes([(1, 0.0, 0.3), (1, 0.9, 0.05), (0, 0.9, 0.3)], [0.9, 0.1])
    model = LabelModel([0, 1]).fit(votes, first(truth, 300))
    useless, good = model.predict_proba([[1, None, None], [None, 1, None]])[:, 1]
    assert 0.1 < useless < 0.25 and good > 0.7


def test_a_one_class_rule_can_be_reversed():
    _, votes = one_class_votes([(0, 0.8, 0.3), (1, 0.8, 0.3), (0, 0.8, 0.3)], [0.5, 0.5])
    votes[:, 2] += 1
    model = LabelModel([0, 1], directions=[1, 1, -1]).fit(votes)
    assert model.summary()["direction"].tolist() == [1, 1, -1]
    assert model.predict_proba([[None, None, 1]])[0, 0] == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize(("corpus", "best_peer"), [("youtube", 0.884), ("trec", 0.626), ("semeval", 0.825)])
def test_wrench_votes_match_snorkel_and_the_majority_and_labels_do_no_harm(real_data, corpus, best_peer):
    table = pd.read_csv(real_data / "votes" / f"{corpus}.csv")
    votes, truth = table.filter(like="rule_").to_numpy(), table["label"].to_numpy()
    train = (table["split"] == "train").to_numpy()
    test = ~train & ~np.isnan(votes).all(axis=1)

    def accuracy(y):
        model = LabelModel(np.unique(truth), ordered=False).fit(votes[train], y)
        return np.mean(model.predict(votes[test]) == truth[test])

    unlabelled = accuracy(None)
    assert unlabelled > best_peer - 0.01
    for draw in range(2):
        rated = np.random.default_rng(draw).permutation(train.sum()) < 50
        assert accuracy(np.where(rated, truth[train], np.nan)) > unlabelled - 0.03


def test_hard_soft_and_continuous_votes_mix_on_ordered_classes():
    latent, raw = scores([0.75, 0.75, -0.75])
    grade = lambda values: np.array(GRADES)[np.digitize(values, [-0.43, 0.43])]  # noqa: E731
    soft = np.exp(-((raw[:, [1]] - [-1, 0, 1]) ** 2))
    votes = pd.DataFrame(
        {"hard": grade(raw[:, 0]), "soft": [dict(zip(GRADES, p, strict=True)) for p in soft], "cpp": raw[:, 2]}
    )
    model = LabelModel(GRADES, directions=[1, 1, -1]).fit(votes, first(grade(latent), 30))
    assert np.mean(model.predict(votes) == grade(latent)) > np.mean(votes["hard"] == grade(latent)) + 0.06
    assert r(model.predict_score(votes), latent) > 0.85
    assert model.predict_proba(votes[["cpp", "soft", "hard"]]) == pytest.approx(model.predict_proba(votes))
    numeric = LabelModel(GRADES, directions=[1, 1, -1]).fit(votes, first(latent, 30))
    assert r(numeric.predict(votes), latent) > 0.85


def test_one_hot_soft_votes_are_hard_votes():
    _, votes = hard_votes([0.8, 0.5, 0.4], [0.4, 0.3, 0.3], rows=300)
    soft = np.where(np.isnan(votes)[:, :, None], np.nan, votes[:, :, None] == np.arange(3))
    expected = LabelModel([0, 1, 2], ordered=False).fit(votes).predict_proba(votes)
    assert LabelModel().fit(soft).predict_proba(soft) == pytest.approx(expected)


def test_scores_inform_unordered_classes_through_labels():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=1500)
    votes = 3 * np.eye(3)[truth, :2] + rng.normal(size=(1500, 2))
    names = np.array(["ataxic", "spastic", "flaccid"])[truth]
    assert np.mean(LabelModel().fit(votes, first(names, 60)).predict(votes) == names) > 0.85


def test_disagreement_and_abstention_lower_reliability():
    model = LabelModel().fit(scores([0.7, 0.7, 0.7])[1])
    agree, clash, alone, none = model.reliability([[1, 1, 1], [3, -3, 1], [1, None, None], [None] * 3])
    assert agree > alone > clash > none == 0


def test_summary_by_hand():
    votes = pd.DataFrame({"a": ["x", "x", "y", "y", None], "b": ["y", None, "x", None, None], "c": [None] * 5})
    table = LabelModel().fit(votes, ["x", "y", "y", "y", None]).summary()
    assert table["rule"].tolist() == ["a", "b", "c"]
    assert table["coverage"].tolist() == [0.8, 0.4, 0]
    assert table["rated"].tolist() == [4, 2, 0]
    assert table["agreement"].tolist() == pytest.approx([3**-0.5, -1, np.nan], nan_ok=True)
    assert table["weight"].sum() == pytest.approx(1) and table["weight"][2] == 0


@pytest.mark.parametrize(
    ("model", "votes", "y", "message"),
    [
        (LabelModel([0, 1]), [[0, 1], [-1, 1]], None, "Abstain with NaN"),
        (LabelModel(GRADES), [["mild"], ["Severe"]], None, "row 1 has 'Severe'"),
        (LabelModel(GRADES), [["mild"], ["severe"]], ["mild", "bad"], "y: row 1 has 'bad'"),
        (LabelModel([0, 1]), [[0], [1]], [0, 2], "y: row 1 has 2"),
        (LabelModel(), [[1.0], [np.inf]], None, "infinite"),
        (LabelModel(), [[1.0], [2.0]], [1], "1 labels for 2 rows"),
        (LabelModel(directions=[1, 1]), [[1.0], [2.0]], None, "as many"),
        (LabelModel(GRADES), [[{"mild": 2}]], None, "probability of 2"),
        (LabelModel(GRADES, ordered=False), [[1.0], [2.0]], None, "without trusted labels"),
    ],
)
def test_bad_input_is_named(model, votes, y, message):
    with pytest.raises(InputError, match=message):
        model.fit(votes, y)


def test_imports_no_slow_library():
    code = "import sys, weakspeech as ws; ws.LabelModel; print({'pandas', 'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


matrices = arrays(float, st.tuples(st.integers(1, 30), st.integers(2, 6)), elements=st.sampled_from([0, 1, 2, np.nan]))


@pytest.mark.filterwarnings("error")
@given(matrices, st.sampled_from([None, [0, 1, 2]]), st.booleans())
def test_any_matrix_gives_sound_results_row_by_row(matrix, classes, ordered):
    votes, y = matrix[:, 1:], matrix[:, 0]
    model = LabelModel(classes, ordered=ordered or np.isnan(matrix).all()).fit(votes, y)
    reliability = model.reliability(votes)
    assert ((reliability >= 0) & (reliability <= 1)).all()
    assert (pd.isna(model.predict(votes)) == np.isnan(votes).all(axis=1)).all()
    assert model.reliability(votes[:1]) == pytest.approx(reliability[:1])


@given(matrices)
def test_without_labels_a_higher_vote_never_lowers_the_score(votes):
    model = LabelModel().fit(votes)
    raised = votes + np.eye(votes.shape[1])[0]
    assert not (model.predict(raised) < model.predict(votes) - 1e-9).any()
