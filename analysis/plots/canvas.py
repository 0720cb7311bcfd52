"""The style, pages of panels, and labels that keep clear of each other."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, wraps
from io import BytesIO
from math import ceil
from typing import ParamSpec, TypeVar

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation, Transform

from analysis.errors import InputError
from analysis.paths import STYLE
from analysis.plots.labels import one_line, shorten

FONT = "DejaVu Sans"
WIDTH = 6.5  # inches
TALLEST = 4.6  # of a picture of panels; a taller one could leave half a printed page empty
TOP, GAP, LINE = 0.4, 0.47, 0.125  # above all panels, below each, and a line of its key
LABEL_HEIGHT = 9.6  # points
MARKS = re.compile("[\ufdd3\ufdd4]")  # around maths: see `labels.marked_maths`
GREY, ACCENT, BLUE = "#777777", "#D55E00", "#0072B2"
ABILITY = "Ability (standard deviations from the mean)"
Ax = Axes | Sequence[Axes] | np.ndarray | None
Items = str | Iterable[str] | None  # one name, several, or None for all
Thing = TypeVar("Thing")
Arguments = ParamSpec("Arguments")


class Sheet(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes | None:
        if "QUARTO_FIG_FORMAT" in os.environ:  # Quarto has chosen the format itself
            return None
        self.savefig(picture := BytesIO(), format="png", dpi=130)
        return picture.getvalue()


def styled(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """Draw in the project's style, and find a font for any script that its own lacks."""

    @wraps(draw)
    def drawn(*arguments: Arguments.args, **named: Arguments.kwargs) -> Figure:
        with matplotlib.style.context(STYLE):
            figure = draw(*arguments, **named)
            for text in figure.findobj(Text):  # this also makes the ticks, while the style holds
                needed = map(_family_with, one_line(text.get_text()))
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *needed])))
        return figure

    return drawn


@cache
def _family_with(character: str) -> str:
    """An installed font that has it: ours if it does, and otherwise a sans-serif one by choice."""
    fonts = font_manager.fontManager.ttflist
    for font in sorted(fonts, key=lambda one: (one.name != FONT, "Sans" not in one.name, one.name)):
        has_it = font_manager.get_font(font.fname).get_char_index(ord(character))
        if has_it and "Last Resort" not in font.name:
            return font.name
    return FONT


def panels(
    titles: Sequence[str],
    columns: int,
    height: float,
    ax: Ax,
    xlabel: str = "",
    ylabel: str = "",
    key_lines: int = 0,
) -> tuple[Figure, list[Axes]]:
    """A panel for each title, `height` inches high with room below for `key_lines` of text. They
    are the user's, if `ax` has any.

    The margins are fixed, since a layout engine would draw every figure twice.
    """
    if not titles:
        raise InputError("Nothing was chosen to plot.")
    if ax is None:
        rows, gap = ceil(len(titles) / columns), GAP + key_lines * LINE
        tall = TOP + rows * (height + gap)
        figure = Sheet((WIDTH, tall))
        figure.subplots_adjust(0.09, gap / tall, 0.985, 1 - TOP / tall, columns / 12, gap / height)
        figure.supxlabel(xlabel, y=0.06 / tall, fontsize=8)
        figure.supylabel(ylabel, x=0.005, fontsize=8)
        axes: list = [figure.add_subplot(rows, columns, place + 1) for place in range(len(titles))]
    else:
        axes = listed(ax)[: len(titles)]
        if len(axes) < len(titles):
            raise InputError(f"This plot has {len(titles)} panels, and `ax` has {len(axes)}.")
        for each in axes:
            each.set(xlabel=xlabel, ylabel=ylabel)
    for each, title in zip(axes, titles, strict=True):
        each.set_title(shorten(title, int(size_in_points(each)[0] / 5.6)))
    return axes[0].figure, axes


def listed(ax: Ax) -> list:
    return list(np.ravel(np.asarray(ax, object)))


