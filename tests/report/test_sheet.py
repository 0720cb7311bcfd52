"""An item's sheet, as Python gives it. test_site.py has what needs a browser."""

import re
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest

from analysis import InputError, Results, load_study, simulate
from analysis.display.sheet import label_places
from tests.report.reading import ODD_WORDS, needs_quarto
from tests.shared_data import ROOT

DEMO = ROOT / "data/demo"
JARGON = r"class [ABC]\b|delta|RMSD|flagged|slope|\bnan\b|\bNone\b|\bwave\b|[\ufdd0-\ufdd5]"


def results_of(study):
    return Results(study, jobs=1, progress=False)


def words(markup):
    markup = re.sub(r"(?s)<(style|svg).*?</\1>", "", markup)
    return " ".join(unescape(re.sub("<[^>]*>", "", re.sub("<t[dh]", r" \g<0>", markup))).split())


def read(results, item):
    return words(results.sheet(item)._repr_html_())


@pytest.fixture(scope="module")
def demo():
    return results_of(load_study(DEMO / "study.yml", resampling={"replicates": 50}))


@pytest.mark.slow
def test_an_unfair_item_shows_each_sections_shares_as_the_file_has_them(demo):
    text = read(demo, "Q4")
    order = ["Synthetic", "largest result?", "Revise", "What to try", "students answered"]
    assert sorted(order, key=text.index) == order
    answers = pd.read_csv(DEMO / "synthetic-responses.csv").dropna(subset="Q4")
    chose = answers["Q4"].eq("D").groupby([answers["wave"], answers["section"]])
    shares = [
        f"{chose.mean()[wave, section]:.0%}"
        for wave in ("pre", "post")
        for section in ("evening", "day", "online")
    ]
    assert "At the pretest At the post-test Option evening day online" in text
    assert f"D “24 × 0.9” {' '.join(shares)}" in text
    assert f"for D “24 × 0.9”: {shares[0]} of “evening” students chose it" in text
    count, answered = chose.sum()["pre"].sum(), chose.size()["pre"].sum()
    assert f"suggests: Multiplying always makes bigger {count / answered:.0%} ({count})" in text
    assert "How the groups differ" not in read(demo, "Q1")


@pytest.mark.slow
def test_every_sheet_is_plain_and_says_what_the_results_do(demo):
    verdicts = demo.revision.items.set_index("item")["verdict"]
    for item in demo.items:
        page = demo.sheet(item.name)._repr_html_()
        text = words(page)
        assert re.findall(JARGON, text) == []
        assert f"{verdicts[item.name].capitalize()} this question." in text
        assert "from all sittings together" in text
        assert '<details class="rule">' in page
        assert "It is no test" in text
        assert "†" not in text
        said = {
            (higher, lower, relation)
            for line in re.findall("<li><b>(.*?)</li>", page)
            for higher, rest in [re.sub(" “.*?”", "", words(line)).split(" is ")]
            for relation, lowers in re.findall("(better|equal) t\\w+ ([A-E, and]+)", rest)
            for lower in re.findall("[A-E]", lowers)
        }
        pairs = demo.order.pairs.query("item == @item.name and verdict != 'undecided'")
        relations = pairs["verdict"].replace("equivalent", "equal")
        assert said == set(zip(pairs["higher"], pairs["lower"], relations, strict=True))


@pytest.mark.slow
def test_a_stand_in_has_no_verdict_and_explains_its_daggers():
    results = results_of(load_study(ROOT / "data/fmce/study.yml", resampling={"replicates": 50}))
    filled = set(results.published.options.query("filled")["item"])
    assert 0 < len(filled) < len(results.items)
    for item in results.items:
        page = results.sheet(item.name)._repr_html_()
        text = words(page)
        assert "gives no verdict" in text
        assert not re.search("this question\\.|What to try|Note\\.", text)
        assert '<details class="rule" open>' in page
        assert ("†" in text) == ("damaged, model-transcribed copy" in text) == (item.name in filled)


def test_a_small_class_gets_a_sheet_without_curves_or_an_order():
    study = simulate(40, 8)
    study.codes[::2, 3] = -1
    results = results_of(study)
    page = results.sheet("Q4")._repr_html_()
    assert "Look at this question" in page
    assert "Students who gave no answer: 20." in words(page)
    assert "too few students to say which wrong answers are better" in page
    assert not re.search("<svg|<details", page)
    assert "only a glaring fault could show" in read(results, "Q1")


def test_a_saved_sheet_stands_alone_and_keeps_text_as_text(tmp_path):
    study, formula = simulate(40, 8, title="</title><script>"), "$A$1:$B$2 {{< env HOME >}}"
    first = study.items[0]
    option = first.distractors[0]
    odd = replace(
        first,
        text=ODD_WORDS,
        option_texts=((option, formula),),
        misconceptions=((option, "<u>&amp;"),),
    )
    sheet = results_of(replace(study, items=(odd, *study.items[1:]))).sheet("Q1")
    page = sheet.save(tmp_path / "Q1.html").read_text(encoding="utf-8")
    assert not re.search(r"<(img|script|u|link)\b|href=|url\(", page)
    for typed in ODD_WORDS, formula, "<u>&amp;", "</title><script>":
        assert typed in words(page)


@needs_quarto
@pytest.mark.slow
def test_maths_is_set_in_a_saved_sheet_and_left_to_a_notebook(tmp_path):
    study = simulate(40, 8)
    first = replace(study.items[0], text=r"Is $x^2 < 50\%$ or $5?", maths=True)
    sheet = results_of(replace(study, items=(first, *study.items[1:]))).sheet("Q1")
    page = sheet.save(tmp_path / "Q1.html").read_text(encoding="utf-8")
    assert re.search(r"Is <math.*<msup>.*&lt;.*%.*</math> or \$5\?", page)
    assert r"Is $x^2 &lt; 50\%$ or" in sheet._repr_html_()


def test_an_unknown_item_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"no item 9\. The items are Q1, Q2"):
        results_of(simulate(40, 8)).sheet(9)


def test_tied_curves_get_their_labels_apart():
    theta = np.linspace(-2.75, 2.75, 45)
    right = 1 / (1 + np.exp(-theta))
    chances = pd.DataFrame({"A": right} | dict.fromkeys("BCDEFGHJ", (1 - right) / 8), theta)
    assert np.diff(sorted(label_places(chances).values())).min() > 0.3
