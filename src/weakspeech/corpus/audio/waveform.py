"""Audio that is held in memory, and stands wherever the path of an audio file does."""

import hashlib
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from weakspeech.corpus import limits
from weakspeech.errors import InputError


class Waveform(str):
    """A name that carries its samples. To all but the decoder and the cache it is the path of a recording."""

    frames: np.ndarray  # (frames, channels), float32, full scale at 1
    rate: int
    digest: str  # of the samples and the rate

    @classmethod
    def from_array(cls, array: ArrayLike, rate: int, name: str) -> Self:
        """Copies the samples, so that a later change to `array` cannot part them from their digest."""
        frames = np.array(_as_frames(_as_floats(array, name), name), dtype=np.float32, order="C")
        content = hashlib.sha256(repr((rate, frames.shape)).encode())
        content.update(frames.data)
        waveform = cls(f"memory:{content.hexdigest()[:16]}/{name}")
        waveform.frames, waveform.rate, waveform.digest = frames, rate, content.hexdigest()
        return waveform


def _as_floats(array: ArrayLike, name: str) -> np.ndarray:
    """Integers are PCM, and are scaled as in a WAV file of their width."""
    try:
        samples = np.asarray(array)
    except (TypeError, ValueError, RuntimeError) as error:  # a ragged list, or a tensor on a GPU
        raise InputError(f"{name} is not an array of samples: {error}") from error
    if samples.dtype.kind == "f":
        return samples
    if samples.dtype.name == "uint8":
        return samples / 128 - 1
    if samples.dtype.name in ("int8", "int16", "int32"):
        return samples / (np.iinfo(samples.dtype).max + 1)
    raise InputError(
        f"{name} holds {samples.dtype.name} values, whose full scale is not known. "
        "Give floats with full scale at 1, or PCM as int16, int32 or uint8."
    )


def _as_frames(samples: np.ndarray, name: str) -> np.ndarray:
    """Channels are the shorter axis: the last for soundfile and SciPy, and the first for librosa and torchaudio."""
    if samples.ndim == 1 or (samples.ndim == 2 and not samples.size):
        return samples.reshape(-1, 1)
    if samples.ndim != 2 or min(samples.shape) > limits.CHANNELS:
        raise InputError(
            f"{name} has the shape {samples.shape}. A recording has one axis of samples, "
            f"and may have another of up to {limits.CHANNELS} channels."
        )
    return samples if len(samples) >= samples.shape[1] else samples.T
