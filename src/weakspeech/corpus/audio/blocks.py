"""What every decoder yields: blocks of float32 frames."""

from typing import NamedTuple

import numpy as np

from weakspeech.corpus import limits
from weakspeech.errors import UnusableAudio

BLOCK_FRAMES = 1 << 16  # a few seconds: little memory, and few trips through Python


class Block(NamedTuple):
    first: int  # the position of its first frame in the file
    frames: np.ndarray  # frames x channels
    rate: int


class Undecodable(Exception):
    """This decoder cannot go on. Another may."""


def check_limits(rate: int, channels: int, frames: int) -> None:
    if not limits.LOWEST_RATE_HZ <= rate <= limits.HIGHEST_RATE_HZ:
        raise UnusableAudio(
            f"its sample rate of {rate:,} Hz is outside {limits.LOWEST_RATE_HZ:,} to {limits.HIGHEST_RATE_HZ:,} Hz"
        )
    if channels > limits.CHANNELS:
        raise UnusableAudio(f"has {channels} channels, more than the limit of {limits.CHANNELS}")
    if frames > limits.RECORDING_HOURS * 3600 * rate:
        raise UnusableAudio(f"longer than the limit of {limits.RECORDING_HOURS} hours")
