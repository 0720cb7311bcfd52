"""`Results`, as a notebook or an editor uses it."""

import inspect
import subprocess
import sys
from functools import cached_property

import jedi
import numpy as np
import pandas as pd
import pytest

from analysis import InputError, Results, load_study, rank
from analysis.display.quarto import HANDOVER, write_files
from tests.shared_data import ROOT


@pytest.fixture
def in_a_chapter(tmp_path, monkeypatch):
    """What Quarto and the pre-render step leave for a chapter's kernel."""

    def start(results):
        write_files(tmp_path, {HANDOVER: results.handover()})
        monkeypatch.setenv("QUARTO_FIG_FORMAT", "png")
        monkeypatch.setenv("QUARTO_PROJECT_DIR", str(tmp_path))
        monkeypatch.setenv("QUARTO_DOCUMENT_PATH", str(tmp_path / "chapters"))

    return start


def test_its_results_are_those_of_the_functions_and_are_read_back_without_a_fit(small, empty_cache):
    first, second = Results(small, progress=False), Results(small)
    assert not empty_cache.exists()
    pd.testing.assert_frame_equal(first.order.pairs, rank(small, progress=False).pairs)
    pd.testing.assert_frame_equal(second.order.pairs, first.order.pairs)
    assert "fit" in vars(first)
    assert "fit" not in vars(second)


def test_scores_join_the_users_own_rows_after_a_dropped_one(small):
    answers = pd.DataFrame(np.array(list("ABCDE"))[small.codes], columns=small.item_names)
    answers.index = answers.index[::-1] * 3
    answers.iloc[5] = ""
    results = Results(load_study(answers, dict.fromkeys(small.item_names, "A")))
    right = answers.eq("A").sum(axis=1)
    assert answers.join(results.scores)["number_correct"].eq(right).all()


def test_a_table_of_answers_is_refused_with_the_remedy():
    with pytest.raises(InputError, match="load_study"):
        Results(pd.DataFrame({"Q1": ["A"]}))


def test_with_no_argument_it_takes_the_nearest_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"no study\.yml"):
        Results()
    monkeypatch.chdir(ROOT / "data/demo")
    assert Results().sets == 2284
    monkeypatch.chdir(ROOT / "chapters")
    assert Results().sets == 12_388
    monkeypatch.setenv("STUDY", str(ROOT / "data/demo/study.yml"))
    assert Results().sets == 2284


def test_a_chapter_gets_no_id_and_nothing_private(demo, in_a_chapter):
    assert b"s0007" not in Results(demo).handover()
    assert "s0007" in set(demo.roster["id"])
    in_a_chapter(Results(demo))
    assert Results().sets == len(demo)
    for name in ("scores", "classes"):
        with pytest.raises(InputError, match="private"):
            getattr(Results(), name)


@pytest.mark.slow
def test_a_chapter_reads_cached_results_without_the_heavy_libraries(small, in_a_chapter):
    (results := Results(small, progress=False)).report.ranking.full_ranking()
    in_a_chapter(results)
    code = (
        "import sys; from analysis import Results; Results().report.ranking.full_ranking(); "
        "print(*sorted({'numba', 'statsmodels', 'scipy.stats', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["pandas"]


def test_help_explains_every_attribute_table_and_figure(small):
    owners = [Results, *map(type, vars(Results(small).report).values())]
    members = [
        (name, member)
        for owner in owners
        for name, member in inspect.getmembers(owner)
        if not name.startswith("_")
    ]
    assert sum(isinstance(member, cached_property) for _, member in members) > 30
    assert [name for name, member in members if not member.__doc__] == []


@pytest.mark.slow
def test_an_editor_finds_the_definition_of_a_table():
    code = "from analysis import Results\nResults().report.ranking.full_ranking"
    (found,) = jedi.Script(code, project=jedi.Project(ROOT)).goto(2, 30)
    assert found.module_path == ROOT / "analysis/results/topics/ranking.py"


def test_a_table_that_the_study_cannot_have_says_what_it_needs(small):
    with pytest.raises(InputError, match="two groups"):
        Results(small).report.fairness.dif()


def test_a_figure_of_chosen_items_gets_files_of_its_own(small):
    curves = Results(small).report.ranking.option_curves
    figures = curves(), curves(["Q1"]), curves(["Q2"]), curves(items=["Q3"])
    assert figures[0].name == "option-curves"
    assert len({figure.name for figure in figures}) == 4


def test_a_mistyped_column_of_the_ranking_is_not_passed_over(small):
    with pytest.raises(KeyError, match="slop"):
        repr(Results(small).report.ranking.full_ranking(columns={"slop": "Slope"}))
