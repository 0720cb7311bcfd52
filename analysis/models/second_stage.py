"""The second of two stages: each item's distractors, given what right and wrong say of ability.

For each distractor, two sums over the students who chose a wrong answer must be what the curves
expect, averaged over each student's posterior from the first stage: how many chose it, and
their total *standing*. A student's standing is their estimated ability less the mean of those in
their class and wave who were also wrong. These are the multinomial logit's likelihood equations
with standing as the instrument for ability. So a slope is zero unless, within a class and a
wave, the abler students choose differently.

Within a wave, each large class is a *stratum* with intercepts of its own. Smaller classes of like
mean ability share one: their own intercepts would be mostly noise, and would inflate the slopes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray
from scipy.special import softmax

from analysis.models.curves import Curves, from_average_wrong
from analysis.models.layout import SLOPE_SD, Grid
from analysis.models.moments import Totals, WrongAnswers, add_up_wrong_answers, solve_distractors
from analysis.models.posterior import Sample, make_sample
from analysis.models.problem import Problem
from analysis.study.data import CORRECT, Study

SMALLEST_CLASS, LARGE_CLASS, MOST_LARGE_CLASSES = 5, 200, 12
BAND = 0.5  # of mean ability, in SDs
LEAST_PRECISION = 10.0**-2  # with no penalty at all, a rare option's equation may have no solution


class Distractors(NamedTuple):
    """Options are counted without the key."""

    slopes: NDArray[np.float64]  # [item, distractor]
    intercepts: NDArray[np.float64]  # [stratum, item, distractor]
    totals: Totals
    converged: bool


@dataclass(frozen=True, eq=False)
class SecondStage:
    grid: Grid
    sample: Sample
    answers: WrongAnswers
    counts: NDArray[np.int64]  # [item, option]
    precision: float

    @classmethod
    def of(
        cls, study: Study, first: Problem, theta: NDArray, spans: NDArray | None, penalty: float
    ) -> "SecondStage":
        """`theta` and `spans` are those of the first stage's posteriors."""
        sittings = sittings_of(study)
        strata = strata_of(study, sittings, theta)
        sample = make_sample(first.rows, first.grid, spans, strata)
        codes, sittings, theta = (part[sample.order] for part in (study.codes, sittings, theta))
        wrong = codes > CORRECT
        standing = np.empty(codes.shape[::-1], np.float32)
        for item, chose in enumerate(np.ascontiguousarray(wrong.T)):
            means = np.bincount(sittings, theta * chose) / np.bincount(sittings, chose).clip(1)
            standing[item] = theta - means[sittings]
        items = np.broadcast_to(np.arange(codes.shape[1], dtype=np.uint16), codes.shape)
        answers = WrongAnswers(
            np.append(0, wrong.sum(axis=1).cumsum()).astype(np.uint64),
            items[wrong],
            (codes[wrong] - 1).astype(np.uint8),
            standing.T[wrong],
            strata[sample.order[sample.batches[:, 0]]],
        )
        precision = max(penalty * SLOPE_SD**-2, LEAST_PRECISION)
        return cls(first.grid, sample, answers, first.counts, precision)

    def solve(
        self,
        table: NDArray,
        tolerance: float,
        start: Distractors | None = None,
        weights: NDArray | None = None,
        precision: DTypeLike = np.float64,
    ) -> Distractors:
        """`table` has the first stage's log-probabilities, from any model of right and wrong."""
        drawn = np.ones(len(self.sample.order)) if weights is None else weights[self.sample.order]
        shape = (self.answers.stratum.max() + 1, len(self.counts), self.counts.shape[1] - 1)
        totals = add_up_wrong_answers(
            table.astype(precision), self.grid, self.sample, drawn.astype(precision),
            self.answers, shape,
        )  # fmt: skip
        if start is None:
            slopes, intercepts = np.zeros(shape[1:]), np.log(totals.chosen[..., 0] + 1e-9)
        else:
            slopes, intercepts = start.slopes.copy(), start.intercepts.copy()
        converged = solve_distractors(
            slopes, intercepts, totals, self.grid, self.precision, tolerance
        )
        return Distractors(slopes, intercepts, totals, converged)

    def slopes(self, found: Distractors) -> NDArray[np.float64]:
        """[item, distractor], from the average wrong answer; NaN where nobody chose it."""
        chosen = found.totals.chosen[..., 0].any(axis=0)
        return from_average_wrong(np.where(chosen, found.slopes, np.nan), self.counts)[0]

    def curves(self, keys: Curves, found: Distractors) -> Curves:
        """The nested logit with these 2PL curves for its keys."""
        slopes = np.column_stack([keys.slopes[:, 0], self.slopes(found)])
        intercepts = np.column_stack([keys.intercepts[:, 0], self._intercepts(found)])
        return Curves("nested", keys.items, slopes, intercepts)

    def _intercepts(self, found: Distractors) -> NDArray[np.float64]:
        """Those that give each distractor its share over all strata, by proportional fitting."""
        chosen = found.totals.chosen[..., 0].sum(axis=0)
        mass = found.totals.mass[:, :, 0].sum(axis=0)
        present, tilt = chosen > 0, found.slopes[..., None] * self.grid.theta
        intercepts = np.where(present, found.intercepts[0], -1e4)
        for _ in range(500):
            shares = softmax(tilt + intercepts[..., None], axis=1)
            expected = np.einsum("ikn,in->ik", shares, mass)
            step = np.log(np.where(present, chosen / expected.clip(1e-300), 1.0))
            intercepts += step
            if np.abs(step).max(initial=0) < 1e-6:
                break
        return from_average_wrong(np.where(present, intercepts, np.nan), self.counts)[0]


def sittings_of(study: Study) -> NDArray[np.int64]:
    """A number for each class in each wave. Tiny classes join those whose class is unknown."""
    waves = _codes(study.waves, len(study))
    classes = _codes(study.classes, len(study))
    sittings = pd.factorize(classes * (waves.max() + 1) + waves)[0]
    classes[np.bincount(sittings)[sittings] < SMALLEST_CLASS] = 0
    return pd.factorize(classes * (waves.max() + 1) + waves)[0]


def strata_of(study: Study, sittings: NDArray, theta: NDArray) -> NDArray[np.int64]:
    sizes = np.bincount(sittings)
    large = np.argsort(-sizes, kind="stable")[:MOST_LARGE_CLASSES]
    band = np.round(np.bincount(sittings, theta) / sizes / BAND).astype(np.int64)
    band -= band.min()
    own = large[sizes[large] >= LARGE_CLASS]
    band[own] = band.max() + 1 + own
    return pd.factorize(_codes(study.waves, len(study)) * (band.max() + 1) + band[sittings])[0]


def _codes(labels: pd.Categorical | None, size: int) -> NDArray[np.int64]:
    return np.zeros(size, np.int64) if labels is None else labels.codes.astype(np.int64) + 1
