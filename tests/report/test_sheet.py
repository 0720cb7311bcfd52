"""An item's sheet, as Python gives it. test_site.py has what needs a browser."""

import re
from dataclasses import replace
from html import unescape
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from analysis import InputError, Results, load_study, simulate
from analysis.display.sheet import label_places
from analysis.display.text import plain
from analysis.meaning.reasons import ACTIONS
from analysis.results.topics.explorer import ExplorerTopic
from tests.report.reading import ODD_WORDS, needs_quarto
from tests.shared_data import ROOT

DEMO = ROOT / "data/demo"
JARGON = r"class [ABC]\b|delta|RMSD|flagged|slope|\bnan\b|\bNone\b|\bwave\b|\.[A-Z]|[\ufdd0-\ufdd5]"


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


def table_of(results, item):
    """The rows of the table of answers, without their headings."""
    body = re.search("(?s)<tbody>.*</tbody>", results.sheet(item)._repr_html_())[0]
    return [list(map(words, re.findall("<td>(.*?)</td>", row))) for row in body.split("<tr")[1:]]


@pytest.mark.slow
def test_pandas_recounts_every_sheet_s_counts_and_shares(demo):
    answers = pd.read_csv(DEMO / "synthetic-responses.csv")
    key = pd.read_csv(DEMO / "key.csv", index_col="item")["key"]
    answers["total"] = answers[key.index].eq(list(key)).sum(axis=1)
    sizes = demo.shares.query("by == 'ability'").groupby(["wave", "level"])["students"].first()
    columns = []
    for wave in "pre", "post":
        everyone = answers[answers["wave"] == wave]
        weak = everyone.nsmallest(sizes[wave].iloc[0], "total", keep="all")
        columns += [everyone, weak, everyone.nlargest(sizes[wave].iloc[-1], "total", keep="all")]
    for item in demo.items:
        *options, answered, blank = table_of(demo, item.name)
        given = [column[item.name] for column in columns]
        assert answered == [f"{own.count():,}" for own in given]
        assert blank[::3] == [f"{own.isna().sum()}" for own in given[::3]]
        for option, cells in zip(item.options, options, strict=True):
            for place, (cell, own) in enumerate(zip(cells, given, strict=True)):
                count = own.eq(option).sum()
                share = "<1%" if 0 < count <= own.count() / 200 else f"{count / own.count():.0%}"
                assert cell == share + f" ({count:,})" * (place % 3 == 0)


@pytest.mark.slow
def test_a_finding_is_in_the_words_of_the_report(demo):
    text = read(demo, "Q4")
    order = ["Synthetic", "largest result?", "What to try", "students answered"]
    assert sorted(order, key=text.index) == order
    row = demo.report.revise.words(demo.revision.of("Q4")[0])
    assert all(plain(part) in text for part in row)


@pytest.mark.slow
def test_a_label_that_is_not_borne_out_says_so(demo):
    text = " ".join(read(demo, item.name) for item in demo.items)
    doubted = set(re.findall("Labelled “([^”]*)”, but", text))
    assert doubted == set(demo.modules.labels.query("verdict == 'not borne out'")["label"]) != set()


@pytest.mark.slow
def test_a_sheet_needs_no_student_s_row(demo):
    plain_data = "settings items names modelled wave_sizes shares blanks revision modules order"
    kept = {name: getattr(demo, name) for name in [*plain_data.split(), "profiles", "stand_in"]}
    topic = ExplorerTopic(SimpleNamespace(published=None, **kept))
    assert topic.all_sheets() == demo.report.explorer.all_sheets()


def test_a_test_that_measures_nothing_says_so_first_and_keeps_no_item():
    study = simulate(90, 20)
    assert "next to nothing" not in read(results_of(study), "Q1")
    study.codes[:] = np.random.default_rng(0).integers(5, size=study.codes.shape)
    text = read(results := results_of(study), "Q1")
    assert f"real students. {results.revision.warning} Cannot tell" in text


