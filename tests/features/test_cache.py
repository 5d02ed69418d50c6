import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import weakspeech as ws
from weakspeech.corpus.audio.spans import Span
from weakspeech.features import clip_work, extract, record
from weakspeech.features.encoders import scores
from weakspeech.features.encoders.source import find_encoder
from weakspeech.measures import acoustics
from weakspeech.synthesis import Voice, vowel

WHISPER = {"encoder": "openai/whisper-tiny", "language": "en"}


@pytest.fixture
def measured(monkeypatch):
    """The requests that reached a worker."""
    requests, real = [], clip_work._analyse

    def counting(batch):
        requests.extend(batch)
        return real(batch)

    monkeypatch.setattr(clip_work, "_analyse", counting)
    return requests


@pytest.fixture
def clip(voices):
    return pd.DataFrame({"path": [str(voices.new.parent / "audio" / "s01_1_2.wav")]})


def parts(requests):
    """For each request: were its acoustics measured, and was it encoded?"""
    return [(request.acoustic is None, request.encode) for request in requests]


def measure(data, **options):
    return ws.measure(ws.read(data), **{"encoder": "none", **options})


def write_vowel(path, f0_hz):
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, vowel(Voice(f0_hz=f0_hz)) * 0.5, 16000)
    return path


def test_a_second_run_measures_nothing_even_of_moved_files(voices, empty_cache, measured, tmp_path):
    first = measure(voices.new)
    assert len(measured) == len(first)
    shutil.copytree(voices.new.parent, tmp_path / "moved")
    pd.testing.assert_frame_equal(measure(tmp_path / "moved" / "clips.csv"), first)
    assert len(measured) == len(first)
    assert "label" not in first


def test_namesakes_and_replaced_files_get_their_own_measures(empty_cache, tmp_path):
    one, other = write_vowel(tmp_path / "A" / "001.wav", 100), write_vowel(tmp_path / "B" / "001.wav", 200)
    assert one.stat().st_size == other.stat().st_size
    assert [measure(path).f0_hz[0] for path in (one, other)] == pytest.approx([100, 200], rel=0.02)
    assert measure(write_vowel(one, 150)).f0_hz[0] == pytest.approx(150, rel=0.02)


def test_each_part_is_measured_again_only_for_what_it_depends_on(clip, empty_cache, measured):
    cases = [({}, {}), ({"end": 1.0}, {}), ({"text": "ba"}, {}), ({}, {"language": "it"}), ({}, {"encoder": "none"})]
    for columns, options in cases * 2:
        measure(clip.assign(**columns), **(WHISPER | options))
    assert parts(measured) == [(True, True), (True, True), (False, True), (False, True)]


@pytest.mark.parametrize(
    ("version", "again"),
    [
        ("audio", [(True, True)] * 2),
        ("speech", [(True, True)] * 2),
        ("copies", [(True, True)]),
        ("acoustics", [(True, False)] * 2),
        ("recording", [(True, False)] * 2),
        ("encoder", [(False, True)] * 2),
    ],
)
def test_a_new_version_outdates_its_own_part(clip, empty_cache, measured, monkeypatch, version, again):
    jobs = [record.Job(clip.path[0], Span(0, 0.6), "Ba", alteration) for alteration in ("", "noisy")]
    method = record.Method(find_encoder(WHISPER["encoder"]), "en")
    first = extract.extract(jobs, method, ws.Compute(jobs=1))
    monkeypatch.setitem(record.VERSIONS, version, record.VERSIONS[version] + 1)
    second = extract.extract(jobs, method, ws.Compute(jobs=1))
    assert parts(measured[2:]) == again
    np.testing.assert_allclose(second.values, first.values, atol=0.05)


def test_a_vowel_that_new_acoustics_take_for_speech_is_transcribed(empty_cache, measured, monkeypatch, tmp_path):
    path = write_vowel(tmp_path / "a.wav", 120)
    assert measure(path, **WHISPER).heard_probability.isna().all()
    monkeypatch.setitem(record.VERSIONS, "acoustics", 0)
    monkeypatch.setattr(acoustics, "measure_acoustics", lambda *_: np.ones(len(acoustics.NAMES)))
    assert measure(path, **WHISPER).heard_probability.notna().all()
    assert parts(measured) == [(True, True), (True, False), (False, True)]


