"""The shape of the spectrum, by which tasks are told apart. It needs no pitch, so a whisper is treated as a voice is.

The distance between two shapes is the RMS difference of their smoothed spectra, in dB.
"""

import numpy as np

from weakspeech.features.segmentation.frames import MEL_HZ, MEL_SHARE, Frames, decibels
from weakspeech.features.segmentation.tracks import cepstra, windows

FORMANT_BANDS = MEL_HZ < 4000  # where formants lie, and all that a telephone keeps
COEFFICIENTS = 7  # enough for formants, and too few for harmonics
FLOOR_DB = -40  # valleys deeper than this hold only the room's noise
SMOOTHING_FRAMES = 2  # on either side, which steadies the spectrum of a hoarse voice


def spectral_shapes(frames: Frames) -> np.ndarray:
    """Each frame's spectral envelope, whatever its level: (frames, COEFFICIENTS)."""
    power = windows(frames.mel_power[:, FORMANT_BANDS], SMOOTHING_FRAMES).sum(axis=-1)
    floor = power.sum(axis=1, keepdims=True) * 10 ** (FLOOR_DB / 10)
    return cepstra(decibels(power + floor * MEL_SHARE[FORMANT_BANDS]), COEFFICIENTS)


def distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.linalg.norm(one - other, axis=-1)
