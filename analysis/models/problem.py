"""A study's answers laid out for the kernel, with the steps that fits and refits share."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from analysis.models import kernel
from analysis.models.coding import ModelName, bundle, make_coding
from analysis.models.curves import Curves, by_option
from analysis.models.kernel.layout import (
    NONE,
    Coding,
    Grid,
    Sample,
    Solution,
    make_grid,
    make_sample,
)
from analysis.models.posterior import summarise_posteriors
from analysis.study.data import Item, Study

MAX_PASSES = 1000
WELL_CHOSEN = 20
MAX_SPILL = 1e-3  # of a posterior's peak; beyond it, a window cut off weight that matters


@dataclass(frozen=True, eq=False)
class Problem:
    model: ModelName
    items: tuple[Item, ...]
    coding: Coding
    grid: Grid
    rows: NDArray[np.uint16]
    counts: NDArray[np.int64]  # [item, option]
    weights: NDArray[np.float64]  # how much each response set counts

    @classmethod
    def of(
        cls, study: Study, model: ModelName, penalty: float, nodes: int, weights: ArrayLike = 1.0
    ) -> "Problem":
        coding = make_coding(model, [len(item.options) for item in study.items], penalty)
        counts = np.zeros(coding.category_of.shape, np.int64)
        for index, chosen in enumerate(study.counts()):
            counts[index, : len(chosen)] = chosen
        coding, rows = (
            bundle(coding, study.codes) if model == "2pl" else (coding, coding.rows(study.codes))
        )
        grid = make_grid(nodes)
        return cls(model, study.items, coding, grid, rows, counts, np.full(len(rows), weights))

    def with_nodes(self, nodes: int) -> "Problem":
        return replace(self, grid=make_grid(nodes))

    def rough_start(self) -> NDArray[np.float64]:
        """Every key at slope 1, and intercepts that give roughly the observed shares."""
        coding = self.coding
        params = np.zeros((coding.block_start[-1], 2))
        present = coding.category_of != NONE
        params[coding.category_of[present], 1] = np.log(self.counts[present] + 0.5)
        nested = coding.baseline_of != NONE
        params[coding.baseline_of[nested], 1] = np.log(self.counts[nested, 1:].sum(axis=1) + 0.5)
        params[coding.category_of[:, 0], 0] = 1.0
        return params

    def start_at(self, slopes: NDArray, intercepts: NDArray) -> NDArray[np.float64]:
        """The kernel's parameters for slopes and intercepts [item, option]."""
        params = np.zeros((self.coding.block_start[-1], 2))
        present = self.coding.category_of != NONE
        given = np.column_stack([slopes[present], intercepts[present]])
        params[self.coding.category_of[present]] = np.nan_to_num(given)
        return params

    def free(self, solution: Solution) -> int:
        """How many parameters: two for each category but one of every block."""
        chosen = np.add.reduceat(solution.active, self.coding.block_start[:-1])
        return int(2 * np.maximum(chosen - 1, 0).sum())

    def lookup(self, solution: Solution) -> NDArray[np.float64]:
        """Log-probabilities [row, node]."""
        lookup = np.empty((len(self.coding.row_categories), self.grid.theta.size))
        work = kernel.make_workspace(self.coding, self.grid, solution.active)
        kernel.fill_lookup(solution.params, self.coding, self.grid, work, lookup)
        return lookup

    def posteriors(self, solution: Solution, depth: float = 1.0) -> tuple[NDArray, NDArray]:
        """See `summarise_posteriors`."""
        return summarise_posteriors(
            self.lookup(solution), self.rows, self.grid.theta[0], self.grid.log_prior, depth
        )

    def refit_depth(self, solution: Solution) -> float:
        """The fewer respondents a parameter has, the further posteriors move in a refit."""
        return min(9.0 + 60.0 * self.free(solution) / len(self.rows), 40.0)

    def sample_near(self, solution: Solution, depth: float) -> Sample:
        """Windows that hold each log-posterior to `depth` below its peak."""
        return make_sample(self.rows, self.grid, self.posteriors(solution, depth)[1])

    def solve(
        self,
        start: NDArray[np.float64],
        tolerance: float,
        sample: Sample | None = None,
        weights: NDArray | float = 1.0,
        slow: NDArray[np.float64] | None = None,
        precision: DTypeLike = np.float64,
        max_passes: int = MAX_PASSES,
    ) -> Solution:
        """Maximise within the sample's windows, or on the whole grid if a posterior leaves one."""
        sample = sample or make_sample(self.rows, self.grid)
        slow = np.empty((0, start.size)) if slow is None else slow
        drawn = (self.weights * weights)[sample.order]
        solution = kernel.maximise(
            start,
            self.coding,
            self.grid,
            sample,
            drawn.astype(precision, copy=False),
            slow,
            tolerance,
            max_passes,
        )
        if solution.spill <= MAX_SPILL:
            return solution
        wider = self.solve(solution.params, tolerance, None, weights, slow, precision, max_passes)
        return wider._replace(passes=solution.passes + wider.passes)

    def slopes(self, solution: Solution) -> NDArray[np.float64]:
        return self._by_option(solution, 0)

    def curves(self, solution: Solution) -> Curves:
        return Curves(self.model, self.items, self.slopes(solution), self._by_option(solution, 1))

    def _by_option(self, solution: Solution, part: int) -> NDArray[np.float64]:
        values = np.where(solution.active, solution.params[:, part], np.nan)
        return by_option(values, self.coding, self.counts)
