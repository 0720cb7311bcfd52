from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

from analysis import InputError, compare_classes, fit, simulate
from analysis.core.totals import ability_bands
from analysis.learning.calibrate import calibration_of
from analysis.meaning.class_summary import between_classes


def in_rooms(study, rooms):
    return replace(study, classes=pd.Categorical(rooms))


def taught(study, sets, share=0.5):
    """This share of these sets now give the second wrong answer of Q1."""
    codes = study.codes.copy()
    codes[sets & (np.random.default_rng(0).random(len(study)) < share), 0] = 2
    return replace(study, codes=codes)


def test_a_gain_is_the_paired_t_interval_of_those_who_sat_both_waves():
    study = simulate(200, 20, waves=2, learnt=0, dropout=0.4)
    study = in_rooms(study, np.where(study.students < 50, "mine", "other"))
    percent = pd.Series(5.0 * study.number_correct, [study.students, study.waves.codes]).unstack()
    change = (percent[1] - percent[0]).dropna()
    mine, others = change[change.index < 50], change[change.index >= 50]
    row = compare_classes(study).gains.iloc[0]
    assert (row["class"], row["students"]) == ("mine", len(mine))
    assert [row["gain"], row["rest"]] == pytest.approx([mine.mean(), others.mean()])
    limits = stats.ttest_1samp(mine, 0).confidence_interval()
    assert [row["low"], row["high"]] == pytest.approx(list(limits))
    welch = stats.ttest_ind(mine, others, equal_var=False).confidence_interval()
    assert [row["difference_low"], row["difference_high"]] == pytest.approx(list(welch), abs=0.2)
    assert row["low"] < 0 < row["high"] < percent[1].mean() - percent[0].mean()


def test_a_taught_wrong_answer_is_found_and_weakness_is_not():
    study = simulate(800, 20, classes=20, class_habits=0)
    study = taught(study, mine := np.asarray(study.classes == "class 1"))
    drawn = compare_classes(study).drawn
    first = drawn.sort_values("p_adjusted").iloc[0]
    assert first[["class", "item", "option"]].tolist() == ["class 1", "Q1", "C"]
    chose = study.codes[:, 0] == 2
    assert first["percent"] == pytest.approx(100 * chose[mine].mean())
    assert first["rest"] == pytest.approx(100 * chose[~mine].mean())
    assert len(drawn) <= 3


def test_an_excess_agrees_with_the_mantel_haenszel_test():
    study = simulate(3000, 20)
    study = taught(in_rooms(study, np.where(mine := study.students < 900, "a", "b")), mine, 0.03)
    row = compare_classes(study).answers.query("item == 'Q1' and option == 'C'").iloc[0]
    bands = ability_bands(study.number_correct, 10, 10)
    cells = np.column_stack([mine, study.codes[:, 0] == 2, bands])
    test = StratifiedTable.from_data(0, 1, 2, cells).test_null_odds()
    assert stats.norm.isf(row["p"]) == pytest.approx(np.sqrt(test.statistic), abs=0.2)


def test_the_habit_of_a_whole_section_is_no_class_s_excess():
    study = simulate(600, 20, classes=20, class_habits=0)
    evening = study.classes.codes < 5
    study = taught(study, evening, 0.6)
    assert (compare_classes(study).drawn["item"] == "Q1").sum() >= 4
    by_section = replace(study, groups=pd.Categorical(np.where(evening, "evening", "day")))
    assert "Q1" not in set(compare_classes(by_section).drawn["item"])


def test_a_lone_class_is_compared_with_a_calibration():
    study = simulate(3000, 30)
    saved = calibration_of(fit(study), weight=0)
    weak = study.select(np.flatnonzero(study.number_correct < 12)[:40])
    result = compare_classes(weak, saved)
    assert result.against == "calibration"
    assert result.scores["rest"][0] == pytest.approx(100 * study.number_correct.mean() / 30, abs=1)
    assert result.scores["difference_high"][0] < 0
    assert result.drawn.empty
    assert compare_classes(taught(weak, np.ones(40, bool)), saved).drawn["item"].tolist() == ["Q1"]
    shares = result.answers.query("correct")
    assert shares["percent"].to_numpy() == pytest.approx(100 * (weak.codes == 0).mean(axis=0))
    assert shares["rest"].to_numpy() == pytest.approx(100 * (study.codes == 0).mean(axis=0), abs=1)


def test_a_lone_class_has_its_gain_by_cluster():
    study = simulate(30, 20, waves=2)
    items = [replace(one, cluster="start" if n < 8 else None) for n, one in enumerate(study.items)]
    gains = compare_classes(replace(study, items=tuple(items))).gains.set_index("cluster")
    right = 100 * (study.codes[:, :8] == 0)
    assert gains.loc["start", "gain"] == pytest.approx(right[30:].mean() - right[:30].mean())
    assert gains["rest"].isna().all()


def test_the_share_between_classes_is_the_intraclass_correlation():
    study = simulate(600, 20, classes=20, waves=2)
    table = between_classes(study, study.students)
    assert table["measure"].tolist() == ["score", "score", "gain"]
    f = stats.f_oneway(*study.number_correct[:600].reshape(30, 20).T).statistic
    assert table["share"][0] == pytest.approx((f - 1) / (f + 29))
    assert 0 < table["low"][0] < table["share"][0] < table["high"][0]
    assert table["low"][2] == 0  # every class learns as much
    assert between_classes(simulate(600, 20, classes=4), np.arange(600)).empty


def test_a_table_is_refused_with_the_remedy():
    with pytest.raises(InputError, match="load_study"):
        compare_classes(pd.DataFrame({"Q1": ["A"]}))
