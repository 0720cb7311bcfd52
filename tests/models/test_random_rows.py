from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax

from analysis import fit
from analysis.models import random_rows as module
from analysis.models.adjustments import Adjustments
from analysis.models.random_rows import random_given
from analysis.models.refit import Draws, Refitter
from analysis.models.simulation import simulate
from analysis.study.data import BLANK_WRONG, MISSING
from tests.shared_data import real_study


@pytest.fixture(scope="module")
def mixed():
    return simulate(2000, 30, guessing=0.2, random_rows=0.1)


def test_the_mixtures_likelihood_and_gradient_match_a_plain_calculation():
    rng, study = np.random.default_rng(0), simulate(200, 4, random_rows=0.2)
    blanks = rng.choice([0, MISSING, BLANK_WRONG], study.codes.shape, p=[0.8, 0.1, 0.1])
    study = replace(study, codes=np.where(blanks, blanks, study.codes).astype(np.int8))
    mixture, theta = module._Mixture(study, np.ones(200)), module.THETA
    values = mixture.start + rng.normal(0, 0.2, (21, 3)) * [0, 1, 1]
    by_model, at_random = np.log(softmax(-(theta**2) / 2)), 0.0
    for answers, (floor, slope, intercept), wrong in zip(
        study.codes.T, values, values[4:-1].reshape(4, 4, 3), strict=False
    ):
        right = floor + (1 - floor) * expit(slope * theta + intercept)
        shares = softmax(wrong[:, 1:2] * theta + wrong[:, 2:], axis=0)
        by_model = by_model + np.log([right, *(1 - right) * shares, 1 - right, theta**0])[answers]
        at_random = at_random + np.log([0.2] * 5 + [0.8, 1])[answers]
    share = np.sin(values[-1, 2]) ** 2
    plain = np.log((1 - share) * np.exp(logsumexp(by_model, axis=1)) + share * np.exp(at_random))

    _, gradient = mixture(values)
    assert mixture.plain == pytest.approx(plain.sum())
    for place in [(0, 0), (1, 1), (2, 2), (7, 1), (12, 2), (20, 2)]:
        step = np.zeros(values.shape)
        step[place] = 1e-5
        rise = (mixture(values + step)[0] - mixture(values - step)[0]) / 2e-5
        assert gradient[place] == pytest.approx(rise, abs=1e-4)


def test_the_probabilities_are_calibrated(mixed):
    random, truth = Adjustments(mixed).random, mixed.truth["random"].to_numpy()
    assert Adjustments(mixed).random_share == pytest.approx(truth.mean(), abs=0.01)
    for rows in (random < 0.1, (random >= 0.1) & (random < 0.9), random >= 0.9):
        assert truth[rows].mean() == pytest.approx(random[rows].mean(), abs=0.7 / rows.sum() ** 0.5)


@pytest.mark.parametrize("design", [{}, {"guessing": 0.2, "mean": -1}, {"classes": 10, "waves": 2}])
def test_without_random_rows_the_slopes_barely_move(design):
    study = simulate(1500, 25, **design)
    assert Adjustments(study).random_share < 0.005
    np.testing.assert_allclose(
        fit(study).curves.slopes, fit(study, random=0).curves.slopes, atol=0.05
    )


def test_the_joint_fit_counts_every_row(mixed):
    assert not fit(mixed, estimation="joint").random.any()


def test_stray_marks_do_not_hide_random_rows(mixed):
    codes = mixed.codes.copy()
    codes[np.arange(30), np.arange(30)] = 5
    items = tuple(replace(item, distractors=(*item.distractors, "X")) for item in mixed.items)
    strayed = replace(mixed, codes=codes, items=items)
    assert Adjustments(strayed).random_share == pytest.approx(
        Adjustments(mixed).random_share, abs=0.005
    )


def test_known_curves_find_the_same_rows_in_a_small_class(mixed):
    fitted = fit(mixed)
    random = random_given(fitted.curves, mixed.codes[:40], fitted.nodes)
    assert np.corrcoef(random, fitted.random[:40])[0, 1] > 0.95


@pytest.mark.slow
def test_widened_refits_spread_as_refits_of_the_whole_mixture_do():
    study = simulate(1500, 15, guessing=0.2, random_rows=0.2)
    fitted, draws = fit(study), Draws.of(Adjustments(study), study.settings.resampling)
    refitter, weights = Refitter.of(fitted), [draws.weights(number) for number in range(60)]
    whole, widened, fixed = (
        np.diff(np.array(slopes)[..., 1:]).std(axis=0)
        for slopes in (
            [fit(study.select(drawn > 0)).curves.slopes for drawn in weights],
            [refitter(drawn) for drawn in weights],
            [refitter.curves(drawn).slopes for drawn in weights],
        )
    )
    assert (widened / whole).mean() == pytest.approx(1, abs=0.07)
    assert (fixed / whole).mean() < 0.9


@pytest.mark.parametrize(("name", "most"), [("sat12", 0.005), ("hci", 0.03), ("spm-ls", 0.08)])
def test_few_rows_of_these_real_tests_are_random(name, most):
    assert Adjustments(real_study(name)).random_share < most
