from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import fit
from analysis.learning.calibrate import calibration_of
from analysis.meaning.classes import compare_classes
from analysis.meaning.shown import class_names
from benchmarks.meaning import taught
from benchmarks.planted import planted_study


def in_rooms(study, rooms, named=True):
    settings = study.settings.model_copy(update={"name_classes": named})
    return replace(study, classes=pd.Categorical(rooms), settings=settings)


def test_a_difference_of_scores_or_gains_is_welchs():
    study, _ = planted_study(0, students=200, waves=2)
    result = compare_classes(in_rooms(study, np.where(study.students < 30, "mine", "other")))
    before, after = 100 * study.number_correct.reshape(2, 200) / 30
    for values, row in (before, result.scores.iloc[0]), (after - before, result.gains.iloc[0]):
        limits = stats.ttest_ind(values[:30], values[30:], equal_var=False).confidence_interval()
        assert row["class"] == "mine"
        assert [row["difference_low"], row["difference_high"]] == pytest.approx(list(limits))


def test_a_taught_wrong_answer_is_found_and_weakness_is_not():
    study, _ = planted_study(1, students=800, classes=20, habit=0.0)
    study = taught(study, np.asarray(study.classes == "0"), np.random.default_rng(0))
    drawn = compare_classes(study).drawn
    first = drawn.sort_values("p_adjusted").iloc[0]
    assert (first["class"], first["item"]) == (class_names(study)["0"], "Q1")
    assert first["option"] == study.items[0].options[2]
    assert first["percent"] == pytest.approx(
        100 * (study.codes[study.classes == "0", 0] == 2).mean()
    )
    assert len(drawn) <= 2


def test_a_small_class_is_not_the_whole_less_the_others():
    study, _ = planted_study(0, students=100)
    result = compare_classes(in_rooms(study, np.repeat(list("abcd"), [4, 16, 30, 50])))
    assert set(result.scores["class"]) == {"c", "d"}
    assert result.withheld == 2


def test_names_are_neutral_and_not_in_the_order_of_the_real_ones():
    study, _ = planted_study(0, students=300)
    study = in_rooms(study, [f"Teacher {n:02}" for n in study.students // 20], named=False)
    names = class_names(study)
    assert list(names) != sorted(names)
    assert set(compare_classes(study).scores["class"]) == {f"Class {n}" for n in range(1, 16)}


def test_a_lone_class_is_compared_with_a_calibration():
    study, _ = planted_study(2, students=3000)
    saved = calibration_of(fit(study), weight=0)
    weak = study.select(np.flatnonzero(study.number_correct < 12)[:40])
    result = compare_classes(weak, saved)
    assert result.against == "calibration"
    assert result.scores["rest"][0] == pytest.approx(100 * study.number_correct.mean() / 30, abs=1)
    assert result.scores["difference_high"][0] < 0
    assert result.drawn.empty
    misled = taught(weak, np.ones(40, bool), np.random.default_rng(0))
    assert compare_classes(misled, saved).drawn["item"].tolist() == ["Q1"]


def test_a_lone_class_has_its_gain_by_cluster():
    study, _ = planted_study(0, students=30, waves=2)
    items = [
        replace(item, cluster="start" if n < 8 else None) for n, item in enumerate(study.items)
    ]
    gains = compare_classes(replace(study, items=tuple(items))).gains.set_index("cluster")
    right = 100 * (study.codes[:, :8] == 0)
    assert gains.loc["start", "gain"] == pytest.approx(right[30:].mean() - right[:30].mean())
    assert gains["rest"].isna().all()
    assert compare_classes(study.select(study.students < 9)).scores.empty
