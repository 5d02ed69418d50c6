"""Decoding, by content, to mono at one sample rate."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace

import numpy as np
import soxr

from weakspeech.corpus.audio.blocks import Block, Undecodable
from weakspeech.corpus.audio.decoders import Decoder, decoders_for
from weakspeech.errors import UnusableAudio

RATE = 16_000
HELD_SAMPLES = 1 << 22  # the most that is kept of all channels together before one is chosen
WINDOWS_A_SECOND = 50  # short enough for a pause between syllables to show
FLOOR_QUANTILE = 0.1
FLOOR_DISCOUNT = 0.99  # under 1, so that a steady vowel, which is all floor, still beats a silent channel


@dataclass(frozen=True)
class Span:
    """The part of a file that makes a clip: seconds, and a channel counted from 1. None leaves the choice open."""

    start: float | None = None
    end: float | None = None
    channel: int | None = None


@dataclass(frozen=True, eq=False)
class Audio:
    samples: np.ndarray  # float32, mono, at the rate asked for, at the level recorded
    source_rate: int
    source_channels: int = 1


Result = Audio | UnusableAudio


def read_spans(file: str, spans: Sequence[Span], rate: int | None = RATE) -> Iterator[Result]:
    """Decode `file` once, and yield each span's audio, or the reason why there is none, in the order given.

    A span is cut, given its channel and resampled by itself, so its samples never depend on the other spans.
    A `rate` of None keeps the file's own.
    """
    finished: dict[int, Result] = {}
    next_number = 0
    for number, result in _try_decoders(file, dict(enumerate(spans)), rate):
        finished[number] = result
        while next_number in finished:
            yield finished.pop(next_number)
            next_number += 1


def _try_decoders(file: str, waiting: dict[int, Span], rate: int | None) -> Iterator[tuple[int, Result]]:
    """Each decoder gets the spans that those before it could not reach."""
    failure = UnusableAudio("damaged, or not audio in a known format")
    try:
        for decoder in decoders_for(file):
            with suppress(Undecodable):
                for number, result in _decode(file, decoder, dict(waiting), rate):
                    del waiting[number]
                    yield number, result
    except UnusableAudio as reason:
        failure = reason
    for number in waiting:
        yield number, failure


def _decode(file: str, decoder: Decoder, spans: Mapping[int, Span], rate: int | None) -> Iterator[tuple[int, Result]]:
    """One pass through the file, which yields each span as it ends."""
    if not spans:
        return
    unstarted = sorted(spans, key=lambda number: spans[number].start or 0, reverse=True)  # the next is the last
    buffers: dict[int, _SpanBuffer] = {}
    second_pass: dict[int, Span] = {}
    decoded_s = 0.0

    def next_start(source_rate: int) -> int:
        return round((spans[unstarted[-1]].start or 0) * source_rate)

    def next_wanted(source_rate: int) -> int:
        return 0 if buffers else next_start(source_rate)

    def finish(number: int) -> Iterator[tuple[int, Result]]:
        result = buffers.pop(number).finish()
        if isinstance(result, Span):
            second_pass[number] = result
        else:
            yield number, result

    with closing(decoder(file, next_wanted)) as blocks:
        for block in blocks:
            block_end = block.first + len(block.frames)
            decoded_s = block_end / block.rate
            while unstarted and next_start(block.rate) < block_end:
                number = unstarted.pop()
                buffers[number] = _SpanBuffer(spans[number], block.rate, block.frames.shape[1], rate or block.rate)
            for number, buffer in list(buffers.items()):
                buffer.add(block)
                if buffer.stop <= block_end:
                    yield from finish(number)
            if not unstarted and not buffers:
                break
    for number in list(buffers):
        yield from finish(number)
    reason = f"starts after the recording's end at {decoded_s:.2f} s" if decoded_s else "holds no samples"
    for number in unstarted:
        yield number, UnusableAudio(reason)
    yield from _decode(file, decoder, second_pass, rate)


class _SpanBuffer:
    """Collects one span from the blocks that pass."""

    def __init__(self, span: Span, source_rate: int, channels: int, rate: int) -> None:
        self.span, self.source_rate, self.channels = span, source_rate, channels
        self.first = round((span.start or 0) * source_rate)
        self.stop = sys.maxsize if span.end is None else round(span.end * source_rate)
        self.channel = int(span.channel) if span.channel else None  # None until one is chosen
        if channels == 1:
            self.channel = self.channel or 1
        self.resampler = None if source_rate == rate else soxr.ResampleStream(source_rate, rate, 1)
        self.mono = bytearray()  # grows in place, where joining blocks would need twice the memory
        self.held: list[np.ndarray] = []
        self.powers: list[np.ndarray] = []
        self.samples_seen = 0

    def add(self, block: Block) -> None:
        first = max(self.first - block.first, 0)
        stop = max(self.stop - block.first, 0)
        frames = block.frames[first:stop]
        if self.channel is None:
            self.powers.append(_window_powers(frames, self.source_rate // WINDOWS_A_SECOND))
            self.samples_seen += frames.size
            self.held = [*self.held, frames] if self.samples_seen <= HELD_SAMPLES else []
        elif self.channel <= self.channels:
            self._append(frames[:, self.channel - 1])

    def finish(self) -> Result | Span:
        """The audio. A span that was too long to hold comes back with its channel, for a second pass."""
        if self.channel is None:
            channel = _speech_channel(np.concatenate(self.powers))
            if self.samples_seen > HELD_SAMPLES:
                return replace(self.span, channel=channel + 1)
            for frames in self.held:
                self._append(frames[:, channel])
        elif self.channel > self.channels:
            return UnusableAudio(f"has no channel {self.channel}, only {self.channels}")
        self._append(np.empty(0, np.float32), last=True)
        return Audio(np.frombuffer(self.mono, np.float32), self.source_rate, self.channels)

    def _append(self, samples: np.ndarray, *, last: bool = False) -> None:
        samples = np.ascontiguousarray(samples)
        if self.resampler:
            samples = self.resampler.resample_chunk(samples, last)
        self.mono += samples.data


def _window_powers(frames: np.ndarray, size: int) -> np.ndarray:
    """Each channel's variance in each whole window of `size` frames, as (windows, channels)."""
    windows = len(frames) // size
    by_channel = np.ascontiguousarray(frames[: windows * size].T)
    with np.errstate(all="ignore"):
        return by_channel.reshape(len(by_channel), windows, size).var(axis=2).T


def _speech_channel(powers: np.ndarray) -> int:
    """The channel that rises most above its own noise floor, which steady hum does not. Of near equals, the first."""
    if not len(powers):
        return 0
    powers = np.where(np.isfinite(powers), powers, 0).astype(float)
    floor = np.quantile(powers, FLOOR_QUANTILE, axis=0)
    above_floor = np.maximum(powers - FLOOR_DISCOUNT * floor, 0)  # a fade dips below it, and must not count against
    rise = above_floor.mean(axis=0)
    is_near_best = rise >= rise.max() / 2  # within 3 dB
    return int(np.argmax(is_near_best))
