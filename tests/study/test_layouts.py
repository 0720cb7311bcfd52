"""Each layout of one set of answers gives the same study, straight away and through `init`."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from analysis.study import load_study, write_study_file
from tests.study.samples import CLASS_KEY, class_of, refusal, write

CLEAN = class_of(40)
ITEMS = list(CLASS_KEY)
RIGHT = "".join(CLASS_KEY.values())
STRINGS = CLEAN[ITEMS].replace("", " ").sum(axis=1)
LONG = CLEAN.melt("id", var_name="QuestionId", value_name="AnswerValue")
LONG_KEY = LONG["QuestionId"].map(CLASS_KEY)
LONG_SCORE = (LONG["AnswerValue"] == LONG_KEY).astype(int)
BARE = {"header": False, "index": False}


def text(frame):
    return frame.to_csv(index=False)


def with_first(row):
    return pd.concat([pd.DataFrame([{"id": row, **CLASS_KEY}]), CLEAN])


NEED_A_KEY = {
    "string": text(pd.DataFrame({"id": range(100000, 100040), "answers": STRINGS})),
    "padded string": "id, answers\n" + "\n".join(CLEAN["id"] + ", " + STRINGS),
    "nothing but strings": "\n".join(STRINGS),
    "no header": CLEAN.to_csv(**BARE),
    "no header, and a letter for gender": CLEAN.assign(id=["F", "M"] * 20).to_csv(**BARE),
    "no header and no ids": CLEAN[ITEMS].to_csv(**BARE),
    "across": CLEAN.set_index("id").T.to_csv(),
    "long": text(LONG),
}
HOLD_THE_KEY = {
    "two strings": text(pd.DataFrame({"id": CLEAN["id"], "given": STRINGS, "key": RIGHT})),
    "lined up": f"KEY    {RIGHT}\n" + "\n".join(CLEAN["id"] + "  " + STRINGS),
    "no header, key first": with_first("key").to_csv(**BARE),
    "key under zeros": text(with_first("000000000")),
    "across with key": with_first("Correct Response").set_index("id").T.to_csv(index_label="item"),
    "long with key": text(LONG.assign(CorrectAnswer=LONG_KEY, IsCorrect=LONG_SCORE)),
    "long and scored": text(LONG.set_axis(["id", "item", "text"], axis=1).assign(resp=LONG_SCORE)),
}


def assert_same(study):
    clean = load_study(CLEAN, CLASS_KEY)
    assert study.items == clean.items
    assert study.codes.tolist() == clean.codes.tolist()


@pytest.mark.parametrize("name", [*NEED_A_KEY, *HOLD_THE_KEY])
def test_layouts(tmp_path, name):
    path = write(tmp_path / "export.txt", (NEED_A_KEY | HOLD_THE_KEY)[name])
    other = None if name in HOLD_THE_KEY else CLASS_KEY if name == "across" else list(RIGHT)
    for number, key in enumerate([CLASS_KEY, other]):
        assert_same(load_study(path, key))
        assert_same(load_study(write_study_file(path, key, tmp_path / str(number))))


def test_strings_that_do_not_line_up(tmp_path):
    path = write(tmp_path / "a.dat", HOLD_THE_KEY["lined up"].replace("KEY ", "KEY"))
    assert "7 characters for 6 items" in refusal(path, CLASS_KEY)


def test_a_count_from_zero_is_no_key():
    frame = with_first("").assign(id=[f"{n:05}" for n in range(41)])
    assert len(load_study(frame, CLASS_KEY)) == 41


def test_a_key_without_names_must_fit_the_items():
    assert "5 answers and no item names" in refusal(CLEAN, list(RIGHT)[1:])


def test_two_sittings_merged_by_r(tmp_path):
    later = class_of(40, seed=1)
    path = write(tmp_path / "a.csv", text(CLEAN.merge(later, on="id", suffixes=(".x", ".y"))))
    assert "`wave_order`" in refusal(path, CLASS_KEY)
    waves = load_study(write_study_file(path, CLASS_KEY)).by_wave()
    assert waves["x"].codes.tolist() == load_study(CLEAN, CLASS_KEY).codes.tolist()
    assert waves["y"].codes.tolist() == load_study(later, CLASS_KEY).codes.tolist()


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_spss_and_stata_by_label_or_by_code(tmp_path, suffix):
    numbers = dict(zip("ABCD", range(1, 5), strict=True))
    frame = CLEAN.assign(**{item: CLEAN[item].map(numbers) for item in ITEMS})
    labels = {item: dict(enumerate("ABCD", start=1)) for item in ITEMS}
    path = tmp_path / f"a.{suffix}"
    getattr(pyreadstat, f"write_{suffix}")(
        frame, str(path), variable_value_labels=labels, column_labels={"Q2": "Why?"}
    )
    assert_same(load_study(path, CLASS_KEY))
    study = load_study(write_study_file(path, {i: numbers[a] for i, a in CLASS_KEY.items()}))
    assert np.array_equal(study.codes, load_study(CLEAN, CLASS_KEY).codes)
    assert study.items[1].text == "Why?"
    assert "SPSS or Stata" in refusal(write(path, "not one"), CLASS_KEY)


@pytest.mark.parametrize(
    ("encoding", "options"),
    [
        ("cp1251", ["падает", "растёт", "стоит", "летит"]),
        ("cp932", ["ア", "イ", "ウ", "エ"]),
        ("gbk", ["上升", "下降", "不变", "无法确定"]),
        ("cp874", ["ตกลง", "ลอยขึ้น", "หยุดนิ่ง", "ไม่แน่ใจ"]),
        ("cp950", ["上升", "下降", "不變", "無法確定"]),
        ("cp950", ["甲", "乙", "丙", "丁"]),
        ("cp949", ["떨어진다", "올라간다", "멈춘다", "돈다"]),
        ("cp1250", ["těleso padá", "těleso stoupá", "nemění se", "otáčí se"]),
        ("cp1252", ["20 °C", "5 m/s²", "2 × 3", "niño"]),
        ("cp1252", ["½", "¼", "¾", "un tiers"]),
        ("cp1252", ["Sí", "No", "Quizás", "Nunca"]),
    ],
)
def test_code_pages(tmp_path, encoding, options):
    words = dict(zip("ABCD", options, strict=True))
    path = write(tmp_path / "a.csv", text(CLEAN.replace(words)), encoding)
    key = write(tmp_path / "key.csv", [[i, words[a]] for i, a in CLASS_KEY.items()], encoding)
    study = load_study(path, key)
    assert set(study.items[0].options) == set(options)
    assert "If letters look wrong, set encoding" in study.cleaning.notes[0]


def test_a_stated_encoding(tmp_path):
    words = dict(zip("ABCD", "АБВГ", strict=True))
    path = write(tmp_path / "a.csv", text(CLEAN.replace(words)), "cp1251")
    key = write(tmp_path / "key.csv", [[i, words[a]] for i, a in CLASS_KEY.items()])
    assert load_study(path, key, encoding="cp1251").items[0].options == tuple("АБВГ")
    assert "'rot13' is not known" in refusal(path, key, encoding="rot13")
    assert "line 2: this is not text in ascii" in refusal(path, key, encoding="ascii")


def test_true_in_a_workbook_is_not_the_header_1(tmp_path):
    frame = pd.DataFrame({1: [True, False, True], 2: [False, True, True], 3: [True, True, False]})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    study = load_study(tmp_path / "a.xlsx", {1: True, 2: False, 3: True})
    assert study.items[0].options == ("True", "False")


@pytest.mark.parametrize("right", [(0, 2), ("No", "Yes")])
def test_marks_of_any_kind_give_the_key_of_a_long_file(right):
    assert_same(load_study(LONG.assign(correct=LONG_SCORE.map(dict(enumerate(right))))))


def test_the_key_shows_a_long_file_whatever_its_headers():
    frame = LONG.set_axis(["id", "Aufgabe", "Wahl"], axis=1).assign(seconds=range(len(LONG)))
    assert_same(load_study(frame, CLASS_KEY))


@pytest.mark.parametrize("label", ["Correct answer", "Key"])
def test_a_total_or_a_grade_in_the_key_row_is_no_item(label):
    frame = with_first(label).reset_index(drop=True)
    total = (frame[ITEMS] == pd.Series(CLASS_KEY)).sum(axis=1)
    frame = frame.assign(Punkte=total, Band=total.map(dict(enumerate("FFDCBAA"))))
    assert_same(load_study(frame))
    assert load_study(frame.assign(Bonus=frame["Q1"])).item_names == [*ITEMS, "Bonus"]


def test_a_last_row_of_means_under_any_label(tmp_path):
    numbers = dict(zip("ABCD", "1234", strict=True))
    path = write(tmp_path / "a.csv", text(CLEAN.replace(numbers)) + "Facility" + ",0.52" * 6)
    study = load_study(path, {item: numbers[answer] for item, answer in CLASS_KEY.items()})
    assert study.codes.tolist() == load_study(CLEAN, CLASS_KEY).codes.tolist()


def test_answer_text_in_a_key_of_one_row_and_with_other_quotes(tmp_path):
    words = dict(zip("ABCD", ["It’s up", "Down", "Left", "Right"], strict=True))
    key = write(tmp_path / "key.csv", [[words[answer].replace("’", "'") for answer in RIGHT]])
    study = load_study(CLEAN.replace(words), key)
    assert np.array_equal(study.scored(), load_study(CLEAN, CLASS_KEY).scored(), equal_nan=True)
