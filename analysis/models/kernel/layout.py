"""The arrays that pass in and out of the kernel. Using them needs no Numba."""

import math
import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LANES = 16  # grid nodes that the processor works on at once
GRID_LIMIT = 6.0
NONE = -1
UNCHOSEN_LOGIT = -1e4
BATCH = 512  # respondents summed in working precision before they join the float64 counts
MEMORY = 40  # BFGS updates before the optimiser starts afresh
WINDOW_STEP = 4  # windows begin at multiples of this, so that many respondents share one


class Coding(NamedTuple):
    block_start: NDArray[np.int64]  # a block's categories are block_start[b] : block_start[b + 1]
    precision: NDArray[np.float64]  # [block, (intercept, slope)], about the block's plain mean
    least_count: NDArray[np.float64]  # [block]; above zero, it keeps a category that nobody chose
    row_categories: NDArray[np.int64]  # [row, part], NONE where unused; row 0 is a missing answer
    row_of: NDArray[np.uint16]  # [item, code]; the negative codes count from the end
    category_of: NDArray[np.int64]  # [item, option], NONE where the option has no logit
    baseline_of: NDArray[np.int64]  # [item], the category "wrong" that the key's logit is against

    def rows(self, codes: NDArray[np.int8]) -> NDArray[np.uint16]:
        rows = np.empty(codes.shape, np.uint16)
        for item, row_of in enumerate(self.row_of):
            rows[:, item] = row_of[codes[:, item]]
        return rows


class Grid(NamedTuple):
    """Evenly spaced abilities, padded to whole lanes with nodes of no weight."""

    theta: NDArray[np.float64]  # [1, node]
    log_prior: NDArray[np.float64]  # [1, node]
    size: int


def make_grid(nodes: int) -> Grid:
    theta = np.linspace(-GRID_LIMIT, GRID_LIMIT, nodes)
    log_prior = -(theta**2) / 2 - np.log(np.exp(-(theta**2) / 2).sum())
    padding = (0, -nodes % LANES)
    padded_prior = np.pad(log_prior, padding, constant_values=-1e6)
    return Grid(np.pad(theta, padding, mode="edge")[None], padded_prior[None], nodes)


class Sample(NamedTuple):
    """Respondents in batches that share a window: the nodes where their posteriors have weight."""

    rows: NDArray[np.uint16]  # [respondent, item], in batch order
    order: NDArray[np.int64]  # each one's position in the study
    batches: NDArray[np.int64]  # [batch, (first respondent, end, first node, width)]
    widest: int


