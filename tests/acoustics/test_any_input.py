"""What holds for the acoustic measures as a whole, whatever they are given."""

import runpy
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pytest import approx

from weakspeech.errors import UnusableAudio
from weakspeech.measures import recording
from weakspeech.measures.acoustics import DESCRIPTIONS, NAMES, PAPER_FAMILIES, measure_acoustics, tracks
from weakspeech.measures.acoustics.summary import summarise
from weakspeech.measures.speech import find_speech, isolate_speech
from weakspeech.synthesis import Voice, repetitions, sentence, vowel

ROOT = Path(__file__).parents[2]
DAMAGE = runpy.run_path(str(ROOT / "benchmarks/measure_stability.py"))["DAMAGE"]
HOARSE = Voice(f0_hz=170, jitter_pct=1, shimmer_pct=5, hnr_db=16)


def test_every_name_is_measured_and_documented():
    produced = [name for task in (vowel, sentence, repetitions) for name in summarise(isolate_speech(task()))]
    assert set(produced) == set(NAMES) == set(DESCRIPTIONS)
    page = (ROOT / "docs/measures.md").read_text(encoding="utf-8")
    numbered = ("mfcc", "band_", "silence_")
    assert not [name for name in NAMES + recording.NAMES if f"`{name}`" not in page and not name.startswith(numbered)]


@pytest.mark.parametrize("task", [vowel, sentence])
def test_the_papers_13_features_apply_to_any_task(measure, task):
    found = measure(task(HOARSE))
    assert [len(names) for names in PAPER_FAMILIES.values()] == [6, 2, 5]
    assert np.isfinite([found[name] for names in PAPER_FAMILIES.values() for name in names]).all()


def test_names_load_without_numba():
    code = "import sys, weakspeech.measures.acoustics, weakspeech.measures.recording; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("task", [vowel, sentence])
def test_the_recording_matters_little(measure, task, damage):
    samples = np.pad(task(HOARSE), 1600)
    clean, damaged = measure(samples), measure(DAMAGE[damage](samples))
    allowed = {"cpps_masked_db": 0.6, "hnr_masked_db": 0.7, "jitter_median_pct": 0.1, "f0_hz": 1, "speech_s": 0.03}
    for name, change in allowed.items():
        assert damaged[name] == approx(clean[name], abs=change), name
    if damage in ("gain", "silence"):
        assert damaged == approx(clean, rel=1e-3, abs=1e-3, nan_ok=True)


def test_band_levels_and_mfccs_of_white_noise(measure):
    found = measure(np.random.default_rng(0).standard_normal(80000, np.float32) / 10)
    assert found["band_1000_2000_db"] == approx(10 * np.log10(1 / 8), abs=0.3)
    assert found["band_4000_6000_db"] == approx(10 * np.log10(1 / 4), abs=0.3)
    assert found["mfcc1_mean_db"] < -1  # mel bands widen upwards
    assert found["mfcc2_mean_db"] == approx(0, abs=0.3)


PIECES = {
    "silence": lambda n, hz: np.zeros(n),
    "offset": lambda n, hz: np.ones(n),
    "noise": lambda n, hz: np.random.default_rng(n).standard_normal(n),
    "tone": lambda n, hz: np.sin(2 * np.pi * hz * np.arange(n) / 16000),
    "square": lambda n, hz: np.sign(np.sin(2 * np.pi * hz * np.arange(n) / 16000)),
    "clicks": lambda n, hz: np.arange(n) % hz == 0,
}


@pytest.mark.filterwarnings("error")
@given(
    st.lists(
        st.tuples(st.sampled_from(sorted(PIECES)), st.integers(800, 12000), st.integers(5, 7999), st.integers(-60, 0)),
        min_size=1,
        max_size=4,
    )
)
@example([("offset", 800, 5, -2), ("offset", 1280, 5, -1)])  # correlation with a flat peak
def test_any_sound_gives_numbers_or_nan(pieces):
    samples = np.concatenate([PIECES[kind](n, hz) * 10 ** (db / 20) for kind, n, hz, db in pieces]).astype(np.float32)
    with suppress(UnusableAudio):
        values = [*measure_acoustics(isolate_speech(samples))]
        values += [*recording.measure_recording(samples, *find_speech(samples)[:2])]
        assert not np.isinf(values).any()
        shares = [value for name, value in zip(NAMES + recording.NAMES, values, strict=True) if name.endswith("share")]
        assert not any(share < 0 or share > 1 for share in shares)


def test_blocks_leave_no_seam(measure, monkeypatch):
    samples = sentence(HOARSE, syllables=40, pauses_s=[0.5])
    whole = measure(samples)
    monkeypatch.setattr(tracks, "BLOCK", 200)
    assert measure(samples) == approx(whole, rel=0.03, abs=0.02, nan_ok=True)


def test_a_long_recording_counts_to_its_end_in_little_memory():
    clear, rough = (np.tile(sentence(Voice(hnr_db=hnr_db)), 60) for hnr_db in (30, 5))
    speech = isolate_speech(np.concatenate([clear, rough]))
    halves = [measure_acoustics(isolate_speech(half[:48000])) for half in (clear, rough)]
    tracemalloc.start()
    found = measure_acoustics(speech)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    column = NAMES.index("cpps_db")
    assert found[column] == approx(np.mean(halves, axis=0)[column], abs=0.7)
    assert found[NAMES.index("speech_s")] == approx(len(speech) / 16000, abs=0.2)
    assert peak < 1.5 * speech.nbytes


def test_threads_give_the_same_values():
    clips = [isolate_speech(sentence(HOARSE, seed=seed)) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(measure_acoustics, clips)), list(map(measure_acoustics, clips)))


def test_real_vowels_rank_as_in_praat(real_data):
    pytest.importorskip("parselmouth")
    script, manifest = runpy.run_path(str(ROOT / "benchmarks/praat_agreement.py")), real_data / "pvqd/clips.csv"
    table = script["agreement"](manifest, every=16)
    assert (table.rho[["cpps_db", "hnr_db", "jitter_pct", "shimmer_pct"]] >= 0.85).all(), table  # of 12 speakers
    assert table.loc["cpps_db", "90%"] < 0.5
    assert abs(table.offset["f0_hz"]) < 1
