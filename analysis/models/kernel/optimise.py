"""Maximise the penalised marginal likelihood: EM, hurried by a quasi-Newton correction.

EM crawls along the few directions in which all items move together, such as stretching the
ability scale. Each step here is EM's step plus S times the gradient, where S estimates what EM
leaves out of the inverse Hessian. S starts from directions known to be slow, if any, and learns
by BFGS updates (method QN2 of Jamshidian and Jennrich, 1997).
"""

import numpy as np
from numpy.typing import NDArray

from analysis.models.kernel.compiled import compiled, inner
from analysis.models.kernel.expectation import expected_counts
from analysis.models.kernel.lanes import add_to, clear, load, total
from analysis.models.kernel.layout import (
    LANES,
    MEMORY,
    NONE,
    UNCHOSEN_LOGIT,
    Coding,
    Grid,
    Sample,
    Scratch,
    Workspace,
)
from analysis.models.kernel.logits import fill_lookup, solve_blocks

LONGEST_CORRECTION = 2.0  # in logits
QUADRATIC_STEP = 0.3  # below this, in logits, one Newton step all but solves a block
NEWTON_STEPS = 6


@inner
def _gather(params: NDArray, coding: Coding, work: Workspace) -> None:
    """Pass the rows' expected counts on to the blocks' totals, and drop what nobody chose."""
    start, _, theta, chosen, mass, _, _, _, _ = work.blocks
    counts, parts, by_category = work.counts, coding.row_categories, work.by_category
    clear(by_category)
    clear(mass)
    for row in range(len(counts)):
        for part in range(parts.shape[1]):
            if parts[row, part] != NONE:
                for lane in range(0, theta.size, LANES):
                    add_to(by_category, parts[row, part], lane, load(counts, row, lane))
    for block in range(len(start) - 1):
        for category in range(start[block], start[block + 1]):
            plain = linear = load(theta, 0, 0) * 0.0
            for lane in range(0, theta.size, LANES):
                count = load(by_category, category, lane)
                moment = count * load(theta, 0, lane)
                add_to(mass[0, block], 0, lane, count)
                add_to(mass[0, block], 1, lane, moment)
                plain, linear = plain + count, linear + moment
            choosers = total(plain) + coding.least_count[block]
            chosen[0, 0, category], chosen[0, 1, category] = choosers, total(linear)
            if choosers == 0:
                params[0, category] = UNCHOSEN_LOGIT


@inner
def _dot(left: NDArray, right: NDArray) -> float:
    even = odd = 0.0  # two sums, so that neither waits for the other
    for i in range(len(left) // 2):
        even += left[2 * i] * right[2 * i]
        odd += left[2 * i + 1] * right[2 * i + 1]
    return even + odd


@inner
def _add(target: NDArray, factor: float, vector: NDArray) -> None:
    for i in range(len(target)):
        target[i] += factor * vector[i]


@inner
def _correct(vector: NDArray, slow: NDArray, history: NDArray, result: NDArray) -> None:
    """S times a vector, for S = slow' slow + moves' misses + misses' moves. The rows of `history`
    are a move, its miss, a move, its miss...
    """
    clear(result)
    for k in range(len(slow)):
        _add(result, _dot(slow[k], vector), slow[k])
    for k in range(len(history)):
        _add(result, _dot(history[k ^ 1], vector), history[k])


@compiled
def maximise(
    coding: Coding,
    grid: Grid,
    sample: Sample,
    weights: NDArray,
    slow: NDArray,
    tolerance: float,
    max_passes: int,
    work: Workspace,
    scratches: tuple[Scratch, Scratch],
) -> tuple[bool, int, float]:
    """Move the workspace's parameters to fit the sample, each respondent counted `weights` times.

    The passes work in single or double precision, whichever of the two `scratches` has room. It
    has converged when the next step is shorter than `tolerance` standard errors, for every block
    and for their common move. That step is still taken. Returns whether it converged, the number
    of passes, and the last one's spill.
    """
    (single, double), vectors, start = scratches, work.vectors, work.blocks.start
    x, em, g, move, last_g = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    last_em, correction, history, params = vectors[5], vectors[6], vectors[7:], work.tables[0]
    clear(vectors[1:7])
    learnt = retreats = passes = 0
    best, spill, converged = -np.inf, 0.0, False

    while passes < max_passes and not converged:
        passes += 1
        penalty = fill_lookup(params, coding.row_categories, work)
        if single.slab.size:
            value, spill = expected_counts(work.lookup, grid, sample, weights, single, work.counts)
        else:
            value, spill = expected_counts(work.lookup, grid, sample, weights, double, work.counts)
        rounding = 1e-7 if single.slab.size else 1e-13
        if not value - penalty >= best - rounding * abs(best):
            # Overshot: go back half way, twice, and then trust only EM.
            retreats += 1
            for i in range(len(x)):
                shorter = last_em[i] if retreats == 3 else move[i] / 2
                x[i], move[i] = x[i] + shorter - move[i], shorter
            learnt *= retreats != 3
            continue
        best, retreats, distance = value - penalty, 0, 0.0

        _gather(params, coding, work)
        clear(em)
        _add(em, 1.0, x)
        solve_blocks(work.tables[1], work.blocks, QUADRATIC_STEP, NEWTON_STEPS, passes > 1)
        _add(em, -1.0, x)
        for block in range(len(start) - 1):
            squared = 0.0  # the block's step, in its standard errors
            for i in range(start[block], start[block + 1]):
                squared += g[i] * em[i] + g[i + start[-1]] * em[i + start[-1]]
            distance = max(distance, abs(squared))

        _add(last_g, -1.0, g)  # now the fall of the gradient over the last move
        curvature = _dot(move, last_g)
        if curvature > 0:
            learnt %= 2 * MEMORY
            _correct(last_g, slow, history[:learnt], correction)
            _add(correction, 1.0, last_em)
            _add(correction, -1.0, em)  # now the move that this fall predicts
            stretch = (1 + _dot(last_g, correction) / curvature) / 2
            for i in range(len(x)):
                history[learnt, i] = move[i] / curvature
                history[learnt + 1, i] = stretch * move[i] - correction[i]
            learnt += 2

        _correct(g, slow, history[:learnt], correction)
        if _dot(correction, g) + _dot(em, g) <= 0:
            clear(correction)
            learnt = 0
        converged = max(distance, abs(_dot(correction, g))) < tolerance * tolerance
        longest = LONGEST_CORRECTION
        for i in range(len(x)):
            longest = max(longest, abs(correction[i]))
        for i in range(len(x)):
            move[i] = em[i] + correction[i] * LONGEST_CORRECTION / longest
            last_g[i], last_em[i] = g[i], em[i]
            x[i] += move[i]
    return converged, passes, spill
