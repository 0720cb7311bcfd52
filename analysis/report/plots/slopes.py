"""Slopes over many refits, with and without the dummy respondent, and against published ones."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from analysis.ranking.density import density
from analysis.report.colours import option_colours
from analysis.report.findings import Findings, present
from analysis.report.plots import canvas
from analysis.report.plots.canvas import BLUE, GREY, Plot

FROM_DUMMY = "Slope, measured from the dummy's option"


def resampled_slopes(found: Findings) -> Iterator[Plot]:
    if item := found.model.slopes_example:
        label = "Slope, measured from the average wrong answer"
        yield _density_plot(found, item, [found.model.densities[item]], label, "over the refits")


def dummy_slopes(found: Findings) -> Iterator[Plot]:
    anomaly, item = present(found.model.anomaly), present(found.model.slopes_example)
    parts = [_densities(found, cluster) for cluster in anomaly.clusters.index]
    yield _density_plot(
        found, item, parts, FROM_DUMMY, f"with a dummy respondent, in {len(parts)} clusters"
    )


def smaller_cluster(found: Findings) -> Iterator[Plot]:
    anomaly, item = present(found.model.anomaly), present(found.model.slopes_example)
    if len(anomaly.clusters) > 1:
        second = anomaly.clusters["fits"].sort_values(kind="stable").index[-2]
        yield _density_plot(
            found, item, [_densities(found, second)], FROM_DUMMY, "in the smaller cluster"
        )


def _densities(found: Findings, cluster: int) -> dict[str, NDArray]:
    anomaly = present(found.model.anomaly)
    slopes = anomaly.slopes[anomaly.fits["cluster"] == cluster].dropna(axis=1, how="all")
    share = np.array([[1], [len(slopes) / len(anomaly.slopes)]])
    return {option: density(values.to_numpy()) * share for option, values in slopes.items()}


def _density_plot(
    found: Findings, item: str, parts: list[dict[str, NDArray]], x_label: str, where: str
) -> Plot:
    options = found.item(item).options
    colours, tags = option_colours(found, item), canvas.tags(options)
    figure, (axes,) = canvas.panels(
        1, 1, 2.0, x_label, "Frequency, relative to the peak", canvas.key_lines([options])
    )
    labels = []
    for part in parts:
        for option, (at, height) in part.items():
            axes.plot(at, height, color=colours[option])
            axes.fill_between(at, height, color=colours[option], alpha=0.12, linewidth=0)
            labels.append((tags[option], at[height.argmax()], height.max(), colours[option]))
    axes.set(xlim=axes.get_xlim(), ylim=(0, 1.15 * max(label[2] for label in labels)), yticks=[])
    canvas.item_title(axes, item)
    canvas.label_points(axes, labels)
    canvas.write_key(axes, tags)
    return Plot(figure, f"Distributions of the slopes of item {item}'s wrong answers {where}.")


def replicate_screen(found: Findings) -> Iterator[Plot]:
    places = present(found.model.anomaly).screen.places
    figure, panels = canvas.panels(
        2, 2, 1.3, "Distance from the typical refit (standard deviations)", "Refits"
    )
    for axes, name, heading in zip(
        panels, places, ["Mean of the slopes", "Main joint movement"], strict=True
    ):
        axes.stairs(*np.histogram(places[name], 50), fill=True, color=BLUE)
        canvas.title(axes, heading)
    yield Plot(
        figure,
        "Two histograms of where each refit lies along directions in which slopes move together.",
    )


def dummy_ability(found: Findings) -> Iterator[Plot]:
    fits = present(found.model.anomaly).fits
    figure, panels = canvas.panels(2, 2, 1.5, "Start value of the dummy's slope", "")
    for axes, name, heading in zip(
        panels,
        ["ability", "level"],
        ["The dummy's ability", "Mean slope of the real options"],
        strict=True,
    ):
        axes.plot(fits["start"], fits[name], "o", color=BLUE, alpha=0.5)
        canvas.title(axes, heading)
    yield Plot(
        figure,
        "The dummy's fitted ability, and the mean slope, against the start value of each fit.",
    )


def published_slopes(found: Findings) -> Iterator[Plot]:
    options = present(found.model.published).options.query("not filled")
    figure, (slopes, shares) = canvas.panels(2, 2, 2.3, "Published", "This report")
    _against(
        slopes, options["published_slope"], options["shifted"], "Slopes, after one shift an item"
    )
    _against(
        shares, options["published_percent"], options["percent"], "Percent choosing the option"
    )
    yield Plot(
        figure,
        "This report's slopes and percentages against the published ones, with the line of "
        "equality.",
    )


def _against(axes: Axes, published: NDArray, ours: NDArray, heading: str) -> None:
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
    axes.plot(published, ours, "o", color=BLUE, alpha=0.6)
    canvas.title(axes, heading)
