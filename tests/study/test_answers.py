import pandas as pd
import pytest

from analysis.study import load_study
from analysis.study.data import BLANK_WRONG, MISSING
from tests.study.samples import CLASS_KEY, KEY, class_of, long_key, refusal


def with_cell(frame, text):
    frame.loc[3, "Q3"] = text
    return frame


def numbered(options, extra=None):
    """Three items that share these options, with one more answer to the last."""
    frame = pd.DataFrame({item: [*options, options[0]] for item in KEY}, dtype=object)
    if extra is not None:
        frame.loc[len(options), "Q3"] = extra
    return frame, dict(zip(KEY, options, strict=False))


@pytest.mark.parametrize(
    ("text", "reason"),
    [(text, "blank") for text in [" ", "BLANK", "--", "*", "NA", None]]
    + [(text, "several marks") for text in ["BD", "A;B", "(A,B,D)", "MULT", "a b"]]
    + [(text, "not an option of the item") for text in ["s004 was here", "9", "Abe"]],
)
def test_unscorable_cells_are_counted_and_never_become_options(frame, text, reason):
    study = load_study(with_cell(frame, text), KEY)
    assert study.cleaning.unscored == {reason: 1}
    assert study.items[2].options == ("C", "A", "B")
    assert study.codes[3, 2] == MISSING
    assert "s004" not in repr(study.cleaning)


def test_answer_text_keeps_its_case_and_its_none(frame):
    frame["Q3"] = ["N", "mN", "MN", "None", "N/A", "mN"]
    frame["Q2"] = ["Up", "Up", "Down", "NA", "Up;Down", "--"]
    study = load_study(frame, {"Q1": "A", "Q2": "Up", "Q3": "mN"})
    assert study.items[2].options == ("mN", "MN", "N", "N/A", "None")
    assert study.cleaning.unscored == {"blank": 1, "several marks": 1}
    assert any(
        "NA was read as an option of 1 item with text for answers ('Q2')" in note
        for note in study.cleaning.notes
    )


def test_a_one_letter_key_among_answer_texts(frame):
    frame["Q3"] = ["N", "mN", "mN", "kN", "kN", "mN"]
    assert load_study(frame, KEY | {"Q3": "N"}).items[2].options == ("N", "kN", "mN")


def test_declared_options_can_differ_by_a_trailing_zero(frame):
    frame["Q3"] = ["2", "2.0", "2.00"] * 2
    study = load_study(frame, KEY | {"Q3": "2.0"}, options={"Q3": ["2", "2.0", "2.00"]})
    assert study.codes[:, 2].tolist() == [1, 0, 2] * 2


def test_declared_options_unranked_and_clusters(frame):
    study = load_study(
        with_cell(frame, "E"), KEY, options=list("abcd"), unranked="d", clusters={"Sled": ["Q1"]}
    )
    first, _, third = study.items
    assert (first.unchosen, first.unranked, first.cluster) == (("C",), ("D",), "Sled")
    assert (third.distractors, third.unranked, third.cluster) == (("A", "B"), (), None)
    assert study.cleaning.unscored == {"not an option of the item": 1}


@pytest.mark.parametrize(
    ("options", "code"),
    [("12345", code) for code in ["8", "99", "0", "-9"]]
    + [("135", "9"), ("12345678", "9"), ("ABCDE", "X"), (["Up", "Down", "Left"], "-99")],
)
def test_a_blank_like_code_must_be_declared(options, code):
    frame, key = numbered(options, code)
    assert f"--missing {code}" in refusal(frame, key)
    assert f"row {len(frame)}, item 'Q3'" in refusal(frame, key)
    assert load_study(frame, key, blanks={"codes": [code]}).cleaning.unscored == {"blank": 1}
    assert code in load_study(frame, key, options=[*options, code]).items[2].distractors


@pytest.mark.parametrize("options", ["135", "12345678", "0123", "ABCDEJ", "246"])
def test_ordinary_options_load(options):
    assert load_study(*numbered(options)).items[0].options == tuple(options)


def test_a_true_false_item_among_letters(frame):
    frame["Q3"] = list("FTFTFF")
    assert load_study(frame, KEY | {"Q3": "F"}).items[2].options == ("F", "T")


def test_distractors_are_in_natural_order():
    options = [str(number) for number in range(1, 13)]
    frame, key = numbered(options)
    assert load_study(frame[::-1], key).items[0].options == tuple(options)


def test_names_and_too_many_options_are_no_item():
    frame = pd.DataFrame({item: list("ABC") * 10 for item in KEY})
    frame["who"] = [f"pupil {number}" for number in range(30)]
    assert "limit is 26" in refusal(frame, KEY | {"who": "pupil 1"})
    assert "names, ids or free text" in refusal(frame[:12], KEY | {"who": "pupil 1"})


def test_dropping_and_scoring_blanks(frame):
    frame.loc[6] = ["s007", "", " ", None]
    frame.loc[7] = ["s008", "C", "MULT", ""]
    study = load_study(frame[::-1], KEY, blanks={"drop_at": 2, "score": "wrong"})
    assert study.cleaning.dropped == {"no answers": 1, "2 or more blank or unscorable answers": 1}
    assert study.cleaning.unscored == {"blank": 5, "several marks": 1}
    assert study.positions.tolist() == [2, 3, 4, 5, 6, 7]
    assert study.roster["number_correct"].tolist() == [0, 0, 1, 2, 0, 2, 1, 3]
    assert study.codes[2].tolist() == [2, 1, BLANK_WRONG]
    assert study.items[0].distractors == ("B", "D")  # C went with its only chooser


