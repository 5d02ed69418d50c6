"""Prosody, timing and articulation against the synthesiser's true parameters."""

import numpy as np
import pytest
from pytest import approx

from weakspeech.synthesis import VOWELS, Voice, repetitions, sentence, vowel
from weakspeech.synthesis.source_filter import phonate

WHISPER = Voice(hnr_db=-30)
PLACE = np.linspace(-1, 1, 1000)  # the control points of two seconds


def glide(semitones=0 * PLACE, level_db=0 * PLACE, f2_hz=1500 + 0 * PLACE):
    formants = np.column_stack([500 + 0 * PLACE, f2_hz])
    samples = phonate(Voice(), semitones, 10 ** (level_db / 20), formants, np.random.default_rng(0))
    return (0.05 * samples).astype(np.float32)


@pytest.mark.parametrize("hz", [4, 6, 9])
@pytest.mark.parametrize(("name", "depth_pct"), [("f0", 3), ("loudness", 15)])
def test_tremor(measure, name, depth_pct, hz):
    found = measure(vowel(Voice(tremor_hz=hz, **{f"{name}_tremor_pct": depth_pct}), seconds=3))
    assert found[f"{name}_tremor_pct"] == approx(depth_pct, rel=0.15)
    assert found[f"{name}_tremor_hz"] == approx(hz, abs=0.15)
    assert found[f"{name}_drift_pct"] < depth_pct / 4


@pytest.mark.parametrize(("name", "depth_pct"), [("f0", 3), ("loudness", 15)])
def test_slow_instability_is_not_tremor(measure, name, depth_pct):
    found = measure(vowel(Voice(tremor_hz=1.2, **{f"{name}_tremor_pct": depth_pct}), seconds=3))
    assert found[f"{name}_drift_pct"] == approx(depth_pct, rel=0.1)
    assert found[f"{name}_tremor_pct"] < depth_pct / 5


def test_a_measure_of_another_task_is_missing(measure):
    held, spoken, repeated = (
        measure(vowel(Voice(hnr_db=5, shimmer_pct=15))),
        measure(sentence()),
        measure(repetitions()),
    )
    for name in ("syllable_rate_hz", "vowel_space_khz2", "rhythm_peak_hz"):
        assert np.isnan(held[name]) and np.isfinite(spoken[name])
    for name in ("f0_tremor_pct", "loudness_drift_pct", "formant_instability_pct"):
        assert np.isfinite(held[name]) and np.isnan(spoken[name]) and np.isnan(repeated[name])
    assert held["pause_share"] == 0
    assert np.isnan(held["pause_mean_s"])


def test_polynomial_of_the_pitch_contour(measure):
    found = measure(glide(semitones=-2 * PLACE - 3 * PLACE**2 + 0.5 * np.cos(10 * np.pi * PLACE)))
    assert found["f0_slope_st_per_s"] == approx(-2, abs=0.1)
    assert found["f0_curvature_st"] == approx(3, abs=0.15)
    assert found["f0_residual_st"] == approx(0.5 / 2**0.5, rel=0.1)


def test_range_and_share_of_moving_pitch(measure):
    assert measure(glide(semitones=5 * PLACE))["f0_range_st"] == approx(9, rel=0.03)
    zigzag = np.where(PLACE < 0, 0, 8 * np.abs((2 * PLACE + 0.5) % 1 - 0.5))  # still, then 16 semitones a second
    assert measure(glide(semitones=zigzag))["f0_change_share"] == approx(0.5, abs=0.07)


@pytest.mark.parametrize("melody_st", [0.3, 1, 3])
def test_monopitch(measure, melody_st):
    assert measure(sentence(melody_st=melody_st))["f0_sd_st"] == approx(melody_st, rel=0.15)


def test_monoloudness(measure):
    fading = measure(glide(level_db=-5 * PLACE))
    assert fading["loudness_slope_db_per_s"] == approx(-5, abs=0.3)
    assert fading["loudness_sd_db"] == approx(10 / 12**0.5, rel=0.12)
    for stress_db in (1, 4):
        assert measure(sentence(stress_db=stress_db, vowels="a"))["syllable_peak_sd_db"] == approx(stress_db, abs=0.4)


