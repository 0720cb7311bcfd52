import pandas as pd
import pytest

from analysis.study import load_study
from analysis.study.data import BLANK_WRONG, MISSING
from tests.study.samples import (
    CLASS_KEY,
    CODES,
    KEY,
    assert_is_the_clean_study,
    class_of,
    refusal,
    write,
)


@pytest.fixture
def paired(frame):
    """Three students, with the post-test first."""
    return frame.assign(id=["s1", "s2", "s3"] * 2, time=["Post"] * 3 + ["Pre"] * 3)


def sets_by_student(study):
    ids = study.roster["id"].to_numpy()[study.positions]
    return sorted(zip(ids, study.waves.codes.tolist(), study.codes.tolist(), strict=True))


def test_obvious_id_and_wave_columns_are_used_and_noted(paired):
    study = load_study(paired, KEY)
    assert list(study.waves.categories) == ["Pre", "Post"]
    assert study.students.tolist() == [0, 1, 2, 0, 1, 2]
    assert study.cleaning.notes == (
        "The column 'time' was taken as the wave.",
        "The column 'id' was taken as the student id.",
        "More than one wave was answered by 3 students.",
    )
    plain = load_study(paired, KEY, columns={"detect": False})
    assert (plain.waves, plain.students.tolist()) == (None, [0, 1, 2, 3, 4, 5])


def test_the_column_that_links_waves_beats_a_running_number(paired):
    study = load_study(paired.assign(name=paired["id"], id=range(6)), KEY)
    assert study.students.tolist() == [0, 1, 2, 0, 1, 2]


def test_waves_without_ids_are_noted(paired):
    assert "No id links" in load_study(paired.drop(columns="id"), KEY).cleaning.notes[-1]


def test_every_layout_of_two_waves_gives_the_same_sets(tmp_path, paired):
    expected = sets_by_student(load_study(paired, KEY))
    assert expected[0] == ("s1", 0, CODES[3])

    long = paired.melt(["id", "time"], var_name="item", value_name="response")
    assert sets_by_student(load_study(long.sample(frac=1, random_state=1), KEY)) == expected

    wide = paired.pivot(index="id", columns="time")
    for form in ("{wave}_{item}", "{item}.{wave}"):
        wide_frame = wide.set_axis([form.format(item=i, wave=w) for i, w in wide], axis=1)
        assert sets_by_student(load_study(wide_frame, KEY)) == expected
    headed_key = {f"{item}.{wave}": KEY[item] for item, wave in wide}
    assert sets_by_student(load_study(wide_frame, headed_key)) == expected

    paired[:3].drop(columns="time").to_csv(tmp_path / "b.csv", index=False)
    paired[3:][["Q3", "id", "Q1", "Q2"]].to_csv(tmp_path / "a.csv", index=False, sep=";")
    study_file = write(tmp_path / "study.yml", "responses: {post: b.csv, pre: a.csv}")
    assert sets_by_student(load_study(study_file, KEY)) == expected


def test_waves_in_headers_link_a_row_without_an_id(tmp_path):
    text = "pre_1,pre_2,pre_3,post_1,post_2,post_3\nB,A,A,A,B,C\nA,A,C,,,\n"
    study = load_study(write(tmp_path / "a.csv", text), {1: "A", 2: "B", 3: "C"})
    assert study.students.tolist() == [0, 0, 1]
    assert study.roster["wave"].tolist() == ["pre", "post", "pre", "post"]
    assert study.cleaning.dropped == {"no answers": 1}


def test_long_format(frame):
    long = frame.melt("id", var_name="item", value_name="response")
    assert_is_the_clean_study(load_study(long[long["response"] != ""], KEY))
    assert "row 19: the id 's001' has a repeated answer" in refusal(pd.concat([long, long]), KEY)
    assert "whose" in refusal(long.drop(columns="id"), KEY)


@pytest.mark.parametrize(
    "order",
    [
        ["test", "retest"],
        ["2", "10"],
        ["T1", "T2"],
        ["pre-test", "Follow up"],
        ["2023-12-01", "2024-01-15"],
    ],
)
def test_waves_are_in_time_order(paired, order):
    paired["time"] = [order[1]] * 3 + [order[0]] * 3
    assert list(load_study(paired, KEY).waves.categories) == order


def test_waves_in_no_clear_order(paired):
    paired["time"] = ["fall"] * 3 + ["spring"] * 3
    assert "wave_order" in refusal(paired, KEY)
    study = load_study(paired, KEY, wave_order=["Spring", "Fall"])
    assert list(study.waves.categories) == ["spring", "fall"]


def test_repeated_ids(paired):
    said = refusal(paired.drop(columns="time"), KEY)
    assert "row 4: the id 's1'" in said
    paired.loc[1, "id"] = "s1"
    assert "repeated in the wave 'Post'" in refusal(paired, KEY, id="id", wave="time")


def test_ids_match_loosely_and_rows_without_one_stand_alone(paired):
    paired["id"] = ["007", "", "S3", "7.0", "NA", "s3"]
    assert load_study(paired, KEY, id="id").students.tolist() == [0, 1, 2, 0, 3, 2]


