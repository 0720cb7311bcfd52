"""The comparison with a published ranking."""

from functools import partial

import pandas as pd

from analysis import plots
from analysis.display.pictures import Pictures
from analysis.display.table import Table
from analysis.ranking.published import (
    PAPER_SPREAD,
)
from analysis.results.topics.topic import Topic


class PublishedTopic(Topic):
    def agreement(self) -> Table:
        figures = self._found.published.figures()
        rows = [
            ("The spread of the refits alone", figures["plain"], figures["plain_g_ratio"]),
            ("With the reference spread, as in this report", figures["ours"], figures["g_ratio"]),
            (f"No data: the published slope gap over {PAPER_SPREAD}", figures["no_data"], None),
        ]
        columns: dict = {
            "source": "g computed from",
            "matched": ("Published symbols matched", ".0%"),
            "ratio": ("Median g over published g", ".2f"),
        }
        return self._table(pd.DataFrame(rows, columns=list(columns)), columns)

    def published_slopes(self) -> Pictures:
        alt = "This report's slopes and percentages against the published ones, with the line of equality."
        return self._pictures(
            "published-slopes",
            alt,
            [partial(plots.published_slopes, self._found.published.options.query("not filled"))],
        )
