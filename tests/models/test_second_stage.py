from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import fit, simulate
from analysis.models.letter_order import habit_weights
from analysis.models.refit import Refitter
from analysis.models.simulation import random_curves
from analysis.study.data import BLANK_WRONG, MISSING
from tests.models import oracle
from tests.shared_data import real_study


@pytest.mark.slow
@pytest.mark.parametrize("design", [{}, {"waves": 2, "classes": 2}])
def test_a_fit_and_a_refit_solve_the_oracles_equations(design):
    rng = np.random.default_rng(0)
    study = simulate(500, random_curves(rng, 4, (0.5, 0.3, 0.2)), **design)
    blanks = rng.choice([0, MISSING, BLANK_WRONG], study.codes.shape, p=[0.9, 0.05, 0.05])
    study = replace(study, codes=np.where(blanks, blanks, study.codes).astype(np.int8))
    sittings = study.classes.codes * 2 + study.waves.codes if design else np.zeros(500, int)
    kept, drawn = rng.uniform(0.5, 1, len(study)), rng.poisson(1.0, len(study))
    fitted = fit(study, nodes=21, random=1 - kept)

    _, posterior, theta = oracle.right_wrong_posteriors(study.codes, 21, kept)
    wrong = pd.DataFrame(np.where(study.codes > 0, (posterior @ theta)[:, None], np.nan))
    sums, sizes = (
        part.mul(kept, axis=0).groupby(sittings).transform("sum") for part in (wrong, wrong.notna())
    )
    standings = (wrong - sums / sizes).to_numpy() * habit_weights(
        study, posterior @ theta, np.ones(len(study))
    ).T
    tilt = oracle.under_own_priors(posterior, theta, sittings, kept)
    for ours, weights, tolerance in (
        (fitted.curves.slopes, kept, 5e-4),
        (Refitter.of(fitted).curves(drawn).slopes, kept * drawn, 5e-3),
    ):
        keys, posterior, _ = oracle.right_wrong_posteriors(study.codes, 21, weights)
        np.testing.assert_allclose(ours[:, 0], keys, atol=tolerance)
        for item, answers in enumerate(study.codes.T):
            theirs = oracle.second_stage(
                answers, posterior * tilt, theta, standings[:, item], sittings, weights
            )
            np.testing.assert_allclose(np.diff(ours[item, 1:]), np.diff(theirs), atol=tolerance)


def test_it_is_close_to_maximising_the_second_stages_likelihood():
    study = simulate(1500, 12, seed=1)
    fitted = fit(study)
    keys = np.nan_to_num([fitted.curves.slopes[:, :2], fitted.curves.intercepts[:, :2]])
    joint, theta = oracle.log_joint(np.minimum(study.codes, 1), *keys, fitted.nodes)
    posterior = oracle.softmax(joint, axis=1)
    theirs = [oracle.second_stage_by_likelihood(each, posterior, theta) for each in study.codes.T]
    gaps = np.diff(fitted.curves.slopes[:, 1:]) - np.diff(theirs)
    assert np.abs(gaps).max() < 0.06  # their standard errors are about 0.2


def test_wrong_answers_move_the_scale_only_by_saying_who_is_random(small):
    codes = np.where(small.codes > 0, 1 + (small.number_correct[:, None] % 4), 0).astype(np.int8)
    one, other = fit(small, random=0), fit(replace(small, codes=codes), random=0)
    pd.testing.assert_frame_equal(one.abilities, other.abilities)
    np.testing.assert_array_equal(one.curves.slopes[:, 0], fit(small, "2pl").curves.slopes[:, 0])


@pytest.mark.parametrize("design", [{}, {"classes": 3}, {"classes": 300}, {"waves": 2}])
def test_true_slopes_are_recovered(design):
    curves = random_curves(np.random.default_rng(2), 30)
    ours = fit(simulate(6000, curves, 3, **design)).curves.slopes
    ours = ours * curves.slopes[:, 0].mean() / ours[:, 0].mean()  # a few classes set their own SD
    ours, truth = np.diff(ours[:, 1:]).ravel(), np.diff(curves.slopes[:, 1:]).ravel()
    assert np.corrcoef(ours, truth)[0, 1] > 0.98
    assert np.polyfit(truth, ours, 1)[0] == pytest.approx(1, abs=0.08)


def test_the_curves_give_each_distractor_its_share_over_all_strata():
    fitted = fit(simulate(3000, 10, classes=4, waves=2))
    theta = np.linspace(-5, 5, 101)
    shares = fitted.curves.probabilities(theta) @ oracle.softmax(-(theta**2) / 2)
    np.testing.assert_allclose(shares, fitted.counts / 6000, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sphere-tce", "credential", "sat12"])
@pytest.mark.parametrize("penalty", [0, 1])
def test_hard_real_tests_converge(name, penalty):
    fitted = fit(real_study(name), penalty=penalty)
    assert fitted.converged
    assert np.abs(fitted.curves.slopes[:, 1:][fitted.choosers[:, 1:] >= 20]).max() < 5


def test_the_second_stage_converges_for_millions_of_students():
    fitted = fit(simulate(2000, 10, seed=1))
    stage, _ = fitted.second
    millions, more = (
        stage.solve(fitted.solution.lookup, 1e-4, weights=np.full(2000, copies))
        for copies in (2000, 2500)
    )
    assert millions.converged
    assert more.converged
    np.testing.assert_allclose(millions.slopes, more.slopes, atol=1e-4)