def test_rounded_figures_are_marked_as_such():
    study = simulate(60, 8, waves=2)
    assert "rounded" not in read(results_of(study), "Q1")
    results = results_of(study.select(np.arange(len(study) - 1)))  # one student missed the retest
    assert results.shares.query("by == 'all'")["rounded"].all()
    assert re.search(r"Option All\*.* All\*.*star \(\*\) marks .* rounded", read(results, "Q1"))
    counts = re.findall(r"\((\d+)\)", str(table_of(results, "Q1")))
    assert {int(count) % 5 for count in counts} == {0}


def test_an_item_that_the_weakest_were_not_given_has_no_column_for_them():
    study = simulate(90, 12)
    study.codes[study.number_correct <= np.median(study.number_correct), 0] = -1
    study = replace(study, absent=study.codes < 0)
    results = results_of(study)
    assert "Option All Strong" in read(results, "Q1")
    assert table_of(results, "Q1")[-1] == ["0", ""]
    assert "Option All Weak Strong" in read(results, "Q2")


@pytest.mark.slow
def test_every_sheet_is_plain_and_says_what_the_results_do(demo):
    actions = demo.revision.items.set_index("item")["action"]
    for item in demo.items:
        page = demo.sheet(item.name)._repr_html_()
        text = words(page)
        assert re.findall(JARGON, text) == []
        assert f"{actions[item.name].capitalize()} {ACTIONS[actions[item.name]]}" in text
        assert "The curves pool the answers" in text
        assert "Smith" not in text
        assert "†" not in text
        said = {
            (higher, lower, relation, "less certain" in line)
            for line in re.findall("<li><b>(.*?)</li>", page)
            for higher, rest in [re.sub(" “.*?”", "", words(line)).split(" is ", 1)]
            for relation, lowers in re.findall("(better|equivalent) t\\w+ ([A-E, and]+)", rest)
            for lower in re.findall("[A-E]", lowers)
        }
        pairs = demo.order.pairs.query("item == @item.name and verdict != 'undecided'")
        assert said == {
            (row.higher, row.lower, row.verdict, row.verdict == "better" and not row.robust)
            for row in pairs.itertuples()
        }


@pytest.mark.slow
def test_a_stand_in_has_no_verdict_but_the_rule_and_a_letter_on_every_curve():
    results = results_of(load_study(ROOT / "data/fmce/study.yml", resampling={"replicates": 50}))
    filled = set(results.published.options.query("filled")["item"])
    chains = results.order.table().set_index("item")["paper"]
    assert 0 < len(filled) < len(results.items)
    for item in results.items:
        page = results.sheet(item.name)._repr_html_()
        text = words(page)
        assert "gives no verdict" in text
        assert not re.search("Keep|What to try|Note\\.", text)
        assert f"{chains[item.name]} The rule measures" in text.replace("†", "")
        assert sorted(re.findall('<text y="4">(.*?)<', page)) == sorted(item.options)
        assert ("†" in text) == ("damaged, model-transcribed copy" in text) == (item.name in filled)


def test_a_small_class_gets_a_sheet_without_curves_or_an_order():
    study = simulate(40, 8)
    study.codes[::2, 3] = -1
    results = results_of(study)
    page = results.sheet("Q4")._repr_html_()
    assert "Rewrite later" in page
    assert "Students who left it blank 20" in words(page)
    assert "too few students to say which wrong answers are better" in page
    assert not re.search("<svg|Smith", page)
    assert "only a glaring fault could show" in read(results, "Q1")


@pytest.mark.slow
def test_a_test_of_true_or_false_has_curves_and_nothing_to_rank():
    study = simulate(150, 8)
    answers = pd.DataFrame(np.where(study.codes == 0, "T", "F"), columns=study.item_names)
    answers["Q8"] = np.array(list("TFXYZ"))[study.codes[:, 7]]
    results = results_of(
        load_study(answers, dict.fromkeys(answers, "T"), resampling={"replicates": 20})
    )
    assert "From weak students to strong" in read(results, "Q1")
    assert ["wrong answers better?" in read(results, item) for item in ("Q1", "Q8")] == [
        False,
        True,
    ]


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
    assert np.diff(sorted(x for x, _ in label_places(chances).values())).min() > 0.3
