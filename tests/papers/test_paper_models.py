"""The two papers' classifiers, from a corpus to predictions."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

import weakspeech as ws
from weakspeech.corpus.ratings.scale import Scale
from weakspeech.features.cepstra import stored_cepstra
from weakspeech.features.extract import clip_jobs
from weakspeech.features.mel_cepstrum import mel_cepstrum
from weakspeech.pipeline import training_set
from weakspeech.pipeline.papers import cnn as predictor
from weakspeech.pipeline.papers.class_estimates import class_estimates
from weakspeech.pipeline.papers.class_weights import class_weights
from weakspeech.pipeline.ratings import dimension_ratings

KINDS = ("cnn", "reliability")


def weights_of(corpus, **options):
    config = ws.Config(model="reliability", **options)
    training = training_set.prepare(ws.extract_features(corpus, encoder="none"), config)
    (ratings,) = dimension_ratings(corpus, training.features.clip, config)
    return class_weights(training, ratings, "worse", config)


@pytest.fixture(scope="module")
def training(corpus):
    """24 speakers, of whom 8 are rated."""
    speakers = corpus.units("speaker")
    return corpus.with_labels(corpus.clips.label.where(speakers < 8)).select(speakers < 24)


@pytest.fixture(scope="module")
def unseen(corpus):
    return corpus.select(corpus.units("speaker") >= 24)


@pytest.fixture(scope="module", params=KINDS)
def model(request, training):
    return ws.train(training, model=request.param, cuts=[50], classes=["mild", "severe"], encoder="none")


@pytest.fixture
def briefly(monkeypatch):
    monkeypatch.setattr(predictor, "MOST_STEPS", 64)


def as_classes(corpus, cuts, names):
    return corpus.with_labels(
        np.array([*names, np.nan], object)[Scale("numeric", names, cuts).classify(corpus.clips.label)]
    )


def test_eight_ratings_give_a_model_that_works_on_unseen_speakers(model, unseen):
    found, ratings = model.predict(unseen, "speaker"), unseen.clips.groupby("speaker").label.first().to_numpy()
    assert np.corrcoef(found.score, ratings)[0, 1] > {"cnn": 0.5, "reliability": 0.75}[model.card.kind]
    assert ((found.prediction == "severe") == (ratings >= 50)).mean() > max(
        (ratings >= 50).mean(), (ratings < 50).mean()
    )
    assert ((found.prediction == "severe") == (found.p_severe > 0.5)).all()
    assert found.reliability.between(0, 1).all() and found.lower.isna().all()


def test_the_file_predicts_the_same_and_no_clip_depends_on_another(model, unseen, tmp_path):
    model.save(tmp_path / "model.wss")
    loaded, some = ws.load(tmp_path / "model.wss"), unseen.select(range(8))
    together = model.predict(some)
    pd.testing.assert_frame_equal(loaded.predict(some), together)
    assert loaded.predict(some.select([5])).p_severe[0] == pytest.approx(together.p_severe[5], abs=1e-5)
    assert loaded.predict(some, "speaker").p_severe[1] == pytest.approx(together.p_severe[4:].mean(), abs=1e-5)
    assert model.card.kind in str(loaded) and loaded.card.encoder is None


def test_level_and_added_silence_change_little_and_silence_keeps_a_blank_row(model, unseen, tmp_path):
    samples, rate = soundfile.read(unseen.files[0])
    for name, sound in {"a": samples, "b": np.pad(samples / 8, rate), "c": 0 * samples}.items():
        soundfile.write(tmp_path / f"{name}.wav", sound, rate, "FLOAT")
    found = model.predict(ws.read(tmp_path))
    assert found.p_severe[1] == pytest.approx(found.p_severe[0], abs=0.01)
    assert found.note[2] == "silent" and pd.isna(found.prediction[2])


@pytest.mark.parametrize("kind", KINDS)
def test_numbers_without_cuts_are_refused_before_any_measuring(kind, training, monkeypatch):
    monkeypatch.setattr(training_set, "extract_features", None)
    with pytest.raises(ws.InputError, match=f'`model="{kind}"` can only learn classes.*`cuts='):
        ws.train(training, model=kind)
    with pytest.raises(ws.InputError, match="rules that vote for two or more classes"):
        ws.train(training.with_labels(np.full(len(training), np.nan)), model=kind, target="voice")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ordered", [True, False])
def test_three_classes(kind, ordered, training, unseen, briefly):
    names = ("low", "mid", "top")
    classes = names if ordered else ()
    if kind == "cnn":  # it is hardly trained here, so a few clips show as much
        training, unseen = training.select(range(48)), unseen.select(range(4))
    found = ws.train(as_classes(training, (35, 65), names), model=kind, classes=classes, encoder="none").predict(unseen)
    assert found[["p_low", "p_mid", "p_top"]].sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-5)
    assert ("score" in found) == ordered
    if kind == "reliability":
        assert (found.prediction == as_classes(unseen, (35, 65), names).clips.label).mean() > 0.5


def test_rules_alone_teach_the_classes_that_they_name(training, unseen):
    @ws.rule
    def hoarse(clip):
        return "hoarse" if clip.measures["hnr_db"] < 13 else "clear"

    unrated = training.with_labels(np.full(len(training), np.nan))
    found = ws.train(unrated, model="reliability", rules=[hoarse], encoder="none").predict(unseen)
    assert np.corrcoef(found.p_hoarse, unseen.clips.label)[0, 1] > 0.6
    assert "unvalidated" in found.note[0]


def test_weak_labels_supply_a_class_that_no_rating_has(training, unseen):
    mild = training.with_labels(training.clips.label.where(training.clips.label < 60))
    found = ws.train(mild, model="reliability", cuts=[60], encoder="none").predict(unseen)
    severe = unseen.clips.label >= 60
    assert found["p_60 and over"][severe].mean() > 1.5 * found["p_60 and over"][~severe].mean()


@pytest.mark.parametrize("kind", KINDS)
def test_ratings_on_one_side_of_the_cut_give_a_model_that_says_it_does_not_know(kind, training, unseen, briefly):
    found = ws.train(training, model=kind, cuts=[99], alpha=0).predict(unseen.select(range(8)))
    assert (found.prediction == "under 99").all() and found.note.str.contains("does not know").all()


def test_alpha_zero_is_the_rated_clips_alone_and_needs_no_encoder(training, unseen):
    rated = training.select(training.clips.label.notna().to_numpy())
    first, second = (
        ws.train(own, model="reliability", cuts=[50], alpha=0, encoder="absent") for own in (training, rated)
    )
    pd.testing.assert_frame_equal(first.predict(unseen), second.predict(unseen))


def test_a_rating_counts_once_however_many_clips_it_covers(training, unseen):
    repeated = training.select([*range(len(training)), *[0, 1, 2, 3] * 9])
    labels = weights_of(repeated, cuts=[50])
    assert np.bincount(repeated.units("speaker"), labels.trusted.sum(axis=1))[:8] == pytest.approx(1)
    assert labels.weak.sum() == pytest.approx(8) and not (labels.weak * labels.trusted).any()
    once, often = (ws.train(own, model="reliability", cuts=[50], alpha=0) for own in (training, repeated))
    assert often.predict(unseen).score.to_numpy() == pytest.approx(once.predict(unseen).score, abs=0.5)


def test_a_long_clip_counts_no_more_than_a_short_one():
    utterances, targets = predictor._by_chunk(
        [np.zeros((frames, 40)) for frames in (100, 200, 300)], np.eye(3, 2)[[0, 2, 1]]
    )
    assert [len(own) for own in utterances] == [100, 300]
    assert targets == pytest.approx(np.array([[2, 0], [0, 2 / 3]]))


def test_named_classes_weigh_equally_and_cuts_only_if_balanced(training):
    def totals(corpus, **settings):
        return weights_of(corpus, alpha=0, **settings).trusted.sum(axis=0)

    above = (training.clips.label >= 80).sum() / 4
    assert above < 4 and totals(training, cuts=[80]) == pytest.approx([8 - above, above])
    assert totals(training, cuts=[80], balanced=True) == pytest.approx([4, 4])
    assert totals(as_classes(training, (80,), ("a", "b"))) == pytest.approx([4, 4])


def test_the_seed_decides_the_network_and_a_missing_device_is_named(training, briefly):
    def trained(**settings):
        model = ws.train(training.select([0, 4, 8]), model="cnn", cuts=[50], **settings)
        return model.predictor.weights["conv1.weight"]

    first, again, other = (trained(seed=seed) for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()
    with pytest.raises(ws.InputError, match="finds no device"):
        trained(compute=ws.Compute(device="mps" if torch.cuda.is_available() else "cuda"))


def test_stored_cepstra_keep_the_clips_order_on_several_workers(corpus):
    some = corpus.select([5, 0, 3, 0, 9])
    for file, cepstra in zip(some.files, stored_cepstra(clip_jobs(some), ws.Compute(3), as_recorded=True), strict=True):
        assert (cepstra == mel_cepstrum(soundfile.read(file, dtype="float32")[0])).all()


def test_the_score_by_hand():
    found = class_estimates(np.array([[0.8, 0.2], [0.8, 0.2], [0, 1]]), np.array([0, 0, 1]), (0, 40, 100))
    assert found.score == pytest.approx([25, 70]) and found.reliability == pytest.approx([0.6, 1])


@given(st.lists(st.integers(0, 9), min_size=2, max_size=5).filter(any))
def test_half_the_probability_lies_on_each_side_of_the_score(counts):
    chances, edges = np.array([counts]) / sum(counts), tuple(np.arange(len(counts) + 1.0) ** 2)
    score = class_estimates(chances, np.array([0]), edges).score
    assert np.interp(score, edges, [0, *chances.cumsum()]) == pytest.approx(0.5)
