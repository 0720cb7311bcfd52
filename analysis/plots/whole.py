"""The whole test's ranking in one picture."""

from collections.abc import Sequence
from math import ceil, isqrt

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from analysis.core.inference import Z
from analysis.core.profiles import HasProfiles, Profiles
from analysis.plots import canvas, labels
from analysis.plots.canvas import Ax, Items, styled

# By whether an option is shown to be better than another, and worse than another.
STANDINGS = {
    (True, False): ("among the best", "#0067A3"),
    (True, True): ("between", "#1F1F1F"),
    (False, True): ("among the worst", "#B84A00"),
    (False, False): ("not told apart", "#707070"),
}
# In points. A new figure has two panels, each in its own half, so that a phone can stack them.
PANEL_WIDTH, LEGEND, LOWEST_TILE, HIGHEST_TILE = 208, 24, 37, 78
MOST_ROWS = 15
# In units of the scale's reach: from a tile's zero to its edge, and to the next row's zero.
EDGE, STEP = 1.25, 3.3


@styled
def overview(
    ranking: HasProfiles,
    items: Items = None,
    *,
    ax: Ax = None,
) -> Figure:
    """A tile for each item, with its ranked wrong answers from best to worst.

    A letter stands at its option's slope, on a bar of 1.96 standard errors to each side. Its colour
    says whether the item's simultaneous comparisons put it above another option, below one, both or
    neither. All tiles share one scale, and an arrow marks a slope beyond it.

    `items` names those to show, and is all by default. They are divided among the Axes of `ax`, or
    between the two halves of a new figure.

    >>> from analysis import rank, simulate
    >>> figure = overview(rank(simulate(200, 5), progress=False))
    >>> [text.get_text() for text in figure.axes[1].texts if text.get_gid() == "item"]
    ['Q4', 'Q5']
    """
    ranked, names = _ranked(ranking.profiles), labels.chosen(items, ranking.profiles.items)
    if ax is None:
        rows, across = _grid(ranked, names)
        height = rows * np.clip(360 / rows, LOWEST_TILE, HIGHEST_TILE) + LEGEND + 8
        figure = canvas.Sheet((canvas.WIDTH, height / 72))
        figure.subplots_adjust(0.047, 8 / height, 0.992, 1 - LEGEND / height, wspace=0.125)
        panels = figure.subplots(1, 2)
    else:
        panels = canvas.listed(ax)
        rows, across = _grid(ranked, names, canvas.size_in_points(panels[0])[0], len(panels))
    nearly_all, largest = np.quantile([0.2, *ranked["slope"].abs()], [0.97, 1])
    reach = ceil(10 * (largest if largest < 1.3 * nearly_all else nearly_all)) / 10
    for axes, own in zip(panels, np.array_split(names, len(panels)), strict=True):
        _tiles(axes, ranked, own, rows, across, reach)
    canvas.legend(panels[0], dict(STANDINGS.values()))
    return panels[0].figure


def pages(profiles: Profiles) -> list[Sequence[str]]:
    """The items' names, in as few even parts as each fit on a page."""
    names = list(profiles.items)
    rows, _ = _grid(_ranked(profiles), names)
    return [part.tolist() for part in np.array_split(names, ceil(rows / MOST_ROWS))]


def _ranked(profiles: Profiles) -> pd.DataFrame:
    """The ranked options, each with its `tag`."""
    ranked = profiles.options.query("status == 'ranked'")
    tags = {name: labels.tags(item.options) for name, item in profiles.items.items()}
    return ranked.assign(tag=[tags[row.item][row.option] for row in ranked.itertuples()])


def _slots(ranked: pd.DataFrame) -> tuple[int, int]:
    """The most options in a tile, and the most characters in one's tag."""
    return max(ranked["item"].value_counts(), default=1), max(map(len, ranked["tag"]), default=1)


def _grid(
    ranked: pd.DataFrame, names: Sequence[str], width: float = PANEL_WIDTH, panels: int = 2
) -> tuple[int, int]:
    """A panel's rows and columns: as many tiles across as can be read, but larger ones for few."""
    slots, letters = _slots(ranked)
    least = max(slots * (1.6 + 4.6 * letters) + 7, 4.6 * min(max(map(len, names)), 12) + 5)
    each = ceil(len(names) / panels)
    across = int(np.clip(width // least, 1, ceil(each / isqrt(each))))
    return ceil(each / across), across


def _tiles(
    axes: Axes, ranked: pd.DataFrame, names: np.ndarray, rows: int, across: int, reach: float
) -> None:
    """One Axes for all, since an Axes for each tile would take many times as long.

    x is in points, and y in units of the scale's `reach`. Grounds and bars are thick lines.
    """
    width, (slots, letters) = canvas.size_in_points(axes)[0], _slots(ranked)
    wide = width / across
    pitch = min((wide - 7) / slots, 8 + 6 * letters)
    size = min((pitch - 1.6) / letters / 0.7, 9)
    style = {"size": size, "ha": "center", "va": "center_baseline"}
    row, column = np.divmod(range(len(names)), across)
    middles, zeros, half = (column + 0.5) * wide, -row * STEP, wide / 2 - 2
    axes.vlines(middles, zeros - EDGE, zeros + EDGE, "#F5F6F7", linewidth=2 * half)
    axes.hlines(zeros, middles - half, middles + half, "#C4C4C4", linewidth=0.4)
    options, bars, colours = dict(list(ranked.groupby("item"))), [], []
    for name, middle, zero in zip(names, middles, zeros, strict=True):
        title = labels.shorten(name, int(half / 2.2))
        axes.text(middle - half, zero + EDGE + 0.1, title, size=7, weight="bold", gid="item")
        own = options.get(name, ranked[:0])
        for place, option in enumerate(own.itertuples()):
            x, y = middle + (place - (len(own) - 1) / 2) * pitch, option.slope / reach
            colour = STANDINGS[option.rank_high < len(own), option.rank_low > 1][1]
            ends = y + np.array([-Z, Z]) * option.se / reach
            bars.append([(x, zero + end) for end in ends.clip(-EDGE, EDGE)])
            colours.append(colour)
            at = x, zero + np.clip(y, -1, 1)
            axes.text(*at, option.tag, color=colour, weight="bold", gid="option", **style)
            if abs(y) > 1:
                arrow, shift = ("↑", -size) if y > 0 else ("↓", size)
                axes.annotate(arrow, at, (0, shift), "data", "offset points", color=colour, **style)
    axes.add_collection(LineCollection(bars, colors=colours, linewidth=0.88 * pitch, alpha=0.22))
    top = STEP - EDGE
    axes.set(xlim=(0, width), ylim=(top - rows * STEP, top), xticks=[], frame_on=False)
    axes.set_yticks([1, 0, -1], [f"{reach:g}", "0", f"−{reach:g}"])
    axes.yaxis.set_visible(len(names) > 0)
    axes.tick_params(length=0, labelsize=6.5)
