import re
import shutil
import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from analysis import InputError, fit, simulate
from analysis.cli import app
from analysis.learning.calibrate import calibration_of
from analysis.report.class_page import class_pages, file_names
from tests.shared_data import ROOT


def words(page):
    return " ".join(re.sub("<[^>]*>|&nbsp;", " ", page.split("<body>")[1]).split())


def in_rooms(study, sizes):
    names = np.repeat([f"room {n}" for n in range(len(sizes))], sizes)
    return replace(study, classes=pd.Categorical(names[study.students]))


def worded(study, text, **settings):
    items = [
        replace(i, text=text, option_texts=(("B", text),), cluster=text, maths="maths" in settings)
        for i in study.items
    ]
    return replace(study, items=tuple(items), settings=study.settings.model_copy(update=settings))


@pytest.mark.slow
def test_the_demo_s_taught_class_opens_with_its_taught_answer(tmp_path):
    command = ["classes", str(ROOT / "data/demo/study.yml"), "--out"]
    assert CliRunner().invoke(app, [*command, str(tmp_path)]).exit_code == 0
    pages = {path.stem: path.read_text("utf-8") for path in tmp_path.glob("*.html")}
    assert len(pages) == 24
    first = re.search("<li.*?</li>", pages["room 101"], re.DOTALL)[0]
    assert re.search(
        r"1/3 \+ 1/4.*53% chose answer A&nbsp;“1/12”.*mistake is new", first, re.DOTALL
    )
    assert "Nothing stands out" in pages["room 102"]
    for name, page in pages.items():
        assert set(re.findall(r"room \d+", page)) == {name}
        assert 3 <= page.count("<li") <= 5
        assert "synthetic" in page
        assert not re.search(r"\bnan\b|s\d{4}|<script|<link|src=", page)
    refused = CliRunner().invoke(app, [*command, str(tmp_path / "_site")])
    assert isinstance(refused.exception, InputError)


def test_what_a_class_brought_is_told_from_what_is_new():
    def liking(room, waves):
        return lambda truth: 6.0 * ((truth["classroom"] == room) & truth["wave"].isin(waves))

    hard = {("Q1", 0): lambda truth: -3.0}
    likings = [liking(0, [0, 1]), liking(1, [1]), liking(2, [0])]
    effects = hard | {("Q1", 4): lambda truth: sum(one(truth) for one in likings)}
    pages = class_pages(simulate(600, 12, classes=15, class_habits=0, waves=2, effects=effects))
    always, later, earlier = (words(pages[f"class {n}.html"]) for n in (1, 2, 3))
    assert "So they had this mistake before" in always
    assert "So this mistake is new" in later
    assert "Nothing stands out" in earlier
    assert "They arrived choosing answer E to Q1" in earlier


@pytest.mark.parametrize(
    ("sizes", "compared"),
    [([30, 30], False), ([40, 3], False), ([30, 30, 4], False), ([20] * 3, True)],
)
def test_the_rest_is_never_one_class_or_a_few_students(sizes, compared):
    study = in_rooms(simulate(sum(sizes), 12, waves=2), sizes)
    codes = np.where((study.classes == "room 1")[:, None], 0, study.codes).astype(np.int8)
    pages = [class_pages(one)["room 0.html"] for one in (study, replace(study, codes=codes))]
    assert (pages[0] != pages[1]) == compared


def test_an_item_that_only_two_classes_were_given_is_not_compared():
    study = in_rooms(simulate(120, 12), [30] * 4)
    study.codes[60:, 0] = -1
    rows = re.findall(r"<div><span>.*?</div>", class_pages(study)["room 0.html"], re.DOTALL)
    assert ["<u " in row for row in rows] == [False] + [True] * 11


def test_two_classes_are_each_set_beside_the_calibration():
    study = simulate(1000, 12)
    pages = class_pages(
        in_rooms(study.select(np.arange(60)), [30, 30]), calibration_of(fit(study), weight=0)
    )
    assert len(pages) == 2
    assert all("comparison group" in page and page.count("<u ") == 12 for page in pages.values())


def test_students_who_left_or_cannot_be_followed_make_no_gain():
    study = simulate(40, 12, waves=2, dropout=0.25)
    assert "This page leaves out 10 who missed" in words(*class_pages(study).values())
    anonymous = replace(study, students=np.arange(len(study)))
    assert "No gain is given" in words(*class_pages(anonymous).values())


def test_users_text_stays_text_and_dollars_are_money():
    text = "<script>x</script> {{ 7 * 7 }} $a<b$"
    study = replace(simulate(30, 12), classes=pd.Categorical([text] * 30))
    (page,) = class_pages(worded(study, text, title=text)).values()
    assert "<script" not in page
    assert "&lt;script&gt;x&lt;/script&gt; {{ 7 * 7 }} $a&lt;b$" in page


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("quarto"), reason="Quarto is not on the PATH")
def test_maths_is_set_in_the_page_itself():
    text = r"$\frac{1}{2} < x$ and $\text{<b>x</b></p>}$ and $\unknown<i>$"
    (page,) = class_pages(worded(simulate(30, 12), text, maths=True)).values()
    assert "<mfrac><mn>1</mn><mn>2</mn></mfrac><mo>&lt;</mo>" in page
    assert "<b>x" not in page
    assert r"\unknown&lt;i&gt;" in page


@settings(derandomize=True, database=None, deadline=None)
@given(st.sets(st.text(max_size=80) | st.text("aAıI./ é\u0301", max_size=3), min_size=1))
@example({"", "class", "CON", "nul", "../x", "a/b", "a-b", "7B", "7b", "é", "e\u0301", "𠀀" * 300})
def test_file_names_are_safe_and_distinct_everywhere(names):
    files = file_names(list(names))
    assert len({unicodedata.normalize("NFD", name).upper().casefold() for name in files}) == len(
        names
    )
    for name in files:
        assert re.fullmatch(r'[^\x00-\x1f<>:"/\\|?*. -][^\x00-\x1f<>:"/\\|?*.]*\.html', name)
        assert len(name.encode()) <= 255
        assert name.upper() not in ("CON.HTML", "NUL.HTML")


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 9, 48, 57])
def test_any_study_gives_every_class_a_page_with_no_missing_figure(seed):
    rng = np.random.default_rng(seed)
    students, classes, waves = rng.choice([4, 25, 90]), rng.choice([1, 2, 7]), rng.integers(1, 4)
    design = {"waves": waves, "dropout": 0.3, "left_blank": 0.3, "copied": 0.2, "groups": 2}
    study = simulate(students, 8, seed, **design)
    rooms = pd.Categorical.from_codes(rng.integers(-1, classes, students), list("abcdefg"))
    study = worded(replace(study, classes=rooms[study.students]), "Why?")
    study = study.select(rng.random(len(study)) < 0.9)
    saved = calibration_of(fit(simulate(300, 7, seed)), weight=0) if seed % 2 else None
    pages = class_pages(study, saved)
    assert set(pages) == {f"{name}.html" for name in study.classes.dropna()}
    assert not re.search(r"\b(nan|inf|None)\b", " ".join(map(words, pages.values())))
