"""Short-time spectra, and their sums over bands."""

from itertools import pairwise

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.measures.acoustics.catalogue import BAND_EDGES_HZ, MFCC_COUNT
from weakspeech.measures.acoustics.kernel import kernel
from weakspeech.measures.acoustics.pitch import PAD
from weakspeech.measures.speech import HOP, LEVEL

MEL_BANDS = 20
MEL_KNEE_HZ = 700  # the mel scale is linear below this, and logarithmic above
MEL_BOTTOM_HZ = 60  # the lowest pitch
MEL_TOP_HZ = 3800  # so that telephone and studio recordings give the same MFCCs
VOWEL_BAND_HZ = (250, 2500)  # F1 and F2, without the voice bar of a stop or the hiss of a fricative
WHOLE_BAND_HZ = (50, 8000)  # all but rumble
FLOOR_DB = -25  # white noise this far under the speech is added to the bands, so that fainter noise hardly matters


def _window(width: int, size: int) -> np.ndarray:
    """A Hann window amid zeros, scaled so that the bins of a power spectrum add up to the frame's power over LEVEL²."""
    window = np.pad(np.hanning(width + 2)[1:-1], (size - width) // 2)
    return (window * np.sqrt(2 * size / (window @ window)) / LEVEL).astype(np.float32)


SHORT = _window(400, 512)  # 25 ms, for the course of the spectrum
LONG = _window(1024, 1024)  # 64 ms, which resolves the harmonics of a low voice
SHORT_HZ = np.fft.rfftfreq(len(SHORT), 1 / RATE)


def _filters() -> np.ndarray:
    """Rows of weights on the short spectrum: mel bands, plain bands, the vowel band and the whole."""
    corners = np.geomspace(MEL_KNEE_HZ + MEL_BOTTOM_HZ, MEL_KNEE_HZ + MEL_TOP_HZ, MEL_BANDS + 2) - MEL_KNEE_HZ
    mel = [np.interp(SHORT_HZ, corners[band : band + 3], [0, 1, 0]) for band in range(MEL_BANDS)]
    edges_hz = [*pairwise(BAND_EDGES_HZ), VOWEL_BAND_HZ, WHOLE_BAND_HZ]
    plain = [(low <= SHORT_HZ) & (high > SHORT_HZ) for low, high in edges_hz]
    return np.array(mel + plain, np.float32)


FILTERS = _filters()
MEL, PLAIN, VOWEL_BAND, WHOLE = slice(MEL_BANDS), slice(MEL_BANDS, -2), -2, -1
BAND_FLOOR = FILTERS.mean(axis=1) * np.float32(10 ** (FLOOR_DB / 10))
_EXTENTS = np.array([np.flatnonzero(row)[[0, -1]] for row in FILTERS])
# Scaled so that the coefficients' norm is the RMS ripple of the mel spectrum, in dB.
_COSINES = np.cos(np.pi / MEL_BANDS * np.outer(np.arange(MEL_BANDS) + 0.5, np.arange(1, MFCC_COUNT + 1)))
_COSINES = (_COSINES * np.sqrt(2) / MEL_BANDS).astype(np.float32)


def transform(padded: np.ndarray, frames: np.ndarray, window: np.ndarray) -> np.ndarray:
    """The complex spectrum around the centre of each of the numbered frames."""
    windowed = np.empty((len(frames), len(window)), np.float32)
    _cut_frames(padded, window, frames, windowed)
    return np.fft.rfft(windowed, norm="forward")  # with its default norm, NumPy works in double precision


def power_of(spectra: np.ndarray, bins: int) -> np.ndarray:
    """The power in the first `bins` bins."""
    power = np.empty((len(spectra), bins), np.float32)
    _square(spectra.view(np.float32), power)
    return power


def cepstra_of(power: np.ndarray, floor: float) -> np.ndarray:
    """The real cepstrum of each power spectrum, over a floor. It uses up `power`."""
    power += np.float32(floor)
    return np.fft.irfft(np.log(power, out=power).astype(np.complex64))


def band_powers(power: np.ndarray) -> np.ndarray:
    """The short spectra through FILTERS: (frames, filters)."""
    bands = np.empty((len(power), len(FILTERS)), np.float32)
    _apply_filters(power, FILTERS, _EXTENTS, bands)
    return bands


def mel_cepstra(bands: np.ndarray) -> np.ndarray:
    """MFCCs 1 to 12 of each frame, in dB."""
    log_power = np.log(bands[:, MEL] + BAND_FLOOR[MEL])  # NumPy's log10 takes four times as long
    return np.float32(10 / np.log(10)) * (log_power @ _COSINES)


@kernel
def _cut_frames(padded: np.ndarray, window: np.ndarray, frames: np.ndarray, windowed: np.ndarray) -> None:
    for row in range(len(frames)):
        samples = padded[PAD + frames[row] * HOP + (HOP - len(window)) // 2 :]
        for i in range(len(window)):
            windowed[row, i] = samples[i] * window[i]


@kernel
def _square(parts: np.ndarray, power: np.ndarray) -> None:
    for frame in range(len(power)):
        for k in range(power.shape[1]):
            real, imaginary = parts[frame, 2 * k], parts[frame, 2 * k + 1]
            power[frame, k] = real * real + imaginary * imaginary


@kernel
def _apply_filters(power: np.ndarray, filters: np.ndarray, extents: np.ndarray, bands: np.ndarray) -> None:
    for frame in range(len(power)):
        for band in range(len(filters)):
            total = np.float32(0)
            for k in range(np.uint64(extents[band, 0]), np.uint64(extents[band, 1] + 1)):
                total += power[frame, k] * filters[band, k]
            bands[frame, band] = total
