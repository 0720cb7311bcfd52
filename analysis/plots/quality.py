"""Item fit, dimensionality and fairness."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.core.inference import margin
from analysis.core.profiles import THETA
from analysis.errors import InputError
from analysis.plots import canvas, labels
from analysis.plots.canvas import ABILITY, ACCENT, BLUE, GREY, Ax, styled
from analysis.plots.curves import probability_axes

WIDEST_DELTA = 5.0
KEY_FIT_GRID = 4, 0.82  # columns, and height


@styled
def key_fit(fit: Any, items: str | Iterable[str] | None = None, *, ax: Ax = None) -> Figure:
    """Observed shares correct over the 2PL's curve, with a star on each flagged item.

    `fit` is what `model_fit` returns. `items` is one name or several, and all by default.

    >>> from analysis import fit, model_fit, simulate
    >>> study = simulate(200, 5)
    >>> len(key_fit(model_fit(fit(study), fit(study, "2pl"))).axes)
    5
    """
    parameters, flagged = (
        fit.parameters.set_index("item"),
        set(fit.key_fit.query("flagged")["item"]),
    )
    names = labels.chosen(items, parameters.index)
    titles = ABILITY, "Share who answered correctly"
    figure, panels = canvas.panels(len(names), *KEY_FIT_GRID, titles, ax)
    for axes, item in zip(panels, names, strict=True):
        a, b = parameters.loc[item, ["discrimination", "difficulty"]]
        probability_axes(axes, item + " *" * (item in flagged))
        axes.plot(THETA, 1 / (1 + np.exp(-a * (THETA - b))), color=GREY)
        canvas.points_with_bars(axes, fit.observed[fit.observed["item"] == item], "black")
    return figure


@styled
def dependence(fit: Any, eigenvalues: pd.DataFrame, *, ax: Ax = None) -> Figure:
    """Two panels: the eigenvalues against those of one ability, and Q3 of each pair of items.

    >>> from analysis import fit, model_fit, simulate
    >>> from analysis.quality.dependence import dimensionality
    >>> two_pl = fit(study := simulate(200, 8), "2pl")
    >>> len(dependence(model_fit(fit(study), two_pl), dimensionality(two_pl).eigenvalues).axes)
    2
    """
    figure, (scree, pairs) = canvas.panels(2, 2, 2.3, ("", ""), ax)
    scree.plot(eigenvalues["observed"], "o-", color=BLUE, label="These responses")
    scree.plot(eigenvalues["highest"], "s--", color=ACCENT, label="Highest with one ability")
    scree.set(xlabel="Component", ylabel="Eigenvalue", ylim=(0, None))
    scree.legend()
    canvas.title(scree, "Eigenvalues of the correlations")

    names = pd.Index(fit.parameters["item"])
    matrix = np.full((len(names), len(names)), np.nan)
    first, second = (names.get_indexer(fit.q3[side]) for side in ("first", "second"))
    matrix[first, second] = matrix[second, first] = fit.q3["q3"]
    extent = (0.5, len(names) + 0.5, len(names) + 0.5, 0.5)
    mesh = pairs.imshow(
        matrix, "PuOr_r", vmin=-0.4, vmax=0.4, extent=extent, aspect="auto", interpolation="nearest"
    )
    pairs.set(xlabel="Items, by position in the test")
    pairs.locator_params(integer=True)
    pairs.set_position(pairs.get_position().shrunk(0.84, 1))
    scale = pairs.inset_axes((1.04, 0, 0.05, 1))
    figure.colorbar(mesh, scale, ticks=[-0.4, 0, 0.4], boundaries=np.linspace(-0.4, 0.4, 17))
    canvas.title(pairs, "Correlations beyond ability")
    return figure


@styled
def group_difficulties(
    fairness: Any, focal: str | None = None, wave: str | None = None, *, ax: Ax = None
) -> Figure:
    """How much easier or harder each item is for a focal group than for the reference group at
    equal total score, with 95% intervals. Flagged items are named.

    `fairness` is what `fairness` returns. `focal` and `wave` are the first by default.

    >>> from analysis import fairness, simulate
    >>> len(group_difficulties(fairness(simulate(300, 8, groups=2))).axes)
    1
    """
    items = fairness.dif
    for column, value in (("focal", focal), ("wave", wave)):
        known = list(items[column].unique())
        if value is not None and value not in known:
            raise InputError(f"`{column}` must be one of {known}.")
        items = items[items[column] == (known[0] if value is None else value)]
    titles = "Items, by position in the test", "Harder  ←  delta  →  easier"
    figure, (axes,) = canvas.panels(1, 1, 2.4, titles, ax)
    items = items.assign(
        x=np.arange(len(items)) + 1, y=items["delta_mh"].clip(-WIDEST_DELTA, WIDEST_DELTA)
    )
    axes.axhspan(-1, 1, color=GREY, alpha=0.15, linewidth=0)
    for flagged, rows in items.groupby("flagged"):
        marker, colour = ("D", ACCENT) if flagged else ("o", BLUE)
        axes.errorbar(
            rows["x"], rows["y"], margin(rows["delta_se"]), fmt=marker, color=colour, elinewidth=0.6
        )
    axes.set(xlim=(0, len(items) + 1), ylim=(-1.1 * WIDEST_DELTA, 1.1 * WIDEST_DELTA))
    axes.locator_params(integer=True)
    canvas.title(axes, "For {focal}, against {reference}".format(**items.iloc[0]))
    named = items.loc[items["flagged"], ["item", "x", "y"]].to_numpy()
    canvas.label_points(axes, [(labels.shorten(item, 12), x, y, ACCENT) for item, x, y in named])
    return figure
