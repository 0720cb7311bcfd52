"""One block's multinomial logit: its probabilities, and its best fit to counts (the M-step).

`params` holds each category's slope and then its intercept.
No category is a reference: a block's common shift is left free, and steps never move along it.
A category that nobody chose is out of the model.
"""

import numpy as np
from numpy.typing import NDArray

from analysis.models.kernel.compiled import compiled, inner
from analysis.models.kernel.elimination import eliminate, substitute
from analysis.models.kernel.lanes import add_to, clear, exp, load, log, maximum, store, total
from analysis.models.kernel.layout import LANES, NONE, Blocks, Coding, Workspace

QUADRATIC_STEP = 0.3  # below this, in logits, one Newton step all but solves a block
LONGEST_STEP = 3.0
NEWTON_STEPS = 6


@inner
def _block_probabilities(
    params: NDArray, members: NDArray, precision: NDArray, theta: NDArray, blocks: Blocks
) -> float:
    """Fill in a block's probabilities and their logs, and return its penalty."""
    probability, logs = blocks.probability, blocks.log_probability
    for lane in range(0, theta.size, LANES):
        nodes = load(theta, 0, lane)
        mass = nodes * 0.0
        peak = mass - np.inf
        for category in members:
            logit = nodes * params[2 * category] + params[2 * category + 1]
            store(logs, category, lane, logit)
            peak = maximum(peak, logit)
        for category in members:
            odds = exp(load(logs, category, lane) - peak)
            store(probability, category, lane, odds)
            mass = mass + odds
        inverse, log_mass = (mass * 0.0 + 1.0) / mass, log(mass) + peak
        for category in members:
            store(probability, category, lane, load(probability, category, lane) * inverse)
            store(logs, category, lane, load(logs, category, lane) - log_mass)
    penalty = 0.0
    for part in range(2):
        summed = squared = 0.0
        for category in members:
            value = params[2 * category + part]
            summed, squared = summed + value, squared + value * value
        penalty += precision[part] * (squared - summed * summed / max(len(members), 1)) / 2
    return penalty


@compiled
def fill_lookup(params: NDArray, coding: Coding, theta: NDArray, work: Workspace) -> float:
    """Fill `work.lookup` with log-probabilities, and return the penalty."""
    penalty, start, parts = 0.0, work.member_start, coding.row_categories
    for block in range(len(start) - 1):
        members = work.members[start[block] : start[block + 1]]
        penalty += _block_probabilities(
            params, members, coding.precision[block], theta, work.blocks
        )
    lookup, log_probability = work.lookup, work.blocks.log_probability
    for row in range(len(lookup)):
        for lane in range(0, theta.size, LANES):
            logs = load(theta, 0, lane) * 0.0
            for part in range(parts.shape[1]):
                if parts[row, part] != NONE:
                    logs = logs + load(log_probability, parts[row, part], lane)
            store(lookup, row, lane, logs)
    return penalty


@inner
def gather_counts(counts: NDArray, parts: NDArray, chosen: NDArray) -> None:
    """Pass the rows' expected counts on to their categories."""
    clear(chosen)
    for row in range(len(counts)):
        for part in range(parts.shape[1]):
            if parts[row, part] != NONE:
                for lane in range(0, counts.shape[1], LANES):
                    add_to(chosen, parts[row, part], lane, load(counts, row, lane))


@compiled
def block_derivatives(
    params: NDArray, members: NDArray, precision: NDArray, theta: NDArray, blocks: Blocks
) -> float:
    """A block's penalised log-likelihood given the counts.

    Leaves its negative Hessian in `blocks.system`, in the order slope, intercept, slope,
    intercept..., and its gradient in the next column.
    """
    probability, logs, chosen, system = blocks
    size, everyone = len(members), len(chosen) - 1
    value = zero = load(theta, 0, 0) * 0.0
    for lane in range(0, theta.size, LANES):
        reached = zero
        for category in members:
            reached = reached + load(chosen, category, lane)
        store(chosen, everyone, lane, reached)

    penalty = 0.0
    for i in range(size):
        category = members[i]
        plain = linear = zero
        for lane in range(0, theta.size, LANES):
            own = load(chosen, category, lane)
            residual = own - load(chosen, everyone, lane) * load(probability, category, lane)
            plain, linear = plain + residual, linear + residual * load(theta, 0, lane)
            value = value + own * load(logs, category, lane)
        system[2 * i, 2 * size], system[2 * i + 1, 2 * size] = total(linear), total(plain)
        for part in range(4):
            system[2 * i + part // 2, 2 * i + part % 2] = 0.0

        # Each pair of categories pulls on both; the diagonal follows, as every row sums to zero.
        for j in range(i):
            plain = linear = square = zero
            for lane in range(0, theta.size, LANES):
                nodes = load(theta, 0, lane)
                pair = load(probability, category, lane) * load(probability, members[j], lane)
                pair = pair * load(chosen, everyone, lane)
                plain, linear = plain + pair, linear + pair * nodes
                square = square + pair * nodes * nodes
            slopes, intercepts = precision[0] / size, precision[1] / size
            pulls = total(square) + slopes, total(linear), total(plain) + intercepts
            for part in range(4):
                row, column, pull = part // 2, part % 2, pulls[(part + 1) // 2]
                system[2 * i + row, 2 * j + column] = system[2 * j + row, 2 * i + column] = -pull
                system[2 * i + row, 2 * i + column] += pull
                system[2 * j + row, 2 * j + column] += pull
            for part in range(2):
                gap = params[2 * category + part] - params[2 * members[j] + part]
                pull = precision[part] * gap / size
                system[2 * i + part, 2 * size] -= pull
                system[2 * j + part, 2 * size] += pull
                penalty += pull * gap / 2
    return total(value) - penalty


@inner
def maximise_block(
    moved: NDArray,
    members: NDArray,
    precision: NDArray,
    theta: NDArray,
    blocks: Blocks,
    gradient: NDArray,
) -> None:
    """Move a block's parameters to their maximum given the counts, by Newton's method, and fill
    in its gradient where they began.
    """
    system, size = blocks.system, 2 * len(members)
    step, best, length, scale = system[-1], -np.inf, 0.0, 0.0
    for attempt in range(NEWTON_STEPS):
        value = block_derivatives(moved, members, precision, theta, blocks)
        if value >= best:
            for i in range(size):
                if attempt == 0:
                    gradient[2 * members[i // 2] + i % 2] = system[i, size]
                # Ones pin the free common shift; the ridge is for options with no finite estimate.
                for j in range(i % 2, size, 2):
                    system[i, j] += 1.0
                system[i, i] += 1e-9
            eliminate(system, size, size)
            best, length = value, substitute(system, size, size, step)
            scale = LONGEST_STEP / max(length, LONGEST_STEP)
        else:  # go back half way
            scale = -abs(scale) / 2
        for i in range(size):
            moved[2 * members[i // 2] + i % 2] += scale * step[i]
        if length < QUADRATIC_STEP:
            break
        _block_probabilities(moved, members, precision, theta, blocks)
