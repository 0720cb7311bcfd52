"""Files that could be misread are read right, or refused with advice that works."""

import re
import shlex

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import yaml

from analysis.errors import InputError
from analysis.study import load_study, write_study_file
from analysis.study.study_file import merged
from tests.study.samples import as_text, class_of, long_key, refusal, write

KEY = long_key(12)
ITEMS = list(KEY)
CLEAN = class_of(150, KEY)
ROWS = CLEAN.to_numpy().tolist()
STRINGS = CLEAN[ITEMS].replace("", " ").sum(axis=1)
WORDS = dict(zip("ABCD", ["Aloft", "Below", "Circling", "Drifting"], strict=True))


def same(study, clean=CLEAN, key=KEY):
    return study.codes.tolist() == load_study(clean, key).codes.tolist()


def told(*arguments, **settings):
    """All that the terminal shows."""
    with pytest.raises(InputError) as caught:
        load_study(*arguments, **settings)
    return "\n".join([str(caught.value), *getattr(caught.value, "__notes__", [])])


def advised(message, way=None):
    """The settings that a message says to put in the study, and the listed line that does `way`."""
    lines = re.findall(r"put `(\w+: \{.*?\})`", message)[:1]
    lines += re.findall(rf"(?m)^  (\w+: \{{.*\}}) +.*{way}", message) if way else []
    settings = {}
    for line in lines:
        settings = merged(settings, yaml.load(line, yaml.BaseLoader))
    return settings


def missing(message):
    return shlex.split(re.search(r"pass (--missing .*?) or list", message)[1])[1::2]


@pytest.mark.parametrize("seed", range(40))
def test_wherever_the_key_a_title_and_blank_rows_lie_it_is_clean_or_refused(tmp_path, seed):
    random = np.random.default_rng(seed)
    words = WORDS if seed % 3 == 0 else {}
    clean, key = CLEAN[:40].replace(words), {i: words.get(a, a) for i, a in KEY.items()}
    label = random.choice(["KEY", "Answer key", "", "Lösung"])
    rows = [["id", *ITEMS], *clean.to_numpy().tolist()]
    for extra in ([label, *key.values()], ["Forces quiz"], [], [""] * 13):
        rows.insert(random.choice([0, 1, 2, random.integers(len(rows)), len(rows)]), extra)
    path = write(tmp_path / "a.csv", rows)
    assert same(load_study(path, key), clean, key)
    for other in (list(key.values()), None):
        try:
            study = load_study(path, other)
        except InputError:
            assert label not in ("KEY", "Answer key")
        else:
            assert study.item_names == ITEMS and same(study, clean, key)


def test_a_row_of_headers_is_never_a_student(tmp_path):
    path = write(tmp_path / "a.csv", [["", *KEY.values()], ["id", *ITEMS], *ROWS])
    assert "row 2: this looks like a row of headers" in refusal(path, list(KEY.values()))
    assert same(load_study(path, list(KEY.values()), table={"header_row": 2}))
    backwards = CLEAN[["id", *ITEMS[::-1]]][50:].to_csv(index=False)
    pasted = write(tmp_path / "b.csv", CLEAN[:50].to_csv(index=False) + backwards)
    assert "row 52: this looks like a row of headers" in refusal(pasted, KEY)


def test_perfect_students_stay_where_many_lack_an_id_or_all_have_names():
    frame = CLEAN.copy()
    frame.loc[0, ITEMS] = list(KEY.values())
    assert len(load_study(frame.assign(id=[""] * 10 + list(CLEAN["id"][10:])), KEY)) == 150
    names = [a + b for a in "BCDFGHJKLMNPRST" for b in "abcdefghij"]
    assert len(load_study(frame.assign(id=names), KEY)) == 150
    assert len(load_study(frame.assign(id=["", *names[1:]]), KEY)) == 149


def uneven(seed, options="ABCD"):
    """Synthetic answers to items that run from easy to hard, with no blanks."""
    parts = [
        class_of(200, {item: right}, 12 * seed + number, options, blank=0, ability=2 - number / 3)[
            item
        ]
        for number, (item, right) in enumerate(KEY.items())
    ]
    return pd.concat(parts, axis=1)


@pytest.mark.parametrize(
    ("blank", "words"), [("E", {}), ("Keine Antwort", WORDS), ("未作答", WORDS)]
)
def test_a_blank_in_any_spelling_is_asked_about(blank, words):
    skipped = np.random.default_rng(0).random((200, 12)) < 0.08
    frame, key = uneven(0).replace(words), {i: words.get(a, a) for i, a in KEY.items()}
    export = frame.mask(skipped, blank)
    study = load_study(export, key, missing=missing(refusal(export, key)))
    assert same(study, frame.mask(skipped, ""), key)
    assert blank in load_study(export, key, unranked=[blank]).items[0].unranked


def test_the_letter_for_several_marks_is_named_with_the_blank():
    chance = np.random.default_rng(0).random((200, 12))
    export = uneven(0).mask(chance < 0.09, "F").mask(chance < 0.01, "E")
    assert missing(refusal(export, KEY)) == ["E", "F"]


