from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import fit, reliability, simulate
from analysis.quality.classical import cronbach_alpha, item_statistics
from analysis.quality.item_fit import distractor_fit, s_x2
from analysis.study.data import MISSING, study_from_codes
from benchmarks import checks


def test_misfit_is_found_and_sound_items_pass():
    rates = checks.rates(checks.misfit, 3000, 10)
    assert rates[["key misfit found", "distractor misfit found"]].min() >= 0.9
    assert (
        rates[["S-X2, sound items with p < 0.05", "distractor fit, sound items with p < 0.05"]]
        .between(0.01, 0.1)
        .all()
    )
    assert rates.filter(like="flagged").max() <= 0.01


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
    assert cronbach_alpha(study)[0] == pytest.approx(0.75)
    assert item_statistics(study)[["difficulty", "discrimination"]].to_numpy().tolist() == [
        [0.75, 1],
        [0.5, 1],
        [0.25, 1],
    ]


def test_reliability_is_by_wave_and_hides_small_groups(demo):
    labels = np.where(demo.students < 9, "tiny", demo.groups.astype(object))
    alpha = reliability(replace(demo, groups=pd.Categorical(labels))).alpha.set_index(
        ["wave", "group"]
    )["alpha"]
    assert set(alpha.index) == {
        (wave, group) for wave in ("pre", "post") for group in ("", "day", "evening", "online")
    }
    assert alpha["pre", ""] == cronbach_alpha(demo.by_wave()["pre"])[0]
