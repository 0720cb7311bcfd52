from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from analysis import fit, load_study, simulate
from analysis.models.adjustments import Adjustments
from analysis.quality.dependence import q3
from analysis.quality.screening import (
    doubtful_keys,
    key_statistics,
    measures_nothing,
    poor_keys,
    weak_keys,
)
from analysis.results.cautions import MANY_COPIES
from benchmarks.drawing import mistyped
from benchmarks.keys import rates
from benchmarks.planting import with_faults
from tests.shared_data import real_study


def many_copies(study):
    return Adjustments(study).copied_rows >= max(2, MANY_COPIES * len(study))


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
    assert weak_keys(real_study("hci"), [])["item"].tolist() == ["A17"]


def test_the_chance_repeats_of_a_short_easy_test_are_not_flagged():
    independent = simulate(499, fit(real_study("spm-ls")).curves)
    assert len(np.unique(independent.codes, axis=0)) < 450
    assert not many_copies(independent)


def test_rows_entered_twice_are_flagged_but_not_a_students_own_second_sitting(demo):
    study = demo.by_wave()["pre"].select(np.r_[0:500, 0:80])
    assert not many_copies(study)
    assert many_copies(replace(study, students=np.arange(580)))


@pytest.mark.parametrize("seed", range(4))
def test_planted_keys_are_found_and_sound_ones_pass(seed):
    study = with_faults(seed, 650)
    assert doubtful_keys(study)[["item", "likelier"]].to_numpy().tolist() == [["Q1", "B"]]
    assert set(weak_keys(study, ["Q1"])["item"]) - {"Q5"} == {"Q2"}


@pytest.mark.slow
def test_the_hard_items_of_a_national_examination_are_no_faults():
    study = real_study("enem-maths")
    findings = poor_keys(key_statistics(study))["finding"].value_counts()
    assert findings["too_hard"] >= 14
    assert findings.get("weak_key", 0) + len(doubtful_keys(study)) <= 3


def test_q3_finds_an_item_that_copies_another(demo):
    codes = demo.codes.copy()
    codes[::2, 1] = codes[::2, 0]
    flagged = q3(fit(replace(demo, codes=codes), "2pl")).query("flagged")
    assert flagged[["first", "second"]].to_numpy().tolist() == [["Q1", "Q2"]]


def test_a_few_chance_errors_on_a_very_easy_item_do_not_condemn_it():
    for share_wrong, named in ((0.01, []), (0.3, ["Q1"])):
        study = simulate(2000, 12)
        study.codes[:, 0] = np.random.default_rng(0).random(2000) < share_wrong
        assert list(weak_keys(study, [])["item"]) == named


def test_a_key_that_nobody_chose_is_doubted_among_constant_items():
    study = simulate(30, 12, mean=1)
    letters = np.array(list("ABCDE"))[study.codes]
    answers = pd.DataFrame(letters, columns=study.item_names).assign(Q1="A", Q2="B", Q3="")
    key = dict.fromkeys(study.item_names, "A")
    doubted = doubtful_keys(load_study(answers, key, keep_constant_items=True))
    assert doubted[["item", "key", "likelier"]].to_numpy().tolist() == [["Q2", "A", "B"]]


def test_the_same_counts_are_doubted_only_if_the_strong_students_chose_the_rival():
    study = simulate(40, 20)
    by_ability = np.argsort(study.truth["ability"].to_numpy())
    for weakest_first, doubted in (([0, 1], ["Q1"]), ([1, 0], [])):
        study.codes[by_ability, 0] = np.repeat(weakest_first, 20)
        assert list(doubtful_keys(study)["item"]) == doubted


def test_an_unpopular_key_is_no_surprise_in_a_very_hard_test():
    for mean, doubted in ((1, True), (-2.5, False)):
        study = simulate(35, 30, mean=mean)
        study.codes[:, 0] = np.repeat(range(5), [2, 20, 5, 4, 4])
        assert ("Q1" in set(doubtful_keys(study)["item"])) == doubted


def test_an_answer_that_is_not_ranked_is_never_the_likelier_key():
    study = mistyped(simulate(200, 12), 0, 1)
    assert list(doubtful_keys(study)["likelier"]) == ["A"]
    items = (replace(study.items[0], unranked=("A",)), *study.items[1:])
    assert "A" not in set(doubtful_keys(replace(study, items=items))["likelier"])


@pytest.mark.parametrize("students", [2, 5, 35, 25_000])
def test_a_mistyped_key_is_doubted_at_any_size_that_can_show_it(students):
    doubted = doubtful_keys(mistyped(simulate(students, 12, mean=1), 3, 4))
    assert set(doubted["item"]) <= {"Q4"}
    assert len(doubted) or students < 35


@pytest.mark.slow
def test_most_mistyped_keys_of_a_real_class_are_doubted_and_few_true_ones():
    real_study("hci")  # skips without the data
    found = rates("hci", 100)
    assert found["mistyped doubted"] > 0.7
    assert found["true doubted"] < 0.03


def test_a_keys_slope_is_the_biserial_correlation_in_a_whole_test_and_alike_in_an_adaptive_one():
    whole = key_statistics(study := simulate(4000, 40))
    right = study.codes[:, 0] == 0
    rest = study.number_correct - right
    lead = (rest[right].mean() - rest[~right].mean()) / rest.std()
    height = norm.pdf(norm.ppf(right.mean()))
    assert whole["slope"][0] == pytest.approx(lead * right.var() / height)
    adaptive = key_statistics(simulate(4000, 40, design="adaptive"))
    assert adaptive["correlation"].median() < 0.85 * whole["correlation"].median()
    assert adaptive["slope"].median() > 0.9 * whole["slope"].median()


def test_a_flat_key_is_found_in_an_adaptive_test_and_the_sound_ones_pass():
    study = simulate(3000, 40, design="adaptive")
    given = study.codes[:, 0] >= 0
    study.codes[given, 0] = np.random.default_rng(0).choice([0, 0, 0, 0, 1, 2, 3, 4], given.sum())
    assert list(weak_keys(study, [])["item"]) == ["Q1"]


def test_one_student_who_misses_two_easy_items_does_not_make_them_dependent():
    study = simulate(200, 12)
    study.codes[:, :2] = 0
    study.codes[[0, 1], 0] = study.codes[[0, 2], 1] = 1
    pair = q3(fit(study, "2pl")).iloc[0]
    assert pair["q3"] > 0.4
    assert not pair["flagged"]


@pytest.mark.parametrize("design", ["whole", "booklets", "bank", "adaptive"])
def test_only_a_test_answered_at_chance_measures_nothing(design):
    assert not measures_nothing(simulate(400, 30, design=design))
    assert "next to nothing" in measures_nothing(simulate(400, 30, design=design, sd=0.05))
