"""The second stage's compiled loops: add up the wrong answers, and solve for their logits."""

import numpy as np
from numpy.typing import NDArray

from analysis.models.kernel.compiled import compiled
from analysis.models.kernel.expectation import aligned, batch_posteriors, make_scratch
from analysis.models.kernel.lanes import exp, load, maximum, store, total
from analysis.models.kernel.layout import LANES, Grid, Sample, Totals, WrongAnswers

LONGEST_STEP = 2.0  # in logits
NEWTON_STEPS = 200
ENDLESS_SLOPE = 30.0  # without a penalty, a rare option may have no finite estimate


@compiled
def add_up_wrong_answers(
    lookup: NDArray,
    grid: Grid,
    sample: Sample,
    weights: NDArray,
    answers: WrongAnswers,
    shape: tuple[int, int, int],
) -> Totals:
    strata, items, distractors = shape
    chosen = np.zeros((strata, items, distractors, 2))
    mass = np.zeros((strata, items, 2, grid.theta.size))
    scratch, slab = make_scratch(lookup, sample), aligned(2 * items, LANES, lookup)
    for batch in range(len(sample.batches)):
        stratum = answers.stratum[batch]
        own_grid = Grid(grid.theta, answers.log_priors[stratum : stratum + 1], grid.size)
        people, _ = batch_posteriors(lookup, own_grid, sample, batch, weights, scratch)
        if len(people) == 0:
            continue
        first, width = sample.batches[batch, 2:]
        _count_choices(people, weights, answers, chosen[stratum])
        sums = mass[stratum].reshape(2 * items, -1)
        for lane in range(0, width, LANES):
            _add_posteriors(people, scratch.posterior, scratch.shares, lane, answers, slab)
            for row in range(2 * items):
                store(sums, row, first + lane, load(sums, row, first + lane) + load(slab, row, 0))
    return Totals(chosen, mass)


@compiled
def _count_choices(
    people: NDArray, weights: NDArray, answers: WrongAnswers, chosen: NDArray
) -> None:
    start, items, distractors, standing = answers[:4]
    for person in people:
        weight = np.float64(weights[person])
        for at in range(start[person], start[person + np.uint64(1)]):
            chosen[items[at], distractors[at], 0] += weight
            chosen[items[at], distractors[at], 1] += weight * standing[at]


@compiled
def _add_posteriors(
    people: NDArray,
    posterior: NDArray,
    shares: NDArray,
    lane: int,
    answers: WrongAnswers,
    slab: NDArray,
) -> None:
    start, items, _, standing = answers[:4]
    flat = slab.reshape(1, -1)
    for position in range(flat.shape[1]):
        flat[0, position] = 0.0
    for slot in range(len(people)):
        person = people[slot]
        weighted = load(posterior, slot, lane) * shares[0, slot]
        for at in range(start[person], start[person + np.uint64(1)]):
            position = items[at] * 2 * LANES
            store(flat, 0, position, load(flat, 0, position) + weighted)
            position += LANES
            store(flat, 0, position, load(flat, 0, position) + weighted * standing[at])


@compiled
def solve_distractors(
    slopes: NDArray,
    intercepts: NDArray,
    totals: Totals,
    grid: Grid,
    precision: float,
    tolerance: float,
) -> bool:
    """Newton's method, item by item, until a step is under `tolerance` logits. It is still taken.

    Each stratum's intercepts are eliminated from its own equations, so strata cost linearly.
    """
    strata, items, widest = intercepts.shape
    systems = np.empty((strata, 2 * widest, 2 * widest + 1))
    joint = np.empty((widest, widest + 1))
    shares = aligned(widest, grid.theta.size, grid.theta)
    members, steps = np.empty(widest, np.int64), np.empty((strata, 2 * widest))
    last, all_converged = np.empty(widest), True
    for item in range(items):
        size = 0
        for distractor in range(widest):
            members[size] = distractor
            size += int(totals.chosen[:, item, distractor, 0].sum() > 0)
        own, length = members[:size], np.inf if size > 1 else 0.0
        longest, last[:] = LONGEST_STEP, 0.0
        for _ in range(NEWTON_STEPS):
            if not length > tolerance:
                break
            for i in range(size):
                joint[i, size] = 0.0
                for j in range(size):  # ones pin the free common shift
                    joint[i, j] = 1.0 + precision * ((i == j) - 1 / size)
                    gap = slopes[item, own[i]] - slopes[item, own[j]]
                    joint[i, size] -= precision * gap / size
            for stratum in range(strata):
                chosen, system = totals.chosen[stratum, item], systems[stratum]
                _fill_shares(slopes[item], intercepts[stratum, item], own, chosen, grid, shares)
                _linearise(shares, totals.mass[stratum, item], own, chosen, grid, system)
                _eliminate(system, size, 2 * size)
                for i in range(size):
                    for j in range(size + 1):
                        joint[i, j] += system[size + i, size + j]
            _eliminate(joint, size, size)
            length = 0.0
            for stratum in range(strata):
                _substitute(joint, size, size, steps[stratum, size:])
                _substitute(systems[stratum], size, 2 * size, steps[stratum])
                for i in range(2 * size):
                    length = max(abs(steps[stratum, i]), length)
            onwards = 0.0
            for i in range(size):
                onwards, last[i] = onwards + last[i] * steps[0, size + i], steps[0, size + i]
            if onwards < 0 and length > longest:  # it is jumping back and forth over the root
                longest /= 2
            shrink = longest / max(length, longest)
            for i in range(size):
                slopes[item, own[i]] += shrink * steps[0, size + i]
                for stratum in range(strata):
                    intercepts[stratum, item, own[i]] += shrink * steps[stratum, i]
            if np.abs(slopes[item]).max() > ENDLESS_SLOPE:
                length = 0.0
        all_converged &= length <= tolerance and np.isfinite(slopes[item].sum())
    return all_converged


