"""The comparison with other data sets, or between the parts of the study."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

from analysis import plots
from analysis.display.table import Table
from analysis.ranking.order import supported_wording
from analysis.results.topics.topic import Pages, Topic, figure, required

if TYPE_CHECKING:
    from analysis.comparison.compare import Comparison


class ComparisonTopic(Topic):
    @property
    def _compared(self) -> "Comparison":
        return required(self._found.compared, "`compare` or `compare_by`")

    def changed(self, verdict: str) -> list[str]:
        """The items with this verdict, such as "reversed"."""
        table = self._compared.table()
        return list(table.loc[table["verdict"] == verdict, "item"])

    def counts(self) -> Counter:
        """How many comparisons have each verdict, how many of them are `published`, and so have no
        error, and how many pairs the sources support when `pooled`.
        """
        pairs = self._compared.pairs
        return Counter(
            pairs["verdict"],
            published=sum(pairs["change"].isna()),
            pooled=sum(self._compared.pooled["verdict"] == "better"),
        )

    def linked_scales(self) -> Table:
        """Each source's size and ability, on the scale of all their students together."""
        columns = {
            "source": "Source",
            "respondents": "Response sets",
            "mean": ("Mean ability", "+.2f"),
            "sd": "Standard deviation",
        }
        return self._table(self._compared.sources, columns)

    def changed_pairs(self) -> Table:
        """The largest change in each item that has one."""
        pairs = self._compared.pairs.query("verdict in ['reversed', 'differs']")
        largest = pairs.assign(size=pairs["change"].abs()).sort_values(
            ["verdict", "size"], ascending=False
        )
        columns = {
            "item": "Item",
            "higher": "Option",
            "lower": "Against",
            "first": "In",
            "first_gap": "Gap",
            "second": "And in",
            "second_gap": "Gap",
            "verdict": "Verdict",
        }
        return self._table(largest.drop_duplicates("item").sort_index(), columns)

    def pooled_ranking(self) -> Table:
        """What the sources support together."""
        rows = [
            (item, supported_wording(pairs), *pairs[["tau", "i2"]].iloc[0])
            for item, pairs in self._compared.pooled.groupby("item", sort=False)
        ]
        columns = {
            "item": "Item",
            "supported": "What the sources together support",
            "tau": "τ",
            "i2": ("I²", ".0%"),
        }
        return self._listing(rows, columns)

    def unmatched(self) -> Table:
        """The items and options that the sources do not share."""
        mismatches = self._compared.mismatches
        what = (mismatches["item"] + " " + mismatches["option"]).str.strip()
        listed = mismatches.assign(what=what).groupby(["source", "problem"], sort=False)["what"]
        columns = {"source": "Source", "problem": "Mismatch", "what": "Items and options"}
        return self._table(listed.agg(", ".join).reset_index(), columns)

    @figure("The gap between every two wrong answers in one source, against that in another.")
    def source_gaps(self) -> Pages:
        """The gap between every two wrong answers in one source, against that in another."""
        return [partial(plots.source_gaps, self._compared)]