def make_sample(
    rows: NDArray[np.uint16], grid: Grid, spans: NDArray | None = None, strata: NDArray | int = 0
) -> Sample:
    """Batch respondents by stratum and span (first node, last node), by default every node."""
    padded = grid.theta.size
    if spans is None:
        spans = np.tile([0, padded - 1], (len(rows), 1))
    first = spans[:, 0] // WINDOW_STEP * WINDOW_STEP
    width = ((spans[:, 1] - first) // LANES + 1) * LANES
    spare = first + width - 1 - spans[:, 1]
    first = np.clip(first - spare // (2 * WINDOW_STEP) * WINDOW_STEP, 0, padded - width)
    window = (strata * (padded + 1) + width) * padded + first
    order = np.argsort(window, kind="stable")
    _, starts, sizes = np.unique(window[order], return_index=True, return_counts=True)
    batches = [
        (begin, min(begin + BATCH, start + size), first[order[start]], width[order[start]])
        for start, size in zip(starts, sizes, strict=True)
        for begin in range(start, start + size, BATCH)
    ]
    return Sample(rows.take(order, axis=0), order, np.array(batches, np.int64), int(width.max()))


def aligned(*shape: int, precision: type = np.float64) -> NDArray:
    """An empty array that begins on a cache line; a straddled line doubles a store's cost."""
    size = math.prod(shape)
    memory: NDArray = np.empty(size + LANES, precision)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + size].reshape(shape)


class Scratch(NamedTuple):
    """Room for one batch. A pass over the respondents works in the precision of these arrays."""

    slab: NDArray  # sixteen nodes of the lookup, which fit the L1 cache
    posterior: NDArray  # [slot, node of the window], relative to its peak
    shares: NDArray  # [0, slot] makes a posterior sum to its respondent's weight
    people: NDArray[np.uint64]  # [slot], those of the batch who have weight


def make_scratch(rows: int, width: int, precision: type = np.float64) -> Scratch:
    """For a lookup of so many rows, and windows up to this width. Each thread reuses its own."""
    return _scratch(rows, width, precision, threading.get_ident())


@lru_cache(maxsize=64)
def _scratch(rows: int, width: int, precision: type, _thread: int) -> Scratch:
    return Scratch(
        aligned(1, rows * LANES, precision=precision),
        aligned(BATCH, width, precision=precision),
        np.empty((2, BATCH), precision),
        np.empty(BATCH, np.uint64),
    )


class Blocks(NamedTuple):
    """Logits to fit, the totals that they are fitted to, and room for the work.

    Each total is taken twice: plain, and as a *moment*, times ability or what stands for it.
    """

    start: NDArray[np.int64]  # as in Coding
    precision: NDArray[np.float64]
    theta: NDArray[np.float64]
    chosen: NDArray[np.float64]  # [stratum, 2, category], totals over those who chose it
    mass: NDArray[np.float64]  # [stratum, block, 2, node], of the posteriors of all who reached it
    members: NDArray[np.int64]
    shares: NDArray[np.float64]  # [category, node]
    systems: NDArray[np.float64]  # each stratum's equations and then the joint ones, steps last
    gradient: NDArray[np.float64]  # [(intercept, slope), category]


def make_blocks(
    start: NDArray, precision: NDArray, grid: Grid, strata: int, widest: int, gradient: NDArray
) -> Blocks:
    nodes, categories, side = grid.theta.size, gradient.shape[1], 2 * widest + 1
    return Blocks(
        start,
        precision,
        grid.theta,
        np.zeros((strata, 2, categories)),
        np.zeros((strata, len(precision), 2, nodes)),
        np.empty(widest, np.int64),
        aligned(categories, nodes),
        np.empty((strata + 1, side, side)),
        gradient,
    )


class Workspace(NamedTuple):
    """Room for one fit. It also holds what the fit's last pass found."""

    vectors: NDArray[np.float64]  # the optimiser's; the first is the parameters
    tables: NDArray[np.float64]  # the same memory as [vector, (intercept, slope), category]
    lookup: NDArray[np.float64]  # [row, node], of log-probabilities
    counts: NDArray[np.float64]  # [row, node], expected
    by_category: NDArray[np.float64]  # [category, node], for each of those two in turn
    blocks: Blocks


def make_workspace(coding: Coding, grid: Grid, params: NDArray) -> Workspace:
    tables, rows = np.empty((2 * MEMORY + 7, *params.shape)), len(coding.row_categories)
    memory = aligned(2 * rows + params.shape[1], grid.theta.size)
    tables[0], memory[2 * rows :] = params, 0.0
    widest = max(coding.category_of.shape[1], 2)
    return Workspace(
        tables.reshape(len(tables), -1),
        tables,
        memory[:rows],
        memory[rows : 2 * rows],
        memory[2 * rows :],
        make_blocks(coding.block_start, coding.precision, grid, 1, widest, tables[2]),
    )


class Solution(NamedTuple):
    params: NDArray[np.float64]  # [(intercept, slope), category]
    converged: bool
    passes: int
    lookup: NDArray[np.float64]  # [row, node], the log-probabilities

    @property
    def active(self) -> NDArray[np.bool_]:
        """The categories that somebody chose."""
        return self.params[0] > UNCHOSEN_LOGIT / 2


class WrongAnswers(NamedTuple):
    """Each chosen distractor, respondent after respondent in a sample's order."""

    start: NDArray[np.uint64]  # [respondent + 1]
    category: NDArray[np.uint16]
    standing: NDArray[np.float32]
    stratum: NDArray[np.int64]  # [batch]
    log_priors: NDArray[np.float64]  # [stratum, 1, node]
