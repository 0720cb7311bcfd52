"""A small clean test, and ways to write and compare its variants."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from analysis.errors import InputError
from analysis.study import load_study, merged, preview, save_study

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


def by_choices(folder, source, key=None, **settings):
    """Take the first choice of each question, and check that the saved study reads alike."""
    for _ in range(3):
        if (seen := preview(source, key, **settings)).study:
            break
        settings = merged(settings, next(iter(seen.questions[0].choices.values())))
    saved = load_study(save_study(seen, folder / "saved"))
    assert saved.digest() == seen.study.digest()
    assert saved.roster.equals(seen.study.roster)
    return seen


CLASS_KEY = dict(zip(["Q1", "Q2", "Q3", "Q4", "Q5", "Q6"], "ACBDAB", strict=True))


def class_of(students, key=CLASS_KEY, seed=0, options="ABCD", blank=0.05, ability=0.5):
    """Synthetic answers from the Rasch model, with wrong answers at random."""
    random = np.random.default_rng(seed)
    chance = 1 / (1 + np.exp(-random.normal(ability, 1.3, students)))
    frame = pd.DataFrame({"id": [f"s{number:04}" for number in range(students)]})
    for item, right in key.items():
        wrong = random.choice([option for option in options if option != right], students)
        answers = np.where(random.random(students) < chance, right, wrong)
        frame[item] = np.where(random.random(students) < blank, "", answers)
    return frame


def long_key(items, options="ABCD"):
    return {f"Q{n + 1}": options[n * 3 % len(options)] for n in range(items)}
