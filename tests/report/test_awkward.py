"""Run every chapter's code, without Quarto, on studies at the edge of what is accepted."""

import ast
import re
from string import ascii_uppercase

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from analysis import Results, load_study
from analysis.report.book import Book
from analysis.report.template import as_text
from tests.report.snapshots import WITH_CELLS, cells_of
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
    "a class with a perfect item, against a calibration": (
        ANSWERS.query("id < 's0030'").assign(Q2=KEY["Q2"]),
        {
            "calibration": ROOT / "tests/learning/calibration-1.json",
            "key": KEY | {"Q1": "A", "Q2": "A", "Q3": "A"},
            "keep_constant_items": True,
        },
    ),
    "ten students": (PRE.head(10), {}),
}


DRAWN = [
    "true or false",
    "items that a group never saw",
    "guessing among 26 options",
    "ten students",
]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_every_chapter_has_something_true_to_print(case, monkeypatch):
    answers, settings = CASES[case]
    defaults = {"key": KEY, "group": {"column": "section"}, "resampling": {"replicates": 50}}
    defaults["classroom"] = "none"
    book = Book(
        results := Results(
            load_study(answers, **defaults | settings), jobs=1, cache=False, progress=False
        )
    )
    pages = "".join((filled := book.pages()).values())
    printed = as_text("".join(page for name, page in filled.items() if name not in WITH_CELLS))
    assert not re.findall(r".{0,60}\b(?:nan|None|NA|omitted)\b(?! was| is| of).{0,30}", printed)
    labels = re.findall(r"(?:\{#|label: )([\w-]+)", pages)
    assert set(re.findall(r"@((?:tbl|fig|sec)-[\w-]*\w)", pages)) <= set(labels)
    if case in DRAWN:
        monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)
        monkeypatch.setattr("analysis.Results", lambda: results)
        assert {"downloads/alpha.csv", "downloads/alpha.tex"} <= set(book.site_files())
        for chapter in set(WITH_CELLS) & set(book.chapters):
            names = {}
            for cell in cells_of(chapter):
                *steps, last = ast.parse(cell).body
                exec(ast.unparse(steps), names)
                if isinstance(last, ast.Expr) and (shown := eval(ast.unparse(last), names)):
                    assert shown.site_files()
                elif not isinstance(last, ast.Expr):
                    exec(ast.unparse(last), names)
