import sys

import numpy as np
import pandas as pd
import pytest

from analysis.cli import main
from tests.shared_data import REAL_SETS, ROOT, real_folder

DEMO = ROOT / "data" / "demo"


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    """Run the command in a scratch folder, and return what it printed or its error."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["distractors", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code or capsys.readouterr().out

    return command


@pytest.mark.slow
def test_rank_writes_the_public_files(run):
    printed = run(
        "rank",
        DEMO / "study.yml",
        "--out",
        "out",
        "--replicates",
        60,
        "--seed",
        4,
        "--nodes",
        61,
        "--penalty",
        0,
        "--jobs",
        1,
        "--no-cache",
    )
    options, pairs = pd.read_csv("out/options.csv"), pd.read_csv("out/pairs.csv")
    summary = pd.read_json("out/fit.json", typ="series")
    assert "synthetic" in printed
    assert "better than" in printed
    assert "paper's rule" not in printed
    assert {
        "item",
        "option",
        "correct",
        "count",
        "percent",
        "slope",
        "intercept",
        "rank",
        "rank_low",
        "rank_high",
    } <= set(options)
    assert {
        "item",
        "higher",
        "lower",
        "difference",
        "low",
        "high",
        "g",
        "g_plain",
        "paper",
        "verdict",
    } <= set(pairs)
    assert set(pairs["paper"]) == {">", "≥", "="}
    assert options["rank"].between(options["rank_low"], options["rank_high"]).all()
    expected = {
        "items": 16,
        "parameters": 128,
        "converged": True,
        "replicates": 60,
        "failed_replicates": 0,
        "seed": 4,
        "nodes": 61,
        "penalty": 0,
    }
    assert {name: summary[name] for name in expected} == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL_SETS)
def test_real_data_gives_finite_results(run, name):
    folder = real_folder(name)
    run(
        "rank",
        folder / "responses.csv",
        "--key",
        folder / "key.csv",
        "--out",
        "out",
        "--replicates",
        100,
        *["--missing", 8] * (name == "sat12"),
    )
    assert np.isfinite(pd.read_csv("out/pairs.csv").select_dtypes("number")).all(axis=None)
    assert pd.read_json("out/fit.json", typ="series")[
        ["converged", "failed_replicates"]
    ].tolist() == [True, 0]


@pytest.mark.slow
def test_fairness_from_flags(run):
    printed = run(
        "fairness",
        DEMO / "synthetic-responses.csv",
        "--key",
        DEMO / "key.csv",
        "--out",
        "out",
        "--group",
        "section",
        "--reference",
        "evening",
    )
    table = pd.read_csv("out/dif.csv")
    assert len(table) == 16 * 2 * 2
    assert (table.query("item == 'Q4'")["delta_mh"] > 1).all()
    assert "Q4" in printed


@pytest.mark.slow
def test_a_class_is_scored_against_a_calibration_with_its_key(run):
    pd.read_csv(DEMO / "synthetic-responses.csv").head(30).to_csv("class.csv", index=False)
    run(
        "calibrate",
        DEMO / "synthetic-responses.csv",
        "--key",
        DEMO / "key.csv",
        "--out",
        "saved",
        "--replicates",
        50,
    )
    run("score", "class.csv", "--calibration", "saved/calibration.json", "--out", "class")
    run("score", DEMO / "study.yml", "--out", "all")
    columns = ["row", "id", "wave", "status", "number_correct", "theta_2pl", "theta", "se"]
    few, everyone = (
        pd.read_csv(f"{name}/scores.csv")[columns].drop(columns="wave") for name in ("class", "all")
    )
    pd.testing.assert_frame_equal(few, everyone.head(30))


def test_a_class_of_thirty_is_shown_no_chain_of_symbols(run):
    pd.read_csv(DEMO / "synthetic-responses.csv").head(30).to_csv("class.csv", index=False)
    printed = run(
        "rank", "class.csv", "--key", DEMO / "key.csv", "--out", "out", "--replicates", 200
    )
    assert "too few" in printed
    assert "paper's rule" not in printed


def test_bad_input_gives_one_message_and_keeps_earlier_output(run, tmp_path):
    run("rank", DEMO / "study.yml", "--out", "out", "--replicates", 20)
    before = (tmp_path / "out/options.csv").read_bytes()
    assert run("rank", "absent.csv", "--key", DEMO / "key.csv", "--out", "out").startswith(
        "Error: absent.csv"
    )
    assert "replicates" in run("rank", DEMO / "study.yml", "--out", "out", "--replicates", 0)
    assert (tmp_path / "out/options.csv").read_bytes() == before


def test_a_report_without_quarto_says_how_to_get_it(run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "quarto.org" in run("report", DEMO / "study.yml", "--out", "out")


def test_a_flag_that_needs_a_number_says_so(run):
    assert "`resampling.seed` cannot be 'x'" in run(
        "rank", DEMO / "study.yml", "--seed", "x", "--out", "out"
    )
