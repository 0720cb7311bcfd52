from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from analysis import simulate
from analysis.meaning.prevalence import misconceptions, prevalence
from analysis.study.data import MISSING
from benchmarks.misconceptions import labelled
from benchmarks.planting import with_misconceptions


def with_label(students, **threats):
    study, truth = with_misconceptions(0, students, 20, threats, choice=1)
    return labelled(study, {"idea": truth[0]})


def tables(study):
    return prevalence(study, misconceptions(study, []))


def overall(study):
    return tables(study)[0].query("by == 'all'").iloc[0]


def width(row):
    return row["high"] - row["low"]


def test_one_option_gets_wilsons_interval():
    study = simulate(800, 20)
    row = overall(labelled(study, {"one": {("Q1", "B")}}))
    limits = stats.binomtest((study.codes[:, 0] == 1).sum(), 800).proportion_ci(method="wilson")
    assert [row["low"], row["high"]] == pytest.approx(100 * np.array(limits), abs=0.03)


def test_an_answer_that_nobody_chose_still_has_an_interval():
    study = simulate(100, 8)
    row = overall(labelled(replace(study, codes=study.codes % 4), {"one": {("Q1", "E")}}))
    assert (row["percent"], row["low"]) == (0, pytest.approx(0))
    assert 3 < row["high"] < 5


def test_copies_do_not_narrow_an_interval_and_classes_widen_it():
    study = with_label(600)
    twice = replace(study.select(np.tile(np.arange(600), 2)), students=np.arange(1200))
    assert width(overall(twice)) > 0.9 * width(overall(study))
    study = with_label(2000, classes=10)
    known, unknown = overall(study), overall(replace(study, classes=None))
    assert (known["unit"], unknown["unit"]) == ("class", "student")
    assert width(known) > 1.5 * width(unknown)


def test_a_change_is_on_the_same_students_where_they_can_be_matched():
    both = labelled(simulate(1000, 8, waves=2, dropout=0.4), {"one": {("Q1", "B"), ("Q2", "B")}})
    unchanged = replace(both, codes=both.codes[both.students])
    change = tables(unchanged)[1].iloc[0]
    assert (change["change"], change["matched"]) == (0, 600)
    unmatched = tables(replace(unchanged, students=np.arange(len(both))))[1].iloc[0]
    assert unmatched["matched"] == 0
    assert unmatched["high"] < 0  # the weakest left


def test_a_blank_is_no_offer():
    study = with_label(300, left_blank=0.5)
    items = [bool(item.misconceptions) for item in study.items]
    assert overall(study)["offered"] == (study.codes[:, items] >= 0).sum()


def test_no_figure_is_for_one_class_or_for_those_who_answered():
    study = simulate(120, 8, classes=4, groups=2)
    codes = study.codes.copy()
    codes[0, 0], codes[5:, 2] = MISSING, MISSING
    labels = {"skipped": {("Q1", "B")}, "answered": {("Q2", "B")}, "by five": {("Q3", "B")}}
    table = tables(labelled(replace(study, codes=codes), labels))[0]
    assert {*table["by"]} == {"all", "group", "ability"}
    assert {*table["label"]} == {"skipped", "answered"}
    assert (table.groupby(["by", "level"])[["students", "score"]].nunique() == 1).all(axis=None)