@compiled
def _fill_shares(
    slopes: NDArray, intercepts: NDArray, own: NDArray, chosen: NDArray, grid: Grid, shares: NDArray
) -> None:
    """Each distractor's share of the wrong answers; none where nobody in the stratum chose it."""
    for lane in range(0, grid.theta.size, LANES):
        theta = load(grid.theta, 0, lane)
        peak, mass = theta * 0.0 - 1e6, theta * 0.0 + 1e-100
        for k in own:
            if chosen[k, 0] > 0:
                peak = maximum(peak, theta * slopes[k] + intercepts[k])
        for i, k in enumerate(own):
            odds = exp(theta * slopes[k] + intercepts[k] - peak) if chosen[k, 0] else theta * 0.0
            store(shares, i, lane, odds)
            mass = mass + odds
        inverse = (theta * 0.0 + 1.0) / mass
        for i in range(len(own)):
            store(shares, i, lane, load(shares, i, lane) * inverse)


@compiled
def _linearise(
    shares: NDArray, mass: NDArray, own: NDArray, chosen: NDArray, grid: Grid, system: NDArray
) -> None:
    """Rows: the counts' equations, then the standings'. Columns: intercepts, slopes, residual."""
    size, nodes = len(own), grid.theta.size
    zero = load(grid.theta, 0, 0) * 0.0
    for row in range(2 * size):
        for column in range(2 * size):
            system[row, column] = 0.0
    for part in range(2):
        for i in range(size):
            row, expected = part * size + i, zero
            for lane in range(0, nodes, LANES):
                expected = expected + load(mass, part, lane) * load(shares, i, lane)
            system[row, 2 * size] = chosen[own[i], part] - total(expected)
            for j in range(i):
                plain = linear = zero
                for lane in range(0, nodes, LANES):
                    pair = load(mass, part, lane) * load(shares, i, lane) * load(shares, j, lane)
                    plain, linear = plain + pair, linear + pair * load(grid.theta, 0, lane)
                for first, pull in ((0, total(plain)), (size, total(linear))):
                    system[row, first + i] += pull
                    system[row, first + j] -= pull
                    system[part * size + j, first + j] += pull
                    system[part * size + j, first + i] -= pull
    for i in range(size):
        for j in range(size):  # pin the common shift, and the intercepts that are out of play
            system[i, j] += chosen[own[j], 0] > 0 if chosen[own[i], 0] else i == j


@compiled
def _eliminate(system: NDArray, pivots: int, size: int) -> None:
    """Gaussian elimination of the first unknowns. Column `size` is the right-hand side."""
    for pivot in range(pivots):
        # With a handful of choosers a pivot can be negative, and the step would lead away.
        system[pivot, pivot] = abs(system[pivot, pivot])
        for row in range(pivot + 1, size):
            factor = system[row, pivot] / system[pivot, pivot]
            for column in range(np.uint64(pivot + 1), np.uint64(size + 1)):
                system[row, column] -= factor * system[pivot, column]


@compiled
def _substitute(system: NDArray, pivots: int, size: int, unknowns: NDArray) -> None:
    """Find the eliminated unknowns from the later ones."""
    for row in range(pivots - 1, -1, -1):
        value = system[row, size]
        for column in range(row + 1, size):
            value -= system[row, column] * unknowns[column]
        unknowns[row] = value / system[row, row]
