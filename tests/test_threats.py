"""The table of threats: that it judges rightly, and one small run of its hardest row."""

import pytest

from benchmarks.threats import COLUMNS, Trial, measure


def test_only_an_order_between_tied_answers_is_false():
    trial = Trial("none", 650, 0)
    judged = trial.judge("order", {("Q1", "A", "B"), ("Q1", "A", "C"), ("Q2", "A", "B")})
    assert judged == [True] + [False] * 14


def test_an_order_is_found_only_in_its_true_direction():
    trial = Trial("power", 650, 0)
    item, higher, lower = trial.true_claims("order")[0]
    assert sum(trial.judge("order", {(item, higher, lower)})) == 1
    assert sum(trial.judge("order", {(item, lower, higher)})) == 0


def test_a_module_is_false_unless_most_of_it_was_planted():
    trial = Trial("misconceptions", 650, 0)
    one, other, _ = sorted(trial.planted[0])
    assert trial.judge("module", set()) == [False]
    assert trial.judge("module", {(one, other, ("Q1", "Z"))}) == [False]
    assert trial.judge("module", {(one, other), (one, ("Q1", "Z"))}) == [True]


@pytest.mark.slow
def test_few_claims_are_false_under_every_threat_and_most_true_ones_are_made():
    def rates(row, students, tests):
        sums = measure(row, students, dict.fromkeys(COLUMNS, tests)).groupby("column").sum()
        return sums["made"] / sums["asked"]

    of_whole_tests = ["module", "movement", "gain"]  # three tests say too little about these
    assert rates("all", 3000, 3).drop(of_whole_tests).max() < 0.15
    assert rates("power", 3000, 1).drop("movement").min() >= 0.5
