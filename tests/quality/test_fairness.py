from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analysis import InputError, fairness, model_fit, simulate
from analysis.cli import app
from analysis.quality.dif import ets_class, mantel_haenszel
from analysis.study.data import MISSING, study_from_codes
from analysis.study.settings import Group, Model


@pytest.fixture(scope="module")
def found(demo):
    return fairness(demo)


def flags(found):
    return found.dif["flagged"].sum() + found.distractors["flagged"].sum()


def test_what_was_planted_is_found(found):
    flagged = found.dif.query("flagged")
    assert set(zip(flagged["item"], flagged["focal"], flagged["favours"], strict=True)) == {
        ("Q4", "evening", "day"),
        ("Q11", "online", "online"),
    }
    assert (flagged["delta_mh"] * flagged["lord_l"] < 0).all()
    drawing = found.distractors.query("flagged")
    assert set(zip(drawing["item"], drawing["draws"], strict=True)) == {("Q7", "evening")}
    assert set(found.removed["item"]) == {"Q4", "Q11"}


def test_shares_are_each_groups_own_and_difficulties_are_linked(demo, found):
    row = found.dif.query("item == 'Q4' and wave == 'pre' and focal == 'evening'").iloc[0]
    right = demo.select((demo.waves == "pre") & (demo.groups == "evening")).scored()[:, 3]
    assert row["share_focal"] == pytest.approx(np.nanmean(right))
    rows = found.dif.merge(found.difficulties).query("focal == 'evening' and not flagged")
    assert (rows["share_focal"] - rows["share_reference"]).mean() < -0.07
    assert abs((rows["b_focal"] - rows["b_reference"]).median()) < 0.15


def test_groups_of_whole_classes_are_not_blamed_for_their_classes_habits():
    study = simulate(3000, 20, classes=10)
    study = replace(study, groups=pd.Categorical.from_codes(study.classes.codes % 2, ["a", "b"]))
    assert flags(fairness(study)) <= 1
    assert flags(fairness(replace(study, classes=None))) >= 8


def test_random_rows_in_one_group_invent_no_unfairness():
    study = simulate(6000, 24, groups=2, guessing=0.2)
    random = (study.groups == "group 2") & (np.arange(6000) % 4 == 0)
    study.codes[random] = np.random.default_rng(0).integers(5, size=(random.sum(), 24))
    assert flags(fairness(study)) <= 1
    unweighted = study.settings.model_copy(update={"model": Model(estimation="joint")})
    assert flags(fairness(replace(study, settings=unweighted))) >= 8


def test_delta_by_hand():
    assert mantel_haenszel(np.array([[[30.0, 10], [20, 20]]]))[0] == pytest.approx(
        -2.35 * np.log(3)
    )


@pytest.mark.parametrize(
    ("delta", "se", "p", "expected"),
    [
        (0.9, 0.1, 0.0, "A"),
        (2, 2, 0.3, "A"),
        (-1.2, 0.01, 0.0, "B"),
        (1.6, 0.5, 0.01, "B"),
        (-1.6, 0.3, 0.0, "C"),
    ],
)
def test_classes_need_significance(delta, se, p, expected):
    assert ets_class(delta, se, p) == expected


def test_an_item_that_nobody_in_a_group_gets_right_is_class_c():
    study = simulate(400, 10, groups=2)
    study.codes[study.groups == "group 2", 0] = 1
    row = fairness(study).dif.iloc[0]
    assert (row["delta_mh"], row["ets_class"], row["flagged"]) == (-np.inf, "C", True)


def test_a_group_that_runs_out_of_time_is_matched_with_its_equals():
    harder = {("Q1", 0): lambda truth: -1.0 * truth["group"]}
    study = simulate(2000, 24, groups=2, gap=0.5, effects=harder)
    whole = fairness(study).gaps["gap_before"][0]
    stops = np.random.default_rng(0).integers(12, 30, (2000, 1))
    late = (study.groups == "group 2")[:, None] & (np.arange(24) >= stops)
    found = fairness(replace(study, codes=np.where(late, np.int8(MISSING), study.codes)))
    assert found.dif.query("flagged")["item"].tolist() == ["Q1"]
    assert found.gaps["gap_before"][0] == pytest.approx(whole, abs=1)


