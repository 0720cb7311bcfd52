"""Each threat is measured in the answers, at the size that `simulate` documents."""

import numpy as np
import pytest

from analysis import InputError, random_curves, simulate
from benchmarks.planting import with_misconceptions

CURVES = random_curves(np.random.default_rng(0), 6, shuffled=True)


def shares(codes):
    return np.array([np.bincount(column, minlength=5) for column in codes.T]) / len(codes)


def test_answers_follow_the_curves_above_a_floor_and_random_rows_are_uniform():
    study = simulate(20_000, CURVES, guessing=0.2, random_rows=0.3)
    random = study.truth["random"].to_numpy()
    expected = 0.8 * CURVES.probabilities(study.truth["ability"][~random]).mean(axis=2)
    expected[:, 0] += 0.2
    assert shares(study.codes[~random]) == pytest.approx(expected, abs=0.015)
    assert shares(study.codes[random]) == pytest.approx(0.2, abs=0.02)
    assert random.mean() == pytest.approx(0.3, abs=0.01)


def test_an_effect_changes_only_the_rows_and_the_item_that_it_names():
    effects = {("Q2", 3): lambda truth: 50.0 * (truth["classroom"] == 1)}
    plain, taught = (simulate(400, CURVES, classes=4, effects=e) for e in (None, effects))
    inside = np.asarray(plain.classes == "class 2")
    expected = plain.codes.copy()
    expected[inside & (plain.codes[:, 1] > 0), 1] = 3
    assert (taught.codes == expected).all()


def test_the_weak_drop_out_and_nobody_learns():
    study = simulate(2000, CURVES, waves=2, learnt=0, dropout=0.3)
    waves = study.truth.loc[study.index].groupby("wave")["ability"]
    assert waves.size().tolist() == [2000, 1400]
    assert waves.mean().diff().iloc[1] > 0.3
    assert study.truth.groupby("student")["ability"].std().max() == 0


def test_letter_habits_step_on_and_avoid_repeats():
    def steps(habits):
        study = simulate(5000, CURVES, mean=-2, letter_habits=habits)
        letters = np.array([[ord(option) for option in item.options] for item in study.items])
        return np.diff(letters[np.arange(6), study.codes])

    assert (steps(0.9) == 1).mean() > 1.1 * (steps(0) == 1).mean()


def test_items_of_one_topic_agree_more():
    even = random_curves(np.random.default_rng(0), 4)
    even.slopes[:, 0], even.intercepts[:, 0] = 2, 0
    r = np.corrcoef(simulate(5000, even, topics=2).scored().T)
    assert min(r[0, 2], r[1, 3]) > max(r[0, 1], r[2, 3]) + 0.08


def test_blanks_fall_in_their_share_of_rows_and_change_no_other_answer():
    whole, partial = (simulate(2000, 30, left_blank=share).codes for share in (0, 0.25))
    assert (partial < 0).any(axis=1).mean() == pytest.approx(0.25, abs=0.03)
    assert ((partial == whole) | (partial < 0)).all()
    assert (whole[:, :20][partial[:, :20] < 0] > 0).all()


def test_a_dominant_misconception_holds_most_wrong_answers():
    study, (planted,) = with_misconceptions(0, 3000, 12, dominant=1)
    assert planted == {(item.name, item.options[1]) for item in study.items[-3:]}
    wrong = study.codes[:, -3:][study.codes[:, -3:] > 0]
    assert (wrong == 1).mean() == pytest.approx(0.88, abs=0.05)


def test_an_impossible_share_is_refused():
    with pytest.raises(InputError, match="shares from 0"):
        simulate(random_rows=10)


@pytest.mark.parametrize("design", ["booklets", "bank", "adaptive"])
def test_a_design_gives_each_student_a_part_of_the_same_answers(design):
    whole, part = simulate(2000, 24), simulate(2000, 24, design=design, given=1 / 3)
    given = part.codes >= 0
    assert set(given.sum(axis=1)) == {8}
    assert (part.codes == whole.codes)[given].all()
    assert (len(np.unique(given, axis=0)) == 6) == (design == "booklets")
    easiness = given @ (whole.codes == 0).mean(axis=0)
    abler_get_harder = np.corrcoef(easiness, part.truth["ability"])[0, 1] < -0.5
    assert abler_get_harder == (design == "adaptive")
