"""Compare one item's distractors in two ways: by the paper's g, and by what the data support."""

from itertools import combinations
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.study.settings import PAPER_FRACTION, Thresholds

CONFIDENCE = 0.95
PAIR_COLUMNS = [
    "higher",
    "lower",
    "difference",
    "se",
    "low",
    "high",
    "g",
    "g_plain",
    "paper",
    "verdict",
    "slight",
]


def paper_symbol(g: float, thresholds: Thresholds) -> str:
    if g >= thresholds.greater_from:
        return ">"
    return "≥" if g >= thresholds.equal_below else "="


def verdict(low: float, high: float, margin: float) -> str:
    if low > 0:
        return "better"
    return "equivalent" if -margin <= low and high <= margin else "undecided"


def spread(replicates: NDArray) -> NDArray[np.float64]:
    """Each column's SD over the replicates that have it; infinite where fewer than two do."""
    columns = np.ascontiguousarray(replicates.T)  # sums along a row are far quicker
    count = np.isfinite(columns).sum(axis=1)
    off = columns - (np.nansum(columns, axis=1) / count.clip(1))[:, None]
    return np.where(count > 1, np.sqrt(np.nansum(off**2, axis=1) / (count - 1).clip(1)), np.inf)


def compare_options(
    labels: list[str],
    slopes: NDArray,
    replicates: NDArray,
    to_standard_error: float,
    thresholds: Thresholds,
) -> pd.DataFrame:
    """Every pair of options, given by falling slope; `replicates` is [replicate, option].

    `low` and `high` hold for all the pairs at once (max-t over the paired replicates). `g_plain`
    is Hedges' g between two slopes' distributions in subsamples of the paper's fraction, and `g`
    adds the reference spread to each slope's variance.
    """
    if len(labels) < 2:
        return pd.DataFrame(columns=PAIR_COLUMNS)
    higher, lower = np.array(list(combinations(range(len(labels)), 2))).T
    difference = slopes[higher] - slopes[lower]
    drawn = replicates[:, higher] - replicates[:, lower]
    sd = np.maximum(spread(drawn), 1e-12)
    largest_t = np.nan_to_num(np.abs(drawn - difference) / sd).max(axis=1)
    critical = np.quantile(largest_t[~np.isnan(replicates).all(axis=1)], CONFIDENCE)
    # A few large units, such as a much-copied row, give short tails that would promise too much.
    critical = max(critical, NormalDist().inv_cdf((1 + CONFIDENCE) / 2))
    se = sd * to_standard_error

    variance = (spread(replicates) * to_standard_error) ** 2 * (1 - PAPER_FRACTION) / PAPER_FRACTION
    pooled = (variance[higher] + variance[lower]) / 2
    unbiased = difference * (1 - 3 / (8 * len(replicates) - 9))
    g = unbiased / np.sqrt(pooled + thresholds.reference_spread**2)
    low, high = difference - critical * se, difference + critical * se
    return pd.DataFrame(
        {
            "higher": np.array(labels, object)[higher],
            "lower": np.array(labels, object)[lower],
            "difference": difference,
            "se": se,
            "low": low,
            "high": high,
            "g": g,
            "g_plain": unbiased / np.sqrt(pooled),
            "paper": [paper_symbol(value, thresholds) for value in g],
            "verdict": [
                verdict(*interval, thresholds.margin) for interval in zip(low, high, strict=True)
            ],
            "slight": ((low > 0) & (high <= thresholds.margin)).astype(int),
        }
    )


def neighbours(options: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs that stand next to each other among these ranked options."""
    ordered = options.sort_values("rank", kind="stable")
    below = ordered.groupby("item")["option"].shift(-1)
    wanted = set(zip(ordered["item"], ordered["option"], below, strict=True))
    sides = zip(pairs["item"], pairs["higher"], pairs["lower"], strict=True)
    return pairs[np.array([pair in wanted for pair in sides], bool)]
