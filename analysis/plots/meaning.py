"""Modules, how common they are, and classes against the rest."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from textwrap import wrap

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.errors import InputError
from analysis.meaning.classes import Classes
from analysis.meaning.modules import Modules
from analysis.plots import canvas, labels
from analysis.plots.canvas import ACCENT, BLUE, GREY, WIDTH, Ax, styled

MOST_MODULES, MOST_ITEMS, MOST_CLASSES, MOST_CLUSTERS, MOST_LEVELS = 12, 36, 30, 5, 5
STABLE = 0.8


def idea_name(module: int | None, label: str | None) -> str:
    if pd.isna(module):
        return str(label)
    return f"Module {module}" + ("" if pd.isna(label) else f": {label}")


def _side_by_side(
    rows: Sequence[str], count: int, row_height: float, margins: tuple[float, float], ax: Ax
) -> tuple[Figure, list[Axes]]:
    """Panels that share their named rows. `margins` are the inches above and below."""
    rows = ["\n".join(wrap(labels.shorten(row, 54), 30)) for row in rows]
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
def module_map(result: Modules, *, ax: Ax = None) -> Figure:
    """A row for each of the first 12 modules, with its wrong answers under their items.

    A disc's area is the loading. It is hollow where the stability is under 0.8.

    >>> from analysis import modules, simulate
    >>> figure = module_map(modules(simulate(2000, 12, misconceptions=1)))
    >>> figure.axes[0].get_yticklabels()[0].get_text()
    'Module 1'
    """
    if not result.found:
        raise InputError("There are no modules to plot.")
    members = result.members[result.members["module"] <= MOST_MODULES]
    place = members.groupby("module")["loading"].rank(ascending=False)
    kept = set(members.loc[place.sort_values(kind="stable").index, "item"].unique()[:MOST_ITEMS])
    items = [item for item in result.items if item in kept]
    names = [labels.shorten(item, 14) for item in items]
    upright = max(map(len, names)) * len(items) <= 70
    rows = [idea_name(n, one.label) for n, one in enumerate(result.found[:MOST_MODULES], start=1)]
    below = 0.5 if upright else 0.4 + 0.065 * max(map(len, names))
    figure, (axes,) = _side_by_side(rows, 1, 0.36, (0.08, below), ax)
    axes.set_xticks(range(len(items)), names, rotation=0 if upright else 90)
    axes.set(xlim=(-0.6, len(items) - 0.4), xlabel="Item")
    widest = min(canvas.size_in_points(axes)[0] / len(items) * 1.5, 22)
    cells = members[members["item"].isin(kept)].groupby(["module", "item"])
    for (module, item), cell in cells:
        x, y = items.index(item), module - 1
        colour, firm = labels.PALETTE[y % len(labels.PALETTE)], cell["stability"].max() >= STABLE
        size = max(widest * np.sqrt(max(cell["loading"].max(), 0)), 8)
        axes.plot(x, y, "o", markersize=size, color=colour, mfc=colour if firm else "white")
        text = "".join(option for option in cell["option"] if len(option) <= labels.LONGEST_TAG)
        ink = "white" if firm else "black"
        axes.text(x, y, text, ha="center", va="center_baseline", size=6.5, c=ink, weight="bold")
    return figure


@styled
def prevalence(result: Modules, by: str | Iterable[str] | None = None, *, ax: Ax = None) -> Figure:
    """How often each of the first 12 modules and labels is chosen, with 95% intervals.

    There is a panel for each of `by`: "all" (by wave), "ability", "group" and "class", as far as
    the study has them. The last three show the last wave.

    >>> from analysis import modules, simulate
    >>> len(prevalence(modules(simulate(2000, 12, misconceptions=1))).axes)
    2
    """
    table = result.distinct(result.prevalence)
    if table.empty:
        raise InputError("There are no modules or labels to plot.")
    names = [idea_name(*one) for one in zip(table["module"], table["label"], strict=True)]
    rows = list(dict.fromkeys(names))[:MOST_MODULES]
    table = table.assign(y=pd.Index(rows).get_indexer(names)).query("y >= 0")
    last = table["wave"].iloc[-1]
    table = table[(table["by"] == "all") | (table["wave"] == last)]
    known = [kind for kind in ("all", "ability", "group", "class") if kind in set(table["by"])]
    kinds = known if by is None else [by] if isinstance(by, str) else list(by)
    if set(kinds) - set(known):
        raise InputError(f"This study's prevalence can be plotted by {', '.join(known)}.")
    levels = {
        kind: part.groupby("wave" if kind == "all" else "level", sort=False)
        for kind, part in table.groupby("by")
    }
    most = max([min(levels[k].ngroups, MOST_LEVELS) for k in kinds if k in ("all", "group")] + [2])
    figure, panels = _side_by_side(rows, len(kinds), 0.4, (0.25, 0.52 + 0.115 * most), ax)
    for axes, kind in zip(panels, kinds, strict=True):
        canvas.title(axes, f"By {kind}" if kind != "all" else "By wave" if last else "All students")
        label = "% chosen" + f", {labels.shorten(last, 9)}" * bool(last and kind != "all")
        axes.set(xlim=(0, min(table["high"].max() * 1.02, 100)), xlabel=label)
        _levels(axes, kind, list(levels[kind]))
    return figure


def _levels(axes: Axes, kind: str, levels: list[tuple[str, pd.DataFrame]]) -> None:
    if kind == "class" or (kind == "group" and len(levels) > MOST_LEVELS):
        table = pd.concat(part for _, part in levels[:300])
        y = table["y"] + np.random.default_rng(0).uniform(-0.25, 0.25, len(table))
        axes.plot(table["percent"], y, "o", color="0.3", alpha=0.55, markeredgewidth=0)
        key = {f"one {kind}": "0.3"}
    else:
        count = len(levels)
        colours = list(colormaps["viridis_r"](np.linspace(0.25, 1, count)))
        if kind == "group":
            colours = labels.PALETTE[2:]
        elif count <= 2 and kind == "all":
            colours = [ACCENT, BLUE][-count:]
        key = {name: colour for (name, _), colour in zip(levels, cycle(colours))}
        for place, (name, part) in enumerate(levels):
            y = part["y"].to_numpy() + 0.75 * ((place + 0.5) / count - 0.5)
            _intervals(axes, y, part[["percent", "low", "high"]].to_numpy(float), key[name])
        first, last = levels[0][0], levels[-1][0]
        if kind == "ability":
            key = {"lowest scores": key[first], "highest scores": key[last]}
        elif count > MOST_LEVELS:
            key = {first: key[first], last: key[last]}
    for line, (name, colour) in enumerate(key.items()):
        place_below = (0, 0), (0, -31 - 8.3 * line), "axes fraction", "offset points"
        text = f"● {labels.shorten(name, 18)}" * bool(name)
        axes.annotate(text, *place_below, color=colour, size=7, va="top")


@styled
def class_differences(
    result: Classes, clusters: Iterable[str] | None = None, *, ax: Ax = None
) -> Figure:
    """Each class's score in the last wave, and its gain, less the rest's, with 95% intervals.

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
