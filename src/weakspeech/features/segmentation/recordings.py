"""Segmenting many recordings: from the cache where it has them, and on all workers where it does not."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from weakspeech.corpus import limits
from weakspeech.corpus.audio.spans import Span, read_spans
from weakspeech.devices import Compute
from weakspeech.errors import UnusableAudio
from weakspeech.features.cache import Cache
from weakspeech.features.extract import hash_files
from weakspeech.features.record import VERSIONS
from weakspeech.features.segmentation.frames import analyse_blocks
from weakspeech.features.segmentation.segmenter import VERSION, Segmentation, Stretch, segment_frames
from weakspeech.features.workers import run_batches
from weakspeech.progress import progress

BLOCK_S = 60  # of samples held at once
BATCH_RECORDINGS = 8  # between writes to the cache


class Recording(NamedTuple):
    file: str
    channel: int | None


def segment_recordings(recordings: Sequence[Recording], compute: Compute) -> list[Segmentation | None]:
    """Each recording's segmentation, or None where it cannot be read."""
    contents = hash_files({recording.file for recording in recordings})
    keys = {own: _cache_key(contents[own.file] or own.file, own.channel) for own in recordings}
    cache = Cache()
    found = {key: _from_bytes(packed) for key, packed in cache.get(set(keys.values()))}

    missing = list({key: recording for recording, key in keys.items() if key not in found}.values())
    size = max(1, min(BATCH_RECORDINGS, len(missing) // compute.cores))
    batches = [missing[first : first + size] for first in range(0, len(missing), size)]
    with progress("Finding stretches", len(missing)) as advance:

        def keep(batch: list[Recording], results: list[Segmentation | None]) -> None:
            read = {keys[recording]: result for recording, result in zip(batch, results, strict=True) if result}
            cache.put({key: json.dumps(result).encode() for key, result in read.items()})
            found.update(read)
            advance(len(batch))

        if batches:
            run_batches(_segment_batch, batches, compute, keep)
    return [found.get(keys[recording]) for recording in recordings]


def _segment_batch(batch: list[Recording]) -> list[Segmentation | None]:
    results: list[Segmentation | None] = []
    for recording in batch:
        try:
            results.append(segment_frames(analyse_blocks(_read_blocks(recording))))
        except UnusableAudio:
            results.append(None)
    return results


def _read_blocks(recording: Recording) -> Iterator[np.ndarray]:
    starts = range(0, limits.RECORDING_HOURS * 3600 + 1, BLOCK_S)
    spans = [Span(start, start + BLOCK_S, recording.channel) for start in starts]
    for start, audio in zip(starts, read_spans(recording.file, spans), strict=True):
        if isinstance(audio, UnusableAudio):
            if start and str(audio).startswith("starts after"):
                return
            raise audio
        if not np.isfinite(audio.samples).all():
            raise UnusableAudio("holds samples that are not numbers")
        yield audio.samples


def _cache_key(content: str, channel: int | None) -> bytes:
    return hashlib.sha256(repr(("stretches", content, channel, VERSIONS["audio"], VERSION)).encode()).digest()[:20]


def _from_bytes(packed: bytes) -> Segmentation:
    stretches, *rest = json.loads(packed)
    return Segmentation([Stretch(*stretch) for stretch in stretches], *rest)
