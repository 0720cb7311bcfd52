"""Do the fitted curves match the answers? For the key, and for the distractors."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from scipy.special import expit

from analysis.inference import ALPHA, adjust
from analysis.models import Fit
from analysis.models.estimate import WELL_CHOSEN
from analysis.models.simulate import replica
from analysis.quality.observed import level_bins
from analysis.study.data import CORRECT, MISSING

GROUP_SIZE = 100
NOTABLE_RMSD = 0.04
LEAST_EXPECTED = 5


def grouped_chi_square(two_pl: Fit, sets: NDArray | slice = slice(None)) -> pd.DataFrame:
    """Chi-square over G ability groups of 100 or more, on G - 2 degrees of freedom, and its `v`.

    V is sqrt(chi2 / (df N)). The test treats estimated abilities as true, so with many respondents
    it rejects sound items; `s_x2` does not.
    """
    theta, curves, rows = two_pl.abilities["theta"].to_numpy()[sets], two_pl.curves, []
    for index, codes in enumerate(two_pl.study.codes[sets].T):
        ability, right = theta[codes != MISSING], codes[codes != MISSING] == CORRECT
        groups = level_bins(ability, GROUP_SIZE) if len(ability) else np.zeros(0, int)
        sizes = np.bincount(groups)
        chance = expit(curves.slopes[index, 0] * ability + curves.intercepts[index, 0])
        expected = np.bincount(groups, chance)
        chi2 = (
            (np.bincount(groups, right) - expected) ** 2 / (expected * (1 - expected / sizes))
        ).sum()
        df = len(sizes) - 2
        rows.append(
            (chi2, df, stats.chi2.sf(chi2, df), np.sqrt(chi2 / (df * len(ability))))
            if df > 0
            else (np.nan,) * 4
        )
    return pd.DataFrame(rows, columns=["chi2", "df", "p", "v"]).assign(item=two_pl.study.item_names)


def s_x2(two_pl: Fit) -> pd.DataFrame:
    """Orlando and Thissen's (2000) S-X², with the `rmsd` between observed and expected shares.

    An item is `flagged` where the adjusted p is below 0.05 and the RMSD, less what chance alone
    gives, is 0.04 or more. A blank counts towards totals as a seeded draw from the model, and not
    at all for its own item. In R: `mirt::itemfit(fit, "S_X2")`.
    """
    rows = []
    for observed, expected in _tables_by_score(two_pl):
        # A right answer at rest score s and a wrong one at s + 1 have the same total.
        observed = np.column_stack([observed[:-1, 0], observed[1:, 1:].sum(axis=1)])
        expected = np.column_stack([expected[:-1, 0], expected[1:, 1]])
        rows.append(_pearson(observed, expected, least=1))
    return _flag(rows, two_pl)


def distractor_fit(nested: Fit) -> pd.DataFrame:
    """The same test among wrong answers: at each total score, are they shared out as fitted?

    Distractors with fewer than 20 choosers are pooled.
    """
    rows = []
    for observed, expected in _tables_by_score(nested):
        common = observed[:, 1:].sum(axis=0) >= WELL_CHOSEN
        pooled = [common] if observed[:, 1:][:, ~common].sum() < WELL_CHOSEN else [common, ~common]
        tables = [
            np.column_stack(
                [
                    table[:, 1:][:, common],
                    *(table[:, 1:][:, rare].sum(axis=1) for rare in pooled[1:]),
                ]
            )
            for table in (observed, expected)
        ]
        rows.append(_pearson(tables[0], tables[1], LEAST_EXPECTED))
    return _flag(rows, nested)


def _tables_by_score(fit: Fit) -> list[tuple[NDArray, NDArray]]:
    """For each item, observed counts and model probabilities [score on the other items, option]."""
    codes, grid = fit.study.codes, fit.problem.grid
    right = codes == CORRECT
    incomplete = np.flatnonzero((codes == MISSING).any(axis=1))
    if len(incomplete):
        drawn = replica(fit, np.random.default_rng(fit.study.settings.resampling.seed), incomplete)
        right[incomplete] |= (codes[incomplete] == MISSING) & (drawn == CORRECT)
    total, chance = right.sum(axis=1), fit.curves.probabilities(grid.theta[0])

    tables = []
    for index, rest in enumerate(_rest_scores(chance[:, 0], np.exp(grid.log_prior))):
        column, width = codes[:, index], chance.shape[1]
        if fit.curves.model == "2pl":
            column = np.where(column == MISSING, MISSING, column != CORRECT)
        cells = ((total - right[:, index]) * width + column)[column >= 0]
        observed = np.bincount(cells, minlength=len(rest) * width).reshape(-1, width)
        tables.append((observed, rest @ chance[index].T))
    return tables


def _rest_scores(right: NDArray, known: NDArray) -> list[NDArray]:
    """For each item, P(score on the others, node): Lord and Wingersky's recursion, by halves."""
    if len(right) == 1:
        return [known]
    halves, results = np.array_split(right, 2), []
    for inner, outer in (halves, halves[::-1]):
        scores = known
        for chance in outer:
            scores = np.pad(scores * (1 - chance), ((0, 1), (0, 0))) + np.pad(
                scores * chance, ((1, 0), (0, 0))
            )
        results += _rest_scores(inner, scores)
    return results


def _pearson(observed: NDArray, chance: NDArray, least: float) -> tuple[float, float, float]:
    """Chi-square, degrees of freedom and RMSD for rows of counts, with sparse rows merged."""
    columns = observed.shape[1]
    if columns < 2:
        return np.nan, np.nan, np.nan
    expected = (
        observed.sum(axis=1, keepdims=True)
        * chance
        / np.maximum(chance.sum(axis=1, keepdims=True), 1e-300)
    )
    starts = _merge_sparse_rows(expected, least)
    if len(starts) <= 2:
        return np.nan, np.nan, np.nan
    observed, expected = np.add.reduceat(observed, starts), np.add.reduceat(expected, starts)
    sizes = observed.sum(axis=1, keepdims=True)
    squared = (observed - expected) ** 2
    by_chance = expected * (1 - expected / sizes) * (len(starts) - 2) / len(starts)
    worst = ((squared - by_chance) / sizes).sum(axis=0).max() / sizes.sum()
    return (squared / expected).sum(), (len(starts) - 2) * (columns - 1), np.sqrt(max(worst, 0))


def _flag(rows: list[tuple[float, float, float]], fit: Fit) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["statistic", "df", "rmsd"])
    table.insert(0, "item", fit.study.item_names)
    table["p"] = stats.chi2.sf(table["statistic"], table["df"])
    table["p_adjusted"] = adjust(table["p"])
    return table.assign(flagged=(table["p_adjusted"] < ALPHA) & (table["rmsd"] >= NOTABLE_RMSD))


def _merge_sparse_rows(expected: NDArray, least: float) -> list[int]:
    """Where merged rows start, once each row with a cell under `least` has joined a neighbour.

    A lone respondent joins the row above in score, and any other sparse row its smaller neighbour.
    """
    starts = np.flatnonzero(expected.sum(axis=1) > 0).tolist()
    while len(starts) > 1:
        merged = np.add.reduceat(expected, starts)
        sizes = np.concatenate([[np.inf], merged.sum(axis=1).round(), [np.inf]])
        lone, sparse = np.flatnonzero(sizes[1:-2] == 1), np.flatnonzero(merged.min(axis=1) < least)
        if not len(sparse):
            break
        row = lone[0] if len(lone) else sparse[0]
        del starts[row + 1 if len(lone) or sizes[row + 2] < sizes[row] else row]
    return starts
