"""Response curves, fitted and observed."""

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from analysis.core.profiles import THETA, HasProfiles
from analysis.plots import canvas, labels
from analysis.plots.canvas import ABILITY, BLUE, Ax, Items, styled
from analysis.study.data import Item

VISIBLE_SHARE = 0.06  # an option that never reaches this gets no points, which would only clutter
FEW = 6  # items, which get large panels


def probability_axes(axes: Axes, top: float = 1.12) -> None:
    """Set the axes for chances against ability."""
    axes.set(xlim=THETA[[0, -1]], ylim=(-0.02, top), xticks=[-2, 0, 2], yticks=[0, 0.5, 1])


def draw_options(
    axes: Axes, item: Item, colours: dict[str, str], curves: Iterable[tuple[str, NDArray, NDArray]]
) -> None:
    """Draw each (option, x, y) with its tag at its peak, and say below what the tags stand for."""
    tags, peaks = labels.tags(item.options), []
    for option, x, y in curves:
        axes.plot(x, y, color=colours[option], linewidth=2.2 if option == item.options[0] else 1)
        peaks.append((tags[option], x[y.argmax()], y.max(), colours[option]))
    canvas.label_points(axes, sorted(peaks, key=lambda peak: -peak[2]))
    canvas.write_key(axes, labels.key_lines(item.options, item))


def grid(items: Iterable[Item], large: bool = False) -> tuple[int, float, int]:
    """The columns, the height and the lines of key for panels of these items' options."""
    keys = [labels.key_lines(item.options, item) for item in items]
    wide = any(labels.shorten(line, labels.SHORT_LINE) != line for key in keys for line in key)
    return 2 if wide or large else 3, 1.75 if large else 1.45, max(map(len, keys))


@styled
def key_curves(ranking: HasProfiles, items: Items = None, *, ax: Ax = None) -> Figure:
    """The chance of a right answer against ability, with observed shares and 95% intervals.

    `items` is one name or several; all by default. A blank is in no share.

    >>> from analysis import rank, simulate
    >>> len(key_curves(rank(simulate(200, 5), progress=False), ["Q1", "Q2"]).axes)
    2
    """
    profiles = ranking.profiles
    names = labels.chosen(items, profiles.items)
    keys = profiles.options.query("correct == 1").set_index("item")
    titles, columns = [*map(labels.titled, names)], 4 if len(names) > 1 else 2
    figure, panels = canvas.panels(titles, columns, 1.3, ax, ABILITY, "Chance of a right answer")
    for axes, item in zip(panels, names, strict=True):
        option, a, b = keys.loc[item, ["option", "discrimination", "difficulty"]]
        probability_axes(axes, top=1.22)
        axes.plot(THETA, profiles.chances[item][option], color=BLUE, linewidth=2)
        seen = profiles.observed.query("item == @item and option == @option")
        canvas.points_with_bars(axes, seen, "black")
        text = f"a = {a:z.2f}, b = {b:z.2f}".replace("-", "−")
        axes.text(0.04, 0.92, text, transform=axes.transAxes, size=6.5)
    return figure


@styled
def option_curves(
    ranking: HasProfiles,
    items: Items = None,
    *,
    ax: Ax = None,
    large: bool | None = None,
) -> Figure:
    """Each option's chance against ability, labelled at its peak. The thick curve is the key.

    `items` is one name or several; all by default. Points are the observed shares among those who
    answered, with 95% intervals. Panels are `large` by default where there are few.

    >>> from analysis import rank, simulate
    >>> option_curves(rank(simulate(200, 5), progress=False), "Q3").axes[0].get_title("left")
    'Item Q3'
    """
    profiles = ranking.profiles
    names, every = labels.chosen(items, profiles.items), profiles.items.values()
    columns, height, lines = grid(every, len(names) <= FEW if large is None else large)
    if len(names) == 1 and large is None:
        columns, height = 1, 3.0
    titles, ylabel = [*map(labels.titled, names)], "Chance of choosing the option"
    figure, panels = canvas.panels(titles, columns, height, ax, ABILITY, ylabel, lines)
    for axes, name in zip(panels, names, strict=True):
        item, chances = profiles.items[name], profiles.chances[name]
        colours = labels.option_colours(every, item)
        probability_axes(axes)
        for option, seen in profiles.observed[profiles.observed["item"] == name].groupby("option"):
            if seen["share"].max() >= VISIBLE_SHARE:
                canvas.points_with_bars(axes, seen, colours[option])
        draw_options(axes, item, colours, [(one, THETA, chances[one].values) for one in chances])
    return figure
