"""Voice measures against the synthesiser's true parameters, and against hand-built signals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from weakspeech.measures.acoustics.voice import avqi_regression
from weakspeech.synthesis import VOWELS, Voice, sentence, vowel

TIMES = np.arange(32000) / 16000


def harmonics(f0_hz, levels_db):
    waves = [10 ** (db / 20) * np.sin(2 * np.pi * f0_hz * k * TIMES) for k, db in enumerate(levels_db, 1)]
    return np.sum(waves, axis=0).astype(np.float32)


@given(f0_hz=st.floats(65, 600), name=st.sampled_from(sorted(VOWELS)), seed=st.integers(0, 99))
def test_pitch_from_a_bass_to_a_child(measure, f0_hz, name, seed):
    voice = Voice(f0_hz=f0_hz, jitter_pct=0.5, shimmer_pct=2, hnr_db=25, formant_scale=1 + f0_hz / 2000)
    found = measure(vowel(voice, seconds=0.6, formants_hz=VOWELS[name], seed=seed))
    assert found["f0_hz"] == approx(f0_hz, rel=0.01)
    assert found["voiced_share"] > 0.9


def test_pitch_survives_a_missing_fundamental(measure):
    assert measure(harmonics(110, [-99, -99, 0, 0, 0, 0]))["f0_hz"] == approx(110, rel=0.005)


@pytest.mark.parametrize("f0_hz", [120, 300])
@pytest.mark.parametrize("hnr_db", [5, 10, 20, 30])
def test_harmonicity(measure, f0_hz, hnr_db):
    found = measure(vowel(Voice(f0_hz=f0_hz, hnr_db=hnr_db)))
    assert found["hnr_db"] == approx(hnr_db, abs=1)
    assert found["hnr_masked_db"] == approx(-10 * np.log10(10 ** (-hnr_db / 10) + 0.01), abs=1)


@pytest.mark.parametrize("f0_hz", [120, 220])
@pytest.mark.parametrize("jitter_pct", [0.5, 2, 4])
def test_jitter(measure, f0_hz, jitter_pct):
    found = measure(vowel(Voice(f0_hz=f0_hz, jitter_pct=jitter_pct), seconds=5))
    assert found["jitter_pct"] == approx(jitter_pct, rel=0.2)
    # For independent periods, the departure from the mean of three is 1 / sqrt(3) of the difference between two.
    assert found["jitter_rap_pct"] == approx(jitter_pct / 3**0.5, rel=0.2)
    assert found["jitter_median_pct"] == approx(jitter_pct / 3**0.5, rel=0.35)


@pytest.mark.parametrize("shimmer_pct", [4, 8, 15])
def test_shimmer(measure, shimmer_pct):
    found = measure(vowel(Voice(shimmer_pct=shimmer_pct), seconds=5))
    assert found["shimmer_pct"] == approx(shimmer_pct, rel=0.15)
    assert found["shimmer_db"] == approx(20 * np.log10(1 + shimmer_pct / 100), rel=0.2)
    assert found["shimmer_phonated_pct"] == approx(shimmer_pct, rel=0.15)
    assert found["shimmer_median_pct"] == approx(shimmer_pct, rel=0.25)
    assert found["jitter_pct"] < 0.2


@pytest.mark.parametrize("share_pct", [0, 1, 4])
@pytest.mark.parametrize("f0_hz", [130, 240])  # the lower is tracked by the cycle, and the higher by the pair
def test_subharmonic_power(measure, f0_hz, share_pct):
    voice, between = harmonics(f0_hz, [0, 0]), harmonics(f0_hz / 2, [0, -99, 0])
    mixed = (1 - share_pct / 100) ** 0.5 * voice + (share_pct / 100) ** 0.5 * between
    assert measure(mixed)["subharmonic_pct"] == approx(share_pct, rel=0.15, abs=0.1)


def test_alternating_pulses_are_rough(measure):
    found = measure(vowel(Voice(subharmonic_pct=20)))
    assert found["f0_hz"] == approx(120, rel=0.01)
    assert found["subharmonic_pct"] > 2
    assert found["shimmer_pct"] == approx(40, rel=0.15)


@pytest.mark.parametrize("task", [vowel, sentence])
def test_every_step_to_a_whisper_looks_worse(measure, task):
    steps = [measure(task(Voice(hnr_db=hnr_db))) for hnr_db in (30, 18, 8, -30)]
    for name in ("cpps_db", "cpps_phonated_db", "cpps_masked_db", "hnr_db", "hnr_masked_db"):
        assert (np.diff([step[name] for step in steps]) < 0).all(), name
    for name in ("jitter_median_pct", "shimmer_median_pct", "shimmer_phonated_pct", "hoarseness_index"):
        assert (np.diff([step[name] for step in steps]) > 0).all(), name
    whisper = steps[-1]
    assert whisper["jitter_pct"] > 5
    assert min(whisper["voice_break_share"], whisper["pitch_break_share"]) > 0.9
    assert np.isnan([whisper["f0_hz"], whisper["shimmer_pct"]]).all()


def test_voice_breaks(measure):
    parts = [vowel(seconds=1), vowel(Voice(hnr_db=-30), seconds=0.5), vowel(seconds=0.5)]
    found = measure(np.concatenate(parts))
    assert found["voice_break_share"] == approx(0.25, abs=0.03)
    assert found["voiced_share"] == approx(0.75, abs=0.03)
    assert found["voiced_run_s"] == approx(0.75, abs=0.05)
    assert found["hnr_sd_db"] > 10
    assert found["cpps_sd_db"] > 4


def test_pitch_breaks(measure):
    jumping = np.concatenate([harmonics(f0_hz, [0, -6, -9])[:3200] for f0_hz in (150, 220) * 5])
    assert measure(jumping)["pitch_break_share"] == approx(9 / 200, abs=0.015)
    assert measure(harmonics(150, [0, -6, -9]))["pitch_break_share"] < 0.011


@pytest.mark.parametrize("difference_db", [-6, 0, 10])
def test_first_harmonic_over_second(measure, difference_db):
    assert measure(harmonics(200, [difference_db, 0, -3]))["h1_h2_db"] == approx(difference_db, abs=0.5)


def test_slope_and_tilt(measure):
    # 15 dB less power above 1 kHz, spread over nine times the band
    assert measure(harmonics(500, [0, -99, -99, -15]))["slope_db"] == approx(-15 - 10 * np.log10(9), abs=0.5)
    dull, bright = (measure(vowel(Voice(tilt_hz=hz))) for hz in (100, 3000))
    assert dull["tilt_db"] < bright["tilt_db"] - 1


def test_avqi_by_hand():
    found = {"cpps_db": 10, "hnr_db": 20, "shimmer_pct": 5, "shimmer_db": 0.5, "slope_db": -20, "tilt_db": -10}
    assert avqi_regression(**found) == approx((4.152 - 1.77 - 0.12 - 0.185 + 0.4705 - 0.2 - 0.93) * 2.8902)
