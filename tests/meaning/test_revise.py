from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from analysis import InputError, Results, fit, load_study, model_fit, rank, simulate
from analysis.meaning.reasons import WITHHELD, WORDS, Reason
from analysis.meaning.revise import revision, what_to_revise
from analysis.quality import fairness
from analysis.report.book import Book
from benchmarks.drawing import draw_curves, mistyped
from benchmarks.planting import FAULTS, with_faults
from tests.shared_data import real_study


def revised(study):
    return what_to_revise(rank(study, jobs=1, cache=False, progress=False))


def with_floor(study, floor):
    privacy = study.settings.privacy.model_copy(update={"min_group": floor})
    return replace(study, settings=study.settings.model_copy(update={"privacy": privacy}))


@pytest.mark.slow
def test_each_planted_fault_is_found_and_minor_ones_give_no_verdict():
    result = revised(with_faults(0, 3000))
    assert set(FAULTS.items()) <= {(one.code, one.item) for one in result.found}
    items = result.items.set_index("item")
    assert items.index[0] == "Q1"
    assert items.loc["Q1", "reasons"].startswith("Could B be the right answer, and not A?")
    actions = items["action"][["Q1", "Q3", "Q2", "Q7", "Q8", "Q4"]].tolist()
    assert actions == [*["check the key"] * 2, *["consider dropping"] * 2, "rewrite later", "keep"]
    assert set(items.query("verdict == 'revise'").index) >= {"Q1", "Q2", "Q3", "Q7"}
    assert items.loc[["Q8", "Q9", "Q11"], "verdict"].tolist() == ["look at"] * 3
    assert (items["verdict"] == "keep").sum() == 22
    assert items.loc["Q4", "notes"].startswith("Hardly anybody chooses E.")
    assert result.unchecked == ()


def test_a_flat_key_is_a_fault_unless_everybody_guesses():
    study, rng = simulate(2000, 20), np.random.default_rng(0)
    study.codes[:, 0] = rng.integers(5, size=2000)
    study.codes[:, 1] = rng.choice(5, 2000, p=[0.6, 0.1, 0.1, 0.1, 0.1])
    result = revision(study)
    assert [one[:3] for one in result.found[:2]] == [
        ("Q2", "weak_key", "revise"),
        ("Q1", "too_hard", "note"),
    ]
    assert result.items.set_index("item").loc["Q1", "verdict"] == "keep"
    order = np.argsort((np.delete(study.codes, 1, axis=1) == 0).sum(axis=1))
    counted = [100 * (study.codes[fifth, 1] == 0).mean() for fifth in (order[-400:], order[:400])]
    assert result.found[0].percents == pytest.approx(counted, abs=2)  # ties stay together


def test_a_hard_item_that_favours_weak_students_is_not_excused():
    study = simulate(2000, 20)
    chance = np.where(study.truth["ability"] < 0, 0.3, 0.1)
    rng = np.random.default_rng(0)
    study.codes[:, 0] = np.where(rng.random(2000) < chance, 0, rng.integers(1, 5, 2000))
    assert revision(study).items.loc[0, ["item", "verdict"]].tolist() == ["Q1", "revise"]


def test_dependence_is_a_fault_unless_a_stem_or_a_misconception_explains_it():
    study = simulate(600, 12)
    study.codes[::2, 1] = study.codes[::2, 0]
    checks = model_fit(fit(study), fit(study, "2pl"))
    stem = [replace(item, cluster="passage") for item in study.items]
    explaining = SimpleNamespace(explains=lambda *items: 1)

    def remarks(study, modules=None):
        found = revision(study, checks=checks, modules=modules).of("Q1")
        return [one[1:3] for one in found if one.other == "Q2"]

    assert remarks(study) == [("dependent", "look at")]
    assert remarks(replace(study, items=tuple(stem))) == [("shared_stem", "note")]
    assert remarks(study, explaining) == []


def test_unfairness_is_told_like_for_like_and_of_the_group_that_differs():
    easier = {("Q1", 0): lambda truth: 1.2 * truth["group"]}
    study = simulate(4000, 30, groups=2, gap=1.0, effects=easier)
    (reason,) = revision(study, groups=fairness(study)).of("Q1")
    assert reason.words().cause.startswith("It is easier for “group 2” students than for “group 1”")
    answers = pd.DataFrame({"right": study.codes[:, 0] == 0, "total": study.number_correct})
    focal, others = (answers[study.groups == name] for name in ("group 2", "group 1"))
    alike = focal["total"].map(others.groupby("total")["right"].mean()).mean()
    assert reason.percents == pytest.approx([100 * focal["right"].mean(), 100 * alike], abs=2)
    assert others["right"].mean() > alike + 0.1


