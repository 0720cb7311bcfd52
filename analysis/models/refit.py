"""Refit a model to many reweightings of its respondents, starting from the full-data fit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.models.estimate import WELL_CHOSEN, Fit
from analysis.models.information import slow_directions
from analysis.models.optimise import Solution
from analysis.models.posterior import Sample
from analysis.models.problem import Problem

# In standard errors, before the last step. With ample data that step leaves a twentieth of the
# distance or less. With sparse data it can leave half, and a rare option's slope varies far less
# between refits than its standard error.
AMPLE_TOLERANCE, SPARSE_TOLERANCE = 0.08, 0.002
AMPLE_RESPONDENTS, AMPLE_PER_PARAMETER = 8000, 15


@dataclass(frozen=True, eq=False)
class Refitter:
    """What every refit needs, prepared once. It holds coded answers and no ids."""

    problem: Problem
    start: NDArray[np.float64]
    sample: Sample
    slow: NDArray[np.float64]
    tolerance: float

    @classmethod
    def of(cls, fit: Fit) -> "Refitter":
        # The fewer respondents a parameter has, the further posteriors move in a refit.
        depth = min(9.0 + 60.0 * fit.parameters / len(fit.study), 40.0)
        sample = fit.problem.sample_near(fit.solution, depth)
        rarest = fit.problem.counts[fit.problem.counts > 0].min()
        ample = rarest >= WELL_CHOSEN and len(fit.study) >= max(
            AMPLE_RESPONDENTS, AMPLE_PER_PARAMETER * fit.parameters
        )
        tolerance = AMPLE_TOLERANCE if ample else SPARSE_TOLERANCE
        slow = slow_directions(fit.problem, fit.solution)
        return cls(fit.problem, fit.solution.params, sample, slow, tolerance)

    def __call__(self, weights: NDArray) -> Solution:
        """The maximum for the respondents counted `weights` times each."""
        slow = self.slow / np.sqrt(weights.mean())  # information grows with the respondents
        return self.problem.solve(
            self.start, self.tolerance, self.sample, weights, slow, np.float32
        )
