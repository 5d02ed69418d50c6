"""Decoders with one interface: blocks of float32 frames, on a grid that does not depend on what is asked for."""

from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import soundfile

from weakspeech.corpus import limits
from weakspeech.corpus.audio.waveform import Waveform
from weakspeech.errors import UnusableAudio

if TYPE_CHECKING:
    import av

BLOCK_FRAMES = 1 << 16


class Block(NamedTuple):
    first: int  # the position of its first frame in the file
    frames: np.ndarray  # frames x channels
    rate: int


class Undecodable(Exception):
    """This decoder cannot go on. Another may."""


NextWanted = Callable[[int], int]  # given the sample rate, the first frame that is still needed
Decoder = Callable[[str, NextWanted], Generator[Block, None, None]]


def decoders_for(file: str) -> list[Decoder]:
    """The decoders to try, in order."""
    if isinstance(file, Waveform):
        return [waveform_blocks]
    try:
        with open(file, "rb") as stream:
            head = stream.read(3)
    except (FileNotFoundError, ValueError) as error:
        raise UnusableAudio("file not found") from error
    except OSError as error:
        raise UnusableAudio(f"cannot be opened ({error.strerror})") from error
    if not head:
        raise UnusableAudio("empty file")
    is_mpeg = head == b"ID3" or head >= b"\xff\xe0"  # libsndfile stops at an mp3's stated length, which may be short
    return [ffmpeg_blocks] if is_mpeg else [sndfile_blocks, ffmpeg_blocks]


def waveform_blocks(file: str, next_wanted: NextWanted) -> Generator[Block, None, None]:
    assert isinstance(file, Waveform)
    for first in range(0, len(file.frames), BLOCK_FRAMES):
        yield Block(first, file.frames[first : first + BLOCK_FRAMES], file.rate)


def sndfile_blocks(file: str, next_wanted: NextWanted) -> Generator[Block, None, None]:
    try:
        with soundfile.SoundFile(file) as sound:
            rate = sound.samplerate
            _check_limits(rate, sound.channels, 0)
            if not sound.frames:
                raise Undecodable  # a recorder that was cut off leaves a length of 0 in the header
            # After a seek, a lossy codec gives slightly different samples.
            exact = sound.seekable() and sound.subtype.startswith(("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW"))
            if exact and sound.frames > (beyond := limits.RECORDING_HOURS * 3600 * rate):
                sound.seek(beyond)
                _check_limits(rate, sound.channels, beyond + len(sound.read(1)))
                sound.seek(0)
            position = 0
            while position < sound.frames:
                wanted = min(next_wanted(rate), sound.frames - 1) // BLOCK_FRAMES * BLOCK_FRAMES
                if exact and wanted > position:
                    position = sound.seek(wanted)
                frames = sound.read(BLOCK_FRAMES, dtype="float32", always_2d=True)
                if not len(frames):
                    return
                _check_limits(rate, sound.channels, position + len(frames))
                yield Block(position, frames, rate)
                position += len(frames)
    except (soundfile.SoundFileError, TypeError, UnicodeError) as error:  # TypeError: a name that ends in .raw
        raise Undecodable from error


def ffmpeg_blocks(file: str, next_wanted: NextWanted) -> Generator[Block, None, None]:
    """Decodes from the start, since a seek in a compressed stream is not exact."""
    import av

    position = 0
    try:  # a playlist may name other files or hosts: none is opened
        with (
            open(file, "rb") as stream,
            av.open(stream, "r", container_options={"protocol_whitelist": "none"}) as media,
        ):
            if not media.streams.audio:
                raise Undecodable
            to_blocks = av.AudioResampler(format="flt", frame_size=BLOCK_FRAMES)
            for frame in _frames(media):
                for block in to_blocks.resample(frame):
                    frames = block.to_ndarray().reshape(block.samples, -1)
                    _check_limits(block.sample_rate, frames.shape[1], position + len(frames))
                    yield Block(position, frames, block.sample_rate)
                    position += len(frames)
    except UnusableAudio:
        raise
    except (av.FFmpegError, OSError, ValueError) as error:
        raise Undecodable from error


def _frames(media: "av.container.InputContainer") -> "Generator[av.AudioFrame | None, None, None]":
    """Every frame, then None. A broken packet at either end is a cut-off file. One in the middle is damage."""
    import av

    started = broken = False
    for packet in media.demux(media.streams.audio[0]):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            broken = started
            continue
        if broken and frames and packet.size:
            raise Undecodable
        for frame in frames:
            started, frame.pts = True, None
            yield frame
    yield None


def _check_limits(rate: int, channels: int, frames: int) -> None:
    if not limits.LOWEST_RATE_HZ <= rate <= limits.HIGHEST_RATE_HZ:
        raise UnusableAudio(
            f"its sample rate of {rate:,} Hz is outside {limits.LOWEST_RATE_HZ:,} to {limits.HIGHEST_RATE_HZ:,} Hz"
        )
    if channels > limits.CHANNELS:
        raise UnusableAudio(f"has {channels} channels, more than the limit of {limits.CHANNELS}")
    if frames > limits.RECORDING_HOURS * 3600 * rate:
        raise UnusableAudio(f"longer than the limit of {limits.RECORDING_HOURS} hours")
