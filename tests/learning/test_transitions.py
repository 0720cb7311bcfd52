from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import SquareTable

from analysis import Calibration, InputError, calibrate, load_study, rank, simulate, transitions
from analysis.learning.calibrate import calibration_of
from analysis.learning.symmetry import bowker
from analysis.models import fit
from tests.comparison.calibrated import calibrated, sample
from tests.shared_data import ROOT, real_study

STORED = Calibration.load(ROOT / "tests/learning/calibration-1.json")


def moved(moves, **settings):
    """A study in which each student's first and second answer to Q1 are as given."""
    rows = [
        (n, wave, answer, "A", "A")
        for n, move in enumerate(moves)
        for wave, answer in zip(("pre", "post"), move, strict=False)
    ]
    frame = pd.DataFrame(rows, columns=["id", "wave", "Q1", "Q2", "Q3"])
    return load_study(frame, STORED.key(), keep_constant_items=True, **settings)


def test_bowkers_test_is_statsmodels_and_holds_its_level_on_sparse_tables():
    rng = np.random.default_rng(0)
    table = rng.poisson(20, (4, 4))
    theirs = SquareTable(table).symmetry()
    assert bowker(table) == pytest.approx((theirs.statistic, theirs.df, theirs.pvalue))
    means = np.outer(*[[7, 2, 0.6, 0.3, 0.1]] * 2)
    assert np.mean([bowker(rng.poisson(means))[2] < 0.05 for _ in range(2000)]) < 0.06


def test_a_class_by_hand():
    """In the stored calibration, B is better than D on every item, and C is undecided."""
    moves = ["DB"] * 6 + ["BD", "CD", "CC", "BA", "BA", "AA"]
    found = transitions(moved(moves), STORED)
    assert (found.matched, found.unmatched) == (12, (0, 0))
    assert found.counts["Q1"].to_numpy().tolist() == [
        [1, 0, 0, 0],
        [2, 0, 0, 1],
        [0, 0, 1, 1],
        [0, 6, 0, 0],
    ]
    assert found.movement[["better", "worse", "same", "unresolved"]].tolist() == pytest.approx(
        [6 / 9, 1 / 9, 1 / 9, 1 / 9]
    )
    assert found.gain[["before", "after", "normalised_gain"]].tolist() == pytest.approx(
        [2500 / 36, 75, 2 / 11]
    )
    changes = np.array([0] * 10 + [100 / 3] * 2)
    limits = stats.ttest_1samp(changes, 0).confidence_interval()
    assert found.gain[["low", "high"]].tolist() == pytest.approx(list(limits), abs=1e-4)


def test_a_small_class_gets_no_test_of_a_single_item():
    few, many = (transitions(moved(["DB"] * count), STORED) for count in (99, 100))
    assert few.symmetry.empty
    assert few.one_way().empty
    assert many.symmetry["p_adjusted"][0] < 0.001


def test_one_way_moves_name_the_label_that_they_go_into():
    study = moved(["BD"] * 60 + ["DB"] * 10 + ["CA"] * 30)
    first = replace(study.items[0], misconceptions=(("D", "impetus"),))
    found = transitions(replace(study, items=(first, *study.items[1:])), STORED).one_way()
    assert found.to_numpy().tolist() == [
        ["Q1", "C", "A", 30, 0, "", False],
        ["Q1", "B", "D", 60, 10, "impetus", False],
    ]


def test_a_student_who_sat_once_rounds_the_tables_and_moves_no_test():
    moves = ["DB"] * 72 + ["BD"] * 44
    exact, rounded = (transitions(moved(each), STORED) for each in (moves, [*moves, "C"]))
    assert exact.one_way()[["moved", "back", "rounded"]].to_numpy().tolist() == [[72, 44, False]]
    assert rounded.one_way()[["moved", "back", "rounded"]].to_numpy().tolist() == [[70, 45, True]]
    pd.testing.assert_frame_equal(exact.symmetry, rounded.symmetry)
    assert exact.movement.equals(rounded.movement)


@pytest.mark.slow
def test_learning_is_seen_where_it_was_simulated(demo, demo_ranking):
    calibration = calibrate(demo_ranking, weight=0, modules=())
    found = transitions(demo, calibration)
    assert found.direction == 1
    assert (found.symmetry["p_adjusted"] < 0.05).all()
    assert (found.pairs["agreement"] == "agree").sum() > 10
    with pytest.raises(InputError):
        transitions(demo.by_wave()["pre"], calibration)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_change_of_popularity_with_dropout_is_not_taken_for_learning(seed):
    study = sample(1000, 20, seed, waves=2, learnt=0, classes=8, dropout=0.3, copied=0.2)
    found = transitions(study, calibrated(study))
    assert found.direction == 0
    assert found.gain["low"] < 0 < found.gain["high"]


def test_one_items_traffic_is_no_movement_however_heavy():
    moves = [("DB", "DD", "BB")] * 200 + [("BD", "BB", "DD")] * 20
    rows = [
        (n, wave, *(move[side] for move in student))
        for n, student in enumerate(moves)
        for side, wave in enumerate(("pre", "post"))
    ]
    frame = pd.DataFrame(rows, columns=["id", "wave", "Q1", "Q2", "Q3"])
    found = transitions(load_study(frame, STORED.key(), keep_constant_items=True), STORED)
    assert found.movement["net"] == pytest.approx(180 / 660)
    assert found.direction == 0


@pytest.mark.slow
def test_no_movement_on_a_retest_with_no_teaching():
    borrowed = calibrate(rank(real_study("hci", resampling={"replicates": 200}), progress=False))
    found = transitions(real_study("hci-retest"), borrowed)
    assert found.movement["better"] > 0
    assert found.direction == 0


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["not reached", "booklets"])
def test_blanks_do_not_shrink_a_gain(kind):
    study, rng, position = simulate(750, 30, waves=2), np.random.default_rng(0), np.arange(30)
    blank = {
        "not reached": position >= rng.integers(15, 36, (1500, 1)),
        "booklets": position % 3 == rng.integers(3, size=(1500, 1)),
    }[kind]
    calibration = calibration_of(fit(study, estimation="joint"), weight=0)
    whole, partial = (
        transitions(each, calibration).gain["normalised_gain"]
        for each in (study, replace(study, codes=np.where(blank, np.int8(-1), study.codes)))
    )
    assert whole > 0.25
    assert partial == pytest.approx(whole, abs=0.02)
