"""Copies of a clip as other rooms and microphones would have recorded it. They show the model what to ignore."""

from collections.abc import Callable

import numpy as np

from weakspeech.corpus.audio.spans import RATE

VERSION = 1  # part of the cache's keys: raise it when any copy's samples change

Alteration = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _filter(samples: np.ndarray, gain: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    size = 1 << (len(samples) + RATE // 20).bit_length()
    spectrum = np.fft.rfft(samples, size) * gain(np.fft.rfftfreq(size, 1 / RATE))
    return np.fft.irfft(spectrum, size)[: len(samples)]


def _convolve(samples: np.ndarray, reflections: np.ndarray, under_db: float) -> np.ndarray:
    response = reflections * 10 ** (-under_db / 20) / np.linalg.norm(reflections)
    response[0] = 1
    size = 1 << (len(samples) + len(response)).bit_length()
    return np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size))[: len(samples)]


def noisy(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Steady noise, from white to a rumble, 22 to 40 dB under the speech."""
    slope = rng.uniform(0, 0.8)
    noise = _filter(rng.standard_normal(len(samples)), lambda hz: (hz + 80) ** -slope)
    return samples + noise * samples.std() / noise.std() * 10 ** (-rng.uniform(22, 40) / 20)


def reverberant(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An exponentially decaying tail of 0.15 to 0.5 s, 2 to 14 dB under the direct sound."""
    time = np.arange(RATE // 2) / RATE
    response = rng.standard_normal(len(time)) * 10 ** (-3 * time / rng.uniform(0.15, 0.5)) * (time > 0.002)
    return _convolve(samples, response, rng.uniform(2, 14))


def echoing(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Scattered reflections from near walls, which comb the spectrum, 2 to 9 dB under the direct sound."""
    delays = rng.integers(RATE // 500, RATE // 6, 150) * rng.random(150) ** 0.5 + RATE // 1000
    strengths = rng.standard_normal(150) * np.exp(-delays / (RATE * rng.uniform(0.015, 0.06)))
    return _convolve(samples, np.bincount(delays.astype(int), strengths), rng.uniform(2, 9))


def coloured(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another microphone: a response that wanders by a few dB, with its own lower and upper edge."""
    knots_hz, knots_db = np.geomspace(60, RATE / 2, 8), rng.normal(0, 3, 8)
    low_hz, high_hz = rng.uniform(30, 150), rng.uniform(5500, 9000)

    def response(hz: np.ndarray) -> np.ndarray:
        edges = hz**2 / np.hypot(hz**2, low_hz**2) / np.hypot(1, (hz / high_hz) ** 24)
        return edges * 10 ** (np.interp(hz, knots_hz, knots_db) / 20)

    return _filter(samples, response)


ROOMS: dict[str, Alteration] = {"noisy": noisy, "reverberant": reverberant, "echoing": echoing, "coloured": coloured}


def alter(samples: np.ndarray, how: str, seed: int) -> np.ndarray:
    return ROOMS[how](samples, np.random.default_rng(seed)).astype(np.float32)
