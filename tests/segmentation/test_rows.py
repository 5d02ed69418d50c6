"""Which of the user's rows are split, and what `segment` writes."""

import logging
import tracemalloc

import numpy as np
import pandas as pd
import parselmouth
import pytest
import soundfile
import soxr
from parselmouth.praat import call
from typer.testing import CliRunner
from visits import PATIENT, silence

import weakspeech as ws
from weakspeech.cli.app import app
from weakspeech.corpus.audio.spans import RATE
from weakspeech.devices import LOCAL
from weakspeech.features.segmentation import recordings
from weakspeech.features.stretches import find_stretches
from weakspeech.synthesis import sentence, vowel
from weakspeech.synthesis.visit import CLINICIAN, record, visit

VISIT = visit(PATIENT)
OWN_TASKS = [mark.task for mark in VISIT.marks if mark.task != "other voice"]
PROMPT = "The blue spot is on the key again"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits")
    instruction = ("", sentence(CLINICIAN, seed=9))
    reading = [("", sentence(PATIENT, seed=seed)) for seed in range(4)]
    made = {
        "visit": VISIT,
        "alone": visit(PATIENT, clinician=None),
        "word": record([("", sentence(PATIENT, syllables=2))]),
        "slow": record([("", sentence(PATIENT, rate_hz=2.5, pauses_s=[1.5, 2, 1.5]))]),
        "long vowel": record([("", vowel(PATIENT, seconds=9))]),
        "say ah": record([instruction, ("", vowel(PATIENT, seconds=5))]),
        "reading": record([instruction, *reading], pause_s=1),
        "interrupted": record([*reading[:2], instruction, *reading[2:]], pause_s=1),
        "unclear": record([*reading, *[("", sentence(CLINICIAN, seed=seed)) for seed in range(9, 13)]]),
    }
    for name, each in made.items():
        soundfile.write(folder / f"{name}.wav", each.samples, RATE)
    (folder / "damaged.wav").write_text("not audio")
    return folder


def corpus_of(folder, *names, **columns):
    return ws.read(pd.DataFrame({"path": [str(folder / f"{name}.wav") for name in names], **columns}))


def stretches_of(folder, *names, **columns):
    return find_stretches(corpus_of(folder, *names, **columns), LOCAL)


def test_a_visit_becomes_the_patients_stretches(folder, caplog):
    with caplog.at_level(logging.WARNING, "weakspeech"):
        found = stretches_of(folder, "word", "visit", speaker=["a", "b"], label=[1, 2], site=["x", "y"])
    clips = found.corpus.clips
    assert found.clip.tolist() == [0] + [1] * len(OWN_TASKS)
    assert clips.task.tolist() == ["", *OWN_TASKS]
    assert clips.site.tolist() == ["x"] + ["y"] * len(OWN_TASKS)
    assert not found.corpus.rated.any()
    instructions_s = sum(mark.end - mark.start for mark in VISIT.marks if mark.task == "other voice")
    assert found.left_out_s == pytest.approx([0, instructions_s], abs=1)
    assert f"{found.left_out_s[1]:.1f} s of other voices" in caplog.text


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("word", {}),
        ("slow", {}),
        ("long vowel", {}),
        ("damaged", {}),
        ("alone", {"task": "CAPE-V"}),
        ("alone", {"text": PROMPT}),
        ("visit", {"start": 0}),
        ("visit", {"start": 1, "end": 20}),
    ],
)
def test_a_row_that_is_one_clip_stays_as_it_is(folder, name, columns):
    corpus = corpus_of(folder, name, **columns)
    found = find_stretches(corpus, LOCAL)
    pd.testing.assert_frame_equal(found.corpus.clips, corpus.clips)
    assert found.notes.tolist() == [""]


def test_short_clips_and_known_recordings_are_not_decoded(folder, tmp_path, monkeypatch):
    before = stretches_of(folder, "visit")
    (tmp_path / "moved.wav").write_bytes((folder / "visit.wav").read_bytes())
    monkeypatch.setattr(recordings, "read_spans", None)
    assert stretches_of(tmp_path, "moved").corpus.clips.start.equals(before.corpus.clips.start)
    assert len(stretches_of(folder, "word", "slow", text=["", PROMPT]).corpus) == 2


def test_a_stated_task_is_kept_without_the_clinician(folder):
    assert stretches_of(folder, "visit", task="CAPE-V").corpus.clips.task.tolist() == ["CAPE-V"] * len(OWN_TASKS)
    (held,) = stretches_of(folder, "say ah", task="sustained a").corpus.clips.itertuples()
    assert held.task == "sustained a" and held.end - held.start == pytest.approx(5.3, abs=0.1)


def test_a_prompt_stays_with_a_whole_reading_alone(folder):
    clips = stretches_of(folder, "reading", "interrupted", text=PROMPT).corpus.clips
    assert clips.text.tolist() == [PROMPT, "", ""]
    assert clips.start[0] == pytest.approx(4.1, abs=0.1)


def test_rows_with_no_patient_have_a_note(folder):
    found = stretches_of(folder, "word", "unclear", task=["Other_Voice", ""])
    assert len(found.corpus) == 0
    assert "another voice" in found.notes[0] and "not clear which is the patient" in found.notes[1]


