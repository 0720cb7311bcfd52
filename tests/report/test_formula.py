"""The spreadsheet formula of the chapter on partial credit, as LibreOffice computes it."""

import re
import shutil
import subprocess

import pandas as pd
import pytest
from openpyxl import Workbook
from openpyxl.formula.translate import Translator

from tests.shared_data import ROOT

CREDIT = [
    ("Q1", "A", 1, 1.2),
    ("Q1", "B", 0, 0.4),
    (2, 3, 0, 0.25),
    ("mass", "mN", 0, 0.1),
    ("mass", "MN", 0, 0.7),
]
CASES = [
    ("Q1", "B", "0.4"),
    ("Q1", " b ", "0.4"),
    ("Q1", None, "0"),
    (2, 3, "0.25"),
    ("mass", "MN", "0.7"),
    ("Question 1", "B", "#N/A"),
    ("Q1", "Its speed doubles", "#N/A"),
]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not on the PATH")
def test_a_known_answer_gets_its_credit_and_any_other_an_error(tmp_path):
    (formula,) = re.findall(r"(?m)^=IF.*", (ROOT / "chapters/score.qmd").read_text("utf-8"))
    book = Workbook()
    answers, credit = book.active, book.create_sheet("credit")
    for row in [("item", "option", "correct", "credit"), *CREDIT]:
        credit.append(row)
    for column, (item, answer, _) in zip("BCDEFGH", CASES, strict=True):
        answers[f"{column}1"], answers[f"{column}2"] = item, answer
        answers[f"{column}3"] = Translator(formula, "B3").translate_formula(f"{column}3")
    book.save(tmp_path / "answers.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "csv", "answers.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    shown = pd.read_csv(tmp_path / "answers.csv", header=None, dtype=str, keep_default_na=False)
    assert list(shown.iloc[2, 1:]) == [credit for *_, credit in CASES]
