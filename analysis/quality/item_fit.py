"""Do the fitted curves match the answers? For the key, and for the distractors."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from analysis.core.inference import ALPHA, adjust, chi2_tail
from analysis.core.strata import tabulate
from analysis.core.totals import LOG_PRIOR, NODES, ability_bands, sat_whole
from analysis.models import Fit
from analysis.models.curves import key_chance
from analysis.models.estimate import WELL_CHOSEN
from analysis.quality.dependence import key_chances
from analysis.study.data import CORRECT, MISSING

GROUP_SIZE = 100
MOST_BANDS = 10
NOTABLE_RMSD = 0.04
LEAST_EXPECTED = 5
RAKING_ROUNDS = 8
TINY = 1e-300  # added to a divisor, so that an empty row stays 0
ABILITY_STEP = 0.25  # standard deviations


def grouped_chi_square(two_pl: Fit) -> pd.DataFrame:
    """Chi-square over G ability groups of 100 or more, on G - 2 degrees of freedom, and its `v`.

    V is sqrt(chi2 / (df N)). The test treats estimated abilities as true, so with many respondents
    it rejects sound items; `s_x2` does not.
    """
    rows = []
    for observed, expected in _by_ability(two_pl, GROUP_SIZE, np.inf):
        chi2, df = ((observed - expected) ** 2 / expected).sum(), len(observed) - 2
        rows.append(
            (chi2, df, chi2_tail(chi2, df), np.sqrt(chi2 / df / observed.sum()))
            if df > 0
            else [np.nan] * 4
        )
    return pd.DataFrame(rows, columns=["chi2", "df", "p", "v"]).assign(item=two_pl.study.item_names)


def s_x2(two_pl: Fit) -> pd.DataFrame:
    """Orlando and Thissen's (2000) S-X², with the `rmsd` between observed and expected shares.

    An item is `flagged` where the adjusted p is below 0.05 and the RMSD, less what chance alone
    gives, is 0.04 or more. A blank counts towards totals as a seeded draw from the model, and not
    at all for its own item. In a test that is not `sat_whole`, up to ten bands of ability take the
    place of the totals. In R: `mirt::itemfit(fit, "S_X2")`.
    """
    codes, grid, rows = two_pl.study.codes, two_pl.problem.grid, []
    if not sat_whole(codes):
        tables = _by_ability(two_pl, 2 * LEAST_EXPECTED, MOST_BANDS)
        return _flag([_pearson(*table) for table in tables], two_pl)
    marks = codes == CORRECT
    if (blank := codes == MISSING).any():
        rng = np.random.default_rng(two_pl.study.settings.resampling.seed)
        theta = two_pl.plausible_abilities(rng)
        marks |= blank & (key_chances(two_pl, theta) >= rng.random(codes.shape))
    total, counted = marks.sum(axis=1), ~blank.T & _originals(two_pl)
    chances = two_pl.curves.probabilities(grid.theta[0])[:, CORRECT]
    expected = _by_total(chances, np.exp(grid.log_prior[0]))
    for right, sets, chance in zip(marks.T, counted, expected, strict=True):
        counts = tabulate((len(chances) + 1, 2), total, ~right, weights=sets)
        rows.append(_pearson(counts[1:-1], chance, least=1, fitted=2))
    return _flag(rows, two_pl)


def distractor_fit(nested: Fit) -> pd.DataFrame:
    """The same test among wrong answers: at each ability, are they shared out as fitted?

    Ability is judged from right and wrong alone, which holds whichever items a student was given.
    Distractors with fewer than 20 choosers are pooled. A two-stage fit lets each class and wave
    have its own favourites, and so does this test. Like the fit, it leaves out random rows, each
    by lot with its probability of being one.
    """
    study, curves, rows = nested.study, nested.curves, []
    sittings = nested.adjustments.sittings * (nested.estimation == "two-stage")
    earnest = _originals(nested) & (np.random.default_rng(0).random(len(study)) >= nested.random)
    theta, se = curves.abilities(study.codes, nested.nodes, weight=0).to_numpy().T[:2]
    levels = ((theta - theta.min()) // ABILITY_STEP).astype(int)
    for index, codes in enumerate(study.codes.T):
        wrong, width = earnest & (codes > CORRECT), len(study.items[index].distractors)
        chosen, level = codes[wrong] - 1, levels[wrong]
        sizes = np.bincount(level).clip(1)
        mean = np.bincount(level, theta[wrong]) / sizes
        square = np.bincount(level, theta[wrong] ** 2 + se[wrong] ** 2) / sizes
        # True abilities scatter about a level's mean. One SD to each side stands for them all.
        around = mean + np.outer([-1, 1], np.sqrt(square - mean**2))
        slopes, intercepts = curves.slopes[index, 1:], curves.intercepts[index, 1:]
        logits = np.nan_to_num(around[..., None] * slopes + intercepts, nan=-np.inf)
        chance = softmax(logits, axis=2).mean(axis=0)[:, :width]
        counts = tabulate((sittings.max() + 1, *chance.shape), sittings[wrong], level, chosen)
        observed = counts.sum(axis=0)
        if sittings.any():
            chance = _within_sittings(chance, counts)
        common = observed.sum(axis=0) >= WELL_CHOSEN
        columns = np.eye(width)[:, common]
        if observed[:, ~common].sum() >= WELL_CHOSEN:
            columns = np.column_stack([columns, ~common])
        rows.append(_pearson(observed @ columns, chance @ columns))
    return _flag(rows, nested)


def _within_sittings(chance: NDArray, counts: NDArray) -> NDArray[np.float64]:
    """The expected counts [level, distractor], once each sitting's chances have been raked to the
    margins of its observed `counts` [sitting, level, distractor].
    """
    sizes, chosen = counts.sum(axis=2), counts.sum(axis=1)
    favour = np.ones(chosen.shape)
    for _ in range(RAKING_ROUNDS):
        scale = sizes / (favour @ chance.T + TINY)
        favour = chosen / (scale @ chance + TINY)
    return chance * (scale.T @ favour)


def _originals(fit: Fit) -> NDArray[np.bool_]:
    """The first of each set of copied rows, since repeats would make chance look like misfit."""
    return ~(pd.Index(fit.adjustments.copies).duplicated() & fit.adjustments.weighted)


def _by_ability(two_pl: Fit, least: int, most: float) -> Iterator[NDArray]:
    """For each item, the counts [(observed, expected), band of ability, (right, wrong)].

    Where the test is not `sat_whole`, each ability is a seeded draw from its posterior. Answers
    follow the curves against such draws exactly, even if earlier answers chose the items.
    """
    study, curves, theta = two_pl.study, two_pl.curves, two_pl.abilities["theta"].to_numpy()
    if not sat_whole(study.codes):
        below = curves.posteriors(study.codes, NODES, LOG_PRIOR).cumsum(axis=1)[:, :-1]
        lots = np.random.default_rng(study.settings.resampling.seed).random((len(study), 1))
        theta = NODES[(below < lots).sum(axis=1)]
    theta = theta[first := _originals(two_pl)]
    for index, codes in enumerate(study.codes[first].T):
        ability, right = theta[codes != MISSING], codes[codes != MISSING] == CORRECT
        bands = ability_bands(ability, least, most)
        chance = key_chance(ability, curves.slopes[index, 0], curves.intercepts[index, 0])
        rights = np.array([np.bincount(bands, right), np.bincount(bands, chance)])
        yield np.dstack([rights, np.bincount(bands) - rights])


def _by_total(chances: NDArray, prior: NDArray) -> Iterator[NDArray[np.float64]]:
    """For each item of chances [item, node], the probabilities [total, (right, wrong)], without
    the totals of none and all.

    A sum's Fourier transform is the product of its terms', so one item can be divided out. The
    length is odd, which keeps every factor from zero.
    """
    length = (len(chances) + 1) | 1
    outcomes = np.stack([1 - chances, chances], axis=-1)  # [item, node, mark]
    whole = prior[:, None] * math.prod(np.fft.rfft(item, length) for item in outcomes)
    for item in outcomes:
        rest = whole / np.fft.rfft(item, length)
        wrong, right = np.fft.irfft(item.T @ rest, length).clip(1e-18)
        # A right answer at a score of s on the rest, and a wrong one at s + 1, have one total.
        yield np.column_stack([right[: len(chances) - 1], wrong[1 : len(chances)]])


def _pearson(
    observed: NDArray, chance: NDArray, least: float = LEAST_EXPECTED, fitted: int = 1
) -> tuple[float, float, float]:
    """Chi-square, degrees of freedom and RMSD for rows of counts, with sparse rows merged.

    So many parameters of each curve count as `fitted` to these rows. Against rough abilities that
    is only the intercept: the slope was fitted to more than the rows show, and may not suit them.
    """
    expected = chance * (observed.sum(axis=1) / (chance.sum(axis=1) + TINY))[:, None]
    columns = observed.shape[1]
    if columns < 2 or len(rows := _merged(np.stack([observed, expected], axis=1), least)) <= 2:
        return np.nan, np.nan, np.nan
    observed, expected = np.swapaxes(rows, 0, 1)
    sizes, free = observed.sum(axis=1, keepdims=True), len(rows) - fitted
    squared = (observed - expected) ** 2
    by_chance = expected * (1 - expected / sizes) * free / len(rows)
    worst = ((squared - by_chance) / sizes).sum(axis=0).max(initial=0) / sizes.sum()
    return (squared / expected).sum(), free * (columns - 1), np.sqrt(worst)


def _flag(rows: list[tuple[float, float, float]], fit: Fit) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["statistic", "df", "rmsd"])
    table.insert(0, "item", fit.study.item_names)
    p = chi2_tail(table["statistic"], table["df"])
    adjusted = adjust(p, families=2)  # each item is tested twice
    flagged = (adjusted < ALPHA) & (table["rmsd"] >= NOTABLE_RMSD)
    return table.assign(p=p, p_adjusted=adjusted, tested=~np.isnan(p), flagged=flagged)


def _merged(table: NDArray, least: float) -> list[NDArray]:
    """The rows [(observed, expected), column] of a table, once each that expects a count under
    `least` has joined a neighbour.

    A lone respondent joins the row above in score, and any other sparse row its smaller neighbour.
    """
    rows: list[NDArray] = []
    lone, at = False, 0
    for row in filter(np.any, table):
        rows.append(rows.pop() + row if lone else row)
        lone = not lone and row[0].sum() == 1
    while at < len(rows) and len(rows) > 1:
        if rows[at][1].min() >= least:
            at += 1
            continue
        if at == len(rows) - 1 or (at and rows[at + 1][0].sum() >= rows[at - 1][0].sum()):
            at -= 1
        rows[at] += rows.pop(at + 1)
    return rows
