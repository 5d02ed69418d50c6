"""What the recording is like, apart from the voice in it. Audits and screening read these; no model does."""

from itertools import pairwise

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.measures.speech import ACTIVE_RANGE_DB, HOP, frame_power, loud_power

VERSION = 2  # part of the cache's key: raise it when any value changes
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
GUARD_FRAMES = 3  # between speech and what counts as silence, for the room's echo
BREATH_RATIO = 4  # a quiet frame with this many times the usual one's power holds a breath or a weak sound
MOST_SPECTRA = 48  # frames, spread evenly, that make an average spectrum
BANDWIDTH_RANGE_DB = 65  # a voice's highest band is nearer than this to its peak, and a band cut off is further
SWING_FRAME = RATE // 10  # long enough for noise to have a steady level
FEWEST_SWING_FRAMES = 6  # a shorter vowel may be steady by chance
MACHINE_SWING_DB = 0.3  # hiss and hum stay under 0.2, and a real held vowel, cropped to its middle, over 0.5
WSS_FRAME = RATE * 25 // 1000  # as in the paper

NOISE_STEP_FRAMES, NOISE_STEPS = 5, 4  # 200 ms, longer than the closure of a stop

FLAT = 0.995  # of the extreme sample, which allows for dither
CEILING_QUANTILE = 0.99  # under the overshoots of a rippled top
RIPPLE = 0.15  # of the ceiling: how far resampling or mp3 ripples a flat top
PILE_RATIO = 2.5  # a sine wave, the flattest of natural shapes, has 2.3
LEAST_PILE = 0.04  # of the samples; the pulses of a very steady vowel can pile up fewer
PILE_STRIDE = 3  # a third of the samples shows their distribution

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
    active = power >= max(loud_power(power) * 10 ** (-ACTIVE_RANGE_DB / 10), noise_ceiling(power))
    level_db = _decibels(power[active].mean())
    silence_level_db, *silence_bands_db = _silence_db(frames, power, active)

    spectrum = _mean_spectrum(frames, np.flatnonzero(active))
    present_bins = np.flatnonzero(spectrum >= spectrum.max() * 10 ** (-BANDWIDTH_RANGE_DB / 10))
    return np.array(
        [
            len(samples) / RATE,
            level_db,
            _BIN_HZ * present_bins[-1],
            level_db - silence_level_db,
            _clipped_share(samples[first:last]),
            _swing(samples),
            wss_energy(samples),
            silence_level_db,
            *silence_bands_db,
        ]
    )


def _silence_db(frames: np.ndarray, power: np.ndarray, active: np.ndarray) -> np.ndarray:
    """The level of the silence, then that of each of its bands."""
    near_speech = np.convolve(active, np.ones(2 * GUARD_FRAMES + 1))[GUARD_FRAMES:-GUARD_FRAMES] > 0
    quiet = np.flatnonzero(~near_speech)
    if not len(quiet):
        return np.full(len(SILENCE_EDGES_HZ), np.nan)
    usual_power = np.sort(power[quiet])[len(quiet) // 2]
    silent = quiet[power[quiet] <= BREATH_RATIO * usual_power]
    first_bins = np.array(SILENCE_EDGES_HZ[:-1]) // _BIN_HZ
    bands = np.add.reduceat(_mean_spectrum(frames, silent), first_bins)
    return _decibels(np.append(power[silent].mean(), bands))


def noise_ceiling(power: np.ndarray) -> float:
    """The power that 10 ms frames of background noise stay under, or 0 where the noise is never heard alone.

    The quietest 200 ms are taken as noise if they are steady and at least 13 dB under the mean of the whole.
    """
    count = len(power) // NOISE_STEP_FRAMES
    if count < NOISE_STEPS:
        return 0.0
    steps = power[: count * NOISE_STEP_FRAMES].reshape(count, -1).sum(axis=1) / NOISE_STEP_FRAMES
    start = np.convolve(steps, np.ones(NOISE_STEPS), "valid").argmin()
    quietest = steps[start : start + NOISE_STEPS].tolist()
    is_steady = max(quietest) < 2 * min(quietest)
    is_faint = max(quietest) < steps.sum() / count / 20
    return 2 * max(quietest) if is_steady and is_faint else 0.0


def wss_energy(samples: np.ndarray) -> float:
    """Purohit et al.'s s: the energy of whole, non-overlapping 25 ms Hamming frames, on the int16 scale, over 1e9."""
    frames = samples[: len(samples) // WSS_FRAME * WSS_FRAME].reshape(-1, WSS_FRAME)
    return float(np.einsum("ij,ij->j", frames, frames) @ _HAMMING_SQUARED) * 32768**2 / 1e9


def _clipped_share(speech: np.ndarray) -> float:
    """Share of samples on a flat top or bottom, at whatever level the clipping happened."""
    flat = _flat_samples(speech >= FLAT * speech.max()) + _flat_samples(speech <= FLAT * speech.min())
    sample = np.sort(speech[::PILE_STRIDE])
    sample -= sample.mean()
    piled_share = (_piled_samples(sample) + _piled_samples(-sample[::-1])) / len(sample)
    return max(flat / len(speech), piled_share if piled_share > LEAST_PILE else 0.0)


def _flat_samples(is_extreme: np.ndarray) -> int:
    places = np.flatnonzero(is_extreme)
    runs_of_three = np.count_nonzero(places[2:] - places[:-2] == 2)
    return len(places) if runs_of_three >= 3 else 0  # a smooth peak is seldom flat for three samples


def _piled_samples(ascending: np.ndarray) -> int:
    """How many more samples lie just under the ceiling than in the range below, if only clipping explains them.

    Resampling and lossy coding ripple a flat top, but its samples still pile up.
    """
    ceiling = ascending[int(CEILING_QUANTILE * len(ascending))]
    below_start, top_start = ascending.searchsorted([(1 - 2 * RIPPLE) * ceiling, (1 - RIPPLE) * ceiling])
    top, below = len(ascending) - top_start, top_start - below_start
    return int(top - below) if ceiling > 0 and top > PILE_RATIO * below else 0


def _swing(sound: np.ndarray) -> float:
    """The deviation of the level over time. Differencing keeps a rumble's slow waves from counting as change."""
    frames = sound[: len(sound) // SWING_FRAME * SWING_FRAME].reshape(-1, SWING_FRAME)
    if len(frames) < FEWEST_SWING_FRAMES:
        return np.nan
    steps = frames[:, 1:] - frames[:, :-1]
    return float(_decibels(np.einsum("ij,ij->i", steps, steps) / SWING_FRAME).std())


def _mean_spectrum(frames: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    sample = frames[chosen[:: len(chosen) // MOST_SPECTRA + 1]]
    centred = sample - sample.mean(axis=1, keepdims=True)
    spectra = np.fft.rfft(centred * _WINDOW, norm="forward")
    return (np.abs(spectra) ** 2).mean(axis=0)


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power + FLOOR, dtype=np.float64)
