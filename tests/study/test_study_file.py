import re
from typing import get_args

import pytest

from analysis.study import Settings, load_study, read_settings
from analysis.study.settings import Section
from tests.shared_data import ROOT
from tests.study.samples import assert_is_the_clean_study, refusal, write

REFERENCE = (ROOT / "docs" / "study-file.md").read_text(encoding="utf-8")


def test_paths_are_relative_to_the_study(tmp_path, answers):
    (folder := tmp_path / "study").mkdir()
    write(folder / "key.csv", "item,key\nQ1,A\nQ2,B\nQ3,C\n")
    text = "responses: ../answers.csv\nkey: key.csv\npublished: p.csv\ncalibration: c.json\n"
    study = load_study(write(folder / "study.yml", text))
    assert_is_the_clean_study(study)
    assert study.settings.published == folder / "p.csv"
    assert study.settings.calibration == folder / "c.json"


def test_labels_stay_as_written(tmp_path):
    text = "title: 2024\nkey: {01: no, 1.10: [on, None], 1.1: 1e3}\nsynthetic: yes\nmodel:\n"
    settings = read_settings(write(tmp_path / "study.yml", text))
    assert settings.key == {"01": ["no"], "1.10": ["on", "None"], "1.1": ["1e3"]}
    assert (settings.title, settings.synthetic, settings.model.penalty) == ("2024", True, 1)


def test_overrides_merge_into_sections(tmp_path):
    path = write(tmp_path / "study.yml", "resampling: {seed: 7, replicates: 50}\nkey: {Q1: A}")
    settings = read_settings(path, resampling={"replicates": 200}, key={"Q2": "B"})
    assert (settings.resampling.seed, settings.resampling.replicates) == (7, 200)
    assert settings.key == {"Q2": ["B"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("titel: x", "`titel` is not a setting. Did you mean `title`?"),
        ("resampling: {replicate: 50}", "Did you mean `replicates`?"),
        ("group: {colum: g}", "Did you mean `column`?"),
        ("t[0]: x", "`t[0]` is not a setting"),
        ("group: gender", "Put under it: column"),
        ("resampling: {replicates: 3}", "`resampling.replicates` cannot be '3'"),
        ("model: {penalty: nan}", "finite"),
        ("thresholds: {equal_below: 2}", "must not exceed"),
        ("columns: {answer: Q}", "{item} exactly once"),
        ("key: [A, B]", "`key` cannot be"),
        ("key:\n  Q1: A\n  Q1: B", "line 3: `Q1` is given twice"),
        ("title: a: b", "line 1"),
        ("version: 2\nnew: 1", "`version: 2` is a study format"),
        ("- a list", "expected settings"),
        ("title: x", "no responses"),
    ],
)
def test_bad_study_files(tmp_path, text, message):
    said = refusal(write(tmp_path / "study.yml", text))
    assert message in said
    assert "study.yml" in said


def test_overrides_are_validated_alike(answers):
    assert "Did you mean `blanks`?" in refusal(answers, blank={"codes": [8]})


def test_the_reference_has_every_setting():
    names = []
    for name, field in Settings.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        section = next((kind for kind in kinds if kind in Section.__subclasses__()), None)
        names += [f"{name}.{inner}" for inner in section.model_fields] if section else [name]
    assert [name for name in names if not re.search(f"`{name}[`:]", REFERENCE)] == []


def test_the_example_in_the_reference_is_valid(tmp_path):
    example = re.search(r"```yaml\n(.*?)```", REFERENCE, re.DOTALL)[1]
    assert read_settings(write(tmp_path / "study.yml", example)).blanks.drop_at == 3


def test_files_that_are_read_later_survive_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = Settings(published="p.csv", calibration="c.json", compare="other.yml")
    assert (settings.published, settings.calibration) == (tmp_path / "p.csv", tmp_path / "c.json")
    assert settings.compare == [tmp_path / "other.yml"]
