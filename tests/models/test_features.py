"""`Features` in place of a corpus, the user's own features, and the frozen configuration."""

import inspect
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest

import weakspeech as ws
from weakspeech.features import features as features_module
from weakspeech.synthesis.source_filter import Voice
from weakspeech.synthesis.visit import visit


def r(table, truth):
    return np.corrcoef(table.score, truth)[0, 1]


def test_features_give_the_corpus_s_result_with_no_more_measuring(features, new_features, model, new, monkeypatch):
    expected = model.predict(new)
    monkeypatch.setattr(features_module, "measure_corpus", None)
    again = ws.train(features, cuts=[50], classes=["low", "high"])
    pd.testing.assert_frame_equal(again.predict(new_features), expected)
    assert len(ws.suggest(features, 2)) == 2
    assert len(ws.label(features).clips) == len(features)


def test_other_ratings_can_ride_on_the_same_features(features, training, new, new_features, severity):
    turned = features.with_corpus(training.with_labels(100 - training.clips.label))
    assert r(ws.train(turned).predict(new_features, "visit"), severity) < -0.95
    with pytest.raises(ws.InputError, match="not of the clips"):
        features.with_corpus(new)


def test_features_refuse_an_option_that_would_change_them(features):
    with pytest.raises(ws.InputError, match='use the encoder "none"'):
        ws.train(features, encoder="openai/whisper-tiny")


def test_a_whole_visit_is_one_row_of_several_stretches(model):
    visits = [visit(Voice(f0_hz=110, hnr_db=hnr_db), sentences=2).samples for hnr_db in (25, 6)]
    features = ws.extract_features(ws.from_arrays([*visits, np.zeros(16000)], 16000), encoder="none")
    assert list(features.kinds[features.clip == 0]) == ["vowel", "vowel", "speech", "speech", "repetition"]
    assert list(features.select([2, 1, 1]).clip) == [1] * 5 + [2] * 5

    table = model.predict(features)
    assert table.score[1] > table.score[0] + 10
    assert "of another voice" in table.note[0]
    assert "syllable repetition, where the model has heard only" in table.note[0]
    assert table.note[2] == "silent"


def test_the_embedding_is_an_array_with_a_row_for_every_clip(new):
    samples = [np.zeros(16000), visit(Voice(f0_hz=110), clinician=None, sentences=1).samples]
    features = ws.extract_features(ws.from_arrays(samples, 16000), encoder="openai/whisper-tiny", language="en")
    assert np.isnan(features.embedding[0]).all()
    assert features.embedding[1] == pytest.approx(features.measures.embedding.astype(float).mean(axis=0), abs=1e-4)


@pytest.mark.parametrize("only", [False, True])
def test_own_features_teach_what_ours_cannot_hear(features, training, new_features, tmp_path, only):
    random = np.random.default_rng(0)

    def secret(corpus):
        values = random.normal(50, 20, 30)[corpus.units("speaker")]
        return values, pd.DataFrame({"other": random.normal(size=len(values)), "telling": values / 7})

    (labels, table), (truth, new_table) = secret(training), secret(new_features.corpus)
    ws.train(features.with_corpus(training.with_labels(labels)).with_own(table, only=only)).save(tmp_path / "own.wss")
    model = ws.load(tmp_path / "own.wss")
    assert r(model.predict(new_features.with_own(new_table[["telling", "other"]])), truth) > 0.9
    with pytest.raises(ws.InputError, match='these are missing: "other", "telling"'):
        model.predict(new_features)


@pytest.mark.parametrize(("table", "message"), [(np.ones((3, 2)), "3 rows"), ({"name": ["a"] * 120}, "not numbers")])
def test_own_features_that_do_not_fit_are_refused(features, table, message):
    with pytest.raises(ws.InputError, match=message):
        features.with_own(table)


def test_every_option_has_its_name_in_the_signature_and_a_slip_is_named(features):
    for function in (ws.train, ws.label, ws.suggest, ws.evaluate, ws.review):
        parameters = inspect.signature(function).parameters
        assert "alpha" in parameters
        assert all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values())
    with pytest.raises(ws.InputError, match=r'no option "aplha" \(nearest: "alpha"\)'):
        ws.train(features, aplha=1)
    with pytest.raises(FrozenInstanceError):
        ws.Config().alpha = 1


def test_an_ablation_needs_only_other_priors(features, new_features):
    usual, ablated = (ws.train(features, priors=own) for own in (ws.Priors(), ws.Priors(link_prior=(1e9,) * 3)))
    assert ablated.predictor.readouts[0].calibration.link == pytest.approx([0, 1, 0], abs=1e-6)
    assert usual.predictor.readouts[0].calibration.link != pytest.approx([0, 1, 0], abs=1e-3)
