"""Pages of panels, and labels that keep clear of each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.report.text import one_line, titled

WIDTH, PAGE_HEIGHT = 6.5, 7.8  # inches
LINE = 0.125  # of a key below a panel
LONGEST_TAG = 3
GREY, ACCENT, BLUE = "#777777", "#D55E00", "#0072B2"
Thing = TypeVar("Thing")


@dataclass(frozen=True)
class Plot:
    figure: Figure
    alt: str
    part: str = ""  # a sentence that tells this one from the others of its series


def shorten(text: str, most: int) -> str:
    """Cut from the middle, since long labels often begin alike."""
    text = one_line(text)
    return (
        text if len(text) <= most else f"{text[: most * 3 // 5]}…{text[most * 3 // 5 + 1 - most :]}"
    )


def panels(
    count: int, columns: int, height: float, x_label: str, y_label: str, key_lines: int = 0
) -> tuple[Figure, list[Axes]]:
    """Panels `height` inches high, each with room below for `key_lines` of text."""
    rows, row_height = -(-count // columns), height + _gap(key_lines)
    full_height = rows * row_height + 0.4
    figure, axes = Figure((WIDTH, full_height)), []
    step = (WIDTH - 0.25) / columns
    for row, column in (divmod(index, columns) for index in range(count)):
        bottom = full_height - row * row_height - 0.4 - height
        box = (
            (0.6 + column * step) / WIDTH,
            bottom / full_height,
            (step - 0.42) / WIDTH,
            height / full_height,
        )
        axes.append(figure.add_axes(box))
    figure.supxlabel(x_label, y=0.06 / full_height, fontsize=8)
    figure.supylabel(y_label, x=0.005, fontsize=8)
    return figure, axes


def _gap(key_lines: int) -> float:
    return 0.47 + key_lines * LINE


def pages(
    things: Sequence[Thing], columns: int, height: float, key_lines: int = 0
) -> Iterator[Sequence[Thing]]:
    """As many at a time as fit on a page with a caption."""
    size = columns * max(int(PAGE_HEIGHT // (height + _gap(key_lines))), 1)
    return (things[start : start + size] for start in range(0, len(things), size))


def title(axes: Axes, text: str) -> None:
    axes.set_title(shorten(text, int(size_in_points(axes)[0] / 5.6)))


def item_title(axes: Axes, item: str) -> None:
    title(axes, titled(item))


def size_in_points(axes: Axes) -> np.ndarray:
    return np.array(axes.bbox.size) * 72 / axes.figure.dpi


def tags(options: Sequence[str]) -> dict[str, str]:
    """Short labels stand for themselves; answer texts get a letter, explained by `write_key`."""
    if all(len(option) <= LONGEST_TAG for option in options):
        return {option: option for option in options}
    return {option: chr(ord("a") + index) for index, option in enumerate(options)}


def key_lines(option_sets: Sequence[Sequence[str]]) -> int:
    return max(
        (len(options) for options in option_sets if list(tags(options).values()) != list(options)),
        default=0,
    )


def write_key(axes: Axes, tagged: dict[str, str]) -> None:
    most = int(size_in_points(axes)[0] / 3.9)
    lines = [shorten(f"{tag}  {option}", most) for option, tag in tagged.items() if tag != option]
    if lines:
        axes.annotate(
            "\n".join(lines), (0, 0), (0, -16), "axes fraction", "offset points", va="top", size=6.5
        )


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


def points_with_bars(
    axes: Axes, x: object, y: object, low: object, high: object, colour: str
) -> None:
    axes.vlines(x, low, high, color=colour, linewidth=0.6, alpha=0.75)  # type: ignore[arg-type]
    axes.plot(x, y, "o", color=colour)  # type: ignore[arg-type]


def legend(figure: Figure, entries: dict[str, str]) -> None:
    """Names in their colours along the top. A legend proper would drop names that begin with _."""
    x = 0.6 / WIDTH
    for name, colour in entries.items():
        text = "● " + shorten(name, max(90 // len(entries) - 4, 6))
        figure.text(
            x,
            1 - 0.01 / figure.get_figheight(),
            text,
            color=colour,
            va="top",
            size=7,
            weight="bold",
        )
        x += (len(text) + 2) * 4.9 / 72 / WIDTH
