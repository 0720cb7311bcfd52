import re
import shutil
import unicodedata
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from analysis import InputError, Results, fit, load_study, simulate
from analysis.cli import app
from analysis.learning.calibrate import calibration_of
from analysis.report.class_page import class_pages, file_names
from tests.shared_data import ROOT

DEMO = ROOT / "data/demo"
QUICK = {"resampling": {"replicates": 20}}


def pages_of(study, calibration=None):
    if calibration:
        study = replace(
            study, settings=study.settings.model_copy(update={"calibration": calibration})
        )
    return class_pages(Results(study, jobs=1, progress=False))


def words(page):
    text = re.sub("</?b>", "", page.split("<body>")[-1])
    return " ".join(unescape(re.sub("<[^>]*>", " ", text)).split())


def section(page, heading):
    return words(page.split(f"<h2>{heading}")[1].split("<h2>")[0])


def one_class(students=35, **key):
    """Lettered answers to 20 items whose key is A, but for the entries of `key`."""
    study = simulate(students, 20, 3)
    answers = pd.DataFrame(np.array(list("ABCDE"))[study.codes], columns=study.item_names)
    return answers, dict.fromkeys(answers, "A") | key


@pytest.fixture(scope="module")
def demo():
    return Results(load_study(DEMO / "study.yml", **QUICK), jobs=1, progress=False)


@pytest.fixture(scope="module")
def demo_pages(demo):
    return {name.removesuffix(".html"): page for name, page in class_pages(demo).items()}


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
def test_the_command_writes_the_pages_of_the_results(tmp_path, demo_pages):
    command = ["classes", str(DEMO / "study.yml"), "--replicates=20", "--jobs=1", "--out"]
    assert CliRunner().invoke(app, [*command, str(tmp_path)]).exit_code == 0
    assert {path.stem: path.read_text("utf-8") for path in tmp_path.glob("*.html")} == demo_pages
    refused = CliRunner().invoke(app, [*command, str(tmp_path / "_site")])
    assert isinstance(refused.exception, InputError)


@pytest.mark.slow
def test_the_demo_s_taught_class_opens_with_its_taught_answer(demo_pages):
    assert len(demo_pages) == 24
    first = words(re.search("<li.*?</li>", demo_pages["room 101"], re.DOTALL)[0])
    assert re.search(r"1/3 \+ 1/4.*53% chose answer A “1/12”.*gap is new", first)
    assert "Nothing stands out" in demo_pages["room 102"]
    for name, page in demo_pages.items():
        assert set(re.findall(r"room \d+", page)) == {name}
        assert 3 <= page.count("<li") <= 5
        assert "synthetic" in page
        assert not re.search(r"\.[A-Z]| [.,]", words(page))
        assert not re.search(r"\bnan\b|s\d{4}|<script|<link|src=", page)


@pytest.mark.slow
def test_pandas_recounts_every_class_s_counts_shares_and_means(demo, demo_pages):
    key = pd.read_csv(DEMO / "key.csv", index_col="item")["key"]
    everyone = pd.read_csv(DEMO / "synthetic-responses.csv")
    everyone["score"] = 100 * everyone[key.index].eq(list(key)).mean(axis=1)
    assert len(everyone) == demo.sets
    gains = everyone.pivot(index=["class", "id"], columns="wave", values="score")
    gains = (gains["post"] - gains["pre"]).dropna()
    for room, page in demo_pages.items():
        mine = everyone["class"] == room
        pre, post = (everyone[mine & everyone["wave"].eq(wave)] for wave in ("pre", "post"))
        rest = everyone[~mine & everyone["wave"].eq("post")]
        assert f"{len(post)} students at the post-test" in words(page)
        said = re.search(
            r"got (\d+)% right, and the other classes (\d+)%.* its (\d+) students got (\d+)% right"
            r".* The (\d+) who took both tests gained (\d+) .* other classes gained (\d+)",
            section(page, "Score"),
        )
        counted = [post["score"].mean(), rest["score"].mean(), len(pre), pre["score"].mean()]
        counted += [len(gains[room]), gains[room].mean(), gains.drop(room).mean()]
        assert list(map(int, said.groups())) == pytest.approx(counted, abs=0.5001)

        right, others = (part[key.index].eq(list(key)).sum() for part in (post, rest))
        answered, of_others = post[key.index].count(), rest[key.index].count()
        said = re.findall(
            r"(\d+) of (\d+) ?(\d\d?%) \((\d+%)\)", section(page.replace("<b>", " "), "Each")
        )
        assert said == [
            (f"{k}", f"{n}", f"{100 * k / n:.0f}%", f"{100 * others[item] / of_others[item]:.0f}%")
            for item, k, n in zip(key.index, right, answered, strict=True)
        ]
        assert (
            f"On {(right < answered / 2).sum()} question" in page or (right >= answered / 2).all()
        )
        for entry in map(words, re.findall("<li.*?</li>", page, re.DOTALL)):
            item, option = re.match(r"(Q\d+) .*? chose answer ([A-E])", entry).groups()
            chose, before = post[item].eq(option).sum(), pre[item].dropna().eq(option)
            assert f" {100 * chose / answered[item]:.0f}% chose answer" in entry
            assert f"({chose} of {answered[item]})" in entry
            assert f"At the pretest, {100 * before.sum() / len(before):.0f}% of your" in entry


