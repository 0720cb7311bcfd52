"""Compare one item's distractors in two ways: by the paper's g, and by what the data support."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.inference import ALPHA, Z
from analysis.study.settings import PAPER_FRACTION, Thresholds


def paper_symbol(g: float, thresholds: Thresholds) -> str:
    if g >= thresholds.greater_from:
        return ">"
    return "≥" if g >= thresholds.equal_below else "="


def with_verdicts(pairs: pd.DataFrame, margin: float) -> pd.DataFrame:
    """Add what each interval from `low` to `high` says: its `verdict`, and if that is `slight`."""
    better, within = pairs["low"] > 0, pairs[["low", "high"]].abs().max(axis=1) <= margin
    verdicts = np.select([better, within], ["better", "equivalent"], "undecided")
    return pairs.assign(verdict=verdicts, slight=(better & within).astype(int))


def spread(replicates: NDArray) -> NDArray[np.float64]:
    """Each column's SD over the replicates that have it; infinite where fewer than two do."""
    return pd.DataFrame(replicates).std().fillna(np.inf).to_numpy()


def compare_options(
    labels: NDArray,
    slopes: NDArray,
    replicates: NDArray,
    to_standard_error: float,
    thresholds: Thresholds,
) -> dict[str, NDArray]:
    """Columns with a row for every pair of options, which are given by falling slope. `replicates`
    is [replicate, option].

    `low` and `high` hold for all the pairs at once (max-t over the paired replicates). `g_plain`
    is Hedges' g between two slopes' distributions in subsamples of the paper's fraction, and `g`
    adds the reference spread to each slope's variance.
    """
    higher, lower = np.triu_indices(len(labels), 1)
    difference = slopes[higher] - slopes[lower]
    drawn = replicates[:, higher] - replicates[:, lower]
    sd = np.maximum(spread(drawn), 1e-12)
    largest_t = np.nan_to_num(np.abs(drawn - difference) / sd).max(axis=1, initial=0)
    # A few large units, such as a much-copied row, give short tails that would promise too much.
    critical = max(np.quantile(largest_t, 1 - ALPHA), Z)
    se = sd * to_standard_error

    variance = (spread(replicates) * to_standard_error) ** 2 * (1 - PAPER_FRACTION) / PAPER_FRACTION
    pooled = (variance[higher] + variance[lower]) / 2
    unbiased = difference * (1 - 3 / (8 * len(replicates) - 9))
    return {
        "higher": labels[higher],
        "lower": labels[lower],
        "difference": difference,
        "se": se,
        "low": difference - critical * se,
        "high": difference + critical * se,
        "g": unbiased / np.sqrt(pooled + thresholds.reference_spread**2),
        "g_plain": unbiased / np.sqrt(pooled),
    }
