import pytest

from analysis import rank
from analysis.meaning.reasons import WORDS, Reason
from analysis.meaning.revise import what_to_revise
from benchmarks.planted import FAULTS, faulty_study
from tests.shared_data import real_study


def revised(study):
    return what_to_revise(rank(study, jobs=1, cache=False, progress=False))


def test_each_planted_fault_is_found_and_sound_items_are_kept():
    result = revised(faulty_study(0, 3000))
    assert set(FAULTS.items()) <= set(
        zip(result.reasons["code"], result.reasons["item"], strict=True)
    )
    items = result.items.set_index("item")
    assert items.index[0] == "Q1"
    assert items.loc["Q1", "reasons"].startswith(
        "Check the key: stronger students choose B, not A."
    )
    assert set(items.query("verdict == 'revise'").index) >= {"Q1", "Q2", "Q3", "Q7"}
    assert "harder for group “focal” than for “reference”" in items.loc["Q7", "reasons"]
    assert (items.loc[[f"Q{n}" for n in range(12, 31)], "verdict"] == "keep").sum() >= 17
    assert result.unchecked == ()


def test_a_small_class_says_what_was_not_checked():
    result = what_to_revise(faulty_study(0, 30, faults=False))
    assert {"beats_key", "key_misfit", "dependent"} <= set(result.unchecked)
    assert (result.items["verdict"] == "revise").sum() <= 1
    assert "unused_distractor" not in set(result.reasons["code"])


@pytest.mark.parametrize("code", WORDS)
def test_users_text_in_a_reason_stays_as_typed(code):
    words = Reason("Q1", code, "revise", 0.5, ("{x} kg",), "{0}", "{y}").words()
    assert ("“{x} kg”" in words) == ("{options}" in WORDS[code])


def test_the_known_weak_key_of_a_real_test():
    items = revised(real_study("hci", resampling={"replicates": 100})).items.set_index("item")
    assert items.loc["A17", "verdict"] == "revise"
