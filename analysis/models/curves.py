"""Item parameters, and the response curves and ability estimates that follow from them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit, log_softmax

from analysis.models.coding import ModelName
from analysis.models.kernel.layout import UNCHOSEN_LOGIT, make_grid
from analysis.models.posterior import lookup_of, posteriors, summarise_posteriors
from analysis.study.data import Item


def key_chance(
    theta: ArrayLike, slope: ArrayLike, intercept: ArrayLike, floor: NDArray | float = 0.0
) -> NDArray[np.float64]:
    """The chance of a right answer, rising from a `floor` for guessing. The arguments broadcast."""
    return floor + (1 - floor) * expit(np.multiply(slope, theta) + intercept)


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
        grid = make_grid(nodes)
        theta, log_prior = grid.theta[0, :nodes], grid.log_prior[0, :nodes]
        moments, _ = summarise_posteriors(*self._lookup(codes, theta, weight), theta, log_prior)
        return pd.DataFrame(moments, columns=["theta", "se", "log_likelihood"])

    def posteriors(
        self, codes: NDArray[np.int8], theta: NDArray, log_prior: NDArray, weight: float = 1.0
    ) -> NDArray[np.float64]:
        """[response set, theta], each row summing to 1. Answers count as in `abilities`."""
        parts = posteriors(*self._lookup(codes, theta, weight), log_prior)
        return np.vstack([heights / heights.sum(axis=1, keepdims=True) for heights, _ in parts])

    def _lookup(self, codes: NDArray, theta: NDArray, weight: float) -> tuple[NDArray, NDArray]:
        logs = self.log_probabilities(theta)
        wrong = np.zeros_like(logs[:, :1])
        if self.model != "nominal":
            wrong = log_expit(-self._logits(theta)[:, :1])
            logs[:, 1:] = wrong + weight * (logs[:, 1:] - wrong)
        return lookup_of(np.where(np.isnan(self.slopes)[..., None], wrong, logs), wrong, codes)

    def _logits(self, theta: ArrayLike) -> NDArray[np.float64]:
        logits = self.slopes[..., None] * np.atleast_1d(theta) + self.intercepts[..., None]
        return np.nan_to_num(logits, nan=UNCHOSEN_LOGIT)


def from_average_wrong(distractors: NDArray, counts: NDArray) -> tuple[NDArray, NDArray]:
    """Values [..., item, distractor] less each item's weighted average, and those averages."""
    absent = np.isnan(distractors)
    weights = np.where(absent, 0, counts[:, 1:])
    summed = (np.where(absent, 0, distractors) * weights).sum(axis=-1)
    average = summed / np.maximum(weights.sum(axis=-1), 1)
    return distractors - average[..., None], average
