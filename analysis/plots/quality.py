"""Item fit, dimensionality and fairness."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.core.profiles import THETA
from analysis.errors import InputError
from analysis.plots import canvas, labels
from analysis.plots.canvas import ABILITY, ACCENT, BLUE, GREY, Ax, styled
from analysis.plots.curves import probability_axes
from analysis.quality.dependence import Dimensionality
from analysis.quality.summary import Fairness, ModelFit

WIDEST_DIFFICULTY = 4.0
MOST_GROUPS = 4
KEY_FIT_GRID = 4, 0.82  # columns, and height


@styled
def key_fit(fit: ModelFit, items: str | Iterable[str] | None = None, *, ax: Ax = None) -> Figure:
    """Observed shares correct over the 2PL's curve, with a star on each flagged item.

    `items` is one name or several; all by default. Thin lines show up to four groups.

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
    groups = [name for name in fit.observed["group"].unique() if name][:MOST_GROUPS]
    colours = dict(zip(groups, labels.PALETTE, strict=False))
    titles = ABILITY, "Share who answered correctly"
    figure, panels = canvas.panels(len(names), *KEY_FIT_GRID, titles, ax)
    for axes, item in zip(panels, names, strict=True):
        a, b = parameters.loc[item, ["discrimination", "difficulty"]]
        probability_axes(axes, item + " *" * (item in flagged))
        axes.plot(THETA, 1 / (1 + np.exp(-a * (THETA - b))), color=GREY)
        for group, seen in fit.observed[fit.observed["item"] == item].groupby("group"):
            if group == "":
                canvas.points_with_bars(axes, seen, "black")
            elif group in colours:
                axes.plot(seen["level"], seen["share"], color=colours[group], linewidth=0.7)
    if groups:
        canvas.legend(panels[0], {"all students": "black"} | colours)
    return figure


@styled
def dependence(fit: ModelFit, dimensions: Dimensionality, *, ax: Ax = None) -> Figure:
    """Two panels: the eigenvalues against those of one ability, and Q3 of each pair of items.

    >>> from analysis import fit, model_fit, simulate
    >>> from analysis.quality.dependence import dimensionality
    >>> two_pl = fit(study := simulate(200, 8), "2pl")
    >>> len(dependence(model_fit(fit(study), two_pl), dimensionality(two_pl)).axes)
    2
    """
    figure, (scree, pairs) = canvas.panels(2, 2, 2.3, ("", ""), ax)
    eigenvalues = dimensions.eigenvalues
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
    fairness: Fairness, focal: str | None = None, wave: str | None = None, *, ax: Ax = None
) -> Figure:
    """Each item in a focal group against the reference group, with flagged items labelled.

    `focal` and `wave` are the first by default. One panel has the shares correct at equal score.
    A second has the linked difficulties, where the groups are large and `ax` is not one Axes.

    >>> from analysis import fairness, simulate
    >>> len(group_difficulties(fairness(simulate(300, 8, groups=2))).axes)
    2
    """
    items = fairness.dif
    for column, value in (("focal", focal), ("wave", wave)):
        known = list(items[column].unique())
        if value is not None and value not in known:
            raise InputError(f"`{column}` must be one of {known}.")
        items = items[items[column] == (known[0] if value is None else value)]
    if not fairness.difficulties.empty:
        items = items.merge(fairness.difficulties, "left", ["item", "wave", "reference", "focal"])
    views = {"Share correct at equal score": "matched"}
    if "b_focal" in items and items["b_focal"].notna().any() and not isinstance(ax, Axes):
        views["Difficulty b on one scale"] = "b"
    across, up = (f"Group {items[side].iloc[0]}" for side in ("reference", "focal"))
    titles = labels.shorten(across, 60), labels.shorten(up, 40)
    figure, panels = canvas.panels(len(views), 2, 2.4, titles, ax)
    for axes, (heading, name) in zip(panels, views.items(), strict=True):
        _group_against_group(axes, items, name)
        canvas.title(axes, heading)
    return figure


def _group_against_group(axes: Axes, items: pd.DataFrame, name: str) -> None:
    x, y = f"{name}_reference", f"{name}_focal"
    items = items[items[[x, y]].abs().max(axis=1) <= WIDEST_DIFFICULTY]
    limits = (
        (0, 1)
        if name == "matched" or items.empty
        else (items[[x, y]].min(axis=None) - 0.5, items[[x, y]].max(axis=None) + 0.5)
    )
    axes.set(xlim=limits, ylim=limits)
    axes.plot(limits, limits, color=GREY, linewidth=0.6)
    for flagged, rows in items.groupby("flagged"):
        style = (
            {"fmt": "D", "color": ACCENT} if flagged else {"fmt": "o", "color": BLUE, "alpha": 0.7}
        )
        axes.errorbar(rows[x], rows[y], rows[f"{y}_se"], rows[f"{x}_se"], elinewidth=0.6, **style)
    labelled = items[items["flagged"]]
    canvas.label_points(
        axes,
        [
            (labels.shorten(item, 12), *at, ACCENT)
            for item, *at in labelled[["item", x, y]].to_numpy()
        ],
    )
