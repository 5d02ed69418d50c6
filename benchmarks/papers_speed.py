"""CPU time of the two papers' methods against their plain counterparts, on one thread and generated data.

Run: python benchmarks/papers_speed.py
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from torch import nn

from weakspeech import ReliabilityAwareClassifier
from weakspeech.estimators.cnn.training import Schedule, train_cnn
from weakspeech.features.mel_cepstrum import mel_cepstrum


def cpu_seconds(job: Callable[[], object]) -> float:
    """The least of three runs, so that the first can pay for compiling."""
    times = []
    for _ in range(3):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def reliability(rng: np.random.Generator) -> None:
    x = rng.normal(size=(100_000, 13))
    reliable = rng.random(len(x)) < expit(x @ rng.normal(size=13) / 2 + 1)
    y = rng.random(len(x)) < np.where(reliable, expit(x @ rng.normal(size=13)), 0.4)
    plain = cpu_seconds(lambda: LogisticRegression().fit(x, y))
    print(f"Logistic regression, 100,000 x 13: {plain:.3f} s")
    for gate in ("linear", "constant", "nonlinear"):
        ours = cpu_seconds(partial(ReliabilityAwareClassifier(gate).fit, x, y))
        print(f"  reliability-aware, {gate} gate: {ours:.3f} s, {ours / plain:.1f} times as long")


def one_step_a_chunk(chunks: np.ndarray) -> None:
    """The paper's layers and training, written plainly."""
    stages = [layer for n, m in ((1, 16), (16, 32), (32, 64)) for layer in (nn.Conv2d(n, m, 5), nn.MaxPool2d(2))]
    dense = [nn.Linear(576, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 1), nn.Sigmoid()]
    network = nn.Sequential(*stages, nn.BatchNorm2d(64), nn.Flatten(), *dense)
    optimiser = torch.optim.SGD(network.parameters(), lr=1e-4)
    for index, chunk in enumerate(torch.from_numpy(chunks)):
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy(network(chunk[None, None]), torch.full((1, 1), index % 2.0)).backward()
        optimiser.step()


def cnn(rng: np.random.Generator) -> None:
    chunks = rng.normal(size=(1000, 100, 40)).astype(np.float32)
    data = (list(chunks), np.arange(1000) % 2) * 2
    plain = cpu_seconds(lambda: one_step_a_chunk(chunks))
    print(f"CNN, one step a chunk: {plain:.2f} s for 1,000 chunks")
    for name, bf16 in (("default", None), ("float32", False)):
        ours = cpu_seconds(partial(train_cnn, *data, schedule=Schedule(epochs=2, bf16=bf16))) / 4
        print(f"  batched, {name}: {ours:.2f} s, {plain / ours:.1f} times as fast")


def cepstra(rng: np.random.Generator) -> None:
    pulses = (np.arange(60 * 16_000) % 130 == 0) + 0.01 * rng.normal(size=60 * 16_000)
    vowel = lfilter([0.1], [1, -1.8, 0.9], pulses).astype(np.float32)
    print(f"Mel-cepstra: {60 * cpu_seconds(lambda: mel_cepstrum(vowel)):.1f} s for an hour of audio")


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for benchmark in (reliability, cnn, cepstra):
            benchmark(np.random.default_rng(0))
