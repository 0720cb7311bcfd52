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
COLUMNS = ["item", "higher", "lower", "to_key", "up", "down"]

Tables = dict[str, NDArray]


def bowker(table: NDArray, digits: int = 12) -> tuple[float, int, float]:
    """The McNemar-Bowker statistic, its degrees of freedom and p, as in R's `mcnemar.test`.

    Unlike there or in statsmodels, two options that nobody moved between add no degree of freedom.
    """
    moves = np.triu(table + table.T, 1)
    terms = (table - table.T)[moves > 0] ** 2 / moves[moves > 0]
    statistic = terms.sum().round(digits)
    return statistic, len(terms), float(chi2_tail(statistic, max(len(terms), 1)))


def symmetry_tests(tested: Tables) -> pd.DataFrame:
    rows = [(item, table.sum(), *bowker(table, 1)) for item, table in tested.items()]
    tests = pd.DataFrame(rows, columns=["item", "students", "chi2", "df", "p"])
    return tests.assign(p_adjusted=adjust(tests["p"]))


def ordered_pairs(
    items: list[CalibratedItem], tested: Tables, shown: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    """Every two of an item's key and ranked distractors, with exact tests adjusted over the study.

    Each of `slopes`, `moves` and `outcomes` is 1 where that way supports `higher` over `lower`,
    -1 where it supports the reverse, and otherwise 0. `moves` is the sign test for one-way traffic,
    which a mere change in an option's popularity also gives. `outcomes` is Fisher's test of which
    first answer more often ends correct.
    """
    rows = []
    for item in items:
        table = shown[item.item]
        beats = {wrong.option: wrong.better_than for wrong in item.distractors if wrong.rank}
        exact = tested.get(item.item, np.zeros(table.shape, int))
        ranked = enumerate(table.index[: len(beats) + 1])
        for (high, higher), (low, lower) in combinations(ranked, 2):
            pair = item.item, higher, lower, not high, table.iat[low, high], table.iat[high, low]
            rows.append((*pair, int(lower in beats.get(higher, [])), *_test_pair(exact, high, low)))
    pairs = pd.DataFrame(rows, columns=[*COLUMNS, *WAYS, "p_moves", "p_outcomes"])
    for way in WAYS[1:]:
        # Moves to the key have tiny p-values. Adjusted together, they would let weak ones pass.
        pairs[way] *= pairs.pop(f"p_{way}").groupby(pairs["to_key"]).transform(adjust) < ALPHA
    supporting, opposing = (pairs[WAYS] > 0).sum(axis=1), (pairs[WAYS] < 0).sum(axis=1)
    cases = [supporting * opposing > 0, supporting + opposing >= 2]
    return pairs.assign(agreement=np.select(cases, ["clash", "agree"], "open"))


def _test_pair(table: NDArray, high: int, low: int) -> tuple[int, int, float, float]:
    """The sign of `high`'s lead in the moves and in the outcomes, and then the p of each.

    The sign test is SciPy's `binomtest`, by the distribution function since that is far quicker.
    """
    up, down = table[low, high], table[high, low]
    of_moves = min(2 * bdtr(min(up, down), up + down, 0.5), 1) if up + down else np.nan
    right, started = table[[high, low], 0], table[[high, low]].sum(axis=1)
    tested = high and started.min() >= FEWEST_STARTING
    of_outcomes = scipy.stats.fisher_exact([right, started - right]).pvalue if tested else np.nan
    lead = right[0] * started[1] - right[1] * started[0]
    return np.sign(up - down), np.sign(lead), of_moves, of_outcomes
