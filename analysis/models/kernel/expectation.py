"""The hot loop: from a lookup of log-probabilities to expected counts (the E-step)."""

import numpy as np
from numpy.typing import NDArray

from analysis.models.kernel.compiled import compiled, inner
from analysis.models.kernel.lanes import (
    add_to,
    clear,
    exp,
    largest,
    load,
    log,
    maximum,
    store,
    total,
)
from analysis.models.kernel.layout import (
    LANES,
    Grid,
    Sample,
    Scratch,
)


@inner
def batch_posteriors(
    lookup: NDArray,
    log_prior: NDArray,
    sample: Sample,
    batch: int,
    weights: NDArray,
    scratch: Scratch,
) -> tuple[int, float]:
    """Leave a batch's posteriors in the scratch. Returns how many have weight, and their
    log-likelihood.
    """
    slab, posterior, shares, people = scratch
    rows, batches = sample.rows, sample.batches
    first, width, size = batches[batch, 2], batches[batch, 3], 0
    for person in range(batches[batch, 0], batches[batch, 1]):
        people[size] = person
        size += weights[person] > 0

    # A log-posterior is the prior plus one row of the lookup for each answer.
    for lane in range(0, width, LANES):
        for row in range(len(lookup)):
            store(slab, 0, row * LANES, load(lookup, row, first + lane))
        prior = load(slab, 0, 0) + load(log_prior, 0, first + lane)  # row 0 is zeros
        for slot in range(0, size, 2):
            # Two respondents at a time, so that one sum advances while the other waits.
            partner = min(slot + 1, size - 1)
            one, other = people[slot], people[partner]
            ones = others = prior
            for item in range(rows.shape[1]):
                ones = ones + load(slab, 0, rows[one, item] * LANES)
                others = others + load(slab, 0, rows[other, item] * LANES)
            store(posterior, slot, lane, ones)
            store(posterior, partner, lane, others)

    # Each step has its own loop, so that the processor works on several respondents at once.
    log_likelihood = 0.0
    for slot in range(size):
        peak = load(posterior, slot, 0)
        for lane in range(LANES, width, LANES):
            peak = maximum(peak, load(posterior, slot, lane))
        shares[1, slot] = largest(peak)
    for slot in range(size):
        log_likelihood += weights[people[slot]] * shares[1, slot]
        mass = load(slab, 0, 0)
        for lane in range(0, width, LANES):
            height = exp(load(posterior, slot, lane) - shares[1, slot])
            store(posterior, slot, lane, height)
            mass = mass + height
        shares[0, slot] = total(mass)
    for slot in range(0, size, LANES):
        store(shares, 1, slot, log(load(shares, 0, slot)))
    for slot in range(size):
        log_likelihood += weights[people[slot]] * shares[1, slot]
        shares[0, slot] = weights[people[slot]] / shares[0, slot]
    return size, log_likelihood


@compiled
def expected_counts(
    lookup: NDArray, grid: Grid, sample: Sample, weights: NDArray, scratch: Scratch, counts: NDArray
) -> tuple[float, float]:
    """Fill `counts[row, node]`, by adding each posterior to the row of each of its answers.

    Returns the log-likelihood, and the *spill*: the most weight just outside anyone's window, as
    a share of that posterior's peak.
    """
    slab, posterior, shares, people = scratch
    rows, batches = sample.rows, sample.batches
    clear(counts)
    log_likelihood = spill = 0.0
    for batch in range(len(batches)):
        size, value = batch_posteriors(lookup, grid.log_prior, sample, batch, weights, scratch)
        first, width = batches[batch, 2], batches[batch, 3]
        log_likelihood += value
        if first > 0:
            spill = _beyond(posterior, size, 1, 0, spill)
        if first + width < grid.size:
            spill = _beyond(posterior, size, width - 2, width - 1, spill)
        for lane in range(0, width, LANES):
            clear(slab)
            for slot in range(size):
                person, weighted = people[slot], load(posterior, slot, lane) * shares[0, slot]
                for item in range(rows.shape[1]):
                    add_to(slab, 0, rows[person, item] * LANES, weighted)
            for row in range(len(counts)):
                add_to(counts, row, first + lane, load(slab, 0, row * LANES))
    return log_likelihood, spill


@inner
def _beyond(posterior: NDArray, size: int, inside: int, edge: int, highest: float) -> float:
    """The highest posterior one node past an edge, were each to go on falling at its rate."""
    for slot in range(size):
        height = np.float64(posterior[slot, edge])
        if height * height > highest * posterior[slot, inside]:
            highest = height * height / posterior[slot, inside]
    return highest
