"""The chapters' text, without Quarto."""

import pickle
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from analysis.report.figure import Plot
from analysis.report.findings import Findings

from analysis import InputError, calibrate, load_study, rank, simulate
from analysis.ranking.resample import Running
from analysis.report import findings
from analysis.report.book import Book
from analysis.report.chapter import copy_chapter
from analysis.report.prepare import figure_files, project_files, write_files
from tests.report.snapshots import DEMO, class_answers

QUIET = Running(1, progress=False)


def book_of(study, running=QUIET, **settings):
    return Book(
        Findings(replace(study, settings=study.settings.model_copy(update=settings)), running)
    )


def prose(book, name=None):
    pages = book.pages()
    return " ".join(book.language.as_text(pages[name] if name else "".join(pages.values())).split())


@pytest.fixture
def own(tmp_path, small):
    """A book of the summary and one chapter of the author's."""

    def with_chapter(text, study=small):
        (tmp_path / "mine.qmd").write_text(text, encoding="utf-8")
        return book_of(study, chapters=[str(tmp_path / "mine.qmd")])

    return with_chapter


def test_editing_a_sentence_computes_and_draws_nothing(small, own, empty_cache, monkeypatch):
    chapter = "# Mine\n\n{} {{% call figure(ranking.resampled_slopes) %}}Slopes.{{% endcall %}}"
    first = own(chapter.format("One."))
    before, drawn = prose(first), figure_files(first)
    codes = small.codes.copy()
    codes[:40, 0] = 1
    changed = own(chapter.format("One."), replace(small, codes=codes))
    assert prose(changed) != before
    assert figure_files(changed) != drawn

    monkeypatch.setattr(findings, "fit", None)
    monkeypatch.setattr(Plot, "files", lambda *_: pytest.fail("drawn again"))
    retitled = replace(small, settings=small.settings.model_copy(update={"title": "Another"}))
    second = own(chapter.format("Two."), retitled)
    assert prose(second) == before.replace("One.", "Two.")
    assert figure_files(second) == drawn


def test_a_change_in_a_compared_study_is_noticed(small, tmp_path):
    def compared(seed):
        answers = np.array(list("ABCDE"))[simulate(150, 8, seed).codes]
        pd.DataFrame(answers, columns=small.item_names).to_csv(tmp_path / "b.csv", index=False)
        return book_of(small, compare=[tmp_path / "b.yml"]).found._cache

    key = dict.fromkeys(small.item_names, "A")
    (tmp_path / "b.yml").write_text(f"responses: b.csv\nkey: {key}")
    assert compared(1) == compared(1) != compared(2)


def test_two_analyses_from_nothing_are_identical(small):
    one, other = (project_files(book_of(small, Running(jobs, False, False))) for jobs in (1, 2))
    assert one == other


def test_the_study_orders_its_chapters_and_no_reference_dangles(small):
    book = book_of(small, chapters=["details", "ranking", "fairness", "method"])
    files = project_files(book)
    assert (
        '"chapters": ["index.qmd", "chapters/ranking.qmd", "chapters/method.qmd"]'
        in files["_build/study.yml"]
    )
    assert '"appendices": ["chapters/details.qmd"]' in files["_build/study.yml"]
    assert "explorer" not in files["_build/parts.json"] + prose(book)
    for name in book.usual:
        pages = "".join(book_of(small, chapters=[name]).pages().values())
        cited = set(re.findall(r"@((?:tbl|fig|sec|eq)-[\w-]*\w)", pages))
        assert cited <= set(re.findall(r"\{#([\w-]+)", pages)), name


def test_an_authors_reference_to_a_chapter_left_out_is_reworded_and_a_typo_is_not(own):
    book = own("# Mine\n\nIt fits (@sec-fit). @tbl-models agrees with @sec-fit, not @sec-fitt.")
    assert prose(book, "mine").endswith(
        "It fits. An omitted table agrees with an omitted section, not @sec-fitt."
    )


def test_only_a_study_that_follows_the_paper_has_its_pointers_and_its_dummy(small, tmp_path):
    text = prose(book_of(small))
    assert "Are this study's refits split?" in text
    assert not re.search(r"# The anomaly|(Fig\.|Table) \w+ of the paper", text)
    assert "# The anomaly" in prose(book_of(small, chapters=["anomaly"]))

    table = rank(small, progress=False).options.rename(columns={"rank": "position"})
    table.assign(relation_to_previous=">", g_to_previous=1).to_csv(tmp_path / "published.csv")
    text = prose(book_of(small, published=tmp_path / "published.csv"))
    assert "# The anomaly" in text
    assert "Fig. 3 of the paper" in text
    assert text.count("Are this study's refits split?") == 1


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
        ("# Mine\n\n```{python}\nx = 1\nx / 0\n```", r"mine.qmd, line 5: division"),
        ("# Mine\n\n```{python}\nx = 1\n```\n\n{{ y }}", r"mine.qmd, line 7: 'y'"),
        ("# Mine\n\n```{python}\nx = (\n```", r"mine.qmd, line 4"),
        ("# Mine\n{{ ranking.verdicts }}", "call it"),
        ("# Mine\n{{ found._work.study }}", "unsafe"),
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


