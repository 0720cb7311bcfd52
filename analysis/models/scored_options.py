"""Which wrong answers may move a score, and what a skipped item counts as."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.models import Curves, Fit
from analysis.study.blanks import NOT_REACHED, SKIPPED
from analysis.study.data import BLANK_WRONG

FEWEST_TO_SCORE = 10  # choosers
LARGEST_ERROR = 0.5  # of a slope; differences between wrong answers are seldom much larger
STRAY_SHARE = 0.01  # of the item's answers


def is_scored(count: ArrayLike, error: ArrayLike, share: ArrayLike = 1.0) -> NDArray[np.bool_]:
    """Whether an option with so many choosers, and this error in its slope, may move a score.

    Stray marks add up in a large study, so an option with a tiny `share` needs half the error.
    """
    largest = np.where(np.less(share, STRAY_SHARE), LARGEST_ERROR / 2, LARGEST_ERROR)
    return np.greater_equal(count, FEWEST_TO_SCORE) & np.less_equal(error, largest)


def scored_options(nested: Fit) -> NDArray[np.bool_]:
    """[item, option]; the key always is.

    A slope's error is taken as 1 / sqrt(its choosers * the variance of the estimated abilities of
    those who were wrong). That needs no resampling, so cross-validation can apply it too. Rows
    answered at random are not counted as choosers.
    """
    theta, wrong = nested.abilities["theta"].to_numpy(), nested.study.codes.T > 0
    spread = np.array([theta[sets].var() if sets.any() else 0.0 for sets in wrong])
    counts = nested.choosers
    errors = np.maximum(counts * spread[:, None], 1e-12) ** -0.5
    scored = is_scored(counts, errors, counts / counts.sum(axis=1, keepdims=True).clip(1))
    scored[:, 0] = True
    return scored


def only_scored(curves: Curves, scored: NDArray[np.bool_]) -> Curves:
    """Without the other options, of which only their being wrong then counts."""
    return replace(
        curves,
        slopes=np.where(scored, curves.slopes, np.nan),
        intercepts=np.where(scored, curves.intercepts, np.nan),
    )


def skips_as_worst(codes: NDArray[np.int8], kinds: NDArray, curves: Curves) -> NDArray[np.int8]:
    """Code each skip as its item's worst wrong answer, so that no answer scores below a skip."""
    slopes = np.nan_to_num(curves.slopes, nan=np.inf)
    slopes[:, 0] = np.inf
    worst = np.where(np.isfinite(slopes).any(axis=1), slopes.argmin(axis=1), BLANK_WRONG)
    return np.where(np.isin(kinds, [SKIPPED, NOT_REACHED]), worst.astype(np.int8), codes)
