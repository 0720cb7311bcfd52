"""Fit a model to a study by marginal maximum likelihood, on a grid that suits the test."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.models.curves import Curves
from analysis.models.information import error_roots
from analysis.models.layout import GRID_LIMIT, NONE, ModelName
from analysis.models.optimise import Solution
from analysis.models.problem import Problem
from analysis.study.data import Study

TOLERANCE = 1e-4  # in standard errors
FEWEST_NODES, MOST_NODES = 41, 1001
GRID_TOLERANCE = 0.002  # what doubling the grid may do to a slope difference
WELL_CHOSEN = 20
WINDOW_DEPTH = 16.0


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model. `log_likelihood` leaves the penalty out."""

    study: Study
    problem: Problem
    solution: Solution
    penalty: float
    log_likelihood: float

    @cached_property
    def curves(self) -> Curves:
        return self.problem.curves(self.solution)

    @property
    def converged(self) -> bool:
        return bool(self.solution.converged)

    @property
    def nodes(self) -> int:
        return self.problem.grid.size

    @property
    def parameters(self) -> int:
        """How many are free: two for each category but one of every block."""
        chosen = np.add.reduceat(self.solution.active, self.problem.layout.block_start[:-1])
        return int(2 * np.maximum(chosen - 1, 0).sum())

    @cached_property
    def abilities(self) -> pd.DataFrame:
        """`theta` (the posterior mean) and `se` for each of the study's response sets."""
        return self.curves.abilities(self.study.codes, self.nodes)[["theta", "se"]]

    def table(self, se: bool = False) -> pd.DataFrame:
        """A row for each option with a logit; the key's also has its `discrimination` and
        `difficulty`. With `se`, standard errors from the observed information, which cost one
        pass over the data a parameter.
        """
        slopes, intercepts = self.curves.slopes, self.curves.intercepts
        columns = {"slope": slopes, "intercept": intercepts}
        is_2pl_part = (np.arange(slopes.shape[1]) == 0) & (self.curves.model != "nominal")
        columns["discrimination"] = a = np.where(is_2pl_part, slopes, np.nan)
        columns["difficulty"] = b = -intercepts / a
        if se:
            of_slopes, of_intercepts = error_roots(self.problem, self.solution)
            columns["slope_se"] = np.linalg.norm(of_slopes, axis=0)
            columns["intercept_se"] = np.linalg.norm(of_intercepts, axis=0)
            columns["difficulty_se"] = np.linalg.norm((of_intercepts + b * of_slopes) / a, axis=0)
        items, options = np.nonzero(self.problem.layout.category_of != NONE)
        counts = self.problem.counts
        return pd.DataFrame(
            {
                "item": [self.study.items[item].name for item in items],
                "option": [
                    self.study.items[i].options[k] for i, k in zip(items, options, strict=True)
                ],
                "correct": (options == 0).astype(int),
                "count": counts[items, options],
                "percent": 100 * counts[items, options] / np.maximum(counts.sum(axis=1), 1)[items],
                **{name: values[items, options] for name, values in columns.items()},
            }
        )

    def __repr__(self) -> str:
        state = "converged" if self.converged else "not converged"
        return (
            f"Fit({self.curves.model}, {len(self.study):,} response sets, "
            f"{self.parameters} parameters, log-likelihood {self.log_likelihood:.2f}, {state})"
        )

    def _repr_html_(self) -> str:
        return f"<p>{self!r}</p>{self.table().to_html(max_rows=60)}"


def fit(
    study: Study,
    model: ModelName = "nested",
    penalty: float | None = None,
    nodes: int | None = None,
) -> Fit:
    """Fit the 2PL-NRM nested logit, the "2pl" or Bock's "nominal" model, with ability N(0, 1).

    `penalty` and `nodes` default to the study's settings. Missing answers add nothing to the
    likelihood; the nominal model, which has no "wrong" as such, treats all blanks as missing.
    Ability always rises with the number correct.

        fit(study).table(se=True)

    In R, for penalty 0 and 61 nodes: `mirt(data, 1, itemtype = "2PLNRM", key = key)`.
    """
    if model not in ("2pl", "nominal", "nested"):
        raise ValueError(f'The model must be "2pl", "nominal" or "nested", not {model!r}.')
    penalty = study.settings.model.penalty if penalty is None else penalty
    nodes = nodes or study.settings.model.nodes

    # A penalised first approach keeps rare options finite while abilities are still far off.
    approach = Problem.of(study, model, max(penalty, 1.0), nodes or 48)
    solution = approach.solve(approach.rough_start(), 0.3, precision=np.float32, max_passes=60)
    problem = approach if penalty >= 1 else Problem.of(study, model, penalty, approach.grid.size)
    if nodes:
        solution = _refine(problem, solution, TOLERANCE)
    else:
        problem, solution = _choose_grid(problem, solution)
    log_likelihood = float(problem.posteriors(solution)[0][:, 2].sum())
    return Fit(study, problem, solution, penalty, log_likelihood)


def _refine(problem: Problem, near: Solution, tolerance: float) -> Solution:
    return problem.solve(near.params, tolerance, problem.sample_near(near, WINDOW_DEPTH))


def _choose_grid(problem: Problem, solution: Solution) -> tuple[Problem, Solution]:
    """Start from the narrowest posterior, and add nodes until doubling them changes nothing."""
    information = problem.curves(solution).information(np.linspace(-3, 3, 25)).sum(axis=0).max()
    spacing = 1.5 / np.sqrt(1 + information)
    nodes = int(np.clip(2 * GRID_LIMIT / spacing + 1, FEWEST_NODES, MOST_NODES))
    while True:
        problem = problem.with_nodes(nodes)
        solution = _refine(problem, solution, TOLERANCE)
        if nodes == MOST_NODES:
            return problem, solution
        doubled = problem.with_nodes(2 * nodes - 1)
        finer = _refine(doubled, solution, 10 * TOLERANCE)
        if (
            _largest_change(doubled.slopes(finer) - problem.slopes(solution), problem)
            < GRID_TOLERANCE
        ):
            return problem, solution
        nodes, solution = min(nodes * 4 // 3, MOST_NODES), finer


def _largest_change(change: NDArray, problem: Problem) -> float:
    """The most that a key's slope, or a gap between well-chosen options of an item, has moved."""
    change = np.where(problem.counts >= WELL_CHOSEN, np.nan_to_num(change), 0.0)
    return float(max(np.ptp(change[:, 1:], axis=1).max(), np.abs(change[:, 0]).max()))
