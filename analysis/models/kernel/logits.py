"""One block's multinomial logit: its probabilities, and its best fit to counts (the M-step).

`params[category]` is (slope, intercept). No category is a reference: a block's common shift is
left free, and steps never move along it. A category that nobody chose is out of the model.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.models.kernel.compiled import compiled
from analysis.models.kernel.expectation import aligned
from analysis.models.kernel.lanes import exp, load, log, maximum, store, total
from analysis.models.kernel.layout import (
    LANES,
    NONE,
    Coding,
    Grid,
)

QUADRATIC_STEP = 0.3  # below this, in logits, one Newton step all but solves a block
LONGEST_STEP = 3.0
NEWTON_STEPS = 6


class Workspace(NamedTuple):
    members: NDArray[np.int64]  # the chosen categories, block after block
    member_start: NDArray[np.int64]
    probability: NDArray[np.float64]  # [category, node]
    log_probability: NDArray[np.float64]
    chosen: NDArray[np.float64]  # [category, node], the expected counts
    reached: NDArray[np.float64]  # [1, node], those of one whole block
    hessian: NDArray[np.float64]
    vector: NDArray[np.float64]


@compiled
def make_workspace(coding: Coding, grid: Grid, active: NDArray) -> Workspace:
    members = np.empty(len(active), np.int64)
    member_start = np.zeros(len(coding.block_start), np.int64)
    found = widest = 0
    for block in range(len(coding.precision)):
        for category in range(coding.block_start[block], coding.block_start[block + 1]):
            members[found] = category
            found += active[category]
        member_start[block + 1] = found
        widest = max(widest, found - member_start[block])
    nodes, like = grid.theta.size, grid.theta
    log_probability = aligned(len(active), nodes, like)
    log_probability[:] = 0.0
    return Workspace(
        members,
        member_start,
        aligned(len(active), nodes, like),
        log_probability,
        aligned(len(active), nodes, like),
        aligned(1, nodes, like),
        np.empty((2 * widest, 2 * widest)),
        np.empty(2 * widest),
    )


@compiled
def _block_probabilities(params: NDArray, members: NDArray, grid: Grid, work: Workspace) -> None:
    probability, logs = work.probability, work.log_probability
    for lane in range(0, grid.theta.size, LANES):
        theta = load(grid.theta, 0, lane)
        peak = theta * params[members[0], 0] + params[members[0], 1]
        for category in members:
            peak = maximum(peak, theta * params[category, 0] + params[category, 1])
        mass = theta * 0.0
        for category in members:
            logit = theta * params[category, 0] + params[category, 1] - peak
            odds = exp(logit)
            store(logs, category, lane, logit)
            store(probability, category, lane, odds)
            mass = mass + odds
        inverse, log_mass = (mass * 0.0 + 1.0) / mass, log(mass)
        for category in members:
            store(probability, category, lane, load(probability, category, lane) * inverse)
            store(logs, category, lane, load(logs, category, lane) - log_mass)


@compiled
def _block_penalty(params: NDArray, members: NDArray, precision: NDArray) -> float:
    penalty = 0.0
    for part in range(2):
        summed = squared = 0.0
        for category in members:
            summed += params[category, part]
            squared += params[category, part] ** 2
        penalty += precision[part] * (squared - summed**2 / len(members)) / 2
    return penalty


@compiled
def fill_lookup(
    params: NDArray, coding: Coding, grid: Grid, work: Workspace, lookup: NDArray
) -> float:
    """Fill `lookup[row, node]` with log-probabilities, and return the penalty."""
    penalty = 0.0
    for block in range(len(coding.precision)):
        members = work.members[work.member_start[block] : work.member_start[block + 1]]
        if len(members):
            _block_probabilities(params, members, grid, work)
            penalty += _block_penalty(params, members, coding.precision[block])
    for row in range(len(lookup)):
        for lane in range(0, grid.theta.size, LANES):
            logs = load(grid.theta, 0, lane) * 0.0
            for part in range(coding.row_categories.shape[1]):
                if coding.row_categories[row, part] != NONE:
                    logs = logs + load(work.log_probability, coding.row_categories[row, part], lane)
            store(lookup, row, lane, logs)
    return penalty


@compiled
def block_derivatives(
    params: NDArray, members: NDArray, precision: NDArray, grid: Grid, work: Workspace
) -> float:
    """A block's penalised log-likelihood given the counts.

    Leaves its gradient in `work.vector` and the lower half of its negative Hessian in
    `work.hessian`, in the order slope, intercept, slope, intercept...
    """
    size, nodes = len(members), grid.theta.size
    hessian, probability = work.hessian, work.probability
    zero = load(grid.theta, 0, 0) * 0.0
    for lane in range(0, nodes, LANES):
        reached = zero
        for category in members:
            reached = reached + load(work.chosen, category, lane)
        store(work.reached, 0, lane, reached)

    value = zero
    for i in range(size):
        category = members[i]
        residual_sum = residual_moment = zero
        for lane in range(0, nodes, LANES):
            chosen = load(work.chosen, category, lane)
            residual = chosen - load(work.reached, 0, lane) * load(probability, category, lane)
            residual_sum = residual_sum + residual
            residual_moment = residual_moment + residual * load(grid.theta, 0, lane)
            value = value + chosen * load(work.log_probability, category, lane)
        work.vector[2 * i], work.vector[2 * i + 1] = total(residual_moment), total(residual_sum)

    # Each pair of categories pulls on both; the diagonal follows, as every row sums to zero.
    hessian[: 2 * size] = 0.0
    for i in range(size):
        for j in range(i):
            plain = linear = square = zero
            for lane in range(0, nodes, LANES):
                theta = load(grid.theta, 0, lane)
                pair = load(probability, members[i], lane) * load(probability, members[j], lane)
                pair = pair * load(work.reached, 0, lane)
                plain, linear = plain + pair, linear + pair * theta
                square = square + pair * theta * theta
            slopes = total(square) + precision[0] / size
            intercepts = total(plain) + precision[1] / size
            mixed = total(linear)
            for row, column, sign in ((i, j, -1.0), (i, i, 1.0), (j, j, 1.0)):
                hessian[2 * row, 2 * column] += sign * slopes
                hessian[2 * row + 1, 2 * column + 1] += sign * intercepts
                hessian[2 * row + 1, 2 * column] += sign * mixed
                hessian[2 * row, 2 * column + 1] += sign * mixed
            for part in range(2):
                pull = (
                    precision[part] * (params[members[i], part] - params[members[j], part]) / size
                )
                work.vector[2 * i + part] -= pull
                work.vector[2 * j + part] += pull
    return total(value) - _block_penalty(params, members, precision)


@compiled
def _solve_newton(work: Workspace, size: int) -> None:
    """Turn `work.vector` from a gradient into a Newton step, by an LDL' factorisation."""
    matrix, vector = work.hessian, work.vector
    for i in range(size):
        # Ones pin the free common shift; the ridge is for options with no finite estimate.
        for j in range(i % 2, i + 1, 2):
            matrix[i, j] += 1.0
        matrix[i, i] += 1e-9
    for pivot in range(size):
        for i in range(pivot + 1, size):
            matrix[pivot, i] = matrix[i, pivot] / matrix[pivot, pivot]
            vector[i] -= matrix[pivot, i] * vector[pivot]
            for j in range(np.uint64(pivot + 1), np.uint64(i + 1)):
                matrix[i, j] -= matrix[i, pivot] * matrix[pivot, j]
    for i in range(size - 1, -1, -1):
        vector[i] /= matrix[i, i]
        for j in range(i + 1, size):
            vector[i] -= matrix[i, j] * vector[j]


