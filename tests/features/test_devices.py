from collections import Counter

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from weakspeech.devices import matrix_type
from weakspeech.features.encoders import whisper
from weakspeech.features.encoders.encoder import Utterance
from weakspeech.features.encoders.source import find_encoder


@pytest.mark.parametrize(
    ("level", "features", "dtype"),
    [
        ("AVX512", {"avx512bf16": True}, torch.bfloat16),
        ("AVX512", {"avx512bf16": False}, torch.int16),
        ("AVX2", {}, torch.int16),
        ("DEFAULT", {}, torch.float32),
    ],
)
def test_the_matrix_type_suits_the_processor_with_any_pytorch(monkeypatch, level, features, dtype):
    monkeypatch.delattr(torch.cpu, "get_capabilities", raising=False)  # as before PyTorch 2.11
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: level)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_features", lambda: features)
    assert matrix_type("cpu") == dtype


class LikeAGpu(TorchDispatchMode):
    """Makes PyTorch's "meta" device, which has shapes and no values, refuse what a GPU would, and counts its work."""

    def __init__(self):
        super().__init__()
        self.calls = Counter()

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        options, name = options or {}, function.overloadpacket.__name__
        listed = [own for argument in arguments for own in (argument if isinstance(argument, list) else [argument])]
        devices = {own.device.type for own in listed if isinstance(own, torch.Tensor) and own.ndim}
        assert len(devices) < 2, f"{name} mixes devices"
        if devices == {"meta"} and any(str(own) == "cpu" for own in [*options.values(), *arguments[1:2]]):
            self.calls["to the host"] += 1
            return torch.ones(arguments[0].shape, dtype=arguments[0].dtype)
        self.calls[name] += 1
        return function(*arguments, **options)


@pytest.mark.parametrize("prompt", ["Please open the window", ""])
def test_more_clips_cost_a_gpu_no_more_products_and_no_more_copies_to_the_host(monkeypatch, prompt):
    monkeypatch.setattr(whisper, "batch_seconds", lambda *_: 2000)
    encoder, calls = whisper.Whisper(find_encoder("openai/whisper-tiny"), "meta", torch.bfloat16), []
    for count in (1, 2, 9):  # the first run also prepares the weights
        clips = [Utterance(np.ones(30_000 + 999 * clip, np.float32), prompt, True) for clip in range(count)]
        with LikeAGpu() as device:
            assert len(encoder.process(clips, "en")) == count
        calls.append([device.calls[name] for name in ("to the host", "linear", "scaled_dot_product_attention")])
    assert calls[1] == calls[2]
    assert min(calls[1]) > 0
