"""Changes from the first wave to the last."""

from functools import partial

import pandas as pd

from analysis import plots
from analysis.display.pictures import Pictures
from analysis.display.table import Table
from analysis.plots import canvas
from analysis.plots.learning import grid
from analysis.ranking.order import quoted
from analysis.results.topics.topic import Topic


class LearningTopic(Topic):
    def symmetry(self) -> Table:
        changes = self._found.transitions
        pairs = changes.pairs.query("moves != 0")
        flows = [
            "{}\u00a0→\u00a0{}\u00a0({}:{})".format(
                *map(quoted, (row.lower, row.higher)[:: row.moves]),
                *(row.up, row.down)[:: row.moves],
            )
            for row in pairs.itertuples()
        ]
        joined = pd.Series(flows, pairs["item"], object).groupby(level=0).agg(", ".join)
        frame = changes.symmetry.assign(flows=changes.symmetry["item"].map(joined).fillna("none"))
        frame["test"] = frame["exact"].map({True: "exact", False: "χ²"})
        columns: dict = {
            "item": "Item",
            "chi2": ("χ²", ".1f"),
            "df": ("df", "d"),
            "test": "Test",
            "p_adjusted": ("Adj. p", "p"),
            "flows": "One-way moves (that way : the other way)",
        }
        return self._table(frame, columns)

    def outcomes(self) -> Table:
        options = self._found.transitions.options.dropna(subset="correct_after")
        shown = [
            f"{quoted(row.option)}: {row.correct_after:.0%} ({row.low:.0%} to {row.high:.0%})"
            for row in options.itertuples()
        ]
        frame = (
            options.assign(chances=shown)
            .groupby("item", sort=False)["chances"]
            .agg("; ".join)
            .reset_index()
        )
        return self._table(
            frame,
            {"item": "Item", "chances": "First answer: share right the second time (95% interval)"},
        )

    def three_rankings(self) -> Table:
        changes, rows = self._found.transitions, []
        for item, options in changes.options.query("rank > 0").groupby("item", sort=False):
            orders = [options["option"]] + [
                options.dropna(subset=by).sort_values(by, ascending=False, kind="stable")["option"]
                for by in ("net_inflow", "correct_after")
            ]
            pairs = changes.pairs[changes.pairs["item"] == item]
            clashes = pairs.query("agreement == 'clash'")
            named = ", ".join(
                f"{quoted(row.higher)} and {quoted(row.lower)}" for row in clashes.itertuples()
            )
            rows.append(
                (
                    item,
                    *(", ".join(map(quoted, order)) or None for order in orders),
                    (pairs["agreement"] == "agree").sum(),
                    named or "none",
                )
            )
        columns: dict = {
            "item": "Item",
            "slopes": "By slope",
            "moves": "By net moves",
            "outcomes": "By later success",
            "agree": ("Pairs agreed", "d"),
            "clash": "Clashes",
        }
        return self._table(pd.DataFrame(rows, columns=list(columns)), columns)

    def transition_grids(self) -> Pictures:
        alt = "Grids of students' moves between options."
        return self._pictures(
            "transition-grids",
            alt,
            [
                partial(
                    plots.transition_grids, self._found.transitions, page, test=self._found.items
                )
                for page in canvas.pages(
                    list(self._found.transitions.counts), *grid(self._found.transitions)
                )
            ],
        )
