import numpy as np
import pytest

from analysis import Calibration, InputError, plan, random_curves
from tests.comparison.calibrated import calibrated, ranked, sample


@pytest.mark.slow
@pytest.mark.parametrize("slope_sd", [0.0, 0.5])
def test_a_pilot_predicts_what_a_larger_sample_gives(slope_sd):
    curves = random_curves(np.random.default_rng(0), 30, slope_sd=slope_sd)
    predicted = plan(calibrated(sample(500, curves, 1)), [3000]).table()["share"].item()
    told_apart = ranked(sample(3000, curves, 2)).neighbours()["verdict"] == "better"
    assert predicted == pytest.approx(told_apart.mean(), abs=0.1)


def test_an_item_without_its_counts_is_named():
    saved = calibrated(sample(200, 5, 1)).model_dump()
    for wrong in saved["items"][2]["distractors"]:
        del wrong["count"]
    with pytest.raises(InputError, match="counts or covariances of item Q3"):
        plan(Calibration(**saved))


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
