import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analysis import calibrate, compare_classes, load_study, modules, score
from analysis.cli import app
from analysis.ranking.resample import Running
from analysis.report.book import Book
from analysis.report.findings import Findings
from tests.shared_data import ROOT

DEMO = ROOT / "data/demo"


def book_of(study):
    return Book(Findings(study, Running(jobs=1, progress=False)))


def test_the_demos_planted_things_are_found(demo):
    found = modules(demo)
    labelled = found.labels.set_index("label")["verdict"]
    assert labelled.pop("Misplaces the decimal point") == "not borne out"
    assert set(labelled) == {"borne out"}
    assert {module.label for module in found.found} == set(labelled.index)
    drawn = compare_classes(demo).drawn.sort_values("p_adjusted")
    assert drawn.iloc[0][["wave", "item", "option"]].tolist() == ["post", "Q6", "A"]


def test_the_demos_chapters_use_words_and_name_no_class(demo):
    book = book_of(demo)
    text = " ".join(" ".join(map(book.text, ["modules", "revise", "classes"])).split())
    assert "Adds instead of scaling” survived best" in text
    assert "lies within one cluster" in text
    assert "group “evening” chooses B “6” more often" in text
    assert "room 1" not in text + "".join(book.files.values())
    assert book.files["downloads/what-to-revise.csv"].count("\n") == 17
    assert all(b"<svg" in draw()["svg"] for draw in book.plots.values())


@pytest.fixture
def one_class(demo_ranking, tmp_path):
    """A class of 30 in one sitting, with a calibration that it may take for a real one."""
    saved = calibrate(demo_ranking).model_copy(update={"synthetic": False})
    saved.save(tmp_path / "calibration.json")
    answers = pd.read_csv(DEMO / "synthetic-responses.csv").query("wave == 'post'")
    answers = answers[answers["class"] == "room 101"].filter(regex="^Q").head(30)
    answers.to_csv(tmp_path / "answers.csv", index=False)
    return tmp_path, saved


def test_a_class_of_thirty_gets_both_pages_from_a_calibration(one_class):
    folder, saved = one_class
    paths = folder / "answers.csv", DEMO / "key.csv"
    study = load_study(*paths, calibration=folder / "calibration.json")
    book = book_of(study)
    assert "Module 1: Multiplying always makes bigger |" in book.text("modules")
    assert "Q6 | A |" in book.text("classes")

    flags = ["--calibration", folder / "calibration.json", "--out", folder / "out"]
    CliRunner().invoke(app, ["modules", *map(str, [paths[0], *flags])], catch_exceptions=False)
    table = pd.read_csv(folder / "out/prevalence.csv").query("by == 'all'")
    counts = score(study, saved).filter(like="module_").sum()
    np.testing.assert_array_equal(table["chosen"], counts)
