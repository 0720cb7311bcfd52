"""The comparison with a published ranking."""

from functools import partial

import pandas as pd

from analysis import plots
from analysis.display.pictures import Pictures
from analysis.display.table import Table
from analysis.ranking.published import PAPER_SPREAD, Agreement
from analysis.results.topics.topic import Topic, required


class PublishedTopic(Topic):
    @property
    def _agreement(self) -> Agreement:
        return required(self._found.published, "a `published` table")

    def filled(self) -> int:
        """How many options the published table lacks a value for, which a stand-in made up."""
        return int(self._agreement.options["filled"].sum())

    def agreement(self) -> Table:
        """How often three ways of computing g give the published symbols."""
        figures = self._agreement.figures()
        rows = [
            ("The spread of the refits alone", figures["plain"], figures["plain_g_ratio"]),
            ("With the reference spread, as in this report", figures["ours"], figures["g_ratio"]),
            (f"No data: the published slope gap over {PAPER_SPREAD}", figures["no_data"], None),
        ]
        columns = {
            "source": "g computed from",
            "matched": ("Published symbols matched", ".0%"),
            "ratio": ("Median g over published g", ".2f"),
        }
        return self._table(pd.DataFrame(rows, columns=list(columns)), columns)

    def published_slopes(self) -> Pictures:
        """This study's slopes and percentages against the published ones."""
        alt = "This report's slopes and percentages against the published ones."
        draw = partial(plots.published_slopes, self._agreement.options.query("not filled"))
        return self._pictures("published-slopes", alt, [draw])
