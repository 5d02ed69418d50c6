import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import soundfile

import weakspeech as ws
from weakspeech.features import extract
from weakspeech.synthesis import Voice, vowel


@pytest.fixture
def measured(monkeypatch):
    """The jobs that were really measured."""
    jobs, real = [], extract.measure_jobs

    def counting(batch, **options):
        jobs.extend(batch)
        return real(batch, **options)

    monkeypatch.setattr(extract, "measure_jobs", counting)
    return jobs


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


def test_the_key_holds_the_segment_prompt_language_and_encoder(voices, empty_cache, measured):
    path = str(voices.new.parent / "audio" / "s01_1_2.wav")
    plain = {"encoder": "openai/whisper-tiny", "language": "en"}
    cases = [({}, {}), ({"end": 1.0}, {}), ({"text": "ba"}, {}), ({}, {"language": "it"}), ({}, {"encoder": "none"})]
    for columns, options in cases * 2:
        measure(pd.DataFrame([{"path": path, **columns}]), **(plain | options))
    assert len(measured) == len(cases)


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


def test_ctrl_c_loses_no_finished_measure(voices, empty_cache, measured, monkeypatch):
    counting = extract.measure_jobs

    def interrupted(batch, **options):
        if len(measured) == 32:
            raise KeyboardInterrupt
        return counting(batch, **options)

    monkeypatch.setattr(extract, "measure_jobs", interrupted)
    with pytest.raises(KeyboardInterrupt):
        measure(voices.new, compute=ws.Compute(jobs=1))
    monkeypatch.setattr(extract, "measure_jobs", counting)
    assert len(measure(voices.new)) == len(measured) == len(set(measured))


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
