"""The Rasch model and the 3PL, and their comparison with the 2PL."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy  # its submodules load when first used, which a cached run never does
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, log_expit, logit

from analysis.models import Fit, kernel
from analysis.models.coding import KEY_INTERCEPT_SD, SLOPE_SD
from analysis.models.kernel.layout import make_sample
from analysis.models.problem import MAX_SPILL, Problem
from analysis.study.data import BLANK_WRONG, CORRECT, MIN_GROUP, MISSING, Study

MOST_GUESSING = 0.99
STARTS = [(0.0, 1.0, 0.0), (0.15, 1.5, -0.7)]  # guessing; the 2PL logit's stretch and shift
TOLERANCE = 1e-3  # in standard errors
ROUNDS, STEPS_A_ROUND = 25, (8, 50)
WINDOW_DEPTH = 18.0
RIDGE = np.array([1.0, 0.01, 0.01])  # keeps a flat direction's unit finite


@dataclass(frozen=True, eq=False)
class RightWrongFit:
    """P(right) = guessing + (1 - guessing) / (1 + exp(-(slope * theta + intercept)))."""

    items: pd.DataFrame
    log_likelihood: float
    parameters: int
    converged: bool


class _Likelihood:
    """Of `values` [item, (guessing, slope, intercept)], less a normal penalty."""

    def __init__(self, study: Study, nodes: int, penalty: float) -> None:
        self.problem = Problem.of(study, "2pl", 0.0, nodes)
        self.theta = self.problem.grid.theta[0]
        self.rows = self.problem.coding.row_of[:, [CORRECT, BLANK_WRONG]].T
        self.precision = penalty * np.array([0.0, SLOPE_SD**-2, KEY_INTERCEPT_SD**-2])
        self.lookup, self.counts = np.zeros(
            (2, len(self.problem.coding.row_categories), len(self.theta))
        )
        self.weights, self.spill = np.ones(len(study)), 0.0

    def _curves(self, values: NDArray) -> tuple[NDArray, NDArray]:
        """Fill the lookup, and return the chances of knowing and of being right."""
        floor, logits = values[:, :1], values[:, 1:2] * self.theta + values[:, 2:]
        knows = np.clip(expit(logits), 1e-200, 1 - 1e-16)
        right = floor + (1 - floor) * knows
        self.lookup[self.rows] = np.log(right), np.log1p(-floor) + log_expit(-logits)
        return knows, right

    def focus(self, values: NDArray) -> NDArray[np.float64]:
        """Integrate only where the posteriors now lie, and return the information
        [item, value, value] that known abilities would give.
        """
        self._curves(values)
        rows, grid = self.problem.rows, self.problem.grid
        spans = kernel.summarise_posteriors(self.lookup, grid, rows, WINDOW_DEPTH)[1]
        self.sample = make_sample(rows, grid, spans)
        self(values)
        knows, right = self._curves(values)
        floor = values[:, :1]
        by = np.array([np.ones_like(knows) / (1 - floor), knows * self.theta, knows])
        weight = self.counts[self.rows].sum(axis=0) * (1 - right) / np.maximum(right, 1e-3)
        return np.einsum("ajq,bjq->jab", by * weight, by) + np.diag(self.precision + RIDGE)

    def __call__(self, values: NDArray) -> tuple[float, NDArray]:
        """The value and its gradient. `plain` is then the value without the penalty."""
        knows, right = self._curves(values)
        self.plain, self.spill = kernel.expected_counts(
            self.lookup, self.problem.grid, self.sample, self.weights, self.counts
        )
        rights, wrongs = self.counts[self.rows]
        excess = rights * (1 - right) / right - wrongs
        by_logit = excess * knows
        gradient = np.column_stack(
            [excess.sum(axis=1) / (1 - values[:, 0]), by_logit @ self.theta, by_logit.sum(axis=1)]
        )
        pull = self.precision * values
        return self.plain - (pull * values).sum() / 2, gradient - pull


def _maximise(likelihood: _Likelihood, values: NDArray, rasch: bool) -> tuple[NDArray, bool]:
    """L-BFGS in units of standard errors, where it takes as few steps for 400 items as for 40."""
    for number in range(ROUNDS):
        information, items = likelihood.focus(values), np.arange(len(values))
        low, high = np.full((2, len(values) + 1 if rasch else values.size), [[-np.inf], [np.inf]])
        if rasch:  # one slope for all, and then each item's intercept
            errors = np.append(information[:, 1, 1].sum(), information[:, 2, 2]) ** -0.5
            columns = np.append(0 * items, items + 1)
            cells = (np.append(3 * items + 1, 3 * items + 2), columns)
            basis = sparse.csr_array((errors[columns], cells))
            low[0], high[0] = (np.array([0.01, 20.0]) - values[0, 1]) / errors[0]
        else:  # lower triangles, so that guessing moves with one coordinate and keeps its bounds
            roots = np.linalg.cholesky(np.linalg.inv(information))
            basis = sparse.bsr_array((roots, items, np.append(items, len(items))))
            low[::3], high[::3] = (np.array([[0.0], [MOST_GUESSING]]) - values[:, 0]) / roots[
                :, 0, 0
            ]
        steps = STEPS_A_ROUND[number > 0]  # the first units, from a rough start, are poor
        values, left = _climb(likelihood, values, basis, scipy.optimize.Bounds(low, high), steps)
        if left < TOLERANCE and likelihood.spill <= MAX_SPILL:
            return values, True
    return values, False


def _climb(
    likelihood: _Likelihood,
    start: NDArray,
    basis: sparse.sparray,
    bounds: "scipy.optimize.Bounds",
    steps: int,
) -> tuple[NDArray, float]:
    """Move along the basis's columns. Returns the values reached, and the steepest slope left."""
    transposed = basis.T

    def moved(step: NDArray) -> NDArray:
        values = start + (basis @ step).reshape(start.shape)
        values[:, 0] = np.maximum(values[:, 0], 0)  # rounding may cross the bound
        return values

    def objective(step: NDArray) -> tuple[float, NDArray]:
        value, gradient = likelihood(moved(step))
        return -value, -(transposed @ gradient.ravel())

    options = {"ftol": 0.0, "gtol": TOLERANCE / 5, "maxiter": steps, "maxcor": 25}
    found = scipy.optimize.minimize(
        objective,
        np.zeros(len(bounds.lb)),
        method="L-BFGS-B",
        jac=True,
        bounds=bounds,
        options=options,
    )
    left = np.clip(found.x - found.jac, bounds.lb, bounds.ub) - found.x
    return moved(found.x), float(np.abs(left).max())


