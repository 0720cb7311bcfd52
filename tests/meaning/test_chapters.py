import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analysis import Results, calibrate, load_study, score, simulate
from analysis.cli import app
from analysis.report.book import Book
from benchmarks.misconceptions import labelled
from benchmarks.planting import weak_groups
from tests.shared_data import ROOT

DEMO = ROOT / "data/demo"


def chapter(study):
    book = Book(Results(study, jobs=1, progress=False))
    return " ".join(book.text("modules").split()), book


@pytest.mark.slow
def test_the_demos_chapter_names_its_misconceptions_and_judges_its_labels(demo):
    text, book = chapter(demo)
    assert "The answers point to 4 misconceptions" in text
    assert "“Adds instead of scaling” (32% before, 24% after)" in text
    assert "Different students give the answers of “Misplaces the decimal point”" in text
    assert "odule" not in re.sub(r"-module|module-map|modules\.csv", "", text)
    assert "room 1" not in text + str(book.site_files())


@pytest.mark.slow
def test_links_are_shown_in_the_tests_words_beside_the_right_answers():
    study, planted, _ = weak_groups(0)
    items = [
        replace(
            item,
            text=f"Why {item.name}?",
            option_texts=((item.keys[0], "true"), (item.distractors[0], "tempting")),
        )
        for item in study.items
    ]
    text, book = chapter(replace(study, items=tuple(items)))
    name, option = min(planted[0])
    key = items[study.item_names.index(name)].keys[0]
    assert f"| {name} | Why {name}? | {option} “tempting” | {key} “true” |" in text
    assert "The same students miss these questions, nearly always with these answers." in text
    assert {"figures/module-map.svg", "downloads/links.csv"} <= {*book.site_files()}


@pytest.mark.slow
def test_a_study_with_nothing_to_show_has_no_chapter():
    text, book = chapter(simulate(300, 10))
    assert "No misconception stands out" in text
    assert not book.has("modules")


@pytest.mark.slow
def test_a_small_class_is_told_what_its_labels_show():
    labels = {"common": {("Q1", "B"), ("Q2", "B")}, "rare": {("Q1", "E"), ("Q2", "E")}}
    text, _ = chapter(labelled(simulate(60, 10), labels))
    assert "“common” is the most common" in text


@pytest.mark.slow
def test_a_class_of_thirty_gets_its_misconceptions_from_a_calibration(demo_ranking, tmp_path):
    saved = calibrate(demo_ranking).model_copy(update={"synthetic": False})
    saved.save(calibration := tmp_path / "calibration.json")
    answers = pd.read_csv(DEMO / "synthetic-responses.csv").query("wave == 'post'")
    answers = answers[answers["class"] == "room 101"].filter(regex="^Q").head(30)
    answers.to_csv(path := tmp_path / "answers.csv", index=False)
    study = load_study(path, DEMO / "key.csv", calibration=calibration)
    text, _ = chapter(study)
    assert "The calibration names 4 misconceptions" in text
    assert ". Multiplying always makes bigger |" in text

    arguments = path, "--calibration", calibration, "--out", tmp_path / "out"
    CliRunner().invoke(app, ["modules", *map(str, arguments)], catch_exceptions=False)
    table = pd.read_csv(tmp_path / "out/prevalence.csv").query("by == 'all'")
    np.testing.assert_array_equal(table["chosen"], score(study, saved).filter(like="module_").sum())
