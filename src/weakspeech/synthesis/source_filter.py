"""Glottal pulses and breath noise, through a cascade of formant resonators."""

import math
from dataclasses import dataclass

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.measures.acoustics.kernel import kernel

STEP = RATE // 500  # samples between the points of a control track
VOWELS = {"a": (730, 1200), "e": (530, 1840), "i": (300, 2250), "o": (550, 900), "u": (330, 900)}  # F1, F2 in Hz
UPPER_FORMANTS_HZ = (2700, 3500, 4500, 5500, 6500)
BANDWIDTHS_HZ = np.array([90.0, 110, 170, 250, 350, 500, 700])
_PULSE_REACH = 8


@dataclass(frozen=True, kw_only=True)
class Voice:
    """A voice's true parameters. The defaults are a clear and perfectly steady one."""

    f0_hz: float = 120.0
    jitter_pct: float = 0.0  # mean difference between neighbouring periods
    shimmer_pct: float = 0.0  # mean difference between neighbouring pulses' amplitudes
    hnr_db: float = 40.0  # power of the pulses over that of the breath noise; -30 is a whisper
    subharmonic_pct: float = 0.0  # pulses are this much stronger and weaker in turn
    tremor_hz: float = 5.0
    f0_tremor_pct: float = 0.0  # depth of a sine wave
    loudness_tremor_pct: float = 0.0
    tilt_hz: float = 100.0  # the source falls by 6 dB an octave above this
    formant_scale: float = 1.0  # about 1.15 for a woman and 1.3 for a child


def phonate(
    voice: Voice, semitones: np.ndarray, gain: np.ndarray, formants_hz: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Samples of unit RMS where `gain` is 1. Each track has a point every STEP samples; formants are (points, 2)."""
    times = np.arange(len(gain) * STEP) / STEP
    points = np.arange(len(gain))
    tremor = np.sin(2 * np.pi * voice.tremor_hz * points * STEP / RATE) / 100
    f0_hz = voice.f0_hz * 2 ** (semitones / 12) * (1 + voice.f0_tremor_pct * tremor)
    upper = np.broadcast_to(UPPER_FORMANTS_HZ, (len(gain), len(UPPER_FORMANTS_HZ)))
    resonances = np.minimum(np.hstack([formants_hz, upper]) * voice.formant_scale, 7600)
    cosines = np.cos(2 * np.pi * resonances / RATE)

    pulses, breath = _pulse_train(voice, f0_hz, random), random.standard_normal(len(times))
    # Breath is brighter than voice, and the open glottis damps its resonances.
    for source, tilt_hz, damping_hz in ((pulses, voice.tilt_hz, 0), (breath, 1500, 250)):
        radius, tilt = np.exp(-np.pi * (BANDWIDTHS_HZ + damping_hz) / RATE), math.exp(-2 * math.pi * tilt_hz / RATE)
        _resonate(source, tilt, 2 * radius * cosines, radius**2, np.zeros((len(radius), 2)))
        source /= source.std()
    noise = 10 ** (-voice.hnr_db / 20)
    loudness = np.interp(times, points, gain * (1 + voice.loudness_tremor_pct * tremor))
    return (pulses + noise * breath) * loudness / math.hypot(1, noise)


def _pulse_train(voice: Voice, f0_hz: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Band-limited impulses, placed between samples so that the sample rate adds no jitter."""
    length = len(f0_hz) * STEP
    cycles = np.cumsum(f0_hz) * STEP / RATE
    periods = np.diff(np.interp(np.arange(1, cycles[-1]), cycles, np.arange(len(cycles)) * STEP))
    # Two independent normal values differ by 2 / sqrt(pi) of their standard deviation, on average.
    wobble = random.standard_normal((2, len(periods))) * math.sqrt(math.pi) / 200
    places = _PULSE_REACH + np.cumsum(periods * (1 + voice.jitter_pct * wobble[0]))
    heights = 1 + voice.shimmer_pct * wobble[1] + voice.subharmonic_pct / 100 * (-1) ** np.arange(len(periods))
    taps = places.astype(int)[:, None] + np.arange(1 - _PULSE_REACH, _PULSE_REACH + 1)
    offsets = taps - places[:, None]
    shapes = np.sinc(0.85 * offsets) * np.cos(np.pi * offsets / (2 * _PULSE_REACH)) ** 2
    train = np.bincount(taps.ravel(), (heights[:, None] * shapes).ravel(), length)[:length]
    return train - train.mean()


@kernel
def _resonate(signal: np.ndarray, tilt: float, feedback: np.ndarray, decay: np.ndarray, memory: np.ndarray) -> None:
    """Filter in place: one pole for the source's tilt, then two for each formant, with unit gain at 0 Hz."""
    tilted = 0.0
    for i in range(len(signal)):
        value = tilted = signal[i] + tilt * tilted
        for formant in range(len(decay)):
            b, c = feedback[i // STEP, formant], decay[formant]
            value = (1 - b + c) * value + b * memory[formant, 0] - c * memory[formant, 1]
            memory[formant, 0], memory[formant, 1] = value, memory[formant, 0]
        signal[i] = value
