import json
import re
import subprocess
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.display.table import Table, own_columns
from analysis.display.text import Names, html, interval, latex, markdown, number, plain
from analysis.plots.labels import one_line
from analysis.report.template import Language, as_text, tidy
from analysis.study import Item
from tests.report.reading import needs_quarto
from tests.typesetting import compile_latex

WORDING = (("A", "It is $x^2$"), ("B", "$5 or $6"), ("C", "long " * 50), ("D", r"$\input{x}$"))
ITEM = Item("3", ("A",), ("B", "C", "D"), option_texts=WORDING, maths=True)
NAMES = Names([ITEM, Item("Item4", ("A",), ())])
AWKWARD = "aZ1 \n*_`$@#{}<>[]\\|~&:é中-.'\"^"


def filled(template, **values):
    return tidy(Language(NAMES, []).from_string(template).render(values)).strip()


def worded(text, maths):
    return Names([replace(ITEM, text=text, maths=maths)]).question("3")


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
        ("```{python}\nf'{{x}}'\n\n{% 1\n```\n{{ 2 }}", "```{python}\nf'{{x}}'\n\n{% 1\n```\n2"),
    ],
)
def test_the_language(template, text):
    assert as_text(filled(template)) == text


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(AWKWARD, min_size=1).map(lambda text: f"a{text}z"))
def test_a_users_text_is_escaped_once_however_it_is_written(text):
    ways = "{{ x }}/{% macro m(v) %}{{ v }}{% endmacro %}{{ m(x) }}/{{ [x]|listing }}/{{ '' ~ x }}"
    assert filled(ways, x=text) == "/".join([markdown(text)] * 4)
    assert as_text(markdown(text)) == one_line(text)


@needs_quarto
def test_pandoc_reads_escaped_text_as_those_words_and_nothing_else():
    rng = pd.Series(list(AWKWARD.replace("\n", "")))
    texts = ["".join(rng.sample(9, replace=True, random_state=seed)).strip() for seed in range(300)]
    command = ["quarto", "pandoc", "--from", "markdown", "--to", "json"]
    read = subprocess.check_output(
        command, input="\n\n".join(map(markdown, texts)), encoding="utf-8"
    )
    for text, block in zip(texts, json.loads(read)["blocks"], strict=True):
        words = [part for part in block["c"] if part.get("c") != ["typst", "/**/"]]
        assert block["t"] == "Para"
        assert "".join(part.get("c", " ") for part in words) == " ".join(text.split())


def test_a_value_that_opens_a_line_begins_no_list():
    written = filled("- about\n  {{ 28 }}. Look\n\n1. Mine")
    assert "28." not in written
    assert as_text(written) == "- about\n  28. Look\n\n1. Mine"


def test_numbers():
    shown = [number(-0.001, ".2f"), number(-1.5, ".1f"), number(2e-4, "p"), number(4e-4, "auto")]
    assert shown == ["0.00", "−1.5", "<0.001", "0.0004"]


@pytest.mark.parametrize("text", ["$A$1:$B$2", "echo $HOME/$USER", "$x^2$"])
def test_wording_is_literal_unless_the_study_asks_for_maths(text):
    assert plain(worded(text, False)) == html(worded(text, False)) == text
    assert latex(worded(text, False)).count(r"\$") == text.count("$")


@pytest.mark.parametrize(
    ("text", "is_maths"),
    [
        *((text, True) for text in ["$x^2$", r"$\csc x$", r"$50\%$", r"$\text{a \$ b}$"]),
        *((text, False) for text in ["$5 or $6", "$ x$", "$x$1", r"$\input{x}$", "$50%$"]),
    ],
)
def test_with_maths_pandocs_rule_decides(text, is_maths):
    assert plain(worded(text, True)) == text
    assert ("$" not in html(worded(text, True))) == is_maths


def table_of(**columns):
    return Table(*own_columns(pd.DataFrame(columns)), NAMES, False, caption="R&D, τ and I²")


def test_latex_keeps_text_as_text_within_the_line():
    assert latex(r"\x{5%} ≥ a_b") == r"\textbackslash{}x\{5\%\} \ensuremath{\geq} a\_b"
    written = table_of(item=["3", "Item4"], words=["R&D " * 90, "b"], p=[0.5, -1]).to_latex()
    assert written.count(" & ") == 6
    assert r"\caption{R\&D" in written
    assert 0.8 < sum(map(float, re.findall(r"([\d.]+)\\linewidth", written))) <= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "program"),
    [
        (
            r"θ Δ μ ≤ ≥ ½ 5° x² H₂O <a> | -- “é ł” $\text{m} \dfrac{θ}{2} \leqslant 50\%$",
            "pdflatex",
        ),
        ("сила 速度 θ", "lualatex"),
    ],
)
def test_a_download_compiles_with_the_preamble_that_it_states(tmp_path, words, program):
    table = table_of(words=[worded(words, True)]).to_latex()
    preamble = table.splitlines()[0].removeprefix("% Needs ")
    assert ("LuaLaTeX" in preamble) == (program == "lualatex")
    document = (
        f"\\documentclass{{article}}{preamble}\n\\begin{{document}}\n{table}\\end{{document}}"
    )
    (tmp_path / "table.tex").write_text(document, encoding="utf-8")
    compile_latex(program, tmp_path / "table.tex")


@pytest.mark.parametrize(
    ("values", "spec", "shown"),
    [
        ((0.31, 0.2, 0.42), ".2f", "0.31 (0.20 to 0.42)"),
        ((0.002, 0.0016, 0.0024), ".3f", "0.0020 (0.0016 to 0.0024)"),
        ((0.05, 0.0498, 0.0503), ".0%", "5.00% (4.98% to 5.03%)"),
        ((0, 0, 0), ".1f", "0.0 (0.0 to 0.0)"),
        ((0.5, float("nan"), float("nan")), ".1f", "0.5"),
    ],
)
def test_an_intervals_ends_are_told_apart(values, spec, shown):
    assert interval(*values, spec) == shown
