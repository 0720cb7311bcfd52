"""Misconceptions, how common they are, and classes against the rest."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from pandas.api.typing import DataFrameGroupBy

from analysis.errors import InputError
from analysis.plots import canvas, labels
from analysis.plots.canvas import GREY, WIDTH, Ax, Items, styled

MOST_MODULES, MOST_CLASSES, MOST_CLUSTERS, MOST_LEVELS = 12, 30, 5, 5
MOST_ANSWERS, MOST_MEMBERS = 48, 6  # in the network, and of one set in it
# The colours of the waves, of the bands of ability from the lowest, and of the groups.
SHADES: dict[str, Iterable] = {
    "all": labels.PALETTE,
    "ability": colormaps["viridis_r"](np.linspace(0.25, 1, MOST_LEVELS)),
    "group": labels.PALETTE[2:],
}
PHONE_WIDTH = 4.2  # inches; shrunk to a phone's screen, 9-point text is still 11 pixels high


def _side_by_side(
    titles: Sequence[str],
    rows: list[str],
    row_height: float,
    ax: Ax,
    xlabel: str = "",
    key_lines: int = 0,
) -> tuple[Figure, list[Axes]]:
    """Panels that share their named rows."""
    height = row_height * len(rows)
    figure, panels = canvas.panels(titles, len(titles), height, ax, xlabel, key_lines=key_lines)
    if ax is None:
        longest = max(map(len, "\n".join(rows).splitlines()))
        figure.subplots_adjust(left=(0.25 + 0.06 * longest) / WIDTH, wspace=0.14)
    for axes in panels:
        axes.set(ylim=(len(rows) - 0.5, -0.5), yticks=[])
        axes.spines["left"].set_visible(False)
        for row in range(0, len(rows), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="0.955", linewidth=0, zorder=0)
    panels[0].set_yticks(range(len(rows)), rows)
    panels[0].tick_params(left=False)
    return figure, panels


def _intervals(axes: Axes, series: DataFrameGroupBy, colours: Iterable, columns: list[str]) -> None:
    """A dot on a line in each `row`, with the series one under another. The `columns` are the
    estimate and its limits.
    """
    for place, ((name, part), colour) in enumerate(zip(series, cycle(colours))):
        y = part["row"] + 0.75 * ((place + 0.5) / len(series) - 0.5)
        estimate, low, high = part[columns].to_numpy(float).T
        axes.hlines(y, low, high, color=colour, linewidth=0.8)
        # The space keeps a legend from dropping a name that begins with an underscore.
        axes.plot(estimate, y, "o", color=colour, label=f" {labels.shorten(name, 18)}")


@styled
def module_map(result: Any, *, ax: Ax = None) -> Figure:
    """The network of wrong answers: a dot for each, and a line for each link, thicker if stronger.

    `result` comes from `modules`. A filled dot bears the number of its module, and a hollow one
    that of its linked set. The picture has the six most typical answers of each, and 48 in all.

    >>> from analysis import modules, simulate
    >>> figure = module_map(modules(simulate(2000, 12, misconceptions=1)))
    >>> figure.axes[0].texts[0].get_text()
    '1'
    """
    shown = result.answers.groupby("number").head(MOST_MEMBERS)
    shown = shown.drop_duplicates(["item", "option"]).head(MOST_ANSWERS)
    if shown.empty:
        raise InputError("No misconception or link was found, so there is none to plot.")
    if ax is None:
        ax = canvas.Sheet((PHONE_WIDTH, PHONE_WIDTH)).add_axes((0, 0, 1, 1))
    figure, (axes,) = canvas.panels([""], 1, PHONE_WIDTH, ax)
    axes.set(xlim=(-1.7, 1.7), ylim=(-1.7, 1.7), aspect=1)
    axes.set_axis_off()
    # The dots go clockwise round a ring, with a wider step from one set to the next.
    steps = np.cumsum(1 + 0.6 * (shown["number"].diff() != 0))
    places = {}
    for one, angle in zip(shown.itertuples(), 360 * steps / steps.max(), strict=True):
        x, y = places[one.item, one.option] = np.sin(np.radians([angle, 90 - angle]))
        colour = labels.PALETTE[(one.number - 1) % len(labels.PALETTE)]
        ink, paper = ("black", "white") if pd.isna(one.loading) else ("white", colour)
        axes.plot(x, y, "o", markersize=10.5, color=colour, markerfacecolor=paper)
        axes.text(x, y, one.number, size=6.5, color=ink, ha="center", va="center_baseline")
        name = f"{labels.shorten(one.item, 9)} {labels.shorten(one.option, 4)}"
        turn, side = (90 - angle, "left") if angle <= 180 else (270 - angle, "right")
        axes.text(
            1.09 * x,
            1.09 * y,
            name,
            size=7,
            rotation=turn,
            rotation_mode="anchor",
            ha=side,
            va="center",
        )
    for link in result.links.itertuples():
        start = places.get((link.item, link.option))
        end = places.get((link.other_item, link.other_option))
        if start is not None and end is not None:
            curve = Path([start, (start + end) / 4, end], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
            axes.add_patch(PathPatch(curve, fill=False, color=GREY, linewidth=4 * link.correlation))
    return figure


@styled
def prevalence(result: Any, by: Items = None, *, ax: Ax = None) -> Figure:
    """How often each of the first 12 misconceptions is chosen, with 95% intervals.

    `result` comes from `modules`. There is a panel for each of `by`: "all" (by wave), "ability"
    and "group", as far as the study has them. The last two show the last wave.

    >>> from analysis import modules, simulate
    >>> len(prevalence(modules(simulate(2000, 12, misconceptions=1))).axes)
    2
    """
    rows = result.summary[["module", "label", "name"]].head(MOST_MODULES)
    table = result.prevalence.merge(rows.reset_index(names="row"))
    if table.empty:
        raise InputError("There is no misconception or label to plot.")
    last = table["wave"].iloc[-1]
    table = table[(table["by"] == "all") | (table["wave"] == last)]
    known = [kind for kind in SHADES if kind in set(table["by"])]
    kinds = labels.chosen(by, known, "This study's prevalence can be plotted by {known}.")
    whole = "By sitting" if last else "All students"
    titles = [whole if kind == "all" else f"By {kind}" for kind in kinds]
    names = [fill(labels.shorten(name, 54), 30) for name in rows["name"]]
    figure, panels = _side_by_side(titles, names, 0.4, ax, key_lines=MOST_LEVELS)
    for axes, kind in zip(panels, kinds, strict=True):
        label = "% chosen" + f", {labels.shorten(last, 9)}" * bool(last and kind != "all")
        axes.set(xlim=(0, min(table["high"].max() * 1.02, 100)), xlabel=label)
        part = table[table["by"] == kind]
        levels = part["wave" if kind == "all" else "level"]
        if kind == "ability":
            levels = levels.replace({"1": "lowest scores", levels.max(): "highest scores"})
        _intervals(axes, part.groupby(levels, sort=False), SHADES[kind], ["percent", "low", "high"])
        if levels.any():
            axes.legend(
                handles=axes.lines[:MOST_LEVELS],
                loc="upper left",
                bbox_to_anchor=(0, 0),
                bbox_transform=canvas.below(axes),
                borderaxespad=0,
                borderpad=0,
                handlelength=0.5,
                markerscale=1.6,
                labelspacing=0.2,
            )
    return figure


@styled
def class_differences(result: Any, clusters: Items = None, *, ax: Ax = None) -> Figure:
    """Each class's score in the last wave, and its gain, less the rest's, with 95% intervals.

    `result` comes from `compare_classes`. The figure names classes, so it is private.

    There is a panel for each of `clusters`, where "" is the whole test; by default the first five.
    Of more than 30 classes, those are shown whose scores differ most clearly.

    >>> from analysis import compare_classes, simulate
    >>> len(class_differences(compare_classes(simulate(200, 12, classes=4))).axes)
    1
    """
    if result.against != "classes" or result.scores.empty:
        raise InputError("This plot needs classes of ten students or more. Name their column.")
    scores = result.last_scores()
    whole, known = scores.query("cluster == ''"), scores["cluster"].unique()
    surety = (whole["difference"].abs() / whole["margin"]).fillna(0)
    names = whole["class"][surety.rank(method="first", ascending=False) <= MOST_CLASSES]
    clusters = known[:MOST_CLUSTERS] if clusters is None else clusters
    clusters = labels.chosen(clusters, known, "No cluster {name} to plot. There are {known}.")
    score = f"score, {labels.shorten(scores['wave'].iloc[0], 40)}".removesuffix(", ")
    series = {score: scores, "gain": result.gains}
    table = pd.concat(part.assign(series=name) for name, part in series.items() if len(part))
    table = table.merge(pd.DataFrame({"class": names, "row": range(len(names))}))
    titles = [cluster or "Whole test" for cluster in clusters]
    rows = [labels.shorten(name, 30) for name in names]
    figure, panels = _side_by_side(titles, rows, 0.18, ax, "Percentage points above the rest")
    ends = ["difference", "difference_low", "difference_high"]
    reach = 1.05 * np.nanmax(np.abs(table[ends].to_numpy(float)), initial=1)
    colours = dict(zip(table["series"].unique(), labels.PALETTE, strict=False))
    for axes, cluster in zip(panels, clusters, strict=True):
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.set_xlim(-reach, reach)
        own = table[table["cluster"] == cluster].groupby("series", sort=False)
        _intervals(axes, own, labels.PALETTE, ends)
    canvas.legend(panels[0], colours)
    return figure
