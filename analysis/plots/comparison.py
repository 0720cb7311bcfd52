"""One source's gaps against another's, and what more students would settle."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from analysis.plots import canvas, labels
from analysis.plots.canvas import ACCENT, BLUE, GREY, Ax, styled

MARKS = {  # shapes too, for print
    "undecided": ("#AAAAAA", "o"),
    "same": (BLUE, "o"),
    "differs": ("#E69F00", "s"),
    "reversed": (ACCENT, "X"),
}
MOST_NAMED = 8


@styled
def source_gaps(comparison: Any, *, ax: Ax = None) -> Figure:
    """The whole test: a point for every two wrong answers, and a panel for each later source.

    `comparison` is what `compare` returns. A point's place is the gap between the two slopes in the
    first source and in the other. Against a published table it is the pair's distance in the
    published order.

    >>> from analysis import compare, simulate
    >>> found = compare(simulate(600, 6, groups=2), by="group", progress=False)
    >>> source_gaps(found).axes[0].get_title("left")
    'group 2'
    """
    first, *others = comparison.options["source"].unique()
    published = bool(comparison.pairs["first_gap"].isna().any())
    columns = min(len(others), 3) if len(others) != 4 else 2
    titles = (
        f"Gap between two wrong answers in {labels.shorten(first, 40)}",
        "Gap in the other source" + " (or places apart in its order)" * published,
    )
    figure, panels = canvas.panels(len(others), columns, min(5.4 / columns, 3.2), titles, ax)
    ranks = comparison.options.set_index(["source", "item", "option"])["rank"].to_dict()
    for axes, other in zip(panels, others, strict=True):
        pairs = comparison.pairs
        pairs = pairs[pairs["first"].isin([first, other]) & pairs["second"].isin([first, other])]
        x, y = pairs["first_gap"].to_numpy(float), pairs["second_gap"].to_numpy(float)
        by_order = np.isnan(x).any()
        if by_order:
            rows = zip(pairs["item"], pairs["higher"], pairs["lower"], strict=True)
            x, y = y, np.array([ranks[other, i, b] - ranks[other, i, a] for i, a, b in rows])
        else:
            axes.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
        (axes.axvline if by_order else axes.axhline)(0, color=GREY, linewidth=0.6, linestyle=":")
        for verdict, (colour, marker) in MARKS.items():
            shown = (pairs["verdict"] == verdict).to_numpy()
            axes.plot(x[shown], y[shown], marker, color=colour, markersize=3.2, alpha=0.8)
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
        canvas.title(axes, other)
        changed = pairs.assign(x=x, y=y).query("verdict in ['reversed', 'differs']")
        changed = changed.sort_values("verdict", ascending=False, kind="stable")
        named = changed.drop_duplicates("item").head(MOST_NAMED).itertuples()
        canvas.label_points(axes, [(labels.shorten(r.item, 8), r.x, r.y, ACCENT) for r in named])
    canvas.legend(panels[0], {verdict: colour for verdict, (colour, _) in MARKS.items()})
    return figure


@styled
def sample_sizes(plan: Any, items: str | Sequence[str] = (), *, ax: Ax = None) -> Figure:
    """The share of neighbouring wrong answers told apart against the number of students.

    `plan` is what the function `plan` returns. The thick line is the whole test, with its 80%
    range. Each thin one is an item, and `items` are drawn in colour and named.

    >>> from analysis import plan, simulate
    >>> sample_sizes(plan(simulate(300, 6), progress=False), "Q2").axes[0].get_xscale()
    'log'
    """
    titles = "Students", "Neighbouring wrong answers told apart"
    figure, (axes,) = canvas.panels(1, 1, 3.0, titles, ax)
    shares = plan.shares.pivot(index="students", columns="item", values="share")
    each, whole = shares.drop(columns=""), plan.shares.query("item == ''")
    axes.plot(each, color=GREY, linewidth=0.4, alpha=0.45)
    axes.fill_between(*whole[["students", "low", "high"]].to_numpy().T, color=BLUE, alpha=0.2, lw=0)
    axes.plot(whole["students"], whole["share"], "o-", color=BLUE, linewidth=2.2)
    axes.set(xscale="log", ylim=(0, 1.02))
    axes.set_xticks(shares.index, [f"{size:,}" for size in shares.index])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    for item in labels.chosen(items, each):
        axes.plot(each[item], color=ACCENT, linewidth=1.2)
        end = each.index[-1], each[item].iloc[-1]
        axes.annotate(labels.shorten(item, 8), end, (3, 0), "data", "offset points", size=6.5)
    canvas.title(
        axes, f"From a pilot of {plan.pilot:,}: the whole test (thick) and each item (thin)"
    )
    return figure
