"""Compressed audio and video, through PyAV, on the timeline that a player shows."""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, groupby, zip_longest

import av
import numpy as np
from av.container import InputContainer

from weakspeech.corpus.audio.blocks import BLOCK_FRAMES, Block, Undecodable, check_limits
from weakspeech.errors import UnusableAudio

SHORTEST_HOLE_S = 0.1  # timestamps jitter by less, and silence put into a steady voice would spoil its measures
BARE_STREAMS = ("mp3", "aac")  # they store no timestamps, and are often joined end to end
ID3_TAG = re.compile(rb"ID3[\x02-\x04]\x00.([\x00-\x7f]{4})", re.DOTALL)  # ends with its length, 7 bits to a byte
CLOSING_TAGS = (b"TAG", b"APETAGEX")


def read_blocks(file: str) -> Generator[Block, None, None]:
    """The file's audio tracks side by side, as if they were the channels of one."""
    try:
        with ExitStack() as stack:
            media = stack.enter_context(_open(file))
            numbers = [stream.index for stream in media.streams.audio if stream.codec_context is not None]
            # Each track gets a reader of its own, so that none is held in memory while another catches up.
            readers = [media, *(stack.enter_context(_open(file)) for _ in numbers[1:])]
            yield from _side_by_side([_timed_frames(*track) for track in zip(readers, numbers, strict=False)])
    except UnusableAudio:
        raise
    except (av.FFmpegError, OSError, ValueError) as error:
        raise Undecodable from error


@contextmanager
def _open(file: str) -> Iterator[InputContainer]:
    """A playlist may name other files or hosts: none is opened."""
    with open(file, "rb") as stream, av.open(stream, "r", container_options={"protocol_whitelist": "none"}) as media:
        if not media.streams.audio:
            raise Undecodable
        yield media


def _side_by_side(tracks: list[Iterator[av.AudioFrame]]) -> Iterator[Block]:
    """The highest rate with which any track starts is the rate of all. A track that ends early goes on in silence."""
    started = [(first, chain([first], track)) for track in tracks if (first := next(track, None)) is not None]
    if not started:
        return
    rate = max(first.sample_rate for first, _ in started)
    widths = [first.layout.nb_channels for first, _ in started]
    check_limits(rate, sum(widths), 0)
    blocks = [_in_blocks(_as_arrays(frames, rate, first.layout.nb_channels)) for first, frames in started]

    position = 0
    for parts in zip_longest(*blocks):
        length = max(len(part) for part in parts if part is not None)
        check_limits(rate, sum(widths), position + length)
        frames = np.zeros((length, sum(widths)), np.float32)
        for part, end in zip(parts, np.cumsum(widths), strict=True):
            if part is not None:
                frames[: len(part), end - part.shape[1] : end] = part
        yield Block(position, frames, rate)
        position += length


def _timed_frames(media: InputContainer, track: int) -> Iterator[av.AudioFrame]:
    """A track's frames, with silence wherever their timestamps leave a hole, as they do in a recorded call."""
    has_timestamps = media.format.name not in BARE_STREAMS
    due_s = (media.start_time or 0) / av.time_base  # the timestamp at which the samples so far end
    for frame in _decoded_frames(media, track):
        if has_timestamps and frame.time is not None:
            hole_s = frame.time - due_s
            if hole_s > SHORTEST_HOLE_S:
                yield from _silence(hole_s, like=frame)
            if abs(hole_s) > SHORTEST_HOLE_S:  # a step back is a clock that starts again, and loses no samples
                due_s = frame.time
        due_s += frame.samples / frame.sample_rate
        frame.pts = None
        yield frame


def _silence(seconds: float, like: av.AudioFrame) -> Iterator[av.AudioFrame]:
    length = round(seconds * like.sample_rate)
    check_limits(like.sample_rate, like.layout.nb_channels, length)
    zero = b"\x80" if like.format.name.startswith("u8") else b"\0"
    for first in range(0, length, BLOCK_FRAMES):
        frame = av.AudioFrame(like.format.name, like.layout, min(BLOCK_FRAMES, length - first))
        frame.sample_rate = like.sample_rate
        for plane in frame.planes:
            plane.update(zero * plane.buffer_size)
        yield frame


def _decoded_frames(media: InputContainer, track: int) -> Iterator[av.AudioFrame]:
    """A broken packet at either end is a cut-off file. One in the middle is damage. Joined files' tags are skipped."""
    is_bare = media.format.name in BARE_STREAMS
    started = broken = False
    tag_end = 0
    for packet in media.demux(media.streams[track]):
        if is_bare and packet.pos is not None:
            tag_end = max(tag_end, packet.pos + _tag_bytes(bytes(packet)))
            if packet.pos < tag_end and started:  # a cover picture may even look like audio
                continue
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            broken = started
            continue
        if broken and frames and packet.size:
            raise Undecodable
        for frame in frames:
            assert isinstance(frame, av.AudioFrame)
            started = True
            yield frame


def _tag_bytes(packet: bytes) -> int:
    """How far from a packet's start the tag that begins in it reaches, or 0 if it has none."""
    if tag := ID3_TAG.search(packet):
        return tag.end() + sum(byte << 7 * place for place, byte in enumerate(reversed(tag[1])))
    return len(packet) if packet.startswith(CLOSING_TAGS) else 0


def _as_arrays(frames: Iterable[av.AudioFrame], rate: int, channels: int) -> Iterator[np.ndarray]:
    """Float samples at one rate and in one number of channels, though either may change within a track."""
    for _, run in groupby(frames, lambda frame: (frame.sample_rate, frame.layout.name, frame.format.name)):
        resampler = av.AudioResampler(format="flt", rate=rate, frame_size=BLOCK_FRAMES)
        for frame in chain(run, [None]):  # None drains the resampler
            for converted in resampler.resample(frame):
                samples = converted.to_ndarray().reshape(converted.samples, -1)
                if samples.shape[1] != channels:  # a mix could cancel the voice, so the strongest channel fills all
                    strongest = samples.var(axis=0).argmax()
                    samples = samples[:, [strongest] * channels]
                yield samples


def _in_blocks(arrays: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The same samples in blocks of BLOCK_FRAMES, and then the rest."""
    rest = np.empty((0, 0), np.float32)
    for samples in arrays:
        rest = np.concatenate([rest, samples]) if len(rest) else samples
        while len(rest) >= BLOCK_FRAMES:
            yield rest[:BLOCK_FRAMES]
            rest = rest[BLOCK_FRAMES:]
    if len(rest):
        yield rest
