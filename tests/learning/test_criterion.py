from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import InputError, criterion_validity, score, simulate
from analysis.cli import main
from analysis.learning.criterion import correlations
from tests.comparison.calibrated import calibrated, sample


@pytest.mark.slow
def test_a_true_measure_bears_out_score_and_orders_whichever_way_it_runs_and_noise_does_not():
    study, rng = sample(2000, 20, 0), np.random.default_rng(0)
    calibration, noise = calibrated(study), rng.normal(size=2000)
    grade = np.where(np.arange(2000) < 1900, study.truth["ability"] + noise / 2, np.nan)
    up, down, unrelated = (
        criterion_validity(replace(study, criterion=values), calibration)
        for values in (grade, -grade, noise)
    )
    theta = score(study, calibration)["theta"][:1900]
    cubic = np.polynomial.Polynomial.fit(theta, grade[:1900], 3)(theta)
    table = up.correlations.set_index("score")
    assert table.loc["theta", "correlation"] == pytest.approx(
        np.corrcoef(cubic, grade[:1900])[0, 1]
    )
    assert (table["lead_low"][["number_correct", "theta_2pl"]] > 0).all()
    assert down.borne_out == up.borne_out > 0.95 * up.orders
    assert 0.3 < unrelated.borne_out / unrelated.orders < 0.7
    assert (unrelated.correlations["lead_low"] <= 0).all()


@pytest.mark.slow
def test_the_interval_of_a_lead_covers_where_classes_differ():
    """Both scores are equally good, and each class has its own error in each."""
    study, rng, missed = simulate(600, 3, classes=20), np.random.default_rng(0), []
    for _ in range(200):
        ability, *errors = (
            rng.normal(size=(4, 600)) + rng.normal(size=(4, 20))[:, study.classes.codes]
        )
        scores = pd.DataFrame({"one": ability + errors[0], "other": ability + errors[1]})
        row = correlations(replace(study, criterion=ability + errors[2]), scores).iloc[0]
        missed.append(row["lead_low"] * row["lead_high"] > 0)
    assert 0.01 < np.mean(missed) < 0.09


def test_too_few_measured_students_get_no_figure_and_no_column_is_refused():
    study = simulate(200, 3)
    few = replace(study, criterion=np.where(np.arange(200) < 29, study.truth["ability"], np.nan))
    assert correlations(few, study.truth[["ability"]]).empty
    with pytest.raises(InputError, match="--criterion"):
        criterion_validity(study)


@pytest.mark.slow
def test_score_writes_the_correlations_and_no_ones_grade(tmp_path, monkeypatch):
    study = simulate(300, 8)
    frame = pd.DataFrame(np.array(list("ABCDE"))[study.codes], columns=study.item_names)
    frame.assign(grade=study.truth["ability"].round(5)).to_csv(tmp_path / "r.csv", index=False)
    pd.DataFrame({"item": study.item_names, "key": "A"}).to_csv(tmp_path / "key.csv", index=False)
    monkeypatch.chdir(tmp_path)
    words = "distractors score r.csv --key key.csv --criterion grade --out out"
    monkeypatch.setattr("sys.argv", words.split())
    with pytest.raises(SystemExit) as stopped:
        main()
    assert not stopped.value.code
    table = pd.read_csv("out/criterion.csv")
    assert table["score"].tolist() == ["number_correct", "theta_2pl", "theta"]
    assert (table["correlation"] > 0.7).all()
    grade = str(study.truth["ability"].round(5)[0])
    assert not any(grade in path.read_text() for path in (tmp_path / "out").iterdir())
