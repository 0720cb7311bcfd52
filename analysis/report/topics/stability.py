"""Whether the ranking holds in parts of the data, and under other models."""

import pandas as pd

from analysis.comparison.stability import stability as recheck
from analysis.quality.dichotomous import fit_3pl
from analysis.report.findings import Findings, Work, finding
from analysis.report.table import Table

CHECKS = {
    "wave": "Between waves: {}",
    "group": "Between groups: {}",
    "estimation": "With {} estimation",
    "3pl": "With guessing (3PL)",
    "cluster": "Ability without {}",
}
MOST_NAMED = 8


@finding
def stabilities(work: Work) -> pd.DataFrame:
    return recheck(work.ranking, fit_3pl(work.two_pl).items, work.running)


def with_outcome(found: Findings, outcome: str) -> list[str]:
    items = set(found.stabilities.loc[found.stabilities["outcome"] == outcome, "item"])
    return [item.name for item in found.items if item.name in items]


def stability(found: Findings) -> Table:
    def named(items: pd.Series) -> str:
        return found.names.items(items) if 0 < len(items) <= MOST_NAMED else f"{len(items)} items"

    rows = [
        (
            CHECKS[check].format(part),
            f"{items['same_order'].sum():,} of {items['pairs'].sum():,}",
            *((items["outcome"] == outcome).sum() for outcome in ("holds", "unclear")),
            *(
                named(items.loc[turned, "item"]) if turned.any() else "none"
                for turned in (items["outcome"] == "differs", items["outcome"] == "reversed")
            ),
        )
        for (check, part), items in found.stabilities.groupby(["check", "part"], sort=False)
    ]
    columns: dict = {
        "check": "Check",
        "kept": "Pairs still in order",
        "holds": ("Items that hold", "d"),
        "unclear": ("Unclear", "d"),
        "differs": "Differ",
        "reversed": "Reversed",
    }
    return Table(pd.DataFrame(rows, columns=list(columns)), columns)