@pytest.mark.slow
def test_a_page_agrees_with_the_report_on_items_and_labels(demo, demo_pages):
    labels = demo.modules.labels.set_index("label")["verdict"]
    shown = " ".join(demo_pages.values())
    assert (
        {label for label in labels.index if label not in shown}
        == set(labels.index[labels == "not borne out"])
        != set()
    )
    entries = [words(one) for one in re.findall("<li.*?</li>", shown, re.DOTALL)]
    kept = demo.revision.items.set_index("item")["verdict"] == "keep"
    assert {("may be at fault" in one, kept[one.split()[0]]) for one in entries} == {
        (True, False),
        (False, True),
    }


@pytest.mark.slow
def test_a_gap_is_called_more_than_chance_only_beyond_the_margin_that_is_shown(demo, demo_pages):
    scores = demo.classes.last_scores().query("cluster == ''")
    real = []
    for room, gap, high in scores[["class", "difference", "difference_high"]].to_numpy():
        verdict, margin = re.search(
            r"That gap is (\w+) .*? up to (\d+) points", words(demo_pages[room])
        ).groups()
        assert int(margin) == round(high - gap)
        real.append(abs(gap) > high - gap)
        assert verdict == ("more" if real[-1] else "within")
    assert 0 < sum(real) < len(real)


@pytest.mark.parametrize("show_text", [True, False])
def test_a_mistyped_key_comes_first_as_a_question_and_is_not_retaught(show_text):
    answers, key = one_class(80)
    item = answers.eq("A").sum().idxmax()
    name = "Which is larger?"
    answers, key = answers.rename(columns={item: name}), key | {name: "C"}
    del key[item]
    (page,) = pages_of(load_study(answers, key, show_text=show_text)).values()
    assert page.index("check the answer key") < page.index("<h2>What to reteach")
    shares = answers[name].value_counts(normalize=True)
    assert (
        f"{name} Could A be the right answer, and not C? The key says C. In your class, "
        f"{shares['A']:.0%} chose A and {shares.get('C', 0):.0%} chose C."
    ) in section(page, "First")
    assert name not in section(page, "What to reteach")
    assert f"{name} Check the key." in section(page, "Each question")


def test_a_test_that_measures_nothing_says_so_first():
    sound = simulate(90, 20)
    guessed = replace(
        sound, codes=np.random.default_rng(0).integers(5, size=(90, 20), dtype=np.int8)
    )
    assert "next to nothing" not in words(*pages_of(sound).values())
    assert "next to nothing" in next(iter(pages_of(guessed).values())).split("<h2>")[0]


@pytest.mark.parametrize("students", [8, 35])
def test_every_item_that_counts_in_the_marks_is_on_the_page_and_in_the_mean(students):
    answers, key = one_class(students, Q3="everyone", Q4="unscored")
    answers["Q1"], answers["Q17"] = "A", np.resize(list("BBCDE"), students)
    (page,) = pages_of(load_study(answers, key)).values()
    marks = answers.eq("A").assign(Q3=True).drop(columns="Q4")
    assert f"got {100 * marks.to_numpy().mean():.0f}% right" in words(page)
    assert "Q4 is not counted: the key leaves it unscored" in words(page)
    each = section(page, "Each question")
    assert re.findall(r"Q\d+", each) == list(marks)
    assert f"Q3 The key credits everyone. {students} of {students}" in each
    opening = words(page[page.index("<h2>") :])
    assert re.search(r"Q\d+", opening)[0] == "Q17"
    assert re.search("check (first that )?the (answer )?key", opening.split("Q2")[0])


@pytest.mark.parametrize("design", ["booklets", "bank", "adaptive"])
def test_a_test_that_nobody_sits_whole_counts_only_what_was_given(design):
    study = simulate(60, 30, design=design, given=0.4)
    study.codes[:, 29] = -1
    study.codes[0, 29] = 1  # the one student who was given it was wrong
    (page,) = pages_of(study).values()
    assert "each score is an estimate for the whole test" in page
    assert f"Q1 {(study.codes[:, 0] == 0).sum()} of {(study.codes[:, 0] >= 0).sum()}" in words(page)
    assert "Q30" not in section(page, "What to reteach")
    said = int(re.search(r"got (\d+)% right", words(page))[1])
    assert said == pytest.approx(100 * (simulate(60, 30).codes == 0).mean(), abs=6)


