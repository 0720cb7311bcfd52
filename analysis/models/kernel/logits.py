"""Blocks of multinomial logits: their probabilities, and their fit to totals.

Both EM's M-step and the second stage are this fit. `params` has a column for each category: a row
of intercepts for each stratum, and then the slopes. No category is a reference: a block's common
shift is left free, and steps never move along it. A category that nobody in a stratum chose has
the intercept `UNCHOSEN_LOGIT` there.
"""

import numpy as np
from numpy.typing import NDArray

from analysis.models.kernel.compiled import compiled, inner
from analysis.models.kernel.lanes import clear, exp, load, log, maximum, store, total
from analysis.models.kernel.layout import LANES, NONE, UNCHOSEN_LOGIT, Blocks, Workspace

LONGEST_STEP = 2.0  # in logits
ENDLESS_SLOPE = 30.0  # without a penalty, a rare option may have no finite estimate
RIDGE = 1e-9  # keeps such an option's equations solvable


@inner
def _in_play(params: NDArray, start: NDArray, block: int, members: NDArray) -> int:
    """List the block's categories that somebody chose, and count them."""
    size = 0
    for category in range(start[block], start[block + 1]):
        members[size], chosen = category, False
        for stratum in range(len(params) - 1):
            chosen |= params[stratum, category] > UNCHOSEN_LOGIT / 2
        size += chosen
    return size


@inner
def _fill_shares(
    params: NDArray, stratum: int, own: NDArray, theta: NDArray, shares: NDArray
) -> None:
    for lane in range(0, theta.size, LANES):
        nodes = load(theta, 0, lane)
        mass = nodes * 0.0
        peak = mass - np.inf
        for category in own:
            logit = nodes * params[-1, category] + params[stratum, category]
            store(shares, category, lane, logit)
            peak = maximum(peak, logit)
        for category in own:
            odds = exp(load(shares, category, lane) - peak)
            store(shares, category, lane, odds)
            mass = mass + odds
        inverse = (mass * 0.0 + 1.0) / mass
        for category in own:
            store(shares, category, lane, load(shares, category, lane) * inverse)


@compiled
def fill_lookup(params: NDArray, parts: NDArray, work: Workspace) -> float:
    """Fill `work.lookup`, whose rows stand for the categories `parts`, and return the penalty."""
    start, precision, theta, _, _, members, shares, _, _ = work.blocks
    penalty, logs, lookup = 0.0, work.by_category, work.lookup
    for block in range(len(precision)):
        own = members[: _in_play(params, start, block, members)]
        _fill_shares(params, 0, own, theta, shares)
        for one in own:
            for lane in range(0, theta.size, LANES):
                store(logs, one, lane, log(load(shares, one, lane)))
        for part in range(2):
            summed = squared = 0.0
            for one in own:
                value = params[part, one]
                summed, squared = summed + value, squared + value * value
            penalty += precision[block, part] * (squared - summed * summed / max(len(own), 1)) / 2
    for row in range(len(lookup)):
        for lane in range(0, theta.size, LANES):
            summed = load(theta, 0, lane) * 0.0
            for part in range(parts.shape[1]):
                if parts[row, part] != NONE:
                    summed = summed + load(logs, parts[row, part], lane)
            store(lookup, row, lane, summed)
    return penalty


@compiled
def solve_blocks(
    params: NDArray, blocks: Blocks, tolerance: float, most_steps: int, shares_known: bool
) -> bool:
    """Newton's method, block by block, until a step is under `tolerance` logits. It is still taken.

    Each stratum's intercepts are eliminated from its own equations, so strata cost linearly. With
    one stratum, `blocks.gradient` is left with the equations' residuals where the steps began.
    Returns whether every block converged.
    """
    start, precision, theta, chosen, mass, members, shares, systems, gradient = blocks
    strata, joint, all_converged = len(chosen), systems[-1], True
    last, step = joint[-2], joint[-1]
    for block in range(len(precision)):
        size = _in_play(params, start, block, members)
        own, length, longest = members[:size], np.inf if size > 1 else 0.0, LONGEST_STEP
        for attempt in range(most_steps):
            if not length > tolerance:
                break
            clear(joint[:size])
            for stratum in range(strata):
                system = systems[stratum]
                if attempt or not shares_known:
                    _fill_shares(params, stratum, own, theta, shares)
                _linearise(shares, mass[stratum, block], own, chosen[stratum], theta, system)
                for part in range(2):
                    values, pull = params[-1 if part else stratum], precision[block, part] / strata
                    _penalise(system, part, values, own, pull, chosen[stratum, 0])
                    for i in range(size * (attempt == 0)):
                        gradient[part, own[i]] = system[part * size + i, 2 * size]
                _eliminate(system, size, 2 * size)
                for i in range(size):
                    for j in range(size + 1):
                        joint[i, j] += system[size + i, size + j]
            _eliminate(joint, size, size)
            length, onwards = _substitute(joint, size, size, step), 0.0
            for stratum in range(strata):
                system = systems[stratum]
                for i in range(size):
                    system[-1, size + i] = step[i]
                length = max(length, _substitute(system, size, 2 * size, system[-1]))
            for i in range(size):
                onwards, last[i] = onwards + last[i] * step[i], step[i]
            # The steps are jumping to and fro over the solution, so shorten them.
            if attempt and onwards < 0 and length > longest:
                longest /= 2
            shrink = longest / max(length, longest)
            for i in range(size):
                params[-1, own[i]] += shrink * step[i]
                for stratum in range(strata):
                    params[stratum, own[i]] += shrink * systems[stratum, -1, i]
                if abs(params[-1, own[i]]) > ENDLESS_SLOPE:
                    length = 0.0
        all_converged &= length <= tolerance
    return all_converged


