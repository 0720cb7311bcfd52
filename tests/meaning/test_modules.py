from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analysis import InputError, fit, load_study, modules, simulate
from analysis.cli import app
from analysis.learning.calibrate import calibration_of
from analysis.meaning.module_search import loadings
from analysis.meaning.prevalence import module_counts
from benchmarks.misconceptions import (
    answers_of,
    labelled,
    plain_method,
    shared_sheets,
    topics_with_dominant_answers,
)
from benchmarks.planting import overlap, with_misconceptions
from tests.shared_data import ROOT, real_folder


@pytest.fixture(scope="module")
def planted():
    return with_misconceptions(1, choice=3, dominant=1)


@pytest.fixture(scope="module")
def result(planted):
    return modules(planted[0])


def test_both_kinds_are_found_and_told_apart(planted, result):
    assert overlap(result.found, planted[1]) >= 0.9
    errors = [answers_of(module) for module in result.found if module.kind == "error"]
    assert errors == [planted[1][0]]
    assert result.members["stability"].median() > 0.95
    assert result.members[["label", "cluster"]].isna().all(axis=None)


def test_a_module_explains_its_own_items_alone(planted, result):
    (first, _), (second, _), _ = planted[1][0]
    assert result.explains(first, second)
    assert not result.explains(first, "Q1")


def test_dominant_misconceptions_are_found_in_800_students():
    study, truth = with_misconceptions(2, 800, dominant=4)
    assert overlap(modules(study).found, truth) >= 0.9


@pytest.mark.parametrize(
    "design", [{"together": 0.4}, {"one_letter": True}, {"threats": {"classes": 50, "waves": 2}}]
)
def test_harder_modules_are_found(design):
    study, truth = with_misconceptions(2, choice=4, **design)
    assert overlap(modules(study).found, truth) >= 0.85


def test_few_students_give_less_stable_members(planted, result):
    small = modules(planted[0].select(np.arange(600))).members
    assert small["stability"].mean() < result.members["stability"].mean() - 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    "threats", [{"random_rows": 0.1}, {"letter_habits": 0.6}, {"copied": 0.3, "classes": 200}]
)
def test_a_habit_is_no_module(threats):
    assert modules(with_misconceptions(3, 6000, 20, threats)[0]).found == []


@pytest.mark.slow
def test_stepping_to_the_next_letter_is_no_module():
    study = with_misconceptions(4, 4000, 20)[0]
    codes, rng = study.codes.copy(), np.random.default_rng(0)
    letters = np.array([["ABCDE".index(one) for one in item.options] for item in study.items])
    for index in range(1, 20):
        following = np.argsort(letters[index])[(letters[index - 1, codes[:, index - 1]] + 1) % 5]
        steps = (rng.random(len(codes)) < 0.25) & (codes[:, index] > 0) & (following > 0)
        codes[steps, index] = following[steps]
    stepping = replace(study, codes=codes)
    assert modules(stepping).found == []
    unlettered = [item.relabelled({o: item.name + o for o in "ABCDE"}) for item in study.items]
    assert modules(replace(stepping, items=tuple(unlettered))).found


def test_weakness_in_a_topic_is_no_misconception_though_one_answer_dominates():
    study = topics_with_dominant_answers(0, 3000)
    topic = {(item.name, item.distractors[0]) for item in study.items[::5]}
    result = modules(labelled(study, {"topic": topic}))
    assert result.found == []
    assert result.labels["verdict"][0] in ("undecided", "not borne out")


@pytest.mark.slow
@pytest.mark.parametrize(("changed", "most_fooled"), [(0, 0), (0.2, 1)])
def test_a_widely_shared_sheet_seldom_makes_a_module(changed, most_fooled):
    studies = [shared_sheets(seed, 1500, changed) for seed in range(4)]
    assert all(map(plain_method, studies))
    assert sum(bool(modules(study).found) for study in studies) <= most_fooled


def test_a_class_habit_would_pass_for_a_module_were_classes_unknown():
    study = simulate(1500, 20, 3, classes=2, class_habits=1.0)
    assert modules(study).found == []
    assert modules(replace(study, classes=None)).found


def test_loadings_solve_an_exact_one_factor_matrix():
    true, overlap = np.array([0.3, 0.4, 0.5, 0.6]), 100 * (1 - np.eye(4))
    found = loadings(np.outer(true, true) * overlap, overlap, np.arange(4))
    assert found == pytest.approx(true, abs=0.005)


def test_labels_name_modules_and_are_judged_by_both_kinds(planted):
    study, (error, real, mixed, other) = planted
    used = {item for item, _ in error | real | mixed | other}
    free = [(item.name, item.distractors[0]) for item in study.items if item.name not in used]
    labels = {"real": real, "mixed": mixed | {*free[:2]}, "false": {*free[2:8]}, "error": error}
    within = {item for item, _ in real}
    items = [replace(item, cluster="stem" if item.name in within else None) for item in study.items]
    result = modules(labelled(replace(study, items=tuple(items)), labels | {"lone": {min(real)}}))
    judged = result.labels.set_index("label")
    assert judged["verdict"].to_dict() == {
        "real": "borne out",
        "error": "borne out",
        "mixed": "partly",
        "false": "not borne out",
        "lone": "not tested",
    }
    assert judged["kind"].dropna().to_dict() == {
        "real": "choice",
        "mixed": "choice",
        "error": "error",
    }
    assert judged.loc["mixed", "strays"] == "; ".join(map(" ".join, free[:2]))
    marks = {(module.label, module.cluster) for module in result.found}
    assert marks == {("real", "stem"), ("mixed", None), ("error", None), (None, None)}
    twice = result.members.set_index(["item", "option"]).loc[min(real), "option_label"]
    assert {*twice.split("; ")} == {"real", "lone"}
    assert {*result.summary["label"].dropna()} == {"real", "mixed", "error", "lone"}


