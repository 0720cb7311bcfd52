"""Each response set's probability of having been answered at random.

Whoever fills in a sheet at random scores low and often picks the rare options, which would then
rank worst. So the study is fitted as a mixture: most rows follow the nested logit, and a share
picks every option with equal chance. The keys have a floor there, or weak students who guess
well would look random.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, logit

from analysis.models.curves import Curves
from analysis.models.floors import Likelihood, maximise
from analysis.models.kernel.layout import UNCHOSEN_LOGIT, Grid
from analysis.models.posterior import summarise_posteriors
from analysis.models.problem import Problem
from analysis.study.data import CORRECT, MISSING, Study

# One more node for the random rows makes 32, and the kernel works on 16 nodes at a time.
THETA = np.linspace(-4.5, 4.5, 31)
LOG_PRIOR = log_softmax(-(THETA**2) / 2)
STRAY_SHARE = 0.001  # of an item's answers; a rarer option is a stray mark, and not on the sheet
# A penalty on the random share, so that it is small where the data cannot tell.
SHARE_PENALTY = 10.0
FLOOR_SD = 0.2  # of a normal penalty; the data say little of an easy item's floor
KEY_START, ANGLE_START = np.array([0.1, 1.3, -0.3]), 0.15
MOST_ROWS = 100_000  # to fit the mixture to; more would hardly move any row's probability
TOLERANCE = 0.1  # in standard errors


class _Mixture(Likelihood):
    """The curves are the keys', then every item's distractors', and last one that holds the share.

    That one's intercept is an angle whose squared sine is the share, so it needs no bounds. The
    random rows are one more node of the grid.
    """

    def __init__(self, study: Study, weights: NDArray) -> None:
        problem = Problem.of(study, "nested", 0.0, len(THETA), weights)
        grid = Grid(np.append(THETA, 0)[None], np.zeros((1, len(THETA) + 1)), len(THETA) + 1)
        super().__init__(replace(problem, grid=grid), 1.0)
        self.counts, self.distractors = problem.counts, self.coding.category_of[:, 1:]
        self.absent = UNCHOSEN_LOGIT * (self.distractors < 0)[..., None]
        self.precision = np.tile(self.precision, (self.counts.size + 1, 1))
        self.precision[:, 0] = FLOOR_SD**-2
        self.precision[-1, 2] = 2 * SHARE_PENALTY
        chance = _chances_at_random(study, self.counts)
        wrong = chance[:, 1:].sum(axis=1, keepdims=True)
        self.at_random = np.zeros(len(self.logs))
        self.at_random[self.distractors] = np.log(chance[:, 1:] / wrong)
        self.at_random[self.sides] = np.log([chance[:, 0], wrong[:, 0]])

        items, intercepts = len(self.counts), problem.rough_start()[0]
        self.start = np.zeros(self.precision.shape)
        self.start[:items] = np.outer(intercepts[self.sides[0]], [0, 0, 1.3]) + KEY_START
        self.start[items:-1, 2] = intercepts[self.distractors].ravel() - np.log(len(study) / 4)
        self.start[-1, 2] = ANGLE_START

    def lookup(self) -> NDArray:
        self.logs[:, -1] = self.at_random
        self.logs[-1] = 0.0
        return super().lookup()

    def terms(self, values: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        items, nodes, angle = len(self.counts), len(self.theta), values[-1, 2]
        share = np.clip(np.sin(angle) ** 2, 1e-30, 0.999)
        self.grid.log_prior[0] = np.append(LOG_PRIOR + np.log1p(-share), np.log(share))
        logits = values[items:-1, 1:2] * self.theta + values[items:-1, 2:]
        logs = log_softmax(logits.reshape(items, -1, nodes) + self.absent, axis=1)
        self.logs[self.distractors] = logs
        by, residual, weight = np.zeros((len(values), 3, nodes)), *np.zeros((2, len(values), nodes))
        by[:items], residual[:items], weight[:items] = super().terms(values[:items])

        chosen = self.chosen[self.distractors] * (self.absent == 0)
        expected = chosen.sum(axis=1, keepdims=True) * np.exp(logs)
        by[items:, 1], by[items:, 2] = self.theta, 1.0
        residual[items:-1] = (chosen - expected).reshape(-1, nodes)
        weight[items:-1] = expected.reshape(-1, nodes)
        # The last node is the random rows', whose answers depend on no curve.
        by[..., -1] = 0.0

        everyone = self.weights.sum()
        by[-1, 2, -1], weight[-1, -1] = 1.0, 4 * everyone
        residual[-1, -1] = 4 * (self.mass[-1] - share * everyone) / np.sin(2 * angle)
        return by, residual, weight


def _chances_at_random(study: Study, counts: NDArray) -> NDArray[np.float64]:
    """[item, option]. A key with several accepted answers has the chance of them all."""
    shares = (counts + 1e-9) / counts.sum(axis=1, keepdims=True).clip(1)
    places = np.where(shares < STRAY_SHARE, shares, 1.0)
    places[:, 0] = [len(item.keys) for item in study.items]
    return places / places.sum(axis=1, keepdims=True)


def random_rows(study: Study, weights: NDArray) -> NDArray[np.float64]:
    """Each response set's probability of being random. The `weights` count copies once, since a
    much-copied row would otherwise shape the fit.
    """
    some = np.sort(np.random.default_rng(0).permutation(len(study))[:MOST_ROWS])
    mixture = _Mixture(study.select(some), weights[some])
    mixture(maximise(mixture, mixture.start, TOLERANCE)[0])
    # The posterior mean of this indicator is the probability that a row is random.
    is_random = np.append(0 * THETA, 1)
    moments, _ = summarise_posteriors(
        mixture.lookup(), mixture.coding.rows(study.codes), is_random, mixture.grid.log_prior
    )
    return moments[:, 0]


def random_given(curves: Curves, codes: NDArray[np.int8], nodes: int) -> NDArray[np.float64]:
    """The same from known curves, for a class of any size. Only its share is estimated."""
    sizes = np.array([[len(item.keys), len(item.distractors)] for item in curves.items])
    right, wrong = (sizes / sizes.sum(axis=1, keepdims=True)).T
    has_curve = ~np.isnan(curves.slopes[np.arange(len(sizes)), codes.clip(0)]) & (codes > CORRECT)
    chances = np.select(
        [codes == MISSING, codes == CORRECT, has_curve],
        [1, right, wrong / sizes[:, 1].clip(1)],
        wrong,
    )
    evidence = (
        np.log(chances).sum(axis=1) - curves.abilities(codes, nodes)["log_likelihood"].to_numpy()
    )
    random = np.full(len(codes), 0.1)
    for _ in range(100):  # EM
        random = expit(evidence + logit(random.sum() / (len(codes) + SHARE_PENALTY)))
    return random.round(3)
