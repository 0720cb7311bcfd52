import numpy as np
import pandas as pd
import pytest

from analysis import InputError, plan, random_curves
from benchmarks.comparison import calibrated, planning, sample


@pytest.mark.parametrize("slope_sd", [0.0, 0.5])
def test_a_pilot_predicts_what_larger_samples_give(slope_sd):
    misses = pd.DataFrame([planning(slope_sd, seed) for seed in range(3)])
    assert misses.mean().abs().max() < 8


def test_it_has_rows_for_the_whole_test_and_for_each_item():
    pilot = calibrated(sample(500, random_curves(np.random.default_rng(1), 6), 1))
    shares = plan(pilot, [300, 30_000]).shares.pivot(
        index="item", columns="students", values="share"
    )
    assert list(shares.index) == ["", *(f"Q{number}" for number in range(1, 7))]
    assert (shares[30_000] > shares[300]).all()


def test_a_true_false_test_has_nothing_to_plan():
    with pytest.raises(InputError, match="two ranked wrong answers"):
        plan(sample(300, random_curves(np.random.default_rng(1), 6, (1.0,)), 1), progress=False)
