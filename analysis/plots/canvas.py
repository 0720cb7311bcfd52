"""The style, pages of panels, and labels that keep clear of each other."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, wraps
from io import BytesIO
from typing import ParamSpec, TypeVar

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from analysis.errors import InputError
from analysis.paths import STYLE
from analysis.plots.labels import shorten, titled

FONT = "DejaVu Sans"
WIDTH = 6.5  # inches
TALLEST = 4.6  # of a picture of panels; a taller one could leave half a printed page empty
LINE = 0.125  # of a key below a panel
GREY, ACCENT, BLUE = "#777777", "#D55E00", "#0072B2"
ABILITY = "Ability (standard deviations from the mean)"
Ax = Axes | Sequence[Axes] | np.ndarray | None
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
                if not text.get_text().isascii():
                    extra = filter(None, map(_family_with, text.get_text()))
                    text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *extra])))
        return figure

    return drawn


@cache
def _family_with(character: str) -> str | None:
    return next((name for name, font in _fonts() if font.get_char_index(ord(character))), None)


def _fonts() -> Iterator[tuple[str, FT2Font]]:
    """The installed fonts, plain sans-serif ones first."""
    installed = sorted(
        (font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name),
        key=lambda font: (font.name != FONT, "Sans" not in font.name, font.name),
    )
    return ((font.name, font_manager.get_font(font.fname)) for font in installed)


def panels(
    count: int,
    columns: int,
    height: float,
    labels: tuple[str, str],
    ax: Ax = None,
    key_lines: int = 0,
) -> tuple[Figure, list[Axes]]:
    """Panels `height` inches high, each with room below for `key_lines` of text; or the user's."""
    if ax is not None:
        axes = list(np.ravel(np.asarray(ax, object)))
        if len(axes) < count:
            raise InputError(f"This plot has {count} panels, and `ax` has {len(axes)}.")
        for each in axes[:count]:
            each.set(xlabel=labels[0], ylabel=labels[1])
        return axes[0].figure, axes[:count]
    rows, row_height = -(-count // columns), height + _gap(key_lines)
    full_height = rows * row_height + 0.4
    figure, axes = Sheet((WIDTH, full_height)), []
    step = (WIDTH - 0.25) / columns
    for row, column in (divmod(index, columns) for index in range(count)):
        bottom = full_height - row * row_height - 0.4 - height
        box = np.array([0.6 + column * step, bottom, step - 0.42, height])
        axes.append(figure.add_axes(tuple(box / [WIDTH, full_height, WIDTH, full_height])))
    figure.supxlabel(labels[0], y=0.06 / full_height, fontsize=8)
    figure.supylabel(labels[1], x=0.005, fontsize=8)
    return figure, axes


def _gap(key_lines: int) -> float:
    return 0.47 + key_lines * LINE


def pages(
    things: Sequence[Thing], columns: int, height: float, key_lines: int = 0
) -> Iterator[Sequence[Thing]]:
    """As many at a time as fit in one picture."""
    size = columns * max(int(TALLEST // (height + _gap(key_lines))), 1)
    return (things[start : start + size] for start in range(0, len(things), size))


def title(axes: Axes, text: str) -> None:
    axes.set_title(shorten(text, int(size_in_points(axes)[0] / 5.6)))


def item_title(axes: Axes, item: str) -> None:
    title(axes, titled(item))


def size_in_points(axes: Axes) -> np.ndarray:
    return np.array(axes.bbox.size) * 72 / axes.figure.dpi


def write_key(axes: Axes, lines: Sequence[str]) -> None:
    most, top = int(size_in_points(axes)[0] / 3.9), -36 if axes.get_xlabel() else -22
    for index, line in enumerate(lines):
        maths = _as_mathtext(line, most)
        text = maths or shorten(re.sub("[\ufdd3\ufdd4]", "$", line), most)
        place = (0, 0), (0, top - 72 * LINE * index), "axes fraction", "offset points"
        axes.annotate(text, *place, size=6.5, parse_math=bool(maths))


def _as_mathtext(line: str, most: int) -> str:
    """A line with maths in it, if it fits and matplotlib's own small TeX can set it."""
    visible = re.sub(r"\\[a-z]+|[{}^_\ufdd3\ufdd4]", "", line)
    if "\ufdd3" not in line or len(visible) > most or not {*map(_family_with, visible)} <= {FONT}:
        return ""
    text = re.sub("[\ufdd3\ufdd4]", "$", line.replace("$", r"\$"))
    try:
        MathTextParser("path").parse(text)
    except ValueError:
        return ""
    return text


def label_points(axes: Axes, labels: Sequence[tuple[str, float, float, str]]) -> None:
    """Write each (text, x, y, colour) at the nearest free place, with a leader if that is far.

    The axes' limits must be final.
    """
    size = size_in_points(axes)
    to_points = axes.transData + axes.transAxes.inverted()
    places = np.stack(
        np.meshgrid(np.arange(0, size[0], 1.5), np.arange(5, size[1] - 3, 1.5)), -1
    ).reshape(-1, 2)
    taken: list[tuple[np.ndarray, np.ndarray]] = []
    for text, x, y, colour in labels:
        point, half = to_points.transform((x, y)) * size, np.array([2.6 * len(text) + 2.2, 4.8])
        cost = np.hypot(*(places - point - [0, 6]).T) + 3 * np.maximum(
            point[1] + 5 - places[:, 1], 0
        ).clip(max=4)
        cost += 1e4 * ((places[:, 0] < half[0] + 1) | (places[:, 0] > size[0] - half[0]))
        for other, other_half in taken:
            cost += 1e3 * (np.abs(places - other) < half + other_half).all(axis=1)
        place = places[cost.argmin()]
        taken.append((place, half))
        if np.hypot(*(place - point)) > 10:
            ends = np.array([point, place]) / size
            axes.plot(
                *ends.T,
                color=colour,
                linewidth=0.4,
                transform=axes.transAxes,
                scalex=False,
                scaley=False,
            )
        box = {
            "boxstyle": "round,pad=0.12",
            "facecolor": "white",
            "edgecolor": colour,
            "linewidth": 0.8,
        }
        axes.text(
            place[0] / size[0],
            place[1] / size[1],
            text,
            transform=axes.transAxes,
            ha="center",
            va="center",
            size=6.2,
            bbox=box,
            zorder=5,
        )


def points_with_bars(axes: Axes, seen: pd.DataFrame, colour: str) -> None:
    """Observed shares by level, with their intervals."""
    level, share, low, high = seen[["level", "share", "low", "high"]].to_numpy(float).T
    # One broken line is far quicker to draw than a collection of them.
    bars = np.column_stack([low, high, np.full(len(low), np.nan)]).ravel()
    axes.plot(level.repeat(3), bars, color=colour, linewidth=0.6, alpha=0.75)
    axes.plot(level, share, "o", color=colour)


def legend(axes: Axes, entries: dict[str, str]) -> None:
    """Names in their colours above a panel's title. A legend proper drops names that begin _."""
    x = 0.0
    for name, colour in entries.items():
        text = "● " + shorten(name, max(90 // len(entries) - 4, 6))
        place = (0, 1), (x, 20), "axes fraction", "offset points"
        axes.annotate(text, *place, color=colour, size=7, weight="bold")
        x += (len(text) + 2) * 4.9
