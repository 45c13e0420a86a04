"""How ktlib's loops are compiled, and the two functions that let them use vector instructions.

A call to the C library's `exp` or `log` makes a loop take one row at a time. These versions are plain
arithmetic, so the compiler handles four or eight rows at once. Both are good to about 1e-13.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])
# Sums may be reordered, but NaN and infinity keep their meaning.
OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: F) -> F:
    """Compile on first use, keep the result on disk, and let threads run it side by side.

    Large results are best allocated by the caller: numpy asks the system for huge pages, and numba does not.
    """
    return cast(F, numba.njit(cache=True, nogil=True, **OPTIONS)(function))


def helper(function: F) -> F:
    """A plain Python function that kernels can call too. Batch and live updates share their code this way.

    It is always inlined. Otherwise a fresh kernel and one loaded from disk call copies that add in different orders.
    """
    return cast(F, register_jitable(forceinline=True, **OPTIONS)(function))


@helper
def exp_negative(x: float) -> float:
    """exp(-x) for x >= 0, as exp(-x / 128) ** 128. Beyond 40 it stays at exp(-40), which is 4e-18."""
    y = -(x if x < 40.0 else 40.0) / 128
    e = 1 / 40320 + y * (1 / 362880 + y * (1 / 3628800 + y * (1 / 39916800)))
    e = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720 + y * (1 / 5040 + y * e)))))))
    return e**128


@helper
def log_positive(x: float) -> float:
    """log(x) for x > 0: the float's exponent, and a series for its mantissa m in [0.71, 1.41]."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52  # the constant is the bit pattern of sqrt(1/2)
    m = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    z = s * s
    series = 1 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * (1 / 11 + z * (1 / 13 + z / 15))))))
    return 2 * s * series + exponent * 0.6931471805599453


@helper
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@helper
def add_scaled(target: np.ndarray, scale: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += scale * source[i]
