"""Refit a model to many reweightings of its respondents, starting from the full-data fit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.models.adjustments import Adjustments
from analysis.models.curves import Curves
from analysis.models.information import slow_directions
from analysis.models.kernel.layout import Sample, Solution
from analysis.models.problem import WELL_CHOSEN, Problem
from analysis.models.second_stage import Distractors, SecondStage
from analysis.paths import PACKAGE, source_digest
from analysis.study.data import Study
from analysis.study.settings import Resampling

ESTIMATOR_DIGEST = source_digest(
    *sorted([*PACKAGE.glob("models/**/*.py"), *PACKAGE.glob("core/*.py")])
)
# In standard errors, before the last step. With ample data that step leaves a twentieth of the
# distance or less. With sparse data it can leave half, and a rare option's slope varies far less
# between refits than its standard error.
AMPLE_TOLERANCE, SPARSE_TOLERANCE = 0.08, 0.002
AMPLE_RESPONDENTS, AMPLE_PER_PARAMETER = 8000, 15
# A first stage may stop sooner if the test measures ability precisely, and every item has enough
# right answers and enough wrong ones: its last step leaves about a hundredth of a standard error.
PRECISE_TOLERANCE, PRECISE_ERROR, FEWEST_EACH_WAY = 0.35, 0.35, 100
# With fewer respondents the tolerance shrinks, as a small step can be far from the maximum.
FEW_RESPONDENTS = 1000
SECOND_STAGE_TOLERANCE = 0.02  # in logits, before a step that squares the error


@dataclass(frozen=True, eq=False)
class Draws:
    """Which response sets each replicate holds. It depends on the seed and its number alone.

    A unit is a student, with all their response sets and anyone's copies of them.
    """

    settings: Resampling
    unit_of: NDArray[np.int64]
    units: int

    @classmethod
    def of(cls, rows: Adjustments, settings: Resampling) -> "Draws":
        return cls(settings, rows.units, int(rows.units.max()) + 1)

    @property
    def size(self) -> int:
        if self.settings.scheme == "bootstrap":
            return self.units
        return max(1, min(round(self.settings.fraction * self.units), self.units - 1))

    @property
    def to_standard_error(self) -> float:
        """The factor from the replicates' spread to the full data's standard error."""
        if self.settings.scheme == "bootstrap":
            return 1.0
        return float(np.sqrt(self.size / max(self.units - self.size, 1)))

    def weights(self, replicate: int) -> NDArray[np.int64]:
        rng = np.random.default_rng([self.settings.seed, replicate])
        again = self.settings.scheme == "bootstrap"
        drawn = rng.choice(self.units, self.size, replace=again, shuffle=False)
        return np.bincount(drawn, minlength=self.units)[self.unit_of]


@dataclass(frozen=True, eq=False, repr=False)
class Solved:
    """What a fit consists of. In two stages, `problem` and `solution` are those of the first."""

    study: Study
    adjustments: Adjustments
    problem: Problem
    solution: Solution
    penalty: float
    second: tuple[SecondStage, Distractors] | None = None


@dataclass(frozen=True, eq=False)
class Refitter:
    """What every refit needs, prepared once. It holds coded answers and no ids."""

    problem: Problem
    start: NDArray[np.float64]
    sample: Sample
    slow: NDArray[np.float64]
    tolerance: float
    second: tuple[SecondStage, Distractors] | None

    @classmethod
    def of(cls, fit: Solved) -> "Refitter":
        problem, size = fit.problem, len(fit.study)
        moments, spans = problem.posteriors(fit.solution, problem.refit_depth(fit.solution))
        if fit.second:
            fewest = min(problem.counts[:, 0].min(), problem.counts[:, 1:].sum(axis=1).min())
            precise = moments[:, 1].mean() < PRECISE_ERROR and fewest >= FEWEST_EACH_WAY
            usual = AMPLE_TOLERANCE * min(size / FEW_RESPONDENTS, 1)
            tolerance = PRECISE_TOLERANCE if precise else usual
        else:
            ample = size >= max(AMPLE_RESPONDENTS, AMPLE_PER_PARAMETER * problem.free(fit.solution))
            ample &= int(problem.counts[problem.counts > 0].min()) >= WELL_CHOSEN
            tolerance = AMPLE_TOLERANCE if ample else SPARSE_TOLERANCE
        slow = slow_directions(problem, fit.solution)
        return cls(problem, fit.solution.params, problem.sample(spans), slow, tolerance, fit.second)

    def solve(self, weights: NDArray) -> Solution:
        """The likelihood's maximum for the respondents counted `weights` times each."""
        slow = self.slow / np.sqrt(weights.mean())  # information grows with the respondents
        return self.problem.solve(
            self.start, self.tolerance, self.sample, weights, slow, np.float32
        )

    def __call__(self, weights: NDArray) -> NDArray[np.float64]:
        """The refit's slopes [item, option]: NaN for an option that nobody drawn chose, and all
        NaN if it does not converge. In two stages, their distance from the centre is widened.
        """
        solution = self.solve(weights)
        converged = solution.converged
        if self.second:
            stage, start = self.second
            found = stage.solve(solution.lookup, SECOND_STAGE_TOLERANCE, start, weights)
            converged &= found.converged
            slopes = np.empty(stage.counts.shape)
            slopes[:, 0] = solution.params[1, 1::2] - solution.params[1, ::2]  # right less wrong
            slopes[:, 1:] = start.slopes + stage.widening * (found.slopes - start.slopes)
        else:
            slopes = self.problem.slopes(solution)
        return slopes if converged else slopes * np.nan

    def curves(self, weights: NDArray) -> Curves:
        solution = self.solve(weights)
        curves = self.problem.curves(solution)
        if self.second is None:
            return curves
        stage, start = self.second
        return stage.curves(
            curves, stage.solve(solution.lookup, SECOND_STAGE_TOLERANCE, start, weights)
        )