@pytest.mark.slow
def test_what_a_class_brought_is_told_from_what_is_new():
    def liking(room, waves):
        return lambda truth: 6.0 * ((truth["classroom"] == room) & truth["wave"].isin(waves))

    hard = {("Q1", 0): lambda truth: -3.0}
    likings = [liking(0, [0, 1]), liking(1, [1]), liking(2, [0])]
    effects = hard | {("Q1", 4): lambda truth: sum(one(truth) for one in likings)}
    pages = pages_of(
        simulate(600, 12, classes=15, class_habits=0, waves=2, effects=effects, **QUICK)
    )
    always, later, earlier = (words(pages[f"class {n}.html"]) for n in (1, 2, 3))
    assert "So the gap was there before" in always
    assert "So the gap is new" in later
    assert "Nothing stands out" in earlier
    assert "Q1 Answer E Stood out at" in earlier


@pytest.mark.parametrize(
    ("sizes", "compared"),
    [([30, 30], False), ([40, 3], False), ([30, 30, 4], False), ([20] * 3, True)],
)
def test_the_rest_is_never_one_class_or_a_few_students(sizes, compared):
    study = in_rooms(simulate(sum(sizes), 12, waves=2), sizes)
    codes = np.where((study.classes == "room 1")[:, None], 0, study.codes).astype(np.int8)
    pages = [pages_of(one)["room 0.html"] for one in (study, replace(study, codes=codes))]
    assert (pages[0] != pages[1]) == compared


def test_an_item_that_only_two_classes_were_given_is_not_compared():
    study = in_rooms(simulate(80, 12), [20] * 4)
    study.codes[40:, 0] = -1
    rows = re.findall(r"<div><span>.*?</div>", pages_of(study)["room 0.html"], re.DOTALL)
    assert ["<u " in row for row in rows] == [False] + [True] * 11


def test_two_classes_are_each_set_beside_the_calibration(tmp_path):
    study = simulate(1000, 12)
    calibration_of(fit(study), weight=0).save(saved := tmp_path / "saved.json")
    pages = pages_of(in_rooms(study.select(np.arange(60)), [30, 30]), saved)
    assert len(pages) == 2
    assert all("comparison group" in page and page.count("<u ") == 12 for page in pages.values())


def test_students_who_left_are_in_the_first_score_and_not_in_the_gain():
    study = simulate(40, 12, waves=2, dropout=0.25)
    text, first = words(*pages_of(study).values()), study.codes[:40] == 0
    assert f"its 40 students got {100 * first.mean():.0f}% right. The 30 who took both" in text
    anonymous = replace(study, students=np.arange(len(study)))
    assert "No gain is given" in words(*pages_of(anonymous).values())


def test_users_text_stays_text_and_dollars_are_money():
    text = "<script>x</script> {{ 7 * 7 }} $a<b$"
    study = replace(simulate(30, 12), classes=pd.Categorical([text] * 30))
    (page,) = pages_of(worded(study, text, title=text)).values()
    assert "<script" not in page
    assert text in words(page)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("quarto"), reason="Quarto is not on the PATH")
def test_maths_is_set_in_the_page_itself():
    text = r"$\frac{1}{2} < x$ and $\text{<b>x</b></p>}$ and $\unknown<i>$"
    (page,) = pages_of(worded(simulate(30, 12), text, maths=True)).values()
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
def test_any_study_gives_every_class_a_page_with_no_missing_figure(seed, tmp_path):
    rng = np.random.default_rng(seed)
    students, classes, waves = rng.choice([4, 25, 90]), rng.choice([1, 2, 7]), rng.integers(1, 4)
    design = {"waves": waves, "dropout": 0.3, "left_blank": 0.3, "copied": 0.2, "groups": 2}
    study = simulate(students, 8, seed, **design)
    rooms = pd.Categorical.from_codes(rng.integers(-1, classes, students), list("abcdefg"))
    study = worded(replace(study, classes=rooms[study.students]), "Why?")
    study = study.select(rng.random(len(study)) < 0.9)
    calibration_of(fit(simulate(300, 7, seed)), weight=0).save(saved := tmp_path / "saved.json")
    pages = pages_of(study, saved if seed % 2 else None)
    assert set(pages) == {f"{name}.html" for name in study.classes.dropna()}
    assert not re.search(r"\b(nan|inf|None)\b|\.[A-Z]", " ".join(map(words, pages.values())))
