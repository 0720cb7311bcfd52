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
    Workspace,
    make_grid,
    make_sample,
    make_scratch,
    make_workspace,
)
from analysis.models.posterior import summarise_posteriors
from analysis.study.data import Item, Study

NO_SINGLE, NO_DOUBLE = make_scratch(0, 0, np.float32), make_scratch(0, 0)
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

    def posteriors(self, solution: Solution, depth: float = 1.0) -> tuple[NDArray, NDArray]:
        """See `summarise_posteriors`. The solution may come from another grid."""
        theta, log_prior, _ = self.grid
        work = make_workspace(self.coding, self.grid, solution.active)
        kernel.fill_lookup(solution.params.ravel(), self.coding, theta, work)
        return summarise_posteriors(work.lookup, self.rows, theta[0], log_prior, depth)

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
        """Maximise within the sample's windows, or on the whole grid if a posterior leaves one.

        The solution is turned so that ability rises with the number correct.
        """
        sample = sample or make_sample(self.rows, self.grid)
        params, work = (
            start.copy(),
            make_workspace(self.coding, self.grid, np.ones(len(start), bool)),
        )
        converged, passes, spill = self.climb(
            params, work, sample, tolerance, max_passes, weights, slow, precision
        )
        if spill > MAX_SPILL:
            wider = self.solve(params, tolerance, None, weights, slow, precision, max_passes)
            return wider._replace(passes=passes + wider.passes)
        theta, everyone = self.grid.theta[0], work.counts.sum(axis=0)
        right = work.blocks.chosen[self.coding.category_of[:, 0]].sum(axis=0)
        if right @ theta * everyone.sum() < everyone @ theta * right.sum():
            params[:, 0] *= -1
        kernel.fill_lookup(params.ravel(), self.coding, self.grid.theta, work)
        return Solution(params, work.active, converged, passes, work.lookup)

    def climb(
        self,
        params: NDArray[np.float64],
        work: Workspace,
        sample: Sample,
        tolerance: float,
        max_passes: int,
        weights: NDArray | float = 1.0,
        slow: NDArray[np.float64] | None = None,
        precision: DTypeLike = np.float64,
    ) -> tuple[bool, int, float]:
        """See `kernel.maximise`, which changes the parameters in place."""
        scratch = make_scratch(len(work.lookup), sample.widest, precision)
        return kernel.maximise(
            params.ravel(),
            self.coding,
            self.grid,
            sample,
            (self.weights * weights)[sample.order],
            np.empty((0, params.size)) if slow is None else slow,
            tolerance,
            max_passes,
            work,
            (scratch, NO_DOUBLE) if precision == np.float32 else (NO_SINGLE, scratch),
        )

    def slopes(self, solution: Solution) -> NDArray[np.float64]:
        return self._by_option(solution, 0)

    def curves(self, solution: Solution) -> Curves:
        return Curves(self.model, self.items, self.slopes(solution), self._by_option(solution, 1))

    def _by_option(self, solution: Solution, part: int) -> NDArray[np.float64]:
        values = np.where(solution.active, solution.params[:, part], np.nan)
        return by_option(values, self.coding, self.counts)
