"""One source's gaps against another's, and what more students would settle."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from analysis.plots import canvas, labels
from analysis.plots.canvas import ACCENT, BLUE, GREY, Ax, styled

COLOURS = {"undecided": "#AAAAAA", "same": BLUE, "differs": "#E69F00", "reversed": ACCENT}
MARKERS = "oosX"  # a shape for each too, for print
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
    xlabel = f"Gap between two wrong answers in {labels.shorten(first, 40)}"
    ylabel = "Gap in the other source"
    if comparison.pairs["first_gap"].isna().any():
        ylabel += " (or places apart in its order)"
    columns = min(len(others), 3) if len(others) != 4 else 2
    figure, panels = canvas.panels(others, columns, min(5.4 / columns, 3.2), ax, xlabel, ylabel)
    ranks = comparison.options.set_index(["source", "item", "option"])["rank"]
    sources = comparison.pairs[["first", "second"]]
    for axes, other in zip(panels, others, strict=True):
        pairs = comparison.pairs[sources.isin([first, other]).all(axis=1)]
        pairs = pairs.rename(columns={"first_gap": "x", "second_gap": "y"})
        if pairs["x"].isna().any():  # the other source is a published table
            pairs["x"] = pairs["y"]
            pairs["y"] = [
                ranks[other, row.item, row.lower] - ranks[other, row.item, row.higher]
                for row in pairs.itertuples()
            ]
            axes.axvline(0, color=GREY, linewidth=0.6, linestyle=":")
        else:
            axes.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
            axes.axhline(0, color=GREY, linewidth=0.6, linestyle=":")
        for (verdict, colour), marker in zip(COLOURS.items(), MARKERS, strict=True):
            shown = pairs[pairs["verdict"] == verdict]
            axes.plot(shown["x"], shown["y"], marker, color=colour, markersize=3.2, alpha=0.8)
        changed = pairs.query("verdict in ['reversed', 'differs']")
        changed = changed.sort_values("verdict", ascending=False, kind="stable")
        canvas.name_items(axes, changed.drop_duplicates("item").head(MOST_NAMED))
    canvas.legend(panels[0], COLOURS)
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
    title = f"From a pilot of {plan.pilot:,}: the whole test (thick) and each item (thin)"
    ylabel = "Neighbouring wrong answers told apart"
    figure, (axes,) = canvas.panels([title], 1, 3.0, ax, "Students", ylabel)
    each = plan.shares.pivot(index="students", columns="item", values="share")
    whole, limits = each.pop(""), plan.shares.query("item == ''")
    axes.plot(each, color=GREY, linewidth=0.4, alpha=0.45)
    axes.fill_between(each.index, limits["low"], limits["high"], color=BLUE, alpha=0.2, lw=0)
    axes.plot(whole, "o-", color=BLUE, linewidth=2.2)
    axes.set(xscale="log", ylim=(0, 1.02))
    axes.set_xticks(each.index, [f"{size:,}" for size in each.index])
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    for item in labels.chosen(items, each):
        axes.plot(each[item], color=ACCENT, linewidth=1.2)
        end = each.index[-1], each[item].iloc[-1]
        axes.annotate(labels.shorten(item, 8), end, (3, 0), "data", "offset points", size=6.5)
    return figure
