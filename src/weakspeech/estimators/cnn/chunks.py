"""Utterances cut into the network's inputs of 100 frames."""

from collections.abc import Sequence

import numpy as np

from weakspeech.errors import InputError

CHUNK_FRAMES = 100
CHUNK_WIDTH = 40
_SPARE_FRAMES = 45  # a remainder up to this long is dropped


def chunk_starts(frames: int) -> list[int]:
    """The first frame of each chunk. A remainder of more than 45 frames adds the last 100; there is always one."""
    starts = list(range(0, frames - CHUNK_FRAMES + 1, CHUNK_FRAMES))
    if frames % CHUNK_FRAMES > _SPARE_FRAMES or not starts:
        starts.append(max(frames - CHUNK_FRAMES, 0))
    return starts


class Chunks:
    """An index of the chunks of (frames, 40) utterances, which may be lazy or memory-mapped. It keeps no frames."""

    def __init__(self, utterances: Sequence[np.ndarray]) -> None:
        self._utterances = utterances
        starts = []
        for index in range(len(utterances)):
            shape = utterances[index].shape
            if shape[1:] != (CHUNK_WIDTH,) or not shape[0]:
                raise InputError(f"Utterance {index} has shape {shape}. Give (frames, 40) mel-cepstra.")
            starts.append(chunk_starts(shape[0]))
        self.owners = np.repeat(np.arange(len(starts)), np.array([len(some) for some in starts], dtype=int))
        self._starts = np.array([start for some in starts for start in some], dtype=int)

    def __len__(self) -> int:
        return len(self.owners)

    def read(self, indices: np.ndarray) -> np.ndarray:
        """(len(indices), 100, 40) float32. An utterance shorter than a chunk is repeated to fill it."""
        batch = np.empty((len(indices), CHUNK_FRAMES, CHUNK_WIDTH), dtype=np.float32)
        owners, loaded = self.owners[indices].tolist(), None
        for row, (owner, start) in enumerate(zip(owners, self._starts[indices].tolist(), strict=True)):
            if owner != loaded:
                utterance, loaded = self._utterances[owner], owner
            frames = utterance[start : start + CHUNK_FRAMES]
            batch[row] = frames if len(frames) == CHUNK_FRAMES else np.resize(frames, batch.shape[1:])
        if not np.isfinite(batch).all():
            raise InputError(f"Utterance {owners[np.argwhere(~np.isfinite(batch))[0, 0]]} has NaN or infinite frames.")
        return batch
