"""The comparison with the other data sets that a study names."""

from functools import partial

import pandas as pd

from analysis import plots
from analysis.comparison.differences import VERDICTS
from analysis.display.pictures import Pictures
from analysis.display.table import Table
from analysis.ranking.order import supported_wording
from analysis.results.topics.topic import Topic

OURS = "this study"


class ComparisonTopic(Topic):
    def changed(self, verdict: str) -> list[str]:
        table = self._found.compared.table()
        return list(table.loc[table["verdict"] == verdict, "item"])

    def linked_scales(self) -> Table:
        columns: dict = {
            "source": "Source",
            "respondents": ("Response sets", ","),
            "items": ("Items in the link", "d"),
            "mean": ("Mean ability", "+.2f"),
            "sd": ("SD", ".2f"),
        }
        sources = self._found.compared.sources
        return self._table(sources if len(sources) > 1 else sources.iloc[:0], columns)

    def rankings_compared(self) -> Table:
        frame = self._found.compared.table().drop(columns="verdict")
        frame.columns = ["item", *(f"order in {name}" for name in frame.columns[1:])]
        orders = {name: f"O{name[1:]}" for name in frame.columns[1:]}
        counts = pd.crosstab(
            self._found.compared.pairs["item"], self._found.compared.pairs["verdict"]
        )
        words = {
            item: ", ".join(f"{row[verdict]} {verdict}" for verdict in VERDICTS if row.get(verdict))
            for item, row in counts.iterrows()
        }
        frame["pairs"] = frame["item"].map(words).fillna("not compared")
        return self._table(frame, {"item": "Item", **orders, "pairs": "Its pairs"})

    def changed_pairs(self) -> Table:
        pairs = self._found.compared.pairs.query("verdict in ['reversed', 'differs']")
        strongest = pairs.assign(size=pairs["change"].abs(), turned=pairs["verdict"] == "reversed")
        strongest = strongest.sort_values(["turned", "size"], ascending=False, kind="stable")
        pairs = pairs.loc[strongest.drop_duplicates("item").index.sort_values()]
        columns: dict = {
            "item": "Item",
            "higher": "Option",
            "lower": "Against",
            "first": "In",
            "first_gap": ("Gap", ".2f"),
            "second": "And in",
            "second_gap": ("Gap", ".2f"),
            "verdict": "Verdict",
        }
        return self._table(pairs, columns)

    def pooled_ranking(self) -> Table:
        rows = [
            (item, supported_wording(pairs), pairs["tau"].iloc[0], pairs["i2"].iloc[0])
            for item, pairs in self._found.compared.pooled.groupby("item", sort=False)
        ]
        columns: dict = {
            "item": "Item",
            "supported": "What the sources together support",
            "tau": ("τ", ".2f"),
            "i2": ("I²", ".0%"),
        }
        return self._table(
            pd.DataFrame(rows, columns=list(columns)), columns, widths=(1, 7, 0.8, 0.8)
        )

    def unmatched(self) -> Table:
        mismatches = self._found.compared.mismatches
        what = (mismatches["item"] + " " + mismatches["option"]).str.strip()
        listed = what.groupby([mismatches["source"], mismatches["problem"]], sort=False).agg(
            ", ".join
        )
        columns: dict = {"source": "Source", "problem": "Mismatch", "what": "Items and options"}
        return self._table(listed.rename("what").reset_index(), columns, widths=(2, 2, 6))

    def source_gaps(self) -> Pictures:
        alt = "The gap between every two wrong answers in one source, against the same gap in another."
        return self._pictures(
            "source-gaps", alt, [partial(plots.source_gaps, self._found.compared)]
        )