@compiled
def gather_counts(counts: NDArray, coding: Coding, work: Workspace) -> None:
    """Pass the rows' expected counts on to their categories."""
    work.chosen[:] = 0.0
    for row in range(len(counts)):
        for part in range(coding.row_categories.shape[1]):
            category = coding.row_categories[row, part]
            if category != NONE:
                for lane in range(0, counts.shape[1], LANES):
                    summed = load(work.chosen, category, lane) + load(counts, row, lane)
                    store(work.chosen, category, lane, summed)


@compiled
def maximise_blocks(
    params: NDArray, coding: Coding, grid: Grid, work: Workspace, gradient: NDArray, step: NDArray
) -> float:
    """Fill in the gradient at `params`, and the step to every block's maximum given the counts.

    Returns the longest block's step, squared, in units of its standard errors.
    """
    moved = params.copy()
    move = np.empty(len(work.vector))
    gradient[:] = 0.0
    longest = 0.0
    for block in range(len(coding.precision)):
        members = work.members[work.member_start[block] : work.member_start[block + 1]]
        size = 2 * len(members)
        if size < 4:
            continue
        best = -np.inf
        for attempt in range(NEWTON_STEPS):
            value = block_derivatives(moved, members, coding.precision[block], grid, work)
            if attempt == 0:
                for i in range(size):
                    gradient[members[i // 2], i % 2] = work.vector[i]
            improved = value >= best
            if improved:
                best = value
                _solve_newton(work, size)
                length = 0.0
                for i in range(size):
                    length = max(length, abs(work.vector[i]))
                for i in range(size):
                    move[i] = work.vector[i] * LONGEST_STEP / max(length, LONGEST_STEP)
            else:
                move /= 2
            for i in range(size):
                moved[members[i // 2], i % 2] += move[i] if improved else -move[i]
            if improved and length < QUADRATIC_STEP:
                break
            _block_probabilities(moved, members, grid, work)
        squared = 0.0
        for i in range(size):
            at = members[i // 2], i % 2
            squared += gradient[at] * (moved[at] - params[at])
        longest = max(longest, abs(squared))
    for category in range(len(params)):
        for part in range(2):
            step[category, part] = moved[category, part] - params[category, part]
    return longest
