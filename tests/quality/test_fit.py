from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import fit, reliability, simulate
from analysis.quality.classical import cronbach_alpha, item_statistics
from analysis.quality.dependence import dimensionality
from analysis.quality.item_fit import distractor_fit, s_x2
from analysis.study.data import MISSING, study_from_codes


@pytest.mark.parametrize("option", [0, 1])
def test_a_u_shaped_curve_is_flagged_and_sound_items_pass(option):
    study = simulate(3000, 20, effects={("Q1", option): lambda truth: truth["ability"] ** 2 - 1})
    table = distractor_fit(fit(study)) if option else s_x2(fit(study, "2pl"))
    assert table.query("flagged")["item"].tolist() == ["Q1"]


def test_random_rows_are_no_misfit_and_no_second_ability():
    nested = fit(simulate(4000, 24, guessing=0.2, random_rows=0.1))
    assert not distractor_fit(nested)["flagged"].any()
    assert not dimensionality(nested).flagged


def test_a_second_ability_is_flagged():
    other = np.random.default_rng(0).normal(size=1500)
    effects = {(f"Q{number}", 0): lambda truth: other for number in range(1, 9)}
    assert dimensionality(fit(simulate(1500, 20, effects=effects))).flagged


def test_many_blanks_neither_stop_the_tests_nor_raise_alarms():
    demo = simulate(2000, 16)
    blank = np.random.default_rng(0).random(demo.codes.shape) < 0.25
    study = replace(demo, codes=np.where(blank, MISSING, demo.codes).astype(np.int8))
    for table in (s_x2(fit(study, "2pl")), distractor_fit(fit(study))):
        assert table["p"].count() == 16
        assert not table["flagged"].any()


def test_a_waves_or_a_classs_favourites_are_no_misfit():
    study = simulate(2500, 30, classes=20, waves=2)
    assert (distractor_fit(fit(study))["p"] < 0.05).mean() <= 0.1


def test_classical_statistics_by_hand(small):
    study = study_from_codes(
        np.array([[0, 0, 0], [0, 0, 1], [0, 1, 1], [1, 1, 1]]), small.items[:3]
    )
    assert cronbach_alpha(study) == pytest.approx(0.75)
    items = item_statistics(study)
    assert items["share_correct"].tolist() == [0.75, 0.5, 0.25]
    assert items["rest_correlation"][1] == pytest.approx(0.5**0.5)


def test_upper_lower_is_the_strongest_band_less_the_weakest(small):
    wrong = np.arange(8) >= np.repeat([1, 3, 4, 5, 7], 12)[:, None]
    items = reliability(study_from_codes(wrong, small.items)).items
    assert items["upper_lower"].tolist() == [0, 1, 1, 1, 1, 1, 1, 0]


def test_reliability_is_by_wave_and_hides_small_groups(demo):
    labels = np.where(demo.students < 9, "tiny", demo.groups.astype(object))
    alpha = reliability(replace(demo, groups=pd.Categorical(labels))).alpha.set_index(
        ["wave", "group"]
    )["alpha"]
    assert set(alpha.index) == {
        (wave, group) for wave in ("pre", "post") for group in ("", "day", "evening", "online")
    }
    assert alpha["pre", ""] == cronbach_alpha(demo.by_wave()["pre"])
