"""What the recording is like, apart from the voice in it. Audits read these; no score depends on them."""

from itertools import pairwise

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.speech import ACTIVE_RANGE_DB, HOP, frame_power

VERSION = 1  # part of the cache's key: raise it when any value changes
SILENCE_EDGES_HZ = (0, 300, 1000, 2000, 4000, 8000)
NAMES = (
    "duration_s",
    "level_db",
    "bandwidth_hz",
    "snr_db",
    "clipped_share",
    "swing_db",
    "wss_energy",
    "silence_level_db",
    *(f"silence_{low}_{high}_db" for low, high in pairwise(SILENCE_EDGES_HZ)),
)

FLOOR = 1e-12  # power that stands for digital silence: -120 dB
GUARD_FRAMES = 3  # between speech and what counts as silence
MOST_SPECTRA = 48  # frames, spread evenly, that make an average spectrum
BANDWIDTH_RANGE_DB = 65
SWING_FRAME = RATE // 10
MACHINE_SWING_DB = 0.3  # hiss and hum stay under 0.2, and a real held vowel, cropped to its middle, over 0.5
WSS_FRAME = RATE * 25 // 1000

_HAMMING_SQUARED = (np.hamming(WSS_FRAME) ** 2).astype(np.float32)
_WINDOW = np.blackman(HOP).astype(np.float32)
_WINDOW *= np.sqrt(2 * HOP / (_WINDOW @ _WINDOW))  # so that a spectrum's bins add up to the frame's power
_BIN_HZ = RATE // HOP


def measure_recording(samples: np.ndarray, first: int, last: int) -> np.ndarray:
    """The measures in the order of NAMES, of samples as recorded whose speech runs from `first` to `last`.

    Levels are in dB from full scale. Those of the silence, and the SNR, are NaN where the clip has no silence.
    """
    power = frame_power(samples)
    frames = samples[: len(power) * HOP].reshape(-1, HOP)
    loud = np.sort(power)[-8:][0]
    active = power >= max(loud * 10 ** (-ACTIVE_RANGE_DB / 10), noise_ceiling(power))
    near_speech = np.convolve(active, np.ones(2 * GUARD_FRAMES + 1))[GUARD_FRAMES:-GUARD_FRAMES] > 0
    level_db = _decibels(power[active].mean())

    silence = np.full(len(SILENCE_EDGES_HZ), np.nan)
    quiet = np.flatnonzero(~near_speech)
    if len(quiet):
        quiet = quiet[power[quiet] <= np.sort(power[quiet])[len(quiet) // 2] * 4]  # leaves out breaths and weak sounds
        bands = np.add.reduceat(_mean_spectrum(frames, quiet), np.array(SILENCE_EDGES_HZ[:-1]) // _BIN_HZ)
        silence = _decibels(np.append(power[quiet].mean(), bands))

    spectrum = _mean_spectrum(frames, np.flatnonzero(active))
    bandwidth_hz = _BIN_HZ * np.flatnonzero(spectrum >= spectrum.max() * 10 ** (-BANDWIDTH_RANGE_DB / 10))[-1]
    snr_db = level_db - silence[0]
    clipped = _clipped_share(samples[first:last])
    swing_db, duration_s = _swing(samples), len(samples) / RATE
    return np.array([duration_s, level_db, bandwidth_hz, snr_db, clipped, swing_db, wss_energy(samples), *silence])


def noise_ceiling(power: np.ndarray) -> float:
    """The power that 10 ms frames of background noise stay under, or 0 where the noise is never heard alone.

    The quietest 200 ms are taken as noise if they are steady and at least 13 dB under the mean of the whole.
    """
    steps = power[: len(power) // 5 * 5].reshape(-1, 5).sum(axis=1) / 5
    if len(steps) < 4:
        return 0.0
    quietest = steps[np.convolve(steps, np.ones(4), "valid").argmin() :][:4].tolist()
    return 2 * max(quietest) if max(quietest) < min(2 * min(quietest), steps.sum() / len(steps) / 20) else 0.0


def wss_energy(samples: np.ndarray) -> float:
    """Purohit et al.'s s: the energy of whole, non-overlapping 25 ms Hamming frames, on the int16 scale, over 1e9."""
    frames = samples[: len(samples) // WSS_FRAME * WSS_FRAME].reshape(-1, WSS_FRAME)
    return float(np.einsum("ij,ij->j", frames, frames) @ _HAMMING_SQUARED) * 32768**2 / 1e9


def _clipped_share(speech: np.ndarray) -> float:
    """Share of samples on a flat top or bottom, at whatever level the clipping happened."""
    flat = 0
    for extreme in (speech >= 0.995 * speech.max(), speech <= 0.995 * speech.min()):
        places = np.flatnonzero(extreme)
        if np.count_nonzero(places[2:] - places[:-2] == 2) >= 3:  # a smooth peak is seldom flat for three samples
            flat += len(places)
    return flat / len(speech)


def _swing(sound: np.ndarray) -> float:
    """The deviation of the level over time. Differencing keeps a rumble's slow waves from counting as change."""
    frames = sound[: len(sound) // SWING_FRAME * SWING_FRAME].reshape(-1, SWING_FRAME)
    return float(_decibels(np.diff(frames).var(axis=1)).std()) if len(frames) >= 6 else np.nan


def _mean_spectrum(frames: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    sample = frames[chosen[:: len(chosen) // MOST_SPECTRA + 1]]
    spectra = np.fft.rfft((sample - sample.mean(axis=1, keepdims=True)) * _WINDOW, norm="forward")
    return (np.abs(spectra) ** 2).mean(axis=0)


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power + FLOOR, dtype=np.float64)
