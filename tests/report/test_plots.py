"""The figures, as a notebook calls them."""

import warnings
from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure

from analysis import InputError, compare_classes, plots, rank, simulate
from analysis.core.profiles import THETA


@pytest.fixture(scope="module")
def ranking(small):
    return rank(small, progress=False)


def test_a_plot_draws_the_fitted_curves_on_the_users_axes_and_leaves_their_style(ranking):
    before, figure = dict(matplotlib.rcParams), Figure()
    left, right = figure.subplots(1, 2)
    assert plots.option_curves(ranking, "Q7", ax=right) is figure
    assert not left.lines
    drawn = [line.get_ydata() for line in right.lines if np.array_equal(line.get_xdata(), THETA)]
    np.testing.assert_allclose(drawn, ranking.fit.curves.probabilities(THETA)[6])
    assert plots.key_curves(ranking, ["Q1", "Q2"], ax=Figure().subplots(2)).axes[1].lines
    assert dict(matplotlib.rcParams) == before


def test_a_notebook_shows_a_figure_without_pyplot(ranking):
    assert plots.slope_densities(ranking, "Q2")._repr_png_().startswith(b"\x89PNG")


def test_an_unknown_item_or_too_few_axes_is_named(ranking):
    with pytest.raises(InputError, match=r"No item Q70.*Q8"):
        plots.option_curves(ranking, "Q70")
    with pytest.raises(InputError, match="2 panels"):
        plots.option_curves(ranking, ["Q1", "Q2"], ax=Figure().subplots())


def test_a_key_sets_the_maths_that_it_can_and_keeps_all_else_as_text(ranking):
    profiles = replace(ranking.profiles, items=dict(ranking.profiles.items))
    wording = ("A", "$5 or $6"), ("B", r"$\frac{1}{$"), ("C", r"$\frac{1}{2}mv^2$ or $5")
    profiles.items["Q1"] = replace(profiles.items["Q1"], option_texts=wording, maths=True)
    figure = plots.option_curves(profiles, "Q1")
    key = figure.axes[0].texts[-1]
    assert key.get_parse_math()
    lines = [r"A: \$5 or \$6", r"B: \$\frac{1}{\$", r"C: $\frac{1}{2}mv^2$ or \$5"]
    assert key.get_text().splitlines() == lines
    figure.draw_without_rendering()


def test_labels_at_one_point_keep_clear_of_each_other_and_inside_the_panel():
    figure, (axes,) = plots.canvas.panels([""], 3, 1.45, None)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    plots.canvas.label_points(axes, [(text, 0, 0, "black") for text in [*"ABCDEF", "Q107"]])
    figure.draw_without_rendering()
    boxes = [text.get_bbox_patch().get_window_extent().padded(-0.5) for text in axes.texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(axes.bbox.contains(*box.min) for box in boxes)


def test_each_class_has_its_own_difference_in_its_own_row():
    classes = compare_classes(simulate(400, 12, classes=32))
    (axes,) = classes.plot().axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    drawn = {names[round(y)]: x for x, y in axes.lines[-1].get_xydata()}
    assert len(drawn) == 30
    assert drawn.items() < classes.scores.set_index("class")["difference"].to_dict().items()
    with pytest.raises(InputError, match="No cluster optics"):
        classes.plot(["optics"])


def test_wording_in_any_script_is_drawn_with_a_font_that_has_it(ranking, tmp_path):
    fonts = [font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name]
    for letter in "力は一定힘加速度":
        if not any(font_manager.get_font(font.fname).get_char_index(ord(letter)) for font in fonts):
            pytest.skip(f"no installed font has {letter}")
    profiles = replace(ranking.profiles, items=dict(ranking.profiles.items))
    wording = (
        ("A", "力は一定 힘 加速度"),
        ("B", r"$\frac{1}{$"),
        ("C", r"$\frac{1}{2}mv^2$ or $5"),
    )
    profiles.items["Q1"] = replace(profiles.items["Q1"], option_texts=wording, maths=True)
    figure = plots.option_curves(profiles, "Q1")
    key = figure.axes[0].texts[-1]
    assert key.get_parse_math()
    assert key.get_text().splitlines() == [
        "A: 力は一定 힘 加速度",
        r"B: \$\frac{1}{\$",
        r"C: $\frac{1}{2}mv^2$ or \$5",
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # a missing glyph is a warning
        figure.savefig(tmp_path / "figure.pdf")
