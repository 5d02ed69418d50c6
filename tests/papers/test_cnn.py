import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from weakspeech import InputError
from weakspeech.estimators.cnn.chunks import Chunks, chunk_starts
from weakspeech.estimators.cnn.classifier import CnnClassifier
from weakspeech.estimators.cnn.network import Network, weak_supervision_loss
from weakspeech.estimators.cnn.training import Schedule, train_cnn

QUICK = Schedule(steps=200, rate=1e-3, batch=8, alpha=1, adam=True)


def utterances(count, classes=2, seed=0):
    """Noise in which class k rises and falls at its own pace, at a random phase."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % classes
    waves = [np.sin(np.arange(200) * (0.1 + 0.3 * label) + rng.uniform(0, 7))[:, None] for label in labels]
    return [(wave + rng.normal(size=(200, 40)) / 2).astype(np.float32) for wave in waves], labels


def network(seed=0):
    return Network(2, torch.Generator().manual_seed(seed))


def plainly(net):
    """The paper's layers in sequence, with a true batch norm, on the same parameters."""
    norm, pool = nn.BatchNorm2d(64), nn.MaxPool2d(2)
    norm.weight, norm.bias = net.norm.weight, net.norm.bias
    stages = net.conv1, pool, net.conv2, pool, net.conv3, pool, norm, nn.Flatten()
    return nn.Sequential(*stages, net.dense1, nn.ReLU(), net.dense2, nn.ReLU(), net.dense3)


def weights(model):
    return np.concatenate([array.ravel() for array in model.to_arrays().values()])


def test_the_papers_parameter_count():
    assert sum(parameter.numel() for parameter in network().parameters()) == 623_233


def test_a_batch_gives_the_outputs_and_gradients_of_the_plain_layers_one_chunk_at_a_time():
    net, generator = network(), torch.Generator().manual_seed(1)
    for parameter in net.norm.parameters():
        nn.init.normal_(parameter, generator=generator)
    chunks = torch.randn(3, 100, 40, generator=generator)
    ours, theirs = net(chunks), torch.cat([plainly(net)(chunk.T[None, None]) for chunk in chunks])
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=0)
    gradients = [torch.autograd.grad(logits.sum(), list(net.parameters())) for logits in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_the_loss_by_hand():
    logits, targets = torch.tensor([[0.8], [0.3], [0.6]]).logit(), torch.eye(2)[[1, 0, 0]]
    trusted, weak = -(np.log(0.8) + np.log(0.7)) / 2, -np.log(0.4)
    assert weak_supervision_loss(logits, targets, 2, 0.1).item() == pytest.approx(trusted + 0.1 * weak)
    assert weak_supervision_loss(logits[:2], targets[:2], 2, 50).item() == pytest.approx(trusted)


@pytest.mark.parametrize(
    ("frames", "starts"), [(1, [0]), (99, [0]), (100, [0]), (145, [0]), (146, [0, 46]), (299, [0, 100, 199])]
)
def test_chunk_starts(frames, starts):
    assert chunk_starts(frames) == starts


@given(st.lists(st.integers(1, 500), min_size=1, max_size=4))
def test_chunks_are_runs_of_their_own_utterance_that_miss_at_most_45_frames(lengths):
    chunks = Chunks([np.tile(np.arange(length)[:, None], 40) for length in lengths])
    frames = chunks.read(np.arange(len(chunks)))[:, :, 7]
    for owner, length in enumerate(lengths):
        own = frames[chunks.owners == owner]
        assert ((own - own[:, :1] - np.arange(100)) % length == 0).all()
        assert length - 45 <= len(np.unique(own)) <= length


def test_batches_train_the_same_model_as_single_steps():
    data, single = (*utterances(8), *utterances(16, seed=1)), Schedule(steps=64, batch=1, bf16=False)
    start = weights(CnnClassifier(network()))
    slow, quick = (weights(train_cnn(*data, schedule=s)) - start for s in (single, Schedule(steps=64)))
    assert np.linalg.norm(quick - slow) < 0.15 * np.linalg.norm(slow)


def test_weak_labels_teach_several_classes_and_alpha_zero_ignores_them():
    trusted, weak, (new, truth) = utterances(2, 3), utterances(30, 3, seed=1), utterances(30, 3, seed=2)
    assert (train_cnn(*trusted, *weak, classes=3, schedule=QUICK).predict(new).classes == truth).mean() > 0.9
    blind = Schedule(alpha=0, epochs=1)
    ignored = train_cnn(*trusted, *weak, classes=3, schedule=blind)
    assert blind.steps_for(trusted[0], weak[0]) == 60
    equal_steps = train_cnn(*trusted, classes=3, schedule=replace(blind, steps=60))
    assert (weights(ignored) == weights(equal_steps)).all()


def test_trains_on_soft_weak_labels_alone_and_survives_export():
    (weak, labels), (new, truth) = utterances(20), utterances(20, seed=1)
    model = train_cnn([], [], weak, 0.8 * np.eye(2)[labels] + 0.1, schedule=QUICK)
    vote = CnnClassifier.from_arrays(model.to_arrays()).predict(new)
    assert (vote.classes == truth).all()
    assert (vote.probabilities == model.predict(new).probabilities).all()
    assert model.predict(new[3:4]).probabilities[0] == pytest.approx(vote.probabilities[3], abs=1e-5)

    mixed = model.predict([np.concatenate([new[0][:100], new[1]])])
    assert mixed.classes == [1] and mixed.shares[0] == pytest.approx(([1, 2] + mixed.probabilities[0]) / 4)


def test_the_seed_alone_decides_and_global_state_is_untouched():
    before, data = torch.get_rng_state(), utterances(4)
    first, again, other = (weights(train_cnn(*data, schedule=Schedule(epochs=1, seed=seed))) for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()
    assert torch.equal(before, torch.get_rng_state())


def test_lazy_utterances_are_never_all_in_memory():
    class Lazy:  # 640 MB if held
        def __len__(self):
            return 1000

        def __getitem__(self, index):
            return np.zeros((4000, 40), dtype=np.float32)

    train_cnn(*utterances(2), schedule=Schedule(steps=1))  # torch's late imports
    tracemalloc.start()
    train_cnn(Lazy(), np.arange(1000) % 2, schedule=Schedule(steps=64))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize(
    ("data", "labels", "message"),
    [
        ([np.zeros((100, 13))], [0], r"shape \(100, 13\)"),
        ([np.full((100, 40), np.nan)], [0], "Utterance 0 has NaN"),
        ([np.zeros((100, 40))], [2], "class from 0 to 1"),
        ([np.zeros((100, 40))], [np.nan], "class from 0 to 1"),
        ([], [], "nothing to train on"),
    ],
)
def test_bad_input_is_named(data, labels, message):
    with pytest.raises(InputError, match=message):
        train_cnn(data, labels)
