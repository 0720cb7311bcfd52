"""Classical test theory: difficulty, discrimination, alpha, and correlations between items.

Every figure uses the respondents who answered the item, or both items of a pair.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from analysis.inference import adjust
from analysis.study.data import CORRECT, MISSING, Study

EXTREME_SHARE = 0.27


def pair_tables(codes: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """For items [i, j]: how many answered both, got both right, and got i right."""
    tables = np.zeros((3, codes.shape[1], codes.shape[1]))
    for part in np.array_split(codes, len(codes) // 50_000 + 1):
        seen, right = (part != MISSING).astype(np.float32), (part == CORRECT).astype(np.float32)
        tables += seen.T @ seen, right.T @ right, right.T @ seen
    return tables[0], tables[1], tables[2]


def phi_matrix(codes: NDArray) -> NDArray[np.float64]:
    """Pearson correlations of right and wrong. In R: `cor(scored, use = "pairwise")`."""
    n, both, first = pair_tables(codes)
    spread = first * (n - first)
    with np.errstate(invalid="ignore", divide="ignore"):
        return (n * both - first * first.T) / np.sqrt(spread * spread.T)


def tetrachoric_matrix(codes: NDArray) -> NDArray[np.float64]:
    """The normal correlation that gives each pair's 2 x 2 table; an empty cell counts as 0.5.

    In R: `psych::tetrachoric(scored, global = FALSE, smooth = FALSE)`.
    """
    n, both, first = pair_tables(codes)
    cells = np.maximum([both, first - both, first.T - both, n - first - first.T + both], 0.5)
    cells /= cells.sum(axis=0)
    p, q = cells[0] + cells[1], cells[0] + cells[2]
    h, k = stats.norm.ppf(p)[..., None], stats.norm.ppf(q)[..., None]
    nodes, weights = np.polynomial.legendre.leggauss(24)
    low, high = np.full(n.shape, -np.pi / 2), np.full(n.shape, np.pi / 2)
    for _ in range(30):  # bisect Sheppard's integral for the bivariate normal, in arcsin(r)
        middle = (low + high) / 2
        angle = middle[..., None] * (nodes + 1) / 2
        density = np.exp((2 * h * k * np.sin(angle) - h**2 - k**2) / (2 * np.cos(angle) ** 2))
        too_low = density @ weights * middle / (4 * np.pi) < cells[0] - p * q
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return np.where(np.isnan(phi_matrix(codes)), np.nan, np.sin(middle))


def item_correlations(study: Study) -> pd.DataFrame:
    """A row for each pair: `phi`, `tetrachoric`, and the two-sided `p` of phi, also adjusted."""
    first, second = upper = np.triu_indices(len(study.items), 1)
    phi, n = phi_matrix(study.codes)[upper], pair_tables(study.codes)[0][upper]
    with np.errstate(invalid="ignore", divide="ignore"):
        p = 2 * stats.t.sf(np.abs(phi) * np.sqrt((n - 2) / (1 - phi**2)), n - 2)
    names = np.array(study.item_names, object)
    tetrachoric = tetrachoric_matrix(study.codes)[upper]
    return pd.DataFrame(
        {
            "first": names[first],
            "second": names[second],
            "phi": phi,
            "tetrachoric": tetrachoric,
            "p": p,
            "p_adjusted": adjust(p),
        }
    )


def _covariance(study: Study) -> pd.DataFrame:
    """Of the items that were answered at all. A pair never answered together gets the mean."""
    n, both, first = pair_tables(study.codes)
    with np.errstate(invalid="ignore", divide="ignore"):
        matrix = pd.DataFrame(
            (both - first * first.T / n) / (n - 1), study.item_names, study.item_names
        )
    matrix = matrix.loc[np.diag(n) > 1, np.diag(n) > 1]
    return matrix.fillna(matrix.mask(np.eye(len(matrix), dtype=bool)).stack().mean())


def _alpha(covariance: pd.DataFrame) -> float:
    items, summed = len(covariance), covariance.to_numpy().sum()
    return (
        items / (items - 1) * (1 - np.trace(covariance) / summed)
        if items > 1 and summed > 0
        else np.nan
    )


def cronbach_alpha(study: Study) -> tuple[float, float, float]:
    """Alpha, with Feldt's 95% interval. In R: `psych::alpha(scored)`."""
    covariance = _covariance(study)
    alpha, freedom = _alpha(covariance), len(study) - 1
    low, high = 1 - (1 - alpha) * stats.f.ppf(
        [0.975, 0.025], freedom, freedom * (len(covariance) - 1)
    )
    return float(alpha), float(low), float(high)


def item_statistics(study: Study) -> pd.DataFrame:
    """Each item's `difficulty` (share correct), `discrimination` (that share in the top 27% by
    total score less the bottom 27%), correlation with the rest score, and `alpha_without` it.
    """
    total, covariance = study.number_correct, _covariance(study)
    bottom, top = np.quantile(total, [EXTREME_SHARE, 1 - EXTREME_SHARE])
    rows = []
    for name, codes in zip(study.item_names, study.codes.T, strict=True):
        if name in covariance:
            right, score = (
                pd.Series(codes[codes != MISSING] == CORRECT, dtype=float),
                total[codes != MISSING],
            )
            with np.errstate(invalid="ignore", divide="ignore"):
                rest = right.corr(score - right)
            gap = right[score >= top].mean() - right[score <= bottom].mean()
            rows.append(
                (name, right.mean(), gap, rest, _alpha(covariance.drop(index=name, columns=name)))
            )
    return pd.DataFrame(
        rows, columns=["item", "difficulty", "discrimination", "rest_correlation", "alpha_without"]
    )