def test_groups_that_share_no_item_are_not_called_fair(tmp_path):
    study = simulate(300, 8)
    frame = pd.DataFrame(np.array(list("ABCDE"))[study.codes], columns=study.item_names)
    frame.iloc[:150, :4] = frame.iloc[150:, 4:] = ""
    frame.assign(form=["a"] * 150 + ["b"] * 150).to_csv(tmp_path / "answers.csv", index=False)
    pd.DataFrame({"item": study.item_names, "key": "A"}).to_csv(tmp_path / "key.csv", index=False)
    paths = [str(tmp_path / name) for name in ("answers.csv", "key.csv", "out")]
    arguments = ["fairness", paths[0], "--key", paths[1], "--out", paths[2], "--group", "form"]
    said = CliRunner().invoke(app, arguments, catch_exceptions=False).output
    assert "No item could be tested" in said
    assert "flagged" not in said
    assert "Warning: No item links the 2 booklets" in said


def test_quantile_strata_give_like_but_other_deltas(demo, found):
    settings = demo.settings.model_copy(update={"group": Group(column="section", quantiles=5)})
    difference = (
        fairness(replace(demo, settings=settings)).dif["delta_mh"] - found.dif["delta_mh"]
    ).abs()
    assert 0.01 < difference.mean() < 0.3


def test_an_item_that_a_group_never_saw_has_no_estimate(demo):
    codes = demo.codes.copy()
    codes[demo.groups == "online", 0] = MISSING
    table = fairness(replace(demo, codes=codes)).dif.query("item == 'Q1'").set_index("focal")
    assert table.loc["online", ["delta_mh", "lord_l"]].isna().all(axis=None)
    assert table.loc["evening", ["delta_mh", "lord_l"]].notna().all(axis=None)


def test_small_and_unknown_groups_are_not_compared(demo):
    groups = pd.Categorical(
        np.select([demo.students < 9, demo.students < 600], ["tiny", "day"], None), ["day", "tiny"]
    )
    with pytest.raises(InputError, match="10 students"):
        fairness(replace(demo, groups=groups))


def test_removal_ends_even_if_every_item_is_unfair(small):
    rng, focal = np.random.default_rng(0), np.arange(2000) % 2
    chance = np.where((focal[:, None] + np.arange(8)) % 2, 0.9, 0.1) + np.linspace(-0.08, 0.08, 8)
    groups = pd.Categorical.from_codes(focal, ["a", "b"])
    found = fairness(study_from_codes(rng.random((2000, 8)) > chance, small.items, groups=groups))
    assert len(found.removed) == 8 - found.gaps["items_after"][0] > 0
    assert found.gaps["items_after"][0] >= 3


def test_the_wrong_kind_of_argument_is_named(demo):
    with pytest.raises(InputError, match="needs a Study"):
        fairness(pd.DataFrame())
    with pytest.raises(InputError, match="two fits"):
        model_fit(demo, demo)


def test_one_student_outside_the_groups_rounds_their_figures_and_changes_no_test():
    study = replace(simulate(207, 8), groups=pd.Categorical(["a"] * 103 + ["b"] * 103 + ["c"]))
    near, exact = fairness(study), fairness(study.select(np.arange(206)))
    assert near.dif["rounded"].all() and not exact.dif["rounded"].any()
    for name in "share_focal", "matched_focal":
        assert np.allclose((near.dif[name] * 103).round(6) % 5, 0)
        assert np.allclose(near.dif[name], exact.dif[name], atol=2.5 / 103)
    assert near.dif[["phi", "lord_l"]].isna().all(axis=None)
    assert near.difficulties["b_focal"].isna().all()
    assert np.allclose(near.dif["delta_mh"], exact.dif["delta_mh"], atol=0.02)


def test_an_untested_item_has_no_shares_where_the_others_are_rounded():
    study = replace(simulate(207, 8), groups=pd.Categorical(["a"] * 103 + ["b"] * 103 + ["c"]))
    study.codes[103:206, 0] = MISSING
    found = fairness(study)
    for table in found.dif, found.distractors:
        assert table["matched_focal"].isna().tolist() == (~table["tested"]).tolist()
        assert table["rounded"].all() and not table["tested"][0]