def test_the_encoders_part_comes_back_as_it_was_stored():
    values = np.arange(len(scores.NAMES), dtype=np.float32)
    part = record.EncoderPart(values, np.float32([0.5, 10 / 256]), np.float16([1, -2, 3]), "de", True)
    for name, value in vars(record.EncoderPart.from_bytes(part.to_bytes())).items():
        np.testing.assert_array_equal(value, getattr(part, name))


@pytest.mark.parametrize("damage", ["entry", "file", "cut"])
def test_damage_to_the_cache_changes_no_result(voices, empty_cache, damage):
    first, file = measure(voices.new), empty_cache / "measures.sqlite"
    if damage == "entry":
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("UPDATE entries SET value = (SELECT value FROM entries LIMIT 1)")
    else:
        file.write_bytes(file.read_bytes()[:9000] if damage == "cut" else b"noise" * 1000)
    for _ in range(2):
        pd.testing.assert_frame_equal(measure(voices.new), first)


def test_a_cache_that_cannot_be_written_costs_only_time(voices, empty_cache, caplog):
    empty_cache.write_text("a file where the folder should be")
    assert measure(voices.new).cpps_db.notna().all()
    assert "without the cache" in caplog.text


def test_a_damaged_cache_that_cannot_be_cleared_costs_only_time(clip, empty_cache, monkeypatch, caplog):
    def refuse(path, missing_ok=False):
        raise PermissionError(13, "Permission denied")

    empty_cache.mkdir()
    (empty_cache / "measures.sqlite").write_bytes(b"noise" * 1000)
    monkeypatch.setattr(Path, "unlink", refuse)  # a file's mode would not bind the superuser
    assert measure(clip).cpps_db.notna().all()
    assert caplog.text.count("without the cache") == 1


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.write_text("a file where a folder should be")
    program = "from weakspeech.measures.acoustics.kernel import kernel\n@kernel\ndef double(x): return 2 * x\n"
    (tmp_path / "program.py").write_text(program + "print(double(21))")
    homeless = os.environ | {name: str(blocked / "home") for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    assert subprocess.check_output([sys.executable, tmp_path / "program.py"], env=homeless).strip() == b"42"


def test_ctrl_c_loses_no_finished_measure(voices, empty_cache, measured, monkeypatch):
    counting = clip_work._analyse

    def interrupted(batch):
        if len(measured) == 32:
            raise KeyboardInterrupt
        return counting(batch)

    monkeypatch.setattr(clip_work, "_analyse", interrupted)
    with pytest.raises(KeyboardInterrupt):
        measure(voices.new, compute=ws.Compute(jobs=1))
    monkeypatch.setattr(clip_work, "_analyse", counting)
    assert len(measure(voices.new)) == len(measured) == len({request.job for request in measured})


def test_two_runs_at_once_agree(voices, empty_cache):
    command = [sys.executable, "-m", "weakspeech", "measure", voices.new, "--encoder", "none"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(2)]
    (one, complaints), other = (run.communicate() for run in runs)
    assert (one, complaints) == other
    assert one.count(b"\n") == 97
    assert not complaints


def test_the_cache_is_private_and_clears_only_itself(voices, empty_cache):
    measure(voices.new)
    assert not any(path.stat().st_mode & 0o077 for path in (empty_cache, *empty_cache.iterdir()))
    assert ws.cache_info().size_bytes > 0
    (empty_cache / "notes.txt").write_text("mine")
    ws.clear_cache()
    assert [path.name for path in empty_cache.iterdir()] == ["notes.txt"]


def test_unusable_clips_keep_their_rows_with_a_reason(empty_cache, tmp_path, caplog):
    write_vowel(tmp_path / "a.wav", 120)
    soundfile.write(tmp_path / "b.wav", np.zeros(16000), 16000)
    soundfile.write(tmp_path / "c.wav", np.full(16000, 0.3), 16000)
    soundfile.write(tmp_path / "d.wav", np.ones(320) * 0.1, 16000)
    (tmp_path / "e.wav").write_text("not audio")
    (tmp_path / "f.wav").touch()
    soundfile.write(tmp_path / "room.wav", np.random.default_rng(0).normal(0, 1e-3, 32000), 16000)
    table = measure(tmp_path)
    assert list(table.note != "") == list(table.cpps_db.isna()) == [False] + [True] * 6
    assert "6 of 7 clips cannot be used" in caplog.text
