"""The picture of the whole ranking."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from analysis.plots import labels
from analysis.plots.whole import overview, pages
from analysis.report.figure import Plot, paged
from analysis.report.findings import Findings


def whole_ranking(found: Findings) -> Iterator[Plot]:
    if len(found.order.ranked()):
        draw = partial(overview, found.order, known=found.items)
        for plot in paged(draw, pages(found.order, found.items)):
            yield replace(plot, halves=True)


def lettered(found: Findings) -> bool:
    """Whether some options are too long to stand for themselves."""
    return any(labels.key_lines(item.options) for item in found.items)
