"""The second of two stages: each item's distractors, given what right and wrong say of ability.

For each distractor, two sums over the students who chose a wrong answer must be what the curves
expect, averaged over each student's posterior from the first stage: how many chose it, and
their total *standing*. A student's standing is their estimated ability less the mean of those in
their class and wave who were also wrong. These are the multinomial logit's likelihood equations
with standing as the instrument for ability. So a slope is zero unless, within a class and a
wave, the abler students choose differently.

Each *stratum* of `Adjustments` has its own intercepts and distribution of ability.

Each row counts by its probability of not being random. Those weights were estimated from the same
answers, yet stay fixed in a refit, which therefore varies too little. The *widening* restores its
spread: for each distractor, the information that its choosers would give were it known who is
random, over the information that they do give (Louis, 1982).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from analysis.models import kernel
from analysis.models.adjustments import Adjustments
from analysis.models.coding import SLOPE_SD
from analysis.models.curves import Curves, from_average_wrong
from analysis.models.kernel.layout import (
    UNCHOSEN_LOGIT,
    Blocks,
    Grid,
    Sample,
    Solution,
    WrongAnswers,
    make_blocks,
    make_scratch,
)
from analysis.models.letter_order import habit_weights
from analysis.models.posterior import group_distributions
from analysis.models.problem import Problem
from analysis.study.data import CORRECT

LEAST_PRECISION = 0.01  # of the penalty, without which a rare option can have no solution
NEWTON_STEPS = 200


class Distractors(NamedTuple):
    """Every item has as many categories as the item with the most distractors."""

    slopes: NDArray[np.float64]  # [item, distractor], from the average wrong answer, or NaN
    params: NDArray[np.float64]  # [each stratum's intercepts and then the slopes, category]
    blocks: Blocks
    converged: bool


@dataclass(frozen=True, eq=False)
class SecondStage:
    grid: Grid
    sample: Sample
    answers: WrongAnswers
    counts: NDArray[np.float64]  # [item, option], of the rows as they are weighted
    weights: NDArray[np.float64]  # in the order of the sample
    precision: NDArray[np.float64]  # [item, (intercept, slope)]
    widening: NDArray[np.float64]  # [item, distractor]
    letter_order: bool  # whether a habit of letters was undone

    @classmethod
    def of(
        cls,
        rows: Adjustments,
        first: Problem,
        solution: Solution,
        penalty: float,
        depth: float = 2.0,
    ) -> "SecondStage":
        """From the first stage's solution. Posteriors are followed `depth` further than there."""
        moments, spans = first.posteriors(solution, first.refit_depth(solution) + depth)
        stratum, codes = rows.strata(moments[:, 0]), rows.study.codes
        sample = first.sample(spans, stratum)
        habits = (
            habit_weights(rows.study, moments[:, 0], rows.once) if rows.undo_letter_order else 1
        )
        standing = _standings(rows, moments[:, 0]) * habits
        counts, widening = _counts_and_widening(rows, standing, first.counts.shape[1])
        codes = codes.take(sample.order, axis=0)
        wrong, firsts = codes > CORRECT, np.arange(widening.size, step=widening.shape[1])
        answers = WrongAnswers(
            np.append(0, wrong.sum(axis=1).cumsum()).astype(np.uint64),
            (firsts.astype(np.int16) + codes - 1)[wrong].astype(np.uint16),
            standing.take(sample.order, axis=1).T[wrong],
            stratum[sample.order[sample.batches[:, 0]]],
            _log_priors(first, moments, stratum)[:, None].copy(),
        )
        precision = np.tile([0.0, max(penalty * SLOPE_SD**-2, LEAST_PRECISION)], (len(counts), 1))
        weights = rows.weights[sample.order]
        return cls(
            first.grid,
            sample,
            answers,
            counts,
            weights,
            precision,
            widening,
            bool(np.any(habits != 1)),
        )

    def solve(
        self,
        lookup: NDArray,
        tolerance: float,
        start: Distractors | None = None,
        weights: NDArray | None = None,
        precision: type = np.float32,
    ) -> Distractors:
        """`lookup` has the first stage's log-probabilities."""
        drawn = self.weights if weights is None else self.weights * weights[self.sample.order]
        strata, (items, widest) = len(self.answers.log_priors), self.widening.shape
        starts, gradient = np.arange(items + 1) * widest, np.empty((2, items * widest))
        blocks = make_blocks(starts, self.precision, self.grid, strata, widest, gradient)
        scratch = make_scratch(max(len(lookup), gradient.size), self.sample.widest, precision)
        kernel.add_up_wrong_answers(lookup, self.sample, drawn, self.answers, scratch, blocks)
        chosen = blocks.chosen[:, 0]
        params = start.params.copy() if start else np.vstack([np.log(chosen + 1e-9), 0 * chosen[0]])
        params[:-1][chosen == 0] = UNCHOSEN_LOGIT
        converged = kernel.solve_blocks(params, blocks, tolerance, NEWTON_STEPS, False)
        slopes = np.where(chosen.any(axis=0), params[-1], np.nan).reshape(items, widest)
        slopes, _ = from_average_wrong(slopes, self.counts)
        return Distractors(slopes, params, blocks, converged and np.isfinite(params.sum()))

    def summary(self) -> dict[str, object]:
        return {
            "strata": len(self.answers.log_priors),
            "letter_order": self.letter_order,
            "widening": round(float(np.median(self.widening[self.counts[:, 1:] > 0])), 3),
        }

    def curves(self, keys: Curves, found: Distractors) -> Curves:
        """The nested logit with these 2PL curves for its keys, over all strata together."""
        slopes, intercepts, counts = keys.slopes.copy(), keys.intercepts.copy(), self.counts.copy()
        slopes[:, 1:] = found.slopes
        counts[:, 1:].flat = found.blocks.chosen[:, 0].sum(axis=0)
        wrong = found.blocks.mass[:, :, 0].sum(axis=0)
        intercepts[:, 1:] = intercepts_for(slopes[:, 1:], counts, wrong, self.grid.theta)
        return Curves("nested", keys.items, slopes, intercepts)


