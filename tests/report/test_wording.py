"""The chapters say only what is true of the study at hand."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import load_study, simulate
from analysis.results.cautions import WORDS
from tests.report.snapshots import DEMO, class_answers
from tests.report.test_book import book_of, prose

pytestmark = pytest.mark.slow
FEW_REFITS = {"replicates": 50}
# These two have their place elsewhere on the page: among the items' verdicts, and in the findings.
WARNED = sorted(set(WORDS) - {"weak_key", "too_few"})


def test_the_moves_between_wrong_answers_add_up(demo):
    shares = re.findall(r"- (\d+)% (?:kept|moved)", prose(book_of(demo), "learning"))
    assert len(shares) == 4 and abs(sum(map(int, shares)) - 100) <= 2


def test_a_study_of_one_sitting_and_no_groups_hears_nothing_of_them(small):
    one_class = load_study(class_answers().query("wave == 'pre'").iloc[:, -16:], DEMO / "key.csv")
    plain = replace(small, groups=None, classes=None)
    assert not re.findall(r".{30}\b(?:waves?|sittings?|Hedges)\b", prose(book_of(plain)))
    assert not re.findall(r".{30}(?:refit|resampl|partial-credit)", prose(book_of(one_class)))


@pytest.mark.parametrize("kind", WARNED)
def test_the_first_page_warns_just_where_there_is_a_caution(small, kind):
    book = book_of(small)
    book.found.cautions = pd.DataFrame({"kind": []})
    assert not book.gathered("warning")
    book.found.cautions = pd.DataFrame({"kind": [kind]})
    assert book.gathered("warning").count("- **") == 1


def test_an_order_that_is_not_robust_is_no_example(demo):
    assert "For example" in book_of(demo).text("summary")
    book = book_of(demo)
    book.found.order = replace(book.found.order, pairs=book.found.order.pairs.assign(robust=False))
    assert "For example" not in book.text("summary")


def test_a_sentence_says_when_its_figures_are_rounded():
    answers = class_answers()
    twice = answers[answers["id"].duplicated(keep=False)]
    one_absent = twice.drop(twice.query("wave == 'pre'").index[0])
    exact, rounded = (book_of(load_study(rows, DEMO / "key.csv")) for rows in (twice, one_absent))
    assert "rounded" not in prose(exact, "summary") + prose(exact, "class")
    assert "post-test** (figures rounded for privacy)" in prose(rounded, "summary")
    assert "post-test** (figures rounded for privacy)" in prose(rounded, "class")


def test_a_long_test_prints_only_the_items_with_a_decided_pair(small):
    assert book_of(small).found.report.ranking.shown_items() == list(small.item_names)
    found = book_of(simulate(200, 60, resampling=FEW_REFITS)).found
    undecided = (
        found.order.pairs["verdict"].eq("undecided").groupby(found.order.pairs["item"]).all()
    )
    shown = found.report.ranking.shown_items()
    assert set(shown) == set(undecided.index[~undecided]) and 0 < len(shown) < 60
    assert f"decided in {60 - len(shown)} of the items" in found.report.ranking.not_shown()


def test_a_test_of_true_or_false_has_no_chapter_on_the_order_of_wrong_answers():
    answers = pd.DataFrame(np.where(simulate(200, 8).codes == 0, "T", "F")).add_prefix("Q")
    book = book_of(load_study(answers, dict.fromkeys(answers, "T"), resampling=FEW_REFITS))
    assert "fit" in book.chapters
    assert not {"ranking", "curves", "method", "score"} & set(book.chapters)


@pytest.mark.parametrize(
    ("verdicts", "low", "high", "answer"),
    [
        (["gain", "gain"], [0.01, 0.01], 0.03, "Yes. Use it for research"),
        (["gain", "gain"], [0.01, -0.01], 0.03, "Perhaps."),
        (["gain", "no gain here"], [0.01, 0.01], 0.03, "Perhaps."),
        (["no gain here", "loss"], [-0.01, -0.01], 0.03, "Not here."),
        (["gain", "gain"], [-0.03, -0.03], -0.01, "No. Keep to the number correct."),
    ],
)
def test_the_scores_chapter_says_whether_to_use_it(demo, verdicts, low, high, answer):
    book = book_of(demo)
    book.found.predictions = book.found.predictions.assign(
        verdict=verdicts, gain_on_count_low=low, gain_on_count_high=high
    )
    assert f"**{answer}" in book.text("score")
