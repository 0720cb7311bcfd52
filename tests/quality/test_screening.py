from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import fit, load_study, simulate
from analysis.quality.dependence import q3
from analysis.quality.screening import doubtful_keys, many_copies, poor_keys, weak_keys
from benchmarks.drawing import mistyped
from benchmarks.keys import rates
from benchmarks.planting import with_faults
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
    independent = simulate(499, fit(real_study("spm-ls")).curves)
    assert len(np.unique(independent.codes, axis=0)) < 450
    assert not many_copies(independent)


def test_rows_entered_twice_are_flagged_but_not_a_students_own_second_sitting(demo):
    study = demo.by_wave()["pre"].select(np.r_[0:500, 0:80])
    assert not many_copies(study)
    assert many_copies(replace(study, students=np.arange(580)))


@pytest.mark.parametrize("seed", range(4))
def test_planted_keys_are_found_and_sound_ones_pass(seed):
    found = poor_keys(with_faults(seed, 650)).set_index("item").drop("Q5", errors="ignore")
    assert found["finding"].to_dict() == {"Q1": "doubtful_key", "Q2": "weak_key"}
    assert found.loc["Q1", "likelier"] == "B"


@pytest.mark.slow
def test_the_hard_items_of_a_national_examination_are_no_faults():
    findings = poor_keys(real_study("enem-maths"))["finding"].value_counts().to_dict()
    assert findings == {"too_hard": 14, "doubtful_key": 4, "weak_key": 2}


def test_q3_finds_an_item_that_copies_another(demo):
    codes = demo.codes.copy()
    codes[::2, 1] = codes[::2, 0]
    flagged = q3(fit(replace(demo, codes=codes), "2pl")).query("flagged")
    assert flagged[["first", "second"]].to_numpy().tolist() == [["Q1", "Q2"]]


def test_a_few_chance_errors_on_a_very_easy_item_do_not_condemn_it():
    for share_wrong, named in ((0.01, []), (0.3, ["Q1"])):
        study = simulate(2000, 12)
        study.codes[:, 0] = np.random.default_rng(0).random(2000) < share_wrong
        assert list(weak_keys(study)["item"]) == named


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
