"""Gaussian elimination for small systems. Column `size` is the right-hand side."""

import numpy as np
from numpy.typing import NDArray

from analysis.models.kernel.compiled import inner


@inner
def eliminate(system: NDArray, pivots: int, size: int) -> None:
    """Eliminate the first unknowns."""
    for pivot in range(pivots):
        # With a handful of choosers a pivot can be negative, and the step would lead away.
        system[pivot, pivot] = abs(system[pivot, pivot])
        for row in range(pivot + 1, size):
            factor = system[row, pivot] / system[pivot, pivot]
            for column in range(np.uint64(pivot + 1), np.uint64(size + 1)):
                system[row, column] -= factor * system[pivot, column]


@inner
def substitute(system: NDArray, pivots: int, size: int, unknowns: NDArray) -> float:
    """Find the eliminated unknowns from the later ones, and return the largest of their sizes."""
    largest = 0.0
    for row in range(pivots - 1, -1, -1):
        value = system[row, size]
        for column in range(row + 1, size):
            value -= system[row, column] * unknowns[column]
        unknowns[row] = value / system[row, row]
        largest = max(abs(unknowns[row]), largest)
    return largest
