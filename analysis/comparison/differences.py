"""For every two wrong answers and every two sources: is the gap between them the same?"""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from analysis.comparison.gaps import Slopes, critical_value

COLUMNS = ["item", "higher", "lower", "first", "second", "first_gap", "second_gap"]
COLUMNS += ["change", "low", "high", "verdict", "supported_in"]
SIDES = np.array(["neither", "first", "second", "both"])
VERDICTS = ["reversed", "differs", "undecided", "same"]  # an item takes the first that it has


def differences(
    slopes: dict[str, dict[str, Slopes]], link_errors: pd.Series, margin: float
) -> list[tuple]:
    """`slopes[item][source]` are on the common scale. `change` is the second gap less the first.

    The intervals hold for all of an item's pairs in all pairs of sources at once. A gap `differs`
    where the interval leaves out zero, and is `reversed` where, besides, each source supports its
    own order. It is the `same` where the interval lies within the margin.
    """
    rows: list[tuple] = []
    for item, found in slopes.items():
        for (first, one), (second, other) in combinations(found.items(), 2):
            labels, (gaps, variances) = one.beside(other)
            from_link = gaps.mean(axis=0) ** 2 * (
                link_errors[first] ** 2 + link_errors[second] ** 2
            )
            change, se = gaps[1] - gaps[0], np.sqrt(variances.sum(axis=0) + from_link)
            reach = critical_value(len(labels), comb(len(found), 2)) * se
            supported = np.abs(gaps) > critical_value(len(labels)) * np.sqrt(variances)
            differs = np.abs(change) > reach
            verdicts = np.select(
                [
                    differs & supported.all(axis=0) & (gaps[1] < 0),
                    differs,
                    np.abs(change) + reach <= margin,
                ],
                ["reversed", "differs", "same"],
                "undecided",
            )
            sides = SIDES[supported[0] + 2 * supported[1]]
            figures = zip(
                *gaps, change, change - reach, change + reach, verdicts, sides, strict=True
            )
            rows += [
                (item, *pair, first, second, *values)
                for pair, values in zip(combinations(labels, 2), figures, strict=True)
            ]
    return rows


def against_published(
    slopes: dict[str, dict[str, Slopes]], name: str, published: pd.DataFrame
) -> list[tuple]:
    """A published table has no errors, so only the order of its wrong answers is tested.

    Where it sets one option above another by more than "=", a source that supports that order
    makes it the `same`, and one that supports the opposite makes it `reversed`.
    """
    rows = []
    for item, table in published.groupby("item", sort=False):
        tier = dict(
            zip(table["option"], (table["relation_to_previous"] != "=").cumsum(), strict=True)
        )
        for source, own in slopes.get(item, {}).items():
            labels = [label for label in tier if label in own.labels]
            gaps, variances = own.gaps(labels)
            supported = np.abs(gaps) > critical_value(len(labels)) * np.sqrt(variances)
            for pair, gap, clear in zip(combinations(labels, 2), gaps, supported, strict=True):
                side = SIDES[(tier[pair[0]] != tier[pair[1]]) + 2 * clear]
                verdict = ("same" if gap > 0 else "reversed") if side == "both" else "undecided"
                rows.append((item, *pair, name, source, np.nan, gap, *[np.nan] * 3, verdict, side))
    return rows
