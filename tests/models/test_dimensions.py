"""One model of several dimensions, on voices whose roughness and slowness the generator varies apart."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import weakspeech as ws
from weakspeech.synthesis import Voice, sentence, vowel

NAMES = ["severity", "breathiness", "fluency"]


def cohort(speakers, seed):
    random = np.random.default_rng(seed)
    common = random.uniform(0.15, 0.85, speakers)
    breathy, slow = common + random.uniform(-0.25, 0.25, (2, speakers))
    arrays = []
    for number in range(speakers):
        voice = Voice(f0_hz=random.uniform(110, 200), hnr_db=26 - 20 * breathy[number])
        arrays.append(vowel(voice, seconds=1, seed=seed + number))
        arrays.append(sentence(voice, syllables=6, rate_hz=5.5 - 3 * slow[number], seed=seed + number))
    names = np.repeat([f"s{number}" for number in range(speakers)], 2)
    corpus = ws.from_arrays(arrays, 16000, speaker=names, task=["vowel", "sentence"] * speakers)
    truth = pd.DataFrame({"severity": 50 * (breathy + slow), "breathiness": 100 * breathy, "fluency": 10 - 8 * slow})
    return ws.extract_features(corpus, encoder="none"), truth


@pytest.fixture(scope="module")
def known():
    return cohort(30, seed=0)


@pytest.fixture(scope="module")
def unseen():
    return cohort(20, seed=100)


def rated(features, ratings):
    sheet = ratings.assign(speaker=[f"s{number}" for number in ratings.index]).melt("speaker", var_name="dimension")
    clips = features.corpus.clips[["speaker"]].join(
        sheet.pivot(index="speaker", columns="dimension").value, on="speaker"
    )
    corpus = features.corpus.with_labels(clips[list(ratings)])
    return features.with_corpus(replace(corpus, rated_per="speaker"))


def scores_of(model, features):
    table = model.predict(features, "speaker")
    return table.pivot(index="speaker", columns="dimension", values="score").loc[table.speaker.unique()].reset_index()


@pytest.fixture(scope="module")
def model(known):
    return ws.train(rated(*known))


def test_it_tells_the_dimensions_apart_each_on_its_own_scale(model, unseen):
    features, truth = unseen
    scores = scores_of(model, features)
    assert scores[NAMES].corrwith(truth).min() > 0.9
    assert ((scores[NAMES] - truth).abs().mean() / truth.std()).max() < 0.4
    contrast = lambda table: table.breathiness / 100 + table.fluency / 8  # noqa: E731
    assert contrast(scores).corr(contrast(truth)) > 0.75
    assert [own.higher for own in model.card.dimensions] == ["worse", "worse", "better"]


def test_each_unit_has_a_row_for_each_dimension_and_the_file_keeps_their_names(model, unseen, tmp_path):
    model.save(tmp_path / "model.wss")
    table = ws.load(tmp_path / "model.wss").predict(unseen[0], "speaker")
    assert list(table) == ["speaker", "dimension", "score", "lower", "upper", "reliability", "note"]
    assert list(table.dimension) == NAMES * 20
    pd.testing.assert_frame_equal(table, model.predict(unseen[0], "speaker"))
    assert all(f"Dimension: {name}" in str(model) for name in NAMES)


def test_speakers_rated_only_for_severity_help_another_dimension(known, unseen):
    features, truth = known
    gains = []
    for first in range(0, 24, 4):
        few = truth.breathiness.where(truth.index.isin(range(first, first + 4)))
        alone = ws.train(rated(features, few.to_frame()), alpha=0).predict(unseen[0], "speaker").score
        helped = scores_of(ws.train(rated(features, truth[["severity"]].assign(breathiness=few)), alpha=0), unseen[0])
        gains.append([(own - unseen[1].breathiness).abs().mean() for own in (alone, helped.breathiness)])
    alone, helped = np.mean(gains, axis=0)
    assert helped < 0.8 * alone


def test_dimensions_rated_on_different_speakers_are_each_learned(known, unseen):
    features, truth = known
    is_even = truth.index % 2 == 0
    apart = pd.DataFrame({"breathiness": truth.breathiness.where(is_even), "fluency": truth.fluency.where(~is_even)})
    assert scores_of(ws.train(rated(features, apart)), unseen[0])[list(apart)].corrwith(unseen[1]).min() > 0.8


def test_a_dimension_on_which_everyone_gets_0_is_left_out(known, caplog):
    model = ws.train(rated(known[0], known[1].assign(asthenia=0.0)))
    assert [own.name for own in model.card.dimensions] == NAMES
    assert 'leaves out "asthenia"' in caplog.text


def test_label_and_suggest_follow(known):
    features = rated(known[0], known[1].head(10))
    labelling = ws.label(features)
    assert list(labelling.clips.dimension) == NAMES * 60
    weak = labelling.clips.pivot_table("weak_label", "speaker", "dimension", sort=False)
    assert weak.reset_index()[NAMES].corrwith(known[1]).min() > 0.7
    assert set(labelling.rules.dimension) == set(NAMES)

    sheet = ws.suggest(features, 3)
    assert (len(sheet), list(sheet)[-3:]) == (3, NAMES)
    assert not set(sheet.speaker) & {f"s{number}" for number in range(10)}


def test_a_dimension_that_only_an_unusable_clip_varies_is_left_out(known):
    features = rated(known[0], known[1].assign(pitch=[5.0] + [0.0] * 29))
    features = features.with_corpus(replace(features.corpus, rejected=np.arange(60) < 2))
    assert [own.name for own in ws.train(features).card.dimensions] == NAMES


def test_a_rule_may_name_the_classes_of_any_dimension(known):
    grade = np.where(known[1].breathiness > 50, "breathy", "clear")
    features = rated(known[0], known[1][["severity"]])
    features = features.with_corpus(features.corpus.with_labels(features.corpus.labels.assign(grade=grade.repeat(2))))
    noisy = ws.rule(lambda clip: "breathy" if clip.measures["hnr_db"] < 14 else "clear")
    assert ws.train(features, rules=[noisy]).card.dimensions[1].family_weights["own"] > 0
    assert set(ws.label(features, rules=[noisy]).clips.weak_label) == {"breathy", "clear"}
    assert len(ws.suggest(known[0], 2, "speaker", rules=[noisy])) == 2
