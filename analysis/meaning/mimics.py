"""Two things that pass the test for a module and are none."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from analysis.meaning.residuals import Residuals
from analysis.models import Fit

CARRIERS = 15  # the students who chose most of a module
SHEET_KAPPA = 0.2
SHEET_SHARE = 0.7  # of a follower's answers
LETTER_SPREAD = 0.3  # the letter's correlation outside the set, as a share of that inside
STRONG_LINK = 0.25  # a rare letter's few strongest links overstate the habit


def sheet_followers(fitted: Fit, residuals: Residuals, columns: NDArray) -> NDArray[np.bool_]:
    """The rows that follow one answer sheet loosely, if that is all this module is.

    Those who share an idea agree on its items. Those who share a sheet agree on the others too,
    which is measured by Fleiss's kappa against what their abilities predict.
    """
    codes = residuals.study.codes
    chosen = (codes[:, residuals.items[columns]] == residuals.codes[columns]).sum(axis=1)
    carriers = np.lexsort([residuals.agreement(columns), chosen])[-CARRIERS:]
    chances = fitted.curves.probabilities(residuals.theta[carriers]).mean(axis=2)
    counts = (codes[carriers, :, None] == np.arange(chances.shape[1])).sum(axis=0)
    pairs = counts.sum(axis=1) * (counts.sum(axis=1) - 1)
    pairs[residuals.items[columns]] = 0
    expected = pairs @ (chances**2).sum(axis=1)
    observed = (pairs > 0) @ (counts * (counts - 1)).sum(axis=1)
    if (pairs > 0).sum() < 3 or observed - expected <= SHEET_KAPPA * (pairs.sum() - expected):
        return np.zeros(len(codes), bool)
    same = codes == counts.argmax(axis=1)
    errors = (same & (codes > 0)).sum(axis=1) / max((counts.argmax(axis=1) > 0).sum(), 1)
    return (same.sum(axis=1) >= SHEET_SHARE * (codes >= 0).sum(axis=1)) & (errors > 0.5)


def is_favourite_letter(residuals: Residuals, columns: NDArray) -> bool:
    """Do most members have one letter, which their choosers favour on the other items too?"""
    letters = np.array([option for _, option in residuals.options])
    letter, count = Counter(letters[columns]).most_common(1)[0]
    inside = columns[letters[columns] == letter]
    outside = np.flatnonzero(
        (letters == letter) & ~np.isin(residuals.items, residuals.items[columns])
    )
    if 2 * count <= len(columns) or len(outside) < 2:
        return False

    def correlation(others: NDArray) -> float:
        block = np.ix_(inside, others)
        products = residuals.plain[:, inside].T @ residuals.plain[:, others]
        overlap = residuals.overlap[block]
        return float(products[overlap > 0].sum()) / max(float(overlap.sum()), 1)

    return correlation(outside) > LETTER_SPREAD * min(correlation(inside), STRONG_LINK)
