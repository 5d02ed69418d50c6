from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import weakspeech as ws
from weakspeech.corpus.tables.writing import write_table
from weakspeech.rules.rule import rules_in_file
from weakspeech.synthesis import Voice, vowel


@pytest.fixture(scope="module")
def unrated(training):
    return training.with_labels(np.full(len(training), np.nan))


@ws.rule
def noisy(clip):
    return "Severe" if clip.measures["hnr_db"] < 9 else None


@ws.rule
def clear(clip):
    return "mild" if clip.measures["hnr_db"] > 14 else None


def test_a_rule_sees_the_clip_and_never_the_label(training):
    seen = []

    @ws.rule(higher="better")
    def spy(clip):
        seen.append(clip)
        return len(clip.samples) / clip.rate

    def whole(evidence):
        assert evidence.corpus.clips.label.isna().all()
        return evidence.measures.duration_s

    table = ws.label(training, encoder="none", rules=[spy, ws.Rule("whole", whole)]).clips
    assert list(table.vote_spy) == pytest.approx(list(table.vote_whole))
    assert (seen[0].task, dict(seen[0].metadata)) == ("vowel", {"site": "A", "sex": "M"})
    assert "label" not in seen[0].measures


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda clip: clip.measures["cpp"], r"failed on .*row 2: KeyError: 'cpp' \(test_rules_in_training.py, line"),
        (lambda clip: [1], "Return a class, a finite number"),
        (lambda clip: np.inf, "Return a class, a finite number"),
        (lambda clip: clip.task, "the scale is plain numbers"),
        (lambda clip: "low" if clip.task == "vowel" else 1, "both classes and numbers"),
    ],
)
def test_a_faulty_rule_stops_the_run(train, training, function, message):
    with pytest.raises(ws.InputError, match=message):
        train(training, rules=[ws.rule(function)])


@pytest.mark.parametrize(
    ("rules", "classes"), [([noisy, clear], ["mild", "severe"]), ([noisy], ["mild", "severe"]), ([noisy, clear], [])]
)
def test_class_rules_alone_train_a_classifier(train, unrated, new, severity, rules, classes):
    said = train(unrated, rules=rules, classes=classes).predict(new, "visit").prediction.str.lower()
    assert (said[severity > 75] == "severe").all()
    assert (said[severity < 30] == "mild").all()


def test_a_rule_on_metadata_teaches_a_model_that_predicts_without_it(train, unrated, truth, new, severity):
    @ws.rule(higher="worse")
    def questionnaire(clip):
        return float(clip.metadata["handicap"])

    corpus = replace(unrated, clips=unrated.clips.assign(handicap=(truth * 3).astype(str)))
    scores = train(corpus, rules=[*ws.default_rules(), questionnaire]).predict(new, "visit").score
    assert np.corrcoef(scores, severity)[0, 1] > 0.95


def test_own_rules_join_the_built_in_ones_for_cuts_and_for_unordered_classes(train, training, new, severity):
    names = np.where(severity >= 50, "severe", "mild")
    rules, ratings = [*ws.default_rules(), noisy], training.clips.label
    by_cuts = train(training, rules=rules, cuts=[50], classes=["mild", "severe"])
    by_name = train(training.with_labels(ratings.map(lambda v: ["mild", "severe"][v >= 50], "ignore")), rules=rules)
    for model in (by_cuts, by_name):
        assert (model.predict(new, "visit").prediction == names).mean() > 0.8
        assert model.card.family_weights["own"] != 0


def test_a_model_is_a_rule_for_the_next_corpus(train, model, new, severity):
    taught = train(new.with_labels(np.full(len(new), np.nan)), rules=[model.as_rule()])
    assert np.corrcoef(taught.predict(new, "visit").score, severity)[0, 1] > 0.95
    assert taught.card.higher == "worse"


def test_a_rule_for_one_language_abstains_in_another(training):
    english = ws.rule(language="en")(lambda clip: clip.measures["hnr_db"])
    rules = [english, *ws.default_rules()]
    assert "vote_<lambda>" in ws.label(training, encoder="none", rules=rules, language="en").clips
    assert "vote_<lambda>" not in ws.label(training, encoder="none", rules=rules, language="it").clips


