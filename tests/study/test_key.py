import pandas as pd
import pytest

from analysis.study import load_study
from tests.study.samples import HEADER, KEY, ROWS, assert_is_the_clean_study, refusal, write


@pytest.mark.parametrize(
    "key",
    [
        "item,key\nQ1,A\nQ2,B\nQ3,C\n",
        "Key to the quiz;\nDate;today\nQuestion;Answer\nQ1; a\n;\nQ2;b\nQ3;c\n",
        "Q1,Q2,Q3\nA,B,C\n",
        "Q1,A\nQ2,B\nQ3,C\n",
        "Frage;Lösung\nQ1;A\nQ2;B\nQ3;C\n",
        "key\nA\nB\nC\n",
        "A\nB\nC\n",
        "A,B,C\n",
        "key,A,B,C\n",
        "ABC\n",
        "item,response,score\nQ1,A,2\nQ1,B,1\nQ2,A,0\nQ2,B,1\nQ3,C,1\n",
        "item,key,points\nQ1,A,2\nQ2,B,0\nQ3,C,1\n",
        ["A", "B", "C"],
        pd.Series(KEY),
        pd.DataFrame({"item": KEY.keys(), "key": KEY.values()}),
        pd.Series(KEY).to_frame("key"),
        pd.DataFrame([KEY]),
    ],
)
def test_forms_of_the_key(tmp_path, answers, key):
    key = write(tmp_path / "key.csv", key) if isinstance(key, str) else key
    assert_is_the_clean_study(load_study(answers, key))


def test_items_follow_the_key_even_when_chosen(frame):
    key = {"Q3": "C", "Q1": "A", "Q9": "A", "Q2": "B"}
    assert load_study(frame, key, items=["Q1", "Q2", "Q3"]).item_names == ["Q3", "Q1", "Q2"]


def test_a_note_names_only_the_keys_that_rescore_changes(frame):
    study = load_study(frame, KEY, rescore={"Q1": "B", "Q2": "B", "Q3": ["A", "C"]})
    assert "The key was changed for 'Q1', 'Q3'." in study.cleaning.notes
    assert study.cleaning.left_out == ["Answers left blank: 1."]
    assert "changed" not in repr(load_study(frame, KEY, rescore={"Q2": "B"}).cleaning)


def test_two_accepted_answers(tmp_path, answers):
    in_file = write(tmp_path / "key.csv", "item,key\nQ1,D\nQ2,B\nQ3,C\nQ1,A\n")
    for key in (in_file, KEY | {"Q1": ["A", "D"]}):
        study = load_study(answers, key)
        assert study.items[0].options == ("A / D", "B")
        assert study.codes[:, 0].tolist() == [0, 1, 0, 0, 0, 1]


def test_a_key_row_makes_no_item_of_other_columns(tmp_path):
    rows = [["Name", *HEADER, "Total"], ["Answer Key", "0", "A", "B", "C", "3"]]
    rows += [[f"pupil {n}", *row, n % 3] for n, row in enumerate(ROWS)]
    path = write(tmp_path / "a.csv", rows)
    assert_is_the_clean_study(load_study(path))
    assert_is_the_clean_study(load_study(path, KEY))


def test_a_key_row_makes_no_item_of_free_text(tmp_path):
    rows = [[*HEADER, "Explain"], ["key", "A", "B", "C", "any reason"]]
    rows += [[f"s{n}", *ROWS[n % 6][1:], f"because of {n}"] for n in range(12)]
    assert load_study(write(tmp_path / "a.csv", rows)).item_names == ["Q1", "Q2", "Q3"]


def test_a_student_called_key_is_kept(frame):
    assert len(load_study(frame.assign(surname=["", "Key", "", "", "", ""]), KEY)) == 6


@pytest.mark.parametrize(
    ("key", "parts"),
    [
        (
            "item,key\nQ01,A\nQ2,B\nQ3,C",
            ["key.csv, row 2", "'Q01'", "It has 'id', 'Q1'", "answers.csv"],
        ),
        ("item,key\nQ1,A\nQ2,\nQ3,C", ["key.csv, row 3", "'Q2' is empty"]),
        ("item,key\nQ1,A\nQ2,NA\nQ3,C", ["key.csv, row 3", "it is empty"]),
        ("item,key\nQ1,1\nQ2,2\nQ3,3", ["row 2", "in numbers", "in letters"]),
        ("item,key\nQ1,A;B\nQ2,B\nQ3,C", ["row 2", "a row for each"]),
        ("item,key\nQ1,A\nQ2,B", ["2 usable items", "three"]),
        ("a,b,c\nQ1,A,x\nQ2,B,y\nQ3,C,z", ["key.csv", "`item` and `key`"]),
        ("item,key,version\nQ1,A,1\nQ1,B,2", ["mixes versions", "select: {version: '1'}"]),
        ("item,key\n" + "".join(f"Q{n},A\n" for n in range(501)), ["limit of 500"]),
    ],
    ids=range(9),
)
def test_bad_keys(tmp_path, answers, key, parts):
    said = refusal(answers, write(tmp_path / "key.csv", key))
    assert [part for part in parts if part not in said] == []


def test_letters_for_numbers_and_scored_answers(frame):
    numbers = frame.replace({"A": "1", "B": "2", "C": "3", "D": "4"})
    assert "is in letters ('A')" in refusal(numbers, KEY)
    scored = (frame[list(KEY)] == pd.Series(KEY)).astype(int)
    for key in (KEY, dict.fromkeys(KEY, 1)):
        assert "already scored" in refusal(scored, key)


def test_no_key_and_a_gap_in_the_key_row(tmp_path, answers):
    assert "--key" in refusal(answers)
    gap = write(tmp_path / "a.csv", [HEADER, ["key", "A", "", "C"], *ROWS])
    assert "row 2: the key of item 'Q2' is empty" in refusal(gap)


def test_mixed_versions_are_refused_until_one_is_selected(frame):
    mixed = frame.assign(**{"Key Version": list("AAAABB")})
    assert "select: {Key Version: A}" in refusal(mixed, KEY)
    assert len(load_study(mixed, KEY, select={"Key Version": "a"})) == 4
    assert len(load_study(mixed, KEY, select={"Key Version": ["A", "B"]})) == 6
    assert "leaves no row" in refusal(mixed, KEY, select={"Key Version": "C"})


def test_rival_key_rows(tmp_path):
    rows = [HEADER, ["key", "A", "B", "C"], ["key", "B", "C", "A"], *ROWS]
    assert "mixes key versions" in refusal(write(tmp_path / "a.csv", rows))
    rows[2] = ["key", "D", "", ""]
    assert load_study(write(tmp_path / "a.csv", rows)).items[0].keys == ("A", "D")
