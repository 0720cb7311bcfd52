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

from analysis.errors import InputError
from analysis.plots import canvas, labels
from analysis.plots.canvas import ACCENT, BLUE, GREY, WIDTH, Ax, styled

MOST_MODULES, MOST_CLASSES, MOST_CLUSTERS, MOST_LEVELS = 12, 30, 5, 5
MOST_ANSWERS, MOST_MEMBERS = 48, 6  # in the network, and of one set in it
PHONE_WIDTH = 4.2  # inches; shrunk to a phone's screen, 9-point text is still 11 pixels high


def _side_by_side(
    rows: Sequence[str], count: int, row_height: float, margins: tuple[float, float], ax: Ax
) -> tuple[Figure, list[Axes]]:
    """Panels that share their named rows. `margins` are the inches above and below."""
    rows = [fill(labels.shorten(row, 54), 30) for row in rows]
    if ax is None:
        left = 0.25 + 0.058 * max(len(line) for row in rows for line in row.split("\n"))
        height = row_height * len(rows) + sum(margins)
        figure: Figure = canvas.Sheet((WIDTH, height))
        edges = {"top": 1 - margins[0] / height, "bottom": margins[1] / height}
        edges |= {"left": left / WIDTH, "right": 0.985, "wspace": 0.14}
        panels = list(figure.subplots(1, count, squeeze=False, gridspec_kw=edges)[0])
    else:
        figure, panels = canvas.panels(count, count, 1, ("", ""), ax)
    for axes in panels:
        axes.set_yticks(range(len(rows)), rows if axes is panels[0] else [""] * len(rows))
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        for row in range(0, len(rows), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="0.955", linewidth=0, zorder=0)
    return figure, panels


def _intervals(axes: Axes, y: np.ndarray, values: np.ndarray, colour: object) -> None:
    """`values` is [row, (estimate, low, high)]."""
    axes.hlines(y, values[:, 1], values[:, 2], color=colour, linewidth=0.8)
    axes.plot(values[:, 0], y, "o", color=colour, markersize=2.8)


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
    figure, (axes,) = canvas.panels(1, 1, 1, ("", ""), ax)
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
        ends = (link.item, link.option), (link.other_item, link.other_option)
        if {*ends} <= {*places}:
            start, end = map(places.__getitem__, ends)
            curve = Path([start, (start + end) / 4, end], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
            axes.add_patch(PathPatch(curve, fill=False, color=GREY, linewidth=4 * link.correlation))
    return figure


@styled
def prevalence(result: Any, by: str | Iterable[str] | None = None, *, ax: Ax = None) -> Figure:
    """How often each of the first 12 misconceptions is chosen, with 95% intervals.

    `result` comes from `modules`. There is a panel for each of `by`: "all" (by wave), "ability"
    and "group", as far as the study has them. The last two show the last wave.

    >>> from analysis import modules, simulate
    >>> len(prevalence(modules(simulate(2000, 12, misconceptions=1))).axes)
    2
    """
    rows = result.summary[["module", "label", "name"]].head(MOST_MODULES)
    table = result.prevalence.merge(rows.reset_index(names="y"))
    if table.empty:
        raise InputError("There is no misconception or label to plot.")
    last = table["wave"].iloc[-1]
    table = table[(table["by"] == "all") | (table["wave"] == last)]
    known = [kind for kind in ("all", "ability", "group") if kind in set(table["by"])]
    kinds = known if by is None else [by] if isinstance(by, str) else list(by)
    if set(kinds) - set(known):
        raise InputError(f"This study's prevalence can be plotted by {', '.join(known)}.")
    figure, panels = _side_by_side(rows["name"], len(kinds), 0.4, (0.25, 1.1), ax)
    for axes, kind in zip(panels, kinds, strict=True):
        canvas.title(
            axes, f"By {kind}" if kind != "all" else "By sitting" if last else "All students"
        )
        label = "% chosen" + f", {labels.shorten(last, 9)}" * bool(last and kind != "all")
        axes.set(xlim=(0, min(table["high"].max() * 1.02, 100)), xlabel=label)
        levels = table[table["by"] == kind].groupby(
            "wave" if kind == "all" else "level", sort=False
        )
        _levels(axes, kind, levels)
    return figure


def _levels(axes: Axes, kind: str, levels: Any) -> None:
    """Each wave, band or group in a colour of its own, with a key below the panel."""
    shades = colormaps["viridis_r"](np.linspace(0.25, 1, len(levels)))
    colours = cycle(shades if kind == "ability" else labels.PALETTE[2 * (kind == "group") :])
    key = {}
    for place, (name, part) in enumerate(levels):
        y = part["y"].to_numpy() + 0.75 * ((place + 0.5) / len(levels) - 0.5)
        key[name] = next(colours)
        _intervals(axes, y, part[["percent", "low", "high"]].to_numpy(float), key[name])
    if kind == "ability":
        key = {"lowest scores": shades[0], "highest scores": shades[-1]}
    for line, (name, colour) in enumerate(list(key.items())[:MOST_LEVELS]):
        place_below = (0, 0), (0, -31 - 8.3 * line), "axes fraction", "offset points"
        text = f"● {labels.shorten(name, 18)}" * bool(name)
        axes.annotate(text, *place_below, color=colour, size=7, va="top")


@styled
def class_differences(
    result: Any, clusters: Iterable[str] | None = None, *, ax: Ax = None
) -> Figure:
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
    scores, names = result.last_scores(), result.clearest(MOST_CLASSES)
    known = list(scores["cluster"].unique())
    clusters = known[:MOST_CLUSTERS] if clusters is None else list(clusters)
    if set(clusters) - set(known):
        raise InputError(f"The clusters are {', '.join(map(repr, known))}.")
    wave = scores["wave"].iloc[0]
    series = {"score" + f", {wave}" * bool(wave): (scores, BLUE)}
    series |= {"gain": (result.gains, ACCENT)} if len(result.gains) else {}
    figure, panels = _side_by_side(names, len(clusters), 0.18, (0.5, 0.48), ax)
    ends = ["difference", "difference_low", "difference_high"]
    shown = pd.concat(table[table["class"].isin(names)] for table, _ in series.values())
    reach = 1.05 * np.nanmax(np.abs(shown[ends].to_numpy(float)), initial=1)
    for axes, cluster in zip(panels, clusters, strict=True):
        canvas.title(axes, cluster or "Whole test")
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.set_xlim(-reach, reach)
        for place, (table, colour) in enumerate(series.values()):
            part = table[(table["cluster"] == cluster) & table["class"].isin(names)]
            y = pd.Index(names).get_indexer(part["class"]) + 0.36 * (place - (len(series) - 1) / 2)
            _intervals(axes, y, part[ends].to_numpy(float), colour)
    panels[len(panels) // 2].set_xlabel("Percentage points above the rest")
    canvas.legend(panels[0], {name: colour for name, (_, colour) in series.items()})
    return figure
