"""Whether the ranking holds in parts of the data, and under other models."""

import pandas as pd

from analysis.display.table import Table
from analysis.results.topics.topic import Topic

CHECKS = {
    "wave": "Between waves: {}",
    "group": "Between groups: {}",
    "estimation": "With {} estimation",
    "3pl": "With guessing (3PL)",
    "cluster": "Ability without {}",
}
MOST_NAMED = 8


class StabilityTopic(Topic):
    def with_outcome(self, outcome: str) -> list[str]:
        items = set(
            self._found.stabilities.loc[self._found.stabilities["outcome"] == outcome, "item"]
        )
        return [item.name for item in self._found.items if item.name in items]

    def stability(self) -> Table:
        def named(items: pd.Series) -> str:
            return (
                self._found.names.items(items)
                if 0 < len(items) <= MOST_NAMED
                else f"{len(items)} items"
            )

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
            for (check, part), items in self._found.stabilities.groupby(
                ["check", "part"], sort=False
            )
        ]
        columns: dict = {
            "check": "Check",
            "kept": "Pairs still in order",
            "holds": ("Items that hold", "d"),
            "unclear": ("Unclear", "d"),
            "differs": "Differ",
            "reversed": "Reversed",
        }
        return self._table(pd.DataFrame(rows, columns=list(columns)), columns)
