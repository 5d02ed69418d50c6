from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch

import weakspeech as ws
from weakspeech.features.encoders import loading
from weakspeech.features.encoders.source import find_encoder

TINY = "openai/whisper-tiny"
ESTIMATES = ["score", "lower", "upper", "prediction", "p_low", "p_high", "reliability", "note"]


def with_prompts(corpus):
    return replace(corpus, clips=corpus.clips.assign(text=np.where(corpus.clips.task == "sentence", "Ba da ga", "")))


@pytest.fixture(scope="module")
def listening(training):
    return ws.train(with_prompts(training), encoder=TINY, language="en")


def rewritten(corpus, folder, change):
    paths = [str(folder / f"{index}.wav") for index in range(len(corpus))]
    for path, file in zip(paths, corpus.files, strict=True):
        soundfile.write(path, change(soundfile.read(file)[0]), 16000, "FLOAT")
    return ws.read(corpus.clips[["speaker", "visit", "task", "text"]].assign(path=paths))


def test_columns_and_order(model, new):
    shuffled = new.select(np.random.default_rng(0).permutation(len(new)))
    clips, speakers = model.predict(shuffled), model.predict(shuffled, "speaker")
    assert list(clips) == ["path", "speaker", "visit", "task", "site", "sex", *ESTIMATES]
    assert list(clips.path) == list(shuffled.clips.path)
    assert list(speakers) == ["speaker", "site", "sex", *ESTIMATES]
    assert list(speakers.speaker) == list(shuffled.clips.speaker.unique())


def test_a_clip_does_not_depend_on_the_others(listening, new, empty_cache):
    some = with_prompts(new).select(range(20))
    together = listening.predict(some)
    ws.clear_cache()
    alone = [listening.predict(some.select([clip])).score[0] for clip in range(4)]
    assert alone == pytest.approx(list(together.score[:4]), abs=0.01)


def test_a_model_trained_with_prompts_and_tasks_works_without(listening, new, severity):
    full = listening.predict(with_prompts(new), "visit").score
    bare = listening.predict(replace(new, clips=new.clips.assign(task="")), "visit").score
    assert np.corrcoef(full, severity)[0, 1] > 0.93
    assert np.abs(full - bare).mean() < 2


@pytest.mark.parametrize(
    "change",
    [lambda x: x / 4, lambda x: x * 9, lambda x: x + 0.2, lambda x: np.pad(x, (7_000, 9_000))],
    ids=["quieter", "over full scale", "offset", "silence added"],
)
def test_the_recording_moves_a_score_by_under_a_twentieth_of_a_deviation(listening, new, tmp_path, change):
    some = with_prompts(new).select(range(24))
    moved = listening.predict(rewritten(some, tmp_path, change), "visit").score - listening.predict(some, "visit").score
    assert moved.abs().mean() < 0.05 * new.clips.label.std()


def test_reduced_precision_serves_a_model_from_another_machine(listening, new, empty_cache, monkeypatch):
    scores = []
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(loading, "matrix_type", lambda device, dtype=dtype: dtype)
        loading._load.cache_clear()
        ws.clear_cache()
        scores.append(listening.predict(with_prompts(new).select(range(16))).score)
    loading._load.cache_clear()
    assert 0 < np.abs(scores[0] - scores[1]).max() < 0.02 * new.clips.label.std()


def test_audio_of_another_kind_is_never_trusted(listening, new, tmp_path):
    some = new.select(range(4))
    siren = lambda x: 0.3 * np.sin(2 * np.pi * np.cumsum(np.linspace(900, 3000, len(x))) / 16000)  # noqa: E731
    strange = listening.predict(rewritten(some, tmp_path, siren))
    assert strange.reliability.fillna(0).max() < 0.3 < 0.5 < listening.predict(with_prompts(some)).reliability.min()
    assert strange.note.str.contains("unlike the training audio|not a voice").all()


@pytest.mark.parametrize("hertz", [0, 50, 220])
def test_hiss_hum_and_tones_get_no_score(model, new, tmp_path, hertz):
    def machine(samples):
        hiss = np.random.default_rng(0).normal(0, 0.01, 32000)
        return hiss + 0.1 * np.sin(2 * np.pi * hertz * np.arange(32000) / 16000)

    found = model.predict(rewritten(new.select(range(1)), tmp_path, machine))
    assert found[ESTIMATES[:-1]].isna().all(axis=None)
    assert found.note[0].endswith("not a voice")


def test_unusable_clips_keep_blank_rows(model, new, tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(16000), 16000)
    paths = [str(tmp_path / "silence.wav"), new.files[0], str(tmp_path / "gone.wav")]
    corpus = ws.read(pd.DataFrame({"path": paths, "speaker": ["a", "b", "b"]}))
    clips, speakers = model.predict(corpus), model.predict(corpus, "speaker")
    assert list(clips.note) == ["silent", "", "file not found"]
    assert clips.loc[[0, 2], ESTIMATES[:-1]].isna().all(axis=None)
    assert speakers.score[1] == clips.score[1]
    assert speakers.note[1] == "1 of 2 clips unusable: file not found"
    assert list(model.predict(corpus.select([0]))) == list(clips)


def test_speakers_are_not_guessed(model, new):
    with pytest.raises(ws.InputError, match="has no speaker"):
        model.predict(ws.read(*new.files[:2]), "speaker")


def test_an_encoder_in_a_folder_must_be_the_same_one(listening, training, new, tmp_path):
    folder, some = tmp_path / "clinic-copy", new.select(range(4))
    folder.mkdir()
    for file in find_encoder(TINY).folder.iterdir():
        (folder / file.name).symlink_to(file)
    listening.save(tmp_path / "hub.wss")
    pd.testing.assert_frame_equal(
        ws.load(tmp_path / "hub.wss", encoder=str(folder)).predict(some), listening.predict(some)
    )
    with pytest.raises(ws.InputError, match="not the encoder that this model was trained with"):
        ws.load(tmp_path / "hub.wss", encoder="openai/whisper-base").predict(some)

    ws.train(with_prompts(training), encoder=str(folder), language="en").save(tmp_path / "folder.wss")
    assert str(tmp_path).encode() not in (tmp_path / "folder.wss").read_bytes()
    with pytest.raises(ws.InputError, match=r'"clinic-copy"\. Name it with `encoder=`'):
        ws.load(tmp_path / "folder.wss").predict(some)


def test_the_users_columns_survive_under_another_name_where_ours_need_theirs(model, new):
    corpus = ws.read(pd.DataFrame({"path": new.files[:6], "note": "had a cold", "input_note": "x", "score": "7"}))
    predictions = model.predict(corpus)
    assert list(predictions) == ["path", "input_input_note", "input_note", "input_score", *ESTIMATES]
    for table in (predictions, ws.label(corpus, encoder="none").clips, ws.measure(corpus, encoder="none")):
        assert set(table.input_input_note) == {"had a cold"}
