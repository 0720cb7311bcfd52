"""The hot loop: from a lookup of log-probabilities to expected counts (the E-step)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.models.kernel.compiled import compiled
from analysis.models.kernel.lanes import exp, largest, load, log, maximum, store, total
from analysis.models.kernel.layout import (
    BATCH,
    LANES,
    Grid,
    Sample,
)


class Scratch(NamedTuple):
    slab: NDArray  # sixteen nodes of the lookup, which fit the L1 cache
    posterior: NDArray  # [slot, node of the window], relative to its peak
    shares: NDArray  # [0, slot] makes a posterior sum to its respondent's weight
    drawn: NDArray[np.uint64]


@compiled
def aligned(rows: int, columns: int, like: NDArray) -> NDArray:
    """An empty matrix that begins on a cache line; a straddled line doubles a store's cost."""
    memory = np.empty(rows * columns + LANES, like.dtype)
    skip = (64 - np.int64(memory.ctypes.data) % 64) % 64 // memory.itemsize
    return memory[skip : skip + rows * columns].reshape(rows, columns)


@compiled
def make_scratch(lookup: NDArray, sample: Sample) -> Scratch:
    return Scratch(
        aligned(1, len(lookup) * LANES, lookup),
        aligned(BATCH, sample.batches[:, 3].max(), lookup),
        aligned(2, BATCH, lookup),
        np.empty(BATCH, np.uint64),
    )


@compiled
def batch_posteriors(
    lookup: NDArray, grid: Grid, sample: Sample, batch: int, weights: NDArray, scratch: Scratch
) -> tuple[NDArray, float]:
    """Leave a batch's posteriors in the scratch. Returns who has weight, and their likelihood."""
    slab, posterior, shares, drawn = scratch
    begin, end, first, width = sample.batches[batch]
    size = 0
    for person in range(begin, end):
        drawn[size] = person
        size += weights[person] > 0
    people = drawn[:size]
    if size == 0:
        return people, 0.0
    for lane in range(0, width, LANES):
        _add_up_answers(lookup, grid, sample.rows, people, first + lane, slab, posterior, lane)
    return people, _normalise(posterior, width, people, weights, shares)


@compiled
def expected_counts(
    lookup: NDArray, grid: Grid, sample: Sample, weights: NDArray, counts: NDArray
) -> tuple[float, float]:
    """Fill `counts[row, node]`, working in the lookup's precision.

    Returns the log-likelihood, and the most weight just outside anyone's window, as a share of
    that posterior's peak.
    """
    scratch = make_scratch(lookup, sample)
    slab, posterior, shares, _ = scratch
    counts[:] = 0.0
    log_likelihood = spill = 0.0
    for batch in range(len(sample.batches)):
        people, value = batch_posteriors(lookup, grid, sample, batch, weights, scratch)
        size, (first, width) = len(people), sample.batches[batch, 2:]
        if size == 0:
            continue
        log_likelihood += value
        if first > 0:
            spill = max(spill, _beyond(posterior, size, 1, 0))
        if first + width < grid.size:
            spill = max(spill, _beyond(posterior, size, width - 2, width - 1))
        for lane in range(0, width, LANES):
            _share_out(posterior, lane, shares, sample.rows, people, slab, counts, first + lane)
    return log_likelihood, spill


@compiled
def _add_up_answers(
    lookup: NDArray,
    grid: Grid,
    rows: NDArray,
    people: NDArray,
    node: int,
    slab: NDArray,
    posterior: NDArray,
    lane: int,
) -> None:
    """A log-posterior is the prior plus one row of the lookup for each answer."""
    for row in range(len(lookup)):
        store(slab, 0, row * LANES, load(lookup, row, node))
    prior = load(slab, 0, 0) + load(grid.log_prior, 0, node)  # row 0 is zeros
    for slot in range(0, len(people), 2):
        # Two respondents at a time, so that one sum advances while the other waits.
        partner = min(slot + 1, len(people) - 1)
        one, other = people[slot], people[partner]
        ones = others = prior
        for item in range(rows.shape[1]):
            ones = ones + load(slab, 0, rows[one, item] * LANES)
            others = others + load(slab, 0, rows[other, item] * LANES)
        store(posterior, slot, lane, ones)
        store(posterior, partner, lane, others)


@compiled
def _normalise(
    posterior: NDArray, width: int, people: NDArray, weights: NDArray, shares: NDArray
) -> float:
    """Turn logs into heights relative to their peak, and return the batch's log-likelihood.

    `shares[0]` becomes the factor that makes each respondent's heights sum to their weight.
    """
    log_likelihood = 0.0
    for slot in range(len(people)):
        shares[1, slot] = _peak(posterior, slot, width)
    for slot in range(len(people)):
        log_likelihood += weights[people[slot]] * np.float64(shares[1, slot])
        shares[0, slot] = _exponentiate(posterior, slot, width, shares[1, slot])
    for slot in range(0, len(people), LANES):
        store(shares, 1, slot, log(load(shares, 0, slot)))
    for slot in range(len(people)):
        log_likelihood += weights[people[slot]] * np.float64(shares[1, slot])
        shares[0, slot] = weights[people[slot]] / shares[0, slot]
    return log_likelihood


@compiled
def _beyond(posterior: NDArray, size: int, inner: int, edge: int) -> float:
    """The highest posterior one node past an edge, were each to go on falling at its rate."""
    highest = 0.0
    for slot in range(size):
        height = np.float64(posterior[slot, edge])
        if height * height > highest * posterior[slot, inner]:
            highest = height * height / posterior[slot, inner]
    return highest


@compiled
def _share_out(
    posterior: NDArray,
    lane: int,
    shares: NDArray,
    rows: NDArray,
    people: NDArray,
    slab: NDArray,
    counts: NDArray,
    node: int,
) -> None:
    """Add each respondent's posterior to the row of each of their answers."""
    for position in range(slab.shape[1]):
        slab[0, position] = 0.0
    for slot in range(len(people)):
        person = people[slot]
        weighted = load(posterior, slot, lane) * shares[0, slot]
        for item in range(rows.shape[1]):
            position = rows[person, item] * LANES
            store(slab, 0, position, load(slab, 0, position) + weighted)
    for row in range(len(counts)):
        store(counts, row, node, load(counts, row, node) + load(slab, 0, row * LANES))


@compiled
def _peak(values: NDArray, row: int, width: int) -> float:
    peak = load(values, row, 0)
    for lane in range(LANES, width, LANES):
        peak = maximum(peak, load(values, row, lane))
    return largest(peak)


@compiled
def _exponentiate(values: NDArray, row: int, width: int, peak: float) -> float:
    """Replace a row's logs by their size relative to the peak, and return its sum."""
    mass = exp(load(values, row, 0) - peak)
    store(values, row, 0, mass)
    for lane in range(LANES, width, LANES):
        relative = exp(load(values, row, lane) - peak)
        store(values, row, lane, relative)
        mass = mass + relative
    return total(mass)
