"""Tied options are seldom ordered, whatever else is going on. All the data are synthetic."""

import numpy as np
import pytest

from analysis import fit, rank
from analysis.models.simulation import random_curves, simulate
from analysis.ranking.rank import rank_fit
from analysis.ranking.resample import Running

pytestmark = pytest.mark.slow

THREATS = {
    "random rows": {"random_rows": 0.1, "guessing": 0.2},
    "classes": {"classes": 8},
    "waves": {"waves": 2},
}
ALL = {name: size for each in THREATS.values() for name, size in each.items()}
ALL |= {"copied": 0.1, "letter_habits": 0.5, "misconceptions": 2}


def tied(students, seed, threats):
    curves = random_curves(np.random.default_rng(seed), 30, (0.4, 0.3, 0.2, 0.1), 0, shuffled=True)
    return simulate(students, curves, seed, **threats, resampling={"replicates": 100})


def share_ordered(threats, tests, **how):
    """Of the items, with 3,000 students."""
    running, items = Running(1, False, False), 0
    for seed in range(tests):
        pairs = rank_fit(fit(tied(3000, seed, threats), **how), running).pairs
        items += pairs.loc[pairs["verdict"] == "better", "item"].nunique()
    return items / (30 * tests)


@pytest.mark.parametrize("threats", [*THREATS.values(), ALL], ids=[*THREATS, "all"])
def test_tied_options_are_seldom_ordered(threats):
    assert share_ordered(threats, 4) < 0.12  # 120 items, so chance moves 5% by 2 points


@pytest.mark.parametrize("name", THREATS)
def test_the_same_threats_mislead_the_joint_fit(name):
    assert share_ordered(THREATS[name], 2, estimation="joint") > 0.15


def test_an_option_that_only_random_rows_choose_is_too_rare_to_rank():
    curves = random_curves(np.random.default_rng(0), 30)
    curves.intercepts[0, 4] = -20
    study = simulate(1500, curves, random_rows=0.05, resampling={"replicates": 50})
    option = rank(study, progress=False).options.set_index(["item", "option"]).loc["Q1", "E"]
    assert option["count"] >= 10
    assert option["status"] == "too rare"