@pytest.mark.parametrize("seed", range(5))
def test_an_option_that_is_never_the_key_passes(seed):
    assert "E" in load_study(uneven(seed, "ABCDE"), KEY).items[-1].options


@pytest.mark.parametrize("header", ["Form", "Colour"])
def test_versions_that_shuffle_only_the_wrong_answers(header):
    random, frame = np.random.default_rng(0), class_of(400, KEY, blank=0)
    frame[header] = ["A", "B"] * 200
    second, shuffled = frame[header] == "B", frame.copy()
    for item, right in KEY.items():
        wrong = [option for option in "ABCD" if option != right]
        frame.loc[(frame[item] != right) & (random.random(400) < 0.4), item] = wrong[0]
        order = dict(zip(wrong, random.permutation(wrong), strict=True))
        shuffled[item] = frame[item].mask(second, frame[item].replace(order))
    assert len(load_study(frame, KEY)) == 400
    assert len(load_study(shuffled, KEY, **advised(refusal(shuffled, KEY)))) == 200


BITS = {"A": "01", "B": "02", "C": "04", "D": "08", " ": "  "}
CONTROL = f'TITLE="Quiz"\nKEY1 = {"".join(KEY.values())}\n&END\n' + "item  topic\n" * 12
FIXED = {
    "booklet letter": "\n".join("PUPIL  " + CLEAN["id"] + "  A" + STRINGS + "    "),
    "control lines": CONTROL + "\n".join(CLEAN["id"] + "     " + STRINGS.str.lower()),
    "two digits": "\n".join(CLEAN["id"] + " 1100 " + STRINGS.str.translate(str.maketrans(BITS))),
}


@pytest.mark.parametrize("name", FIXED)
def test_fixed_width_answers(tmp_path, name):
    path = write(tmp_path / "a.txt", FIXED[name])
    if name == "two digits":
        settings = advised(told(path, KEY))
        settings |= advised(told(path, KEY, **settings))
    else:
        settings = advised(told(path, KEY))
        assert same(load_study(write_study_file(path, KEY)))
    assert same(load_study(path, KEY, **settings))


def test_a_column_for_each_option():
    export = pd.get_dummies(CLEAN.replace("", None), columns=ITEMS, dtype=int)
    assert same(load_study(export, KEY, **advised(told(export, KEY), "each option")))


def test_a_row_for_each_option():
    export = CLEAN.melt("id", var_name="item", value_name="chosen")
    export = export.merge(pd.Series(list("ABCD"), name="response"), how="cross")
    export["Match"] = np.where(export.pop("chosen") == export["response"], "Checked", "UnChecked")
    study = load_study(export.sort_values("id", kind="stable"), KEY, **advised(told(export, KEY)))
    assert same(study)


def test_key_columns_in_another_language():
    export = CLEAN.rename(columns=lambda name: name.replace("Q", "Antwort "))
    export = export.assign(**{f"Richtige Antwort {item[1:]}": a for item, a in KEY.items()})
    message = told(export)
    assert "`columns.key`" in message
    answer, key = re.search("under '(.*?)', and the key is under '(.*?)'", message).groups()
    assert same(load_study(export, columns={"answer": answer, "key": key}))


def test_students_rows_are_shown_in_the_terminal_only(tmp_path):
    path = write(tmp_path / "a.csv", CLEAN.to_csv(index=False))
    key = {f"X{item}": answer for item, answer in KEY.items()}
    assert "s0001" in told(path, key) and "load_study(df" in told(path, key)
    assert "s0001" not in refusal(path, key) + write_study_file(path, key).read_text()


MARKS = (CLEAN[ITEMS] == pd.Series(KEY)).astype(int)
NUMBERED = [[number, *row[1:]] for number, row in enumerate(ROWS, start=1)]
JUST_READ = {
    "marks beside answers": MARKS.join(CLEAN[ITEMS].add_prefix("TICKED:")).to_csv(index=False),
    "attributes above": as_text([*([name, "STRING"] for name in CLEAN), ["# DATA"], *ROWS]),
    "row names": as_text([ITEMS, *NUMBERED]),
    "row names and spaces": "\n".join(" ".join(f'"{c}"' for c in r) for r in [ITEMS, *NUMBERED]),
}


@pytest.mark.parametrize("name", JUST_READ)
def test_layouts_that_need_no_settings(tmp_path, name):
    assert same(load_study(write(tmp_path / "a.txt", JUST_READ[name]), KEY))


def test_a_last_column_without_a_name_moves_nothing(tmp_path):
    path = write(tmp_path / "a.csv", [["id", *ITEMS], *([*row, "x"] for row in NUMBERED)])
    assert "more cells" in refusal(path, KEY)
    assert same(load_study(path, KEY, table={"names": ["id", *ITEMS, "note"]}))


def test_a_key_on_its_own_sheet(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="Students", header=False, index=False)
        pd.DataFrame([KEY]).to_excel(book, sheet_name="AnswerKey", header=False, index=False)
    assert same(load_study(path)) and same(load_study(path, path))


