import json

import numpy as np
import pandas as pd
import pytest

from analysis import (
    Calibration,
    InputError,
    calibrate,
    credit_table,
    held_out_comparison,
    load_study,
    rank,
    score,
)
from analysis.learning.calibration import calibration_of, match
from analysis.learning.scores import credit_agreement
from analysis.models import fit
from analysis.models.information import error_roots
from analysis.models.simulate import random_curves, simulate
from analysis.quality.precision import key_covariances
from benchmarks import checks
from tests.shared_data import ROOT

STORED = ROOT / "tests/learning/calibration-1.json"  # version 1, which every release must open


def class_of(rows, items=("Q1", "Q2", "Q3"), key="A"):
    frame = pd.DataFrame([list(row) for row in rows], columns=list(items))
    return load_study(frame, dict.fromkeys(items, "A") | {items[-1]: key}, keep_constant_items=True)


def test_a_stored_calibration_opens_whole():
    assert json.loads(Calibration.load(STORED).text()) == json.loads(STORED.read_text())


def test_better_wrong_answers_raise_the_score_and_dropped_rows_stay():
    scores = score(class_of(["AAA", "ABB", "   ", "ADD"]), Calibration.load(STORED))
    assert scores["row"].tolist() == [1, 2, 3, 4]
    assert scores["theta"][0] > scores["theta"][1] > scores["theta"][3]
    assert scores["theta_2pl"][1] == pytest.approx(scores["theta_2pl"][3])
    assert scores.loc[2, ["number_correct", "theta", "se"]].isna().all()


def test_what_does_not_match_is_named():
    stored = Calibration.load(STORED)
    wider = stored.model_copy(
        update={
            "items": [
                *stored.items,
                *(stored.items[0].model_copy(update={"item": name}) for name in ("Q4", "Q5")),
            ]
        }
    )
    matched = match(class_of(["AEAAB", "BBCDA"], ("Q1", "Q2", "Q3", "Q9", "Q4"), key="B"), wider)
    assert matched.mismatches[["item", "option"]].to_numpy().tolist() == [
        ["Q5", ""],
        ["Q2", "E"],
        ["Q9", ""],
        ["Q4", "B"],
    ]
    assert matched.study.item_names == ["Q1", "Q2", "Q3"]
    with pytest.raises(InputError, match="Only 0 items match"):
        match(class_of(["AAB", "BBA"], ("x", "y", "z")), stored)


def test_a_saved_calibration_scores_as_its_fit_does(demo, demo_ranking, tmp_path):
    calibrate(demo_ranking).save(tmp_path / "saved.json")
    saved = Calibration.load(tmp_path / "saved.json")
    np.testing.assert_allclose(
        score(demo, saved)["theta"], demo_ranking.fit.abilities["theta"], atol=1e-9
    )
    assert "s0001" not in saved.text()
    with pytest.raises(InputError, match="synthetic"):
        score(demo.select(np.arange(30)), saved)


def test_a_class_is_too_small_to_be_saved(small):
    with pytest.raises(InputError, match="at least 100"):
        calibrate(rank(small.select(np.arange(30)), progress=False)).text()


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "not a calibration"), ('{"version": 3}', "Upgrade"), ("[]", "not a calibration")],
)
def test_a_bad_calibration_is_refused(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=message):
        Calibration.load(tmp_path / "bad.json")


def test_an_option_cannot_be_key_and_distractor(tmp_path):
    stored = json.loads(STORED.read_text())
    stored["items"][1]["distractors"][0]["option"] = "A"
    (tmp_path / "edited.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="Q2 lists the option A as a key and as a distractor"):
        Calibration.load(tmp_path / "edited.json")


def test_two_waves_do_not_make_65_students_enough(demo):
    few = demo.select(demo.students < 65)
    assert len(few) > 100
    with pytest.raises(InputError, match="100 students, and this study has 65"):
        calibration_of(fit(few)).text()


def test_a_keys_covariance_is_that_of_the_full_information(small):
    two_pl = fit(small, "2pl")
    for index in (0, 5):
        roots = error_roots(two_pl.problem, two_pl.solution, index)[:, :, index, 0]
        np.testing.assert_allclose(key_covariances(two_pl)[index], roots @ roots.T, atol=2e-5)


def test_credit_by_hand_and_never_above_the_key():
    stored = json.loads(STORED.read_text())
    stored["items"][1]["distractors"][0]["slope"] = 2.5
    table = credit_table(Calibration(**stored)).set_index(["item", "option"])
    assert table.loc["Q1", "credit"].tolist() == [1, 0.5, 0.25, 0]
    assert table.query("capped")["credit"].to_dict() == {("Q2", "B"): 1}


def test_summed_credit_follows_the_model_better_than_the_count(demo, demo_ranking):
    agreement = credit_agreement(match(demo, calibrate(demo_ranking)))
    assert agreement["credit"] > agreement["number_correct"] > 0.95


def test_the_weaker_half_is_measured_better():
    two_pl, nested = checks.rates(checks.scoring, 1000, 3)
    assert nested < 0.95 * two_pl


@pytest.mark.parametrize(("slope_sd", "helps"), [(0.8, True), (0.0, False)])
def test_the_held_out_comparison_can_say_no(slope_sd, helps):
    rng = np.random.default_rng(3)
    study, _ = simulate(random_curves(rng, 16, slope_sd=slope_sd), 700, rng)
    (verdict,) = held_out_comparison(study)["verdict"]
    assert (verdict == "gain") == helps


def test_a_name_typed_as_an_answer_stays_out_of_a_calibration(small):
    texts = np.array(["goes up", "goes down", "stays put", "spins round", "falls over"], object)
    frame = pd.DataFrame(texts[small.codes], columns=small.item_names)
    frame.iloc[0, 0] = "a private name"
    study = load_study(frame, dict.fromkeys(frame, "goes up"), resampling={"replicates": 20})
    saved = calibrate(rank(study, progress=False)).text()
    assert "spins round" in saved
    assert "private" not in saved
