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

    def batch_size(self, alpha: float) -> int:
        """Plain SGD takes fewer chunks at once where a larger `alpha` lengthens each one's step."""
        if self.adam:
            return self.batch
        largest = int(MAX_BATCH_RATE / (self.rate * (1 + alpha)))
        return max(1, min(self.batch, largest))

    def learning_rate(self, batch_size: int, share_done: float) -> float:
        """For a batch's mean gradient. Under plain SGD it makes the sum of the chunks' own steps."""
        return self.rate * (1 - share_done) if self.adam else self.rate * batch_size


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
    trusted_seed, weak_seed = np.random.SeedSequence(schedule.seed).spawn(2)
    trusted_sampler = _ChunkSampler(trusted, trusted_labels, classes, trusted_seed)
    weak_sampler = _ChunkSampler(weak, weak_labels, classes, weak_seed)
    alpha = schedule.alpha if len(weak) else 0.0
    samplers = [trusted_sampler] if len(trusted) else []
    if alpha:
        samplers.append(weak_sampler)
    if not samplers:
        raise InputError("There is nothing to train on: give trusted utterances, or weak ones and an alpha above 0.")

    device = torch.device(choose_device(compute.device))
    use_bf16 = matrix_type(device.type) == torch.bfloat16 if schedule.bf16 is None else schedule.bf16
    generator = torch.Generator().manual_seed(schedule.seed)
    network = Network(classes, generator, batch_norm=schedule.batch_norm).to(device)
    optimiser_type = torch.optim.Adam if schedule.adam else torch.optim.SGD
    optimiser = optimiser_type(network.parameters(), schedule.rate, fused=True)

    steps = schedule.steps_for(trusted, weak)
    batch_size = schedule.batch_size(alpha)
    with threads(min(compute.cores, torch.get_num_threads())):
        for steps_done in range(0, steps, batch_size):
            size = min(batch_size, steps - steps_done)
            chunks, targets = _draw_batch(samplers, size, device)
            with torch.autocast(device.type, torch.bfloat16, enabled=use_bf16):
                logits = network(chunks)
            trusted_rows = size if len(trusted) else 0
            weak_supervision_loss(logits, targets, trusted_rows, alpha).backward()
            optimiser.param_groups[0]["lr"] = schedule.learning_rate(size, steps_done / steps)
            optimiser.step()
            optimiser.zero_grad()
            advance(size)
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise InputError(f"Training diverged with alpha {alpha:g} and rate {schedule.rate:g}. Lower one of them.")
    return CnnClassifier(network.eval())


class _ChunkSampler:
    """One set's chunks and their targets, without end, in a new order on each pass."""

    def __init__(
        self, utterances: Sequence[np.ndarray], labels: ArrayLike, classes: int, seed: np.random.SeedSequence
    ) -> None:
        self._chunks = Chunks(utterances)
        self._targets = _as_targets(labels, len(utterances), classes)
        self._order = self._shuffled(np.random.default_rng(seed))

    def _shuffled(self, rng: np.random.Generator) -> Iterator[int]:
        while True:
            yield from rng.permutation(len(self._chunks))

    def draw(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        indices = np.fromiter(self._order, int, size)
        return self._chunks.read(indices), self._targets[self._chunks.owners[indices]]


def _draw_batch(samplers: list[_ChunkSampler], size: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """`size` chunks of each sampler in turn, and their targets."""
    chunks, targets = zip(*(sampler.draw(size) for sampler in samplers), strict=True)
    return torch.from_numpy(np.concatenate(chunks)).to(device), torch.from_numpy(np.concatenate(targets)).to(device)


def _as_targets(labels: ArrayLike, utterances: int, classes: int) -> np.ndarray:
    """(utterances, classes) weights, from class indices or from such weights."""
    labels = np.asarray(labels, dtype=np.float32)
    if labels.ndim == 1:
        targets = (labels[:, None] == np.arange(classes)).astype(np.float32)
        has_valid_values = targets.any(axis=1).all()
    else:
        targets = labels
        has_valid_values = (targets >= 0).all()
    if classes < 2 or targets.shape != (utterances, classes) or not has_valid_values:
        raise InputError(
            f"Each of {utterances} utterances needs a class from 0 to {classes - 1}, or {classes} "
            f"probabilities. The labels have shape {labels.shape} and values {np.unique(labels)[:8].tolist()}."
        )
    return targets
