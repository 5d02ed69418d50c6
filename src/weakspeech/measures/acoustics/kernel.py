"""How the inner loops are compiled.

Kernels take their arrays ready made and use plain loops, which keeps the first compilation short. Numba's cache
follows only a kernel's own file, so a kernel calls no kernel of another file; after changing a constant that one
imports (HOP, PAD), delete `__pycache__`. Fast maths leaves NaN handling on.
"""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Any:
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    }
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder can be written, so each run compiles anew
        return njit(**options)(function)
