"""Tests on each item's table of answers before and after: do as many students move each way?

The tables that are `tested` are exact, and those that are `shown` may be rounded. A statistic with
all its digits could give the exact counts back, so only rounded ones leave here.
"""

from itertools import combinations

import numpy as np
import pandas as pd
import scipy  # its submodules load when first used, which a cached run never does
from numpy.typing import NDArray
from scipy.special import bdtr

from analysis.core.inference import ALPHA, adjust, chi2_tail
from analysis.models.calibration import CalibratedItem

FEWEST_STARTING = 10  # students with each of two first answers, to compare how they ended
WAYS = ["slopes", "moves", "outcomes"]

Tables = dict[str, pd.DataFrame]


def bowker(table: NDArray, digits: int = 12) -> tuple[float, int, float]:
    """The McNemar-Bowker statistic, its degrees of freedom and p, as in R's `mcnemar.test`.

    Unlike there or in statsmodels, two options that nobody moved between add no degree of freedom.
    """
    moves, excess = np.triu(table + table.T, 1), table - table.T
    statistic, freedom = (
        (excess**2 / moves.clip(1))[moves > 0].sum().round(digits),
        (moves > 0).sum(),
    )
    return statistic, freedom, float(chi2_tail(statistic, max(freedom, 1)))


def symmetry_tests(tested: Tables) -> pd.DataFrame:
    rows = [(i, t.to_numpy().sum(), *bowker(t.to_numpy(), 1)) for i, t in tested.items()]
    tests = pd.DataFrame(rows, columns=["item", "students", "chi2", "df", "p"])
    return tests.assign(p_adjusted=adjust(tests["p"]))


def ordered_pairs(items: list[CalibratedItem], tested: Tables, shown: Tables) -> pd.DataFrame:
    """Every two of an item's key and ranked distractors, with exact tests adjusted over the study.

    Each of `slopes`, `moves` and `outcomes` is 1 where that way supports `higher` over `lower`,
    -1 where it supports the reverse, and otherwise 0. `moves` is the sign test for one-way traffic,
    which a mere change in an option's popularity also gives. `outcomes` is Fisher's test of which
    first answer more often ends correct.
    """
    rows, tests = [], []
    for item in items:
        labels, table = shown[item.item].index, shown[item.item].to_numpy()
        beats = {wrong.option: wrong.better_than for wrong in item.distractors if wrong.rank}
        for high, low in combinations(range(len(beats) + 1), 2):
            higher, lower, moved = labels[high], labels[low], table[[low, high], [high, low]]
            rows.append(
                (item.item, higher, lower, not high, *moved, int(lower in beats.get(higher, [])))
            )
            tests.append(_test_pair(np.asarray(tested.get(item.item, 0 * table)), high, low))
    pairs = pd.DataFrame(
        rows, columns=["item", "higher", "lower", "to_key", "up", "down", "slopes"]
    )
    for way, (lead, p) in zip(
        WAYS[1:], np.reshape(tests, (-1, 2, 2)).transpose(1, 2, 0), strict=True
    ):
        # Moves to the key have tiny p-values. Adjusted together, they would let weak ones pass.
        clear = pd.Series(p).groupby(pairs["to_key"]).transform(adjust) < ALPHA
        pairs[way] = (np.sign(lead) * clear).astype(int)
    votes = pairs[WAYS]
    clash = (votes > 0).any(axis=1) & (votes < 0).any(axis=1)
    pairs["agreement"] = np.select(
        [clash, (votes != 0).sum(axis=1) >= 2], ["clash", "agree"], "open"
    )
    return pairs


def _test_pair(table: NDArray, high: int, low: int) -> list[tuple[float, float]]:
    """For the moves and for the outcomes: a number whose sign says which option leads, and p.

    The sign test is SciPy's `binomtest`, by the distribution function since that is far quicker.
    """
    up, down = table[low, high], table[high, low]
    moves = up - down, min(2 * bdtr(min(up, down), up + down, 0.5), 1) if up + down else np.nan
    right, started = table[[high, low], 0], table[[high, low]].sum(axis=1)
    if not high or started.min() < FEWEST_STARTING:
        return [moves, (0, np.nan)]
    lead = np.subtract(*right / started)
    return [moves, (lead, scipy.stats.fisher_exact([right, started - right]).pvalue)]
