"""A study's answers laid out for the kernel, with the steps that fits and refits share."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.models import kernel
from analysis.models.coding import ModelName, bundle, make_coding
from analysis.models.curves import Curves, from_average_wrong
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
        intercepts = np.log(self.counts + 0.5)
        if self.model != "nominal":
            intercepts[:, 0] -= np.log(self.counts[:, 1:].sum(axis=1) + 0.5)
        return self.start_at(np.indices(self.counts.shape)[1] == 0, intercepts)

    def start_at(self, slopes: NDArray, intercepts: NDArray) -> NDArray[np.float64]:
        """The kernel's parameters for slopes and intercepts [item, option]."""
        params = np.zeros((2, self.coding.block_start[-1] + 1))  # the last column takes NONE
        params[:, self.coding.category_of] = np.nan_to_num([intercepts, slopes])
        return params[:, :-1]

    def free(self, solution: Solution) -> int:
        """How many parameters: two for each category but one of every block."""
        chosen = np.add.reduceat(solution.active, self.coding.block_start[:-1])
        return int(2 * np.maximum(chosen - 1, 0).sum())

    def posteriors(self, solution: Solution, depth: float = 1.0) -> tuple[NDArray, NDArray]:
        """See `summarise_posteriors`. The solution may come from another grid."""
        theta, log_prior, _ = self.grid
        work = make_workspace(self.coding, self.grid, solution.params)
        kernel.fill_lookup(work.tables[0], self.coding.row_categories, work)
        return summarise_posteriors(work.lookup, self.rows, theta[0], log_prior, depth)

    def refit_depth(self, solution: Solution) -> float:
        """The fewer respondents a parameter has, the further posteriors move in a refit."""
        return min(9.0 + 60.0 * self.free(solution) / len(self.rows), 40.0)

    def sample(self, spans: NDArray | None = None, strata: NDArray | int = 0) -> Sample:
        return make_sample(self.rows, self.grid, spans, strata)

    def sample_near(self, solution: Solution, depth: float) -> Sample:
        """Windows that hold each log-posterior to `depth` below its peak."""
        return self.sample(self.posteriors(solution, depth)[1])

    def solve(
        self,
        start: NDArray[np.float64],
        tolerance: float,
        sample: Sample | None = None,
        weights: NDArray | float = 1.0,
        slow: NDArray[np.float64] | None = None,
        precision: type = np.float64,
        max_passes: int = MAX_PASSES,
    ) -> Solution:
        """Maximise within the sample's windows, or on the whole grid if a posterior leaves one.

        The solution is turned so that ability rises with the number correct.
        """
        work = make_workspace(self.coding, self.grid, start)
        sample, params = sample or self.sample(), work.tables[0]
        converged, passes, spill = self.climb(
            work, sample, tolerance, max_passes, weights, slow, precision
        )
        if spill > MAX_SPILL:
            wider = self.solve(params, tolerance, None, weights, slow, precision, max_passes)
            return wider._replace(passes=passes + wider.passes)
        right, moment = work.blocks.chosen[0][:, self.coding.category_of[:, 0]].sum(axis=1)
        everyone = work.counts.sum(axis=0)
        if moment * everyone.sum() < right * everyone @ self.grid.theta[0]:
            params[1] *= -1
        kernel.fill_lookup(params, self.coding.row_categories, work)
        return Solution(params.copy(), converged, passes, work.lookup)

    def climb(
        self,
        work: Workspace,
        sample: Sample,
        tolerance: float,
        max_passes: int,
        weights: NDArray | float = 1.0,
        slow: NDArray[np.float64] | None = None,
        precision: type = np.float64,
    ) -> tuple[bool, int, float]:
        """See `kernel.maximise`."""
        scratch = make_scratch(len(work.lookup), sample.widest, precision)
        return kernel.maximise(
            self.coding,
            self.grid,
            sample,
            (self.weights * weights)[sample.order],
            work.vectors[:0] if slow is None else slow,
            tolerance,
            max_passes,
            work,
            (scratch, NO_DOUBLE) if precision == np.float32 else (NO_SINGLE, scratch),
        )

    def curves(self, solution: Solution) -> Curves:
        intercepts, slopes = self.by_option(solution, solution.params)
        return Curves(self.model, self.items, slopes, intercepts)

    def slopes(self, solution: Solution) -> NDArray[np.float64]:
        return self.by_option(solution, solution.params[1])

    def by_option(self, solution: Solution, values: NDArray) -> NDArray[np.float64]:
        """Arrange values [..., category] as [..., item, option], NaN for an option with no logit.

        Zero is put at the average wrong answer. Where the key has a logit of its own, it is taken
        against "wrong".
        """
        category_of, baseline_of = self.coding.category_of, self.coding.baseline_of
        known = solution.active[category_of] & (category_of != NONE)
        arranged = np.where(known, values[..., category_of], np.nan)
        arranged[..., 1:], average = from_average_wrong(arranged[..., 1:], self.counts)
        arranged[..., 0] -= average if self.model == "nominal" else values[..., baseline_of]
        return arranged
