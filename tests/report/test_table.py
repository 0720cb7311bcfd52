import re

import pandas as pd

from analysis.display.table import Table, own_columns
from analysis.display.text import Names


def cells(**columns):
    return Table(*own_columns(pd.DataFrame(columns)), Names([]), False).cells


def test_only_names_in_the_style_of_code_become_readable_headers():
    names = {"p_adjusted": [0.5], "mean_score": [1], "p": [0.1], "pH": [7], "q_1": [2]}
    assert cells(**names).headers == ("Adjusted p", "Mean score", "p", "pH", "q_1")


def test_a_long_narrow_table_is_printed_in_two_halves_with_every_row():
    printed = cells(n=range(101, 142), twice=range(202, 284, 2)).to_typst()
    values = re.findall(r'\("(\d*)"\)', printed.partition("cells:")[2])
    assert values[:5] == ["101", "202", "", "122", "244"]
    assert values[-5:] == ["121", "242", "", "", ""]
    assert len(set(values) - {""}) == 82
    assert cells(n=range(41), words=["many words " * 8] * 41).to_typst().count('("n")') == 1


def test_words_get_a_line_of_their_own_on_a_phone_only_if_the_figures_then_fit():
    figures = {f"x{number}": [10.5] for number in range(9)}
    why = ["A reason that takes a good many words to give."]
    few = cells(**dict(list(figures.items())[:3]), why=why).to_html("few")
    assert "stacked" in few
    assert f'<td class="wide">{why[0]}</td>' in few
    assert "stacked" not in cells(**figures, why=why).to_html("many")
    assert "stacked" not in cells(**figures).to_html("no words")


def test_a_table_with_no_rows_shows_its_headers_in_every_format():
    empty = cells(item=[], slope=[])
    for shown in (empty.to_markdown(), empty.to_html("none"), empty.to_typst(), empty.to_latex("")):
        assert "Slope" in shown
