"""The 95% level, adjusted p-values, intervals, and standard errors that allow for clusters.

Importing statsmodels takes longer than a small ranking does, so only the functions that need it
import it. The quantiles come from scipy.special, which is already loaded.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, special

ALPHA = 0.05
Z = float(-special.ndtri(ALPHA / 2))  # 1.96


def adjust(
    p_values: ArrayLike,
    method: Literal["fdr_bh", "holm", "bonferroni"] = "fdr_bh",
    families: int = 1,
) -> NDArray[np.float64]:
    """One family of p-values, adjusted by Benjamini and Hochberg's method unless another is named.

    Where it is one of several `families`, Bonferroni's bound over those is added.
    A NaN stays NaN and does not count as a test, as in R's `p.adjust`.

    >>> adjust([0.01, 0.04, float("nan")], "holm")
    array([0.02, 0.04,  nan])
    """
    from statsmodels.stats.multitest import multipletests

    adjusted = np.array(p_values, float)
    known = ~np.isnan(adjusted)
    if known.any():  # statsmodels 0.14 divides by their number
        adjusted[known] = multipletests(adjusted[known], method=method)[1]
    return np.minimum(adjusted * families, 1)


def wilson_interval(
    successes: ArrayLike, trials: ArrayLike, freedom: ArrayLike = np.inf
) -> tuple[NDArray, NDArray]:
    """95% limits for a share. In R: `prop.test(successes, trials, correct = FALSE)`.

    The counts need not be whole, so `trials` may be an effective sample size. If that size was
    estimated on few degrees of `freedom`, it is shrunk by (z / t)² (Korn and Graubard, 1998).
    """
    from statsmodels.stats.proportion import proportion_confint

    shrink = (Z / margin(1.0, freedom)) ** 2
    counts = (np.asarray(count, float) * shrink for count in (successes, trials))
    return proportion_confint(*counts, ALPHA, "wilson")


def margin(error: ArrayLike, freedom: ArrayLike = np.inf) -> NDArray[np.float64]:
    """Half the width of a 95% interval, from a standard error and Student's t."""
    return special.stdtrit(np.asarray(freedom, float), 1 - ALPHA / 2) * np.asarray(error)


def ratio_influence(top: NDArray, bottom: NDArray) -> tuple[NDArray, NDArray]:
    """The ratio of two sums over the last axis, and each row's influence on it.

    A mean, a percentage and a share of answers are all such ratios. The influence of a difference
    between two estimates is the difference of their influences.
    """
    total = bottom.sum(axis=-1, keepdims=True)
    total = np.where(total > 0, total, np.nan)
    ratio = top.sum(axis=-1, keepdims=True) / total
    return ratio[..., 0], (top - ratio * bottom) / total


@np.errstate(invalid="ignore", divide="ignore")
def clustered_error(
    influence: NDArray, clusters: NDArray, sizes: ArrayLike = 1.0
) -> tuple[NDArray, NDArray]:
    """The standard errors of estimates whose rows are independent only between clusters, and their
    degrees of freedom, for `margin`.

    This is the jackknife that leaves out one cluster at a time (CR3), which is exact for a ratio.
    The degrees of freedom are Kish's effective number of clusters less one, so a few large
    clusters among many small ones count as few. With one cluster, the error is NaN.

    Args:
        influence: [row] or [estimate, row]: each row's part in an estimate's error, to first order.
        clusters: Each row's cluster, as a whole number from 0.
        sizes: Each row's weight in the estimate, such as the `bottom` of a ratio.
            A row of size 0 is left out of the count of clusters.

    With each row as its own cluster, a mean gets the usual standard error:

    >>> mean, influence = ratio_influence(np.array([1.0, 2.0, 6.0]), np.ones(3))
    >>> np.round([mean, *clustered_error(influence, np.arange(3))], 3)
    array([3.   , 1.528, 2.   ])
    """
    rows = np.arange(len(clusters))
    membership = sparse.csr_array((np.ones(len(rows)), (rows, clusters)))
    shares = np.broadcast_to(sizes, influence.shape) @ membership
    count = np.count_nonzero(shares, axis=-1)
    shares /= shares.sum(axis=-1, keepdims=True)
    variance = ((influence @ membership / (1 - shares)) ** 2).sum(axis=-1) * (count - 1) / count
    return np.sqrt(variance), np.maximum(1 / (shares**2).sum(axis=-1) - 1, 1)


def normal_above(tail: float) -> float:
    """The value that this share of a standard normal lies above."""
    return float(-special.ndtri(tail))


def chi2_tail(statistic: ArrayLike, freedom: ArrayLike) -> NDArray[np.float64]:
    return special.chdtrc(np.asarray(freedom, float), np.asarray(statistic, float))
