import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.errors import InputError
from analysis.study import load_study
from tests.study.samples import HEADER, KEY, ROWS, as_text

ALPHABETS = ["ABCDE", "12345", ["Up, then down", 'The "normal" force', "None", "mN", "MN é"]]


@pytest.mark.parametrize("seed", range(12))
def test_codes_lead_back_to_the_answers_in_any_order_and_format(tmp_path, seed):
    random = np.random.default_rng(seed)
    options = list(ALPHABETS[seed % 3])
    key = {f"Q{number}": options[number % 5] for number in range(1, 7)}
    frame = pd.DataFrame(random.choice([*options, ""], (60, 6)), columns=list(key))
    frame["id"] = [f"s{number:03}" for number in range(60)]
    shuffled = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    path = tmp_path / ("a.xlsx" if seed % 4 == 3 else "a.csv")
    if seed % 4 == 3:
        shuffled.to_excel(path, index=False)
    else:
        encoding = random.choice(["utf-8", "utf-16", "cp1252"])
        shuffled.to_csv(path, index=False, sep=",;\t"[seed % 4], encoding=encoding)

    study = load_study(path, key)
    assert study.items == load_study(frame, key).items
    for item, codes in zip(study.items, study.codes.T, strict=True):
        decoded = np.array([*item.options, ""])[codes]
        assert decoded.tolist() == shuffled[item.name].iloc[study.positions].tolist()


PIECES = [*',;\t\n\r"', " ", "\0", "é", "key", "99", "Q1", "pre", "item", "response", "Total", "-"]
STUDY = "responses: a.csv\nkey: {Q1: A, Q2: [B], Q3: C}\nblanks:\n  codes: [8]\nid: id\n"


def damaged(text, pieces):
    edit = st.tuples(st.integers(0, len(text)), st.integers(0, 6), st.sampled_from(pieces))

    def apply(edits):
        result = text
        for start, length, piece in edits:
            result = result[:start] + piece + result[start + length :]
        return result

    return st.lists(edit, max_size=5).map(apply)


@pytest.mark.slow
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    answers=damaged(as_text([HEADER, ["key", *KEY.values()], *ROWS]), PIECES),
    study=st.just(STUDY) | st.just("responses: a.csv") | damaged(STUDY, [*"{}[]:*&!~?-\n ", "\0"]),
)
def test_damaged_input_loads_or_is_refused_but_never_crashes(tmp_path_factory, answers, study):
    folder = tmp_path_factory.mktemp("damaged")
    (folder / "a.csv").write_bytes(answers.encode())
    (folder / "study.yml").write_bytes(study.encode())
    with contextlib.suppress(InputError):
        loaded = load_study(folder / "study.yml")
        assert len(loaded) + sum(loaded.cleaning.dropped.values()) == loaded.cleaning.read
