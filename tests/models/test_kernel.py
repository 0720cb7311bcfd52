import numba
import numpy as np
import pytest
from scipy.special import softmax

from analysis.models import fit
from analysis.models.adjustments import Adjustments
from analysis.models.kernel.expectation import expected_counts
from analysis.models.kernel.lanes import exp, load, log, store
from analysis.models.kernel.layout import make_sample, make_scratch, make_workspace
from analysis.models.kernel.logits import fill_lookup
from analysis.models.problem import Problem
from analysis.models.refit import Draws, Refitter
from analysis.models.simulation import random_curves, simulate
from analysis.study.data import BLANK_WRONG, MISSING, study_from_codes
from analysis.study.settings import Resampling
from benchmarks.speed import tight_refit
from tests.models import oracle


def with_blanks(seed, items, respondents, shares=(0.5, 0.3, 0.2)):
    rng = np.random.default_rng(seed)
    curves = random_curves(rng, items, shares)
    codes = simulate(respondents + 1, curves, seed).codes[1:]
    blanks = rng.choice([0, MISSING, BLANK_WRONG], codes.shape, p=[0.9, 0.05, 0.05])
    return curves, study_from_codes(np.where(blanks, blanks, codes), curves.items), rng


@pytest.mark.slow
@pytest.mark.parametrize(("precision", "tolerance"), [(np.float32, 5e-6), (np.float64, 1e-13)])
def test_lane_functions_match_numpy(precision, tolerance):
    @numba.njit
    def apply(values):
        for lane in range(0, values.shape[1], 16):
            store(values, 0, lane, exp(load(values, 0, lane)))
            store(values, 1, lane, log(load(values, 1, lane)))

    values = np.array([np.linspace(-55, 0, 1600), np.geomspace(1e-30, 5000, 1600)], precision)
    expected = np.exp(values[0].astype(float)), np.log(values[1].astype(float))
    apply(values)
    np.testing.assert_allclose(values, expected, rtol=tolerance)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("precision", "tolerance"), [(np.float32, 2e-4), (np.float64, 1e-9)])
def test_a_pass_matches_the_oracle(seed, precision, tolerance):
    nodes = [11, 16, 33, 61, 64, 130][seed]
    curves, study, rng = with_blanks(seed, 3 + seed, 1 + 260 * seed)
    problem, weights = (
        Problem.of(study, "nested", 1.0, nodes),
        rng.poisson(1.0, len(study)) + (seed == 0),
    )
    params = problem.start_at(curves.slopes, curves.intercepts)
    work = make_workspace(problem.coding, problem.grid, params)
    penalty = fill_lookup(work.tables[0], problem.coding.row_categories, work)
    sample, counts = make_sample(problem.rows, problem.grid), work.counts
    scratch = make_scratch(len(counts), sample.widest, precision)
    value, _ = expected_counts(work.lookup, problem.grid, sample, 1.0 * weights, scratch, counts)

    model = (study.codes, curves.slopes, curves.intercepts, nodes)
    posterior = softmax(oracle.log_joint(*model)[0], axis=1) * weights[:, None]
    assert penalty == pytest.approx(oracle.penalty(curves.slopes, curves.intercepts))
    assert value == pytest.approx(oracle.log_likelihood(*model, weights), rel=tolerance)
    for item, code in np.ndindex(curves.slopes.shape):
        expected = posterior[study.codes[:, item] == code].sum(axis=0)
        np.testing.assert_allclose(
            counts[problem.coding.row_of[item, code], :nodes], expected, atol=tolerance
        )


@pytest.mark.slow
def test_a_fit_and_a_refit_reach_the_oracles_maximum():
    curves, study, rng = with_blanks(3, 4, 250)
    fitted, weights = fit(study, nodes=21, estimation="joint"), rng.poisson(1.0, len(study))
    refitted = Refitter.of(fitted)(weights)
    for ours, weight in ((fitted.curves.slopes, 1), (refitted, weights)):
        theirs = oracle.maximise(study.codes, curves.slopes.shape, 21, weight)[0]
        np.testing.assert_allclose(ours[:, 0], theirs[:, 0], atol=2e-3)
        np.testing.assert_allclose(np.diff(ours[:, 1:]), np.diff(theirs[:, 1:]), atol=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize("respondents", [300, 9000])
@pytest.mark.parametrize("estimation", ["joint", "two-stage"])
def test_refits_are_within_two_percent_of_their_spread_of_tight_ones(respondents, estimation):
    _, study, _ = with_blanks(4, 20, respondents, (0.7, 0.25, 0.04, 0.01))
    fitted, draws = (
        fit(study, estimation=estimation),
        Draws.of(Adjustments(study), study.settings.resampling),
    )
    refitter, weights = Refitter.of(fitted), [draws.weights(number) for number in range(25)]
    quick = np.diff([refitter(drawn)[:, 1:] for drawn in weights])
    tight = np.diff([tight_refit(fitted, drawn)[:, 1:] for drawn in weights])
    known = (~np.isnan(tight)).sum(axis=0) > 5
    assert (np.isnan(quick) == np.isnan(tight)).all()
    assert np.nanmax(np.abs(quick - tight)[:, known] / np.nanstd(tight[:, known], axis=0)) < 0.02


def test_refits_of_a_small_and_very_hard_test_are_as_spread_as_tight_ones():
    fitted = fit(simulate(300, 12, 2, mean=-2, guessing=0.2))
    draws, refitter = Draws.of(fitted.adjustments, Resampling()), Refitter.of(fitted)
    weights = [draws.weights(number) for number in range(30)]
    quick = np.std([refitter(drawn) for drawn in weights], axis=0)
    tight = np.std([tight_refit(fitted, drawn) for drawn in weights], axis=0)
    np.testing.assert_allclose(quick, tight, rtol=0.02)


def test_windows_that_are_too_narrow_do_not_change_the_answer(small):
    fitted = fit(small, nodes=201, estimation="joint")
    narrow = fitted.problem.sample_near(fitted.solution, depth=0.01)
    again = fitted.problem.solve(fitted.solution.params, 1e-5, narrow)
    np.testing.assert_allclose(fitted.problem.slopes(again), fitted.curves.slopes, atol=1e-4)
