"""A small clean test, and ways to write and compare its variants."""

import csv
import io

import pytest

from analysis.errors import InputError
from analysis.study import load_study

KEY = {"Q1": "A", "Q2": "B", "Q3": "C"}
HEADER = ["id", "Q1", "Q2", "Q3"]
ROWS = [
    ["s001", "A", "B", "C"],
    ["s002", "B", "B", "A"],
    ["s003", "A", "D", "C"],
    ["s004", "D", "A", ""],
    ["s005", "A", "B", "B"],
    ["s006", "B", "D", "C"],
]
CODES = [[0, 0, 0], [1, 0, 1], [0, 2, 0], [2, 1, -1], [0, 0, 2], [1, 2, 0]]
OPTIONS = [("A", "B", "D"), ("B", "A", "D"), ("C", "A", "B")]


def as_text(rows, delimiter=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end).writerows(rows)
    return text.getvalue()


def write(path, content, encoding="utf-8"):
    text = content if isinstance(content, str) else as_text(content)
    path.write_bytes(text.encode(encoding))
    return path


def assert_is_the_clean_study(study):
    assert study.codes.tolist() == CODES
    assert [item.options for item in study.items] == OPTIONS
    assert study.cleaning.read == 6
    assert study.cleaning.unscored == {"blank": 1}


def refusal(*arguments, **settings):
    with pytest.raises(InputError) as caught:
        load_study(*arguments, **settings)
    return str(caught.value)