def test_a_cell_can_draw_with_pyplot_and_shortcodes_pass(own):
    book = own(
        "# Mine\n\n{{< pagebreak >}}\n\n```{python}\n#| label: fig-mine\n#| fig-cap: A line.\n"
        "import matplotlib.pyplot as plt\nplt.plot([0, found.sets])\n```\n"
    )
    assert "{{< pagebreak >}} ::: {#fig-mine}" in prose(book, "mine")
    assert figure_files(book)["figures/mine.pdf"].startswith(b"%PDF")


def test_a_render_removes_its_own_old_files_and_no_others(tmp_path):
    write_files(tmp_path, {"figures/a.svg": "a", "figures/b.svg": "b"})
    (tmp_path / "figures/mine.svg").write_text("mine")
    write_files(tmp_path, {"figures/b.svg": "c"})
    assert {path.name: path.read_text() for path in tmp_path.glob("figures/*")} == {
        "b.svg": "c",
        "mine.svg": "mine",
    }


def test_a_simulated_study_has_a_report_with_no_columns_to_name():
    study = simulate(200, 8, groups=2, classes=4, waves=2, resampling={"replicates": 50})
    assert {"fairness", "learning", "classes"} <= set(book_of(study).pages())


def test_a_small_class_is_counted_by_wave_and_gets_no_order():
    answers = class_answers()
    book = book_of(load_study(answers, DEMO / "key.csv"))
    text, found = prose(book), book.found
    assert {"class", "reliability"} <= set(book.chapters)
    assert not {"ranking", "method", "fit"} & set(book.chapters)
    assert "better" not in prose(book, "summary")
    assert "assumed to be independent" in text
    assert (
        max(map(int, re.findall(r"(\d+) students", prose(book, "summary").replace("100", ""))))
        == 45
    )
    counts = found.wave_counts.query("item == 'Q1' and count > 0").set_index(["wave", "option"])
    matched = answers[answers["id"].duplicated(keep=False)]
    assert counts["count"].to_dict() == matched.groupby(["wave", "Q1"]).size().to_dict()
    for shares in found.by_score.values():
        assert shares["respondents"].min() >= 5
        assert shares.groupby(["item", "option"])["respondents"].sum().max() <= 45
    assert b"s000" not in pickle.dumps({k: v for k, v in vars(found).items() if k != "_work"})
    with pytest.raises(InputError, match="at least 5"):
        book_of(load_study(answers, DEMO / "key.csv").select(np.arange(4)))


def test_the_first_page_names_the_planted_unfairness_with_wording_beside_letters(demo):
    book = book_of(demo, chapters=["limits"])
    text = prose(book, "summary")
    assert "fare differently** on items Q4 and Q11." in text
    assert "different wrong answers** in item Q7." in text
    assert re.search(r"Item Q\d+:\*\* \*[^*]+\* [A-E] “[^”]+” is a \*\*better", text)
    assert "within their 24 classes" in prose(book, "limits")


def test_blanks_are_shown_by_kind_and_by_item(small):
    codes = small.codes.copy()
    codes[:100, :2], codes[100:103, 6:], codes[103:110, 3] = -1, -1, -1
    assert "## Blanks" not in book_of(small).text("data")
    text = book_of(replace(small, codes=codes)).text("data")
    assert "\n2,987 | 7 | 6 | 200 | 0.4\n" in text
    assert "% left blank\nQ4 | 393 | 7 | 0 | 0 | 1.8\n" in text


def test_a_wrong_key_and_a_weak_key_open_the_warnings(small):
    codes = small.codes.copy()
    codes[:, 2] = np.array([1, 0, 2, 3, 4])[codes[:, 2]]
    codes[:, 4] = np.random.default_rng(3).permutation(codes[:, 4])
    text = prose(book_of(replace(small, codes=codes), chapters=["data"]), "summary")
    assert "{.unnumbered} - **Check the key of item Q3.** It is given as A, but B" in text
    assert "hardly tells strong students from weak** in item Q5 (" in text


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
    assert "ecret" not in str(project_files(hidden))
    assert list(hidden.found.scoring.credit["credit"]) == list(shown.found.scoring.credit["credit"])

    lettered = load_study(
        class_answers(), DEMO / "key.csv", text=DEMO / "text.csv", show_text=False
    )
    assert not re.search(r"Which number|0\.375”", str(project_files(book_of(lettered))))
