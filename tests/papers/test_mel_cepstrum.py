import sys
import types

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from weakspeech.features.mel_cepstrum import mel_cepstrum

TIME = np.arange(4000)
NOISE = np.random.default_rng(0).normal(size=4000)
SIGNALS = {
    "vowel": lfilter([0.1], [1, -1.8, 0.9], (TIME % 130 == 0) + 0.01 * NOISE),
    "noise": 0.1 * NOISE,
    "tone": np.sin(0.3 * TIME),
    "clipped": np.sign(np.sin(0.2 * TIME)),
    "silence, then a click": (TIME == 3000) * 1.0,
}


@pytest.fixture
def sptk(monkeypatch):
    # pysptk imports pkg_resources, which setuptools has dropped, only to find its example file.
    monkeypatch.setitem(sys.modules, "pkg_resources", types.ModuleType("pkg_resources"))
    import pysptk

    def analyse(samples, every):
        frames = np.lib.stride_tricks.sliding_window_view(samples, 400)[:: 80 * every] * np.hamming(400)
        return pysptk.mcep(np.pad(frames, ((0, 0), (0, 112))), 39, 0.42, etype=1, eps=1e-8, threshold=1e-9, maxiter=99)

    return analyse


@pytest.mark.parametrize("name", SIGNALS)
def test_matches_sptk(name, sptk):
    samples = SIGNALS[name].astype(np.float32)
    assert mel_cepstrum(samples) == pytest.approx(sptk(samples, 1), abs=0.005)


def test_matches_sptk_on_real_voices(real_data, sptk):
    files = [*sorted(real_data.glob("pvqd/audio/*.flac"))[:3], *sorted(real_data.glob("speechocean/audio/*/*"))[::300]]
    assert len(files) > 3
    for file in files:
        samples, rate = soundfile.read(file, dtype="float32", frames=200_000)
        samples = soxr.resample(samples, rate, 16_000)
        assert mel_cepstrum(samples)[::10] == pytest.approx(sptk(samples, 10), abs=0.005)


@pytest.mark.parametrize("seed", range(12))
def test_matches_sptk_beside_the_empty_bands_that_codecs_leave(seed, sptk):
    rng = np.random.default_rng(seed)
    kept = np.arange(2001) < rng.integers(200, 1900)
    samples = np.fft.irfft(np.fft.rfft(NOISE + 30 * SIGNALS["vowel"]) * kept) * np.hanning(4000) ** 4
    samples = samples.astype(np.float32)
    assert mel_cepstrum(samples) == pytest.approx(sptk(samples, 1), abs=0.005)


@settings(max_examples=15)
@given(st.floats(0.1, 100))
def test_gain_moves_only_c0(gain):
    change = mel_cepstrum(gain * NOISE) - mel_cepstrum(NOISE)
    assert np.abs(change - np.log(gain) * np.eye(40)[0]).max() < 0.002


@settings(max_examples=15)
@given(st.integers(0, 30_000))
def test_any_length_gives_frames_that_do_not_depend_on_the_rest(length):
    samples = np.resize(SIGNALS["vowel"], length).astype(np.float32)
    cepstra = mel_cepstrum(samples)
    assert cepstra.shape == (1 + max(length - 400, 0) // 80, 40) and cepstra.dtype == np.float32
    assert cepstra[-1] == pytest.approx(mel_cepstrum(samples[80 * (len(cepstra) - 1) :])[0], abs=0.002)
