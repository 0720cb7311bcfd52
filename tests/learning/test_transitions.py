from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import Calibration, InputError, calibrate, load_study, transitions
from analysis.learning.symmetry import bowker
from benchmarks import checks
from tests.shared_data import ROOT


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
    found = transitions(demo, calibrate(demo_ranking))
    assert found.movement["low"] > 0.05
    assert (found.symmetry["p_adjusted"] < 0.05).all()
    assert found.pairs["agreement"].value_counts().to_dict().keys() == {"agree", "open"}
    with pytest.raises(InputError):
        transitions(demo.by_wave()["pre"], calibrate(demo_ranking))


def test_no_movement_is_claimed_where_nothing_was_learnt():
    rates = checks.rates(checks.no_learning, 600, 20)
    assert rates.max() <= 0.15
    assert rates["no learning: items with symmetry p < 0.05"] <= 0.08
