"""Decoding, by content, to mono at one sample rate."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import soxr

from weakspeech.corpus.audio.blocks import Block, Undecodable
from weakspeech.corpus.audio.decoders import Decoder, decoders_for
from weakspeech.errors import UnusableAudio

RATE = 16_000
HELD_SAMPLES = 1 << 22  # the most that is kept of all channels together before one is chosen


@dataclass(frozen=True)
class Span:
    """The part of a file that makes a clip: seconds, and a channel counted from 1. None leaves the choice open."""

    start: float | None = None
    end: float | None = None
    channel: int | None = None


@dataclass(frozen=True, eq=False)
class Audio:
    samples: np.ndarray  # float32, mono, at RATE, at the level recorded
    source_rate: int
    source_channels: int = 1


def read_spans(file: str, spans: Sequence[Span]) -> Iterator[Audio | UnusableAudio]:
    """Decode `file` once, and yield each span's audio, or the reason why there is none, in the order given.

    A span is cut, given its channel and resampled by itself, so its samples never depend on the other spans.
    """
    ready: dict[int, Audio | UnusableAudio] = {}
    turn = 0
    for at, result in _results(file, dict(enumerate(spans))):
        ready[at] = result
        while turn in ready:
            yield ready.pop(turn)
            turn += 1


def _results(file: str, waiting: dict[int, Span]) -> Iterator[tuple[int, Audio | UnusableAudio]]:
    failure = UnusableAudio("damaged, or not audio in a known format")
    try:
        for decoder in decoders_for(file):
            try:
                for at, result in _sweep(file, decoder, dict(waiting)):
                    del waiting[at]
                    yield at, result
            except Undecodable:
                continue
    except UnusableAudio as reason:
        failure = reason
    yield from ((at, failure) for at in waiting)


def _sweep(file: str, decoder: Decoder, spans: Mapping[int, Span]) -> Iterator[tuple[int, Audio | UnusableAudio]]:
    """One pass through the file, which yields each span as it ends."""
    unstarted = sorted(spans, key=lambda at: spans[at].start or 0, reverse=True)
    open_cuts: dict[int, _Cut] = {}
    again: dict[int, Span] = {}
    seconds = 0.0

    def next_wanted(rate: int) -> int:
        return 0 if open_cuts else round((spans[unstarted[-1]].start or 0) * rate)

    def finish(at: int) -> Iterator[tuple[int, Audio | UnusableAudio]]:
        result = open_cuts.pop(at).finish()
        if isinstance(result, Span):
            again[at] = result
        else:
            yield at, result

    if not spans:
        return
    with closing(decoder(file, next_wanted)) as blocks:
        for block in blocks:
            stop = block.first + len(block.frames)
            seconds = stop / block.rate
            while unstarted and round((spans[unstarted[-1]].start or 0) * block.rate) < stop:
                at = unstarted.pop()
                open_cuts[at] = _Cut(spans[at], block.rate, block.frames.shape[1])
            for at, cut in list(open_cuts.items()):
                cut.add(block)
                if cut.stop <= stop:
                    yield from finish(at)
            if not unstarted and not open_cuts:
                break
    for at in list(open_cuts):
        yield from finish(at)
    reason = f"starts after the recording's end at {seconds:.2f} s" if seconds else "holds no samples"
    yield from ((at, UnusableAudio(reason)) for at in unstarted)
    yield from _sweep(file, decoder, again)


class _Cut:
    """Collects one span from the blocks that pass."""

    def __init__(self, span: Span, rate: int, channels: int) -> None:
        self.span, self.rate, self.channels = span, rate, channels
        self.first = round((span.start or 0) * rate)
        self.stop = sys.maxsize if span.end is None else round(span.end * rate)
        self.channel = int(span.channel) if span.channel else 1 if channels == 1 else None
        self.resampler = None if rate == RATE else soxr.ResampleStream(rate, RATE, 1)
        self.mono = bytearray()  # grows in place, where joining blocks would need twice the memory
        self.held: list[np.ndarray] = []
        self.powers: list[np.ndarray] = []
        self.samples_seen = 0

    def add(self, block: Block) -> None:
        frames = block.frames[max(self.first - block.first, 0) : max(self.stop - block.first, 0)]
        if self.channel is None:
            self.powers.append(_frame_powers(frames, self.rate // 50))
            self.samples_seen += frames.size
            self.held = [*self.held, frames] if self.samples_seen <= HELD_SAMPLES else []
        elif self.channel <= self.channels:
            self._append(frames[:, self.channel - 1])

    def finish(self) -> Audio | UnusableAudio | Span:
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
        return Audio(np.frombuffer(self.mono, np.float32), self.rate, self.channels)

    def _append(self, samples: np.ndarray, *, last: bool = False) -> None:
        samples = np.ascontiguousarray(samples)
        self.mono += (self.resampler.resample_chunk(samples, last) if self.resampler else samples).data


def _frame_powers(frames: np.ndarray, size: int) -> np.ndarray:
    """Each channel's variance in each whole stretch of `size` frames."""
    whole = np.ascontiguousarray(frames[: len(frames) // size * size].T)
    with np.errstate(all="ignore"):
        return whole.reshape(len(whole), len(frames) // size, size).var(axis=2).T


def _speech_channel(powers: np.ndarray) -> int:
    """The channel that rises most above its own floor, which steady hum does not. Of near equals, the first."""
    if not len(powers):
        return 0
    powers = np.where(np.isfinite(powers), powers, 0).astype(float)
    rise = powers.mean(axis=0) - 0.99 * np.quantile(powers, 0.1, axis=0)
    return int(np.argmax(rise >= rise.max() / 2))
