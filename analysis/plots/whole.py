"""The whole test's ranking in one picture."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from analysis.core.inference import Z
from analysis.core.profiles import HasProfiles, Profiles
from analysis.plots import canvas, labels
from analysis.plots.canvas import Ax, styled

# By whether an option is shown to be better than another, and worse than another.
STANDINGS = {
    (True, False): ("among the best", "#0067A3"),
    (True, True): ("between", "#1F1F1F"),
    (False, True): ("among the worst", "#B84A00"),
    (False, False): ("not told apart", "#707070"),
}
# In points: half of the figure, and the room that a tile needs.
HALF, LEFT, RIGHT, LEGEND = canvas.WIDTH * 36, 22, 4, 16
TALLEST, LOWEST_TILE = 560, 37


@styled
def overview(
    ranking: HasProfiles,
    items: str | Iterable[str] | None = None,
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
    ranked, tags = _ranked_and_tags(ranking.profiles)
    names = labels.chosen(items, tags)
    slots = _slots(ranked, tags)
    if ax is None:
        across = _across(HALF - LEFT - RIGHT, slots, names)
        rows = -(-len(names) // (2 * across))
        height = rows * float(np.clip(360 / rows, LOWEST_TILE, 78)) + LEGEND + 10
        figure: Figure = canvas.Sheet((canvas.WIDTH, height / 72))
        scale = np.tile([2 * HALF, height], 2)
        boxes = [(x + LEFT, 10, HALF - LEFT - RIGHT, height - LEGEND - 10) for x in (0, HALF)]
        panels = [figure.add_axes(tuple(box / scale)) for box in boxes]
    else:
        panels = list(np.ravel(np.asarray(ax, object)))
        figure = cast(Figure, panels[0].figure)
        across = _across(canvas.size_in_points(panels[0])[0], slots, names, len(panels))
        rows = -(-len(names) // (len(panels) * across))
    nearly_all, largest = np.quantile([0.2, *ranked["slope"].abs()], [0.97, 1])
    reach = np.ceil(10 * (largest if largest < 1.3 * nearly_all else nearly_all)) / 10
    for index, axes in enumerate(panels):
        own = names[index * rows * across : (index + 1) * rows * across]
        _tiles(axes, ranked, {name: tags[name] for name in own}, (rows, across), slots, reach)
    _legend(panels[0], list(STANDINGS.values()))
    return figure


def pages(profiles: Profiles) -> list[Sequence[str]]:
    """The items' names, in as few even parts as each fit on a page."""
    ranked, tags = _ranked_and_tags(profiles)
    across = _across(HALF - LEFT - RIGHT, _slots(ranked, tags), list(tags))
    most = 2 * across * int(TALLEST // LOWEST_TILE)
    return [part.tolist() for part in np.array_split(list(tags), -(-len(tags) // most))]


def _ranked_and_tags(profiles: Profiles) -> tuple[pd.DataFrame, dict[str, dict[str, str]]]:
    tags = {name: labels.tags(item.options) for name, item in profiles.items.items()}
    return profiles.options.query("status == 'ranked'"), tags


def _slots(ranked: pd.DataFrame, tags: Mapping[str, Mapping[str, str]]) -> tuple[int, int]:
    """The most options in a tile, and the most characters in one's tag."""
    shown = zip(ranked["item"], ranked["option"], strict=True)
    longest = max((len(tags[item][option]) for item, option in shown), default=1)
    return max(ranked["item"].value_counts(), default=1), longest


def _across(width: float, slots: tuple[int, int], names: Sequence[str], panels: int = 2) -> int:
    """As many tiles in a row as can be read, but fewer and larger ones for a short test."""
    least = max(slots[0] * (1.6 + 4.6 * slots[1]) + 7, 4.2 * min(max(map(len, names)), 12) + 5)
    most, square = max(int(width // least), 1), int(np.ceil(np.sqrt(len(names) / panels)))
    choices = range(min(most, square + 2), min(most, square) - 1, -1)
    return min(choices, key=lambda across: -len(names) % (panels * across))  # the fewest left empty


def _tiles(
    axes: Axes,
    ranked: pd.DataFrame,
    tags: Mapping[str, Mapping[str, str]],
    shape: tuple[int, int],
    slots: tuple[int, int],
    reach: float,
) -> None:
    """One Axes in units of points, since an Axes for each tile would take many times as long."""
    width, height = canvas.size_in_points(axes)
    wide, high = width / shape[1], height / shape[0]
    pitch = min((wide - 7) / slots[0], 8 + 6 * slots[1])
    size = min((pitch - 1.6) / slots[1] / 0.7, 9)
    half = (high - size - 7) / 2  # of the part below the name
    rise = (half - size / 2) / reach
    options = dict(list(ranked.groupby("item", sort=False)))
    grounds, zeros, bars, colours = [], [], [], []
    for index, (name, tag) in enumerate(tags.items()):
        row, column = divmod(index, shape[1])
        left, zero = column * wide, height - (row + 1) * high + half + 2
        grounds.append(_box(left, left + wide - 4, zero - half, zero + half))
        zeros.append([(left, zero), (left + wide - 4, zero)])
        title = labels.shorten(name, int((wide - 3) / 0.6 / min(size, 7)))
        axes.text(left, zero + half + 1.8, title, size=min(size, 7), weight="bold", gid="item")
        own = options.get(name, ranked[:0])
        for place, option in enumerate(own.itertuples()):
            x = left + (wide - 4) / 2 + (place - (len(own) - 1) / 2) * pitch
            colour = STANDINGS[option.rank_high < len(own), option.rank_low > 1][1]
            ends = (option.slope + np.array([-Z, Z]) * option.se) * rise
            bars.append(_box(x - 0.44 * pitch, x + 0.44 * pitch, *zero + ends.clip(-half, half)))
            colours.append(to_rgba(colour, 0.22))
            y = zero + np.clip(option.slope, -reach, reach) * rise
            style = {"color": colour, "size": size, "ha": "center", "va": "center_baseline"}
            axes.text(x, y, tag[option.option], weight="bold", gid="option", **style)
            if abs(option.slope) > reach:
                beyond = np.sign(option.slope)
                axes.text(x, y - beyond * size, "↑" if beyond > 0 else "↓", **style)
    axes.add_collection(PolyCollection(grounds, facecolors="#F5F6F7", linewidths=0))
    axes.add_collection(LineCollection(zeros, colors="#C4C4C4", linewidths=0.4))
    axes.add_collection(PolyCollection(bars, facecolors=colours, linewidths=0))
    axes.set(xlim=(0, width), ylim=(0, height), xticks=[], frame_on=False)
    marks = {f"{reach:g}": reach, "0": 0, f"−{reach:g}": -reach} if tags else {}
    axes.set_yticks([height - high + half + 2 + at * rise for at in marks.values()], list(marks))
    axes.tick_params(length=0, labelsize=6.5)


def _box(left: float, right: float, low: float, high: float) -> list[tuple[float, float]]:
    return [(left, low), (right, low), (right, high), (left, high)]


def _legend(axes: Axes, entries: list[tuple[str, str]]) -> None:
    x = 2.0 - LEFT
    for name, colour in entries:
        axes.annotate(
            f"■ {name}", (0, 1), (x, 7), "axes fraction", "offset points", color=colour, size=6.4
        )
        x += 3.45 * len(name) + 13