def fit_rasch(study: Study, nodes: int = 61) -> RightWrongFit:
    """Slopes 1 and ability N(0, SD²), which is one common `slope` equal to that SD.

    `difficulty` is NaN for an item that all or none got right. In R: `mirt(scored, 1, "Rasch")`.
    """
    right, seen = (study.codes == CORRECT).sum(axis=0), (study.codes != MISSING).sum(axis=0)
    varied = (right > 0) & (right < seen)
    items = pd.DataFrame({"item": study.item_names, "slope": np.nan, "difficulty": np.nan})
    if varied.sum() < 2:
        return RightWrongFit(items, np.nan, 0, False)
    likelihood = _Likelihood(study.select_items(list(items["item"][varied])), nodes, 0.0)
    start = np.outer(1.2 * logit(right[varied] / seen[varied]), [0, 0, 1]) + np.array([0, 1, 0])
    values, converged = _maximise(likelihood, start, rasch=True)
    items["slope"], items.loc[varied, "difficulty"] = values[0, 1], -values[:, 2]
    likelihood(values)
    return RightWrongFit(items, likelihood.plain, len(values) + 1, converged)


def rasch_difficulties(group: Study) -> pd.Series:
    """NaN for an item that fewer than ten answered."""
    enough = (group.codes != MISSING).sum(axis=0) >= MIN_GROUP
    return fit_rasch(group).items["difficulty"].where(enough)


def fit_3pl(two_pl: Fit) -> RightWrongFit:
    """The better of two starts, with the 2PL's penalty. In R: `mirt(scored, 1, "3PL")`."""
    study, curves = two_pl.study, two_pl.curves
    likelihood = _Likelihood(study, two_pl.nodes, two_pl.penalty)
    keys = np.nan_to_num(np.column_stack([curves.slopes[:, 0], curves.intercepts[:, 0]]))
    tries = []
    for guessing, stretch, shift in STARTS:
        start = np.insert(keys * stretch + np.array([0, shift]), 0, guessing, axis=1)
        values, converged = _maximise(likelihood, start, rasch=False)
        tries.append((likelihood(values)[0], likelihood.plain, values, converged))
    _, log_likelihood, values, converged = max(tries, key=lambda found: found[0])
    floor, slope, intercept = values.T
    columns = {"slope": slope, "difficulty": -intercept / slope, "guessing": floor}
    items = pd.DataFrame({"item": study.item_names, **columns})
    return RightWrongFit(items, log_likelihood, values.size, converged)


def compare_models(rasch: RightWrongFit, two_pl: Fit, three_pl: RightWrongFit) -> pd.DataFrame:
    fits: dict[str, Fit | RightWrongFit] = {"Rasch": rasch, "2PL": two_pl, "3PL": three_pl}
    rows = [(name, fit.parameters, fit.log_likelihood, fit.converged) for name, fit in fits.items()]
    table = pd.DataFrame(rows, columns=["model", "parameters", "log_likelihood", "converged"])
    deviance = -2 * table["log_likelihood"]
    return table.assign(
        aic=deviance + 2 * table["parameters"],
        bic=deviance + np.log(len(two_pl.study)) * table["parameters"],
    )
