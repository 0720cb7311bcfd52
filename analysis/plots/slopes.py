"""Slopes over many refits, with and without the dummy respondent, and against published ones."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.core.density import density
from analysis.core.profiles import HasProfiles, Profiles
from analysis.plots import canvas, labels
from analysis.plots.canvas import BLUE, GREY, Ax, styled
from analysis.plots.curves import draw_options


@styled
def slope_densities(ranking: HasProfiles, item: str, *, ax: Ax = None) -> Figure:
    """How the slopes of one item's ranked wrong answers spread over the refits.

    Each hump is scaled to its own peak. A refit in which nobody chose an option is not in its hump.

    >>> from analysis import rank, simulate
    >>> slope_densities(rank(simulate(200, 5), progress=False), "Q3").axes[0].get_title("left")
    'Item Q3'
    """
    profiles = ranking.profiles
    (item,) = labels.chosen(item, profiles.densities)
    humps = [(option, *hump) for option, hump in profiles.densities[item].items()]
    return _humps(profiles, item, humps, "the average wrong answer", ax)


@styled
def dummy_slopes(
    profiles: Profiles, item: str, clumps: Sequence[pd.DataFrame], fits: int, *, ax: Ax = None
) -> Figure:
    """Humps for each clump of fits (a row a fit, a column an option), as high as its share."""
    humps = [
        (option, *density(values.to_numpy()) * [[1], [len(slopes) / fits]])
        for slopes in clumps
        for option, values in slopes.dropna(axis=1, how="all").items()
    ]
    return _humps(profiles, item, humps, "the dummy's option", ax)


def _humps(profiles: Profiles, name: str, humps: list, zero: str, ax: Ax) -> Figure:
    """Each of the `humps` is an option, some slopes, and its height at each."""
    item = profiles.items[name]
    colours = labels.option_colours(profiles.items.values(), item)
    xlabel, ylabel = f"Slope, measured from {zero}", "Frequency, relative to the peak"
    lines = len(labels.key_lines(item.options, item))
    figure, (axes,) = canvas.panels([labels.titled(name)], 1, 2.0, ax, xlabel, ylabel, lines)
    for option, slopes, heights in humps:
        axes.fill_between(slopes, heights, color=colours[option], alpha=0.12, linewidth=0)
    axes.set(ymargin=0.15, yticks=[])
    axes.set_ylim(bottom=0)
    draw_options(axes, item, colours, humps)
    return figure


@styled
def replicate_screen(places: pd.DataFrame, *, ax: Ax = None) -> Figure:
    """Two histograms of where the refits lie, along directions in which slopes move together."""
    titles = "Mean of the slopes", "Main joint movement"
    xlabel = "Distance from the typical refit (standard deviations)"
    figure, panels = canvas.panels(titles, 2, 1.3, ax, xlabel, "Refits")
    for axes, name in zip(panels, places, strict=True):
        axes.stairs(*np.histogram(places[name], 50), fill=True, color=BLUE)
    return figure


@styled
def published_slopes(options: pd.DataFrame, *, ax: Ax = None) -> Figure:
    """Two panels: our slopes and our percentages against a published table's."""
    titles = "Slopes, after one shift an item", "Percent choosing the option"
    figure, (slopes, percents) = canvas.panels(titles, 2, 2.3, ax, "Published", "This report")
    views = (slopes, "published_slope", "shifted"), (percents, "published_percent", "percent")
    for axes, theirs, ours in views:
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
        axes.plot(options[theirs], options[ours], "o", color=BLUE, alpha=0.6)
    return figure


@styled
def dummy_ability(fits: pd.DataFrame, *, ax: Ax = None) -> Figure:
    """Two panels of where each fit with a dummy ended, against where it started."""
    titles = "The dummy's ability", "Mean slope of the real options"
    figure, panels = canvas.panels(titles, 2, 1.5, ax, "Start value of the dummy's slope")
    for axes, name in zip(panels, ("ability", "level"), strict=True):
        axes.plot(fits["start"], fits[name], "o", color=BLUE, alpha=0.5)
    return figure