@pytest.mark.slow
def test_the_demos_summary_names_its_misconceptions_and_those_that_outlast_teaching():
    summary = modules(ROOT / "data/demo/study.yml").summary.set_index("name")
    assert summary["module"].notna().all()
    assert summary["outlasted"].to_dict() == {
        "Adds instead of scaling": True,
        "Multiplying always makes bigger": True,
        "Reads a letter as a digit": False,
        "Reads the parts as whole numbers": False,
    }


def test_a_module_with_no_label_is_named_by_its_answers(planted):
    study, truth = planted
    items = [replace(item, option_texts=((item.distractors[0], "7/12"),)) for item in study.items]
    summary = modules(replace(study, items=tuple(items))).summary.set_index("kind")
    assert {*summary.loc["error", "name"].split(", ")} == {f"{item} “7/12”" for item, _ in truth[0]}


def test_a_class_of_thirty_borrows_a_calibrations_modules(planted, result):
    study = planted[0]
    saved = calibration_of(fit(study), weight=0).model_copy(update={"modules": result.found})
    room = study.select(np.arange(30))
    assert modules(room).source == "none"
    borrowed = modules(room, saved)
    assert borrowed.members.equals(result.members)
    answers = answers_of(result.found[0])
    by_hand = [
        sum(
            (item.name, item.options[k]) in answers for item, k in zip(room.items, row, strict=True)
        )
        for row in room.codes
    ]
    assert module_counts(room, saved.modules)["module_1"].tolist() == by_hand
    first = borrowed.prevalence.query("by == 'all'").iloc[0]
    assert (first["chosen"], first["offered"]) == (sum(by_hand), 30 * len(answers))
    real = replace(room, settings=room.settings.model_copy(update={"synthetic": False}))
    with pytest.raises(InputError, match="synthetic"):
        modules(real, saved)


def test_a_calibration_of_another_test_is_refused(planted):
    with pytest.raises(InputError, match="calibration"):
        modules(simulate(30, 30), calibration_of(fit(planted[0]), weight=0))


def test_the_wrong_kind_of_argument_is_named(planted):
    with pytest.raises(InputError, match="needs a Study"):
        modules(pd.DataFrame())
    with pytest.raises(InputError, match="alibration"):
        modules(planted[0], pd.DataFrame())


def test_a_true_false_test_has_no_modules(planted):
    study = planted[0]
    items = tuple(replace(item, distractors=item.distractors[:1]) for item in study.items)
    assert modules(replace(study, items=items, codes=np.minimum(study.codes, 1))).found == []


@pytest.mark.parametrize("seed", range(8))
def test_any_small_odd_study_is_searched_without_error(seed):
    rng = np.random.default_rng(seed)
    design = {"classes": rng.choice([0, 3, 120]), "mean": rng.choice([-3, 0, 5]), "left_blank": 0.5}
    study = simulate(120, int(rng.choice([3, 8])), seed, waves=1 + seed % 2, **design)
    result = modules(labelled(study, {"label": {("Q1", "B"), ("Q2", "B"), ("Q3", "E")}}))
    assert result.found == []
    assert result.labels["verdict"][0] != "borne out"


@pytest.mark.slow
def test_the_command_writes_the_modules(planted, tmp_path):
    study, truth = planted
    answers = {
        item.name: np.array(item.options)[codes]
        for item, codes in zip(study.items, study.codes.T, strict=True)
    }
    pd.DataFrame(answers).to_csv(tmp_path / "answers.csv", index=False)
    key = pd.DataFrame({"item": study.item_names, "key": [item.keys[0] for item in study.items]})
    key.to_csv(tmp_path / "key.csv", index=False)
    paths = [tmp_path / "answers.csv", "--key", tmp_path / "key.csv", "--out", tmp_path / "out"]
    run = CliRunner().invoke(app, ["modules", *map(str, paths)], catch_exceptions=False)
    table = pd.read_csv(tmp_path / "out" / "modules.csv")
    assert list(table)[:5] == ["module", "item", "option", "loading", "stability"]
    errors = table.query("kind == 'error'")
    assert set(zip(errors["item"], errors["option"], strict=True)) == truth[0]
    assert "Misconception 4: " in run.output
    assert "The same students miss these questions" in run.output
    links = pd.read_csv(tmp_path / "out" / "links.csv")
    assert " ".join(links) == "item option other_item other_option correlation p_adjusted"
    assert truth[0] <= {*zip(links["item"], links["option"], strict=True)} | {
        *zip(links["other_item"], links["other_option"], strict=True)
    }


@pytest.mark.slow
def test_a_national_examination_has_no_module_of_letter_habits():
    folder = real_folder("enem-maths")
    study = load_study(folder / "responses.csv", folder / "key.csv")
    result = modules(study)
    assert result.links.empty
    for module in result.found:
        places = [study.item_names.index(member.item) for member in module.members]
        assert np.diff(places).max() > 2
        assert len({member.option for member in module.members}) > 1
