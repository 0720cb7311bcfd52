from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.meaning.prevalence import Split, prevalence
from analysis.meaning.shown import Wave
from benchmarks.planted import labelled, planted_study


def with_label(seed, **design):
    study, truth = planted_study(seed, modules=1, items=20, **design)
    return labelled(study, {"idea": truth[0]})


def overall(study):
    return prevalence(study, [])[0].query("by == 'all'").iloc[0]


def test_the_variance_is_the_jackknifes():
    rng = np.random.default_rng(0)
    units, offered = rng.integers(7, size=60), rng.integers(1, 6, 60)
    chosen = rng.binomial(offered, 0.3)
    without = np.array([chosen[units != u].sum() / offered[units != u].sum() for u in range(7)])
    expected = 6 / 7 * ((without - chosen.sum() / offered.sum()) ** 2).sum()
    assert Split(np.zeros(60), 1, units).variance(chosen, offered)[0] == pytest.approx([expected])


def test_one_option_gets_wilsons_interval():
    study, _ = planted_study(0, students=800, items=20)
    row = overall(labelled(study, {"one": {("Q1", study.items[0].distractors[0])}}))
    limits = stats.binomtest((study.codes[:, 0] == 1).sum(), 800).proportion_ci(method="wilson")
    assert [row["low"], row["high"]] == pytest.approx(100 * np.array(limits), abs=0.03)


def test_copies_do_not_narrow_an_interval_and_classes_widen_it():
    study = with_label(0, students=600)
    twice = replace(study.select(np.tile(np.arange(600), 2)), students=np.arange(1200))
    once, doubled = overall(study), overall(twice)
    assert doubled["high"] - doubled["low"] > 0.9 * (once["high"] - once["low"])
    study = with_label(0, students=2000, classes=10)
    known, unknown = overall(study), overall(replace(study, classes=None))
    assert (known["unit"], unknown["unit"]) == ("class", "student")
    assert known["high"] - known["low"] > 2 * (unknown["high"] - unknown["low"])


def test_a_change_uses_the_pairing_of_students():
    study = with_label(0, students=500, waves=2, repeated=0.8)
    table, paired = prevalence(study, [])
    unpaired = prevalence(replace(study, students=np.arange(1000)), [])[1]
    assert paired["change"][0] == pytest.approx(
        table.query("by == 'all'")["percent"].diff().iloc[1]
    )
    assert (paired["high"] - paired["low"])[0] < 0.9 * (unpaired["high"] - unpaired["low"])[0]


def test_a_blank_is_no_offer():
    study = with_label(0, students=300, blank=0.2)
    items = [bool(item.misconceptions) for item in study.items]
    assert overall(study)["offered"] == (study.codes[:, items] >= 0).sum()


@pytest.mark.parametrize("seed", range(60))
def test_no_sum_or_difference_of_shown_parts_leaves_under_ten(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([0, 0, 0, 1, 4, 12, 25], (3, 5))  # the last of each is unknown
    groups, classes = (np.repeat(part.ravel(), sizes.ravel()) for part in np.indices(sizes.shape))
    parts = [
        pd.Categorical.from_codes(np.where(part < n, part, -1), range(n))
        for part, n in ((groups, 2), (classes, 4))
    ]
    shown = Wave("", np.arange(len(groups)), *parts).shown(np.ones(len(groups), bool))
    published = [np.ones(len(groups))] * (len(groups) >= 10)
    published += [
        part == n for part, ok in zip(parts, shown, strict=True) for n in np.flatnonzero(ok)
    ]
    signs = np.array(list(product([-1, 0, 1], repeat=len(published))))
    left = np.count_nonzero(signs @ np.array(published), axis=-1)
    assert not ((left > 0) & (left < 10)).any()


def test_parts_of_ten_are_all_shown():
    groups, classes = pd.Categorical(np.arange(60) // 30), pd.Categorical(np.arange(60) // 10)
    assert all(map(all, Wave("", np.arange(60), groups, classes).shown(np.ones(60, bool))))