def test_an_item_that_a_wave_never_saw_counts_against_no_one(paired):
    paired["Q4"] = ["A", "B", "", "", "", ""]
    study = load_study(paired, KEY | {"Q4": "A"}, blanks={"score": "wrong", "drop_at": 2})
    assert study.codes[:, 3].tolist() == [0, 1, BLANK_WRONG, MISSING, MISSING, MISSING]


def test_groups(frame):
    frame = pd.concat([frame] * 2).drop(columns="id")
    frame["g"] = [
        "M",
        "F",
        "f. ",
        "F",
        "none",
        None,
        "Prefer not to say",
        "x",
        "M",
        "rare",
        "F",
        "NA",
    ]
    study = load_study(frame, KEY, group={"column": "g", "unknown": ["X"]})
    assert list(study.groups.categories) == ["F", "M", "rare"]
    assert study.groups.codes.tolist() == [1, 0, 0, 0, -1, -1, -1, -1, 1, 2, 0, -1]
    assert "rare" not in repr(study.cleaning)
    stated = load_study(frame, KEY, group={"column": "g", "reference": "m"})
    assert stated.groups.categories[0] == "M"
    assert "--reference" in refusal(frame, KEY, group={"column": "g", "reference": "W"})
    assert "names the column 'sex'" in refusal(frame, KEY, group={"column": "sex"})


@pytest.mark.parametrize("classes", [2, 300])
def test_the_finest_class_column_is_used_and_noted(classes):
    frame = class_of(900, blank=0).assign(Section=[f"c{n % classes}" for n in range(900)])
    frame = frame.assign(school=[n % 2 if classes > 2 else 0 for n in range(900)])
    frame.loc[0, "Section"] = ""
    study = load_study(frame, CLASS_KEY, group={"column": "Section"})
    assert (len(study.classes.categories), study.classes.isna().sum()) == (classes, 1)
    assert "The column 'Section' was taken as the class." in study.cleaning.notes
    without = load_study(frame, CLASS_KEY, classroom="none")
    assert (without.classes, without.digest()) == (None, study.digest())


def test_classes_in_a_long_file_and_by_name(frame):
    long = frame.assign(room=list("xxxyyy")).melt(
        ["id", "room"], var_name="item", value_name="resp"
    )
    assert list(load_study(long, KEY, classroom="room").classes) == list("xxxyyy")
    assert "has it as an item" in refusal(frame, KEY, classroom="Q1")


def test_the_wave_may_be_the_group(paired):
    assert list(load_study(paired, KEY, group={"column": "time"}).groups) == list(paired["time"])


def test_too_many_waves_are_not_ignored():
    frame = class_of(130).assign(wave=[n % 13 for n in range(130)])
    assert "13 different waves" in refusal(frame, CLASS_KEY)
    assert load_study(frame, CLASS_KEY, wave="none").waves is None


def test_each_remedy_for_a_repeated_id_works(frame):
    frame.loc[6] = ["s001", "B", "B", "B"]
    frame.loc[7] = ["s001", "", "", ""]
    assert "`repeats: first`" in refusal(frame, KEY)
    assert load_study(frame, KEY, repeats="first").positions.tolist() == [0, 1, 2, 3, 4, 5]
    assert load_study(frame, KEY, repeats="last").positions.tolist() == [1, 2, 3, 4, 5, 6]
    assert len(load_study(frame, KEY, id="none")) == 7
    long = frame[:7].melt("id", var_name="item", value_name="response")
    assert_is_the_clean_study(load_study(long, KEY, repeats="first"))


@pytest.mark.parametrize(
    ("typed", "numbers"),
    [
        (["85%", "7.5 %", "−2", "1 200", "n/a", ""], [85, 7.5, -2, 1200]),
        (["3,5", "1,250", "4", "0,25", "unknown", "-"], [3.5, 1.25, 4, 0.25]),
    ],
)
def test_a_criterion_is_read_as_people_type_numbers(frame, typed, numbers):
    criterion = load_study(frame.assign(exam=typed), KEY, criterion="Exam").criterion
    assert criterion[:4].tolist() == numbers and pd.isna(criterion[4:]).all()


@pytest.mark.parametrize(
    ("cell", "cause"), [("B+", "row 2: 'B+'"), ("1,250", "thousands"), ("980", "differ")]
)
def test_a_criterion_that_is_no_measure_is_refused(frame, cell, cause):
    assert cause in refusal(frame.assign(exam=["980", cell] * 3), KEY, criterion="exam")


@pytest.mark.parametrize("setting", ["compare_by", "criterion"])
def test_a_column_about_the_student_is_no_item_and_must_exist(frame, setting):
    frame.loc[6] = ["key", *KEY.values()]
    frame["Q4"] = list("1212121")
    study = load_study(frame, **{setting: "Q4"})
    assert study.item_names == list(KEY)
    assert setting == "criterion" or list(study.parts) == list("121212")
    message = refusal(frame, KEY, **{setting: "nope"})
    assert f"`{setting}` names the column 'nope'" in message and "'Q4'" in message


def test_an_empty_id_column_cannot_tell_attempts_apart(frame):
    unnamed = frame.assign(id="")
    assert "tell the students apart" in refusal(unnamed, KEY, id="id", repeats="first")
    assert_is_the_clean_study(load_study(unnamed, KEY, id="id"))
