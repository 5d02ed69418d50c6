from itertools import islice

import numpy as np
import pandas as pd
import pytest
import soundfile

import weakspeech as ws
from weakspeech.corpus.tables.writing import write_table
from weakspeech.pipeline.suggest import UnitRanker


def test_each_choice_is_the_one_that_leaves_least_variance(training):
    ranker = UnitRanker(ws.extract_features(training, encoder="none"), "speaker", ws.Config())
    features, chosen = ranker.inputs.astype(float), sorted(ranker.rated)

    def variance_left(units):
        precision = (
            np.eye(features.shape[1]) + features[units].T @ features[units] / ws.Priors().choosing_noise_variance
        )
        return np.trace(features @ np.linalg.solve(precision, features.T))

    for unit, _ in islice(ranker.ranked(), 6):
        assert unit == min(set(range(30)) - set(chosen), key=lambda other: variance_left([*chosen, other]))
        chosen.append(unit)


def test_with_no_labels_the_first_few_span_the_range(training, truth):
    sheet = ws.suggest(training.with_labels(np.full(len(training), np.nan)), 4, "speaker", encoder="none")
    chosen = truth.groupby(training.clips.speaker).first()[sheet.speaker]
    assert chosen.min() < 30
    assert chosen.max() > 70


@pytest.mark.parametrize("per", ["clip", "visit", "speaker"])
def test_the_sheet_comes_back_as_ratings(new, voices, tmp_path, per):
    manifest = voices.new.with_name(f"unrated-{per}.csv")
    write_table(new.clips[list(new.given)].assign(label=""), manifest)
    sheet = ws.suggest(ws.read(manifest), 5, per, encoder="none")
    assert (len(sheet), set(sheet.label)) == (5, {""})
    assert set(sheet.path) <= set(new.clips.path)
    write_table(sheet.assign(label=[10, 20, 30, 40, 50]), tmp_path / "filled.csv")
    rated = ws.read(manifest, ratings=tmp_path / "filled.csv")
    assert rated.rated_per == per
    assert rated.clips.label.count() == 5 * {"clip": 1, "visit": 4, "speaker": 8}[per]
    assert not set(ws.suggest(rated, 5, encoder="none").path) & set(sheet.path)


def test_unusable_audio_is_never_offered_and_copies_come_last(new, tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(16000), 16000)
    (tmp_path / "copy.wav").symlink_to(new.files[0])
    corpus = ws.read(pd.DataFrame({"path": [*map(str, sorted(tmp_path.glob("*.wav"))), *new.files[:9]]}))
    paths = list(ws.suggest(corpus, 10, encoder="none").path)
    assert str(tmp_path / "silence.wav") not in paths
    assert paths[-1] in (str(tmp_path / "copy.wav"), new.files[0])
    with pytest.raises(ws.InputError, match="10 unrated clips"):
        ws.suggest(corpus, 11, encoder="none")


def test_a_speakers_row_finds_them_in_a_file_that_others_share(new, tmp_path):
    clips = pd.DataFrame({"path": new.files[0], "start": [0, 0.5, 1], "end": [0.5, 1, 1.5], "speaker": list("aba")})
    write_table(
        ws.suggest(ws.read(clips), 2, "speaker", encoder="none").eval("label = speaker"), tmp_path / "filled.csv"
    )
    assert list(ws.read(clips, ratings=tmp_path / "filled.csv").clips.label) == list("aba")


@pytest.mark.parametrize("rating", [5.0, "mild"])
def test_ratings_that_are_all_alike_so_far_are_taken_into_account(training, rating):
    labels = pd.Series(rating, training.clips.index).where(training.clips.speaker < "s28")
    assert set(ws.suggest(training.with_labels(labels), 3, "speaker", encoder="none").speaker) == {"s28", "s29", "s30"}


def test_a_unit_that_cannot_join_the_ratings_so_far_gets_a_caution(training, caplog):
    ws.suggest(training, 1, "visit", encoder="none")
    assert not caplog.text
    ws.suggest(training, 1, "clip", encoder="none")
    assert "cannot be mixed" in caplog.text


@pytest.mark.parametrize("setting", [{"cuts": 30}, {"classes": "low,high"}, {"rules": len}, {"encoder": None}])
def test_a_setting_of_the_wrong_type_is_named(training, setting):
    with pytest.raises(ws.InputError, match=f"{next(iter(setting))}(=`)? takes"):
        ws.suggest(training, 1, **setting)
