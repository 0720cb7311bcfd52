"""An archive gives the same pages as the rows do, and holds and does nothing else."""

import json
import shutil
from dataclasses import is_dataclass

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from analysis import InputError, Results, load_study, simulate
from analysis.archive.encoding import from_files, to_files
from analysis.archive.folder import _sha
from analysis.cli import app
from analysis.display.table import Table
from analysis.report.book import Book
from analysis.results.origin import remember
from tests.shared_data import ROOT, real_folder
from tests.subtracting_reader import write_study


def everything_shown(results):
    book = Book(results)
    pages = book.pages()
    tables = {one.name: one.to_csv() for one in book.shown if isinstance(one, Table)}
    if results.modelled:  # the ranking's chapter has cells, which `Book` does not run
        ranking = results.report.ranking
        tables |= {"II": repr(ranking.full_ranking()), "III": repr(ranking.filtered_ranking())}
    return pages | book.files | tables


def tables_in(value):
    if isinstance(value, pd.DataFrame):
        yield value.reset_index(drop=not value.index.name and value.index.dtype.kind == "i")
    elif is_dataclass(value) or isinstance(value, dict):
        for part in (value if isinstance(value, dict) else vars(value)).values():
            yield from tables_in(part)


def run(*words):
    return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False).output


@pytest.fixture(scope="module")
def archived(tmp_path_factory):
    study = write_study(1, tmp_path_factory.mktemp("study"))
    run("archive", study, "--out", study.parent / "archive")
    return study, study.parent / "archive"


@pytest.fixture
def copy(archived, tmp_path):
    return shutil.copytree(archived[1], tmp_path / "archive")


def edit_index(folder, change):
    index = json.loads((folder / "archive.json").read_text())
    change(index)
    (folder / "archive.json").write_text(json.dumps(index))


cells = (
    st.sampled_from(["NA", "'", "=1", "", " ", "nan", "1.0", 'a"\n,', "-", "é", "\r"]) | st.none()
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(cells, st.floats(), st.booleans(), st.none() | st.integers(0, 9))))
def test_any_table_comes_back_as_it_was(rows):
    table = pd.DataFrame(rows, columns=["text", "x", "yes", "n"], dtype=object)
    table = table.astype({"x": float, "yes": bool, "n": "Int64"})
    files = to_files("t", table, synthetic=True)
    assert "\n=" not in files["t.csv"]
    back = from_files("t", files)
    pd.testing.assert_frame_equal(
        back.drop(columns="text"), table.drop(columns="text"), check_exact=True
    )
    assert [None if pd.isna(cell) else cell for cell in back["text"]] == list(table["text"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["demo", "class", "hidden", "published"])
def test_the_report_is_the_same_from_an_archive(kind, demo, tmp_path):
    few = {"replicates": 40}
    study = {
        "demo": lambda: demo,
        "class": lambda: simulate(35, 12, waves=2, dropout=0.1),
        "hidden": lambda: load_study(write_study(0, tmp_path), show_text=False, compare_by="site"),
        "published": lambda: load_study(
            ROOT / "data/fmce/study.yml",
            resampling=few,
            chapters=["published"],
        ),
    }[kind]()
    (results := Results(study)).archive(tmp_path / "archive")
    again = Results(tmp_path / "archive")
    assert not again.lacking
    assert everything_shown(again) == everything_shown(results)
    for name in results._archivable():  # the figures are drawn from these
        for pair in zip(
            *(tables_in(getattr(each, name)) for each in (again, results)), strict=True
        ):
            assert pair[0].to_csv(index=False) == pair[1].to_csv(index=False), name


@pytest.mark.slow
def test_an_archive_is_plain_text_with_no_name_class_or_path(archived):
    study, folder = archived
    for file in folder.iterdir():
        assert file.suffix in (".csv", ".json", ".md", "")
        text = file.read_text("utf-8")
        assert "PRIVATE-" not in text and study.parent.name not in text, file
    assert "synthetic" in (folder / "README.md").read_text()


@pytest.mark.slow
def test_what_needs_the_rows_says_so(copy, tmp_path):
    for name in ("scores", "classes", "study", "fit", "ranking"):
        with pytest.raises(InputError, match="needs the students' rows"):
            getattr(Results(copy), name)
    with pytest.raises(InputError, match="--seed applies to responses"):
        run("report", copy, "--seed", 1, "--out", tmp_path / "out")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["rank", "fairness", "modules", "calibrate", "plan"])
def test_a_command_writes_the_same_files_from_an_archive(command, archived, tmp_path):
    for name, source in zip("ab", archived, strict=True):
        run(command, source, "--out", tmp_path / name)
    for file in (tmp_path / "a").iterdir():
        assert file.read_bytes() == (tmp_path / "b" / file.name).read_bytes(), file.name


