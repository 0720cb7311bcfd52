"""The promise of docs/privacy.md, tested across the commands."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from typer.testing import CliRunner

import analysis
from analysis import InputError, simulate
from analysis.cli import app
from analysis.core.totals import total_scores
from analysis.study.data import MISSING
from analysis.study.settings import Privacy
from tests.shared_data import real_folder
from tests.subtracting_reader import (
    CASES,
    COMMANDS,
    Reader,
    arguments,
    findings,
    published_tables,
    write_case,
    write_study,
)


def run(command, path):
    result = CliRunner().invoke(app, arguments(command, path), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "floor"), [(0, 10), (3, 10), (4, 20), (5, 20)])
def test_subtraction_gives_away_nobody(seed, floor, tmp_path):
    leaks, unexplained, known = findings(write_study(seed, tmp_path, floor))
    assert len(list((tmp_path / "out").iterdir())) == len(COMMANDS) + 1
    for file in (tmp_path / "out").rglob("*.*"):
        assert b"PRIVATE-" not in file.read_bytes(), file
    assert known["total"] and known["Q1", "A"]
    assert not leaks and not unexplained


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_one_odd_student_or_class_is_neither_given_away_nor_left_out(case, tmp_path):
    path = write_case(case, tmp_path)
    leaks, unexplained, known = findings(path, ["fairness", "archive"])
    assert known["Q1", "A"] and not leaks and not unexplained
    results = analysis.Results(path)
    counts = results.counts.merge(results.order.options, on=["item", "option"])
    assert counts["count_x"].equals(counts["count_y"])
    assert not results.wave_sizes or results.transitions.waves == ("T1", "T2")


@pytest.mark.slow
def test_any_one_absence_from_a_real_retest_leaves_the_gain_as_pandas_gives_it():
    folder = real_folder("hci-retest")
    rows, key = pd.read_csv(folder / "responses.csv"), pd.read_csv(folder / "key.csv", index_col=0)
    right = 100 * (rows[key.index] == key["key"].to_numpy()).mean(axis=1)
    for absent in rows.index[rows["wave"] == "retest"]:
        kept = rows.drop(absent)
        scores = kept.assign(right=right).pivot(index="id", columns="wave", values="right").dropna()
        plain = stats.ttest_rel(scores["retest"], scores["test"]).confidence_interval()
        study = analysis.load_study(kept, folder / "key.csv", wave_order=["test", "retest"])
        changes = analysis.Results(study, cache=False).transitions
        gain, (after, before) = changes.gain, scores.mean()
        assert changes.matched == 44
        assert [gain.change, gain.low, gain.high] == pytest.approx([after - before, *plain])
        assert [gain.before, gain.after] == pytest.approx([before, after], abs=0.5)
        assert gain.normalised_gain == pytest.approx((after - before) / (100 - before), abs=0.0051)


def test_the_reader_breaks_a_table_that_merely_leaves_out_small_groups(tmp_path):
    reader = Reader(write_study(0, tmp_path))
    scores = pd.Series(reader.totals)
    table = scores.groupby(reader.roll["group"]).agg(students="size", score="mean").loc[["f", "m"]]
    table.loc[""] = len(scores), scores.mean()
    hidden = len(scores) - table["students"].iloc[:2].sum()
    assert list(reader.attack(reader.read({"naive": table.reset_index()})[0])) == [
        ("total", hidden, ["naive"])
    ]


def estimates(study, floor):
    """Everything that the floor must not move, as tables."""
    settings = study.settings.model_copy(update={"privacy": Privacy(min_group=floor)})
    study = replace(study, settings=settings)
    ranking = analysis.rank(study, cache=False, progress=False, jobs=1)
    calibration, groups = analysis.calibrate(ranking), analysis.fairness(study)
    changes = analysis.transitions(study, calibration)
    return {
        "totals": pd.DataFrame(total_scores(study)),
        "options": ranking.options,
        "pairs": ranking.pairs,
        "calibration": pd.DataFrame([calibration.text()]),
        "scores": analysis.score(study, calibration),
        "dif": groups.dif.filter(regex="^(?!lord_l|phi|share_|matched_|rounded)"),
        "distractor dif": groups.distractors.filter(regex="^(?!matched_|rounded)"),
        "removed": groups.removed,
        "verdicts": analysis.what_to_revise(study).items[["item", "verdict", "codes"]],
        "modules": analysis.modules(study).members,
        "class gains": analysis.compare_classes(study).gains,
        "symmetry": changes.symmetry[["item", "chi2", "p"]].assign(direction=changes.direction),
        "gain": changes.gain[["change", "low", "high", "effect_size"]].to_frame(),
        "movement": changes.movement.to_frame(),
    }


@pytest.mark.slow
def test_the_floor_changes_no_estimate_score_or_verdict():
    harder = {("Q1", 0): lambda truth: -1.5 * truth["group"]}
    threats = {"groups": 2, "waves": 2, "dropout": 0.05, "misconceptions": 1, "left_blank": 0.1}
    study = simulate(300, 15, classes=20, effects=harder, resampling={"replicates": 40}, **threats)
    study.codes[study.classes == "class 1", :5] = MISSING  # a class of 15 was not given these
    study.groups[study.students < 12] = np.nan
    usual = estimates(study, 10)
    assert usual["dif"]["flagged"].any()
    for floor in (3, 25):
        for name, table in estimates(study, floor).items():
            pd.testing.assert_frame_equal(table, usual[name], obj=name)


def write_rows(folder, rows, **settings):
    rows.to_csv(folder / "responses.csv", index=False)
    key = dict.fromkeys(rows.filter(regex=r"^Q\d"), "A")
    usual = {"responses": "responses.csv", "key": key, "resampling": {"replicates": 40}}
    (folder / "study.yml").write_text(yaml.safe_dump(usual | settings))
    return folder / "study.yml"


def sheets(students, seed=0):
    study = simulate(students, 10, seed)
    return pd.DataFrame(np.array(list("ABCDE"))[study.codes], columns=study.item_names)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_study_below_the_floor_gives_nothing_shareable(command, tmp_path):
    rows = sheets(120).assign(site=["north", "south"] * 60)
    path = write_rows(tmp_path, rows, privacy={"min_group": 121}, group={"column": "site"})
    with pytest.raises(InputError, match=r"min_group|needs two parts"):
        run(command, path)
    assert not list(tmp_path.rglob("out/*/*"))


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_an_item_that_few_answered_is_in_no_file(command, tmp_path):
    rows = sheets(240).assign(site=["north", "south"] * 120)
    rows["Q10"] = [*"AABBCC", *[""] * 234]
    run(command, write_rows(tmp_path, rows, group={"column": "site"}))
    tables = published_tables(tmp_path / "out")
    assert tables and not [name for name, table in tables.items() if "Q10" in table.to_csv()]


@pytest.mark.parametrize("command", ["fairness", "compare --by teacher"])
def test_classes_are_not_compared_as_groups_or_parts(command, tmp_path):
    rows = sheets(240).assign(teacher=["Ames", "Birch"] * 120)
    with pytest.raises(InputError, match="single class"):
        run(command, write_rows(tmp_path, rows, group={"column": "teacher"}))
