import io
import json
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import weakspeech as ws
from weakspeech.pipeline import archive, loading

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.wss"
    model.save(path)
    return path


def members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def repacked(saved, **changes):
    path = saved.with_name("changed.wss")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in (members(saved) | changes).items():
            file.writestr(name, content)
    return path


def with_index(saved, change):
    index = json.loads(members(saved)["model.json"])
    change(index)
    return repacked(saved, **{"model.json": json.dumps(index)})


def test_a_loaded_model_is_the_same_model(model, saved, new):
    loaded = ws.load(saved)
    pd.testing.assert_frame_equal(loaded.predict(new), model.predict(new))
    loaded.save(saved.with_name("again.wss"))
    assert saved.with_name("again.wss").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize("path", sorted(STORED.glob("*.wss")), ids=lambda path: path.stem)
def test_files_of_every_released_format_give_their_scores(path, new):
    expected = pd.read_csv(path.with_suffix(".csv")).select_dtypes(float).dropna(axis=1)
    found = ws.load(path).predict(new.select(range(8)))[list(expected)]
    np.testing.assert_allclose(found, expected, atol=0.02, rtol=0.02)


def test_it_names_nobody_and_holds_no_rating_or_vector_of_one(saved, training):
    content = members(saved)
    text = content.pop("model.json").decode()
    del content["sha256"]
    assert not any(word in text for word in [*training.clips.speaker, "audio/", ".wav", str(saved.parent.parent)])
    arrays = [np.load(io.BytesIO(member), allow_pickle=False) for member in content.values()]
    assert not {size for array in arrays for size in array.shape} & {len(training), 30, 48}
    assert not any(f": {rating}," in text for rating in training.clips.label.dropna())
    # A clip's vector would need as many numbers as the weights have; only the tasks' statistics and the imputer do.
    assert sum(array.size for array in arrays) < 20 * len(
        json.loads(text)["predictor"]["inputs"]["columns"]["measures"]
    )


def test_a_pickle_is_never_run(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    pickled = io.BytesIO()
    np.save(pickled, np.array([Trap()], dtype=object))
    content = members(saved) | {"predictor/readouts/0/weights.npy": pickled.getvalue()}
    del content["sha256"]
    with pytest.raises(ws.InputError, match="damaged"):
        ws.load(repacked(saved, **content, sha256=archive._checksum(content)))
    assert not (tmp_path / "ran").exists()


def test_newer_and_oversized_files_are_named_as_such(model, saved, monkeypatch, tmp_path):
    with pytest.raises(ws.InputError, match="newer weakspeech"):
        ws.load(with_index(saved, lambda index: index.update(format_version=99)))
    replace(model, card=replace(model.card, measure_versions={"acoustics": 999})).save(tmp_path / "later.wss")
    with pytest.raises(ws.InputError, match="Upgrade"):
        ws.load(tmp_path / "later.wss")
    monkeypatch.setattr(archive, "MOST_UNPACKED_MB", 1)
    with pytest.raises(ws.InputError, match="more than 1 MB"):
        ws.load(repacked(saved, padding=bytes(2**21)))


def test_a_failed_write_leaves_the_old_file(model, saved, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(zipfile.ZipFile, "writestr", full)
    with pytest.raises(ws.InputError, match="No space left"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert not list(saved.parent.glob(".*"))


@given(st.data())
def test_changed_bytes_give_a_clear_error_or_the_same_model(saved, model, data):
    content = bytearray(saved.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    path = saved.with_name("bytes.wss")
    path.write_bytes(content[: data.draw(st.none() | st.integers(0, len(content)))])
    with suppress(ws.InputError):
        loaded = ws.load(path)
        assert loaded.card == model.card
        assert (loaded.predictor.readouts[0].weights == model.predictor.readouts[0].weights).all()


@given(st.data())
def test_an_edited_index_is_refused(saved, data):
    def edit(node):
        key = data.draw(st.sampled_from(sorted(node)))
        if isinstance(node[key], dict) and node[key] and data.draw(st.booleans()):
            return edit(node[key])
        node[key] = data.draw(st.sampled_from([-7, "odd", [1], {"odd": 1}, {"array": "predictor/imputer.npy"}]))

    with pytest.raises(ws.InputError):
        ws.load(with_index(saved, edit))


def test_a_model_of_two_ratings_gives_neither_back(train, training):
    model = train(training.with_labels(training.clips.speaker.map({"s01": 37.2, "s02": 81.5})))
    calibration = model.predictor.readouts[0].calibration
    assert (calibration.centre, calibration.unit) == (60, 20)


def test_a_model_of_one_speaker_is_not_written(train, new, tmp_path):
    with pytest.raises(ws.InputError, match="only one speaker"):
        train(new.select(new.clips.speaker == "s01")).save(tmp_path / "model.wss")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", sorted(STORED.glob("1-*.wss")), ids=lambda path: path.stem)
def test_a_migrated_file_keeps_its_card_and_saves_as_today_s_format(path, tmp_path):
    old, model = json.loads(members(path)["model.json"])["card"], ws.load(path)
    for name in (
        "kind",
        "higher",
        "rated_per",
        "language",
        "prompts",
        "counts",
        "alpha",
        "family_weights",
        "explained",
    ):
        assert getattr(model.card, name) == old[name]
    model.save(tmp_path / "again.wss")
    assert json.loads(members(tmp_path / "again.wss")["model.json"])["format_version"] == archive.FORMAT_VERSION
    assert ws.load(tmp_path / "again.wss").card == model.card


def test_a_field_that_a_file_lacks_or_that_we_lack_does_it_no_harm(saved, model):
    parts = archive.read_archive(saved)
    del parts["card"]["credit"]
    parts["card"]["from_the_future"] = 1
    archive.write_archive(saved.with_name("fields.wss"), {name: parts[name] for name in ("card", "predictor")})
    assert ws.load(saved.with_name("fields.wss")).card == model.card


def test_a_model_outlives_a_corrected_measure_and_a_new_one(saved, new, monkeypatch):
    monkeypatch.setattr(loading, "VERSIONS", {part: version + 1 for part, version in loading.VERSIONS.items()})
    monkeypatch.setattr(loading, "NAMES", (*loading.NAMES, "a new measure"))
    assert ws.load(saved).predict(new.select([0])).score.notna().all()
    assert "encoder" not in ws.load(saved).card.measure_versions
    monkeypatch.setattr(loading, "NAMES", loading.NAMES[1:])
    with pytest.raises(ws.InputError, match="needs measures that this weakspeech lacks"):
        ws.load(saved)
