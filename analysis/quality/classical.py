"""Classical test theory: shares correct, alpha, and correlations between items.

Every figure uses the respondents who answered the item, or both items of a pair.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from analysis.core.inference import adjust
from analysis.core.totals import LOG_PRIOR, NODES, AbilityScale, rest_scores, sat_whole
from analysis.study.data import CORRECT, MISSING, Study


def tally_correct(codes: NDArray) -> tuple[NDArray, NDArray]:
    """For each item, how many got it right, and how many answered it."""
    return (codes == CORRECT).sum(axis=0), (codes != MISSING).sum(axis=0)


def pair_tables(codes: NDArray) -> NDArray[np.float64]:
    """For items i and j, the counts [i (right, wrong), j (right, wrong), i, j]."""
    tables = np.zeros((2, 2, codes.shape[1], codes.shape[1]))
    for part in np.array_split(codes, len(codes) // 50_000 + 1):  # in parts, to bound the memory
        right = part == CORRECT
        marks = np.array([right, ~right & (part != MISSING)], np.float32)
        tables += marks.mT[:, None] @ marks
    return tables


@np.errstate(invalid="ignore", divide="ignore")
def phi(tables: NDArray) -> NDArray[np.float64]:
    """The Pearson correlation of each table [2, 2, ...]. In R: `cor(scored, use = "pairwise")`."""
    (a, b), (c, d) = tables
    return (a * d - b * c) / np.sqrt((a + b) * (c + d) * (a + c) * (b + d))


def tetrachoric(tables: NDArray) -> NDArray[np.float64]:
    """The normal correlation that gives each table [2, 2, pair].

    An empty cell counts as 0.5. In R: `psych::tetrachoric(scored, global = FALSE, smooth = FALSE)`.
    """
    tables = tables.clip(0.5)
    (both, first), (second, _) = tables / tables.sum(axis=(0, 1))
    p, q = both + first, both + second
    h, k = special.ndtri([p, q])
    nodes, weights = np.polynomial.legendre.leggauss(8)
    angle, excess = np.zeros(len(p)), both - p * q
    for step in np.pi / 2 ** np.arange(2, 16):  # bisection on Sheppard's integral over arcsin(r)
        sine = np.sin(np.outer(nodes + 1, angle / 2))
        density = np.exp((2 * h * k * sine - h**2 - k**2) / (2 - 2 * sine**2)) / (2 * np.pi)
        angle += step * np.sign(excess - weights @ density * angle / 2)
    return np.sin(angle)


@np.errstate(invalid="ignore", divide="ignore")
def item_correlations(study: Study) -> pd.DataFrame:
    """A row for each pair: `phi`, `tetrachoric`, and the two-sided `p` of phi, also adjusted."""
    tables = pair_tables(study.codes)[:, :, *np.triu_indices(len(study.items), 1)]
    r, freedom = phi(tables), tables.sum(axis=(0, 1)) - 2
    p = 2 * special.stdtr(freedom, -abs(r) * np.sqrt(freedom / (1 - r**2)))
    normal = np.where(np.isnan(r), np.nan, tetrachoric(tables))
    return item_pairs(study).assign(phi=r, tetrachoric=normal, p=p, p_adjusted=adjust(p))


def item_pairs(study: Study) -> pd.DataFrame:
    """The `first` and `second` item of each pair, in the order of a matrix's upper triangle."""
    return pd.DataFrame(combinations(study.item_names, 2), columns=["first", "second"])


@np.errstate(invalid="ignore", divide="ignore")
def cronbach_alpha(study: Study, kept: NDArray | bool = True) -> NDArray[np.float64]:
    """Alpha of the test, or of each choice [..., item] of `kept` items. In R: `psych::alpha`.

    A pair of items that was never answered together gets the mean covariance.
    """
    (a, b), (c, d) = pair_tables(study.codes)
    n = a + b + c + d
    covariance, known = (a * d - b * c) / n / (n - 1), n > 1
    between = np.triu(known, 1)
    covariance[~known] = covariance[between].sum() / between.sum()
    used = known.diagonal() & kept
    items, summed = used.sum(axis=-1), (used @ covariance * used).sum(axis=-1)
    alpha = items / (items - 1) * (1 - used @ covariance.diagonal() / summed)
    return np.where((items > 1) & (summed > 1e-12), alpha, np.nan)


def score_reliability(study: Study, items: AbilityScale | None = None) -> tuple[float, ...]:
    """The reliability of what a student sat, with Feldt's 95% limits for a test of the mean length.

    That is Cronbach's alpha in a test that is `sat_whole`. In another, alpha would describe all the
    items together, which nobody sat. There it is the marginal reliability of ability: one less the
    mean posterior variance. For a part of a study, pass the `items` as fitted to all of it.
    """
    if sat_whole(study.codes):
        value = float(cronbach_alpha(study))
    else:
        posteriors = AbilityScale.of(study.codes, items).posteriors(study.codes)
        value = max(1 - np.mean(posteriors @ NODES**2 - (posteriors @ NODES) ** 2), 0)
    freedom, length = len(study) - 1, (study.codes != MISSING).sum() / len(study)
    ratios = special.fdtri(freedom, freedom * (length - 1), [0.975, 0.025])
    return value, *(1 - (1 - value) * ratios)


@np.errstate(invalid="ignore", divide="ignore")
def item_statistics(study: Study) -> pd.DataFrame:
    """Each item's `share_correct`, its `rest_correlation`, and the `alpha_without` it.

    A test that is not `sat_whole` has no alpha, and may give an item only to the students whom it
    suits. There `share_if_all` is the share correct to expect had everyone been given it, and the
    correlation is corrected to everyone's range of scores (Thorndike's second case).
    """
    whole, rows = sat_whole(study.codes), []
    for name, codes, rest in zip(study.item_names, study.codes.T, rest_scores(study), strict=True):
        right, own, r = codes[codes != MISSING] == CORRECT, rest[codes != MISSING], np.nan
        if len(own) > 1:
            r = np.corrcoef(right, own)[0, 1]
            r /= 1 if whole else np.sqrt(r**2 + (1 - r**2) * own.var() / rest.var())
        rows.append((name, len(own), right.sum() / len(own), r))
    table = pd.DataFrame(rows, columns=["item", "respondents", "share_correct", "rest_correlation"])
    if whole:
        return table.assign(alpha_without=cronbach_alpha(study, ~np.eye(len(table), dtype=bool)))
    chances = AbilityScale.of(study.codes).chances
    return table.assign(share_if_all=chances @ special.softmax(LOG_PRIOR))
