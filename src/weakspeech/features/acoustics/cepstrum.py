"""What the long spectra show of the harmonics: cepstral peak prominence (Hillenbrand and Houde 1996) and H1-H2."""

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.acoustics.kernel import kernel
from weakspeech.features.acoustics.pitch import PAD
from weakspeech.features.acoustics.spectra import LONG, power_of, transform
from weakspeech.features.speech import LEVEL

TOP_HZ = 5000
BINS = TOP_HZ * len(LONG) // RATE + 1
FLOOR = 1e-9  # under any real spectrum; it stands in for the band that a telephone recording lacks
STRIDE = 2  # frames between long spectra
MASK_DB = -25  # the standard noise, against the level of the speech
SMOOTHING = 11  # steps of quefrency, about 1 ms

_STEPS_PER_S = 2 * TOP_HZ
_TREND_FROM, _PEAK_FROM, _PEAK_TO = _STEPS_PER_S // 1000, _STEPS_PER_S // 330, _STEPS_PER_S // 60 + 1
_EMPHASIS = (np.abs(1 - 0.98 * np.exp(-2j * np.pi * np.arange(BINS) / len(LONG))) ** 2).astype(np.float32)
# The spectra of one fixed stretch of white noise. RandomState's stream is the same in every version of NumPy.
_NOISE = np.random.RandomState(0).standard_normal(2 * RATE + 2 * PAD) * LEVEL * 10 ** (MASK_DB / 20)
_MASK = transform(_NOISE.astype(np.float32), 200, LONG, STRIDE)[:, :BINS]


def harmonic_tracks(padded: np.ndarray, period: np.ndarray, voiced: np.ndarray) -> np.ndarray:
    """Each frame's peak prominence, the same in standard noise, and H1-H2, all in dB: (3, frames).

    Faint upper harmonics count towards the plain prominence, so it falls with any noise in the room. The standard
    noise has buried them already, and a little more makes little difference.
    """
    count = len(period)
    spectra = transform(padded, count, LONG, STRIDE)
    power = power_of(spectra, BINS)
    masked = _MASK.take(np.arange(len(power)), axis=0, mode="wrap")
    masked += spectra[:, :BINS]
    period, voiced = period[::STRIDE], voiced[::STRIDE]
    # The peak is sought from 60 to 330 Hz, and higher only in a voice known to be higher.
    shortest = np.where(voiced, np.minimum(period * (_STEPS_PER_S / RATE) - 2, _PEAK_FROM), _PEAK_FROM).astype(np.int64)
    plain, in_noise = _prominence(power, shortest), _prominence(power_of(masked, BINS), shortest)
    return np.repeat((plain, in_noise, _first_over_second(power, period)), STRIDE, axis=1)[:, :count]


def _prominence(power: np.ndarray, shortest: np.ndarray) -> np.ndarray:
    """How far each frame's smoothed cepstral peak stands above the cepstrum's straight trend, in dB."""
    spectra = np.zeros(power.shape, np.complex64)
    spectra.real = np.log(power * _EMPHASIS + np.float32(FLOOR))
    cepstra = np.fft.irfft(spectra)
    smooth = np.empty((len(power), BINS - _TREND_FROM), np.float32)
    _smooth(cepstra, np.empty(BINS + SMOOTHING, np.float32), smooth)
    prominence = np.empty(len(power))
    _above_trend(np.log10(smooth, out=smooth), shortest, prominence)
    return 10 * prominence


def _first_over_second(power: np.ndarray, period: np.ndarray) -> np.ndarray:
    """Level of each frame's first harmonic over its second, in dB."""
    first = len(LONG) / np.where(period > 0, period, 100)
    centres = np.rint(first[:, None] * (1, 2)).astype(np.intp) + BINS * np.arange(len(power))[:, None]
    levels = power.take(centres - 1) + power.take(centres) + power.take(centres + 1) + 1e-12
    return 10 * np.log10(levels[:, 0] / levels[:, 1])


@kernel
def _smooth(cepstra: np.ndarray, squares: np.ndarray, smooth: np.ndarray) -> None:
    """Average the power cepstrum over SMOOTHING steps."""
    for frame in range(len(cepstra)):
        for step in range(len(squares)):
            squares[step] = cepstra[frame, step] * cepstra[frame, step]
        for step in range(smooth.shape[1]):
            total = np.float32(1e-12)
            for near in range(SMOOTHING):
                total += squares[step + near + _TREND_FROM - SMOOTHING // 2]
            smooth[frame, step] = total


@kernel
def _above_trend(levels: np.ndarray, shortest: np.ndarray, prominence: np.ndarray) -> None:
    count = levels.shape[1]
    middle = np.float32((count - 1) / 2)
    for frame in range(len(levels)):
        row = levels[frame]
        total, moment = np.float32(0), np.float32(0)
        for step in range(count):
            total += row[step]
            moment += row[step] * (np.float32(step) - middle)
        slope = 12 * moment / (count * (count * count - 1))
        peak, height = 0, np.float32(-1e30)
        for step in range(shortest[frame] - _TREND_FROM, _PEAK_TO - _TREND_FROM):
            if row[step] > height:
                peak, height = step, row[step]
        prominence[frame] = height - total / count - slope * (peak - middle)
