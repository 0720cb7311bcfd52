"""The chapters' text, without Quarto."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import InputError, Results, calibrate, load_study, rank, simulate
from analysis.display import pictures
from analysis.report.book import Book
from analysis.report.chapter import copy_chapter
from analysis.report.prepare import project_files
from analysis.report.template import as_text
from tests.report.snapshots import DEMO, WITH_CELLS, class_answers

pytestmark = pytest.mark.slow


def book_of(study, jobs=1, cache=True, **settings):
    study = replace(study, settings=study.settings.model_copy(update=settings))
    return Book(Results(study, jobs=jobs, cache=cache, progress=False))


def prose(book, name=None):
    pages = book.pages()
    return " ".join(as_text(pages[name] if name else "".join(pages.values())).split())


def published(book):
    """All that reaches the site, but for what the cells add."""
    return project_files(book) | book.site_files()


@pytest.fixture
def own(tmp_path, small):
    """A book of the summary and one chapter of the author's."""

    def with_chapter(text, study=small):
        (tmp_path / "mine.qmd").write_text(text, encoding="utf-8")
        return book_of(study, chapters=[str(tmp_path / "mine.qmd")])

    return with_chapter


def test_editing_a_sentence_computes_and_draws_nothing(small, own, empty_cache, monkeypatch):
    chapter = "# Mine\n\n{} {{% call figure(ranking.resampled_slopes) %}}Slopes.{{% endcall %}}"
    chapter += "{{{{ found.counts.percent[0] }}}}"
    first = own(chapter.format("One."))
    before, drawn = prose(first), first.site_files()
    codes = small.codes.copy()
    codes[:40, 0] = 1
    changed = own(chapter.format("One."), replace(small, codes=codes))
    assert prose(changed) != before
    assert changed.site_files() != drawn

    monkeypatch.setattr("analysis.fit", None)
    monkeypatch.setattr(pictures, "picture_files", lambda *_: pytest.fail("drawn again"))
    retitled = replace(small, settings=small.settings.model_copy(update={"title": "Another"}))
    second = own(chapter.format("Two."), retitled)
    assert prose(second) == before.replace("One.", "Two.")
    assert second.site_files() == drawn


def test_a_change_in_a_compared_study_is_noticed(small, tmp_path):
    def compared(seed):
        answers = np.array(list("ABCDE"))[simulate(150, 8, seed).codes]
        pd.DataFrame(answers, columns=small.item_names).to_csv(tmp_path / "b.csv", index=False)
        return book_of(small, compare=[tmp_path / "b.yml"]).found.cache

    key = dict.fromkeys(small.item_names, "A")
    (tmp_path / "b.yml").write_text(f"responses: b.csv\nkey: {key}")
    assert compared(1) == compared(1) != compared(2)


def test_two_analyses_from_nothing_are_identical(small):
    one, other = (published(book_of(small, jobs, False)) for jobs in (1, 2))
    assert one == other


def test_the_study_orders_its_chapters_and_no_reference_dangles(small):
    book = book_of(small, chapters=["details", "ranking", "fairness", "method"])
    files = project_files(book)
    assert (
        '"chapters": ["index.qmd", "chapters/ranking.qmd", "chapters/method.qmd"]'
        in files["_build/study.yml"]
    )
    assert '"appendices": ["chapters/details.qmd"]' in files["_build/study.yml"]
    assert "appendices" not in project_files(book_of(small, chapters=["data"]))["_build/study.yml"]
    assert "explorer" not in prose(book)
    for name in set(book.usual) - set(WITH_CELLS):
        pages = "".join(book_of(small, chapters=[name]).pages().values())
        cited = set(re.findall(r"@((?:tbl|fig|sec|eq)-[\w-]*\w)", pages))
        assert cited <= set(re.findall(r"\{#([\w-]+)", pages)), name


