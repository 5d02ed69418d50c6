"""Scores that must not follow the prompt, and audio that must not get a confident score."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import weakspeech as ws
from weakspeech.estimators.prompt_effects import prompt_effects
from weakspeech.features.record import NAMES
from weakspeech.rules.renditions import rendition_distance
from weakspeech.rules.rule import Evidence
from weakspeech.synthesis import Voice, sentence, vowel


def with_measures(features, **columns):
    values = features.measures.table.assign(**columns)[list(NAMES)].to_numpy(np.float32)
    return replace(features, measures=replace(features.measures, values=values))


def word_list(template, speakers, words, seed):
    """Everyone says every word. A word moves the one telling feature twice as far as severity does."""
    random = np.random.default_rng(seed)
    severity, word_effects = random.uniform(0, 100, speakers), np.random.default_rng(0).normal(0, 60, 1000)
    speaker, word = np.repeat(np.arange(speakers), len(words)), np.tile(words, speakers)
    features = template.select(np.full(len(word), 1))
    clips = features.corpus.clips.assign(
        speaker=[f"{seed}s{at}x" for at in speaker], text=[f"word {at}" for at in word]
    )
    corpus = replace(features.corpus, clips=clips).with_labels(severity[speaker])
    measures = replace(features.measures, audio_ids=np.array([f"{at}" for at in range(len(word))], object))
    own = severity[speaker] + word_effects[word] + random.normal(0, 3, len(word))
    return replace(features, corpus=corpus, stretches=corpus, measures=measures).with_own(own[:, None], only=True)


def test_scores_follow_none_of_455_words_and_the_file_stays_small(features, tmp_path, monkeypatch):
    monkeypatch.setattr("weakspeech.pipeline.training_set.distinct_people", lambda own: own.units("speaker"))
    model = ws.train(word_list(features, 8, np.arange(455), seed=1), rules=[])
    model.save(tmp_path / "words.wss")
    assert (tmp_path / "words.wss").stat().st_size < 40_000
    assert b"word 1" not in (tmp_path / "words.wss").read_bytes()

    unseen = word_list(features, 6, np.arange(0, 455, 20), seed=2)
    table = ws.load(tmp_path / "words.wss").predict(unseen)
    assert table.groupby(unseen.corpus.clips.text).score.mean().std() < 3
    assert np.corrcoef(table.score, unseen.corpus.clips.label)[0, 1] > 0.95
    new_words = word_list(features, 6, np.arange(500, 700), seed=3)
    assert np.corrcoef(model.predict(new_words, "speaker").score, new_words.corpus.clips.label[::200])[0, 1] > 0.95


@given(st.integers(0, 1000))
def test_a_prompt_is_not_blamed_for_the_speakers_who_read_it(seed):
    random = np.random.default_rng(seed)
    visits = np.repeat(np.arange(60), 3)
    prompts = (np.tile([0, 1, 2], 60) + (visits >= 30)) % 4  # the severe half reads prompts 1 to 3
    effects = random.normal(size=4)
    values = (5.0 * (visits >= 30) + effects[prompts])[:, None]
    found = prompt_effects(values, prompts, visits, np.zeros(180, int))[:, 0]
    assert found - found.mean() == pytest.approx(effects - effects.mean(), abs=0.15)


def test_a_vowel_model_leaves_sentences_blank_and_keeps_the_worst_vowel(features, new):
    model = ws.train(features.select(features.corpus.clips.task == "vowel"))
    table, is_vowel = model.predict(new), new.clips.task == "vowel"
    assert list(table.score.notna()) == list(is_vowel)
    assert set(table.note[~is_vowel]) == {"speech, where the model has heard only held vowels"}

    guessed = model.predict(replace(new, clips=new.clips.assign(task="")))
    assert guessed.score[is_vowel].notna().all()
    assert guessed.score[~is_vowel].isna().mean() > 0.8
    assert not (guessed.reliability[~is_vowel] > 0).any()

    worst = vowel(Voice(f0_hz=95, jitter_pct=6, shimmer_pct=25, hnr_db=-4), seconds=2)
    found = model.predict(ws.from_arrays([worst], 16000))
    assert found.score[0] > table.score.quantile(0.9)
    assert found.upper[0] - found.lower[0] > (table.upper - table.lower).median()


def test_a_melody_and_noise_are_blank_and_clipping_is_noted(model, new):
    time = np.arange(6400) / 16000
    notes = [220 * 2 ** (step / 12) for step in (0, 4, 7, 12, 7, 4, 5, 2)]
    melody = np.concatenate(
        [np.hanning(6400) ** 0.2 * sum(np.sin(2 * np.pi * k * hz * time) / k for k in (1, 2, 3)) for hz in notes]
    )
    noise = np.random.default_rng(0).normal(0, 0.05, 48000) * np.linspace(0.3, 1, 48000)
    speech = soundfile.read(new.files[1])[0]
    table = model.predict(ws.from_arrays([0.1 * melody, noise, (40 * speech).clip(-1, 1), speech], 16000))
    assert list(table.score.isna()) == [True, True, False, False]
    assert list(table.note[:2]) == ["a melody, not speech", "noise, not a voice"]
    assert ("heavily clipped" in table.note[2], table.reliability[2], table.note[3]) == (True, 0, "")


def test_another_language_is_noted_on_a_speakers_evidence(model, new_features):
    is_first = (new_features.stretches.clips.speaker == "s01").to_numpy()
    foreign = with_measures(new_features, language_log_odds=np.where(is_first, -2.5, -1))
    assert list(model.predict(foreign, "speaker").note.str.contains("another language")) == [True] + [False] * 11
    assert (
        not model.predict(foreign).note.str.contains("another language").any()
    )  # one clip of these could be an accent


def test_a_rendition_is_compared_with_other_speakers_alone(features):
    speakers, prompts = list("aabcd" * 2), ["Seven"] * 2 + ["7"] * 3 + ["other"] * 4 + ["rare"]
    corpus = replace(
        features.stretches.select(range(10)),
        clips=features.stretches.clips.head(10).assign(speaker=speakers, text=prompts),
    )
    embedding = np.array([[4.0], [4], [1], [0], [-1], *[[0]] * 5], np.float16)
    found = rendition_distance(Evidence(corpus, features.measures.table.head(10), "en", embedding, np.arange(10)))
    assert np.exp(found[:5]) * embedding[:5].astype(float).var() == pytest.approx([16, 16, 0, 16 / 9, 64 / 9], abs=0.01)
    assert np.isnan(found[5:]).all()


def test_motor_ranks_unsteady_slow_speakers_with_no_rating():
    levels = np.linspace(0, 1, 12)
    arrays = []
    for seed, level in enumerate(levels):
        voice = Voice(f0_hz=110 + 7 * (seed * 5 % 12), f0_tremor_pct=4 * level)
        arrays += [vowel(voice, seconds=2, seed=seed), sentence(voice, syllables=6, rate_hz=5 - 2.5 * level, seed=seed)]
    corpus = ws.from_arrays(arrays, 16000, speaker=np.repeat(range(12), 2), task=["vowel", "sentence"] * 12)
    model = ws.train(corpus, target="motor", encoder="none")
    assert np.corrcoef(model.predict(corpus, "speaker").score, levels)[0, 1] > 0.8
    assert (model.card.higher, model.card.dimensions[0].name) == ("worse", "motor")


def test_a_task_that_everyone_did_once_beside_many_words_is_heard(features):
    is_vowel = (features.corpus.clips.task == "vowel").to_numpy()
    few_vowels = features.select([*np.flatnonzero(is_vowel)[:12:2], *np.tile(np.flatnonzero(~is_vowel), 3)])
    assert ws.train(few_vowels).predict(features.select(is_vowel)).score.notna().all()