def test_a_key_may_leave_out_only_the_questions_that_nobody_answered():
    key = pd.DataFrame([{"Test Form Code": "A", "Scan": "k.jpg", **KEY, "Q13": ""}])
    assert same(load_study(CLEAN.assign(Q13=""), key))
    assert "'Q13' is empty" in refusal(CLEAN.assign(Q13="A"), key)


@pytest.mark.parametrize(
    ("header", "later", "earlier"),
    [
        ("attempt", "10", "2"),
        ("submitted", "2025-03-02 09:00:00 UTC", "2025-02-03 10:00:00 UTC"),
        ("Started on", "1 April 2025 9:00 AM", "28 March 2025 1:00 PM"),
        ("Date", "02/04/2025", "28/03/2025"),
        ("Date", "01/02/2026", "12/28/2025"),
    ],
)
def test_attempts_go_by_their_number_or_time(header, later, earlier):
    retakes = class_of(150, KEY, seed=1)
    export = pd.concat([retakes.assign(**{header: later}), CLEAN.assign(**{header: earlier})])
    for table in (export, export.melt(["id", header], var_name="item", value_name="response")):
        assert same(load_study(table, KEY, repeats="first"))
        assert same(load_study(table, KEY, repeats="last"), retakes)


def test_a_time_taken_or_a_date_that_cannot_be_read_gives_no_order():
    retakes = class_of(150, KEY, seed=1).assign(time=range(150), Date="2 April 2025")
    export = pd.concat([CLEAN.assign(time=range(200, 350), Date="3 März 2025"), retakes])
    assert same(load_study(export, KEY, repeats="first"))


def test_dates_that_could_give_either_order_are_refused():
    export = pd.concat([CLEAN.assign(Date="02/04/2025"), CLEAN.assign(Date="05/03/2025")])
    assert "day or the month first" in refusal(export, KEY, repeats="first")


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_are_decided_by_column(tmp_path, suffix):
    codes = dict(zip("ABCD", range(1, 5), strict=True))
    frame = CLEAN[ITEMS].map(codes.get).assign(sex=[1, 2] * 75, born=1e15)
    path, key = tmp_path / f"a.{suffix}", {item: codes[answer] for item, answer in KEY.items()}

    def save(labels):
        named = {i: dict(enumerate(labels, 1)) for i in ITEMS} | {"sex": {1: "F", 2: "M"}}
        dates = {"born": "DATE11" if suffix == "sav" else "%td"}
        writer = getattr(pyreadstat, f"write_{suffix}")
        writer(frame, str(path), variable_value_labels=named, variable_format=dates)

    save("ABCD")
    study = load_study(path, key, group={"column": "sex"})
    assert same(study) and set(study.groups) == {"F", "M"}
    save("2468")
    doubled = {item: 2 * answer for item, answer in key.items()}
    assert same(load_study(path, doubled, **advised(refusal(path, doubled))))
    assert "coded: [Q1, " in refusal(path, key)
    assert same(load_study(path, key, table={"coded": ITEMS}))


def test_the_encoding_of_a_statistics_file_can_be_stated(tmp_path):
    pyreadstat.write_sav(CLEAN.assign(town="@@@@"), path := tmp_path / "a.sav")
    path.write_bytes(path.read_bytes().replace(b"@@@@", "Łódź".encode("cp1250")))
    study = load_study(path, KEY, encoding="cp1250", group={"column": "town"})
    assert set(study.groups) == {"Łódź"}


def test_an_impossible_time_in_a_workbook_gets_a_message(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([1e10, *ITEMS])
    book.active["A1"].number_format = "[h]:mm:ss"
    book.save(tmp_path / "a.xlsx")
    assert "####" in refusal(tmp_path / "a.xlsx", KEY)


def moodle(seed):
    """Questions, options and ticked answers all come in each student's own order."""
    random, rows = np.random.default_rng(seed), []
    ticks = {"A": ["Up", "Left"], "B": ["Up"], "C": ["Down", "Left", "Up"], "D": ["Down"], "": "-"}

    def joined(options):
        return "\n; ".join(random.permutation(list(options)))

    for _, student in CLEAN[:40].iterrows():
        rows.append({})
        for place, item in enumerate(random.permutation(ITEMS[:4]), start=1):
            rows[-1][f"Question {place}"] = f"{item}: which ways?\n: {joined(ticks['C'])}"
            rows[-1][f"Response {place}"] = joined(ticks[student[item]])
            rows[-1][f"Right answer {place}"] = joined(ticks[KEY[item]])
    return load_study(pd.DataFrame(rows))


def test_two_exports_of_one_shuffled_quiz_are_alike():
    first, second = moodle(0), moodle(1)
    assert (first.items, first.codes.tolist()) == (second.items, second.codes.tolist())
    clean = load_study(CLEAN[:40], KEY, items=ITEMS[:4])
    assert np.array_equal(first.scored(), clean.scored(), equal_nan=True)
