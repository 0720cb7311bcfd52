"""The picture of the whole ranking."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.stats import norm

from analysis import plots, rank
from analysis.plots import whole


@pytest.fixture(scope="module")
def ranking(small):
    return rank(small, progress=False)


def texts(figure, kind):
    return [text for axes in figure.axes for text in axes.texts if text.get_gid() == kind]


def test_letters_bars_and_colours_are_those_of_the_ranking(ranking):
    figure = Figure((6, 3))
    assert plots.overview(ranking, ax=figure.subplots()) is figure
    ranked, letters = ranking.ranked(), texts(figure, "option")
    assert [letter.get_text() for letter in letters] == list(ranked["option"])

    better = ranking.pairs.query("verdict == 'better'")
    wins, losses = (
        set(zip(better["item"], better[side], strict=True)) for side in ("higher", "lower")
    )
    standings = [
        (key in wins, key in losses) for key in zip(ranked["item"], ranked["option"], strict=True)
    ]
    assert len(set(standings)) > 2
    assert [each.get_color() for each in letters] == [whole.STANDINGS[key][1] for key in standings]

    # Read the heights back through the scale that a reader sees.
    axes = figure.axes[0]
    top, zero, _ = axes.get_yticks()
    per_slope = (top - zero) / (reach := float(axes.get_yticklabels()[0].get_text()))
    _, lines, bars = axes.collections
    zeros = dict(
        zip(ranked["item"].unique(), [line[0, 1] for line in lines.get_segments()], strict=True)
    )
    read = 0
    for row, letter, bar in zip(ranked.itertuples(), letters, bars.get_paths(), strict=True):
        if abs(row.slope) + 1.96 * row.se < reach:
            heights = np.array([letter.get_position()[1], *bar.get_extents().intervaly])
            expected = row.slope + norm.ppf([0.5, 0.025, 0.975]) * row.se
            np.testing.assert_allclose((heights - zeros[row.item]) / per_slope, expected)
            read += 1
    assert read > len(ranked) / 2


@pytest.mark.parametrize(("count", "pages"), [(1, 1), (12, 1), (47, 1), (170, 1), (400, 3)])
def test_any_length_of_test_fits_the_page_with_no_text_on_other_text(ranking, count, pages):
    own = ranking.fit.study.items
    items = [replace(own[number % len(own)], name=f"Q{number}") for number in range(count)]
    by_item = ranking.options.groupby("item")
    options = pd.concat(
        by_item.get_group(own[number % len(own)].name).assign(item=item.name)
        for number, item in enumerate(items)
    )
    profiles = replace(ranking.profiles, items={item.name: item for item in items}, options=options)
    parts = whole.pages(profiles)
    assert len(parts) == pages
    assert [name for part in parts for name in part] == [item.name for item in items]

    figure = plots.overview(profiles, parts[0])
    assert figure.get_figheight() < 8.2
    names, letters = texts(figure, "item"), texts(figure, "option")
    assert [name.get_text() for name in names] == parts[0]
    assert min(text.get_size() for text in [*names, *letters]) >= 6.5
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [text.get_window_extent(renderer).padded(-0.7) for text in [*names[:20], *letters[:60]]]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
