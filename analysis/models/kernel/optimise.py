"""Maximise the penalised marginal likelihood: EM, hurried by a quasi-Newton correction.

EM crawls along the few directions in which all items move together, such as stretching the
ability scale. Each step here is EM's step plus S times the gradient, where S estimates what EM
leaves out of the inverse Hessian. S starts from directions known to be slow, if any, and learns
by BFGS updates (method QN2 of Jamshidian and Jennrich, 1997).
"""

import numpy as np
from numpy.typing import NDArray

from analysis.models.kernel.compiled import compiled
from analysis.models.kernel.expectation import aligned, expected_counts
from analysis.models.kernel.layout import NONE, Coding, Grid, Sample, Solution
from analysis.models.kernel.logits import (
    fill_lookup,
    gather_counts,
    make_workspace,
    maximise_blocks,
)

MEMORY = 40  # BFGS updates before S starts afresh
LONGEST_CORRECTION = 2.0  # in logits


@compiled
def _chosen_categories(coding: Coding, counts: NDArray) -> NDArray:
    """Which categories are in the model: those chosen, and both sides of every key."""
    active = np.zeros(coding.block_start[-1], np.bool_)
    for row in range(len(counts)):
        if counts[row].sum() > 0:
            for category in coding.row_categories[row]:
                if category != NONE:
                    active[category] = True
    for item in range(len(coding.baseline_of)):
        if coding.baseline_of[item] != NONE:
            active[coding.baseline_of[item]] = active[coding.category_of[item, 0]] = True
    return active


@compiled
def _dot(left: NDArray, right: NDArray) -> float:
    first = second = third = fourth = 0.0  # four sums, so that none waits for another
    for i in range(len(left) // 4):
        first += left[4 * i] * right[4 * i]
        second += left[4 * i + 1] * right[4 * i + 1]
        third += left[4 * i + 2] * right[4 * i + 2]
        fourth += left[4 * i + 3] * right[4 * i + 3]
    for i in range(len(left) // 4 * 4, len(left)):
        first += left[i] * right[i]
    return first + second + third + fourth


@compiled
def _add(target: NDArray, factor: float, vector: NDArray) -> None:
    for i in range(len(target)):
        target[i] += factor * vector[i]


@compiled
def _correction(vector: NDArray, slow: NDArray, moves: NDArray, misses: NDArray) -> NDArray:
    """S times a vector, for S = slow' slow + moves' misses + misses' moves."""
    result = np.zeros(len(vector))
    for k in range(len(slow)):
        _add(result, _dot(slow[k], vector), slow[k])
    for k in range(len(moves)):
        _add(result, _dot(misses[k], vector), moves[k])
        _add(result, _dot(moves[k], vector), misses[k])
    return result


@compiled
def _is_mirrored(counts: NDArray, chosen: NDArray, coding: Coding, grid: Grid) -> bool:
    """Whether ability falls as the number correct rises."""
    mass = moment = correct = correct_moment = 0.0
    for row in range(len(counts)):
        for node in range(grid.size):
            mass += counts[row, node]
            moment += counts[row, node] * grid.theta[0, node]
    for key in coding.category_of[:, 0]:
        for node in range(grid.size):
            correct += chosen[key, node]
            correct_moment += chosen[key, node] * grid.theta[0, node]
    return correct_moment * mass < correct * moment


@compiled
def maximise(
    start: NDArray,
    coding: Coding,
    grid: Grid,
    sample: Sample,
    weights: NDArray,
    slow: NDArray,
    tolerance: float,
    max_passes: int,
) -> Solution:
    """Fit to the respondents of the sample, each counted `weights` times.

    The passes over the data work in the precision of `weights`. It has converged when the next
    step is shorter than `tolerance` standard errors, for every block and for their common move.
    That step is still taken. The solution is oriented so that ability rises with the score.
    """
    active = np.ones(len(start), np.bool_)  # until the first pass shows what nobody chose
    work = make_workspace(coding, grid, active)
    lookup = aligned(len(coding.row_categories), grid.theta.size, weights)
    counts = aligned(len(lookup), grid.theta.size, start)
    rounding = 1e-7 if weights.itemsize == 4 else 1e-13

    params, gradient, em_step = start.copy(), np.empty_like(start), np.empty_like(start)
    x, g, em = params.ravel(), gradient.ravel(), em_step.ravel()
    move, last_g, last_em = np.zeros_like(x), np.zeros_like(x), np.zeros_like(x)
    moves, misses = np.empty((MEMORY, len(x))), np.empty((MEMORY, len(x)))
    learnt = retreats = passes = 0
    best, spill, converged = -np.inf, 0.0, False

    while passes < max_passes and not converged:
        passes += 1
        penalty = fill_lookup(params, coding, grid, work, lookup)
        log_likelihood, spill = expected_counts(lookup, grid, sample, weights, counts)
        value = log_likelihood - penalty
        if passes == 1:
            active = _chosen_categories(coding, counts)
            if not active.all():
                work = make_workspace(coding, grid, active)
                continue
        if not value >= best - rounding * abs(best):
            # Overshot: go back half way, twice, and then trust only EM.
            retreats += 1
            _add(x, -1.0, move)
            for i in range(len(x)):
                move[i] = last_em[i] if retreats == 3 else move[i] / 2
            _add(x, 1.0, move)
            if retreats == 3:
                learnt = 0
            continue
        best, retreats = value, 0
        gather_counts(counts, coding, work)
        block_distance = maximise_blocks(params, coding, grid, work, gradient, em_step)

        _add(last_g, -1.0, g)  # now the fall of the gradient over the last move
        curvature = _dot(move, last_g)
        if curvature > 0:
            learnt %= MEMORY
            predicted = _correction(last_g, slow, moves[:learnt], misses[:learnt])
            _add(predicted, 1.0, last_em)
            _add(predicted, -1.0, em)
            stretch = (1 + _dot(last_g, predicted) / curvature) / 2
            for i in range(len(x)):
                moves[learnt, i] = move[i] / curvature
                misses[learnt, i] = stretch * move[i] - predicted[i]
            learnt += 1

        correction = _correction(g, slow, moves[:learnt], misses[:learnt])
        if _dot(correction, g) + _dot(em, g) <= 0:
            correction[:] = 0.0
            learnt = 0
        converged = max(block_distance, abs(_dot(correction, g))) < tolerance**2
        longest = LONGEST_CORRECTION
        for i in range(len(x)):
            longest = max(longest, abs(correction[i]))
        for i in range(len(x)):
            move[i] = em[i] + correction[i] * LONGEST_CORRECTION / longest
            last_g[i], last_em[i] = g[i], em[i]
            x[i] += move[i]

    if _is_mirrored(counts, work.chosen, coding, grid):
        for category in range(len(params)):
            params[category, 0] = -params[category, 0]
    return Solution(params, active, converged, passes, spill)
