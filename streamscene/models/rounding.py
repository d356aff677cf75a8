"""Rounding inside kernels, for numbers that are published."""

from collections.abc import Callable

import numba
import numpy as np


def _rounded(value: float, parts: float) -> float:
    """To the nearest 1 / parts."""
    return float(np.rint(value * parts) / parts)


# With fast mathematics the division would become a product, and 222.2 would read 222.20000000000002.
rounded: Callable[[float, float], float] = numba.extending.register_jitable(
    fastmath=False, error_model="numpy"
)(_rounded)
