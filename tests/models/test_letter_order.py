from dataclasses import replace

import numpy as np
import pytest

from analysis import fit, random_curves, simulate
from analysis.models import letter_order


def stepping(study, share, rng):
    """So many wrong answers become the letter after the last one, right or wrong as that was."""
    codes = study.codes.copy()
    for index in range(1, len(study.items)):
        before, options = study.items[index - 1].options, study.items[index].options
        following = np.array([("".join(options) + "F").index(chr(ord(o) + 1)) % 5 for o in before])
        steps = following[codes[:, index - 1]]
        moved = (steps > 0) & (codes[:, index] > 0) & (rng.random(len(codes)) < share)
        codes[moved, index] = steps[moved]
    return replace(study, codes=codes)


@pytest.mark.slow
def test_most_of_the_false_slope_from_stepping_to_the_next_letter_is_undone(monkeypatch):
    rng = np.random.default_rng(0)
    curves = random_curves(rng, 30, (0.3, 0.25, 0.25, 0.2), slope_sd=0, shuffled=True)
    plain = simulate(20_000, curves)
    habitual = stepping(plain, 0.15, rng)

    def spread(study):
        return fit(study, random=0).curves.slopes[:, 1:].std()

    by_chance, undone = spread(plain), spread(habitual)
    monkeypatch.setattr(letter_order, "CLEAR", np.inf)
    assert undone < 1.5 * by_chance
    assert spread(habitual) > 2.2 * by_chance


def test_a_true_slope_is_not_taken_for_a_habit():
    curves = random_curves(np.random.default_rng(0), 30, slope_sd=0)
    curves.slopes[:, 1] = 1  # every key is A, and the next letter is always the best wrong answer
    study = simulate(4000, curves)
    theta = fit(study, "2pl").abilities["theta"].to_numpy()
    np.testing.assert_allclose(
        letter_order.habit_weights(study, theta, np.ones(len(study))), 1, atol=0.06
    )


def test_a_habit_that_follows_only_wrong_answers_is_undone_there():
    curves = random_curves(np.random.default_rng(0), 30, shuffled=True)
    study = simulate(4000, curves, letter_habits=0.9)
    weights = letter_order.habit_weights(
        study, study.truth["ability"].to_numpy(), np.ones(len(study))
    )[1:]
    after_right = study.codes.T[:-1] == 0
    assert weights[after_right].min() == 1
    # The simulator adds half a logit to the next letter, in nine students of ten.
    assert np.log(weights[~after_right].min()) == pytest.approx(-0.45, abs=0.1)
