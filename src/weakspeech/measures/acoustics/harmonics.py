"""What 64 ms spectra show of the harmonics, frame by frame: cepstral peak prominence, H1-H2 and steady tones.

This prominence follows the voice where the standard's (`cpps`) follows the recording too: it skips pauses, finds a
pitch above 330 Hz, and changes little when a telephone takes the top of the band away.
"""

import math
from typing import NamedTuple

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.measures.acoustics.kernel import kernel
from weakspeech.measures.acoustics.pitch import PAD
from weakspeech.measures.acoustics.spectra import LONG, cepstra_of, power_of, transform
from weakspeech.measures.speech import LEVEL

TOP_HZ = 5000  # as in the standard
BINS = TOP_HZ * len(LONG) // RATE + 1
FLOOR = 1e-9  # under any real spectrum; it stands in for the band that a telephone recording lacks
STRIDE = 2  # frames between spectra, which still overlap by two thirds
MASK_DB = -25  # the standard noise, against the level of the speech: louder than a clinic's room
MASK_SPECTRA = 100  # two seconds of it, repeated
SMOOTHING = 11  # steps of quefrency, about 1 ms

TONE_LAG = 2  # spectra between the two readings of a partial's frequency: 40 ms, which fits into a quick note
LOWEST_TONE_BIN = 10  # 156 Hz, above the strongest partials of mains hum
TONE_POWER_SHARE = 0.1  # of the frame, so that a faint whine behind a whisper is not its partial

_STEPS_PER_S = 2 * TOP_HZ
_TREND_FROM = _STEPS_PER_S // 1000  # past the vocal tract's part of the cepstrum
_PEAK_FROM, _PEAK_TO = _STEPS_PER_S // 330, _STEPS_PER_S // 60 + 1
_EMPHASIS = (np.abs(1 - 0.98 * np.exp(-2j * np.pi * np.arange(BINS) / len(LONG))) ** 2).astype(np.float32)
# The spectra of one fixed stretch of white noise. RandomState's stream is the same in every version of NumPy.
_NOISE = np.random.RandomState(0).standard_normal(2 * RATE + 2 * PAD) * LEVEL * 10 ** (MASK_DB / 20)
_MASK = transform(_NOISE.astype(np.float32), STRIDE * np.arange(MASK_SPECTRA), LONG)[:, :BINS]


class HarmonicTracks(NamedTuple):
    cpp_db: np.ndarray
    masked_cpp_db: np.ndarray  # in standard noise
    h1_h2_db: np.ndarray
    partial_drift: np.ndarray  # relative change of the strongest partial's frequency in 40 ms; 1 where there is none


def harmonic_tracks(padded: np.ndarray, period: np.ndarray, voiced: np.ndarray, wanted: np.ndarray) -> HarmonicTracks:
    """A value for each wanted frame.

    Faint upper harmonics count towards the plain prominence, so it falls with any noise in the room. The standard
    noise has buried them already, and a little more makes little difference.
    """
    is_needed = np.zeros(-(-len(wanted) // STRIDE), bool)
    is_needed[wanted.nonzero()[0] // STRIDE] = True
    needed = is_needed.nonzero()[0]
    frames = STRIDE * needed

    spectra = transform(padded, frames, LONG)
    power = power_of(spectra, BINS)
    masked_spectra = _MASK[needed % MASK_SPECTRA]
    masked_spectra += spectra[:, :BINS]

    # The peak is sought from 60 to 330 Hz, and higher only in a voice known to be higher.
    before_own_peak = period[frames] * (_STEPS_PER_S / RATE) - 2
    shortest = np.where(voiced[frames], np.minimum(before_own_peak, _PEAK_FROM), _PEAK_FROM).astype(np.int64)
    drift = np.ones(len(needed))
    _partial_drift(power, needed, drift)

    tracks = np.zeros((len(HarmonicTracks._fields), len(is_needed)))
    tracks[:, needed] = (
        _prominence_db(power, shortest),
        _prominence_db(power_of(masked_spectra, BINS), shortest),
        _first_over_second_db(power, period[frames]),
        drift,
    )
    return HarmonicTracks(*tracks.repeat(STRIDE, axis=1)[:, : len(wanted)])


def _prominence_db(power: np.ndarray, shortest: np.ndarray) -> np.ndarray:
    """How far each frame's smoothed cepstral peak stands above the cepstrum's least-squares line."""
    cepstra = cepstra_of(power * _EMPHASIS, FLOOR)
    smooth = np.empty((len(power), BINS - _TREND_FROM), np.float32)
    _smooth(cepstra, np.empty(BINS + SMOOTHING, np.float32), smooth)
    prominence = np.empty(len(power))
    _above_trend(np.log(smooth, out=smooth), shortest, prominence)  # NumPy's log10 takes four times as long
    return 10 / math.log(10) * prominence


def _first_over_second_db(power: np.ndarray, period: np.ndarray) -> np.ndarray:
    """Level of each frame's first harmonic over its second. Each is three bins wide."""
    f0_bins = len(LONG) / np.where(period > 0, period, 100)  # any period will do for a frame without one
    harmonic_bins = np.rint(f0_bins[:, None] * (1, 2)).astype(np.intp)
    centres = harmonic_bins + BINS * np.arange(len(power))[:, None]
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
        trend = total / count + slope * (peak - middle)
        prominence[frame] = height - trend


@kernel
def _peak_place(power: np.ndarray, peak: int) -> float:
    """Where a spectral peak lies between bins, by a parabola through its logarithm."""
    below = math.log((power[peak] + FLOOR) / (power[peak - 1] + FLOOR))
    above = math.log((power[peak] + FLOOR) / (power[peak + 1] + FLOOR))
    return peak + 0.5 * (below - above) / (abs(below + above) + FLOOR)


@kernel
def _partial_drift(power: np.ndarray, places: np.ndarray, drift: np.ndarray) -> None:
    """Compare each spectrum's strongest partial with itself TONE_LAG spectra later. `places` count in spectra."""
    for row in range(len(power) - TONE_LAG):
        if places[row + TONE_LAG] != places[row] + TONE_LAG:
            continue
        now, later = power[row], power[row + TONE_LAG]
        total = np.float32(0)
        for k in range(BINS):
            total += now[k]
        peak, highest = LOWEST_TONE_BIN, np.float32(0)
        for k in range(LOWEST_TONE_BIN, BINS - 1):
            if now[k] > highest:
                peak, highest = k, now[k]
        if highest > TONE_POWER_SHARE * total and highest >= now[peak - 1]:
            drift[row] = abs(_peak_place(later, peak) - _peak_place(now, peak)) / peak
