"""The McNemar-Bowker test: do as many students move each way between every two options?"""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

SPARSE = 10  # moves between two options; with fewer, chi-square is a poor guide
STEPS = 20_000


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
    p = _exact_tail(statistic, moves) if exact else stats.chi2.sf(statistic, len(moves))
    return statistic, len(moves), float(p), exact


def _exact_tail(statistic: float, moves: NDArray) -> float:
    """P(statistic or more) were every move's direction a coin toss.

    The pairs' terms are convolved on a fine grid, rounded up so that ties count.
    """
    below, tail = np.zeros(STEPS), 0.0
    below[0] = 1.0
    for count in moves:
        forwards = np.arange(count + 1)
        chances = stats.binom.pmf(forwards, count, 0.5)
        shifts = np.ceil((2 * forwards - count) ** 2 / count / statistic * STEPS).astype(int)
        tail += below.sum() * chances[shifts >= STEPS].sum()
        convolved = np.zeros(STEPS)
        for shift, chance in zip(shifts[shifts < STEPS], chances[shifts < STEPS], strict=True):
            convolved[shift:] += chance * below[: STEPS - shift]
            tail += chance * below[STEPS - shift :].sum()
        below = convolved
    return min(tail, 1.0)
