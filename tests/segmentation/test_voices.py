"""Other voices are found, and the patient's own never is one."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from visits import HOARSE, PATIENT, WHISPER, assert_as_marked, segmented

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.copies import alter
from weakspeech.features.segmentation.timbre import Phrases
from weakspeech.features.segmentation.turns import INTERRUPTION_COST, _follow_turns
from weakspeech.synthesis import sentence, vowel
from weakspeech.synthesis.visit import CLINICIAN, record, visit


def said(voice, count, task="speech", seed=0):
    return [(task, sentence(voice, seed=seed + number)) for number in range(count)]


def in_one_room(samples):
    for seed, how in enumerate(["reverberant", "noisy", "coloured"]):
        samples = alter(samples, how, seed)
    return samples


def share_within(stretches, marks):
    """How much of the marks' time the stretches cover."""
    shared = [min(one.end, mark.end) - max(one.start, mark.start) for one, mark in product(stretches, marks)]
    return np.clip(shared, 0, None).sum() / sum(mark.end - mark.start for mark in marks)


def kept_of_each(made, samples):
    """The shares of the patient's time and of the other voice's that would be measured."""
    kept = [stretch for stretch in segmented(samples).stretches if stretch.task != "other voice"]
    groups = ([mark for mark in made.marks if (mark.task == "other voice") == other] for other in (False, True))
    return [share_within(kept, marks) for marks in groups]


@pytest.mark.parametrize("voice", [PATIENT, HOARSE, WHISPER], ids=["mild", "hoarse", "whispered"])
def test_the_clinician_is_another_voice(voice):
    assert_as_marked(visit(voice))


def test_a_clinician_of_the_same_pitch_in_the_same_room():
    made = visit(PATIENT, clinician=replace(CLINICIAN, f0_hz=120, formant_scale=1.08))
    assert_as_marked(made, in_one_room(made.samples), within_s=0.3)


def test_an_answer_that_follows_its_instruction_at_once():
    turns = zip(said(CLINICIAN, 3, "other voice", seed=9), said(PATIENT, 3), said(PATIENT, 3, seed=3), strict=True)
    made = record([part for turn in turns for part in turn], pause_s=0.02)
    patient, other = kept_of_each(made, made.samples)
    assert patient > 0.95 and other < 0.05


def test_the_vowels_say_who_the_patient_is_when_the_clinician_talks_more():
    assert_as_marked(record([*said(CLINICIAN, 6, "other voice", seed=9), ("vowel", vowel(PATIENT)), *said(PATIENT, 2)]))


def test_a_vowel_that_the_clinician_shows_is_not_the_patients():
    shown = [*said(CLINICIAN, 2, "other voice", seed=9), ("other voice", vowel(CLINICIAN))]
    assert_as_marked(record([*shown, ("vowel", vowel(PATIENT, seconds=3)), *said(PATIENT, 4)]))


def test_a_relative_as_well_as_a_clinician():
    relative = replace(PATIENT, f0_hz=170, formant_scale=1.12)
    others = [*said(CLINICIAN, 2, "other voice", seed=9), *said(relative, 2, "other voice", seed=19)]
    assert_as_marked(record([*others, ("vowel", vowel(PATIENT)), *said(PATIENT, 6)]))


def test_a_faint_word_from_across_the_room():
    word = 0.05 * sentence(CLINICIAN, syllables=2)
    assert_as_marked(record([*said(PATIENT, 2), ("other voice", word), *said(PATIENT, 2, seed=2)], pause_s=1))


@pytest.mark.parametrize(("patient", "count"), [(PATIENT, 4), (replace(PATIENT, hnr_db=4, jitter_pct=2), 2)])
def test_with_no_vowel_it_may_be_unclear_who_the_patient_is(patient, count):
    """Each says as much as the other, or else the hoarse one says less."""
    assert segmented(record([*said(CLINICIAN, 4, seed=9), *said(patient, count)]).samples).is_unclear


@pytest.mark.parametrize(
    "changed",
    [replace(PATIENT, f0_hz=230), replace(PATIENT, f0_hz=320, tilt_hz=40), replace(PATIENT, f0_hz=65), HOARSE, WHISPER],
    ids=["an octave up", "falsetto", "fry", "rough", "whisper"],
)
@pytest.mark.parametrize("vowels", [0, 1])
def test_the_patients_own_voice_is_never_cut(changed, vowels):
    parts = (
        [("vowel", vowel(PATIENT))] * vowels + said(PATIENT, 3) + said(changed, 2, seed=3) + said(PATIENT, 2, seed=5)
    )
    found = segmented(record(parts).samples)
    assert [stretch.task for stretch in found.stretches] == [task for task, _ in parts]
    assert not found.is_unclear


@given(st.lists(st.floats(-30, 30), min_size=1, max_size=7))
def test_turns_are_the_best_of_all_paths(evidence):
    def score(path):
        changes = np.count_nonzero(np.diff(np.array(path, int)))
        return -np.dot(path, evidence) - INTERRUPTION_COST * changes

    syllables = [(at, at + 1) for at in range(len(evidence))]
    best = max(map(score, product([False, True], repeat=len(evidence))))
    assert score(_follow_turns(syllables, evidence)) == pytest.approx(best, abs=1e-9)


def test_a_hand_worked_analysis_of_variance():
    """Means of 1 and 5 from 20 frames each: between = 4² * 20 * 20 / 40, and within = (40 + 2 * 9) / (2 + 2)."""
    phrases = Phrases(np.array([[0.0], [2], [4], [6]]), np.full(4, 10), np.eye(1))
    assert phrases.contrast(np.array([True, True, False, False])) == pytest.approx((160 / 14.5, 16, 4))


@pytest.fixture(scope="module")
def pvqd(real_data):
    """Each marked clip of a speaker, at one level."""
    marks = pd.read_csv(real_data / "pvqd/clips.csv")

    def clips_of(speaker):
        own = marks[marks.speaker == speaker]
        samples = soundfile.read(real_data / "pvqd" / own.path.iloc[0], dtype="float32")[0]
        samples *= 0.04 / samples.std()
        return [(row.task, samples[int(row.start * RATE) : int(row.end * RATE)]) for row in own.itertuples()]

    return clips_of


def test_real_voices_in_one_room(real_data, pvqd):
    """One site's first ten patients, each with three sentences of one of its healthy speakers."""
    severity = pd.read_csv(real_data / "pvqd/clips.csv").query("site == 'PT'").groupby("speaker").label.first()
    kept = []
    for patient, clinician in zip(severity.index[severity >= 30][:10], severity.index[severity < 15], strict=False):
        instructions = [("other voice", 0.8 * samples) for task, samples in pvqd(clinician) if task == "sentence"]
        own = pvqd(patient)
        made = record([instructions[0], *own[:4], instructions[1], *own[4:], instructions[2]], pause_s=0.4)
        kept.append(kept_of_each(made, in_one_room(made.samples)))
    kept_patient, kept_other = np.mean(kept, axis=0)
    assert kept_patient > 0.9 and kept_other < 0.35


@pytest.mark.parametrize("speaker", ["PT004", "PT041", "PT076", "NYU1002", "BL05"])
def test_real_voices_that_break_are_one_voice(real_data, speaker):
    (path,) = (real_data / "pvqd/audio").glob(f"{speaker}*")
    found = segmented(soundfile.read(path, dtype="float32")[0])
    assert not found.is_unclear and "other voice" not in {stretch.task for stretch in found.stretches}
