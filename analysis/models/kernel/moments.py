"""The second stage's compiled loops: add up the wrong answers, and solve for their logits."""

import numpy as np
from numpy.typing import NDArray

from analysis.models.kernel.compiled import compiled, inner
from analysis.models.kernel.elimination import eliminate, substitute
from analysis.models.kernel.expectation import batch_posteriors
from analysis.models.kernel.lanes import add_to, clear, exp, load, maximum, store, total
from analysis.models.kernel.layout import LANES, Sample, Scratch, Totals, WrongAnswers

LONGEST_STEP = 2.0  # in logits
NEWTON_STEPS = 200
ENDLESS_SLOPE = 30.0  # without a penalty, a rare option may have no finite estimate


@compiled
def add_up_wrong_answers(
    lookup: NDArray,
    sample: Sample,
    weights: NDArray,
    answers: WrongAnswers,
    scratch: Scratch,
    totals: Totals,
) -> None:
    """Add to the totals. The scratch must also have room for two rows an item."""
    start, items, distractors, standing, strata, log_priors = answers
    slab, posterior, shares, people = scratch
    for batch in range(len(strata)):
        stratum, first, width = strata[batch], sample.batches[batch, 2], sample.batches[batch, 3]
        size, _ = batch_posteriors(lookup, log_priors[stratum], sample, batch, weights, scratch)
        chosen, mass = totals.chosen[stratum], totals.mass[stratum]
        for slot in range(size):
            person = people[slot]
            weight = weights[person]
            for at in range(start[person], start[person + np.uint64(1)]):
                item, distractor = items[at], distractors[at]
                chosen[item, distractor, 0] += weight
                chosen[item, distractor, 1] += weight * standing[at]
        for lane in range(0, width, LANES):
            clear(slab[0, : 2 * len(mass) * LANES])
            for slot in range(size):
                person, weighted = people[slot], load(posterior, slot, lane) * shares[0, slot]
                for at in range(start[person], start[person + np.uint64(1)]):
                    position, tilted = items[at] * 2 * LANES, weighted * standing[at]
                    add_to(slab, 0, position, weighted)
                    add_to(slab, 0, position + LANES, tilted)
            for row in range(2 * len(mass)):
                add_to(mass[0], row, first + lane, load(slab, 0, row * LANES))


@compiled
def solve_distractors(
    all_slopes: NDArray,
    intercepts: NDArray,
    totals: Totals,
    theta: NDArray,
    precision: float,
    tolerance: float,
    room: tuple[NDArray, NDArray, NDArray],
) -> bool:
    """Newton's method, item by item, until a step is under `tolerance` logits. It is still taken.

    Each stratum's intercepts are eliminated from its own equations, so strata cost linearly. The
    `room` is for the distractors in play, their shares, and each stratum's equations with its
    step as a last row. The slopes' joint equations come after the strata's.
    """
    strata, items, widest = intercepts.shape
    members, shares, systems = room
    joint, all_converged = systems[strata], True
    last, step = joint[-2], joint[-1]
    for item in range(items):
        slopes, size = all_slopes[item], 0
        for distractor in range(widest):
            members[size], choosers = distractor, 0.0
            for stratum in range(strata):
                choosers += totals.chosen[stratum, item, distractor, 0]
            size += choosers > 0
        own, length, longest = members[:size], np.inf if size > 1 else 0.0, LONGEST_STEP
        clear(last)
        for _ in range(NEWTON_STEPS):
            if not length > tolerance:
                break
            for i in range(size):
                joint[i, size] = 0.0
                for j in range(size):  # ones pin the free common shift
                    joint[i, j] = 1.0 + precision * ((i == j) - 1 / size)
                    joint[i, size] -= precision * (slopes[own[i]] - slopes[own[j]]) / size
            for stratum in range(strata):
                chosen, system = totals.chosen[stratum, item], systems[stratum]
                _fill_shares(slopes, intercepts[stratum, item], own, chosen, theta, shares)
                _linearise(shares, totals.mass[stratum, item], own, chosen, theta, system)
                eliminate(system, size, 2 * size)
                for i in range(size):
                    for j in range(size + 1):
                        joint[i, j] += system[size + i, size + j]
            eliminate(joint, size, size)
            length, onwards = substitute(joint, size, size, step), 0.0
            for stratum in range(strata):
                system = systems[stratum]
                for i in range(size):
                    system[-1, size + i] = step[i]
                length = max(length, substitute(system, size, 2 * size, system[-1]))
            for i in range(size):
                onwards, last[i] = onwards + last[i] * step[i], step[i]
            if onwards < 0 and length > longest:  # it is jumping back and forth over the root
                longest /= 2
            shrink = longest / max(length, longest)
            for i in range(size):
                slopes[own[i]] += shrink * step[i]
                for stratum in range(strata):
                    intercepts[stratum, item, own[i]] += shrink * systems[stratum, -1, i]
                if abs(slopes[own[i]]) > ENDLESS_SLOPE:
                    length = 0.0
        all_converged &= length <= tolerance
    return all_converged


@inner
def _fill_shares(
    slopes: NDArray,
    intercepts: NDArray,
    own: NDArray,
    chosen: NDArray,
    grid: NDArray,
    shares: NDArray,
) -> None:
    """Each distractor's share of the wrong answers; none where nobody in the stratum chose it."""
    for lane in range(0, grid.size, LANES):
        theta = load(grid, 0, lane)
        peak, mass = theta * 0.0 - 1e6, theta * 0.0 + 1e-100
        for k in own:
            if chosen[k, 0] > 0:
                peak = maximum(peak, theta * slopes[k] + intercepts[k])
        for i in range(len(own)):
            k = own[i]
            odds = exp(theta * slopes[k] + intercepts[k] - peak) if chosen[k, 0] else theta * 0.0
            store(shares, i, lane, odds)
            mass = mass + odds
        inverse = (theta * 0.0 + 1.0) / mass
        for i in range(len(own)):
            store(shares, i, lane, load(shares, i, lane) * inverse)


@inner
def _linearise(
    shares: NDArray, mass: NDArray, own: NDArray, chosen: NDArray, grid: NDArray, system: NDArray
) -> None:
    """Rows: the counts' equations, then the standings'. Columns: intercepts, slopes, residual."""
    size, nodes = len(own), grid.size
    zero = load(grid, 0, 0) * 0.0
    clear(system[: 2 * size])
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
                    plain, linear = plain + pair, linear + pair * load(grid, 0, lane)
                for first, pull in ((0, total(plain)), (size, total(linear))):
                    system[row, first + i] += pull
                    system[row, first + j] -= pull
                    system[part * size + j, first + j] += pull
                    system[part * size + j, first + i] -= pull
    for i in range(size):
        for j in range(size):  # pin the common shift, and the intercepts that are out of play
            system[i, j] += chosen[own[j], 0] > 0 if chosen[own[i], 0] else i == j
