"""Small statistical tools that several analyses share.

They rest on scipy.special, since importing scipy.stats takes longer than most analyses run.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

ALPHA = 0.05


def adjust(p_values: ArrayLike) -> NDArray[np.float64]:
    """Benjamini-Hochberg adjusted p-values; NaN stays NaN. In R: `p.adjust(p, "BH")`."""
    adjusted = np.array(p_values, float)
    known = np.flatnonzero(~np.isnan(adjusted))
    falling = known[np.argsort(-adjusted[known])]
    raised = adjusted[falling] * len(known) / np.arange(len(known), 0, -1)
    adjusted[falling] = np.minimum.accumulate(raised)
    return adjusted


def wilson_interval(successes: ArrayLike, trials: ArrayLike) -> tuple[NDArray, NDArray]:
    """95% limits for a share. In R: `prop.test(successes, trials, correct = FALSE)`."""
    hits, n, z = np.asarray(successes, float), np.asarray(trials, float), normal_above(ALPHA / 2)
    centre, reach = hits + z**2 / 2, z * np.sqrt(hits * (n - hits) / n + z**2 / 4)
    low, high = np.clip([(centre - reach) / (n + z**2), (centre + reach) / (n + z**2)], 0, 1)
    return low, high


def normal_above(tail: float) -> float:
    """The value that this share of a standard normal lies above."""
    return float(-special.ndtri(tail))


def t_above(tail: float, freedom: float) -> float:
    """The value that this share of Student's t lies above."""
    return float(-special.stdtrit(freedom, tail))


def chi2_tail(statistic: ArrayLike, freedom: ArrayLike) -> NDArray[np.float64]:
    return special.chdtrc(np.asarray(freedom, float), np.asarray(statistic, float))
