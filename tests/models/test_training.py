from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import weakspeech as ws
from weakspeech.pipeline import training_set


def r(table, severity):
    return np.corrcoef(table.score, severity)[0, 1]


def classes_of(values, names=("mild", "moderate", "severe")):
    return pd.cut(values, [-1, 35, 65, 101], labels=list(names)).astype(object)


def test_it_recovers_the_true_severity_of_new_speakers(model, new, severity):
    table = model.predict(new, "visit")
    assert r(table, severity) > 0.95
    assert np.abs(table.score - severity).mean() < 8
    assert ((table.lower <= severity) & (severity <= table.upper)).mean() >= 0.8
    assert list(table.prediction) == list(np.where(table.score >= 50, "high", "low"))
    assert model.card.higher == "worse"


def test_a_change_between_visits_survives(model, new, severity):
    change, true_change = np.diff(model.predict(new, "visit").score)[::2], np.diff(severity)[::2]
    assert np.corrcoef(change, true_change)[0, 1] > 0.85
    assert 0.7 < np.polyfit(true_change, change, 1)[0] < 1.3


def test_a_rating_counts_once_and_stays_with_its_visit(train, new):
    first_visits = new.with_labels(new.clips.label.where(new.clips.visit == "1"))
    assert train(first_visits).card.counts["ratings"] == 12
    assert train(new).card.counts["ratings"] == 24


def test_repeating_a_speakers_clips_adds_no_confidence(train, training, new):
    once, thrice = (train(training.select(np.tile(np.arange(len(training)), n))).predict(new, "visit") for n in (1, 3))
    assert (thrice.upper - thrice.lower).mean() > 0.9 * (once.upper - once.lower).mean()


def test_the_direction_is_learned(train, training, new, severity):
    model = train(training.with_labels(100 - training.clips.label))
    assert model.card.higher == "better"
    assert r(model.predict(new, "visit"), severity) < -0.95


def test_ordered_classes(train, training, new, severity):
    model = train(training.with_labels(classes_of(training.clips.label)), classes=["mild", "moderate", "severe"])
    table = model.predict(new, "visit")
    assert (table.prediction == classes_of(severity)).mean() >= 0.75
    assert r(table, severity) > 0.93
    assert table.filter(like="p_").sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-5)


def test_unordered_classes_have_no_score(train, training, truth, new, severity):
    kinds = lambda values, sex: np.where(values > 50, "hoarse", np.where(sex == "F", "high", "None"))  # noqa: E731
    table = train(training.with_labels(kinds(truth, training.clips.sex))).predict(new, "visit")
    assert list(table)[-6:] == ["prediction", "p_high", "p_hoarse", "p_None", "reliability", "note"]
    assert "score" not in table
    assert (table.prediction == kinds(severity, table.sex)).mean() >= 0.75


def test_balanced_favours_the_rare_class_and_leaves_scores_alone(train, training, truth, new):
    plain, balanced = (train(training.with_labels(truth), cuts=[80], balanced=on).predict(new) for on in (False, True))
    assert (balanced["p_80 and over"] >= plain["p_80 and over"]).all()
    assert (balanced.prediction == "80 and over").sum() > (plain.prediction == "80 and over").sum()
    assert list(balanced.score) == list(plain.score)


@pytest.mark.parametrize("balanced", [False, True])
def test_ratings_on_one_side_of_the_cut_still_train(train, training, truth, new, severity, balanced):
    table = train(training.with_labels(truth.where(truth < 45)), cuts=[60], balanced=balanced).predict(new, "visit")
    assert r(table, severity) > 0.85
    assert (table.prediction[severity < 35] == "under 60").all()


def test_two_ratings_give_wide_intervals(train, training, model, new, severity):
    table = train(training.with_labels(training.clips.label.where(training.clips.speaker < "s03"))).predict(
        new, "visit"
    )
    assert r(table, severity) > 0.9
    assert (table.upper - table.lower).mean() > 2 * model.predict(new, "visit").eval("upper - lower").mean()


