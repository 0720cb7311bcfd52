"""Tests on a table of answers before and after: do as many students move each way?"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special

from analysis.core.inference import chi2_tail

SPARSE = 10  # moves between two options; with fewer, chi-square is a poor guide
STEPS = 8192


def bowker(table: NDArray) -> tuple[float, int, float, bool]:
    """The statistic, its degrees of freedom, p, and whether p is exact.

    Pairs of options that nobody moved between add no degree of freedom. In R, where there are
    none: `mcnemar.test(table, correct = FALSE)`.
    """
    upper = np.triu_indices(len(table), 1)
    moves, excess = (table + table.T)[upper], (table - table.T)[upper]
    moves, excess = moves[moves > 0], excess[moves > 0]
    statistic = float((excess**2 / moves).sum())
    exact = bool((moves < SPARSE).any())
    if statistic == 0:
        return 0.0, len(moves), 1.0, exact
    p = _exact_tail(statistic, moves) if exact else chi2_tail(statistic, len(moves))
    return statistic, len(moves), float(p), exact


def _exact_tail(statistic: float, moves: NDArray) -> float:
    """P(statistic or more) were every move's direction a coin toss.

    The pairs' terms are convolved on a fine grid, rounded up so that ties count.
    """
    below, tail = np.zeros(STEPS), 0.0
    below[0] = 1.0
    for count in moves:
        forwards = np.arange(count + 1)
        chances = np.exp(_log_choose(count, forwards) - count * np.log(2))
        shifts = np.ceil((2 * forwards - count) ** 2 / count / statistic * STEPS).astype(int)
        term = np.bincount(np.minimum(shifts, STEPS), chances, STEPS + 1)
        tail += below @ term[::-1].cumsum()[:STEPS]
        below = fft.irfft(fft.rfft([below, term[:STEPS]], 2 * STEPS).prod(axis=0))[:STEPS]
        below = np.maximum(below, 0)
    return min(tail, 1.0)


def sign_test(up: int, down: int) -> float:
    """Two-sided, and NaN where nobody moved. In R: `binom.test(up, up + down)`."""
    return min(1.0, 2 * special.bdtr(min(up, down), up + down, 0.5)) if up + down else np.nan


def fisher_test(hits: NDArray, sizes: NDArray) -> float:
    """Fisher's two-sided p for the hits in two samples. In R: `fisher.test`."""
    total = hits.sum()
    first = np.arange(max(0, total - sizes[1]), min(sizes[0], total) + 1)
    chances = special.softmax(_log_choose(sizes[0], first) + _log_choose(sizes[1], total - first))
    return min(1.0, chances[chances <= chances[hits[0] - first[0]] * (1 + 1e-7)].sum())


def _log_choose(n: int, k: NDArray) -> NDArray[np.float64]:
    return -np.log(n + 1) - special.betaln(k + 1, n - k + 1)
