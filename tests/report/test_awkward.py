"""Run every chapter's code, without Quarto, on studies at the edge of what is accepted."""

import re
from string import ascii_uppercase

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from analysis import load_study
from analysis.ranking.resample import Running
from analysis.report.analyse import findings_of
from analysis.report.prepare import chapter_files, prepare
from analysis.report.render import copy_project
from tests.report.snapshots import ROOT, code_of, show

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


@pytest.mark.parametrize("case", CASES)
def test_every_chapter_has_something_true_to_print(case, tmp_path, monkeypatch, capsys):
    answers, settings = CASES[case]
    defaults = {"key": KEY, "group": {"column": "section"}, "resampling": {"replicates": 50}}
    found = findings_of(load_study(answers, **defaults | settings), Running(progress=False))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)
    copy_project(tmp_path)
    prepare(found)
    chapters, appendices = chapter_files(found)
    for chapter in chapters + appendices:
        exec("\n".join(code_of(chapter)), {"show": show})
    printed = capsys.readouterr().out
    assert not re.findall(r".{0,60}\b(?:nan|None|NA)\b(?! was| is).{0,30}", printed)
    prose = printed + "".join(
        (ROOT / chapter).read_text(encoding="utf-8") for chapter in chapters + appendices
    )
    assert set(re.findall(r"@((?:tbl|fig|sec)-[\w-]*\w)", prose)) <= set(
        re.findall(r"\{#([\w-]+)", prose)
    )
