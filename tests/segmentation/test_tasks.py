"""Finding stretches and their tasks, against the generator's true marks and PVQD's own."""

import io
import shutil
import subprocess
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from visits import HOARSE, PATIENT, WHISPER, assert_as_marked, segmented, silence, tasks_of

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.copies import alter
from weakspeech.features.segmentation.segmenter import MARGIN_S
from weakspeech.features.segmentation.sentences import find_sentences
from weakspeech.features.segmentation.tracks import covered
from weakspeech.synthesis import repetitions, sentence, vowel
from weakspeech.synthesis.source_filter import STEP, phonate
from weakspeech.synthesis.visit import record, visit

SENTENCE = sentence(PATIENT)
NOISE = np.random.default_rng(0).standard_normal(3 * RATE).astype(np.float32)
TIME = np.arange(len(NOISE)) / RATE


@pytest.mark.parametrize("voice", [PATIENT, HOARSE, WHISPER], ids=["mild", "hoarse", "whispered"])
def test_each_task_of_a_visit_is_found_where_it_is(voice):
    assert_as_marked(visit(voice, clinician=None))


def test_a_slow_speakers_sentences_are_whole():
    assert_as_marked(visit(HOARSE, clinician=None, rate_hz=2.5))


@pytest.mark.parametrize("rate_hz", [1.5, 2.5])
def test_slow_slurred_speech_is_no_vowel(rate_hz):
    slurred = sentence(HOARSE, rate_hz=rate_hz, articulation=0.6, pauses_s=[0.5, 0.8])
    assert set(tasks_of(record([("speech", slurred)]).samples)) == {"speech"}


@pytest.mark.parametrize("gain", [0.02, 10])
def test_the_level_of_the_recording_does_not_matter(gain):
    made = visit(PATIENT, clinician=None, sentences=2)
    assert_as_marked(made, made.samples * gain)


def test_a_noisy_reverberant_room_on_the_telephone():
    made = visit(PATIENT, clinician=None, sentences=2)
    in_room = alter(alter(made.samples, "reverberant", 1), "noisy", 2)
    assert_as_marked(made, soxr.resample(soxr.resample(in_room, RATE, 8000), 8000, RATE), within_s=0.3)


@pytest.mark.parametrize(("every_s", "break_s"), [(1.6, 0.4), (0.65, 0.12), (0.42, 0.08)])
def test_a_vowel_is_whole_with_its_voice_breaks(every_s, break_s):
    held = vowel(HOARSE, seconds=6)
    broken = held * (np.arange(len(held)) / RATE % every_s < every_s - break_s)
    assert_as_marked(record([("vowel", broken)]))


@pytest.mark.parametrize(
    "held",
    [
        np.concatenate([vowel(PATIENT), vowel(replace(PATIENT, f0_hz=300, tilt_hz=40))]),
        np.concatenate([vowel(PATIENT), 0.2 * vowel(WHISPER)]),
        vowel(replace(PATIENT, loudness_tremor_pct=50, f0_tremor_pct=8), seconds=4),
    ],
    ids=["into falsetto", "into a whisper", "with a deep tremor"],
)
def test_a_vowel_is_whole_though_it_changes(held):
    assert_as_marked(record([("vowel", held)]))


def test_a_breath_parts_two_vowels():
    assert_as_marked(record([("vowel", vowel(PATIENT)), ("vowel", vowel(PATIENT, seed=1))], pause_s=0.6))


def test_speech_that_runs_into_a_vowel_is_cut_from_it():
    assert_as_marked(record([("speech", SENTENCE), ("vowel", vowel(PATIENT, seconds=3))], pause_s=0), within_s=0.55)