def test_constant_items_are_set_aside_but_still_count(frame):
    frame = frame.assign(Q4="A", Q5="B", Q6="")
    key = KEY | dict.fromkeys(["Q4", "Q5", "Q6"], "A")
    study = load_study(frame, key, examples={"key_curves": ["Q1", "Q4"]})
    assert study.cleaning.set_aside == {
        "Q4": "everyone who answered got it right",
        "Q5": "no one got it right",
        "Q6": "no one answered it",
    }
    assert study.roster["number_correct"].tolist() == [4, 2, 3, 1, 3, 2]
    assert study.settings.examples.key_curves == ["Q1"]
    assert load_study(frame[:1], key, keep_constant_items=True).codes.tolist() == [
        [0, 0, 0, 0, 1, MISSING]
    ]


def test_settings_that_contradict_the_key(frame):
    assert "declared a blank" in refusal(frame, KEY, blanks={"codes": ["a"]})
    assert "not among its options" in refusal(frame, KEY, options=["A", "B"])
    assert "`clusters` names 'Q9'" in refusal(frame, KEY, clusters={"x": ["Q9"]})
    assert "'Q1' twice" in refusal(frame, KEY, clusters={"x": ["Q1"], "y": ["Q1"]})


def respelt(options):
    names = dict(zip("ABCD", options, strict=True))
    return class_of(120).replace(names), {item: names[a] for item, a in CLASS_KEY.items()}


@pytest.mark.parametrize(
    ("options", "others"),
    [
        ("АБВГ", "абвг"),
        ("ABCD", "ＡＢＣＤ"),
        ("1234", "１２３４"),
        (["Yes", "No", "Maybe", "Never"], ["yes", "NO", "maybe", "NEVER"]),
        (["-1", "-2", "1", "2"], ["'-1", "'-2", "1", "2"]),
    ],
)
def test_other_spellings_of_an_option(options, others):
    frame, key = respelt(options)
    expected = load_study(frame, key)
    frame[:30] = respelt(others)[0][:30]
    study = load_study(frame, key)
    assert (study.items, study.codes.tolist()) == (expected.items, expected.codes.tolist())


@pytest.mark.parametrize(
    "options",
    [
        ["1", "2", "1/2", "2,5"],
        ["0", "9", "18", "99"],
        ["ABC", "BCA", "CAB", "BAC"],
        ["AABBCC", "aabbcc", "AaBbCc", "AAbbcc"],
        ["paris", "Paris", "PARIS", "pARIS"],
    ],
)
def test_options_that_look_like_something_else(options):
    frame, key = respelt(options)
    study = load_study(frame, dict.fromkeys(key, options[1]))
    assert set(study.items[0].options) == set(options)


def test_quantities_that_differ_between_items_are_no_blank_codes():
    frame, key = class_of(120), {}
    for item, values in zip(
        CLASS_KEY, ["2048", "5609", "3918", "1265", "4738", "8095"], strict=True
    ):
        names = dict(zip("ABCD", values, strict=True))
        frame[item], key[item] = frame[item].replace(names), names[CLASS_KEY[item]]
    assert all(len(item.options) == 4 for item in load_study(frame, key).items)


def test_a_wrong_combination_is_wrong_in_every_item():
    frame, key = respelt(["A", "BC", "ABD", "C"])
    frame.loc[0, ["Q1", "Q3"]] = "c;b"
    study = load_study(frame, key)
    assert all(set(item.options) == {"A", "BC", "ABD", "C"} for item in study.items)
    assert (study.codes[0, 0] > 0, study.codes[0, 2]) == (True, 0)


def test_one_mistyped_letter_is_unscorable():
    frame = class_of(400, blank=0)
    frame.loc[7, "Q2"] = "S"
    assert load_study(frame, CLASS_KEY).cleaning.unscored == {"not an option of the item": 1}


def test_the_next_number_is_a_blank_only_if_it_clusters_in_students():
    key = long_key(12, "1234")
    assert len(load_study(class_of(500, key, options="12345"), key).items[0].options) == 5
    frame = class_of(500, key, options="1234", blank=0)
    frame[:60] = class_of(60, key, options="1234", blank=0.4).replace("", "5")
    assert "--missing 5" in refusal(frame, key)
    assert len(load_study(frame, key, options=list("12345")).items[0].options) == 5


def test_missing_adds_to_the_codes_of_the_study(frame):
    frame.loc[0, "Q1"], frame.loc[1, "Q2"] = "X", "Z"
    study = load_study(frame, KEY, blanks={"codes": ["X"]}, missing=["Z"])
    assert study.cleaning.unscored == {"blank": 3}


def test_rows_of_one_letter():
    key = long_key(20)
    frame = class_of(600, key)
    frame.loc[:11, list(key)] = "C"
    frame.loc[0, "Q5"] = "B"
    assert load_study(frame, key).cleaning.dropped == {"nearly one letter throughout": 12}
    assert len(load_study(frame, key, keep_one_letter_rows=True)) == 600


@pytest.mark.parametrize(
    ("key", "options"),
    [
        (long_key(20, "CCCCCCCCAB"), "ABCD"),
        (long_key(6), "ABCD"),
        (long_key(30, "TF"), "TF"),
        (long_key(10, "ABCA"), "ABC"),
    ],
)
def test_honest_rows_of_one_letter_stay(key, options):
    assert len(load_study(class_of(20_000, key, options=options, blank=0), key)) == 20_000


def test_a_booklet_counts_against_no_one():
    key = long_key(8)
    frame = class_of(200, key, blank=0)
    frame.loc[:99, ["Q1", "Q2", "Q3"]] = ""
    study = load_study(frame, key, blanks={"score": "wrong", "drop_at": 2, "given": False})
    assert (len(study), (study.codes == MISSING).sum()) == (200, 300)
