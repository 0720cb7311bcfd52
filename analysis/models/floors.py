"""The likelihood of keys that have a floor for guessing, which the kernel's logits cannot have.

Parameters are `values[curve, (floor, slope, intercept)]`. The kernel still makes each pass over
the answers, and SciPy's L-BFGS-B does the climbing.
"""

from collections.abc import Callable

import numpy as np
import scipy  # its submodules load when first used, which a cached run never does
from numpy.typing import NDArray
from scipy import sparse

from analysis.models import kernel
from analysis.models.coding import KEY_INTERCEPT_SD, SLOPE_SD
from analysis.models.curves import key_chance
from analysis.models.kernel.layout import make_scratch
from analysis.models.posterior import indicators
from analysis.models.problem import Problem

HIGHEST_FLOOR = 0.99
ROUNDS, STEPS_A_ROUND = 25, (8, 50)  # the first round is short, as a rough start gives poor units
RIDGE = np.array([1.0, 0.01, 0.01])  # keeps the unit of a flat direction finite

# From the information [curve, 3, 3] and the values: a basis of steps, and their two bounds.
Units = Callable[[NDArray, NDArray], tuple[sparse.sparray, NDArray]]


class Likelihood:
    """Of right and wrong, with a curve for each item, less a normal penalty."""

    def __init__(self, problem: Problem, penalty: float) -> None:
        self.coding, self.grid, self.theta = problem.coding, problem.grid, problem.grid.theta[0]
        self.sample, self.weights = problem.sample(), problem.weights
        self.precision = penalty * np.array([0.0, SLOPE_SD**-2, KEY_INTERCEPT_SD**-2])
        self.sides = np.array([self.coding.category_of[:, 0], self.coding.baseline_of])
        # [category, node], with a last row of zeros for the category NONE.
        self.logs = np.zeros((self.coding.block_start[-1] + 1, len(self.theta)))
        self.rows = indicators(self.coding.row_categories % len(self.logs), len(self.logs))
        self.columns, self.scratch = self.rows.T, make_scratch(self.rows.shape[0], len(self.theta))

    def terms(self, values: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """The gradient is the sum over nodes of `by[curve, value, node] * residual[curve, node]`,
        and the information, were abilities known, that of `by * by * weight`.

        This sets `plain`, the log-likelihood without the penalty, and the expected counts: `chosen`
        [category, node] of answers, and `mass` [node] of response sets.
        """
        floor, slope, intercept = values.T[..., None]
        knows = key_chance(self.theta, slope, intercept).clip(1e-200, 1 - 1e-13)
        right = floor + (1 - floor) * knows
        self.logs[self.sides] = np.log([right, 1 - right])
        lookup = self.lookup()
        counts = np.empty(lookup.shape)
        self.plain, _ = kernel.expected_counts(
            lookup, self.grid, self.sample, self.weights, self.scratch, counts
        )
        self.chosen, self.mass = (
            self.columns @ counts,
            counts.sum(axis=0) / self.sample.rows.shape[1],
        )
        rights, wrongs = self.chosen[self.sides]
        by = np.stack([np.ones_like(knows) / (1 - floor), knows * self.theta, knows], axis=1)
        residual = rights * (1 - right) / right - wrongs
        return by, residual, (rights + wrongs) * (1 - right) / right.clip(1e-3)

    def lookup(self) -> NDArray:
        return self.rows @ self.logs

    def __call__(self, values: NDArray) -> tuple[float, NDArray]:
        """The value and its gradient."""
        by, residual, _ = self.terms(values)
        pull = self.precision * values
        return self.plain - (pull * values).sum() / 2, (by @ residual[..., None])[..., 0] - pull

    def information(self, values: NDArray) -> NDArray[np.float64]:
        by, _, weight = self.terms(values)
        return by * weight[:, None] @ by.mT + np.eye(3) * (self.precision + RIDGE)[..., None]


def free_units(information: NDArray, values: NDArray) -> tuple[sparse.sparray, NDArray]:
    """Every value is free. The roots are lower triangles, so a floor moves with one step alone,
    which can be bounded.
    """
    roots = np.linalg.cholesky(np.linalg.inv(information))
    bounds = np.full((2, values.size), [[-np.inf], [np.inf]])
    bounds[:, ::3] = (np.array([[0.0], [HIGHEST_FLOOR]]) - values[:, 0]) / roots[:, 0, 0]
    curves = np.arange(len(values) + 1)
    return sparse.bsr_array((roots, curves[:-1], curves)), bounds


def maximise(
    likelihood: Likelihood, values: NDArray, tolerance: float, units: Units = free_units
) -> tuple[NDArray, bool]:
    """The values at the maximum, and whether it was reached within `tolerance` standard errors.

    In units of standard errors, L-BFGS takes as few steps for 400 items as for 40.
    """
    for number in range(ROUNDS):
        basis, bounds = units(likelihood.information(values), values)
        options = {"ftol": 0.0, "gtol": tolerance, "maxiter": STEPS_A_ROUND[number > 0]}
        values, left = _climb(likelihood, values, basis, bounds, options | {"maxcor": 25})
        if left <= tolerance:
            return values, True
    return values, False


def _climb(
    likelihood: Likelihood, start: NDArray, basis: sparse.sparray, bounds: NDArray, options: dict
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

    found = scipy.optimize.minimize(
        objective,
        np.zeros(basis.shape[1]),
        method="L-BFGS-B",
        jac=True,
        bounds=bounds.T,
        options=options,
    )
    left = np.clip(found.x - found.jac, *bounds) - found.x
    return moved(found.x), float(np.abs(left).max())
