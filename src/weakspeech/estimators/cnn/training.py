"""Stochastic gradient descent on trusted and weak chunks together."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike

from weakspeech.devices import LOCAL, Compute, choose_device, matrix_type, threads
from weakspeech.errors import InputError
from weakspeech.estimators.cnn.chunks import Chunks
from weakspeech.estimators.cnn.classifier import CnnClassifier
from weakspeech.estimators.cnn.network import Network, weak_supervision_loss

# A batch stands in for its chunks' separate steps only while their sum is a short move.
MAX_BATCH_RATE = 0.03


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The paper's training by default. `rate` and `steps` are those of one chunk a step, whatever the batch.

    adam: take Adam's steps, at a `rate` that holds for a whole batch and falls to nothing by the end.
    batch_norm: normalise over the batch, and not within each chunk.
    steps: how many chunks to draw from each set, in place of `epochs` passes over the larger one.
    batch: the most chunks to take from each set at once. 1 is the authors' procedure.
    bf16: whether to compute in bfloat16, with float32 weights. By default, where the device has instructions for it.
    """

    alpha: float = 0.1
    epochs: int = 30
    steps: int | None = None
    rate: float = 1e-4
    batch: int = 32
    adam: bool = False
    batch_norm: bool = False
    bf16: bool | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        counts = self.epochs, self.batch, 1 if self.steps is None else self.steps
        if not (0 <= self.alpha < math.inf and self.rate > 0 and min(counts) >= 1):
            raise InputError(f"Cannot train with {self}. Alpha must be 0 or more, and the rate and counts positive.")

    def steps_for(self, *sets: Sequence[np.ndarray]) -> int:
        """The steps that training on these sets of utterances takes: pass it as `steps` to give a baseline as many."""
        return self.steps or self.epochs * max(len(Chunks(utterances)) for utterances in sets)


def train_cnn(
    trusted: Sequence[np.ndarray],
    trusted_labels: ArrayLike,
    weak: Sequence[np.ndarray] = (),
    weak_labels: ArrayLike = (),
    *,
    classes: int = 2,
    schedule: Schedule | None = None,
    compute: Compute = LOCAL,
    advance: Callable[[int], None] = lambda steps: None,
) -> CnnClassifier:
    """Minimise L_trusted + alpha L_weak over utterances of (frames, 40) mel-cepstra, reading one batch at a time.

    Labels are class indices, or (utterances, classes) probabilities; scaling such a row weights its utterance.
    Either set may be empty. `advance` is called after each batch with the steps that it took.
    """
    schedule = schedule or Schedule()
    seeds = np.random.SeedSequence(schedule.seed).spawn(2)
    sets = _Stream(trusted, trusted_labels, classes, seeds[0]), _Stream(weak, weak_labels, classes, seeds[1])
    alpha = schedule.alpha if len(weak) else 0.0
    streams = [stream for stream, weight in zip(sets, (1, alpha), strict=True) if weight and len(stream.chunks)]
    if not streams:
        raise InputError("There is nothing to train on: give trusted utterances, or weak ones and an alpha above 0.")

    steps = schedule.steps_for(trusted, weak)
    batch = schedule.batch
    if not schedule.adam:
        batch = max(1, min(batch, int(MAX_BATCH_RATE / (schedule.rate * (1 + alpha)))))
    target = torch.device(choose_device(compute.device))
    bf16 = matrix_type(target.type) == torch.bfloat16 if schedule.bf16 is None else schedule.bf16
    network = Network(classes, torch.Generator().manual_seed(schedule.seed), batch_norm=schedule.batch_norm).to(target)
    parameters = list(network.parameters())
    optimiser = (torch.optim.Adam if schedule.adam else torch.optim.SGD)(parameters, schedule.rate, fused=True)
    with threads(min(compute.cores, torch.get_num_threads())):
        for done in range(0, steps, batch):
            size = min(batch, steps - done)
            drawn = zip(*(stream.draw(size) for stream in streams), strict=True)
            chunks, targets = (torch.from_numpy(np.concatenate(parts)).to(target) for parts in drawn)
            with torch.autocast(target.type, torch.bfloat16, enabled=bf16):
                logits = network(chunks)
            loss = weak_supervision_loss(logits, targets, size if len(trusted) else 0, alpha)
            loss.backward()
            optimiser.param_groups[0]["lr"] = schedule.rate * (1 - done / steps if schedule.adam else size)
            optimiser.step()
            optimiser.zero_grad()
            advance(size)
    if not all(parameter.isfinite().all() for parameter in parameters):
        raise InputError(f"Training diverged with alpha {alpha:g} and rate {schedule.rate:g}. Lower one of them.")
    return CnnClassifier(network.eval())


class _Stream:
    """One set's chunks and their targets, without end, in a new order on each pass."""

    def __init__(
        self, utterances: Sequence[np.ndarray], labels: ArrayLike, classes: int, seed: np.random.SeedSequence
    ) -> None:
        self.chunks = Chunks(utterances)
        labels = np.asarray(labels, dtype=np.float32)
        self._targets = (labels[:, None] == np.arange(classes)).astype(np.float32) if labels.ndim == 1 else labels
        fits = self._targets.shape == (len(utterances), classes) and (self._targets >= 0).all()
        if not (fits and classes >= 2 and (labels.ndim == 2 or self._targets.any(axis=1).all())):
            raise InputError(
                f"Each of {len(utterances)} utterances needs a class from 0 to {classes - 1}, or {classes} "
                f"probabilities. The labels have shape {labels.shape} and values {np.unique(labels)[:8].tolist()}."
            )
        self._order = self._shuffled(np.random.default_rng(seed))

    def _shuffled(self, rng: np.random.Generator) -> Iterator[int]:
        while True:
            yield from rng.permutation(len(self.chunks))

    def draw(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        indices = np.fromiter(self._order, int, size)
        return self.chunks.read(indices), self._targets[self.chunks.owners[indices]]
