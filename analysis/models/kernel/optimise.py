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
from analysis.models.kernel.lanes import clear
from analysis.models.kernel.layout import MEMORY, Coding, Grid, Sample, Scratch, Workspace
from analysis.models.kernel.logits import fill_lookup, gather_counts, maximise_block

LONGEST_CORRECTION = 2.0  # in logits


@inner
def _drop_unchosen(coding: Coding, work: Workspace) -> bool:
    """Take the options that nobody chose out of the model, and say whether there were any."""
    start, members, chosen = work.member_start, work.members, work.blocks.chosen
    kept = at = 0
    for block in range(len(start) - 1):
        for category in members[at : start[block + 1]]:
            choosers = 1.0 * coding.always_kept[block]
            for node in range(chosen.shape[1]):
                choosers += chosen[category, node]
            members[kept], work.active[category] = category, choosers > 0
            kept += choosers > 0
        at, start[block + 1] = start[block + 1], kept
    return kept < at


@inner
def _dot(left: NDArray, right: NDArray) -> float:
    slopes = intercepts = 0.0  # two sums, so that neither waits for the other
    for i in range(len(left) // 2):
        slopes += left[2 * i] * right[2 * i]
        intercepts += left[2 * i + 1] * right[2 * i + 1]
    return slopes + intercepts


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
    x: NDArray,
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
    """Move the parameters `x` to fit the sample's respondents, each counted `weights` times.

    The passes work in single or double precision, whichever of the two `scratches` has room. It
    has converged when the next step is shorter than `tolerance` standard errors, for every block
    and for their common move. That step is still taken. Returns whether it converged, the number
    of passes, and the last one's spill. The last gradient is left in `work.vectors[0]`.
    """
    (single, double), vectors, start = scratches, work.vectors, work.member_start
    g, em, move, last_g, last_em = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    correction, history = vectors[5], vectors[6:]
    clear(vectors[:6])
    learnt = retreats = passes = 0
    best, spill, converged = -np.inf, 0.0, False

    while passes < max_passes and not converged:
        passes += 1
        penalty = fill_lookup(x, coding, grid.theta, work)
        if single.slab.size:
            value, spill = expected_counts(work.lookup, grid, sample, weights, single, work.counts)
        else:
            value, spill = expected_counts(work.lookup, grid, sample, weights, double, work.counts)
        gather_counts(work.counts, coding.row_categories, work.blocks.chosen)
        if passes == 1 and _drop_unchosen(coding, work):
            continue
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

        clear(em)
        _add(em, 1.0, x)
        for block in range(len(start) - 1):
            members = work.members[start[block] : start[block + 1]]
            maximise_block(em, members, coding.precision[block], grid.theta, work.blocks, g)
            squared = 0.0  # the block's step, in its standard errors
            for i in range(2 * coding.block_start[block], 2 * coding.block_start[block + 1]):
                em[i] -= x[i]
                squared += g[i] * em[i]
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