def intercepts_for(slopes: NDArray, counts: NDArray, wrong: NDArray, theta: NDArray) -> NDArray:
    """The intercepts [item, distractor] that give each distractor its share of `counts[item,
    option]`, where `wrong[item, node]` is the wrong answers' spread over ability.
    """
    chosen, tilt = counts[:, 1:], np.nan_to_num(slopes)[..., None] * theta
    wrong = wrong * (chosen.sum(axis=1) / wrong.sum(axis=1).clip(1e-300))[:, None]
    intercepts, moving = np.where(chosen > 0, 0.0, UNCHOSEN_LOGIT), np.arange(len(chosen))
    for _ in range(500):  # proportional fitting
        shares = softmax(tilt[moving] + intercepts[moving, :, None], axis=1)
        expected = np.einsum("ikn,in->ik", shares, wrong[moving]).clip(1e-300)
        step = np.log(np.where(chosen[moving] > 0, chosen[moving] / expected, 1.0))
        intercepts[moving] += step
        if not len(moving := moving[np.abs(step).max(axis=1) > 1e-6]):
            break
    return from_average_wrong(np.where(chosen > 0, intercepts, np.nan), counts)[0]


def _standings(rows: Adjustments, theta: NDArray) -> NDArray[np.float32]:
    """[item, response set]: of those who were wrong, ability less their mean in the sitting."""
    codes, sittings = np.ascontiguousarray(rows.study.codes.T), rows.sittings
    standing = np.zeros(codes.shape, np.float32)
    for own, column in zip(standing, codes, strict=True):
        wrong = np.flatnonzero(column > CORRECT)
        sitting, weights, level = sittings[wrong], rows.weights[wrong], theta[wrong]
        means = np.bincount(sitting, level * weights) / np.bincount(sitting, weights).clip(1e-9)
        own[wrong] = level - means[sitting]
    return standing


def _counts_and_widening(rows: Adjustments, standing: NDArray, width: int) -> tuple[NDArray, ...]:
    """The weighted counts [item, option], and the widening [item, distractor]."""
    sums = []
    for own, column in zip(standing, np.ascontiguousarray(rows.study.codes.T), strict=True):
        wrong = np.flatnonzero(column > CORRECT)
        counted = rows.weights[wrong]
        squares = counted * own[wrong] ** 2
        parts = counted, squares, squares * (1 - rows.random[wrong])
        sums.append([np.bincount(column[wrong], part, width) for part in parts])
    counts, if_known, observed = np.ascontiguousarray(np.swapaxes(sums, 0, 1), float)
    return counts, ((if_known + 1e-12) / (observed + 1e-12))[:, 1:]


def _log_priors(first: Problem, moments: NDArray, stratum: NDArray) -> NDArray[np.float64]:
    """[stratum, node]. With the common prior, a stratum's narrower spread would flatten slopes."""
    theta, common, _ = first.grid
    if not stratum.any():
        return common
    mean, variance = group_distributions(moments[:, 0], moments[:, 1], stratum, first.weights)
    return common + (theta**2 - (theta - mean[:, None]) ** 2 / variance[:, None]) / 2
