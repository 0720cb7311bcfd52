"""Item fit, dimensionality and fairness."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.report.colours import PALETTE
from analysis.report.findings import THETA, Findings, present
from analysis.report.plots import canvas
from analysis.report.plots.canvas import ACCENT, BLUE, GREY, Plot
from analysis.report.plots.curves import ABILITY, probability_axes

WIDEST_DIFFICULTY = 4.0
MOST_GROUPS = 4


def key_fit(found: Findings) -> Iterator[Plot]:
    fit = found.model.fit
    parameters, flagged = (
        fit.parameters.set_index("item"),
        set(fit.key_fit.query("flagged")["item"]),
    )
    groups = [name for name in fit.observed["group"].unique() if name][:MOST_GROUPS]
    colours = {"": "black"} | dict(zip(groups, PALETTE, strict=False))
    for page in canvas.pages(list(parameters.index), 4, 0.82):
        figure, panels = canvas.panels(len(page), 4, 0.82, ABILITY, "Share who answered correctly")
        for axes, item in zip(panels, page, strict=True):
            a, b = parameters.loc[item, ["discrimination", "difficulty"]]
            probability_axes(axes, item + " *" * (item in flagged))
            axes.plot(THETA, 1 / (1 + np.exp(-a * (THETA - b))), color=GREY)
            for group, seen in fit.observed[fit.observed["item"] == item].groupby("group"):
                if group == "":
                    canvas.points_with_bars(
                        axes, seen["level"], seen["share"], seen["low"], seen["high"], "black"
                    )
                elif group in colours:
                    axes.plot(seen["level"], seen["share"], color=colours[group], linewidth=0.7)
        if groups:
            canvas.legend(
                figure, {name or "all students": colour for name, colour in colours.items()}
            )
        yield Plot(
            figure,
            f"Observed shares correct over the fitted curve for items {', '.join(page)}.",
            f"Items {page[0]} to {page[-1]}.",
        )


def dependence(found: Findings) -> Iterator[Plot]:
    model = found.model
    figure, (scree, pairs) = canvas.panels(2, 2, 2.3, "", "Eigenvalue")
    eigenvalues = model.dimensionality.eigenvalues
    scree.plot(eigenvalues["observed"], "o-", color=BLUE, label="These responses")
    scree.plot(eigenvalues["highest"], "s--", color=ACCENT, label="Highest with one ability")
    scree.set(xlabel="Component", ylim=(0, None))
    scree.legend()
    canvas.title(scree, "Eigenvalues of the correlations")

    names = pd.Index([item.name for item in found.items])
    matrix = np.full((len(names), len(names)), np.nan)
    first, second = (
        names.get_indexer(model.fit.q3["first"]),
        names.get_indexer(model.fit.q3["second"]),
    )
    matrix[first, second] = matrix[second, first] = model.fit.q3["q3"]
    edges = np.arange(len(names) + 1) + 0.5
    mesh = pairs.pcolormesh(
        edges, edges, matrix, cmap="PuOr_r", vmin=-0.4, vmax=0.4, rasterized=len(names) > 100
    )
    pairs.set(xlabel="Items, by position in the test")
    pairs.invert_yaxis()
    pairs.locator_params(integer=True)
    pairs.set_position(pairs.get_position().shrunk(0.84, 1))
    figure.colorbar(
        mesh,
        pairs.inset_axes((1.04, 0, 0.05, 1)),
        ticks=[-0.4, 0, 0.4],
        boundaries=np.linspace(-0.4, 0.4, 17),
    )
    canvas.title(pairs, "Q3 of each pair")
    yield Plot(
        figure,
        "Eigenvalues against those expected from one ability, and a map of residual correlations "
        "between items.",
    )


def group_difficulties(found: Findings) -> Iterator[Plot]:
    fairness = present(found.fairness)
    for (wave, reference, focal), items in fairness.dif.groupby(
        ["wave", "reference", "focal"], sort=False
    ):
        if not fairness.difficulties.empty:
            items = items.merge(
                fairness.difficulties, "left", ["item", "wave", "reference", "focal"]
            )
        views = {"Share correct at equal score": "matched"}
        if "b_focal" in items and items["b_focal"].notna().any():
            views["Difficulty b on one scale"] = "b"
        across, up = canvas.shorten(f"Group {reference}", 60), canvas.shorten(f"Group {focal}", 40)
        figure, panels = canvas.panels(len(views), 2, 2.4, across, up)
        for axes, (heading, name) in zip(panels, views.items(), strict=True):
            _group_against_group(axes, items, name)
            canvas.title(axes, heading)
        part = f"Group {focal} against group {reference}{f', wave {wave}' if wave else ''}."
        yield Plot(figure, f"Each item's difficulty in one group against the other. {part}", part)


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
            (canvas.shorten(item, 12), *at, ACCENT)
            for item, *at in labelled[["item", x, y]].to_numpy()
        ],
    )
