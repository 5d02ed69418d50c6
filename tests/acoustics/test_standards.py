"""Measures that bear a standard's name, against Praat and against known counts."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from pytest import approx

from weakspeech.measures.acoustics.avqi import avqi
from weakspeech.measures.acoustics.cpps import cpps_db
from weakspeech.synthesis import Voice, sentence, vowel

SYLLABLES = {"The blue": 8, "How hard": 6, "We were ": 8, "We eat e": 7, "My mama ": 8, "Peter wi": 7}


@pytest.fixture(scope="module")
def praat():
    pytest.importorskip("parselmouth")
    return runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/praat_agreement.py"))


def in_room(samples):
    return samples + 1e-4 * np.random.default_rng(0).standard_normal(len(samples), np.float32)


@pytest.mark.parametrize(("f0_hz", "hnr_db"), [(110, 28), (220, 20), (400, 20), (150, 5), (150, -30)])
def test_cpps_of_a_vowel_is_praats(praat, f0_hz, hnr_db):
    samples = in_room(vowel(Voice(f0_hz=f0_hz, hnr_db=hnr_db, jitter_pct=0.4), seconds=0.7))
    assert cpps_db(samples) == approx(praat["praat_cpps"](samples, 16000), abs=0.5)


def test_cpps_of_speech_counts_its_pauses_as_praat_does(praat):
    samples = in_room(sentence(Voice(hnr_db=22, jitter_pct=0.4), syllables=5, pauses_s=[0.5]))
    assert cpps_db(samples) == approx(praat["praat_cpps"](samples, 16000), abs=0.5)


@pytest.mark.parametrize(("hnr_db", "rate"), [(25, 44100), (12, 16000)])
def test_avqi_is_that_of_the_same_steps_in_praat(praat, hnr_db, rate):
    voice = Voice(f0_hz=140, hnr_db=hnr_db, jitter_pct=0.6, shimmer_pct=4)
    parts = (vowel(voice, seconds=1.2), sentence(voice, syllables=6, pauses_s=[0.4]))
    held, spoken = (in_room(soxr.resample(part, 16000, rate)) for part in parts)
    assert avqi(held, spoken, rate) == approx(praat["praat_avqi"](held, spoken, rate), abs=0.3)


def test_a_whisper_has_no_avqi():
    whisper = Voice(hnr_db=-30)
    assert np.isnan(avqi(vowel(whisper, seconds=1), sentence(whisper, syllables=4), 16000))


def test_syllables_of_known_sentences(measure, real_data):
    clips = pd.read_csv(real_data / "pvqd/clips.csv").query("task == 'sentence' and label < 30")
    clips = clips[clips.speaker.isin(clips.speaker.unique()[1::2])]
    counts = []
    for clip in clips.itertuples():
        first, last = int(clip.start * 16000), int(clip.end * 16000)
        found = measure(soundfile.read(real_data / "pvqd" / clip.path, start=first, stop=last, dtype="float32")[0])
        assert np.isnan(found["repetition_rate_hz"])
        counts.append(found["syllable_rate_hz"] * found["speech_s"])
    error = counts / clips.text.str[:8].map(SYLLABLES) - 1
    assert error.groupby(clips.text).mean().abs().max() < 0.1
    assert error.abs().mean() < 0.11
