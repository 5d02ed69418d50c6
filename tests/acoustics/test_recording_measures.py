import numpy as np
import pytest
import soxr
from pytest import approx

from weakspeech.measures.recording import NAMES, measure_recording, wss_energy
from weakspeech.measures.speech import find_speech
from weakspeech.synthesis import Voice, sentence, vowel

VOWEL_DB = 20 * np.log10(0.05)


def describe(samples):
    samples = samples.astype(np.float32)
    return dict(zip(NAMES, measure_recording(samples, *find_speech(samples)[:2]), strict=True))


def in_room(speech, noise_db):
    samples = np.pad(speech, 8000)
    return samples + 10 ** (noise_db / 20) * np.random.default_rng(0).standard_normal(len(samples))


@pytest.mark.parametrize("snr_db", [18, 30, 50])
def test_levels_of_speech_and_silence(snr_db):
    found = describe(in_room(vowel(), VOWEL_DB - snr_db))
    assert found["duration_s"] == 3
    assert found["level_db"] == approx(VOWEL_DB, abs=0.3)
    assert found["snr_db"] == approx(snr_db, abs=0.5)
    assert found["silence_level_db"] == approx(VOWEL_DB - snr_db, abs=0.3)
    assert found["silence_4000_8000_db"] == approx(VOWEL_DB - snr_db - 3, abs=0.7)
    assert found["silence_1000_2000_db"] == approx(VOWEL_DB - snr_db - 9, abs=1)


def test_the_silence_holds_nothing_of_the_voice():
    clear, whisper = (describe(in_room(sentence(Voice(hnr_db=db), pauses_s=[0.4]), -70)) for db in (30, -30))
    for name in NAMES[NAMES.index("silence_level_db") :]:
        assert clear[name] == approx(whisper[name], abs=1), name


def test_no_silence_is_missing_and_digital_silence_is_not():
    assert np.isnan([value for name, value in describe(vowel()).items() if name.startswith(("silence", "snr"))]).all()
    assert describe(np.pad(vowel(), 8000))["silence_level_db"] == approx(-120)


@pytest.mark.parametrize("source_rate", [8000, 11025, 16000])
def test_bandwidth(source_rate):
    samples = soxr.resample(soxr.resample(in_room(sentence(), -65), 16000, source_rate), source_rate, 16000)
    assert describe(samples)["bandwidth_hz"] == approx(source_rate / 2, abs=300)


@pytest.mark.parametrize("gain", [1, 0.2])
def test_clipping_at_any_level(gain):
    samples = 15 * sentence()
    assert describe(gain * samples)["clipped_share"] == 0
    assert describe(gain * samples.clip(-1, 1))["clipped_share"] == approx(np.mean(np.abs(samples) >= 1), rel=0.1)


def test_the_papers_energy_by_its_definition():
    integers = np.random.default_rng(0).integers(-9000, 9000, 4399)
    expected = (
        sum(((integers[start : start + 400] * np.hamming(400)) ** 2).sum() for start in range(0, 4000, 400)) / 1e9
    )
    assert wss_energy((integers / 32768).astype(np.float32)) == approx(expected, rel=1e-5)
    assert describe(integers / 32768)["wss_energy"] == approx(expected, rel=1e-5)
