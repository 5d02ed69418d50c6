"""`from_model`, and the ready models."""

import numpy as np
import pandas as pd
import pytest

import weakspeech as ws
from weakspeech.pipeline.adapted.fit import matching_dimensions


@pytest.fixture(scope="module")
def base(features, training, truth):
    return ws.train(features.with_corpus(training.with_labels(truth)), scale=(0, 100))


def with_ratings(features, values, visits):
    units = features.corpus.units("visit")
    return features.with_corpus(features.corpus.with_labels(np.where(np.isin(units, visits), values[units], np.nan)))


def error(model, features, truth):
    return np.abs(model.predict(features, "visit").score - truth).mean()


FIVE = [0, 4, 8, 12, 16]


@pytest.mark.parametrize(
    ("slope", "offset", "options"),
    [(1, 0, {}), (0.8, 20, {}), (0.03, 0, {"scale": (0, 3)}), (0.03, 0, {}), (-0.1, 10, {})],
    ids=["the same", "harsher", "0 to 3", "0 to 3, unstated", "reversed"],
)
def test_five_ratings_carry_a_model_over_to_a_local_scale(base, new_features, severity, slope, offset, options):
    local = slope * severity + offset
    model = ws.train(with_ratings(new_features, local, FIVE), from_model=base, **options)
    assert error(model, new_features, local) / abs(slope) < 1.25 * error(base, new_features, severity)
    assert model.card.higher == ("worse" if slope > 0 else "better")
    table = model.predict(new_features, "visit")
    assert ((table.lower <= local) & (local <= table.upper)).mean() >= 0.85


def test_many_ratings_overrule_a_model_of_something_else(base, features, training, new_features):
    def pitch(own):
        return own.measures.table.f0_hz.groupby(own.units("speaker")).transform("mean").to_numpy(float)

    local = features.with_corpus(training.with_labels(pitch(features)))
    adapted, alone = (ws.train(local, from_model=own).predict(new_features).score for own in (base, None))
    assert np.abs(adapted - pitch(new_features)).mean() < 1.1 * np.abs(alone - pitch(new_features)).mean()


def test_an_adapted_model_is_saved_whole_and_can_be_adapted_again(base, new_features, severity, tmp_path):
    base.save(tmp_path / "base.wss")
    once = ws.train(with_ratings(new_features, severity / 10, FIVE), from_model=tmp_path / "base.wss", scale=(0, 10))
    once.save(tmp_path / "once.wss")
    (tmp_path / "base.wss").unlink()
    loaded = ws.load(tmp_path / "once.wss")
    pd.testing.assert_frame_equal(loaded.predict(new_features, "visit"), once.predict(new_features, "visit"))
    assert "From:      a model of 30 speakers" in str(loaded)

    twice = ws.train(with_ratings(new_features, severity, [2, 6, 10, 14]), from_model=loaded, scale=(0, 100))
    assert error(twice, new_features, severity) < 1.25 * error(base, new_features, severity)


def test_ordered_classes_adapt_too(base, new_features, severity):
    names = ["mild", "moderate", "severe"]
    classes = np.array(names, object)[np.digitize(severity, [33, 67])]
    model = ws.train(with_ratings(new_features, classes, range(0, 24, 3)), from_model=base, classes=names)
    assert (model.predict(new_features, "visit").prediction == classes).mean() >= 0.7


def test_suggest_spans_the_models_scores_and_does_not_give_them_away(base, new_features, severity):
    unrated = new_features.with_corpus(new_features.corpus.keep_ratings([]))
    sheet = ws.suggest(unrated, 4, "visit", from_model=base)
    assert not sheet.reason.str.contains("mild|middle|severe").any()
    chosen = base.predict(new_features, "visit").merge(sheet[["speaker", "visit"]]).score
    assert np.ptp(chosen) > 0.6 * np.ptp(severity)


def test_what_cannot_be_adapted_is_refused(base, new):
    with pytest.raises(ws.InputError, match="no ratings to adapt"):
        ws.train(new.keep_ratings([]), from_model=base)
    with pytest.raises(ws.InputError, match="ordered classes"):
        ws.train(new.with_labels(new.clips.sex), from_model=base)
    with pytest.raises(ws.InputError, match='use the encoder "none"'):
        ws.train(new, from_model=base, encoder="openai/whisper-tiny")
    with pytest.raises(ws.InputError, match="The ready models are voice and pronunciation"):
        ws.train(new, from_model="voices")


@pytest.mark.parametrize(
    "names",
    [["Grade", "Roughness", "Breathiness", "Asthenia", "Strain"], list("GRBAS"), [f"GRBAS {x}" for x in "GRBAS"]],
)
def test_grbas_ratings_adapt_their_counterparts_in_cape_v(names):
    assert matching_dimensions(ws.load("voice").card, names) == [0, 1, 2, None, 3]
