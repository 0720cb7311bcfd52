"""Transitions between waves, and test information."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from analysis.core.profiles import THETA
from analysis.plots import canvas, labels
from analysis.plots.canvas import ABILITY, ACCENT, BLUE, GREY, Ax, styled
from analysis.study.data import Item


def grid(changes: Any) -> tuple[int, float, int]:
    """The columns, the height and the lines of key for panels of transitions."""
    lines = max(len(labels.key_lines(list(table))) for table in changes.counts.values())
    large = lines or max(map(len, changes.counts.values())) > 7
    return (2, 2.0, lines) if large else (3, 1.45, lines)


@styled
def transition_grids(
    changes: Any,
    items: str | Iterable[str] | None = None,
    *,
    ax: Ax = None,
    test: Sequence[Item] = (),
) -> Figure:
    """How many students went from each first answer (rows) to each second answer (columns).

    `changes` is what `transitions` returns. `items` is one name or several; all by default. A
    student with a blank in either wave is not in that item's grid. With the study's items as
    `test`, answer texts are lettered as in its curves.

    >>> from analysis import calibrate, rank, simulate, transitions
    >>> study = simulate(100, 5, waves=2)
    >>> changes = transitions(study, calibrate(rank(study, progress=False), weight=0))
    >>> len(transition_grids(changes, ["Q1", "Q2"]).axes)
    2
    """
    names = labels.chosen(items, changes.counts)
    before, after = (f"Answer in wave {labels.shorten(wave, 30)}" for wave in changes.waves)
    settled = changes.pairs.query("to_key or slopes == 1")[["item", "higher", "lower"]]
    supported = set(map(tuple, settled.to_numpy()))
    columns, height, lines = grid(changes)
    figure, panels = canvas.panels(len(names), columns, height, (after, before), ax, lines)
    known = {item.name: item.options for item in test}
    for axes, item in zip(panels, names, strict=True):
        options, counts = list(changes.counts[item]), changes.counts[item].to_numpy()
        lettered = list(dict.fromkeys([*known.get(item, ()), *options]))
        better = np.array([[(item, new, old) in supported for new in options] for old in options])
        better[1:, 0] = True
        rows, cells = np.nonzero(counts)
        colours = np.select([better, better.T], [BLUE, ACCENT], GREY)[rows, cells]
        side = canvas.size_in_points(axes).min() / len(options)
        areas = side**2 * counts[rows, cells] / max(counts.max(), 1)
        axes.scatter(cells, rows, areas, c=colours, marker="s", alpha=0.4, linewidths=0)
        for row, cell in zip(rows, cells, strict=True):
            count = str(counts[row, cell])
            axes.text(cell, row, count, ha="center", va="center", size=min(6.5, side / 2.4))
        ticks = range(len(options)), [labels.tags(lettered)[option] for option in options]
        axes.set_xticks(*ticks)
        axes.set_yticks(*ticks)
        axes.set(xlim=(-0.5, len(options) - 0.5), ylim=(len(options) - 0.5, -0.5))
        canvas.item_title(axes, item)
        canvas.write_key(axes, labels.key_lines(lettered))
    meanings = {"to a better answer": BLUE, "to a worse one": ACCENT, "same, or not settled": GREY}
    canvas.legend(panels[0], meanings)
    return figure


@styled
def information(calibration: Any, *, ax: Ax = None) -> Figure:
    """Test information against ability, with and without the wrong answers, for a full test.

    >>> from analysis import calibrate, rank, simulate
    >>> ranking = rank(simulate(200, 5), progress=False)
    >>> len(information(calibrate(ranking, weight=1)).axes[0].lines)
    2
    """
    curves = calibration.information(THETA)
    figure, (axes,) = canvas.panels(1, 1, 2.0, (ABILITY, "Test information"), ax)
    if calibration.weight:
        axes.plot(THETA, curves["with"], color=BLUE, linewidth=1.8, label="With the wrong answers")
    axes.plot(THETA, curves["without"], "--", color=ACCENT, label="Right and wrong alone")
    axes.fill_between(THETA, curves["without"], curves["with"], color=BLUE, alpha=0.1, linewidth=0)
    axes.set(xlim=(THETA[0], THETA[-1]), ylim=(0, None))
    axes.legend()
    return figure
