"""Refit a model to many reweightings of its respondents, starting from the full-data fit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.models.estimate import Fit
from analysis.models.information import slow_directions
from analysis.models.optimise import Solution
from analysis.models.posterior import Sample
from analysis.models.problem import Problem

TOLERANCE = 0.02  # in standard errors, before the last step


@dataclass(frozen=True, eq=False)
class Refitter:
    """What every refit needs, prepared once. It holds coded answers and no ids."""

    problem: Problem
    start: NDArray[np.float64]
    sample: Sample
    slow: NDArray[np.float64]

    @classmethod
    def of(cls, fit: Fit) -> "Refitter":
        # The fewer respondents a parameter has, the further posteriors move in a refit.
        depth = min(9.0 + 30.0 * fit.parameters / len(fit.study), 50.0)
        sample = fit.problem.sample_near(fit.solution, depth)
        return cls(fit.problem, fit.solution.params, sample, slow_directions(fit.problem, fit.solution))

    def __call__(self, weights: NDArray) -> Solution:
        """The maximum for the respondents counted `weights` times each."""
        slow = self.slow / np.sqrt(weights.mean())  # information grows with the respondents
        return self.problem.solve(self.start, TOLERANCE, self.sample, weights, slow, np.float32)
