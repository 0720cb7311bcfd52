from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analysis import InputError, fairness, simulate
from analysis.cli import app
from analysis.quality.dif import dif, ets_class, mantel_haenszel, reduce_instrument
from analysis.study.data import MISSING, study_from_codes
from analysis.study.settings import Group
from benchmarks import checks


@pytest.fixture(scope="module")
def found(demo):
    return fairness(demo)


def test_what_was_planted_is_found_in_each_wave(found):
    flagged = found.dif.query("flagged")
    assert (
        flagged[["item", "focal", "favours"]].to_numpy().tolist()
        == [["Q4", "evening", "day"], ["Q11", "online", "online"]] * 2
    )
    assert (
        np.sign(flagged["delta_mh"]).tolist()
        == (-np.sign(flagged["lord_l"])).tolist()
        == [-1, 1, -1, 1]
    )
    assert (
        found.distractors.query("flagged")[["item", "draws"]].to_numpy().tolist()
        == [["Q7", "evening"]] * 2
    )
    assert sorted(found.removed["item"]) == ["Q11", "Q11", "Q4", "Q4"]


def test_a_gap_in_ability_is_taken_out_of_the_plots(found):
    rows = found.dif.merge(found.difficulties).query("focal == 'evening' and not flagged")
    assert (rows["share_focal"] - rows["share_reference"]).mean() < -0.07
    assert abs((rows["matched_focal"] - rows["matched_reference"]).mean()) < 0.015
    assert abs((rows["b_focal"] - rows["b_reference"]).median()) < 0.06
    assert rows["focal_mean"].between(-0.65, -0.25).all()


def test_rates_in_simulation():
    rates = checks.rates(checks.fairness, 2000, 8)
    assert rates.filter(like="right").min() >= 0.85
    assert rates.filter(like="p < 0.05").between(0.01, 0.1).all()
    assert rates.filter(like="flagged").max() <= 0.01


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
    row = dif(study).iloc[0]
    assert (row["delta_mh"], row["ets_class"], row["flagged"]) == (-np.inf, "C", True)


def test_blanks_invent_no_unfairness():
    rates = checks.rates(checks.blanks, 2000, 3)
    assert rates.filter(like="flagged").max() <= 0.025
    assert rates.filter(like="found").min() == 1
    assert rates.filter(like="gap").abs().max() < 1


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
    assert "Warning: Some students seem not to have been given Q1" in said


def test_quantile_strata_give_like_but_other_deltas(demo, found):
    settings = demo.settings.model_copy(update={"group": Group(column="section", quantiles=5)})
    difference = (dif(replace(demo, settings=settings))["delta_mh"] - found.dif["delta_mh"]).abs()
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
    removed, gaps = reduce_instrument(
        study_from_codes(rng.random((2000, 8)) > chance, small.items, groups=groups)
    )
    assert len(removed) == 8 - gaps["items_after"][0] > 0
    assert gaps["items_after"][0] >= 3
