"""The comparison with a published ranking."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from analysis.plots import slopes
from analysis.ranking.published import (
    PAPER_SPREAD,
    Agreement,
    compare_with_published,
    read_published,
)
from analysis.report.figure import Plot
from analysis.report.findings import Findings, Work, finding
from analysis.report.table import Table


@finding
def published(work: Work) -> Agreement | None:
    settings = work.study.settings
    if not (settings.published and work.modelled):
        return None
    table = work.shown(read_published(settings.published))
    return compare_with_published(work.ranking, table, settings.synthetic)


def agreement(found: Findings) -> Table:
    figures = found.published.figures()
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
    return Table(pd.DataFrame(rows, columns=list(columns)), columns)


def published_slopes(found: Findings) -> Iterator[Plot]:
    yield Plot(partial(slopes.published_slopes, found.published.options.query("not filled")))
