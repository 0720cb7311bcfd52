"""Every output of a study has the same numbers, and they are those of a plain recount."""

import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analysis import Calibration, Results, credit_table, fit, load_study, rank, simulate
from analysis.cli import app
from analysis.report.book import Book
from analysis.study.settings import Model
from tests.shared_data import ROOT
from tests.test_privacy import sheets, write_rows


def run(*words):
    return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)


@pytest.mark.slow
def test_the_demos_first_page_is_what_pandas_counts(demo):
    page = " ".join(Book(Results(demo)).text("summary").split())
    rows = pd.read_csv(ROOT / "data/demo/synthetic-responses.csv")
    key = pd.read_csv(ROOT / "data/demo/key.csv", index_col="item")["key"]
    right, blank = rows[key.index] == key.to_numpy(), rows[key.index].isna()
    assert f"{rows['id'].nunique():,} simulated students to {len(key)} multiple" in page

    scores = rows.assign(score=100 * right.mean(axis=1))
    before, after = scores.pivot(index="id", columns="wave", values="score").dropna().mean()[::-1]
    assert f"averaged {before:.0f}% right at the pretest and {after:.0f}% at the post" in page

    text = pd.read_csv(ROOT / "data/demo/text.csv")
    outlasting = re.findall(r"“([^”]+)” \((\d+)% before, (\d+)% after\)", page)
    twice = rows[rows["id"].duplicated(keep=False)]
    assert outlasting
    for label, *shown in outlasting:
        answers = text[text["label"] == label]
        chosen = sum(twice[one.item] == one.option for one in answers.itertuples())
        offered = twice[answers["item"].unique()].notna().sum(axis=1)
        shares = chosen.groupby(twice["wave"]).sum() / offered.groupby(twice["wave"]).sum()
        assert shown == [f"{100 * shares[wave]:.0f}" for wave in ("pre", "post")]

    # Blanks at the very end are not marked wrong, so those few rows may lie in the next band.
    item, first = re.search(r"For example, in \W*Item (Q\d+)", page)[1], rows["wave"] == "pre"
    total = right[first].sum(axis=1)
    assert blank.iloc[:, -2:].all(axis=1).sum() < 5
    sizes = Results(demo).shares.query("by == 'ability' and wave == 'pre'")["students"].unique()
    ordered = total.sort_values(kind="stable")
    bands = rows.loc[ordered.index[: sizes[0]], item], rows.loc[ordered.index[-sizes[-1] :], item]
    lines = re.findall(r"\| (\w) “[^|]*\| \w+ \| (\d+)% \| \d+% \| (\d+)% \|", page)
    assert len(lines) == 3
    for option, *shown in lines:
        assert shown == [
            f"{100 * band.value_counts(normalize=True).get(option, 0):.0f}" for band in bands
        ]


@pytest.mark.slow
@pytest.mark.parametrize("show_text", [True, False])
def test_score_calibrate_and_the_report_give_the_same_credits(show_text, tmp_path):
    rows = sheets(600).replace({letter: f"secret {letter}" for letter in "ABCDE"})
    rows.loc[8:, "Q10"] = ""  # too few for anything shareable
    key = dict.fromkeys(rows, "secret A")
    path = write_rows(tmp_path, rows, key=key, show_text=show_text)
    for command in ("score", "calibrate"):
        run(command, path, "--out", tmp_path / command)
    written = pd.read_csv(tmp_path / "score/credit.csv")
    saved = credit_table(Calibration.load(tmp_path / "calibrate/calibration.json"))
    for table in saved, Results(path).scoring.credit:
        pd.testing.assert_frame_equal(written, table)
    assert (
        written["credit"].nunique() > 10
        and written["option"].str.contains("secret").any() == show_text
    )
    assert pd.read_csv(tmp_path / "score/scores.csv")["answered"].max() == 10


@pytest.mark.parametrize(
    "words",
    ["calibrate --calibration c.json", "rank --criterion grade", "fairness --replicates 50"],
)
def test_a_flag_that_a_command_does_not_use_is_refused(words, tmp_path):
    command, flag, value = words.split()
    done = run(command, ROOT / "data/demo/study.yml", flag, value, "--out", tmp_path / "out")
    assert done.exit_code == 2 and flag in done.output and not (tmp_path / "out").exists()


def test_without_the_mixture_all_rows_count_alike_in_two_stages():
    study = simulate(400, 20, random_rows=0.15, copied=0.2)
    plain = simulate(400, 20, random_rows=0.15, copied=0.2, model=Model(random_rows=False))
    alike, usual = fit(plain), fit(study)
    assert alike.estimation == "two-stage" and (alike.problem.weights == 1).all()
    np.testing.assert_allclose(alike.curves.slopes, fit(study, random=0).curves.slopes)
    assert np.abs(alike.curves.slopes - usual.curves.slopes).max() > 0.1


def test_copies_of_a_row_leave_the_slopes_as_they_were():
    rows = pd.DataFrame(np.array(list("ABCDE"))[simulate(500, 30).codes]).add_prefix("Q")
    weak = rows.eq("A").sum(axis=1).sub(10).abs().idxmin()
    key, copied = dict.fromkeys(rows, "A"), pd.concat([rows, rows.loc[[weak] * 8]])
    once, often = (fit(load_study(each, key)).curves.slopes for each in (rows, copied))
    np.testing.assert_allclose(often, once, atol=0.03)
    assert np.abs(fit(load_study(copied, key), random=0).curves.slopes - once).max() > 0.1


@pytest.mark.slow
def test_an_order_is_robust_only_if_two_other_fits_keep_its_gap():
    study = simulate(1500, 20, 3, random_rows=0.25, resampling={"replicates": 100})
    ranking = rank(study, progress=False)
    pairs, holds = ranking.pairs, ranking.pairs["verdict"] == "better"
    others = {"alike": fit(study, random=0), "joint": fit(study, estimation="joint")}
    for name, other in others.items():
        slope = other.table().set_index(["item", "option"])["slope"]
        higher, lower = (
            slope[[*zip(pairs["item"], pairs[side], strict=True)]] for side in ("higher", "lower")
        )
        gap = higher.to_numpy() - lower.to_numpy()
        assert pairs[f"difference_{name}"].to_numpy() == pytest.approx(gap, abs=1e-4)
        holds &= gap > 1.96 * pairs["se"]
    assert pairs["robust"].eq(holds).all()
    doubtful = pairs.query("verdict == 'better' and not robust")["item"]
    table = ranking.table()
    assert (
        set(table["item"][table["supported"].str.contains("not robust")]) == set(doubtful) != set()
    )
    assert "But only" in Book(Results(study)).text("summary")
    clean = rank(simulate(1500, 20, 3, resampling={"replicates": 100}), progress=False).pairs
    assert clean["robust"].sum() > 0.9 * clean["verdict"].eq("better").sum()
