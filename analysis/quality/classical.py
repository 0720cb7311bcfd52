"""Classical test theory: shares correct, alpha, and correlations between items.

Every figure uses the respondents who answered the item, or both items of a pair.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from analysis.core.inference import adjust
from analysis.core.totals import rest_scores
from analysis.study.data import CORRECT, MISSING, Study


def pair_tables(codes: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """For items [i, j]: how many answered both, got both right, and got i right."""
    tables = np.zeros((3, codes.shape[1], codes.shape[1]))
    for part in np.array_split(codes, len(codes) // 50_000 + 1):  # in parts, to bound the memory
        seen, right = np.array([part != MISSING, part == CORRECT], np.float32)
        tables += seen.T @ seen, right.T @ right, right.T @ seen
    return tables[0], tables[1], tables[2]


def phi_matrix(codes: NDArray) -> NDArray[np.float64]:
    """Pearson correlations of right and wrong. In R: `cor(scored, use = "pairwise")`."""
    n, both, first = pair_tables(codes)
    spread = first * (n - first)
    with np.errstate(invalid="ignore", divide="ignore"):
        return (n * both - first * first.T) / np.sqrt(spread * spread.T)


def tetrachoric(cells: NDArray) -> NDArray[np.float64]:
    """The normal correlation that gives each 2 x 2 table [(both, first, second, neither), pair].

    An empty cell counts as 0.5. In R: `psych::tetrachoric(scored, global = FALSE, smooth = FALSE)`.
    """
    cells = np.maximum(cells, 0.5)
    cells /= cells.sum(axis=0)
    p, q = cells[0] + cells[1], cells[0] + cells[2]
    h, k = special.ndtri([p, q])
    nodes, weights = np.polynomial.legendre.leggauss(8)
    angle, excess = np.zeros(len(p)), cells[0] - p * q
    for step in np.pi / 2 ** np.arange(2, 16):  # bisection on Sheppard's integral over arcsin(r)
        sine = np.sin(np.outer(nodes + 1, angle / 2))
        density = np.exp((2 * h * k * sine - h**2 - k**2) / (2 - 2 * sine**2)) / (2 * np.pi)
        angle += step * np.sign(excess - weights @ density * angle / 2)
    return np.sin(angle)


@np.errstate(invalid="ignore", divide="ignore")
def item_correlations(study: Study) -> pd.DataFrame:
    """A row for each pair: `phi`, `tetrachoric`, and the two-sided `p` of phi, also adjusted."""
    first, second = np.triu_indices(len(study.items), 1)
    n, both, one = pair_tables(study.codes)
    cells = np.array([both, one - both, one.T - both, n - one - one.T + both])[:, first, second]
    phi, n = phi_matrix(study.codes)[first, second], n[first, second]
    p = 2 * special.stdtr(n - 2, -np.abs(phi) * np.sqrt((n - 2) / (1 - phi**2)))
    names = np.array(study.item_names, object)
    return pd.DataFrame(
        {
            "first": names[first],
            "second": names[second],
            "phi": phi,
            "tetrachoric": np.where(np.isnan(phi), np.nan, tetrachoric(cells)),
            "p": p,
            "p_adjusted": adjust(p),
        }
    )


def _covariance(study: Study) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Of the items that were answered, and which those are. A pair never answered together gets
    the mean.
    """
    n, both, first = pair_tables(study.codes)
    used = np.diag(n) > 1
    with np.errstate(invalid="ignore", divide="ignore"):
        matrix = ((both - first * first.T / n) / (n - 1))[np.ix_(used, used)]
    known = np.isfinite(matrix)
    between = matrix[known & ~np.eye(len(matrix), dtype=bool)]
    return np.where(known, matrix, between.mean() if len(between) else np.nan), used


@np.errstate(invalid="ignore", divide="ignore")
def _alpha(items: int, variances: ArrayLike, summed: ArrayLike) -> NDArray[np.float64]:
    alpha = np.divide(items, items - 1) * (1 - np.divide(variances, summed))
    return np.where((items > 1) & np.greater(summed, 1e-12), alpha, np.nan)


def cronbach_alpha(study: Study) -> tuple[float, float, float]:
    """Alpha, with Feldt's 95% interval. In R: `psych::alpha(scored)`."""
    covariance, freedom = _covariance(study)[0], len(study) - 1
    alpha = _alpha(len(covariance), np.trace(covariance), covariance.sum())
    ratios = special.fdtri(freedom, freedom * (len(covariance) - 1), [0.975, 0.025])
    low, high = 1 - (1 - alpha) * ratios
    return float(alpha), float(low), float(high)


@np.errstate(invalid="ignore", divide="ignore")
def item_statistics(study: Study) -> pd.DataFrame:
    """Each item's `share_correct`, its `rest_correlation`, and the `alpha_without` it."""
    covariance, used = _covariance(study)
    right, seen = study.codes == CORRECT, study.codes != MISSING
    own, without = np.diag(covariance), np.full(len(used), np.nan)
    summed = covariance.sum() - 2 * covariance.sum(axis=0) + own
    without[used] = _alpha(len(own) - 1, own.sum() - own, summed)
    columns = {
        "item": study.item_names,
        "respondents": seen.sum(axis=0),
        "share_correct": right.sum(axis=0) / seen.sum(axis=0),
        "rest_correlation": [
            np.corrcoef(marks[sets], rest[sets])[0, 1] if sets.sum() > 1 else np.nan
            for marks, sets, rest in zip(right.T, seen.T, rest_scores(study), strict=True)
        ],
        "alpha_without": without,
    }
    return pd.DataFrame(columns)
