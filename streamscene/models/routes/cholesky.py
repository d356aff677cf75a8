"""Cholesky factorisation of small positive definite systems, inside kernels."""

import math

from streamscene.models.jit import Float2, subkernel


@subkernel
def eliminate(system: Float2) -> float:
    """Factor A = L Lᵀ in place, and return log det A.

    The first rows hold A's lower triangle. Each further row is a right-hand side b, and becomes L⁻¹ b.
    """
    log_determinant = 0.0
    for j in range(system.shape[1]):
        for i in range(j, system.shape[0]):
            rest = system[i, j]
            for k in range(j):
                rest -= system[i, k] * system[j, k]
            system[i, j] = math.sqrt(max(rest, 1e-300)) if i == j else rest / system[j, j]
        log_determinant += 2 * math.log(system[j, j])
    return log_determinant


@subkernel
def substitute(system: Float2) -> None:
    """After `eliminate`, turn each right-hand side into A⁻¹ b."""
    n = system.shape[1]
    for side in range(n, system.shape[0]):
        for j in range(n - 1, -1, -1):
            solved = system[side, j] = system[side, j] / system[j, j]
            for k in range(j):
                system[side, k] -= solved * system[j, k]
