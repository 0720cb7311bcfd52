import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from analysis import fit, rank
from analysis.errors import InputError
from analysis.models.simulation import random_curves, simulate
from analysis.study.data import Item, study_from_codes
from benchmarks.real_data import AS_MIRT, MIRT
from tests.models import oracle
from tests.shared_data import REAL_SETS, real_folder, real_study


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL_SETS)
def test_plain_maximum_likelihood_agrees_with_mirt(name):
    fitted = fit(real_study(name, **AS_MIRT), penalty=0, nodes=61)
    assert fitted.parameters == MIRT[name][1]
    assert fitted.log_likelihood > MIRT[name][0] - 0.05
    if name in ("hci", "sphere-fci"):
        assert fitted.log_likelihood == pytest.approx(MIRT[name][0], abs=0.02)
        theirs = pd.read_csv(real_folder(name) / "mirt.csv")
        both = fitted.table().merge(
            theirs, on=["item", "option", "correct", "count"], validate="1:1"
        )
        both["gap"] = both["slope_x"] - both["slope_y"]
        assert len(both) == len(theirs)
        assert both.query("correct == 1")["gap"].abs().max() < 0.01
        assert (
            both.query("correct == 0 and count >= 20").groupby("item")["gap"].agg(np.ptp).max()
            < 0.01
        )


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL_SETS)
def test_defaults_converge_on_a_grid_that_is_fine_enough(name):
    fitted = fit(real_study(name))
    finer = fit(fitted.study, nodes=2 * fitted.nodes)
    table = fitted.table(se=True).assign(moved=finer.table()["slope"] - fitted.table()["slope"])
    assert fitted.converged
    assert np.isfinite(table[["slope", "intercept", "slope_se"]]).all(axis=None)
    assert (
        table.query("correct == 0 and count >= 20").groupby("item")["moved"].agg(np.ptp).max()
        < 0.005
    )


@pytest.mark.parametrize("model", ["2pl", "nominal", "nested"])
def test_a_mirrored_start_ends_the_right_way_round(small, model):
    fitted = fit(small, model, estimation="joint")
    again = fitted.problem.solve(fitted.solution.params * [[1], [-1]], 1e-5)
    np.testing.assert_allclose(fitted.problem.slopes(again), fitted.curves.slopes, atol=1e-3)
    assert np.corrcoef(fitted.abilities["theta"], small.number_correct)[0, 1] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("estimation", ["joint", "two-stage"])
def test_errors_from_the_truth_are_as_large_as_the_standard_errors_say(estimation):
    rng = np.random.default_rng(5)
    curves = random_curves(rng, 40)
    fitted = fit(simulate(4000, curves, 5), estimation=estimation)
    table, counts = fitted.table(se=True), fitted.problem.counts
    truth = curves.slopes.copy()
    truth[:, 1:] -= np.average(truth[:, 1:], axis=1, weights=counts[:, 1:], keepdims=True)
    assert ((table["slope"] - truth.ravel()) / table["slope_se"]).std() == pytest.approx(
        1, abs=0.15
    )
    keys = table.query("correct == 1")
    assert (
        (keys["difficulty"] + curves.intercepts[:, 0] / truth[:, 0]) / keys["difficulty_se"]
    ).std() == pytest.approx(1, abs=0.35)


def test_abilities_are_posterior_means(small):
    fitted = fit(small, estimation="joint")
    joint, theta = oracle.log_joint(
        small.codes, fitted.curves.slopes, fitted.curves.intercepts, fitted.nodes
    )
    np.testing.assert_allclose(fitted.abilities["theta"], softmax(joint, axis=1) @ theta, atol=1e-9)


@pytest.mark.parametrize("model", ["nominal", "nested"])
def test_information_is_that_of_the_curves(small, model):
    curves, theta = fit(small, model).curves, np.linspace(-2, 2, 5)
    chance = curves.probabilities(theta)
    rise = (curves.probabilities(theta + 1e-5) - curves.probabilities(theta - 1e-5)) / 2e-5
    np.testing.assert_allclose(chance.sum(axis=1), 1)
    np.testing.assert_allclose(curves.information(theta), (rise**2 / chance).sum(axis=1), rtol=1e-5)
    from_key = rise[:, 0] ** 2 / (chance[:, 0] * (1 - chance[:, 0]))
    np.testing.assert_allclose(curves.information(theta, weight=0), from_key, rtol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_rows_and_options_does_not_matter(small, seed):
    rng = np.random.default_rng(seed)
    relabel = np.append(0, 1 + rng.permutation(4))
    shuffled = study_from_codes(relabel[rng.permutation(small.codes)], small.items)
    np.testing.assert_allclose(
        fit(shuffled).curves.slopes[:, relabel], fit(small).curves.slopes, atol=1e-3
    )


def test_abilities_join_the_users_own_rows():
    study = simulate(60, 8)
    kept = study.select(np.arange(60) % 7 > 0)
    assert fit(kept).abilities.index.tolist() == [row for row in range(60) if row % 7]


@pytest.mark.parametrize("function", [fit, rank])
def test_a_table_in_place_of_a_study_is_explained(function):
    with pytest.raises(InputError, match="load_study"):
        function(pd.DataFrame({"Q1": ["A", "B"]}))


@pytest.mark.parametrize("random", [1, -0.1, np.nan, [0.1, 0.2]])
def test_impossible_probabilities_of_being_random_are_refused(small, random):
    with pytest.raises(InputError, match="random"):
        fit(small, random=random)


@pytest.mark.slow
def test_a_stored_ranking_is_read_without_numba(small, tmp_path):
    (tmp_path / "ranking").write_bytes(pickle.dumps(rank(small, progress=False)))
    script = "import pickle, sys; pickle.load(open(sys.argv[1], 'rb')).table(); print(*sys.modules)"
    command = [sys.executable, "-c", script, tmp_path / "ranking"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "analysis.models.estimate" in loaded
    assert "numba" not in loaded


def test_a_true_false_item_and_an_option_chosen_once(small):
    codes = small.codes.copy()
    codes[:, 0] = codes[:, 0] > 0
    codes[0, 1] = 5
    items = [Item("TF", ("T",), ("F",)), Item("Q2", ("A",), tuple("BCDEF")), *small.items[2:]]
    fitted = fit(study_from_codes(codes, items))
    assert fitted.converged
    assert fitted.parameters == 2 + 10 + 6 * 8
    assert fitted.table()["slope"].abs().max() < 6
