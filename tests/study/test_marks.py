"""Each student's mark: what counts in it, what it is out of, and what names the student."""

import numpy as np
import pandas as pd
import pytest

from analysis.study import load_study
from analysis.study.blanks import NOT_GIVEN, SKIPPED, blank_kinds
from tests.study.samples import CLASS_KEY, class_of, long_key, write


def by_hand(frame, key):
    return (frame[list(key)] == pd.Series(key)).sum(axis=1)


@pytest.mark.parametrize("place", ["mapping", "file", "row", "rescore", "row and rescore"])
@pytest.mark.parametrize("everyone", ["*", "Everyone"])
def test_a_key_credits_everyone_or_leaves_an_item_unscored(tmp_path, place, everyone):
    frame, rules = class_of(40), {"Q2": everyone, "Q5": "unscored"}
    key = CLASS_KEY if "rescore" in place else CLASS_KEY | rules
    settings = {"rescore": rules} if "rescore" in place else {}
    if "row" in place:
        study = load_study(pd.concat([pd.DataFrame([{"id": "key"} | key]), frame]), **settings)
    elif place == "file":
        study = load_study(frame, write(tmp_path / "key.csv", [["item", "key"], *key.items()]))
    else:
        study = load_study(frame, key, **settings)
    expected = 1 + by_hand(frame, {item: CLASS_KEY[item] for item in ["Q1", "Q3", "Q4", "Q6"]})
    assert study.item_names == ["Q1", "Q3", "Q4", "Q6"]
    assert study.roster["number_correct"].tolist() == expected.tolist()
    assert set(study.roster["out_of"]) == {5}
    assert study.with_constant_items.item_names == ["Q1", "Q2", "Q3", "Q4", "Q6"]
    assert study.with_constant_items.number_correct.tolist() == expected.tolist()


def test_everyone_can_be_an_ordinary_answer():
    frame = class_of(40).replace({"A": "Everyone", "B": "Nobody", "C": "Some", "D": "Most"})
    key = {"Q1": "Everyone", "Q2": "Some", "Q3": "Nobody"}
    assert load_study(frame, key).item_names == list(key)


def test_constant_items_and_rows_left_out_stay_in_the_marks():
    key = long_key(20)
    frame = class_of(60, key).assign(Q3=key["Q3"], Q4="A")
    frame.loc[7, list(key)] = "C"
    study = load_study(frame, key)
    assert list(study.cleaning.set_aside) == ["Q3", "Q4"] and len(study) == 59
    assert study.roster["number_correct"].tolist() == by_hand(frame, key).tolist()
    assert set(study.roster["out_of"]) == {20}
    some = study.select(np.arange(10, 20)).with_constant_items
    assert some.number_correct.tolist() == by_hand(frame, key)[11:21].tolist()


def test_names_and_addresses_reach_the_roster_alone():
    frame = class_of(30).drop(columns="id")
    frame["First name"], frame["Last name"] = "Given", [f"Family{n}" for n in range(30)]
    frame["Email address"] = [f"person{n}@example.org" for n in range(30)]
    study = load_study(frame, CLASS_KEY)
    assert study.roster.loc[3, ["name", "email"]].tolist() == [
        "Given Family3",
        "person3@example.org",
    ]
    assert "Family" not in repr(study.cleaning) and "example" not in repr(study.cleaning)


@pytest.mark.parametrize("gap", ["", "NA"])
def test_in_booklets_a_rarer_blank_code_is_a_skip(gap):
    key = long_key(12)
    frame = class_of(90, key).replace("", "9")
    withheld = np.arange(90)[:, None] % 3 == np.arange(12) // 4
    frame[list(key)] = frame[list(key)].mask(withheld, gap)
    study = load_study(frame, key, missing=["9"])
    assert ((blank_kinds(study) == NOT_GIVEN) == withheld).all()
    assert (blank_kinds(study) == SKIPPED).any() and set(study.roster["out_of"]) == {8}
    whole = load_study(frame, key, missing=["9"], blanks={"given": True})
    assert set(whole.roster["out_of"]) == {12}


def test_a_test_that_nobody_finishes_is_still_out_of_every_item():
    key = long_key(20)
    frame = class_of(60, key, blank=0)
    late = np.arange(20) >= np.random.default_rng(0).integers(8, 17, (60, 1))
    late[0] = np.arange(20) < 3  # so that every item has an answer
    frame[list(key)] = frame[list(key)].mask(late, "")
    assert set(load_study(frame, key, keep_constant_items=True).roster["out_of"]) == {20}


def test_a_column_of_forms_says_who_had_the_short_one():
    frame = class_of(60, blank=0).assign(form=["long", "short"] * 30)
    frame.loc[1::2, ["Q2", "Q3"]] = ""
    assert load_study(frame, CLASS_KEY).roster["out_of"].tolist() == [6, 4] * 30
