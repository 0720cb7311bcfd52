"""Item parameters, and the response curves and ability estimates that follow from them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit, log_softmax

from analysis.models import kernel
from analysis.models.coding import ModelName, make_coding
from analysis.models.kernel.layout import NONE, Coding, make_grid
from analysis.study.data import BLANK_WRONG, Item

UNCHOSEN_LOGIT = -1e4


@dataclass(frozen=True, eq=False)
class Curves:
    """Every logit is `slope * theta + intercept`. Arrays are [item, option], the key first.

    In the 2PL and the nested logit, the key's logit is that of right against wrong, and the
    distractors' logits share out the wrong answers (Suh and Bolt, 2010). In Bock's (1972) nominal
    model all options share one logit. NaN marks an option with no curve.
    """

    model: ModelName
    items: tuple[Item, ...]
    slopes: NDArray[np.float64]
    intercepts: NDArray[np.float64]

    def log_probabilities(self, theta: ArrayLike) -> NDArray[np.float64]:
        """[item, option, theta]. Under the 2PL, every distractor stands for "wrong"."""
        logits = self._logits(theta)
        if self.model == "nominal":
            return log_softmax(logits, axis=1)
        key = logits[:, :1]
        wrong = log_expit(-key) + np.zeros_like(logits[:, 1:])
        if self.model == "nested":
            wrong += log_softmax(logits[:, 1:], axis=1)
        return np.concatenate([log_expit(key), wrong], axis=1)

    def probabilities(self, theta: ArrayLike) -> NDArray[np.float64]:
        return np.exp(self.log_probabilities(theta))

    def information(self, theta: ArrayLike, weight: float = 1.0) -> NDArray[np.float64]:
        """Fisher information [item, theta]: that of right and wrong, plus `weight` times what
        the choice among wrong answers adds.
        """
        slopes = np.nan_to_num(self.slopes)[..., None]
        chance = self.probabilities(theta)
        right = chance[:, 0]
        first = 0 if self.model == "nominal" else 1
        shares = np.exp(log_softmax(self._logits(theta)[:, first:], axis=1))
        mean = (shares * slopes[:, first:]).sum(axis=1)
        variance = (shares * slopes[:, first:] ** 2).sum(axis=1) - mean**2
        if self.model == "nominal":
            from_key = right * (slopes[:, 0] - mean) ** 2 / (1 - right)
            return from_key + weight * (variance - from_key)
        from_key = slopes[:, 0] ** 2 * right * (1 - right)
        return from_key + (1 - right) * variance * weight

    def abilities(self, codes: NDArray[np.int8], nodes: int, weight: float = 1.0) -> pd.DataFrame:
        """Each response set's posterior mean `theta` (EAP), its SD `se`, and `log_likelihood`.

        Missing answers add nothing, and of a distractor with no curve only its being wrong counts.
        In the nested logit, `weight` multiplies the distractors' part of the log-likelihood.
        In R: `mirt::fscores(fit, full.scores.SE = TRUE)`.
        """
        coding = make_coding(self.model, [len(item.options) for item in self.items], 0.0)
        grid = make_grid(nodes)
        logs = self.log_probabilities(grid.theta[0])
        lookup = np.zeros((len(coding.row_categories), grid.theta.size))
        for index, item in enumerate(self.items):
            rows = coding.row_of[index, : len(item.options)]
            lookup[rows] = logs[index, : len(rows)]
            no_curve = rows[np.isnan(self.slopes[index, : len(rows)])]
            if self.model == "nominal":
                lookup[no_curve] = 0.0
            else:
                wrong = log_expit(-(self.slopes[index, 0] * grid.theta + self.intercepts[index, 0]))
                lookup[rows[1:]] = wrong + weight * (lookup[rows[1:]] - wrong)
                lookup[[*no_curve, coding.row_of[index, BLANK_WRONG]]] = wrong
        moments, _ = kernel.summarise_posteriors(lookup, grid, coding.rows(codes), 1.0)
        return pd.DataFrame(moments, columns=["theta", "se", "log_likelihood"])

    def _logits(self, theta: ArrayLike) -> NDArray[np.float64]:
        logits = self.slopes[..., None] * np.atleast_1d(theta) + self.intercepts[..., None]
        return np.nan_to_num(logits, nan=UNCHOSEN_LOGIT)


def by_option(values: NDArray, coding: Coding, counts: NDArray) -> NDArray[np.float64]:
    """Arrange values [..., category] as [..., item, option], NaN for an option with no logit.

    Zero is put at the average wrong answer, weighted by `counts[item, option]`. Where the key has
    a logit of its own, it is taken against "wrong".
    """
    arranged = np.where(coding.category_of == NONE, np.nan, values[..., coding.category_of])
    arranged[..., 1:], average = from_average_wrong(arranged[..., 1:], counts)
    nominal = coding.baseline_of == NONE
    arranged[..., 0] -= np.where(nominal, average, values[..., coding.baseline_of])
    return arranged


def from_average_wrong(distractors: NDArray, counts: NDArray) -> tuple[NDArray, NDArray]:
    """Values [..., item, distractor] less each item's weighted average, and those averages."""
    absent = np.isnan(distractors)
    weights = np.where(absent, 0, counts[:, 1:])
    summed = (np.where(absent, 0, distractors) * weights).sum(axis=-1)
    average = summed / np.maximum(weights.sum(axis=-1), 1)
    return distractors - average[..., None], average