@pytest.mark.parametrize("voice", [Voice(), WHISPER], ids=["clear", "whisper"])
@pytest.mark.parametrize("rate_hz", [2, 4, 7])
def test_rate_and_pauses(measure, voice, rate_hz):
    found = measure(sentence(voice, syllables=20, rate_hz=rate_hz, pauses_s=[0.4, 0.8]))
    seconds = 20 / rate_hz + 1.2
    assert found["speech_s"] == approx(seconds, abs=0.1)
    assert found["syllable_rate_hz"] == approx(20 / seconds, rel=0.08)
    assert found["articulation_rate_hz"] == approx(rate_hz, rel=0.1)
    assert found["pause_share"] == approx(1.2 / seconds, abs=0.02)
    assert found["pause_mean_s"] == approx(0.6, abs=0.06)
    assert found["pause_rate_hz"] == approx(2 / seconds, rel=0.03)


def test_pauses_in_a_noisy_room(measure):
    samples = sentence(pauses_s=[0.8])
    noisy = samples + 0.05 * 10 ** (-17 / 20) * np.random.default_rng(0).standard_normal(len(samples), np.float32)
    assert measure(noisy)["pause_mean_s"] == approx(0.8, abs=0.1)


@pytest.mark.parametrize("rate_hz", [2, 3.5, 5, 8])
def test_even_repetitions(measure, rate_hz):
    found = measure(repetitions(rate_hz=rate_hz))
    assert found["repetition_rate_hz"] == approx(rate_hz, rel=0.02)
    assert found["rhythm_peak_hz"] == approx(rate_hz, abs=0.1)
    assert (found["rhythm_ratio_db"] > 0) == (rate_hz < 4)
    assert found["repetition_strength"] > 0.85
    assert found["syllable_interval_cv_pct"] < 5


def test_uneven_repetitions(measure):
    found = measure(repetitions(syllables=60, rate_hz=5, irregularity_pct=25))
    assert found["syllable_interval_cv_pct"] == approx(25 / 2**0.5, rel=0.2)  # an interval is half of two syllables
    assert found["repetition_strength"] < 0.7


def test_syllable_depth(measure):
    shallow, deep = (measure(glide(level_db=-depth / 2 * np.cos(8 * np.pi * PLACE))) for depth in (14, 22))
    assert deep["syllable_depth_db"] - shallow["syllable_depth_db"] == approx(8, rel=0.3)


@pytest.mark.parametrize("name", sorted(VOWELS))
@pytest.mark.parametrize(("f0_hz", "scale"), [(120, 1), (210, 1.15)])
def test_formants(measure, name, f0_hz, scale):
    found = measure(vowel(Voice(f0_hz=f0_hz, formant_scale=scale, hnr_db=25), formants_hz=VOWELS[name]))
    assert found["f1_hz"] == approx(VOWELS[name][0] * scale, abs=50)
    assert found["f2_hz"] == approx(VOWELS[name][1] * scale, rel=0.04)
    assert found["formant_instability_pct"] < 2


def test_formant_instability(measure):
    found = measure(glide(f2_hz=1500 * (1 + 0.08 * np.sin(6 * np.pi * PLACE))))
    assert found["formant_instability_pct"] == approx(8 / 2**0.5, rel=0.15)  # the median of |sine|


def test_spectral_drift_follows_the_tract_and_not_the_breath(measure):
    steady, wandering = (measure(glide(f2_hz=1500 * (1 + depth * np.sin(6 * PLACE)))) for depth in (0, 0.05))
    assert wandering["spectral_drift_db"] > steady["spectral_drift_db"] + 6
    assert measure(vowel(Voice(hnr_db=5)))["spectral_drift_db"] < 0


def test_slurred_vowels_fill_less_space(measure):
    crisp, slurred = (measure(sentence(syllables=20, articulation=reach)) for reach in (1, 0.5))
    assert crisp["f1_range_hz"] == approx(730 - 300, rel=0.15)
    assert crisp["f2_range_hz"] == approx(2250 - 900, rel=0.1)
    assert slurred["vowel_space_khz2"] / crisp["vowel_space_khz2"] == approx(0.25, abs=0.06)
    assert slurred["mfcc_spread_db"] < crisp["mfcc_spread_db"]


def test_slow_speech_changes_slowly(measure):
    slow, fast = (measure(sentence(syllables=20, rate_hz=rate_hz)) for rate_hz in (3, 6))
    assert slow["phone_s"] > 1.5 * fast["phone_s"]
    assert slow["spectral_change_db"] < fast["spectral_change_db"] / 1.4
    assert slow["f2_speed_hz_per_s"] < fast["f2_speed_hz_per_s"] / 1.4
