"""The cores and the device that the slow work runs on. PyTorch, which is slow to load, is imported only on use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

from weakspeech.errors import InputError

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Compute:
    """Where the slow work runs. It changes results by rounding at most.

    jobs: cores to use; all of them by default. device: auto, cpu, cuda or mps.
    scheduler: a Dask client or a scheduler's address, whose workers then do the measuring.
    """

    jobs: int | None = None
    device: str = "auto"
    scheduler: Any = None

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, Integral) and self.jobs >= 1):
            raise InputError(f"`jobs=` must be 1 or more. It is {self.jobs!r}.")
        if self.device not in ("auto", "cpu", "cuda", "mps"):
            raise InputError(f'"{self.device}" is not a device. Use auto, cpu, cuda or mps.')

    @property
    def cores(self) -> int:
        return self.jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


LOCAL = Compute()


def choose_device(device: str) -> str:
    """The device of that name, or for "auto" the best that there is."""
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [name for name, found in present.items() if found]
    if device != "auto" and device not in usable:
        raise InputError(
            f'PyTorch finds no device "{device}" here. Leave `device=` out, or give {" or ".join(usable)}.'
        )
    return usable[0] if device == "auto" else device


def matrix_type(device: str) -> "torch.dtype":
    """The fastest type that is precise enough: bfloat16 where it is native, int16 on other x86 CPUs, or float32."""
    import torch
    from llvmlite.binding import get_host_cpu_features

    if device != "cpu":
        is_native = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if is_native else torch.float32
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return torch.float32
    is_native = get_host_cpu_features().get("avx512bf16", False)  # PyTorch itself tells only from 2.11 on
    return torch.bfloat16 if is_native and torch.backends.mkldnn.is_available() else torch.int16


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Give each thread started inside this block `count` threads of PyTorch's."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
