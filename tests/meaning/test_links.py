from dataclasses import replace

import numpy as np
import pytest

from analysis import load_study, modules, random_curves, simulate
from benchmarks.misconceptions import answers_of, groups_found, links_of
from benchmarks.planting import of_student, weak_groups, with_misconceptions
from tests.shared_data import real_folder


@pytest.fixture(scope="module")
def weak():
    study, planted, _ = weak_groups(1)
    return study, planted, modules(study)


def linked_sets(result, kind):
    own = result.linked[result.linked["kind"] == kind].groupby("number")
    return [{*zip(one["item"], one["option"], strict=True)} for _, one in own]


def test_weak_groups_that_the_search_misses_are_linked(weak):
    _, planted, result = weak
    in_modules = [*map(answers_of, result.found)]
    assert groups_found(in_modules, planted) < 9 <= groups_found(links_of(result), planted)
    assert np.mean([any(link <= group for group in planted) for link in links_of(result)]) > 0.9
    assert result.links["correlation"].is_monotonic_decreasing
    assert result.links.eval("correlation >= 0.12 and p_adjusted < 0.05").all()


def test_a_topic_with_dominant_answers_is_linked_and_called_what_it_is(weak):
    _, planted, result = weak
    assert groups_found(linked_sets(result, "topic"), planted[::3]) >= 3
    assert groups_found([*map(answers_of, result.found)], planted[::3]) == 0
    assert result.linked["number"].min() == len(result.found) + 1


def test_a_correlation_is_that_of_plain_regressions_on_the_true_ability():
    study, _ = with_misconceptions(0, 3000, 40, choice=1, dominant=1)
    cubic = np.vander(study.truth["ability"], 4)

    def residual(name, option):
        index = study.item_names.index(name)
        chosen = study.codes[:, index] == study.items[index].options.index(option)
        return chosen - cubic @ np.linalg.lstsq(cubic, chosen)[0]

    result = modules(study)
    plain = [np.corrcoef([residual(*one) for one in link])[0, 1] for link in links_of(result)]
    assert len(plain) > 3
    # An estimate of ability takes in a little of a misconception, so ours run slightly lower.
    assert result.links["correlation"].tolist() == pytest.approx(plain, abs=0.05)


@pytest.mark.parametrize(("share", "explained"), [(0.25, False), (0.9, True)])
def test_two_dependent_items_are_linked_only_if_their_answers_carry_the_dependence(
    share, explained
):
    rng = np.random.default_rng(0)
    curves = random_curves(rng, 20, (share, *[(1 - share) / 3] * 3), slope_sd=0, shuffled=True)
    testlet = of_student(2.5 * rng.normal(size=3000))
    result = modules(simulate(3000, curves, effects={("Q1", 0): testlet, ("Q7", 0): testlet}))
    assert result.found == []
    assert result.explains("Q7", "Q1") == explained
    assert not result.explains("Q1", "Q2")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("students", "items", "threats"),
    [
        (250, 30, {"mean": 1.5}),
        (780, 30, {"mean": -1, "letter_habits": 0.8}),
        (780, 30, {"copied": 0.3, "classes": 20, "random_rows": 0.1}),
        (3000, 80, {"design": "bank", "given": 0.15}),
        (3000, 80, {"design": "adaptive", "given": 0.15}),
    ],
)
def test_nothing_planted_gives_no_link(students, items, threats):
    study = with_misconceptions(5, students, items, threats)[0]
    assert modules(study).links.empty


def test_students_who_repeat_their_answers_count_once():
    once = weak_groups(1, 300)[0]
    twice = simulate(300, 30, waves=2)
    twice = replace(twice, items=once.items, codes=np.tile(once.codes, (2, 1)))
    assert len(modules(twice).links) <= len(modules(once).links) + 2


def test_links_are_found_in_booklets():
    threats = {"design": "booklets", "given": 0.6}
    study, (planted,) = with_misconceptions(0, 3000, threats=threats, dominant=1)
    assert set().union(*links_of(modules(study))) == planted


def test_the_network_has_a_dot_for_each_answer_and_a_line_for_each_link(weak):
    result = weak[2]
    (axes,) = result.plot().axes
    assert len(axes.lines) == len(result.answers.drop_duplicates(["item", "option"]))
    assert len(axes.patches) == len(result.links)


@pytest.mark.slow
def test_the_homeostasis_inventory_links_its_three_dominant_answers():
    folder = real_folder("hci")
    result = modules(load_study(folder / "responses.csv", folder / "key.csv"))
    assert linked_sets(result, "topic") == [{("A4", "C"), ("A9", "A"), ("A20", "C")}]