def test_the_rule_table_and_the_weak_labels(training, truth):
    labelling = ws.label(training, encoder="none")
    rules = labelling.rules.set_index("rule")
    assert (rules.coverage["cpps_phonated_db"], rules.coverage["f0_tremor_pct"]) == pytest.approx((1, 0.5), abs=0.05)
    assert rules.agreement["hnr_db"] < -0.8
    assert (rules.direction["hnr_db"], rules.direction["jitter_pct"]) == (-1, 1)
    assert rules.weight.sum() == pytest.approx(1)
    assert np.corrcoef(labelling.clips.weak_label, truth)[0, 1] > 0.9


def test_what_label_and_predict_write_never_comes_back_as_ratings(training, model, voices):
    for table in (ws.label(training, encoder="none", cuts=[50]).clips, model.predict(training)):
        write_table(table, voices.training.with_name("output.csv"))
        assert "label" not in table
        assert ws.read(voices.training.with_name("output.csv")).clips.label.isna().all()


def test_rules_files(tmp_path):
    path = tmp_path / "rules.py"
    path.write_text("import weakspeech as ws\n\n@ws.rule\ndef mine(clip):\n    return 1\n")
    assert [rule.name for rule in rules_in_file(path)] == ["mine"]
    for text, message in {"x = 1": "defines no rule", "\n1 / 0": "line 2", "def (": "SyntaxError"}.items():
        path.write_text(text)
        with pytest.raises(ws.InputError, match=message):
            rules_in_file(path)


def test_with_no_ratings_the_direction_of_an_own_rule_is_kept(train, unrated, new, severity):
    for higher, sign in (("better", 1), (None, -1)):
        own = ws.rule(higher=higher)(lambda clip: clip.measures["hnr_db"])
        scores: pd.Series = train(unrated, rules=[own]).predict(new, "visit").score
        assert sign * np.corrcoef(scores, severity)[0, 1] > 0.9


@pytest.mark.parametrize("vote", ["severe", 1, np.True_])
def test_a_rule_with_one_thing_to_say_teaches_by_where_it_fires(train, training, unrated, new, severity, vote):
    flag = ws.rule(lambda clip: vote if clip.measures["hnr_db"] < 9 else None)
    assert np.corrcoef(train(unrated, rules=[flag]).predict(new, "visit").score, severity)[0, 1] > 0.8
    for sign in (1, -1):
        model = train(training.with_labels(sign * training.clips.label), rules=[flag])
        assert model.card.family_weights["own"] != 0
        assert sign * np.corrcoef(model.predict(new, "visit").score, severity)[0, 1] > 0.9


def test_built_in_rules_that_taught_nothing_do_not_give_the_direction(train, unrated):
    own = ws.rule(lambda clip: clip.measures["hnr_db"])
    assert train(unrated, rules=[*ws.default_rules(), own]).card.higher is None


@pytest.mark.parametrize("settings", [{}, {"target": "voice"}, {"classes": ["dysphonic", "healthy"]}])
def test_with_no_ratings_built_in_rules_do_not_guess_which_class_is_worse(unrated, settings):
    own = ws.rule(lambda clip: "dysphonic" if clip.measures["hnr_db"] < 10 else "healthy")
    table = ws.label(unrated, encoder="none", rules=[*ws.default_rules(), own], **settings).clips
    assert list(table.weak_label) == list(table["vote_<lambda>"])


def test_a_rule_neither_writes_into_the_table_nor_ends_the_run_as_a_success(training, tmp_path, capsys):
    path = tmp_path / "rules.py"
    path.write_text("import sys, weakspeech as ws\nprint('a')\nmine = ws.rule(lambda clip: print('b') or sys.exit())")
    with pytest.raises(ws.InputError, match="row 2: SystemExit"):
        ws.label(training, encoder="none", rules=rules_in_file(path))
    assert tuple(capsys.readouterr()) == ("", "a\nb\n")


def test_a_model_named_like_built_in_rules_is_still_the_users_own(train, model, new):
    taught = train(new.with_labels(np.full(len(new), np.nan)), rules=[*ws.default_rules(), model.as_rule("voice")])
    assert list(taught.card.family_weights) == ["voice_model"]


def test_learning_names_a_clip_that_it_leaves_out_as_noise(caplog):
    noise = np.random.default_rng(0).normal(0, 0.05, 32_000) * np.linspace(0.2, 1, 32_000)
    corpus = ws.from_arrays([vowel(Voice(hnr_db=10)), vowel(Voice(hnr_db=25)), noise], 16_000)
    ws.label(corpus, encoder="none")
    assert "Left out 1 clip with no voice:\n  array 2: noise, not a voice" in caplog.text
