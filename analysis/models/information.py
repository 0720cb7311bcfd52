"""The likelihood's curvature at a fit: standard errors, and the directions where EM is slow."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from analysis.models.kernel.layout import Solution, make_workspace
from analysis.models.problem import Problem

NUDGE = 1e-4  # in standard errors, for differencing the gradient
SLOW_DIRECTIONS = 12


class Curvature:
    """The observed information, in coordinates where it would be the identity were ability known.

    The columns of `basis` are those coordinates as changes of the parameters.
    """

    def __init__(self, problem: Problem, solution: Solution) -> None:
        self.problem, self.solution = problem, solution
        self.sample = problem.sample_near(solution, depth=20.0)
        self.work = make_workspace(problem.coding, problem.grid, solution.params)
        self.gradient = self._gradient(solution.params)
        blocks = map(self._block_basis, range(len(problem.coding.precision)))
        by_category = sparse.block_diag(list(map(sparse.coo_array, blocks)), format="csr")
        self.basis = by_category[np.arange(solution.params.size).reshape(-1, 2).T.ravel()]

    def times(self, vector: NDArray) -> NDArray[np.float64]:
        moved = self.solution.params + (self.basis @ vector.ravel()).reshape(2, -1) * NUDGE
        return self.basis.T @ (self.gradient - self._gradient(moved)) / NUDGE

    def _gradient(self, params: NDArray) -> NDArray[np.float64]:
        self.work.tables[0] = params
        self.problem.climb(self.work, self.sample, tolerance=0.0, max_passes=1)
        return self.work.blocks.gradient.flatten()

    def _block_basis(self, block: int) -> NDArray[np.float64]:
        """Its rows are each category's intercept and then its slope."""
        blocks = self.work.blocks
        categories = slice(*blocks.start[block : block + 2])
        active, powers = self.solution.active[categories], blocks.theta ** [[0], [1]]
        shares, size = blocks.shares[categories][active], int(active.sum())
        spread = (np.eye(size)[..., None] - shares) * shares[:, None] * blocks.mass[0, block, 0]
        hessian = np.einsum("ijn,an,bn->iajb", spread, powers, powers).reshape(2 * size, 2 * size)
        hessian += np.kron(np.eye(size) - 1 / max(size, 1), np.diag(blocks.precision[block]))
        # The two smallest eigenvalues belong to the block's free common shift.
        values, vectors = np.linalg.eigh(hessian)
        return (
            np.eye(2 * len(active))[:, active.repeat(2)]
            @ vectors[:, 2:]
            / values[2:].clip(1e-6) ** 0.5
        )


def slow_directions(problem: Problem, solution: Solution) -> NDArray[np.float64]:
    """Rows D such that EM's step plus D'D times the gradient is close to Newton's step."""
    curvature = Curvature(problem, solution)
    size = curvature.basis.shape[1]
    operator = LinearOperator((size, size), lambda v: v - curvature.times(v), dtype=float)
    wanted = min(SLOW_DIRECTIONS, size - 1)
    lost, vectors = eigsh(operator, wanted, which="LA", v0=np.ones(size), tol=1e-2)
    lost = np.clip(lost, 0, 0.9999)  # the share of the information that not knowing ability costs
    return np.ascontiguousarray((curvature.basis @ vectors * np.sqrt(lost / (1 - lost))).T)


def error_roots(problem: Problem, solution: Solution) -> NDArray[np.float64]:
    """A square root of the covariance, as [(intercept, slope), source of error, item, option].

    Any contrast's standard error is the norm of that contrast over the sources. It comes from the
    observed information with the penalty in it.
    """
    curvature = Curvature(problem, solution)
    information = np.array([curvature.times(unit) for unit in np.eye(curvature.basis.shape[1])])
    values, vectors = linalg.eigh((information + information.T) / 2)
    roots = (curvature.basis @ vectors / np.sqrt(np.maximum(values, 1e-12))).T
    return problem.by_option(solution, roots.reshape(len(roots), 2, -1).swapaxes(0, 1))
