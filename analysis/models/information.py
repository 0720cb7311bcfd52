"""The likelihood's curvature at a fit: standard errors, and the directions where EM is slow."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from analysis.models import kernel
from analysis.models.curves import by_option
from analysis.models.kernel.layout import Solution, make_workspace
from analysis.models.problem import Problem

NUDGE = 1e-4  # in standard errors, for differencing the gradient
SLOW_DIRECTIONS = 12


class Curvature:
    """The observed information, in coordinates where it would be the identity were ability known.

    The columns of `basis` are those coordinates as changes of the parameters.
    """

    def __init__(self, problem: Problem, solution: Solution) -> None:
        self.problem, self.params = problem, solution.params
        self.sample = problem.sample_near(solution, depth=20.0)
        self.work = make_workspace(problem.coding, problem.grid, solution.active)
        self.gradient = self._gradient(self.params.copy())
        kernel.fill_lookup(self.params.ravel(), problem.coding, problem.grid.theta, self.work)
        self.blocks = [self._block_basis(block) for block in range(len(problem.coding.precision))]
        self.basis = sparse.block_diag(list(map(sparse.coo_array, self.blocks)), format="csr")

    def times(self, vector: NDArray) -> NDArray[np.float64]:
        nudge = (self.basis @ vector.ravel()).reshape(-1, 2) * NUDGE
        return self.basis.T @ (self.gradient - self._gradient(self.params + nudge)) / NUDGE

    def _gradient(self, params: NDArray) -> NDArray[np.float64]:
        self.problem.climb(params, self.work, self.sample, tolerance=0.0, max_passes=1)
        return self.work.vectors[0].copy()

    def _block_basis(self, block: int) -> NDArray[np.float64]:
        coding, work = self.problem.coding, self.work
        first, end = coding.block_start[block : block + 2]
        members = work.members[work.member_start[block] : work.member_start[block + 1]]
        size = 2 * len(members)
        basis = np.zeros((2 * (end - first), max(size - 2, 0)))
        if size > 2:
            kernel.block_derivatives(
                self.params.ravel(),
                members,
                coding.precision[block],
                self.problem.grid.theta,
                work.blocks,
            )
            # The two smallest eigenvalues belong to the block's free common shift.
            values, vectors = linalg.eigh(work.blocks.system[:size, :size])
            positions = (2 * (members - first)[:, None] + [0, 1]).ravel()
            basis[positions] = vectors[:, 2:] / np.sqrt(np.maximum(values[2:], 1e-6))
        return basis


def slow_directions(problem: Problem, solution: Solution) -> NDArray[np.float64]:
    """Rows D such that EM's step plus D'D times the gradient is close to Newton's step."""
    curvature = Curvature(problem, solution)
    size = curvature.basis.shape[1]
    operator = LinearOperator((size, size), lambda v: v - curvature.times(v), dtype=float)
    wanted = min(SLOW_DIRECTIONS, size - 1)
    lost, vectors = eigsh(operator, wanted, which="LA", v0=np.ones(size), tol=1e-2)
    lost = np.clip(lost, 0, 0.9999)  # the share of the information that not knowing ability costs
    return np.ascontiguousarray((curvature.basis @ vectors * np.sqrt(lost / (1 - lost))).T)


def error_roots(
    problem: Problem, solution: Solution, separately: bool = False
) -> NDArray[np.float64]:
    """A square root of the covariance, as [(slope, intercept), source of error, item, option].

    Any contrast's standard error is the norm of that contrast over the sources. It comes from the
    observed information with the penalty in it. If `separately`, each logit's errors are those
    with all other logits held fixed.
    """
    curvature = Curvature(problem, solution)
    information = np.array([curvature.times(unit) for unit in np.eye(curvature.basis.shape[1])])
    if separately:
        sizes = [basis.shape[1] for basis in curvature.blocks]
        block = np.repeat(np.arange(len(sizes)), sizes)
        information *= block == block[:, None]
    values, vectors = linalg.eigh((information + information.T) / 2)
    roots = (curvature.basis @ vectors / np.sqrt(np.maximum(values, 1e-12))).T
    roots = np.where(solution.active, roots.reshape(len(roots), -1, 2).transpose(2, 0, 1), np.nan)
    return by_option(roots, problem.coding, problem.counts)
