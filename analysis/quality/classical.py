"""Classical test theory: shares correct, alpha, and correlations between items.

Every figure uses the respondents who answered the item, or both items of a pair.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from analysis.core.inference import adjust
from analysis.core.totals import NODES, AbilityScale, rest_scores, sat_whole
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


def _with_limits(value: float, study: Study) -> tuple[float, ...]:
    """A reliability, and Feldt's 95% limits for a test as long as the average student's."""
    freedom, length = len(study) - 1, (study.codes != MISSING).sum(axis=1).mean()
    limits = 1 - (1 - value) * special.fdtri(freedom, freedom * (length - 1), [0.975, 0.025])
    return value, *limits.tolist()


def cronbach_alpha(study: Study) -> tuple[float, ...]:
    """Alpha, with its 95% limits. In R: `psych::alpha(scored)`."""
    covariance = _covariance(study)[0]
    return _with_limits(float(_alpha(len(covariance), covariance.trace(), covariance.sum())), study)


def score_reliability(study: Study, items: AbilityScale | None = None) -> tuple[float, ...]:
    """The reliability of what a student sat, with its 95% limits.

    That is Cronbach's alpha in a test that is `sat_whole`. In another, alpha would describe all the
    items together, which nobody sat. There it is the marginal reliability of ability: one less the
    mean posterior variance. For a part of a study, pass the `items` as fitted to all of it.
    """
    if sat_whole(study.codes):
        return cronbach_alpha(study)
    posteriors = AbilityScale.of(study.codes, items).posteriors(study.codes)
    variances = posteriors @ NODES**2 - (posteriors @ NODES) ** 2
    return _with_limits(max(1 - float(variances.mean()), 0), study)


@np.errstate(invalid="ignore", divide="ignore")
def item_statistics(study: Study) -> pd.DataFrame:
    """Each item's `share_correct`, its `rest_correlation`, and the `alpha_without` it.

    A test that is not `sat_whole` has no alpha, and may give an item only to the students whom it
    suits. There `share_if_all` is the share correct to expect had everyone been given it, and the
    correlation is corrected to everyone's range of scores (Thorndike's second case).
    """
    right, seen, whole = study.codes == CORRECT, study.codes != MISSING, sat_whole(study.codes)
    correlations = np.full(len(study.items), np.nan)
    for index, rest in enumerate(rest_scores(study)):
        if (sets := seen[:, index]).sum() > 1:
            r = np.corrcoef(right[sets, index], rest[sets])[0, 1]
            wider = 1 if whole else rest.std() / rest[sets].std()
            correlations[index] = r * wider / np.sqrt(1 - r**2 + (r * wider) ** 2)
    table = pd.DataFrame({"item": study.item_names, "respondents": seen.sum(axis=0)}).assign(
        share_correct=right.sum(axis=0) / seen.sum(axis=0), rest_correlation=correlations
    )
    if not whole:
        chances = AbilityScale.of(study.codes).chances
        return table.assign(share_if_all=chances @ special.softmax(-(NODES**2) / 2))
    covariance, used = _covariance(study)
    own = np.diag(covariance)
    summed = covariance.sum() - 2 * covariance.sum(axis=0) + own
    table.loc[used, "alpha_without"] = _alpha(len(own) - 1, own.sum() - own, summed)
    return table