@pytest.mark.parametrize("rate_hz", [1.6, 4, 8])
def test_irregular_repetitions_at_any_rate(rate_hz):
    repeated = repetitions(PATIENT, syllables=10, rate_hz=rate_hz, irregularity_pct=20)
    assert_as_marked(record([("repetition", repeated)]))


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not on PATH")
@pytest.mark.parametrize("voice", ["en", "en+whisper"])
@pytest.mark.parametrize(
    ("text", "task"), [("pa ta ka " * 7, "repetition"), ("one two three four five six seven eight", "speech")]
)
def test_another_synthesiser(voice, text, task):
    spoken = subprocess.run(["espeak-ng", "--stdout", "-v", voice, text], capture_output=True, check=True).stdout
    samples, rate = soundfile.read(io.BytesIO(spoken), dtype="float32")
    assert tasks_of(record([(task, soxr.resample(samples, rate, RATE))]).samples) == [task]


def glide():
    points = 3 * RATE // STEP
    formants_hz = np.tile([730, 1200], (points, 1))
    return 0.05 * phonate(PATIENT, np.linspace(0, 20, points), np.ones(points), formants_hz, np.random.default_rng(0))


@pytest.mark.parametrize(
    "intruder",
    [
        np.tile(0.3 * (NOISE * np.exp(-TIME / 0.075))[: RATE // 3], 2),
        0.8 * NOISE[:80],
        0.01 * NOISE,
        0.003 * np.sin(2 * np.pi * 120 * TIME),
        0.05 * np.sin(2 * np.pi * 1000 * TIME[:RATE]),
        0.03 * np.diff(NOISE, 3),
        glide(),
    ],
    ids=["coughs", "click", "fan", "hum", "beep", "held s", "pitch glide"],
)
def test_what_is_no_task_is_no_stretch(intruder):
    made = record([("speech", SENTENCE), ("", intruder), ("speech", SENTENCE)], pause_s=1)
    assert_as_marked(made._replace(marks=made.marks[::2]))


@pytest.mark.parametrize("samples", [silence(3), 0.01 * NOISE, silence(0.001)], ids=["silence", "noise", "nothing"])
def test_a_recording_with_no_voice_has_no_stretch(samples):
    assert tasks_of(samples) == []


def test_short_pauses_lie_within_sentences_and_long_ones_between():
    sounds = [(0, 40), (50, 100), (140, 190), (205, 230), (300, 320)]  # in frames of 20 ms
    assert find_sentences(covered(sounds, 320), np.zeros(320)) == [(0, 100), (140, 230), (300, 320)]


PARTS = [SENTENCE, vowel(PATIENT), repetitions(PATIENT), sentence(replace(PATIENT, f0_hz=220, formant_scale=1.2))]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 5), st.floats(0.001, 1), st.floats(0.01, 3)), min_size=1, max_size=8))
def test_any_collage_gives_stretches_in_order_within_the_recording(pieces):
    sources = [*PARTS, 0.02 * NOISE, silence(2)]
    samples = np.concatenate([gain * sources[at][: round(share * len(sources[at]))] for at, share, gain in pieces])
    found = segmented(samples)
    edges = [0, *(edge for stretch in found.stretches for edge in stretch[:2]), found.duration_s]
    assert all(earlier <= later for earlier, later in pairwise(edges))
    assert all(stretch.start < stretch.end for stretch in found.stretches)


@pytest.mark.parametrize("speaker", ["PT008", "PT015", "BL03", "LA9009", "SJ5014"])
def test_pvqds_own_marks(real_data, speaker):
    """Two whispers, a rough voice, six vowels in a row and a vowel that fades."""
    marks = pd.read_csv(real_data / "pvqd/clips.csv").query("speaker == @speaker")
    stretches = segmented(soundfile.read(real_data / "pvqd" / marks.path.iloc[0], dtype="float32")[0]).stretches
    for mark in marks.itertuples():
        own = [found for found in stretches if found.start + MARGIN_S < mark.end and found.end - MARGIN_S > mark.start]
        assert {found.task for found in own} == {"vowel" if mark.task == "vowel" else "speech"}
        assert sum(found.end - found.start for found in own) == pytest.approx(mark.end - mark.start, rel=0.3)
