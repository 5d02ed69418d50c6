"""How the inner loops are compiled.

Kernels take their arrays ready made and use plain loops, which keeps the first compilation short. Numba's cache
follows only a kernel's own file, so a kernel calls no kernel of another file; after changing a constant that one
imports (HOP, PAD), delete `__pycache__`. Fast maths leaves NaN handling on.
"""

from numba import njit

kernel = njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp", "nsz"})
