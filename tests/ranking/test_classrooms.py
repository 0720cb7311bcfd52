import pandas as pd
import pytest

from benchmarks.classrooms import DESIGNS, false_orders


def rate(design, students, tests, estimation="two-stage"):
    found = [false_orders(design, students, seed, 100, estimation) for seed in range(tests)]
    return pd.concat(found).mean()


@pytest.mark.parametrize("name", DESIGNS)
def test_tied_options_are_seldom_ordered(name):
    assert rate(DESIGNS[name], 1000, 3) < 0.14  # 90 items, so chance moves 5% by 2.3 points


@pytest.mark.parametrize("name", ["A hard test with two misconceptions", "8 classes", "Two waves"])
def test_the_same_designs_mislead_the_joint_fit(name):
    assert rate(DESIGNS[name], 3000, 2, "joint") > 0.2
