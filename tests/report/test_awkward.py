"""Run every chapter's code, without Quarto, on studies at the edge of what is accepted."""

import re
from string import ascii_uppercase

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from analysis import load_study
from analysis.ranking.resample import Running
from analysis.report.book import Book
from analysis.report.findings import Findings
from analysis.report.prepare import figure_files
from tests.shared_data import ROOT

ITEMS = [f"Q{number}" for number in range(1, 7)]
ANSWERS = pd.read_csv(ROOT / "data/demo/synthetic-responses.csv").query("id < 's0150'")
ANSWERS = ANSWERS[["id", "wave", "section", *ITEMS]]
KEY = pd.read_csv(ROOT / "data/demo/key.csv").set_index("item")["key"][ITEMS].to_dict()
PRE = ANSWERS.query("wave == 'pre'")
RNG = np.random.default_rng(0)


def without(rows, items):
    return ANSWERS.assign(**{item: ANSWERS[item].mask(ANSWERS.eval(rows)) for item in items})


def at_random(options):
    return PRE.assign(**{item: RNG.choice(list(options), len(PRE)) for item in ITEMS})


CASES = {
    "true or false": (
        ANSWERS.assign(
            **{
                item: ANSWERS[item].where(ANSWERS[item] == key, "E" if key != "E" else "A")
                for item, key in KEY.items()
            }
        ),
        {},
    ),
    "three items": (ANSWERS, {"items": ITEMS[:3]}),
    "an item that a wave never saw": (without("wave == 'pre'", ITEMS[:1]), {}),
    "items that a group never saw": (without("section == 'evening'", ITEMS[:5]), {}),
    "waves with no item in common": (
        without("wave == 'pre'", ITEMS[:3]).assign(
            **without("wave == 'post'", ITEMS[3:])[ITEMS[3:]]
        ),
        {},
    ),
    "an item that three answered": (without("id > 's0002'", ITEMS[1:2]), {}),
    "blanks scored wrong": (without("id < 's0040'", ITEMS[:2]), {"blanks": {"score": "wrong"}}),
    "two keys and an easy item": (ANSWERS.assign(Q6=KEY["Q6"]), {"key": KEY | {"Q1": ["C", "E"]}}),
    "guessing among 26 options": (at_random(ascii_uppercase), {}),
    "no penalty and the bootstrap": (
        ANSWERS,
        {"model": {"penalty": 0}, "resampling": {"scheme": "bootstrap", "replicates": 50}},
    ),
    "a tiny second wave": (ANSWERS.query("wave == 'pre' or id < 's0002'"), {}),
    "one group": (PRE.assign(section="day"), {}),
    "twelve students twice": (ANSWERS.query("id < 's0013'"), {}),
    "eight students twice": (ANSWERS.query("id < 's0008'"), {}),
    "a class with a perfect item, against a calibration": (
        ANSWERS.query("id < 's0030'").assign(Q2=KEY["Q2"]),
        {
            "calibration": ROOT / "tests/learning/calibration-1.json",
            "key": KEY | {"Q1": "A", "Q2": "A", "Q3": "A"},
            "keep_constant_items": True,
        },
    ),
    "six students": (PRE.head(6), {}),
}


DRAWN = [
    "true or false",
    "items that a group never saw",
    "guessing among 26 options",
    "six students",
]


@pytest.mark.parametrize("case", CASES)
def test_every_chapter_has_something_true_to_print(case, monkeypatch):
    answers, settings = CASES[case]
    defaults = {"key": KEY, "group": {"column": "section"}, "resampling": {"replicates": 50}}
    book = Book(Findings(load_study(answers, **defaults | settings), Running(1, False, False)))
    pages = "".join(book.pages().values())
    printed = book.language.as_text(pages)
    assert not re.findall(r".{0,60}\b(?:nan|None|NA|omitted)\b(?! was| is| of).{0,30}", printed)
    labels = re.findall(r"\{#([\w-]+)", pages)
    assert set(re.findall(r"@((?:tbl|fig|sec)-[\w-]*\w)", pages)) <= set(labels)
    if case in DRAWN:
        monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)
        assert len(figure_files(book)) == 2 * sum(label.startswith("fig-") for label in labels)