def test_an_authors_reference_to_a_chapter_left_out_is_reworded_and_a_typo_is_not(own):
    book = own("# Mine\n\nIt fits (@sec-fit). @tbl-models agrees with @sec-fit, not @sec-fitt.")
    assert prose(book, "mine").endswith(
        "It fits. An omitted table agrees with an omitted section, not @sec-fitt."
    )


def test_a_copied_chapter_says_the_same_until_it_is_edited(small, tmp_path):
    copy = copy_chapter("summary", tmp_path)
    ours = prose(book_of(small, chapters=["data"]))
    assert prose(book_of(small, chapters=["data", str(copy)])) == ours
    copy.write_text(copy.read_text(encoding="utf-8").replace("throws away", "discards"), "utf-8")
    with pytest.raises(InputError, match="exists"):
        copy_chapter("summary", tmp_path)
    assert prose(book_of(small, chapters=["data", str(copy)])) == ours.replace(
        "throws away", "discards"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("---\ntitle: Mine\n---\n\n{{ found.studnets }}", r"mine.qmd, line 5: .*studnets"),
        ("# Mine\n\n{% if %}", r"mine.qmd, line 3"),
        ("# Mine\n\n```{python}\nx = 1\n```\n\n{{ y }}", r"mine.qmd, line 7: 'y'"),
        ("# Mine\n{{ ranking.verdicts }}", "call it"),
        ("# Mine\n{{< include mine.qmd >}}", "includes itself"),
        ("# Mine\n{% call table(found.counts) %}Counts.{% endcall %}", "give a label"),
        ("# Mine\n" + "{% call table(data.cleaning) %}Twice.{% endcall %}" * 2, "tbl-cleaning"),
        ("# Mine\n\n![A photo](absent.png)", "absent.png"),
    ],
)
def test_an_authors_mistake_is_named(own, text, message):
    with pytest.raises(InputError, match=message):
        project_files(own(text))


@pytest.mark.parametrize(
    ("chapters", "message"),
    [
        (["methods"], "no chapter methods. Ours are .*method"),
        (["data", "data"], "two called data"),
        (["gone.qmd"], "gone.qmd"),
    ],
)
def test_a_wrong_list_of_chapters_is_refused(small, chapters, message):
    with pytest.raises(InputError, match=message):
        book_of(small, chapters=chapters)


def test_a_simulated_study_has_a_report_with_no_columns_to_name():
    study = simulate(200, 8, groups=2, classes=6, waves=2, resampling={"replicates": 50})
    assert {"fairness", "learning", "classes"} <= set(book_of(study).pages())


def test_show_text_false_leaves_out_all_wording_and_still_matches_a_calibration(tmp_path):
    names = {f"Q{number}": f"Secret question number {number}?" for number in range(1, 7)}
    words = {letter: f"secret answer {letter}" for letter in "ABCDE"}
    answers = pd.read_csv(DEMO / "synthetic-responses.csv")[list(names)].head(300)
    answers = answers.replace(words).rename(columns=names)
    keys = pd.read_csv(DEMO / "key.csv").head(6)
    key = dict(zip(keys["item"].map(names), keys["key"].map(words), strict=True))
    full = load_study(answers, key, resampling={"replicates": 50})
    calibrate(rank(full, progress=False)).save(tmp_path / "calibration.json")
    fewer = load_study(answers.iloc[:60, :5], key=dict(list(key.items())[:5]))
    shown, hidden = (
        book_of(fewer, calibration=tmp_path / "calibration.json", show_text=show)
        for show in (True, False)
    )
    assert "secret answer" in prose(shown)
    assert "ecret" not in str(published(hidden))
    assert list(hidden.found.scoring.credit["credit"]) == list(shown.found.scoring.credit["credit"])

    lettered = load_study(
        class_answers(), DEMO / "key.csv", text=DEMO / "text.csv", show_text=False
    )
    assert not re.search(r"Which number|0\.375”", str(published(book_of(lettered))))


