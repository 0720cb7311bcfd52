"""Item fit, dimensionality and fairness."""

from typing import Any

import pandas as pd
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from scipy.special import expit

from analysis.core.inference import margin
from analysis.core.profiles import THETA
from analysis.plots import canvas, labels
from analysis.plots.canvas import ABILITY, ACCENT, BLUE, GREY, Ax, Items, styled
from analysis.plots.curves import probability_axes

WIDEST_DELTA = 5.0
POSITION = "Items, by position in the test"
KEY_FIT_GRID = 4, 0.82  # columns, and height


@styled
def key_fit(fit: Any, items: Items = None, *, ax: Ax = None) -> Figure:
    """Observed shares correct over the 2PL's curve, with a star on each flagged item.

    `fit` is what `model_fit` returns. `items` is one name or several, and all by default.

    >>> from analysis import fit, model_fit, simulate
    >>> study = simulate(200, 5)
    >>> len(key_fit(model_fit(fit(study), fit(study, "2pl"))).axes)
    5
    """
    parameters, flagged = fit.parameters.set_index("item"), {*fit.key_fit.query("flagged")["item"]}
    names = labels.chosen(items, parameters.index)
    titles = [labels.titled(item) + " *" * (item in flagged) for item in names]
    ylabel = "Share who answered correctly"
    figure, panels = canvas.panels(titles, *KEY_FIT_GRID, ax, ABILITY, ylabel)
    for axes, item in zip(panels, names, strict=True):
        a, b = parameters.loc[item, ["discrimination", "difficulty"]]
        probability_axes(axes)
        axes.plot(THETA, expit(a * (THETA - b)), color=GREY)
        canvas.points_with_bars(axes, fit.observed[fit.observed["item"] == item], "black")
    return figure


@styled
def dependence(fit: Any, eigenvalues: pd.DataFrame, *, ax: Ax = None) -> Figure:
    """Two panels: the eigenvalues against those of one ability, and Q3 of each pair of items.

    >>> from analysis import fit, model_fit, simulate
    >>> from analysis.quality.dependence import dimensionality
    >>> two_pl = fit(study := simulate(200, 8), "2pl")
    >>> figure = dependence(model_fit(fit(study), two_pl), dimensionality(two_pl).eigenvalues)
    >>> figure.axes[1].images[0].get_array().shape
    (8, 8)
    """
    titles = "Eigenvalues of the correlations", "Correlations beyond ability"
    figure, (scree, pairs) = canvas.panels(titles, 2, 2.3, ax)
    scree.plot(eigenvalues["observed"], "o-", color=BLUE, label="These responses")
    scree.plot(eigenvalues["highest"], "s--", color=ACCENT, label="Highest with one ability")
    scree.set(xlabel="Component", ylabel="Eigenvalue", ylim=(0, None))
    scree.legend()

    names = fit.parameters["item"]
    half = fit.q3.pivot(index="first", columns="second", values="q3").reindex(names, columns=names)
    edge = len(names) + 0.5
    image = pairs.imshow(
        half.fillna(half.T),
        "PuOr_r",
        CenteredNorm(halfrange=0.4),
        extent=(0.5, edge, edge, 0.5),
        aspect="auto",
        interpolation="nearest",
    )
    pairs.set_xlabel(POSITION)
    pairs.locator_params(integer=True)
    figure.colorbar(image, ticks=[-0.4, 0, 0.4])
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
        refusal = f"`{column}` must be one of these: {{known}}."
        items = items[items[column] == labels.chosen(value, items[column].unique(), refusal)[0]]
    title = "For {focal}, against {reference}".format_map(items.iloc[0])
    figure, (axes,) = canvas.panels([title], 1, 2.4, ax, POSITION, "Harder  ←  delta  →  easier")
    items = items.assign(
        x=range(1, len(items) + 1), y=items["delta_mh"].clip(-WIDEST_DELTA, WIDEST_DELTA)
    )
    axes.axhspan(-1, 1, color=GREY, alpha=0.15, linewidth=0)
    for flagged, rows in items.groupby("flagged"):
        marker, colour = ("D", ACCENT) if flagged else ("o", BLUE)
        axes.errorbar(
            rows["x"], rows["y"], margin(rows["delta_se"]), fmt=marker, color=colour, elinewidth=0.6
        )
    axes.set(xlim=(0, len(items) + 1), ylim=(-1.1 * WIDEST_DELTA, 1.1 * WIDEST_DELTA))
    axes.locator_params(integer=True)
    canvas.name_items(axes, items[items["flagged"]])
    return figure
