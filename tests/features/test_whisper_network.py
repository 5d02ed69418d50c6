import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from weakspeech.devices import threads
from weakspeech.features.encoders import attention, linear
from weakspeech.features.encoders.encoder import WINDOW_S, Pool, batches, windows
from weakspeech.features.encoders.source import find_encoder
from weakspeech.features.encoders.whisper_input import Layout, log_mel
from weakspeech.features.encoders.whisper_network import WhisperNetwork


def noise(samples, seed=0):
    random = np.random.default_rng(seed)
    return (random.normal(0, 0.1, samples) * np.sin(np.arange(samples) / 900) ** 8).astype(np.float32)


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-4), (torch.int16, 5e-3)])
def test_each_clip_of_a_batch_gets_what_transformers_gives_it_alone(dtype, error):
    from transformers import WhisperFeatureExtractor, WhisperModel

    source = find_encoder("openai/whisper-tiny")
    stock, extractor = WhisperModel.from_pretrained(source.folder), WhisperFeatureExtractor()
    network = WhisperNetwork(source.read_json("config.json"), stock.state_dict(), "cpu", dtype)
    clips = [noise(8000), 1e-3 * noise(4319, 1), noise(16_001, 2)]  # of even and odd lengths, and far apart in level
    layout, fired, positions = Layout([len(clip) for clip in clips], "cpu"), [], stock.encoder.embed_positions.weight
    stock.encoder.layers[-1].fc2.register_forward_pre_hook(lambda _, inputs: fired.append(inputs[0][0]))
    with torch.inference_mode():
        mels = log_mel(clips, layout, 80)
        *_, (states, units) = network.encode(clips, layout)
        for index, clip in enumerate(clips):
            mel = extractor(clip, sampling_rate=16000, padding="longest", return_tensors="pt").input_features
            np.testing.assert_allclose(mels[2 * layout.starts[index] :][: mel.shape[2]].T, mel[0], atol=1e-4)
            theirs = torch.nn.functional.gelu(stock.encoder.conv2(torch.nn.functional.gelu(stock.encoder.conv1(mel))))
            theirs = theirs.transpose(1, 2) + positions[: theirs.shape[2]]
            for layer in stock.encoder.layers:
                theirs = layer(theirs, None)
            for ours, right in ((layout.split(states)[index], theirs[0]), (layout.split(units)[index], fired[index])):
                assert (ours - right).norm() < error * right.norm()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("attend", [attention.attend_padded, attention.attend_clip_by_clip])
def test_attention_stays_within_each_clip(attend, dtype):
    layout = Layout([2880, 130_000, 24_160], "cpu")
    projections = torch.randn(len(layout.clip), 3, 4, 16, generator=torch.Generator().manual_seed(0)).to(dtype)
    mixed = attend(projections, layout)
    assert mixed.isfinite().all()
    for own, found in zip(layout.split(projections.float()), layout.split(mixed), strict=True):
        weights = (torch.einsum("qhd,khd->hqk", own[:, 0], own[:, 1]) / 4).softmax(2)
        np.testing.assert_allclose(found.float(), torch.einsum("hqk,khd->qhd", weights, own[:, 2]), atol=0.02)


@given(st.integers(0, 20), st.integers(1, 300), st.integers(1, 40), st.integers(-10, 10), st.sampled_from([1, 9]))
def test_the_integer_product_is_within_its_rounding_of_the_true_one(rows, pairs, outputs, exponent, power):
    random = torch.Generator().manual_seed(0)
    inputs, weight = (torch.randn(count, 2 * pairs, generator=random) ** power for count in (rows, outputs))
    inputs, bias = inputs * 10.0**exponent, torch.randn(outputs, generator=random) * 10.0**exponent
    layer = linear.IntegerLinear(weight, bias)
    found, true = layer(inputs), inputs.double() @ weight.double().T + bias
    assert ((found - true).abs() <= 2e-4 * inputs.norm(dim=1)[:, None] * weight.norm(dim=1) + 1e-6 * bias.abs()).all()
    assert torch.equal(layer(inputs[-1:]), found[-1:])


@pytest.mark.parametrize("row", [[1.0] * 8192, [1.0, 0.0], [-1.0, 0.0], [0.0, 0.0]])
def test_the_integer_product_cannot_overflow(row):
    rows = torch.tensor([row])
    assert linear.IntegerLinear(rows, None)(rows).item() == pytest.approx(rows.square().sum().item(), rel=5e-3)


def test_the_integer_product_is_the_same_on_several_threads(monkeypatch):
    layer, inputs = linear.IntegerLinear(torch.randn(70, 32), None), torch.randn(2, 9, 32)
    alone = layer(inputs)
    monkeypatch.setattr(linear, "PRODUCTS_A_THREAD", 1)
    with threads(3):
        assert torch.equal(layer(inputs), alone)


def test_pooling_by_hand():
    pool = Pool(1, clips=2)
    pool.add(0, torch.tensor([[5.0, 1.0], [0, 7]]), torch.tensor([[12.0, -1.0], [9, 0]]), torch.tensor([0, 1]))
    states, units = torch.tensor([[0.0, 2.0], [9, 1], [8, 0]]), torch.tensor([[0.0, -1.0], [-3, 3], [50, 50]])
    pool.add(0, states, units, torch.tensor([0, 0, -1]))
    np.testing.assert_allclose(pool.embeddings(), [[1 / 3, -1 / 3, 2, 1], [-1, 1, 3, 0]], atol=1e-4)


@given(st.lists(st.integers(1, 12)))
def test_batches_hold_every_clip_and_fit_when_padded(seconds):
    found = [seconds[some] for some in batches([16000 * length for length in seconds], 10)]
    assert [length for batch in found for length in batch] == seconds
    assert all(len(batch) == 1 or len(batch) * max(batch) <= 10 for batch in found)


@given(st.integers(1600, 130 * 16000))
def test_windows_cover_everything_and_fit(length):
    speech = np.sin(np.arange(length, dtype=np.float32) ** 0.5)
    pieces = windows(speech)
    assert sum(map(len, pieces)) == length
    assert max(map(len, pieces)) <= WINDOW_S * 16000
    assert min(map(len, pieces)) >= min(length, 10 * 16000)
