"""Utterances cut into the network's inputs of 100 frames."""

from collections.abc import Sequence

import numpy as np

from weakspeech.errors import InputError

# The authors' code sets all three.
CHUNK_FRAMES = 100
CHUNK_WIDTH = 40  # mel-cepstral coefficients
LONGEST_DROPPED_REMAINDER = 45  # frames


def chunk_starts(frames: int) -> list[int]:
    """The first frame of each chunk. A remainder of more than 45 frames adds the last 100; there is always one."""
    starts = list(range(0, frames - CHUNK_FRAMES + 1, CHUNK_FRAMES))
    if frames % CHUNK_FRAMES > LONGEST_DROPPED_REMAINDER or not starts:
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
        chunk_counts = np.array([len(own) for own in starts], dtype=int)
        self.owners = np.repeat(np.arange(len(starts)), chunk_counts)  # each chunk's utterance
        self._starts = np.array([start for own in starts for start in own], dtype=int)

    def __len__(self) -> int:
        return len(self.owners)

    def read(self, indices: np.ndarray) -> np.ndarray:
        """(len(indices), 100, 40) float32. An utterance shorter than a chunk is repeated to fill it."""
        batch = np.empty((len(indices), CHUNK_FRAMES, CHUNK_WIDTH), dtype=np.float32)
        owners, starts = self.owners[indices].tolist(), self._starts[indices].tolist()
        loaded_owner = None
        for row, (owner, start) in enumerate(zip(owners, starts, strict=True)):
            if owner != loaded_owner:  # a lazy utterance is read once for a run of its chunks
                utterance, loaded_owner = self._utterances[owner], owner
            frames = utterance[start : start + CHUNK_FRAMES]
            batch[row] = frames if len(frames) == CHUNK_FRAMES else np.resize(frames, (CHUNK_FRAMES, CHUNK_WIDTH))
        is_finite = np.isfinite(batch).all(axis=(1, 2))
        if not is_finite.all():
            raise InputError(f"Utterance {owners[is_finite.argmin()]} has NaN or infinite frames.")
        return batch
