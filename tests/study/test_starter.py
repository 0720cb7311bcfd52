import re

import pytest

from analysis.errors import InputError
from analysis.study import load_study, preview, read_settings, save_study, write_study_file
from tests.study.samples import CLASS_KEY, KEY, assert_is_the_clean_study, class_of, refusal, write


def test_with_a_key_it_loads_unedited_from_another_folder(tmp_path, answers):
    key = write(tmp_path / "my key #1.csv", "item,key\nQ1,A\nQ2,B\nQ3,C\n")
    path = write_study_file(answers, key, tmp_path / "new")
    assert path == tmp_path / "new" / "study.yml"
    assert_is_the_clean_study(load_study(path))
    assert "responses: ../answers.csv" in path.read_text()


def test_without_a_key_it_has_a_place_for_one_and_no_names(tmp_path, frame):
    frame.assign(who=[f"pupil {n}" for n in range(6)]).to_csv(tmp_path / "a.csv", index=False)
    path = write_study_file(tmp_path / "a.csv")
    text = path.read_text()
    assert not re.search("pupil|s00", text)
    assert "the key is empty" in refusal(path)
    for item, answer in KEY.items():
        text = text.replace(f"  {item}:\n", f"  {item}: {answer}\n")
    assert_is_the_clean_study(load_study(write(path, text)))


def test_every_commented_setting_is_valid(answers):
    path = write_study_file(answers, KEY)
    text = re.sub(r"(?m)^( *)# ( *[a-z_]+:| +First topic:)", r"\1\2", path.read_text())
    settings = read_settings(write(path, text))
    assert settings.options == ["A", "B", "C", "D", "E"]
    assert settings.clusters == {"First topic": ["Q1", "Q2", "Q3"]}
    assert (settings.blanks.codes, settings.group.column, settings.id) == (["99"], "gender", "id")


def test_guesses_are_marked_for_checking(tmp_path, frame):
    frame = frame.replace({"A": "1", "B": "2", "C": "3", "D": "4", "": "99"})
    frame.assign(wave=["fall", "spring"] * 3).to_csv(tmp_path / "a.csv", index=False)
    path = write_study_file(tmp_path / "a.csv", {"Q1": 1, "Q2": 2, "Q3": 3})
    assert re.search(r"# CHECK.*\nblanks:\n  codes: \['99'\]", path.read_text())
    assert "`wave_order: [spring, fall]`" in refusal(path)  # which is never guessed
    assert load_study(path, wave_order=["spring", "fall"]).cleaning.unscored == {"blank": 1}


def test_it_never_overwrites(answers):
    existing = write(answers.with_name("study.yml"), "mine")
    with pytest.raises(InputError, match="exists"):
        write_study_file(answers, KEY)
    assert existing.read_text() == "mine"


def test_a_study_that_cannot_run_says_so_and_quotes_no_one(tmp_path, frame):
    frame.assign(Q3=[f"pupil {n}" for n in range(6)]).to_csv(tmp_path / "a.csv", index=False)
    text = write_study_file(tmp_path / "a.csv", KEY).read_text()
    assert "# EDIT" in text
    assert "pupil" not in text


def test_a_saved_study_keeps_the_settings_that_the_template_also_states(tmp_path):
    class_of(40).to_csv(tmp_path / "answers.csv", index=False)
    stated = {"title": "Mine", "authors": ["Someone"], "unranked": ["D"]}
    saved = save_study(preview(tmp_path / "answers.csv", CLASS_KEY, **stated), tmp_path)
    assert load_study(saved).settings.model_dump(include=set(stated)) == stated
