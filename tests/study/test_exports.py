"""The recipes of docs/exports.md, each run on the sample printed above it."""

import re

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
    "Moodle": (TEXTS, {"no answers": 1}),
    "Canvas": (TEXTS, {}),
    "Qualtrics": ([("1", "2"), ("2", "4"), ("3", "1")], {"no answers": 1}),
    "Scanners": (LETTERS, {"no scorable answers": 1}),
    "One row an answer": (LETTERS, {}),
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


@pytest.mark.parametrize("source", ["ZipGrade", "Gradescope", "Moodle", "Scanners"])
def test_init_finds_the_recipe_of_an_export_with_its_key(tmp_path, source):
    set_up(tmp_path, source)
    assert load_study(write_study_file(tmp_path / "export.csv")).codes.tolist() == CODES


def test_key_versions_are_not_mixed(tmp_path):
    said = refusal(set_up(tmp_path, "ZipGrade"), select=None)
    assert "column 'PriKey1'" in said
    assert "select: {Key Version: A}" in said