def test_with_no_label_it_ranks_voices_and_says_that_it_is_unvalidated(train, training, new, severity):
    unrated = training.with_labels(np.full(len(training), np.nan))
    voice, clarity = (train(unrated, target=aim).predict(new, "visit") for aim in ("voice", "intelligibility"))
    assert r(voice, severity) > 0.9
    assert r(clarity, severity) < -0.7
    assert 0.7 < voice.score.std() < 1.3
    assert voice.note.str.contains("unvalidated").all()
    assert voice.lower.isna().all()


def test_labels_that_mean_nothing_are_said_to(train, training, new):
    noise = np.random.default_rng(0).uniform(0, 100, 30)[training.units("speaker")]
    table = train(training.with_labels(noise)).predict(new, "speaker")
    assert table.note.str.contains("does not know").all()
    assert table.reliability.max() < 0.55


def test_alpha_0_uses_no_weak_label_and_a_large_alpha_leans_on_them(train, training, new):
    @ws.rule
    def never_asked(clip):
        raise AssertionError

    without = train(training, alpha=0, rules=[never_asked])
    pd.testing.assert_frame_equal(without.predict(new), train(training, rules=[]).predict(new), atol=1e-3)
    weight = lambda alpha: sum(map(abs, train(training, alpha=alpha).card.family_weights.values()))  # noqa: E731
    assert weight(100) > 1.5 * weight(0.01)


def test_wrong_ratings_are_discounted_and_listed(train, training, truth, new, severity):
    labels, wrong = truth.copy(), (truth - 50).abs().sample(frac=1, random_state=0).loc[lambda gap: gap > 25].index[:12]
    labels[wrong] = 100 - labels[wrong]
    corpus = replace(training.with_labels(labels), rated_per="clip")
    aware, blind = (train(corpus, reliability=on).predict(new, "visit").score - severity for on in (True, False))
    assert aware.abs().mean() < 0.7 * blind.abs().mean()
    assert len(set(ws.label(corpus, encoder="none").doubted.index) ^ set(wrong)) <= 2
    assert ws.label(training, encoder="none").doubted.empty


def test_metadata_never_reaches_the_model(train, training, model, new):
    told = replace(training, clips=training.clips.assign(site=training.clips.label.astype(str)))
    pd.testing.assert_frame_equal(train(told, cuts=[50], classes=["low", "high"]).predict(new), model.predict(new))


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        (5.0, {}, 'every rating is "5"'),
        (np.nan, {}, "`target="),
        (np.nan, {"target": "voice", "alpha": 0}, "nothing to learn"),
        (np.nan, {"target": "voice", "cuts": [3]}, "`cuts="),
        (None, {"classes": ["mild", "severe"]}, "row 2"),
        (None, {"alpha": -1}, "`alpha="),
        (None, {"higher": "louder"}, "worse or better"),
    ],
)
def test_mistakes_stop_before_any_slow_work(training, monkeypatch, labels, settings, message):
    monkeypatch.setattr(training_set, "extract_features", lambda *_, **__: pytest.fail("it measured"))
    with pytest.raises(ws.InputError, match=message):
        ws.train(training if labels is None else training.with_labels(np.full(len(training), labels)), **settings)


def test_real_voices_from_eight_ratings(real_data):
    corpus = ws.read(real_data / "pvqd" / "clips.csv")
    held_out, training = corpus.select(corpus.clips.fold == 0), corpus.select(corpus.clips.fold == 1)
    ratings = training.clips.groupby("speaker").label.first().sort_values()
    kept = training.clips.speaker.isin(ratings.index[4::8][:8])
    table = ws.train(training.with_labels(training.clips.label.where(kept))).predict(held_out, "speaker")
    assert r(table, held_out.clips.groupby("speaker", sort=False).label.first()) > 0.8


def test_rated_clips_with_no_speaker_are_not_silently_taken_for_different_people(train, training, caplog):
    train(replace(training, clips=training.clips.assign(speaker="")))
    assert "the speaker of 48 rated clips is not known" in caplog.text
