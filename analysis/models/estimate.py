"""Fit a model to a study, in one stage or two, on a grid that suits the test."""

from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from analysis.errors import InputError
from analysis.models.adjustments import Adjustments
from analysis.models.coding import ModelName
from analysis.models.curves import Curves
from analysis.models.information import error_roots
from analysis.models.kernel.layout import GRID_LIMIT, Solution
from analysis.models.problem import WELL_CHOSEN, Problem
from analysis.models.refit import Draws, Refitter, Solved
from analysis.models.second_stage import SecondStage
from analysis.study import as_study
from analysis.study.data import Study
from analysis.study.settings import Resampling

TOLERANCE = 1e-4  # in standard errors
FEWEST_NODES, MOST_NODES = 41, 1001
GRID_TOLERANCE = 0.002  # what doubling the grid may do to a slope difference
WINDOW_DEPTH = 16.0
ERROR_REFITS = 400


class Fit(Solved):
    """A fitted model, as `fit` returns it."""

    @cached_property
    def curves(self) -> Curves:
        curves = self.problem.curves(self.solution)
        return self.second[0].curves(curves, self.second[1]) if self.second else curves

    @property
    def estimation(self) -> Literal["two-stage", "joint"]:
        return "two-stage" if self.second else "joint"

    @property
    def converged(self) -> bool:
        return bool(self.solution.converged and (not self.second or self.second[1].converged))

    @property
    def nodes(self) -> int:
        return self.problem.grid.size

    @property
    def counts(self) -> NDArray[np.int64]:
        """How many chose each [item, option]."""
        return self.problem.counts

    @property
    def listed(self) -> NDArray[np.bool_]:
        """The [item, option] that have a row in `table`. Arrays are as wide as the widest item."""
        most = 1 if self.curves.model == "2pl" else self.counts.shape[1]
        sizes = np.vstack([len(item.options) for item in self.study.items])
        return np.arange(self.counts.shape[1]) < sizes.clip(max=most)

    @property
    def choosers(self) -> NDArray:
        """As `counts`, but a distractor's choosers count as their rows are weighted."""
        weighted = self.second[0].counts if self.second else self.counts
        return np.column_stack([self.counts[:, 0], weighted[:, 1:]])

    @property
    def random(self) -> NDArray[np.float64]:
        """Each response set's probability of being random. Only two stages allow for that."""
        return self.adjustments.random if self.second else np.zeros(len(self.study))

    @property
    def parameters(self) -> int:
        """How many are free: a slope and an intercept for each option, but for one distractor of
        each item, which only sets the zero.
        """
        has_logit = ~np.isnan(self.curves.slopes)
        return 2 * int(has_logit.sum() - has_logit[:, 1:].any(axis=1).sum())

    @cached_property
    def log_likelihood(self) -> float:
        """Of the curves, without the penalty."""
        return float(self.curves.abilities(self.study.codes, self.nodes)["log_likelihood"].sum())

    @cached_property
    def abilities(self) -> pd.DataFrame:
        """`theta` (the posterior mean) and `se` for each response set, by the user's own rows.

        In two stages, they come from right and wrong alone.
        """
        moments, _ = self.problem.posteriors(self.solution)
        return pd.DataFrame(moments[:, :2], self.study.index, ["theta", "se"])

    def plausible_abilities(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """One draw from each posterior, taken as normal.

        Answers follow the fitted curves against such draws. Against the posterior means, which
        the answers themselves helped to set, they look steeper than they are.
        """
        return rng.normal(self.abilities["theta"], self.abilities["se"])

    def table(self, se: bool = False) -> pd.DataFrame:
        """A row for each option with a logit; the key's also has its `discrimination` and
        `difficulty`. With `se`, standard errors from the observed information, which cost one
        pass over the data a parameter. Those of a second stage come from 400 refits.
        """
        slopes, intercepts = self.curves.slopes, self.curves.intercepts
        columns = {"slope": slopes, "intercept": intercepts}
        is_2pl_part = (np.arange(slopes.shape[1]) == 0) & (self.curves.model != "nominal")
        columns["discrimination"] = a = np.where(is_2pl_part, slopes, np.nan)
        columns["difficulty"] = b = -intercepts / a
        if se:
            of_intercepts, of_slopes = error_roots(self.problem, self.solution)
            columns["slope_se"] = np.linalg.norm(of_slopes, axis=0)
            columns["intercept_se"] = np.linalg.norm(of_intercepts, axis=0)
            columns["difficulty_se"] = np.linalg.norm((of_intercepts + b * of_slopes) / a, axis=0)
            if self.second:
                columns["slope_se"][:, 1:], columns["intercept_se"][:, 1:] = (
                    self._refit_errors() * self.second[0].widening
                )
        items, counts, listed = self.study.items, self.counts, self.listed
        places = np.argwhere(listed)
        table = pd.DataFrame(
            [(items[at].name, items[at].options[code], int(code == 0)) for at, code in places],
            columns=["item", "option", "correct"],
        )
        shown = {"count": counts, "percent": 100 * counts / counts.sum(1, keepdims=True).clip(1)}
        return table.assign(**{name: part[listed] for name, part in (shown | columns).items()})

    def _refit_errors(self) -> NDArray[np.float64]:
        """[(slope, intercept), item, distractor]"""
        draws, refitter = Draws.of(self.adjustments, Resampling()), Refitter.of(self)
        refits = [refitter.curves(draws.weights(number)) for number in range(ERROR_REFITS)]
        values = np.array([np.ravel([each.slopes, each.intercepts]) for each in refits])
        spread = pd.DataFrame(values).std().to_numpy().reshape(2, *self.counts.shape)
        return spread[..., 1:] * draws.to_standard_error

    def __repr__(self) -> str:
        state = "converged" if self.converged else "not converged"
        return (
            f"Fit({self.curves.model}, {len(self.study):,} response sets, "
            f"{self.parameters} parameters, log-likelihood {self.log_likelihood:.2f}, {state})"
        )

    def _repr_html_(self) -> str:
        return f"<p>{self!r}</p>{self.table().to_html(max_rows=60)}"


def fit(
    study: Study | str | Path,
    model: ModelName = "nested",
    penalty: float | None = None,
    nodes: int | None = None,
    estimation: str | None = None,
    random: ArrayLike | None = None,
    adjustments: Adjustments | None = None,
) -> Fit:
    """Fit an item response model, with ability N(0, 1) and rising with the number correct.

    In the nested logit, P(right) = logistic(a theta + c), and distractor k takes the share
    exp(a_k theta + c_k) / (the sum of such terms) of the wrong answers. Missing answers add
    nothing; the nominal model, which has no "wrong" as such, treats all blanks as missing.

    Args:
        study: From `load_study` or `simulate`, or the path of a study file.
        model: "nested" for the 2PL-NRM nested logit, "2pl", or "nominal" for Bock's model.
        penalty: The strength of a weak normal penalty on the slopes; 0 for none.
        nodes: The size of the ability grid; by default it is chosen to suit the test.
        estimation: For the nested logit. "two-stage" fits the 2PL and then the distractors,
            within each class and wave. It counts copies once, and each row by its probability of
            not being answered at random. "joint" maximises one likelihood, over all rows alike.
            Like `penalty` and `nodes`, it defaults to the study's setting.
        random: For two stages, each row's probability of being random, from 0 to below 1, where
            it is already known. By default it is estimated; 0 counts every row in full.
        adjustments: The rows' weights, units and sittings, if another fit has them already.

    In R, for "joint", penalty 0 and 61 nodes: `mirt(data, 1, itemtype = "2PLNRM", key = key)`.

    >>> from analysis import simulate
    >>> fitted = fit(simulate(500, 10))
    >>> fitted.converged, fitted.parameters, len(fitted.table())
    (True, 80, 50)
    """
    study = as_study(study)
    settings = study.settings.model
    penalty = settings.penalty if penalty is None else penalty
    nodes, estimation = nodes or settings.nodes, estimation or settings.estimation
    if model not in ("2pl", "nominal", "nested"):
        raise InputError(f'The model must be "2pl", "nominal" or "nested", not {model!r}.')
    if estimation not in ("two-stage", "joint"):
        raise InputError(f'The estimation must be "two-stage" or "joint", not {estimation!r}.')
    chosen = settings.model_copy(update={"estimation": estimation})
    rows = adjustments or Adjustments(study, weighted=chosen.weighted)
    if model != "nested" or estimation == "joint":
        return Fit(study, rows, *_maximise(study, model, penalty, nodes), penalty)
    if random is not None:
        known = np.asarray(random, float)
        if known.shape not in ((), (len(study),)) or not ((known >= 0) & (known < 1)).all():
            raise InputError(
                "`random` needs a probability from 0 to below 1 for each response set."
            )
        rows = rows.alike(known)
    problem, solution = _maximise(study, "2pl", penalty, nodes, rows.weights)
    stage = SecondStage.of(rows, problem, solution, penalty)
    return Fit(study, rows, problem, solution, penalty, (stage, stage.solve(solution.lookup, 1e-4)))


def _maximise(
    study: Study, model: ModelName, penalty: float, nodes: int | None, weights: ArrayLike = 1.0
) -> tuple[Problem, Solution]:
    # A penalised first approach keeps rare options finite while abilities are still far off.
    problem = Problem.of(study, model, max(penalty, 1.0), nodes or 48, weights)
    solution = problem.solve(problem.rough_start(), 0.3, precision=np.float32, max_passes=60)
    if penalty < 1:
        problem = Problem.of(study, model, penalty, problem.grid.size, weights)
    if nodes:
        sample = problem.sample_near(solution, WINDOW_DEPTH)
        return problem, problem.solve(solution.params, TOLERANCE, sample)
    return _choose_grid(problem, solution)


def _choose_grid(problem: Problem, solution: Solution) -> tuple[Problem, Solution]:
    """Start from the narrowest posterior, and add nodes until doubling them changes nothing."""
    information = problem.curves(solution).information(np.linspace(-3, 3, 25)).sum(axis=0).max()
    spacing = 1.5 / np.sqrt(1 + information)
    nodes = int(np.clip(2 * GRID_LIMIT / spacing + 1, FEWEST_NODES, MOST_NODES))
    while True:
        problem, doubled = problem.with_nodes(nodes), problem.with_nodes(2 * nodes - 1)
        _, spans = problem.posteriors(solution, WINDOW_DEPTH)
        solution = problem.solve(solution.params, TOLERANCE, problem.sample(spans))
        finer = doubled.solve(solution.params, 10 * TOLERANCE, doubled.sample(2 * spans))
        change = _largest_change(doubled.slopes(finer) - problem.slopes(solution), problem)
        if change < GRID_TOLERANCE or nodes == MOST_NODES:
            return problem, solution
        nodes, solution = min(nodes * 4 // 3, MOST_NODES), finer


def _largest_change(change: NDArray, problem: Problem) -> float:
    """The most that a key's slope, or a gap between well-chosen options of an item, has moved."""
    change = np.where(problem.counts >= WELL_CHOSEN, np.nan_to_num(change), 0.0)
    return float(max(np.ptp(change[:, 1:], axis=1).max(), np.abs(change[:, 0]).max()))
