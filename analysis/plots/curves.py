"""Response curves, fitted and observed."""

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.core.profiles import THETA, HasProfiles
from analysis.plots import canvas, labels
from analysis.plots.canvas import ABILITY, Ax, styled
from analysis.study.data import Item

VISIBLE_SHARE = 0.06  # an option that never reaches this gets no points, which would only clutter
FEW = 6  # items, which get large panels


def probability_axes(axes: Axes, item: str) -> None:
    axes.set(xlim=(THETA[0], THETA[-1]), ylim=(-0.02, 1.12), xticks=[-2, 0, 2], yticks=[0, 0.5, 1])
    canvas.item_title(axes, item)


def grid(items: Iterable[Item], large: bool = False) -> tuple[int, float, int]:
    """The columns, the height and the lines of key for panels of these items' options."""
    keys = [labels.key_lines(item.options, item) for item in items]
    wide = any(labels.shorten(line, labels.SHORT_LINE) != line for key in keys for line in key)
    return 2 if wide or large else 3, 1.75 if large else 1.45, max(map(len, keys))


@styled
def key_curves(
    ranking: HasProfiles, items: str | Iterable[str] | None = None, *, ax: Ax = None
) -> Figure:
    """The chance of a right answer against ability, with observed shares and 95% intervals.

    `items` is one name or several; all by default. A blank is in no share.

    >>> from analysis import rank, simulate
    >>> len(key_curves(rank(simulate(200, 5), progress=False), ["Q1", "Q2"]).axes)
    2
    """
    profiles = ranking.profiles
    names = labels.chosen(items, profiles.items)
    keys = profiles.options.query("correct == 1").set_index("item")
    columns = 4 if len(names) > 1 else 2
    figure, panels = canvas.panels(
        len(names), columns, 1.3, (ABILITY, "Chance of a right answer"), ax
    )
    for axes, item in zip(panels, names, strict=True):
        option, a, b = keys.loc[item, ["option", "discrimination", "difficulty"]]
        probability_axes(axes, item)
        colour = labels.option_colours(profiles.items.values(), profiles.items[item])[option]
        axes.plot(THETA, profiles.chances[item][option], color=colour, linewidth=2)
        seen = profiles.observed.query("item == @item and option == @option")
        canvas.points_with_bars(axes, seen, "black")
        axes.set_ylim(top=1.22)
        text = f"a = {a:z.2f}, b = {b:z.2f}".replace("-", "−")
        axes.text(0.04, 0.92, text, transform=axes.transAxes, size=6.5)
    return figure


@styled
def option_curves(
    ranking: HasProfiles,
    items: str | Iterable[str] | None = None,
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
    shown = [profiles.items[name] for name in labels.chosen(items, profiles.items)]
    columns, height, lines = grid(
        profiles.items.values(), len(shown) <= FEW if large is None else large
    )
    columns, height = (1, 3.0) if len(shown) == 1 and large is None else (columns, height)
    titles = ABILITY, "Chance of choosing the option"
    figure, panels = canvas.panels(len(shown), columns, height, titles, ax, lines)
    for axes, item in zip(panels, shown, strict=True):
        colours, tags, peaks = (
            labels.option_colours(profiles.items.values(), item),
            labels.tags(item.options),
            [],
        )
        observed = profiles.observed[profiles.observed["item"] == item.name]
        probability_axes(axes, item.name)
        for code, (option, curve) in enumerate(profiles.chances[item.name].items()):
            axes.plot(THETA, curve.to_numpy(), color=colours[option], linewidth=1 if code else 2.2)
            seen = observed[observed["option"] == option]
            if seen["share"].max() >= VISIBLE_SHARE:
                canvas.points_with_bars(axes, seen, colours[option])
            peaks.append((tags[option], curve.idxmax(), curve.max(), colours[option]))
        canvas.label_points(axes, sorted(peaks, key=lambda peak: -peak[2]))
        canvas.write_key(axes, labels.key_lines(item.options, item))
    return figure
