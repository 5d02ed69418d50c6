"""What is not a voice is found, and no voice is taken for it."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from pytest import approx
from scipy import signal

from weakspeech.features.screening import heavily_clipped, not_a_voice
from weakspeech.measures import acoustics, recording
from weakspeech.measures.speech import find_speech, isolate_speech
from weakspeech.synthesis import VOWELS, Voice, repetitions, sentence, vowel

TIMES = np.arange(32000) / 16000
WHITE = np.random.default_rng(0).standard_normal(len(TIMES))
SYLLABIC = np.abs(np.sin(2 * np.pi * 2 * TIMES)) + 0.05
HOARSE = Voice(f0_hz=170, jitter_pct=1, shimmer_pct=5, hnr_db=16, loudness_tremor_pct=10)
WHISPER = Voice(hnr_db=-30, loudness_tremor_pct=10)


def table(*clips):
    clips = [(0.05 * clip / clip.std()).astype(np.float32) for clip in clips]
    rows = [
        [*acoustics.measure_acoustics(isolate_speech(clip)), *recording.measure_recording(clip, *find_speech(clip)[:2])]
        for clip in clips
    ]
    return pd.DataFrame(rows, columns=acoustics.NAMES + recording.NAMES)


def tune(semitones, partials=6, vibrato=0.0):
    hz = 220 * 2 ** (np.repeat(semitones, len(TIMES) // len(semitones)) / 12)
    phase = 2 * np.pi * np.cumsum(hz * (1 + vibrato * np.sin(2 * np.pi * 5.5 * TIMES))) / 16000
    return sum(np.sin(k * phase) / k for k in range(1, partials + 1)) * SYLLABIC


def band_noise(low_hz, high_hz):
    return signal.sosfilt(signal.butter(2, [low_hz, high_hz], "band", fs=16000, output="sos"), WHITE)


SCALE = np.array([0, 2, 4, 5, 7, 9, 4, 0])
NO_VOICES = {
    "melody": (tune(SCALE), "melody"),
    "melody with vibrato": (tune(SCALE, vibrato=0.006), "melody"),
    "melody out of tune": (tune(SCALE * 0.83), "melody"),
    "chords": (tune(SCALE) + tune(SCALE + 4) + tune(SCALE + 7), "melody"),
    "beeps": (tune(np.array([24]), partials=1), "tone"),
    "sweep": (signal.chirp(TIMES, 200, 2, 1500), "tone"),
    "hiss": (WHITE, "noise"),
    "changing hiss": (WHITE * SYLLABIC, "noise"),
    "changing rumble": (band_noise(30, 400) * SYLLABIC, "noise"),
    "bursts in one band": (band_noise(800, 1200) * (TIMES % 0.5 < 0.25), "noise"),
    "hum": (signal.sawtooth(2 * np.pi * 100 * TIMES), "not a voice"),
}


@pytest.mark.parametrize("name", NO_VOICES)
def test_what_is_no_voice(name):
    samples, reason = NO_VOICES[name]
    assert reason in not_a_voice(table(samples))[0]


@pytest.mark.parametrize("voice", [HOARSE, WHISPER], ids=["hoarse", "whisper"])
def test_a_poor_voice_is_a_voice_also_by_telephone(voice):
    clips = [sentence(voice), sentence(voice, melody_st=0), repetitions(voice)]
    clips += [vowel(voice, formants_hz=VOWELS[name]) for name in "aiu"]
    narrow = [soxr.resample(soxr.resample(clip, 16000, 8000), 8000, 16000) for clip in clips]
    measures = table(*clips, *narrow)
    assert not any(not_a_voice(measures))
    assert not heavily_clipped(measures).any()


def test_the_worst_real_voices_are_voices(real_data):
    clips = pd.read_csv(real_data / "pvqd/clips.csv").query("label > 80")
    cuts = [
        (real_data / "pvqd" / clip.path, int(clip.start * 16000), int(clip.end * 16000)) for clip in clips.itertuples()
    ]
    measures = table(*(soundfile.read(path, start=first, stop=last)[0] for path, first, last in cuts))
    assert measures.voiced_share.min() < 0.05
    assert not any(not_a_voice(measures))


@pytest.mark.parametrize("suffix", ["wav", "mp3"])
def test_clipping_shows_after_resampling_and_coding(tmp_path, suffix):
    recorded = soxr.resample(sentence(HOARSE), 16000, 44100)
    ceiling = np.quantile(np.abs(recorded), 0.8)
    soundfile.write(file := tmp_path / f"clipped.{suffix}", 0.7 * recorded.clip(-ceiling, ceiling) / ceiling, 44100)
    measures = table(soxr.resample(soundfile.read(file)[0], 44100, 16000))
    assert measures.clipped_share[0] == approx(0.2, abs=0.04)
    assert heavily_clipped(measures)[0]
