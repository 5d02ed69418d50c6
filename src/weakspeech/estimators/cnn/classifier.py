"""A trained network, which classifies an utterance by the vote of its chunks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from weakspeech.errors import InputError
from weakspeech.estimators.cnn.chunks import Chunks
from weakspeech.estimators.cnn.network import Network, log_probabilities

_CPU_BATCH = 32  # chunks that stay in a core's cache
_GPU_BATCH = 512  # chunks that take a few hundred MB


@dataclass(frozen=True)
class ChunkVote:
    classes: np.ndarray  # (utterances,): the class of most chunks; a tie goes to the higher mean probability
    shares: np.ndarray  # (utterances, classes): of the chunks' votes, with their mean probabilities as one more
    probabilities: np.ndarray  # (utterances, classes): the chunks' mean


@dataclass(frozen=True)
class CnnClassifier:
    network: Network

    @property
    def classes(self) -> int:
        return max(self.network.dense3.out_features, 2)  # two classes share one output

    def predict(self, utterances: Sequence[np.ndarray]) -> ChunkVote:
        """Classify (frames, 40) mel-cepstra, in float32. No utterance's result depends on the others."""
        chunks = Chunks(utterances)
        device = self.network.dense3.weight.device
        batch = _CPU_BATCH if device.type == "cpu" else _GPU_BATCH
        votes = np.zeros((len(utterances), self.classes))
        summed_probabilities = np.zeros_like(votes)
        for start in range(0, len(chunks), batch):
            indices = np.arange(start, min(start + batch, len(chunks)))
            with torch.inference_mode():
                logits = self.network(torch.from_numpy(chunks.read(indices)).to(device))
                probabilities = log_probabilities(logits).exp().cpu().numpy()
            owners = chunks.owners[indices]
            np.add.at(summed_probabilities, owners, probabilities)
            np.add.at(votes, (owners, probabilities.argmax(axis=1)), 1)

        chunk_counts = votes.sum(axis=1, keepdims=True)
        mean_probabilities = summed_probabilities / chunk_counts
        tie_breaker = mean_probabilities / 2  # less than one vote, so that it can only settle a tie
        winners = (votes + tie_breaker).argmax(axis=1)
        shares = (votes + mean_probabilities) / (chunk_counts + 1)
        return ChunkVote(winners, shares, mean_probabilities)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The whole state, as plain arrays."""
        return {name: value.cpu().numpy().copy() for name, value in self.network.state_dict().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], device: str = "cpu") -> Self:
        try:
            classes = max(len(arrays["dense3.bias"]), 2)
            network = Network(classes, torch.Generator(), batch_norm="norm.running_mean" in arrays)
            network.load_state_dict({name: torch.tensor(value) for name, value in arrays.items()})
        except (KeyError, RuntimeError) as error:
            raise InputError(f"These weights are not the network's: {error}") from error
        return cls(network.to(device).eval())
