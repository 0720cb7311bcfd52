import re

import pandas as pd
import pytest
from analysis.report.table import Table
from analysis.report.text import Names, html, latex, number, plain
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.plots.labels import one_line
from analysis.report.template import Language, tidy
from analysis.study import Item

WORDING = (("A", "It is $x^2$"), ("B", "$5 or $6"), ("C", "long " * 50), ("D", r"$\input{x}$"))
NAMES = Names([Item("3", ("A",), ("B", "C", "D"), option_texts=WORDING), Item("Item4", ("A",), ())])


def filled(template, **values):
    language = Language(NAMES, [])
    return language, tidy(language.from_string(template).render(values)).strip()


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ 1|counted('item') }} and {{ 2000|counted('pair') }}", "1 item and 2,000 pairs"),
        (
            "{{ 'A'|listing }}; {{ 'AB'|listing }}; {{ 'ABCDE'|listing(3) }}",
            "A; A and B; A, B and 3 more",
        ),
        ("{{ '3'|Item }}, {{ 'Item4'|item }}, {{ ['3', '3']|items }}", "Item 3, Item4, item 3"),
        ("{{ 'A'|option('3') }}, {{ 'A'|option('Item4') }}", "A “It is $x^2$”, A"),
        ("{{ '4'|option('3') }}", "option 4"),
        ("{{ 'C'|option('3', 12) }}", "C “long long long…”"),
        (
            "One\n{% if false %}\nno\n{% endif %}\ntwo.\n\nThree {#sec-x}",
            "One\ntwo.\n\nThree {#sec-x}",
        ),
    ],
)
def test_the_language(template, text):
    language, written = filled(template)
    assert language.as_text(written) == text


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("aZ1 \n*_`$@#{}<>[]\\|~&:é中", min_size=1))
def test_no_markup_of_a_users_reaches_markdown(text):
    ways = "{{ x }}/{% macro m(v) %}{{ v }}{% endmacro %}{{ m(x) }}/{{ [x]|listing }}/{{ '' ~ x }}"
    language, written = filled(ways, x=text)
    assert re.fullmatch(r"(`\w+`\{=part\}|[^\W_]|[ /])*", written)
    assert language.as_text(written) == "/".join([one_line(text)] * 4)


def test_a_value_that_opens_a_line_begins_no_list():
    language, written = filled("- about\n  {{ 28 }}. Look\n\n1. Mine")
    assert "28." not in written
    assert language.as_text(written) == "- about\n  28. Look\n\n1. Mine"
    assert written.endswith("1. Mine")


def test_numbers():
    shown = [number(-0.001, ".2f"), number(-1.5, ".1f"), number(2e-4, "p")]
    assert shown == ["0.00", "−1.5", "<0.001"]


def test_maths_in_wording_is_maths_and_money_is_not():
    maths, money, command = (NAMES.option("3", option) for option in "ABD")
    assert "$x^2$" in latex(maths)
    assert "$" not in html(maths)
    assert plain(money) == html(money) == "B “$5 or $6”"
    assert r"\input" not in latex(command)


def test_latex_keeps_text_as_text_within_the_line():
    assert latex(r"\x{5%} ≥ a_b") == r"\textbackslash{}x\{5\%\} $\geq$ a\_b"
    frame = pd.DataFrame({"item": ["3", "Item4"], "words": ["R&D " * 90, "b"], "p": [0.5, -1]})
    written = Table.of(frame).cells(NAMES).to_latex("R&D")
    assert written.count(" & ") == 6
    assert r"\caption{R\&D}" in written
    assert 0.8 < sum(map(float, re.findall(r"([\d.]+)\\linewidth", written))) <= 1