def test_a_test_that_measures_nothing_says_so_and_keeps_no_item():
    result = revision(simulate(400, 20, sd=0.05))
    assert result.measures_nothing
    assert repr(result).startswith("This test measured next to nothing")
    assert set(result.items["verdict"]) == set(result.items["action"]) == {"cannot tell"}


def test_an_item_that_nobody_got_right_comes_first_though_it_is_set_aside():
    study = simulate(30, 12, mean=1)
    answers = pd.DataFrame(np.array(list("ABCDE"))[study.codes], columns=study.item_names)
    key = dict.fromkeys(study.item_names, "A")
    first = what_to_revise(load_study(answers.assign(Q5="B"), key)).items.iloc[0]
    assert first[["item", "action"]].tolist() == ["Q5", "check the key"]
    assert first["reasons"].endswith("100% of the answers were B, and 0% were A.")


def test_blanks_at_the_very_end_are_not_the_last_items_fault():
    study = simulate(300, 12)
    study.codes[::4, [3, 11]] = -1
    assert [one[:3] for one in revision(study).found] == [
        ("Q4", "blanks", "look at"),
        ("Q12", "not_reached", "note"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("students", "design"),
    [(135, {"mean": 1.5}), (400, {"mean": 2.5}), (1000, {"design": "adaptive"})],
)
def test_sound_items_of_an_easy_or_adaptive_test_get_no_verdict(students, design):
    curves = draw_curves(0, {"items": 50, "options": 4})
    study = simulate(students, curves, resampling={"replicates": 60}, **design)
    assert set(revised(study).items["verdict"]) == {"keep"}


def test_the_floor_withholds_evidence_and_moves_no_verdict():
    study = with_faults(0, 650)
    low, high = (revision(one, groups=fairness(one)) for one in (study, with_floor(study, 200)))
    assert (low.items["verdict"] == "revise").sum() >= 3
    assert low.items[["item", "verdict"]].equals(high.items[["item", "verdict"]])
    withheld = revision(with_floor(study, 400))
    assert "%" in low.of("Q2")[0].words().evidence
    assert "%" not in withheld.of("Q2")[0].words().evidence
    assert Reason("Q1", "blanks", "look at", 0, (np.nan, 1)).words().evidence == WITHHELD
    assert "strongest" in low.found[0].words().evidence
    assert "strongest" not in withheld.found[0].words().evidence


def test_a_small_class_says_what_was_not_checked():
    result = what_to_revise(simulate(30, 20))
    assert {"weak_key", "beats_key", "key_misfit", "dependent"} <= set(result.unchecked)
    assert set(result.items["verdict"]) == {"keep"}
    assert result.reasons.empty


def test_a_table_is_refused_with_the_remedy():
    with pytest.raises(InputError, match="load_study"):
        what_to_revise(pd.DataFrame({"Q1": ["A"]}))


@pytest.mark.parametrize("code", WORDS)
def test_users_text_in_a_reason_stays_as_typed(code):
    words = Reason("Q1", code, "revise", 0.5, (1, 2, 3, 4), ("{x} kg",), "{0}", "{y}").words()
    assert ("“{x} kg”" in words.cause) == ("{options}" in WORDS[code].cause)
    assert all(part.endswith((".", "?")) for part in words)


@pytest.mark.parametrize(
    ("name", "faulty"),
    [("hci", ["A17"]), ("hci-retest", ["A17"]), ("sat12", ["Item.32", "Item.12"])],
)
def test_the_keys_of_real_tests(name, faulty):
    assert revision(real_study(name)).items.query("verdict != 'keep'")["item"].tolist() == faulty


def test_the_chapter_sorts_the_items_and_gives_shared_advice_once():
    study, rng = mistyped(simulate(90, 20, mean=0.5), 0, 2), np.random.default_rng(0)
    study.codes[:, 4:6][rng.random((90, 2)) < 0.5] = -1
    book = Book(Results(study, cache=False))
    page = book.page(book.chapters["revise"])
    _, key, rewrite = page.split("\n## ")
    assert key.startswith("Check the key")
    assert "Could A be the right answer" in key
    assert rewrite.startswith("Rewrite later")
    assert [rewrite.count(words) for words in ("left it blank", "What to try")] == [2, 1]
    advice = book.gathered("advice")  # the first page has opened with the doubted key already
    assert "Rewrite later" in advice
    assert "Check the key" not in advice


def test_the_most_skipped_of_many_items_is_not_blamed_for_chance():
    study = simulate(25, 60)
    study.codes[np.random.default_rng(0).random(study.codes.shape) < 0.04] = -1
    study.codes[:, 5] = np.repeat([-1, 0, 1], [6, 12, 7])
    assert revision(study).of("Q6") == []
    study.codes[:14, 5] = -1
    assert [one.code for one in revision(study).of("Q6")] == ["blanks"]
