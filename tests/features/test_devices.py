import pytest
import torch

from weakspeech.devices import matrix_type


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