def test_only_a_study_that_follows_the_paper_has_its_rule_and_its_dummy(small, tmp_path):
    plain = book_of(small)
    assert "anomaly" not in plain.chapters
    assert not re.search(r"Fig\. \d|Hedges", plain.text("method"))
    assert "anomaly" in book_of(small, chapters=["anomaly"]).chapters

    table = rank(small, progress=False).options.rename(columns={"rank": "position"})
    table.assign(relation_to_previous=">", g_to_previous=1).to_csv(tmp_path / "published.csv")
    following = book_of(small, published=tmp_path / "published.csv")
    assert "anomaly" in following.chapters
    assert re.search(r"(?s)Fig\. 2.*Hedges", following.text("method"))


def test_the_menu_is_grouped_by_reader_and_every_chapter_opens_with_its_answer(demo):
    book = book_of(demo)
    parts = re.findall(r'"part": "([^"]*)"', project_files(book)["_build/study.yml"])
    assert parts == ["For teachers", "For the test's authors", "For researchers"]
    for name, page in book.pages().items():
        if book.chapters[name].audience and name != "explorer":
            opening = re.sub(r"(?s)```.*?```", "", page).split("\n", 1)[1]
            assert opening.lstrip("\n- ").startswith("**"), name


def test_a_small_class_is_counted_and_gets_no_order_and_no_test_of_an_item():
    answers = class_answers()
    book = book_of(load_study(answers, DEMO / "key.csv"))
    assert {"class", "reliability", "learning"} <= set(book.chapters)
    assert not {"ranking", "method", "fit"} & set(book.chapters)
    assert not re.search("is a better|McNemar", prose(book))
    right = book.found.report.data.option_counts().frame.set_index("item")["right post"]
    post = answers.query("wave == 'post'")["Q1"].dropna()
    assert right["Q1"] == pytest.approx((post == "C").mean())
    with pytest.raises(InputError, match="fewer than 10"):
        book_of(load_study(answers, DEMO / "key.csv").select(np.arange(8)))


def test_the_first_page_agrees_with_the_verdicts_and_names_the_misconceptions(demo):
    book = book_of(demo)
    text = prose(book, "summary")
    verdicts = "**Consider dropping:** items Q4 and Q11. - **Rewrite later:** item Q7."
    assert text.count(verdicts) == prose(book, "revise").count(verdicts) == 1
    assert "Adds instead of scaling" in text
    assert re.search(r"[A-E] “[^”]+” is a better wrong answer", text)
    assert "@fig" not in text
    assert "Adds instead" not in prose(book_of(demo, chapters=["limits"]), "summary")


def test_blanks_are_shown_by_kind_and_by_item(small):
    codes = small.codes.copy()
    codes[:100, :2], codes[100:103, 6:], codes[103:110, 3] = -1, -1, -1
    assert "## Blanks" not in book_of(small).text("data")
    text = book_of(replace(small, codes=codes)).text("data")
    assert "| Q4 | 393 | 7 | 0 | 0 | 1.8 |\n| Q7 | 397 | 0 | 3 | 0 | 0.8 |" in text


def test_a_wrong_key_is_on_the_first_page_whatever_the_chapters(small):
    codes = small.codes.copy()
    codes[:, 2] = np.array([1, 0, 2, 3, 4])[codes[:, 2]]
    text = prose(book_of(replace(small, codes=codes), chapters=["data"]), "summary")
    assert "Item Q3: could B be the right answer, and not A?" in text


def test_an_outside_measure_and_a_studys_parts_get_their_answers():
    study = simulate(1200, 10, groups=2, resampling={"replicates": 100})
    study = replace(study, criterion=study.truth["ability"].to_numpy(), parts=study.groups)
    book = book_of(study, criterion="grade", compare_by="site")
    first = prose(book, "summary")
    assert "predicts “grade” better than both" in first
    assert (
        "No order of wrong answers is clearly reversed** between “group 1” and “group 2”" in first
    )
    assert re.search(r"bears out \d+ of \d+ supported orders", prose(book, "score"))
    assert {"criterion", "pooled-ranking"} <= {shown.name for shown in book.shown}
