"""Response curves, fitted and observed."""

from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes

from analysis.report.colours import option_colours
from analysis.report.findings import THETA, Findings
from analysis.report.plots import canvas
from analysis.report.plots.canvas import Plot
from analysis.report.text import number

ABILITY = "Ability (standard deviations from the mean)"
VISIBLE_SHARE = 0.06  # an option that never reaches this gets no points, which would only clutter


def probability_axes(axes: Axes, item: str) -> None:
    axes.set(xlim=(THETA[0], THETA[-1]), ylim=(-0.02, 1.12), xticks=[-2, 0, 2], yticks=[0, 0.5, 1])
    canvas.item_title(axes, item)


def key_curves(found: Findings) -> Iterator[Plot]:
    model = found.model
    keys = model.order.options.query("correct == 1").set_index("item")
    figure, panels = canvas.panels(
        len(model.key_examples), 4, 1.3, ABILITY, "Chance of a right answer"
    )
    for axes, item in zip(panels, model.key_examples, strict=True):
        key = keys.loc[item]
        colour = option_colours(found, item)[key["option"]]
        probability_axes(axes, item)
        axes.plot(THETA, model.chances[item][key["option"]], color=colour, linewidth=2)
        seen = model.observed[
            (model.observed["item"] == item) & (model.observed["option"] == key["option"])
        ]
        canvas.points_with_bars(
            axes, seen["level"], seen["share"], seen["low"], seen["high"], "black"
        )
        axes.set_ylim(top=1.22)
        text = f"a = {number(key['discrimination'], '.2f')}, b = {number(key['difficulty'], '.2f')}"
        axes.text(0.04, 0.92, text, transform=axes.transAxes, size=6.5)
    yield Plot(
        figure,
        f"The chance of a right answer against ability for items {', '.join(model.key_examples)}.",
    )


def option_curves(found: Findings) -> Iterator[Plot]:
    yield from _curve_pages(found, found.model.option_examples, columns=2, height=1.75)


def all_curves(found: Findings) -> Iterator[Plot]:
    yield from _curve_pages(found, [item.name for item in found.items], columns=3, height=1.45)


def _curve_pages(
    found: Findings, items: Sequence[str], columns: int, height: float
) -> Iterator[Plot]:
    model = found.model
    lines = canvas.key_lines([found.item(item).options for item in items])
    columns = 2 if lines else columns
    for page in canvas.pages(items, columns, height, lines):
        figure, panels = canvas.panels(
            len(page), columns, height, ABILITY, "Chance of choosing the option", lines
        )
        for axes, item in zip(panels, page, strict=True):
            chances, colours = model.chances[item], option_colours(found, item)
            tags, labels = canvas.tags(list(chances)), []
            observed = model.observed[model.observed["item"] == item]
            probability_axes(axes, item)
            for code, (option, curve) in enumerate(chances.items()):
                axes.plot(THETA, curve, color=colours[option], linewidth=1 if code else 2.2)
                seen = observed[observed["option"] == option]
                if seen["share"].max() >= VISIBLE_SHARE:
                    canvas.points_with_bars(
                        axes,
                        seen["level"],
                        seen["share"],
                        seen["low"],
                        seen["high"],
                        colours[option],
                    )
                labels.append((tags[option], curve.idxmax(), curve.max(), colours[option]))
            canvas.label_points(axes, sorted(labels, key=lambda label: -label[2]))
            canvas.write_key(axes, tags)
        alt = f"Each option's chance against ability, for items {', '.join(page)}."
        yield Plot(
            figure,
            alt,
            f"Items {page[0]} to {page[-1]}." if len(page) < len(items) == len(found.items) else "",
        )


def curves_by_score(found: Findings) -> Iterator[Plot]:
    items = list(found.by_score["item"].unique())
    lines = canvas.key_lines([item.options for item in found.items])
    columns = 2 if lines else 3
    for page in canvas.pages(items, columns, 1.4, lines):
        figure, panels = canvas.panels(
            len(page), columns, 1.4, "Total score", "Share who chose the option", lines
        )
        for axes, item in zip(panels, page, strict=True):
            colours, tags, labels = (
                option_colours(found, item),
                canvas.tags(found.item(item).options),
                [],
            )
            levels = found.by_score["level"]
            margin = 0.08 * (levels.max() - levels.min()) + 0.5
            axes.set(
                xlim=(levels.min() - margin, levels.max() + margin),
                ylim=(-0.03, 1.14),
                yticks=[0, 0.5, 1],
            )
            axes.locator_params("x", integer=True, nbins=5)
            canvas.item_title(axes, item)
            for code, (option, seen) in enumerate(
                found.by_score[found.by_score["item"] == item].groupby("option", sort=False)
            ):
                axes.plot(
                    seen["level"],
                    seen["share"],
                    "o-",
                    color=colours[option],
                    linewidth=1 if code else 2.2,
                )
                if code == 0:
                    axes.fill_between(
                        seen["level"],
                        seen["low"],
                        seen["high"],
                        color=colours[option],
                        alpha=0.12,
                        linewidth=0,
                    )
                peak = seen.loc[seen["share"].idxmax()]
                labels.append((tags[option], peak["level"], peak["share"], colours[option]))
            canvas.label_points(axes, labels)
            canvas.write_key(axes, tags)
        alt = f"The share choosing each option against total score, for items {', '.join(page)}."
        yield Plot(figure, alt, f"Items {page[0]} to {page[-1]}.")
