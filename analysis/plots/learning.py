"""Transitions between waves, and test information."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from analysis.core.profiles import THETA
from analysis.plots import canvas, labels
from analysis.plots.canvas import ABILITY, ACCENT, BLUE, GREY, Ax, Items, styled
from analysis.study.data import Item

MOVES = ListedColormap([ACCENT, GREY, BLUE])  # to a worse answer, neither, and to a better one


def grid(changes: Any) -> tuple[int, float, int]:
    """The columns, the height and the lines of key for panels of transitions."""
    tables = changes.counts.values()
    lines = max(len(labels.key_lines(list(table))) for table in tables)
    return (2, 2.0, lines) if lines or max(map(len, tables)) > 7 else (3, 1.45, lines)


@styled
def transition_grids(
    changes: Any,
    items: Items = None,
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
    titles = [*map(labels.titled, names)]
    figure, panels = canvas.panels(titles, columns, height, ax, after, before, lines)
    known = {item.name: item.options for item in test}
    for axes, item in zip(panels, names, strict=True):
        options, counts = list(changes.counts[item]), changes.counts[item].to_numpy()
        better = np.array([[(item, new, old) in supported for new in options] for old in options])
        better[1:, 0] = True
        # The root keeps a small count's colour visible beside the largest.
        depth, places = 0.7 * np.sqrt(counts / counts.max(initial=1)), range(len(options))
        axes.pcolormesh(
            places, places, 1 * better - better.T, cmap=MOVES, clim=(-1, 1), alpha=depth
        )
        size = min(6.5, 60 / len(options))
        for old, new in np.argwhere(counts):
            axes.text(new, old, counts[old, new], ha="center", va="center", size=size)
        lettered = list(dict.fromkeys([*known.get(item, ()), *options]))
        tags = [labels.tags(lettered)[option] for option in options]
        axes.set(xticks=places, yticks=places, xticklabels=tags, yticklabels=tags)
        axes.invert_yaxis()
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
    figure, (axes,) = canvas.panels([""], 1, 2.0, ax, ABILITY, "Test information")
    if calibration.weight:
        axes.plot(THETA, curves["with"], color=BLUE, linewidth=1.8, label="With the wrong answers")
    axes.plot(THETA, curves["without"], "--", color=ACCENT, label="Right and wrong alone")
    axes.fill_between(THETA, curves["without"], curves["with"], color=BLUE, alpha=0.1, linewidth=0)
    axes.set(xmargin=0, ylim=(0, None))
    axes.legend()
    return figure