@inner
def _linearise(
    shares: NDArray, mass: NDArray, own: NDArray, chosen: NDArray, theta: NDArray, system: NDArray
) -> None:
    """Rows: the counts' equations, then the moments'. Columns: intercepts, slopes, residual."""
    size, zero = len(own), load(theta, 0, 0) * 0.0
    clear(system[: 2 * size])
    for i in range(size):
        one, counts, moments = own[i], zero, zero
        for lane in range(0, theta.size, LANES):
            share = load(shares, one, lane)
            counts, moments = (
                counts + share * load(mass, 0, lane),
                moments + share * load(mass, 1, lane),
            )
        system[i, 2 * size] = chosen[0, one] - total(counts)
        system[size + i, 2 * size] = chosen[1, one] - total(moments)
        # Each pair of categories pulls on both; the diagonal follows, as a row sums to zero.
        for j in range(i):
            other = own[j]
            counts = moments = tilted_counts = tilted_moments = zero
            for lane in range(0, theta.size, LANES):
                pair, nodes = (
                    load(shares, one, lane) * load(shares, other, lane),
                    load(theta, 0, lane),
                )
                count, moment = pair * load(mass, 0, lane), pair * load(mass, 1, lane)
                counts, tilted_counts = counts + count, tilted_counts + count * nodes
                moments, tilted_moments = moments + moment, tilted_moments + moment * nodes
            pulls = total(counts), total(tilted_counts), total(moments), total(tilted_moments)
            for part in range(4):
                row, column, pull = part // 2 * size, part % 2 * size, pulls[part]
                system[row + i, column + j] = system[row + j, column + i] = -pull
                system[row + i, column + i] += pull
                system[row + j, column + j] += pull


@inner
def _penalise(
    system: NDArray, part: int, values: NDArray, own: NDArray, precision: float, counts: NDArray
) -> None:
    """Pull the intercepts (part 0) or the slopes (1) towards their mean. Also pin their common
    shift, and any intercept that is out of play.
    """
    size = len(own)
    first, pull, firmness = part * size, precision / size, 1.0
    # Rounding errors in the totals grow with the counts, and would keep moving a loose pin.
    for one in own:
        firmness += 0.001 * counts[one]
    for i in range(size):
        for j in range(size):
            pin = part or (counts[own[i]] > 0 and counts[own[j]] > 0) or i == j
            system[first + i, first + j] += pin * firmness - pull
            system[first + i, 2 * size] -= pull * (values[own[i]] - values[own[j]])
        system[first + i, first + i] += precision + RIDGE


@inner
def _eliminate(system: NDArray, pivots: int, size: int) -> None:
    """Gaussian elimination of the first unknowns. Column `size` is the right-hand side."""
    for pivot in range(pivots):
        # With a handful of choosers a pivot can be negative, and the step would lead away.
        system[pivot, pivot] = abs(system[pivot, pivot])
        for row in range(pivot + 1, size):
            factor = system[row, pivot] / system[pivot, pivot]
            for column in range(np.uint64(pivot + 1), np.uint64(size + 1)):
                system[row, column] -= factor * system[pivot, column]


@inner
def _substitute(system: NDArray, pivots: int, size: int, unknowns: NDArray) -> float:
    """Find the eliminated unknowns from the later ones, and return the largest of their sizes."""
    largest = 0.0
    for row in range(pivots - 1, -1, -1):
        value = system[row, size]
        for column in range(row + 1, size):
            value -= system[row, column] * unknowns[column]
        unknowns[row] = value / system[row, row]
        largest = max(abs(unknowns[row]), largest)
    return largest
