"""Do the fitted curves match the answers? For the key, and for the distractors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.inference import ALPHA, adjust, chi2_tail
from analysis.core.totals import ability_bands
from analysis.models import Fit
from analysis.models.curves import key_chance
from analysis.models.estimate import WELL_CHOSEN
from analysis.study.data import CORRECT, MISSING

GROUP_SIZE = 100
NOTABLE_RMSD = 0.04
LEAST_EXPECTED = 5
RAKING_ROUNDS = 8


def grouped_chi_square(two_pl: Fit) -> pd.DataFrame:
    """Chi-square over G ability groups of 100 or more, on G - 2 degrees of freedom, and its `v`.

    V is sqrt(chi2 / (df N)). The test treats estimated abilities as true, so with many respondents
    it rejects sound items; `s_x2` does not.
    """
    theta, curves, rows = two_pl.abilities["theta"].to_numpy(), two_pl.curves, []
    for index, codes in enumerate(two_pl.study.codes.T):
        ability, right = theta[codes != MISSING], codes[codes != MISSING] == CORRECT
        groups = ability_bands(ability, GROUP_SIZE)
        sizes = np.bincount(groups)
        chance = key_chance(ability, curves.slopes[index, 0], curves.intercepts[index, 0])
        expected = np.bincount(groups, chance)
        chi2 = (
            (np.bincount(groups, right) - expected) ** 2 / (expected * (1 - expected / sizes))
        ).sum()
        df = len(sizes) - 2
        rows.append(
            (chi2, df, chi2_tail(chi2, df), np.sqrt(chi2 / (df * len(ability))))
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
    for codes, rest, joint in _with_rest_scores(two_pl):
        # A right answer at rest score s and a wrong one at s + 1 have the same total.
        right, wrong = (
            np.bincount(rest[sets], minlength=len(joint))
            for sets in (codes == CORRECT, (codes != CORRECT) & (codes != MISSING))
        )
        chance = np.column_stack([joint[:-1, CORRECT], joint[1:, 1]])
        rows.append(_pearson(np.column_stack([right[:-1], wrong[1:]]), chance, least=1))
    return _flag(rows, two_pl)


def distractor_fit(nested: Fit) -> pd.DataFrame:
    """The same test among wrong answers: at each total score, are they shared out as fitted?

    Distractors with fewer than 20 choosers are pooled. A two-stage fit lets each class and wave
    have its own favourites, and so does this test. Like the fit, it leaves out random rows, each
    by lot with its probability of being one.
    """
    sittings, rows = nested.adjustments.sittings * (nested.estimation == "two-stage"), []
    earnest = np.random.default_rng(0).random(len(sittings)) >= nested.random
    for codes, rest, joint in _with_rest_scores(nested):
        wrong, width = earnest & (codes > CORRECT), joint.shape[1] - 2
        chosen, rest, chance = codes[wrong] - 1, rest[wrong], joint[:, 2:]
        observed = np.bincount(rest * width + chosen, minlength=chance.size).reshape(chance.shape)
        if sittings.any() and wrong.any():
            chance = _within_sittings(chance, rest, chosen, sittings[wrong])
        common = observed.sum(axis=0) >= WELL_CHOSEN
        columns = np.eye(width)[:, common]
        if observed[:, ~common].sum() >= WELL_CHOSEN:
            columns = np.column_stack([columns, ~common])
        rows.append(_pearson(observed @ columns, chance @ columns, LEAST_EXPECTED))
    return _flag(rows, nested)


def _within_sittings(chance: NDArray, rest: NDArray, chosen: NDArray, sittings: NDArray) -> NDArray:
    """Expected counts [rest score, distractor], scaled to each sitting's own totals in turn."""
    cells, sizes = np.unique(sittings * len(chance) + rest, return_counts=True)
    sitting, score = np.divmod(cells, len(chance))
    starts, place = np.unique(sitting, return_index=True, return_inverse=True)[1:]
    totals = np.zeros((sitting.max() + 1, chance.shape[1]))
    np.add.at(totals, (sittings, chosen), 1)
    expected, totals = chance[score], totals[sitting[starts]]
    for _ in range(RAKING_ROUNDS):
        expected *= (sizes / expected.sum(axis=1))[:, None]
        expected *= (totals / np.maximum(np.add.reduceat(expected, starts), 1e-300))[place]
    return np.column_stack([np.bincount(score, column, len(chance)) for column in expected.T])


def _with_rest_scores(fit: Fit) -> Iterator[tuple[NDArray, NDArray, NDArray]]:
    """For each item: its answers, the scores on the other items, and the model's probabilities
    [such score, (right, wrong, each distractor)].
    """
    codes, grid = fit.study.codes, fit.problem.grid
    right = codes == CORRECT
    if (blank := codes == MISSING).any():
        rng = np.random.default_rng(fit.study.settings.resampling.seed)
        right |= blank & (
            fit.curves.draw(fit.plausible_abilities(rng), rng.random(codes.shape)) == CORRECT
        )
    total, chance = right.sum(axis=1), fit.curves.probabilities(grid.theta[0])
    chance = np.insert(chance, 1, 1 - chance[:, CORRECT], axis=1)
    joints = _by_rest_score(chance, np.exp(grid.log_prior[0]))
    for column, marks, joint in zip(codes.T, right.T, joints, strict=True):
        yield column, total - marks, joint


def _by_rest_score(chance: NDArray, prior: NDArray) -> Iterator[NDArray[np.float64]]:
    """For each item of chance [item, option, node], P(score on the other items, option).

    A sum's Fourier transform is the product of its terms', so one item can be divided out. The
    length is odd, which keeps every factor from zero.
    """
    length, likely = (len(chance) + 1) | 1, prior > 1e-12
    roots = np.exp(-2j * np.pi * np.arange(length // 2 + 1) / length)[:, None] - 1
    chance = chance[..., likely]
    whole = np.tile(prior[likely], (len(roots), 1)).astype(complex)
    for options in chance:
        whole *= 1 + roots * options[CORRECT]
    for options in chance:
        rest = whole / (1 + roots * options[CORRECT])
        yield np.maximum(np.fft.irfft(rest @ options.T, length, axis=0)[: len(chance)], 1e-18)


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
    table["p"] = chi2_tail(table["statistic"], table["df"])
    table["p_adjusted"] = adjust(table["p"])
    table["tested"] = table["p"].notna()
    return table.assign(flagged=(table["p_adjusted"] < ALPHA) & (table["rmsd"] >= NOTABLE_RMSD))


def _merge_sparse_rows(expected: NDArray, least: float) -> list[int]:
    """Where merged rows start, once each row with a cell under `least` has joined a neighbour.

    A lone respondent joins the row above in score, and any other sparse row its smaller neighbour.
    """
    starts: list[int] = []
    sizes = expected.sum(axis=1)
    lone = False
    for row in np.flatnonzero(sizes > 0).tolist():
        starts += [row] * (not lone)
        lone = not lone and round(sizes[row]) == 1
    rows, at = np.add.reduceat(expected, starts).tolist() if starts else [], 0
    while at < len(rows) and len(rows) > 1:
        if min(rows[at]) >= least:
            at += 1
            continue
        if at == len(rows) - 1 or (at and round(sum(rows[at + 1])) >= round(sum(rows[at - 1]))):
            at -= 1
        rows[at] = [mine + other for mine, other in zip(rows[at], rows.pop(at + 1), strict=True)]
        del starts[at + 1]
    return starts
