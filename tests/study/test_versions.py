import numpy as np
import pandas as pd
import pytest

from analysis.study import load_study, write_study_file
from tests.study.samples import class_of, long_key, refusal, write

KEY = long_key(12)
MASTER = class_of(240, KEY).assign(Sheet=["blue", "pink", "green"] * 80)


def scrambled(master, seed=0):
    """The answers as each version printed them, the map, and each row's own key."""
    random = np.random.default_rng(seed)
    frame, plan = master.copy(), [["version", "item", "master", "options"]]
    keys = pd.DataFrame([KEY] * len(master))
    for version in ("pink", "green"):
        rows = master["Sheet"] == version
        for item, original in zip(KEY, random.permutation(list(KEY)), strict=True):
            order = "".join(random.permutation(list("ABCD")))
            printed = dict(zip(order, "ABCD", strict=True)) | {"": ""}
            frame.loc[rows, item] = master.loc[rows, original].map(printed)
            keys.loc[rows, item] = printed[KEY[original]]
            plan.append([version, item, original, order])
    return frame, plan, keys.add_suffix(" key")


def through(tmp_path, plan):
    return {"versions": {"column": "Sheet", "map": write(tmp_path / "map.csv", plan)}}


@pytest.mark.parametrize("seed", range(3))
def test_mapped_versions_equal_the_master(tmp_path, seed):
    frame, plan, keys = scrambled(MASTER, seed)
    expected = load_study(MASTER, KEY)
    for source, key in ((frame, KEY), (frame.join(keys), None), (frame.join(keys), KEY)):
        study = load_study(source, key, **through(tmp_path, plan))
        assert (study.items, study.codes.tolist()) == (expected.items, expected.codes.tolist())


def test_the_map_lies_beside_the_study(tmp_path):
    frame, plan, _ = scrambled(MASTER)
    frame.to_csv(tmp_path / "a.csv", index=False)
    write(tmp_path / "map.csv", plan)
    study = write(tmp_path / "s.yml", "responses: a.csv\nversions: {column: Sheet, map: map.csv}")
    assert load_study(study, KEY).digest() == load_study(MASTER, KEY).digest()


def test_versions_show_in_the_answers_or_the_key_columns_whatever_the_header(tmp_path):
    frame, _, keys = scrambled(MASTER)
    assert "select: {Sheet: blue}" in refusal(frame, KEY)
    assert "select: {Sheet: blue}" in refusal(frame.join(keys)[:9], KEY)
    assert "select: {Sheet: blue}" in refusal(frame.join(keys)[:9])
    assert len(load_study(frame, KEY, select={"Sheet": ["blue", "pink", "green"]})) == 240
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert len(load_study(write_study_file(tmp_path / "a.csv", KEY))) == 80


@pytest.mark.parametrize("seed", range(5))
def test_a_weak_group_with_favourite_wrong_answers_is_no_version(seed):
    strong, weak = class_of(200, KEY, seed), class_of(200, KEY, seed + 9, ability=-2)
    for item, right in KEY.items():
        drawn = (weak[item] != right) & (np.random.default_rng(seed).random(200) < 0.3)
        weak.loc[drawn, item] = "A" if right != "A" else "B"
    frame = pd.concat([strong.assign(track="x"), weak.assign(track="y")]).drop(columns="id")
    assert len(load_study(frame, KEY, keep_one_letter_rows=True)) == 400


def test_faults_in_the_map(tmp_path):
    frame, plan, _ = scrambled(MASTER)

    def said(rows, source=frame):
        return refusal(source, KEY, **through(tmp_path, rows))

    assert "no row for item 'Q12'" in said(plan[:-1])
    assert "row 26: this version has the item" in said([*plan, plan[1]])
    assert "no item 'Q99'" in said([*plan, ["pink", "Q99", "Q1", ""]])
    assert "'blue', 'green' have no rows" in said(plan[:13])
    assert "row 1: the cell under 'Sheet'" in said(plan, frame.replace("blue", ""))
    backwards = [[version, master, item, order] for version, item, master, order in plan[1:]]
    assert "even through the map" in said([plan[0], *backwards])


@pytest.mark.parametrize("rescore", [{}, {"Q1": "everyone"}])
def test_one_letter_is_judged_as_printed(tmp_path, rescore):
    frame, plan, _ = scrambled(MASTER)
    frame.loc[1, list(KEY)] = "C"
    frame.loc[0, list(KEY)] = [*"AAC", *"C" * 9]  # all but one of those that count, if rescored
    status = load_study(frame, KEY, rescore=rescore, **through(tmp_path, plan)).roster["status"]
    assert status[1] == "nearly one letter throughout"
    assert (status[0] == "kept") == (not rescore)


def test_the_remedy_picks_the_version_that_the_key_is_for():
    frame = scrambled(MASTER)[0].rename(columns={"Sheet": "Version"}).replace("green", "pink")
    assert "select: {Version: blue}" in refusal(frame, KEY)


def test_a_pass_mark_is_no_version():
    """Those who fail agree on answers that the others seldom give, as if they had another key."""
    frame = class_of(400, KEY, blank=0)
    failed = (frame[list(KEY)] == pd.Series(KEY)).sum(axis=1) < 4
    for item, right in KEY.items():
        shared = "A" if right != "A" else "B"
        frame.loc[failed & (frame[item] != right), item] = shared
    assert len(load_study(frame.assign(Failed=failed), KEY, keep_one_letter_rows=True)) == 400
    assert "another answer key" in refusal(frame.assign(Set=failed & (frame.index > 40)), KEY)