def pages(
    things: Sequence[Thing], columns: int, height: float, key_lines: int = 0
) -> Iterator[Sequence[Thing]]:
    """As many at a time as fit in one picture."""
    size = columns * max(int(TALLEST // (height + GAP + key_lines * LINE)), 1)
    return (things[start : start + size] for start in range(0, len(things), size))


def size_in_points(axes: Axes) -> np.ndarray:
    return np.array(axes.bbox.size) * 72 / axes.figure.dpi


def write_key(axes: Axes, lines: Sequence[str]) -> None:
    most = int(size_in_points(axes)[0] / 3.9)
    text = "\n".join(_as_mathtext(line, most) for line in lines)
    axes.text(0, 0, text, transform=below(axes), va="top", size=6.5, parse_math=True)


def below(axes: Axes) -> Transform:
    """The panel's own coordinates, moved down to clear its ticks and its label."""
    drop = 0.42 if axes.get_xlabel() else 0.24  # inches
    return axes.transAxes + ScaledTranslation(0, -drop, axes.figure.dpi_scale_trans)


def _as_mathtext(line: str, most: int) -> str:
    """Maths is set if the line fits and matplotlib's own small TeX can set it. All else is text."""
    visible = re.sub(r"\\[a-z]+|[{}^_\ufdd3\ufdd4]", "", line)
    if "\ufdd3" in line and len(visible) <= most and {*map(_family_with, visible)} <= {FONT}:
        with suppress(ValueError):
            text = MARKS.sub("$", line.replace("$", r"\$"))
            MathTextParser("path").parse(text)
            return text
    return shorten(MARKS.sub("$", line), most).replace("$", r"\$")


def label_points(axes: Axes, labels: Iterable[tuple[str, float, float, str]]) -> None:
    """Write each (text, x, y, colour) at the nearest free place, with a leader if that is far.

    Call it last, when the axes' limits are final.
    """
    axes.autoscale_view()
    size, to_axes = size_in_points(axes), axes.transData + axes.transAxes.inverted()
    places = np.meshgrid(np.arange(0, size[0], 1.5), np.arange(5, size[1] - 3, 1.5))
    across, up = np.reshape(places, (2, -1))
    # For each place, how far it is sideways from the edge or from a label at its height.
    room = np.minimum(across, size[0] - across)
    for text, x, y, colour in labels:
        point, half = to_axes.transform((x, y)) * size, 2.6 * len(text) + 2.2
        right, above = across - point[0], up - point[1]
        best = np.argmin(np.hypot(right, above - 6) + 12 * (above < 4) + 1e3 * (room < half))
        beside = np.minimum(room, abs(across - across[best]) - half)
        room = np.where(abs(up - up[best]) < LABEL_HEIGHT, beside, room)
        offset = right[best], above[best]
        leader = {"arrowstyle": "-", "color": colour, "linewidth": 0.4, "shrinkB": 0}
        axes.annotate(
            text,
            (x, y),
            offset,
            textcoords="offset points",
            arrowprops=leader if np.hypot(*offset) > 10 else None,
            ha="center",
            va="center",
            size=6.2,
            bbox={"boxstyle": "round,pad=0.12", "fc": "white", "ec": colour, "linewidth": 0.8},
        )


def name_items(axes: Axes, points: pd.DataFrame) -> None:
    """Label each `item` at its `x` and `y`."""
    rows = points.itertuples()
    label_points(axes, [(shorten(row.item, 10), row.x, row.y, ACCENT) for row in rows])


def points_with_bars(axes: Axes, seen: pd.DataFrame, colour: str) -> None:
    """Observed shares by level, with their intervals."""
    level, share, low, high = seen[["level", "share", "low", "high"]].to_numpy(float).T
    # One broken line is far quicker to draw than a collection of them.
    bars = np.column_stack([low, high, np.full(len(low), np.nan)]).ravel()
    axes.plot(level.repeat(3), bars, color=colour, linewidth=0.6, alpha=0.75)
    axes.plot(level, share, "o", color=colour)


def legend(axes: Axes, colours: Mapping[str, str]) -> None:
    """What the colours mean, in a row above a panel's title."""
    axes.legend(
        [
            Line2D([], [], color=colour, marker="o", markersize=4.5, lw=0)
            for colour in colours.values()
        ],
        colours,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        bbox_transform=axes.transAxes + ScaledTranslation(-0.36, 0.11, axes.figure.dpi_scale_trans),
        ncols=len(colours),
        fontsize=6.4,
        handlelength=0.7,
        handletextpad=0.4,
        columnspacing=0.7,
    )
