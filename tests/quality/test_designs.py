"""Tests that nobody sits whole, and tests with many unfair items."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import Results, fairness, fit, reliability, simulate
from analysis.core.totals import rest_scores, total_scores, unlinked_booklets
from analysis.quality.classical import cronbach_alpha, item_statistics, score_reliability
from analysis.quality.item_fit import distractor_fit, s_x2
from analysis.report.book import Book
from analysis.study.data import CORRECT, MISSING

each_design = pytest.mark.parametrize("design", ["booklets", "bank", "adaptive"])


def harder(*items):
    return {(item, 0): lambda truth: -1.0 * truth["group"] for item in items}


def in_two_booklets(study, first):
    """The even rows get the `first` items, and the odd rows the others."""
    absent = first == (np.arange(len(study)) % 2)[:, None]
    return replace(study, codes=np.where(absent, np.int8(MISSING), study.codes))


@each_design
def test_reliability_is_that_of_what_a_student_sat(design):
    study = simulate(1500, 40, design=design, given=0.25)
    truth = np.corrcoef(fit(study, "2pl").abilities["theta"], study.truth["ability"])[0, 1] ** 2
    row = reliability(study).alpha.iloc[0]
    assert row["alpha"] == pytest.approx(truth, abs=0.04)
    assert row["low"] < row["alpha"] < row["high"] < cronbach_alpha(simulate(1500, 40))
    assert (row["kind"], row["items_answered"]) == ("marginal reliability", 10)


def test_a_whole_test_has_alpha_and_the_totals_own_mean_and_sd():
    study = simulate(200, 12)
    row, totals = reliability(study).alpha.iloc[0], pd.Series(study.number_correct)
    assert (row["kind"], row["alpha"]) == ("Cronbach's alpha", cronbach_alpha(study))
    assert [row["mean_score"], row["sd_score"]] == pytest.approx([totals.mean(), totals.std()])


def test_a_bank_answered_at_random_has_no_reliability():
    assert score_reliability(simulate(1000, 30, sd=0, design="bank"))[0] < 0.15


@each_design
def test_item_statistics_are_near_those_of_the_whole_test(design):
    part = item_statistics(simulate(4000, 30, design=design))
    whole = item_statistics(simulate(4000, 30))
    assert (part["share_if_all"] - whole["share_correct"]).abs().mean() < 0.03
    assert abs((part["rest_correlation"] - whole["rest_correlation"]).mean()) < 0.06


def test_an_items_own_answer_has_no_part_in_its_rest_score():
    study = simulate(3000, 20, design="bank", given=0.3)
    given = study.codes[:, 0] != MISSING
    study.codes[given, 0] = np.random.default_rng(1).integers(2, size=given.sum())
    assert abs(np.corrcoef(next(rest_scores(study))[given], study.codes[given, 0])[0, 1]) < 0.08


@pytest.mark.slow
@each_design
def test_sound_items_fit_and_a_bent_curve_does_not(design):
    study = simulate(6000, 14, design=design, given=0.4)
    assert not s_x2(fit(study, "2pl"))["flagged"].any()
    assert not distractor_fit(fit(study))["flagged"].any()
    bend = {("Q3", 0): lambda truth: truth["ability"] ** 2 - 1}
    assert s_x2(fit(simulate(6000, 24, design=design, effects=bend), "2pl"))["flagged"][2]


def test_copied_rows_are_no_misfit():
    study = simulate(400, 30)
    study = replace(simulate(1600, 30), codes=np.tile(study.codes, (4, 1)))
    assert not s_x2(fit(study, "2pl"))["flagged"].any()
    assert not distractor_fit(fit(study))["flagged"].any()


def test_unlinked_booklets_are_named_and_their_students_taken_as_equal():
    study = simulate(2000, 16)
    shares = (study.codes == CORRECT).mean(axis=0)
    apart = in_two_booklets(study, easy := shares > np.median(shares))
    names = np.array(study.item_names)
    assert sorted(unlinked_booklets(apart)) == sorted([list(names[easy]), list(names[~easy])])
    raw, equated = (
        np.ptp(totals.reshape(-1, 2).mean(axis=0))
        for totals in (2 * apart.number_correct, total_scores(apart))
    )
    assert equated < 1 < 4 < raw
    apart.codes[:, 0] = study.codes[:, 0]
    assert unlinked_booklets(apart) == unlinked_booklets(study) == []


def test_the_chapter_names_the_reliability_and_says_that_nothing_links_the_booklets():
    whole = simulate(80, 16)
    studies = whole, in_two_booklets(whole, np.arange(16) < 8)
    plain, apart = (Book(Results(study, cache=False)).pages()["reliability"] for study in studies)
    assert "Nothing links the 2 booklets" in apart and "marginal reliability" in apart
    assert "Nothing links" not in plain and "alpha estimates it" in plain


@pytest.mark.slow
@pytest.mark.parametrize("design", ["whole", "booklets", "bank", "adaptive"])
def test_many_unfair_items_leave_the_fair_ones_unflagged(design):
    unfair = [f"Q{number}" for number in range(1, 19, 3)]
    study = simulate(8000, 20, groups=2, design=design, given=0.6, effects=harder(*unfair))
    assert fairness(study).unfair == unfair
    plain = fairness(study, purify=False).dif.set_index("item")["delta_mh"]
    assert plain.drop(unfair).mean() > 0.5


@pytest.mark.slow
def test_a_weaker_group_on_a_short_test_is_not_treated_unfairly():
    found = fairness(simulate(20_000, 10, groups=2, gap=1.2, design="bank", guessing=0.2))
    large = found.distractors.query("p_adjusted < 0.05 and abs(delta) >= 1")
    assert len(large) and not found.unfair and not found.unfair_distractors


def test_like_for_like_shares_by_hand():
    study = simulate(3000, 10, groups=2, gap=1.0)
    rows = pd.DataFrame({"right": study.codes[:, 0] == CORRECT, "total": study.number_correct})
    reference, focal = (rows[study.groups == name] for name in study.groups.categories)
    equals = focal["total"].map(reference.groupby("total")["right"].mean())
    row = fairness(study).dif.iloc[0]
    assert row["matched_reference"] == pytest.approx(equals.mean())
    assert row["matched_focal"] == pytest.approx(focal["right"].mean())
    assert row["share_reference"] - row["matched_reference"] > 0.1


def test_p_values_allow_for_every_group_and_wave():
    study = simulate(600, 10, groups=3, waves=2, effects=harder("Q1"))
    tests = fairness(study, purify=False).dif
    best = tests.loc[tests["p"].idxmin()]
    assert best["p_adjusted"] == pytest.approx(best["p"] * len(tests), rel=1e-6, abs=0)