def test_audio_in_memory_and_other_formats_give_the_files_stretches(folder, tmp_path):
    expected = stretches_of(folder, "visit").corpus.clips[["start", "end"]]
    at_44k = soxr.resample(VISIT.samples, RATE, 44100)
    soundfile.write(tmp_path / "stereo.flac", np.column_stack([np.zeros_like(at_44k), at_44k]), 44100)
    for corpus in (ws.from_arrays([VISIT.samples], RATE), ws.read(tmp_path / "stereo.flac")):
        np.testing.assert_allclose(find_stretches(corpus, LOCAL).corpus.clips[["start", "end"]], expected, atol=0.05)


def test_a_long_recording_is_never_held_whole(tmp_path, monkeypatch):
    """Stretches also reach across the blocks in which it is read."""
    monkeypatch.setattr(recordings, "BLOCK_S", 5)
    samples = np.concatenate([silence(40), VISIT.samples] * 4)
    soundfile.write(tmp_path / "long.wav", samples, RATE)
    blocks = recordings._read_blocks(recordings.Recording(str(tmp_path / "long.wav"), None))
    tracemalloc.start()
    assert sum(map(len, blocks)) == len(samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes / 3
    assert stretches_of(tmp_path, "long").corpus.clips.task.tolist() == OWN_TASKS * 4


def run(*arguments):
    result = CliRunner().invoke(app, ["segment", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_the_manifest_and_the_textgrids_read_back(folder, tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(folder)
    run("visit.wav", "-o", tmp_path / "out/clips.csv", "--textgrids", tmp_path / "grids")
    monkeypatch.chdir(tmp_path)
    expected = stretches_of(folder, "visit").corpus.clips[["start", "end", "task"]]
    for corpus in (ws.read("out/clips.csv"), ws.read(folder / "visit.wav", "grids", tier="task")):
        assert set(corpus.files) == {str(folder / "visit.wav")}
        assert corpus.clips.task.tolist() == [mark.task for mark in VISIT.marks]
        pd.testing.assert_frame_equal(find_stretches(corpus, LOCAL).corpus.clips[list(expected)], expected)


def test_praat_reads_the_textgrid(folder, tmp_path):
    table = ws.segment(corpus_of(folder, "visit", task='say "á"'), textgrids=tmp_path)
    grid = parselmouth.read(str(tmp_path / "visit.TextGrid"))
    numbers = [call(grid, "Get interval at time", 1, start + 0.01) for start in table.start]
    assert [call(grid, "Get label of interval", 1, number) for number in numbers] == table.task.tolist()
    assert [call(grid, "Get end time of interval", 1, number) for number in numbers] == table.end.tolist()
    assert grid.xmax == pytest.approx(len(VISIT.samples) / RATE, abs=0.02)


def test_a_mended_textgrid_is_kept(folder, tmp_path, caplog):
    (tmp_path / "visit.TextGrid").write_text("mended")
    with caplog.at_level(logging.WARNING, "weakspeech"):
        ws.segment(corpus_of(folder, "visit", "alone"), textgrids=tmp_path)
    assert (tmp_path / "visit.TextGrid").read_text() == "mended" and "visit.TextGrid" in caplog.text
    assert (tmp_path / "alone.TextGrid").exists()


def test_recordings_of_one_name_get_a_textgrid_each(folder, tmp_path):
    for speaker, name in (("a", "visit"), ("b", "alone")):
        (tmp_path / "audio" / speaker).mkdir(parents=True)
        (tmp_path / "audio" / speaker / "1.wav").write_bytes((folder / f"{name}.wav").read_bytes())
    table = ws.segment(tmp_path / "audio", textgrids=tmp_path / "grids")
    assert ws.read(tmp_path / "audio", tmp_path / "grids", tier="task").clips.task.tolist() == table.task.tolist()


@pytest.mark.parametrize(
    ("columns", "ratings"),
    [({}, 2), ({"speaker": ["a", "b"]}, 2), ({"speaker": "a"}, 2), ({"speaker": "a", "visit": "first"}, 0)],
)
def test_a_recordings_rating_never_counts_once_a_stretch(folder, tmp_path, columns, ratings):
    ws.segment(corpus_of(folder, "visit", "alone", label=[10, 20], **columns), output=tmp_path / "clips.csv")
    back = ws.read(tmp_path / "clips.csv")
    assert len(set(back.units(back.rated_per)[back.rated])) == ratings


def test_several_dimensions_read_back(folder, tmp_path):
    corpus = corpus_of(folder, "visit", "alone").with_labels({"roughness": [1, 2], "strain": [3, 4]})
    ws.segment(corpus, output=tmp_path / "clips.csv")
    back = ws.read(tmp_path / "clips.csv")
    assert back.rated_per == "speaker"
    assert back.labels.drop_duplicates().to_dict("list") == {"roughness": [1, 2], "strain": [3, 4]}


def test_a_manifest_is_replaced_only_until_it_holds_ratings(folder, tmp_path):
    for name in ("visit", "alone"):
        ws.segment(corpus_of(folder, name), output=tmp_path / "clips.csv")
    pd.read_csv(tmp_path / "clips.csv").assign(severity=30).to_csv(tmp_path / "clips.csv", index=False)
    with pytest.raises(ws.InputError, match="holds ratings"):
        ws.segment(corpus_of(folder, "alone"), output=tmp_path / "clips.csv")


def test_every_row_is_listed(folder):
    table = ws.segment(corpus_of(folder, "word", "missing", "visit", "unclear", start=[None, None, 3, None], age=50))
    assert list(table) == ["path", "start", "end", "age", "speaker", "task"]
    assert table.task.tolist() == ["speech", "", "", *["other voice"] * 8]
    assert table.start[:3].tolist() == pytest.approx([0.66, np.nan, 3], abs=0.05, nan_ok=True)
