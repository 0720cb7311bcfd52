"""The recipes of docs/exports.md, each run on the sample printed above it."""

import csv
import re

import pandas as pd
import pytest

from analysis.study import load_study, write_study_file
from tests.shared_data import ROOT
from tests.study.samples import refusal, write

PAGE = (ROOT / "docs" / "exports.md").read_text(encoding="utf-8")
RECIPES = {
    section.splitlines()[0]: dict(re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL))
    for section in PAGE.split("\n## ")[1:]
}
LETTERS = [("A", "B"), ("B", "D"), ("C", "A")]
TEXTS = [("It falls", "It rises"), ("5 mN", "5 MN"), ("Gravity", "None")]
EXPECTED = {
    "ZipGrade": (LETTERS, {}),
    "Gradescope": (LETTERS, {"no answers": 1}),
    "Moodle": (TEXTS, {"no answers": 1, "another attempt by the same student": 1}),
    "Blackboard": (TEXTS, {"no answers": 1}),
    "Google Forms": (TEXTS, {}),
    "Microsoft Forms": (TEXTS, {}),
    "Answer strings": (LETTERS, {"no answers": 1}),
    "R/exams": (LETTERS, {}),
    "Students across": (LETTERS, {}),
    "Canvas": (TEXTS, {}),
    "Qualtrics": ([("1", "2"), ("2", "4"), ("3", "1")], {"no answers": 1}),
    "Scanners": (LETTERS, {"no scorable answers": 1}),
    "One row an answer": (LETTERS, {}),
    "Fixed positions": (LETTERS, {}),
    "A column for each option": (LETTERS, {}),
}
CODES = [[0, 0, 1], [1, 0, 0], [0, 1, 0]]


def set_up(folder, source):
    write(folder / "export.csv", RECIPES[source]["csv"])
    return write(folder / "recipe.yml", RECIPES[source]["yaml"])


@pytest.mark.parametrize("source", RECIPES)
def test_recipe(tmp_path, source):
    study = load_study(set_up(tmp_path, source))
    assert ([item.options for item in study.items], study.cleaning.dropped) == EXPECTED[source]
    assert study.codes.tolist() == CODES


@pytest.mark.parametrize(
    "source", [name for name in RECIPES if "\nkey:" not in RECIPES[name]["yaml"]]
)
def test_init_finds_the_recipe_of_an_export_with_its_key(tmp_path, source):
    set_up(tmp_path, source)
    assert load_study(write_study_file(tmp_path / "export.csv")).codes.tolist() == CODES


def test_key_versions_are_not_mixed(tmp_path):
    said = refusal(set_up(tmp_path, "ZipGrade"), select=None)
    assert "column 'PriKey1'" in said
    assert "select: {Key Version: A}" in said


def test_the_headers_of_the_zipgrade_app(tmp_path):
    study = set_up(tmp_path, "ZipGrade")
    text = RECIPES["ZipGrade"]["csv"].replace("PriKey", "Key").replace("Key Version", "KeyVersion")
    write(tmp_path / "export.csv", text.replace("ZipGrade ID", "ZipGradeID"))
    assert load_study(study).codes.tolist() == CODES
    assert load_study(study).roster["id"].tolist() == ["101", "102", "103"]


def test_a_qualtrics_workbook_has_no_import_ids(tmp_path):
    rows = list(csv.reader(RECIPES["Qualtrics"]["csv"].splitlines()))
    pd.DataFrame(rows[:2] + rows[3:6]).to_excel(tmp_path / "a.xlsx", header=False, index=False)
    study = load_study(write_study_file(tmp_path / "a.xlsx", {"Q1": 1, "Q2": 2, "Q3": 3}))
    assert (study.codes.tolist(), study.cleaning.read) == (CODES, 3)
    assert study.items[1].text == "How large is the force?"


@pytest.mark.parametrize("place", [1, 2, 3])
@pytest.mark.parametrize("empty", ["", ",,,,,"])
def test_an_empty_row_among_the_headers_of_qualtrics(tmp_path, place, empty):
    lines = RECIPES["Qualtrics"]["csv"].splitlines()[:6]
    lines.insert(place, empty)
    path = write(tmp_path / "a.csv", "\n".join(lines))
    study = load_study(write_study_file(path, {"Q1": 1, "Q2": 2, "Q3": 3}))
    assert (study.codes.tolist(), study.cleaning.read) == (CODES, 3)
    assert study.items[1].text == "How large is the force?"


def test_init_keeps_the_wording_of_canvas(tmp_path):
    set_up(tmp_path, "Canvas")
    key = {501: "It falls", 502: "5 mN", 503: "Gravity"}
    study = load_study(write_study_file(tmp_path / "export.csv", key))
    assert [item.text for item in study.items] == ["What does the ball do?", "", "What acts on it?"]


def test_a_numbered_key_finds_shuffled_questions(tmp_path):
    set_up(tmp_path, "Blackboard")
    key = {1: "It falls", 2: "5 mN", 3: "Gravity"}
    study = load_study(write_study_file(tmp_path / "export.csv", key))
    assert (study.item_names, study.codes.tolist()) == (["1", "2", "3"], CODES)
    assert study.items[2].text == "What acts on it?"


def test_a_question_that_earned_no_mark_is_left_out_with_a_note(tmp_path):
    set_up(tmp_path, "Microsoft Forms")
    frame = pd.read_csv(tmp_path / "export.csv", dtype=str, keep_default_na=False)
    study = load_study(frame.assign(**{"Why?": ["Up", "Down", "Up"], "Points - Why?": 0}))
    assert study.codes.tolist() == CODES
    assert any("'Why?' was left out" in note for note in study.cleaning.notes)
