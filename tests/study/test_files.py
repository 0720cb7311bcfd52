import numpy as np
import openpyxl
import pandas as pd
import pytest

from analysis.study import load_study
from tests.study.samples import (
    HEADER,
    KEY,
    ROWS,
    as_text,
    assert_is_the_clean_study,
    refusal,
    write,
)

CLEAN = as_text([HEADER, *ROWS])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("delimiter", "end"), [(",", "\n"), (";", "\r\n"), ("\t", "\r")])
def test_encodings_separators_and_line_ends(tmp_path, encoding, delimiter, end):
    rows = [["école", *HEADER], *(["Lycée, été", *row] for row in ROWS)]
    path = write(tmp_path / "données 1.csv", as_text(rows, delimiter, end), encoding)
    study = load_study(path, KEY, group={"column": "école"})
    assert_is_the_clean_study(study)
    assert list(study.groups.categories) == ["Lycée, été"]


@pytest.mark.parametrize("option", ["Δv", "→", "m/s²", "×10³", "Ω"])
def test_symbols_in_utf8_are_not_read_as_windows_1252(tmp_path, option):
    text = f"Q1\tQ2\tQ3\nA\tB\t{option}\n--\t*\t--\nB\tA\tup\n"
    study = load_study(write(tmp_path / "a.tsv", text), KEY | {"Q3": "up"})
    assert study.items[2].distractors == (option,)


UNTIDY = {
    "title": "Forces quiz\n\nExported:,2024-09-02\n" + CLEAN,
    "padded title": "Forces quiz,,,\n,,,\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\ns003", "\n\n\n,,,\ns003") + ",,,\n\n",
    "empty columns": CLEAN.replace("\n", ",,,\n"),
    "spaces": CLEAN.replace(",", " ,\u00a0"),
    "lower case": CLEAN.lower(),
    "short row": CLEAN.replace("D,A,\n", "D,A\n"),
    "header again": CLEAN.replace("s004", "id,Q1,Q2,Q3\ns004"),
    "totals": CLEAN + "Total,3,3,3\n",
    "other order": as_text([[row[3], "x", row[1], row[0], row[2]] for row in [HEADER, *ROWS]]),
}


@pytest.mark.parametrize("name", UNTIDY)
def test_untidy_files_equal_the_clean_one(tmp_path, name):
    assert_is_the_clean_study(load_study(write(tmp_path / "a.csv", UNTIDY[name]), KEY))


def test_header_row_and_skipped_rows_can_be_stated(tmp_path):
    path = write(tmp_path / "a.csv", [list("wxyz"), HEADER, ["", "Why?", "How?", "Who?"], *ROWS])
    assert_is_the_clean_study(load_study(path, KEY, table={"header_row": 2, "skip_rows": 1}))


def test_empty_cells_without_an_id_are_a_student_but_a_bare_line_is_not(tmp_path):
    path = write(tmp_path / "a.csv", "Q1,Q2,Q3\nA,B,C\n,,\n\nB,A,A\n,,\n")
    assert load_study(path, KEY).roster["status"].tolist() == ["kept", "no answers", "kept"]


def test_workbook_with_a_cover_sheet_and_its_own_key(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheets = {"Marks": [["Quiz"], [], HEADER, *ROWS], "Key": [["item", "key"], *KEY.items()]}
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    study = load_study(path, path)
    assert_is_the_clean_study(study)
    assert "Only the largest, sheet 2, was read" in study.cleaning.notes[0]
    assert "'Marks'" in refusal(path, KEY, table={"sheet": "Scores"})


def test_a_stray_cell_in_a_workbooks_far_corner_is_refused_until_it_is_removed(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "id"
    book.save(path := tmp_path / "a.xlsx")
    assert "a.xlsx has a sheet that is too large" in refusal(path, KEY)
    pd.DataFrame(ROWS, columns=HEADER).to_excel(path, index=False)
    assert_is_the_clean_study(load_study(path, KEY))


def test_dataframes_of_any_dtype():
    frame = pd.DataFrame(
        {
            1: [1.0, 3.0, np.nan, 5.0],
            2: pd.array([3, None, 1, 3], dtype="Int64"),
            3: pd.Categorical(["a", "B", None, "A"]),
            4: [True, False, True, True],
        },
        index=pd.Index([11, 12, 13, 14], name="student"),
    )
    study = load_study(frame, {1: 1, 2: 3.0, 3: "A", 4: True})
    assert study.item_names == ["1", "2", "3", "4"]
    assert study.items[0].options == ("1", "3", "5")
    assert study.codes.tolist() == [[0, 0, 0, 0], [1, -1, 1, 1], [-1, 1, -1, 0], [2, 0, 0, 0]]
    assert study.roster["id"].tolist() == ["11", "12", "13", "14"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b",,\n,,\n", "is empty"),
        (bytes(range(256)) * 4, "not a text file"),
        (b"PK\x03\x04 broken", "cannot open this as a workbook"),
        (b"id,Q1,Q2,Q3\n", "no rows below the header"),
        (b"Dear reader\nhello\n", "have no separators"),
        (CLEAN.replace("s003", "s0,03").encode(), "row 4: more cells"),
        ((CLEAN + "s,A,B,C\n" * 200 + "s,A,B,C,D,E,F\n").encode(), "row 208: more cells"),
        (CLEAN.replace("s003", '"s003').encode(), "row 4: a quote opens"),
        (CLEAN.replace("id,", "Q2,").encode(), "item 'Q2' is repeated"),
        (b"Q1,Q2,Q3\n" + b"A\n" * 5_000_200, "limit of 5,000,000"),
        (b"x," * 10_001 + b"\n", "limit of 10,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_are_refused_by_name(tmp_path, content, message):
    (path := tmp_path / "bad.csv").write_bytes(content)
    said = refusal(path, KEY)
    assert message in said
    assert "bad.csv" in said


def test_missing_file_folder_and_other_objects(tmp_path):
    assert "absent.csv: cannot read" in refusal(tmp_path / "absent.csv", KEY)
    assert "cannot read" in refusal(tmp_path, KEY)
    assert "DataFrame" in refusal([["A"]], KEY)
    assert "empty" in refusal(pd.DataFrame(), KEY)
