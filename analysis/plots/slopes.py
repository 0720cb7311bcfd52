"""Slopes over many refits, with and without the dummy respondent, and against published ones."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from analysis.core.density import density
from analysis.core.profiles import HasProfiles, Profiles
from analysis.plots import canvas, labels
from analysis.plots.canvas import BLUE, GREY, Ax, styled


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
    return _humps(profiles, item, [profiles.densities[item]], "the average wrong answer", ax)


@styled
def dummy_slopes(
    profiles: Profiles, item: str, clumps: Sequence[pd.DataFrame], fits: int, *, ax: Ax = None
) -> Figure:
    """Humps for each clump of fits (a row a fit, a column an option), as high as its share."""
    parts = [
        {
            option: density(values.to_numpy()) * [[1], [len(slopes) / fits]]
            for option, values in slopes.dropna(axis=1, how="all").items()
        }
        for slopes in clumps
    ]
    return _humps(profiles, item, parts, "the dummy's option", ax)


def _humps(
    profiles: Profiles, name: str, parts: list[dict[str, NDArray]], zero: str, ax: Ax
) -> Figure:
    item, colours, peaks = (
        profiles.items[name],
        labels.option_colours(profiles.items.values(), profiles.items[name]),
        [],
    )
    tags, key = labels.tags(item.options), labels.key_lines(item.options, item)
    titles = f"Slope, measured from {zero}", "Frequency, relative to the peak"
    figure, (axes,) = canvas.panels(1, 1, 2.0, titles, ax, len(key))
    for part in parts:
        for option, (at, height) in part.items():
            axes.plot(at, height, color=colours[option])
            axes.fill_between(at, height, color=colours[option], alpha=0.12, linewidth=0)
            peaks.append((tags[option], at[height.argmax()], height.max(), colours[option]))
    axes.set(xlim=axes.get_xlim(), ylim=(0, 1.15 * max(peak[2] for peak in peaks)), yticks=[])
    canvas.item_title(axes, name)
    canvas.label_points(axes, peaks)
    canvas.write_key(axes, key)
    return figure


@styled
def replicate_screen(places: pd.DataFrame, *, ax: Ax = None) -> Figure:
    """Two histograms of where the refits lie, along directions in which slopes move together."""
    titles = "Distance from the typical refit (standard deviations)", "Refits"
    figure, panels = canvas.panels(2, 2, 1.3, titles, ax)
    headings = ["Mean of the slopes", "Main joint movement"]
    for axes, name, heading in zip(panels, places, headings, strict=True):
        axes.stairs(*np.histogram(places[name], 50), fill=True, color=BLUE)
        canvas.title(axes, heading)
    return figure


@styled
def published_slopes(options: pd.DataFrame, *, ax: Ax = None) -> Figure:
    """Two panels: our slopes and our percentages against a published table's."""
    figure, panels = canvas.panels(2, 2, 2.3, ("Published", "This report"), ax)
    views = [
        ("published_slope", "shifted", "Slopes, after one shift an item"),
        ("published_percent", "percent", "Percent choosing the option"),
    ]
    for axes, (theirs, ours, heading) in zip(panels, views, strict=True):
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
        axes.plot(options[theirs], options[ours], "o", color=BLUE, alpha=0.6)
        canvas.title(axes, heading)
    return figure


@styled
def dummy_ability(fits: pd.DataFrame, *, ax: Ax = None) -> Figure:
    """Two panels of where each fit with a dummy ended, against where it started."""
    figure, panels = canvas.panels(2, 2, 1.5, ("Start value of the dummy's slope", ""), ax)
    headings = {"ability": "The dummy's ability", "level": "Mean slope of the real options"}
    for axes, (name, heading) in zip(panels, headings.items(), strict=True):
        axes.plot(fits["start"], fits[name], "o", color=BLUE, alpha=0.5)
        canvas.title(axes, heading)
    return figure
