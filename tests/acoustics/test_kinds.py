"""Which kind of material a clip is, and what is compared between a visit's vowels."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from weakspeech.features.vowel_contrasts import stated_vowel, vowel_contrasts
from weakspeech.measures.kinds import clip_kinds, stated_kind
from weakspeech.synthesis import VOWELS, Voice, repetitions, sentence, vowel
from weakspeech.synthesis.utterances import NEUTRAL_HZ


@pytest.mark.parametrize(
    ("kind", "tasks"),
    [
        ("vowel", ["vowel", "Sustained_vowel_2", "sustainedPhonation", "MPT", "/a/", "aah", "vowel repetition"]),
        ("speech", ["Sentence3", "Rainbow passage", "words", "sentence repetition", "reading"]),
        ("repetition", ["repetition", "DDK", "pa-ta-ka", "puh tuh kuh", "AMR_p", "diadochokinesis"]),
        ("", ["", "A", "task 1", "vowels and sentences", "bread"]),
    ],
)
def test_names_of_tasks(kind, tasks):
    assert [stated_kind(task) for task in tasks] == [kind] * len(tasks)


def test_the_sound_decides_where_no_task_does(measure):
    measures = pd.DataFrame([measure(task()) for task in (vowel, sentence, repetitions)])
    assert list(clip_kinds(["", "B", ""], measures)) == ["vowel", "speech", "repetition"]
    assert list(clip_kinds(["reading", "ddk", "vowel"], measures)) == ["speech", "repetition", "vowel"]


def test_a_stated_task_wins(measure):
    broken = vowel(Voice(loudness_tremor_pct=90, tremor_hz=4))
    assert np.isfinite(measure(broken)["syllable_rate_hz"])
    found = measure(broken, "vowel")
    assert found["loudness_tremor_hz"] == approx(4, abs=0.2)
    assert np.isnan(found["syllable_rate_hz"])
    assert np.isfinite(measure(vowel(), "speech")["syllable_rate_hz"])


def test_only_repetitions_have_a_repetition_rate(measure):
    assert np.isnan(measure(sentence(syllables=20, irregularity_pct=0))["repetition_rate_hz"])
    assert np.isnan(measure(repetitions(), "speech")["repetition_rate_hz"])
    uneven = repetitions(syllables=7, rate_hz=3, irregularity_pct=20)
    assert measure(uneven, "repetition")["repetition_rate_hz"] == approx(3, rel=0.1)


def test_phonation_goes_through_a_break_and_ends_at_a_breath(measure):
    parts = [vowel(seconds=1.5), np.zeros(1600), vowel(seconds=1), np.zeros(12000), vowel(seconds=2)]
    assert measure(np.concatenate(parts, dtype=np.float32), "vowel")["phonation_s"] == approx(2.6, abs=0.05)


def test_names_of_vowels():
    named = [("vowel_a", ""), ("vowel", "/i\u02d0/"), ("MPT", "ooo"), ("vowel", ""), ("vowels a i u", "")]
    assert [stated_vowel(*pair) for pair in named] == ["a", "i", "u", "", ""]


def test_contrasts_follow_centralised_vowels(measure):
    corners = np.array([VOWELS[name] for name in "aiu"])
    formants = [NEUTRAL_HZ + reach * (corners - NEUTRAL_HZ) for reach in (1, 0.5)]
    clips = [vowel(seconds=1, formants_hz=hz) for hz in [*formants[0], *formants[1], corners[0]]]
    measures = pd.DataFrame([measure(clip) for clip in clips])
    found = vowel_contrasts(["vowel"] * 7, "aiuaiua", measures, np.array([0, 0, 0, 1, 1, 1, 2]))
    for row, ((f1_a, f2_a), (f1_i, f2_i), (f1_u, f2_u)) in zip((0, 3), formants, strict=True):
        expected = [f2_i / f2_u, f2_i / f2_a, (f2_i + f1_a) / (f1_i + f1_u + f2_u + f2_a)]
        assert list(found.iloc[row]) == approx(expected, rel=0.05)
    assert found.iloc[6].isna().all()
