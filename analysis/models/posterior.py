"""The hot loop: from a table of log-probabilities to expected counts (the E-step)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.models.compiled import compiled
from analysis.models.lanes import LANES, exp, largest, load, maximum, store, total
from analysis.models.layout import Grid

BATCH = 512  # respondents summed in working precision before they join the float64 counts
WINDOW_STEP = 4  # windows begin at multiples of this, so that many respondents share one


class Sample(NamedTuple):
    """Respondents in batches that share a window: the nodes where their posteriors have weight."""

    rows: NDArray[np.uint16]  # [respondent, item], in batch order
    order: NDArray[np.int64]  # each one's position in the study
    batches: NDArray[np.int64]  # [batch, (first respondent, end, first node, width)]


def make_sample(rows: NDArray[np.uint16], grid: Grid, spans: NDArray | None = None) -> Sample:
    """Batch respondents by their spans (first node, last node); without spans, use every node."""
    padded = grid.theta.size
    if spans is None:
        spans = np.tile([0, padded - 1], (len(rows), 1))
    first = spans[:, 0] // WINDOW_STEP * WINDOW_STEP
    width = ((spans[:, 1] - first) // LANES + 1) * LANES
    spare = first + width - 1 - spans[:, 1]
    first = np.clip(first - spare // (2 * WINDOW_STEP) * WINDOW_STEP, 0, padded - width)
    window = width * padded + first
    order = np.argsort(window, kind="stable")
    _, starts, sizes = np.unique(window[order], return_index=True, return_counts=True)
    batches = [
        (begin, min(begin + BATCH, start + size), first[order[start]], width[order[start]])
        for start, size in zip(starts, sizes, strict=True)
        for begin in range(start, start + size, BATCH)
    ]
    return Sample(rows[order], order, np.array(batches, np.int64))


@compiled
def aligned(rows: int, columns: int, like: NDArray) -> NDArray:
    """An empty matrix that begins on a cache line; a straddled line doubles a store's cost."""
    memory = np.empty(rows * columns + LANES, like.dtype)
    skip = (64 - np.int64(memory.ctypes.data) % 64) % 64 // memory.itemsize
    return memory[skip : skip + rows * columns].reshape(rows, columns)


@compiled
def expected_counts(
    table: NDArray, grid: Grid, sample: Sample, weights: NDArray, counts: NDArray
) -> tuple[float, float]:
    """Fill `counts[row, node]`, working in the table's precision.

    Returns the log-likelihood, and the most posterior weight on the edge of anyone's window.
    """
    rows, items = sample.rows, sample.rows.shape[1]
    slab = aligned(len(table), LANES, table)  # sixteen nodes of the table fit in the L1 cache
    posterior = aligned(BATCH, sample.batches[:, 3].max(), table)
    drawn = np.empty(BATCH, np.int64)
    peaks, shares = np.empty(BATCH), np.empty(BATCH)
    counts[:] = 0.0
    log_likelihood = spill = 0.0

    for batch in range(len(sample.batches)):
        begin, end, first, width = sample.batches[batch]
        size = 0
        for person in range(begin, end):
            drawn[size] = person
            size += weights[person] > 0
        if size == 0:
            continue

        # A log-posterior is the prior plus one row of the table for each answer.
        for lane in range(0, width, LANES):
            for row in range(len(table)):
                store(slab, row, 0, load(table, row, first + lane))
            prior = load(grid.log_prior, 0, first + lane)
            for slot in range(size):
                person = drawn[slot]
                even = odd = load(slab, 0, 0)  # two sums, so that neither waits for the other
                for item in range(0, items - 1, 2):
                    even = even + load(slab, rows[person, np.uint64(item)], 0)
                    odd = odd + load(slab, rows[person, np.uint64(item + 1)], 0)
                if items % 2:
                    even = even + load(slab, rows[person, items - 1], 0)
                store(posterior, slot, lane, even + odd + prior)

        for slot in range(size):
            peaks[slot] = _peak(posterior, slot, width)
        for slot in range(size):
            shares[slot] = _exponentiate(posterior, slot, width, peaks[slot])
        for slot in range(size):
            weight = weights[drawn[slot]]
            log_likelihood += weight * (peaks[slot] + np.log(shares[slot]))
            shares[slot] = weight / shares[slot]
            if first > 0:
                spill = max(spill, posterior[slot, 0])
            if first + width < grid.size:
                spill = max(spill, posterior[slot, width - 1])

        # Each answer's row then receives that posterior.
        for lane in range(0, width, LANES):
            slab[:] = 0.0
            for slot in range(size):
                person = drawn[slot]
                weighted = load(posterior, slot, lane) * shares[slot]
                for item in range(items):
                    row = rows[person, item]
                    store(slab, row, 0, load(slab, row, 0) + weighted)
            for row in range(len(table)):
                store(counts, row, first + lane, load(counts, row, first + lane) + load(slab, row, 0))
    return log_likelihood, spill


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


@compiled
def summarise_posteriors(
    table: NDArray, grid: Grid, rows: NDArray, depth: float
) -> tuple[NDArray, NDArray]:
    """Each respondent's (mean, SD, log-likelihood), and span of nodes within `depth` of the peak."""
    width = grid.theta.size
    moments = np.empty((len(rows), 3))
    spans = np.empty((len(rows), 2), np.int64)
    posterior = aligned(1, width, table)
    floor = np.exp(-depth)
    for person in range(len(rows)):
        for lane in range(0, width, LANES):
            joint = load(grid.log_prior, 0, lane)
            for item in range(rows.shape[1]):
                joint = joint + load(table, rows[person, item], lane)
            store(posterior, 0, lane, joint)
        peak = _peak(posterior, 0, width)
        mass = _exponentiate(posterior, 0, width, peak)
        mean = square = 0.0
        for node in range(width):
            mean += posterior[0, node] * grid.theta[0, node] / mass
            square += posterior[0, node] * grid.theta[0, node] ** 2 / mass
        moments[person, 0] = mean
        moments[person, 1] = np.sqrt(max(square - mean**2, 0.0))
        moments[person, 2] = peak + np.log(mass)
        first, last = 0, grid.size - 1
        while posterior[0, first] < floor:
            first += 1
        while posterior[0, last] < floor:
            last -= 1
        spans[person, 0], spans[person, 1] = first, last
    return moments, spans