@pytest.mark.slow
def test_the_check_passes_until_an_answer_or_a_setting_changes(archived, tmp_path):
    folder = shutil.copytree(archived[0].parent, tmp_path / "study")
    check = "archive", folder / "study.yml", "--out", archived[1], "--check"
    assert "still give" in run(*check)
    with pytest.raises(InputError, match=r"differs: the settings.* order"):
        run(*check, "--seed", 1)
    rows = pd.read_csv(folder / "responses.csv")
    rows.loc[0, "Q1"] = "B" if rows["Q1"][0] == "A" else "A"
    rows.to_csv(folder / "responses.csv", index=False)
    with pytest.raises(InputError, match="differs: the answers"):
        run(*check)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fairness", "modules", "fit_checks", "transitions", "revision"])
def test_an_analysis_that_it_lacks_is_skipped_with_a_note(name, copy):
    whole = Book(Results(copy)).pages()
    edit_index(copy, lambda index: index["results"].pop(name))
    pages = Book(Results(copy)).pages()
    assert "ranking" in pages and len(pages) < len(whole)
    assert "lacks some analyses" in pages["summary"]


@pytest.mark.slow
def test_a_strangers_archive_names_no_program_and_no_file_outside(copy, tmp_path):
    (tmp_path / "mine.qmd").write_text("# Mine")
    outside = {"chapters": ["data", str(tmp_path / "mine.qmd")], "bibliography": "../secret.bib"}
    edit_index(copy, lambda index: index["settings"].update(outside, published="../secret.csv"))
    stated = Results(copy).settings
    assert (stated.chapters, stated.bibliography, stated.published) == (["data"], None, None)

    (copy / "shares.csv").rename(tmp_path / "shares.csv")
    (copy / "shares.csv").symlink_to(tmp_path / "shares.csv")
    assert Results(copy).lacking == ["shares"]

    (copy / "order.json").write_text(text := '{"kind": "Popen", "fields": {"args": "true"}}')
    edit_index(copy, lambda index: index["results"].update(order={"order.json": _sha(text)}))
    with pytest.raises(InputError, match="damaged"):
        Results(copy).order  # noqa: B018
    edit_index(copy, lambda index: index["results"].update(order={"../shares.csv": ""}))
    with pytest.raises(InputError, match="damaged"):
        Results(copy)


@pytest.mark.slow
def test_an_edited_or_later_archive_is_refused(copy, tmp_path):
    with pytest.raises(InputError, match=r"no archive\.json"):
        Results(tmp_path)
    (copy / "order-pairs.csv").write_text("item\n")
    with pytest.raises(InputError, match=r"order-pairs\.csv has changed"):
        Results(copy)
    edit_index(copy, lambda index: index.update(version=2))
    with pytest.raises(InputError, match="later version"):
        Results(copy)


@pytest.mark.slow
def test_a_manuscripts_archive_follows_its_study_only_on_the_owners_machine(
    archived, copy, tmp_path
):
    study = shutil.copytree(archived[0].parent, tmp_path / "study") / "study.yml"
    token, before = remember(copy, {"source": study}), Results(copy).sets
    rows = pd.read_csv(study.parent / "responses.csv")
    rows[:-20].to_csv(study.parent / "responses.csv", index=False)
    assert Results(copy, follow="0" * 16).sets == before
    assert Results(copy, follow=token).sets == Results(copy).sets == before - 20
    shutil.rmtree(study.parent)
    assert Results(shutil.copytree(copy, tmp_path / "sent"), follow=token).sets == before - 20
    with pytest.raises(InputError, match="no longer opens"):
        Results(copy, follow=token)


@pytest.mark.slow
def test_an_archive_of_format_1_opens_whole():
    """The folder was written by release 0.4.0, from synthetic answers. Never write it again."""
    stored = Results(folder := ROOT / "tests/fixtures/archive-1")
    for name in json.loads((folder / "archive.json").read_bytes())["results"]:
        getattr(stored, name)
    assert {"ranking", "learning", "fairness", "comparison", "score"} <= set(Book(stored).pages())
    assert stored.students == 260 and stored.transitions.waves == ("wave 1", "wave 2")


ENEM = ROOT / "data/enem-maths"


@pytest.mark.slow
def test_the_real_study_gives_its_report_and_credits_its_source():
    assert sum(file.stat().st_size for file in (ENEM / "archive").iterdir()) < 2_000_000
    results = Results(ENEM / "archive")
    pages = Book(results).pages()
    assert not results.lacking and not results.settings.synthetic
    assert "INEP" in pages["summary"] and "INEP" in pages["data"]
    assert "better than both scores" in pages["summary"]
    assert results.counts["count"].sum() == results.blanks["answered"].sum()


@pytest.mark.slow
def test_the_real_studys_rows_still_give_its_archive(tmp_path):
    for file in ENEM / "study.yml", *real_folder("enem-maths").glob("*.csv"):
        shutil.copyfile(file, tmp_path / file.name)
    assert Results(tmp_path / "study.yml").differences_from(ENEM / "archive") == []
