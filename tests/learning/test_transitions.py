from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import Calibration, InputError, calibrate, load_study, rank, transitions
from analysis.learning.symmetry import bowker, fisher_test, sign_test
from benchmarks import checks
from tests.shared_data import ROOT, real_study


@pytest.mark.parametrize("seed", range(10))
def test_the_exact_test_equals_full_enumeration(seed):
    table = np.random.default_rng(seed).poisson(2.5, (3, 3))
    statistic, _, p, exact = bowker(table)
    moves = [n for n in (table + table.T)[np.triu_indices(3, 1)] if n]
    tail = sum(
        np.prod(stats.binom.pmf(forwards, moves, 0.5))
        for forwards in product(*(range(n + 1) for n in moves))
        if sum((2 * x - n) ** 2 / n for x, n in zip(forwards, moves, strict=True))
        >= statistic - 1e-9
    )
    assert exact
    assert p == pytest.approx(tail)


def test_a_class_by_hand():
    """In the stored calibration, B is better than D on every item, and C is undecided."""
    calibration = Calibration.load(ROOT / "tests/learning/calibration-1.json")
    moves = ["DB"] * 6 + ["BD", "CD", "CC", "BA", "BA", "AA"]
    rows = [
        (f"s{n}", wave, answer, "A", "A")
        for n, move in enumerate(moves)
        for wave, answer in zip(("pre", "post"), move, strict=True)
    ]
    frame = pd.DataFrame(
        [*rows, ("late", "post", "A", "A", "A")], columns=["id", "wave", "Q1", "Q2", "Q3"]
    )
    found = transitions(load_study(frame, calibration.key(), keep_constant_items=True), calibration)
    assert (found.matched, found.unmatched) == (12, (0, 1))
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
    assert found.pairs.query("item == 'Q1' and higher == 'B' and lower == 'D'")[
        "p_moves"
    ].item() == pytest.approx(2 * 8 / 128)
    assert found.options.query("item == 'Q1'")["correct_after"].isna().tolist() == [
        True,
        True,
        True,
        False,
    ]


def test_learning_is_seen_where_it_was_simulated(demo, demo_ranking):
    calibration = calibrate(demo_ranking, weight=0, modules=())
    found = transitions(demo, calibration)
    assert found.direction == 1
    assert (found.symmetry["p_adjusted"] < 0.05).all()
    assert (found.pairs["agreement"] == "agree").sum() > 10
    with pytest.raises(InputError):
        transitions(demo.by_wave()["pre"], calibration)


def test_a_change_of_popularity_is_not_taken_for_learning():
    designs = ["ordered, popularity changes in 8 classes", "tied, ability and popularity change"]
    rates = checks.rates(partial(checks.movement, designs=designs), 2000, 4)
    assert rates.sum() == 0
    assert checks.rates(partial(checks.movement, designs=["real learning"]), 2000, 2).item() == 1


def test_one_items_traffic_is_no_movement_however_heavy():
    moves = [("DB", "DD", "BB")] * 200 + [("BD", "BB", "DD")] * 20
    rows = [
        (n, wave, *(move[side] for move in student))
        for n, student in enumerate(moves)
        for side, wave in enumerate(("pre", "post"))
    ]
    calibration = Calibration.load(ROOT / "tests/learning/calibration-1.json")
    frame = pd.DataFrame(rows, columns=["id", "wave", "Q1", "Q2", "Q3"])
    found = transitions(load_study(frame, calibration.key(), keep_constant_items=True), calibration)
    assert found.movement["net"] == pytest.approx(180 / 660)
    assert found.direction == 0


def test_no_movement_on_a_retest_with_no_teaching():
    borrowed = calibrate(rank(real_study("hci", resampling={"replicates": 200}), progress=False))
    found = transitions(real_study("hci-retest"), borrowed)
    assert found.movement["better"] > 0
    assert found.direction == 0


def test_blanks_do_not_shrink_a_gain():
    rates = checks.rates(checks.gains, 1500, 2)
    assert rates["normalised gain, complete"] > 0.25
    assert rates.filter(like="error").abs().max() < 0.015


@pytest.mark.parametrize("seed", range(5))
def test_exact_tests_equal_scipys(seed):
    table = np.random.default_rng(seed).poisson(6 * (1 + seed), (2, 2))
    assert fisher_test(table[:, 0], table.sum(axis=1)) == pytest.approx(
        stats.fisher_exact(table).pvalue
    )
    assert sign_test(*table[0]) == pytest.approx(
        stats.binomtest(table[0, 0], table[0].sum()).pvalue
    )
