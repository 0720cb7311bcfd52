from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import fit
from analysis.models.draw import draw_study
from analysis.quality.dependence import q3
from analysis.quality.observed import level_bins, observed_shares
from analysis.quality.screening import doubtful_keys, many_copies, weak_keys
from benchmarks import checks
from tests.shared_data import real_study


@pytest.mark.parametrize("name", ["hci", "sat12", "spm-ls", "sphere-fci", "sphere-fmce"])
def test_only_item_32_of_sat12_is_doubted(name):
    doubted = doubtful_keys(real_study(name))[["item", "likelier"]].to_numpy().tolist()
    assert doubted == ([["Item.32", "3"]] if name == "sat12" else [])


@pytest.mark.parametrize(
    ("name", "flagged"), [("sphere-fmce", True), ("hci", False), ("sat12", False)]
)
def test_copied_rows_in_real_data(name, flagged):
    assert many_copies(real_study(name)) == flagged


def test_the_weak_key_of_hci_is_named():
    assert weak_keys(real_study("hci"))["item"].tolist() == ["A17"]


def test_the_chance_repeats_of_a_short_easy_test_are_not_flagged():
    independent, _ = draw_study(fit(real_study("spm-ls")).curves, 499, np.random.default_rng(0))
    assert len(np.unique(independent.codes, axis=0)) < 450
    assert not many_copies(independent)


def test_rows_entered_twice_are_flagged_but_not_a_students_own_second_sitting(demo):
    study = demo.by_wave()["pre"].select(np.r_[0:500, 0:80])
    assert not many_copies(study)
    assert many_copies(replace(study, students=np.arange(580)))


def test_planted_faults_are_found_and_sound_tests_pass():
    rates = checks.rates(checks.screening, 650, 8)
    assert (
        rates[
            ["wrong key found, with its option", "weak key found", "second dimension found"]
        ].min()
        >= 0.85
    )
    assert rates.filter(like="sound").max() <= 0.01


def test_q3_finds_an_item_that_copies_another(demo):
    codes = demo.codes.copy()
    codes[::2, 1] = codes[::2, 0]
    flagged = q3(fit(replace(demo, codes=codes), "2pl")).query("flagged")
    assert flagged[["first", "second"]].to_numpy().tolist() == [["Q1", "Q2"]]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(0, 12), min_size=5, max_size=90))
def test_bins_hold_five_and_keep_equal_scores_together(scores):
    scores = np.sort(scores)
    bins = level_bins(scores, 5)
    assert np.bincount(bins).min() >= 5
    assert (np.diff(bins) >= 0).all()
    assert len(set(zip(scores, bins, strict=True))) == len(set(scores))


def test_no_point_stands_for_fewer_than_five_students(demo):
    few = demo.select(demo.students < 15)
    shares = observed_shares(few, few.number_correct, least=1)
    assert shares["respondents"].min() >= 10  # each student has up to two sets
    assert shares.groupby(["item", "bin"])["share"].sum().to_numpy() == pytest.approx(1)
