import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analysis import Results, calibrate, load_study, score, simulate
from analysis.cli import app
from analysis.report.book import Book
from benchmarks.misconceptions import labelled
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
    assert "odule" not in text.replace("-module", "").replace("module-map", "")
    assert "room 1" not in text + str(book.site_files())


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
