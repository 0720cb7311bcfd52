from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analysis import InputError, fit
from analysis.cli import app
from analysis.learning.calibrate import calibration_of
from analysis.meaning.modules import modules
from analysis.meaning.prevalence import module_counts
from analysis.meaning.search import loadings, search
from benchmarks.meaning import HABITS
from benchmarks.planted import labelled, overlap, planted_study
from tests.shared_data import real_study


@pytest.fixture(scope="module")
def planted():
    return planted_study(1, students=2000, modules=4)


@pytest.fixture(scope="module")
def result(planted):
    return modules(planted[0])


def test_planted_modules_are_found_with_their_members(planted, result):
    assert overlap(result.found, planted[1]) >= 0.95
    assert result.members["loading"].between(0.25, 0.7).all()
    assert result.members["stability"].median() > 0.95
    assert result.members[["label", "cluster"]].isna().all(axis=None)


@pytest.mark.parametrize(
    "design",
    [{"together": 0.4}, {"one_letter": True}, {"with_ability": -0.5}, {"classes": 50, "waves": 2}],
)
def test_harder_modules_are_found(design):
    study, truth = planted_study(2, students=2000, modules=4, **design)
    assert overlap(search(study)[0], truth) >= 0.85


def test_few_students_give_less_stable_members(result):
    small = modules(planted_study(1, students=650, modules=4)[0]).members
    assert small["stability"].mean() < result.members["stability"].mean() - 0.05


@pytest.mark.parametrize("name", HABITS)
def test_a_habit_is_no_module(name):
    assert search(planted_study(3, students=1500, items=20, **HABITS[name])[0])[0] == []


def test_a_class_habit_would_pass_for_a_module_were_classes_unknown():
    study, _ = planted_study(3, students=1500, items=20, classes=2, habit=1.0)
    assert search(replace(study, classes=None))[0]


def test_loadings_solve_an_exact_one_factor_matrix():
    true, overlap = np.array([0.3, 0.4, 0.5, 0.6, -0.2]), 100 * (1 - np.eye(5))
    inside = np.array([1, 1, 1, 1, 0])
    assert loadings(np.outer(true, true) * overlap, overlap, inside) == pytest.approx(
        true, abs=0.005
    )


def test_labels_name_modules_and_are_judged(planted):
    study, truth = planted
    used = {item for module in truth for item, _ in module}
    free = [(item.name, item.distractors[0]) for item in study.items if item.name not in used]
    labels = {"real": truth[0], "mixed": truth[1] | {*free[:2]}, "false": {*free[2:8]}}
    within = {item for item, _ in truth[0]}
    items = [replace(item, cluster="stem" if item.name in within else None) for item in study.items]
    result = modules(labelled(replace(study, items=tuple(items)), labels | {"lone": {free[8]}}))
    judged = result.labels.set_index("label")
    assert judged["verdict"].to_dict() == {
        "real": "borne out",
        "mixed": "partly",
        "false": "not borne out",
        "lone": "not tested",
    }
    assert judged.loc["mixed", "strays"] == free[:2]
    marks = {(module.label, module.cluster) for module in result.found}
    assert marks == {("real", "stem"), ("mixed", None), (None, None)}


def test_a_class_of_thirty_borrows_a_calibrations_modules(planted, result):
    study = planted[0]
    saved = calibration_of(fit(study), weight=0).model_copy(update={"modules": result.found})
    room = study.select(np.arange(30))
    assert modules(room).source == "none"
    borrowed = modules(room, saved)
    assert borrowed.members.equals(result.members)
    by_hand = [
        sum(
            room.items[index].options[code] == one.option
            for one in result.found[0].members
            for index, code in enumerate(row)
            if room.items[index].name == one.item
        )
        for row in room.codes
    ]
    assert module_counts(room, saved.modules)["module_1"].tolist() == by_hand
    first = borrowed.prevalence.query("by == 'all'").iloc[0]
    assert (first["chosen"], first["offered"]) == (sum(by_hand), 30 * len(result.found[0].members))
    with pytest.raises(InputError, match="synthetic"):
        modules(
            replace(room, settings=room.settings.model_copy(update={"synthetic": False})), saved
        )


def test_a_true_false_test_has_no_modules(planted):
    study = planted[0].select(np.arange(300))
    items = tuple(replace(item, distractors=item.distractors[:1]) for item in study.items)
    assert modules(replace(study, items=items, codes=np.minimum(study.codes, 1))).found == []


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
    assert truth[0] in [
        set(zip(t["item"], t["option"], strict=True)) for _, t in table.groupby("module")
    ]
    assert "Module 4: " in run.output


@pytest.mark.parametrize("name", ["hci", "sphere-fci"])
def test_real_sets_without_modules(name):
    assert search(real_study(name))[0] == []
