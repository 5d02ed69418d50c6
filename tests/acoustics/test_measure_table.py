"""`measure` on whole visits and on marked clips, against the synthesiser's true parameters."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from pytest import approx

import weakspeech as ws
from weakspeech.measures.acoustics.avqi import avqi
from weakspeech.synthesis import VOWELS, Voice, repetitions, sentence, vowel

RATE = 44100
STEADY = Voice(jitter_pct=0.5, shimmer_pct=3, hnr_db=26, loudness_tremor_pct=5)
ROUGH = Voice(jitter_pct=2, shimmer_pct=6, hnr_db=16)
PARTS = [
    ("vowel", "i", vowel(STEADY, seconds=4, formants_hz=VOWELS["i"])),
    ("vowel", "a", vowel(STEADY, seconds=2.5)),
    ("sentence", "", sentence(ROUGH, syllables=12, rate_hz=4)),
    ("ddk", "", repetitions(ROUGH, rate_hz=6)),
]


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """One recording of a visit, with a row for each task."""
    file = tmp_path_factory.mktemp("visit") / "visit.wav"
    padded = [np.pad(samples, (0, 16000)) for _, _, samples in PARTS]
    recorded = soxr.resample(np.concatenate(padded), 16000, RATE)
    soundfile.write(file, recorded + 1e-4 * np.random.default_rng(0).standard_normal(len(recorded)), RATE)
    lengths_s = np.array([len(part) for part in padded]) / 16000
    stops_s = lengths_s.cumsum()
    tasks = [f"{task} {name}".strip() for task, name, _ in PARTS]
    columns = {"start": stops_s - lengths_s, "end": stops_s - 1, "task": tasks}
    return pd.DataFrame({"path": str(file), "speaker": "p1", "visit": "first", **columns})


def test_a_visit_takes_each_measure_from_its_own_task(marked):
    clips, (visit,) = ws.measure(marked, encoder="none"), ws.measure(marked, "visit", encoder="none").itertuples()
    assert (visit.speaker, visit.visit, visit.note) == ("p1", "first", "")
    assert visit.jitter_pct == approx(0.5, rel=0.25)
    assert visit.cpps_db == approx(np.average(clips.cpps_db[:2], weights=[4, 2.5]), abs=0.05)
    assert visit.cpps_speech_db == approx(clips.cpps_db[2])
    assert visit.max_phonation_time_s == approx(4, abs=0.05)
    assert visit.vowel_s == approx(6.5, abs=0.1)
    assert visit.articulation_rate_hz == approx(4, rel=0.1)
    assert visit.repetition_rate_hz == approx(6, rel=0.03)
    assert visit.f2_ratio_i_a == approx(VOWELS["i"][1] / VOWELS["a"][1], rel=0.05)


def test_avqi_is_of_the_open_vowel_and_the_speech_as_recorded(marked):
    recorded = soundfile.read(marked.path[0], dtype="float32")[0]
    held, spoken = (recorded[round(marked.start[row] * RATE) : round(marked.end[row] * RATE)] for row in (1, 2))
    assert ws.measure(marked, "visit", encoder="none").avqi[0] == approx(avqi(held, spoken, RATE), abs=0.02)


def test_a_visit_without_a_task_lacks_its_measures(marked):
    two_visits = marked.assign(visit=["first", "first", "second", "second"])
    first, second = ws.measure(two_visits, "visit", encoder="none").itertuples()
    assert np.isnan([first.syllable_rate_hz, first.avqi, second.jitter_pct, second.max_phonation_time_s]).all()
    (speaker,) = ws.measure(two_visits, "speaker", encoder="none").itertuples()
    assert (speaker.jitter_pct, speaker.syllable_rate_hz) == (first.jitter_pct, second.syllable_rate_hz)
    assert np.isnan(speaker.avqi)  # never from two days' recordings


def test_one_file_in_gives_one_row_out(marked):
    (row,) = ws.measure(marked.path[0], encoder="none").itertuples()
    assert row.jitter_pct == approx(0.5, rel=0.25)
    assert row.articulation_rate_hz == approx(4, rel=0.1)
    assert row.repetition_rate_hz == approx(6, rel=0.03)
    (visit,) = ws.measure(marked.path[0], "visit", encoder="none").itertuples()
    assert (visit.path, visit.jitter_pct) == (row.path, row.jitter_pct)
    assert np.isfinite(visit.avqi)


def test_other_voices_and_lost_clips_are_told(marked):
    rows = marked.assign(task=["vowel", "vowel", "other voice", "ddk"])
    rows.loc[0, ["start", "end"]] = (4.2, 4.8)
    clips = ws.measure(rows, encoder="none")
    assert list(clips.note) == ["silent", "", "marked as another voice", ""]
    assert list(clips.cpps_db.isna()) == [True, False, True, False]
    (visit,) = ws.measure(rows, "visit", encoder="none").itertuples()
    assert visit.other_voices_s == approx(3, abs=0.02)
    assert visit.note == "1 of 3 clips left out: silent"
    assert np.isnan(visit.cpps_speech_db)


@pytest.mark.parametrize("per", ["clip", "visit"])
def test_nothing_usable_gives_blank_rows(marked, per):
    (row,) = ws.measure(marked[:1].assign(task="other voice"), per, encoder="none").itertuples()
    assert np.isnan(row.cpps_db)
    assert row.note == "marked as another voice"


def test_bad_units_are_refused(marked):
    with pytest.raises(ws.InputError, match="has no speaker"):
        ws.measure(marked.drop(columns=["speaker", "visit"]), "visit", encoder="none")
    with pytest.raises(ws.InputError, match="Use clip, word, visit or speaker"):
        ws.measure(marked, "session", encoder="none")


def test_a_whole_recording_keeps_its_length_though_only_its_stretches_are_measured(marked):
    whole = marked[["path", "speaker", "visit"]].head(1)
    for per in ("clip", "visit"):
        (row,) = ws.measure(whole, per, encoder="none").itertuples()
        assert row.duration_s == approx(soundfile.info(whole.path[0]).duration, abs=0.02)
