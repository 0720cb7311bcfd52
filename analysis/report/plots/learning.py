"""Transitions between waves, and test information."""

from collections.abc import Iterator

import numpy as np

from analysis.report.findings import THETA, Findings, present
from analysis.report.plots import canvas
from analysis.report.plots.canvas import ACCENT, BLUE, GREY, Plot
from analysis.report.plots.curves import ABILITY


def transition_grids(found: Findings) -> Iterator[Plot]:
    changes = present(found.transitions)
    before, after = (canvas.shorten(wave, 30) for wave in changes.waves)
    supported = {
        tuple(pair)
        for pair in changes.pairs.query("to_key or slopes == 1")[
            ["item", "higher", "lower"]
        ].to_numpy()
    }
    lines = canvas.key_lines([list(table) for table in changes.counts.values()])
    columns, height = (2, 2.0) if lines or max(map(len, changes.counts.values())) > 7 else (3, 1.45)
    for page in canvas.pages(list(changes.counts), columns, height, lines):
        figure, panels = canvas.panels(
            len(page), columns, height, f"Answer in wave {after}", f"Answer in wave {before}", lines
        )
        for axes, item in zip(panels, page, strict=True):
            table = changes.counts[item]
            options, counts = list(table), table.to_numpy()
            known = found.item(item).options
            tags = canvas.tags([*known, *(option for option in options if option not in known)])
            better = np.array(
                [[(item, new, old) in supported for new in options] for old in options]
            )
            better[1:, 0] = True
            rows, cells = np.nonzero(counts)
            colours = np.select([better, better.T], [BLUE, ACCENT], GREY)[rows, cells]
            side = canvas.size_in_points(axes).min() / len(options)
            axes.scatter(
                cells,
                rows,
                side**2 * counts[rows, cells] / max(counts.max(), 1),
                c=colours,
                marker="s",
                alpha=0.4,
                linewidths=0,
            )
            for row, cell in zip(rows, cells, strict=True):
                axes.text(
                    cell,
                    row,
                    str(counts[row, cell]),
                    ha="center",
                    va="center",
                    size=min(6.5, side / 2.4),
                )
            ticks = range(len(options)), [tags[option] for option in options]
            axes.set_xticks(*ticks)
            axes.set_yticks(*ticks)
            axes.set(xlim=(-0.5, len(options) - 0.5), ylim=(len(options) - 0.5, -0.5))
            canvas.item_title(axes, item)
            canvas.write_key(axes, {option: tags[option] for option in options})
        canvas.legend(
            figure,
            {"to a better answer": BLUE, "to a worse one": ACCENT, "same, or not settled": GREY},
        )
        alt = f"Grids of students' moves between options, for items {', '.join(page)}."
        yield Plot(figure, alt, f"Items {page[0]} to {page[-1]}.")


def information(found: Findings) -> Iterator[Plot]:
    curves = present(found.scoring).information
    figure, (axes,) = canvas.panels(1, 1, 2.0, ABILITY, "Test information")
    axes.plot(THETA, curves["with"], color=BLUE, linewidth=1.8, label="With the wrong answers")
    axes.plot(THETA, curves["without"], "--", color=ACCENT, label="Right and wrong alone")
    axes.fill_between(THETA, curves["without"], curves["with"], color=BLUE, alpha=0.1, linewidth=0)
    axes.set(xlim=(THETA[0], THETA[-1]), ylim=(0, None))
    axes.legend()
    yield Plot(figure, "Test information against ability, with and without the wrong answers.")
