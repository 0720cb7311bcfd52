"""Small statistical tools that several analyses share."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

ALPHA = 0.05


def adjust(p_values: ArrayLike) -> NDArray[np.float64]:
    """Benjamini-Hochberg adjusted p-values; NaN stays NaN. In R: `p.adjust(p, "BH")`."""
    adjusted = np.array(p_values, float)
    known = ~np.isnan(adjusted)
    if known.any():
        adjusted[known] = multipletests(adjusted[known], method="fdr_bh")[1]
    return adjusted


def wilson_interval(successes: ArrayLike, trials: ArrayLike) -> tuple[NDArray, NDArray]:
    return proportion_confint(np.asarray(successes), np.asarray(trials), ALPHA, "wilson")


def merge_until(sizes: NDArray, least: float) -> NDArray[np.int64]:
    """Number runs of neighbouring rows so that every column of each run sums to `least` or more.

    A short last run joins the one before it. Where even all rows fall short, they are one run.
    """
    sizes = sizes.reshape(len(sizes), -1)
    runs, run, summed = np.zeros(len(sizes), np.int64), 0, np.zeros(sizes.shape[1])
    for row, size in enumerate(sizes):
        runs[row] = run
        summed += size
        if summed.min() >= least:
            run += 1
            summed[:] = 0
    return np.minimum(runs, max(run - 1, 0))
