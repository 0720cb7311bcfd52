import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from analysis import InputError
from analysis.ranking.resample import Running
from analysis.report import analyse
from analysis.report.analyse import findings_of
from analysis.report.explorer import explorer_script
from analysis.report.prepare import chapter_files
from analysis.report.sections import ranking, score, summary
from analysis.report.table import Table
from analysis.report.text import items_named, latex, listing, number, say

QUIET = Running(progress=False)


def test_a_second_render_computes_nothing_and_a_changed_response_everything(
    small, empty_cache, monkeypatch
):
    first = findings_of(small, QUIET)
    codes = small.codes.copy()
    codes[0, 0] = (codes[0, 0] + 1) % 5
    changed = findings_of(replace(small, codes=codes), QUIET)
    assert not ranking.full_ranking(changed).cells().equals(ranking.full_ranking(first).cells())
    monkeypatch.setattr(analyse, "fit", None)
    assert explorer_script(findings_of(small, QUIET)) == explorer_script(first)


def test_two_analyses_from_nothing_are_identical(small):
    one, other = (findings_of(small, Running(jobs, False, False)) for jobs in (1, 2))
    assert explorer_script(one) == explorer_script(other)


def test_a_class_of_thirty_gets_counts_and_curves_and_no_order(demo):
    found = findings_of(replace(demo.by_wave()["pre"].select(np.arange(30)), groups=None), QUIET)
    assert [name[9:-4] for name in chapter_files(found)[0][1:]] == [
        "question",
        "data",
        "class",
        "reliability",
        "limits",
        "references",
    ]
    assert found.by_score["respondents"].min() >= 5
    assert "better" not in summary.best_findings(found) + summary.abstract(found)
    assert b"s000" not in pickle.dumps(found)
    with pytest.raises(InputError, match="at least 5"):
        findings_of(demo.select(np.arange(4)), QUIET)


def test_the_first_page_names_both_kinds_of_planted_unfairness(demo):
    keys, distractors = summary.warnings(findings_of(demo, QUIET)).strip().splitlines()
    assert "fare differently** on items Q4 and Q11" in keys
    assert "different wrong answers** in item Q7" in distractors


@pytest.mark.parametrize(
    ("verdicts", "leads_on_count", "ending"),
    [
        (["gain"], [0.01], "better than one from right and wrong alone."),
        (["gain"], [-0.01], "alone, but is not shown to beat the plain number correct."),
        (["gain", "gain"], [0.01, -0.01], "in some waves, but not in all."),
        (["no gain here"], [0.01], "no gain here."),
        (["loss"], [-0.01], "can do worse: no gain here."),
    ],
)
def test_the_score_is_called_better_only_if_it_beats_both_others(verdicts, leads_on_count, ending):
    waves = pd.DataFrame({"verdict": verdicts, "gain_on_count_low": leads_on_count})
    assert score.headline(SimpleNamespace(model=SimpleNamespace(held_out=waves))).endswith(ending)


def test_a_wrong_key_opens_the_warnings(small):
    codes = small.codes.copy()
    codes[:, 2] = np.array([1, 0, 2, 3, 4])[codes[:, 2]]
    assert summary.warnings(findings_of(replace(small, codes=codes), QUIET)).startswith(
        "\n- **Check the key of item Q3.** It is given as A, but B"
    )


def test_wording():
    assert [number(-0.001, ".2f"), number(-1.5, ".1f"), number(2e-4, "p")] == [
        "0.00",
        "−1.5",
        "<0.001",
    ]
    assert say("{:item} and {:pair}", 1, 2000) == "1 item and 2,000 pairs"
    assert [listing("A"), listing("AB"), listing("ABCDE", most=3)] == [
        "A",
        "A and B",
        "A, B and 3 more",
    ]


def test_latex_keeps_text_as_text(demo_ranking):
    assert latex(r"\x{5%} ≥ a_b") == r"\textbackslash{}x\{5\%\} $\geq$ a\_b"
    written = Table(demo_ranking.table(), {"item": "Item", "paper": "Rule"}).to_latex("R&D")
    assert written.count(" & ") == 17
    assert r"\caption{R\&D}" in written


def test_a_name_that_says_item_is_not_given_the_word_again():
    assert say("{:Item}, {:Item}, {:item}", "Q3", "Item3", "Question 3") == (
        "Item Q3, Item3, Question 3"
    )
    assert (items_named(["3"]), items_named(["item3"])) == ("item 3", "item3")
