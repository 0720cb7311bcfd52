import json
from dataclasses import replace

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
    random_curves,
    rank,
    score,
    simulate,
)
from analysis.learning import held_out
from analysis.learning.calibrate import calibration_of
from analysis.learning.prediction import correlate
from analysis.learning.scores import credit_agreement
from analysis.models import fit
from analysis.models.adjustments import Adjustments
from analysis.models.calibration import match
from analysis.models.scored_options import only_scored, scored_options
from analysis.study.settings import Model
from tests.shared_data import ROOT, real_study

STORED = ROOT / "tests/learning/calibration-1.json"  # version 1, which every release must open
RELEASED = [
    [0.9674771, 1.0098429, 0.7170253],
    [-0.3548651, 0.0911452, 0.6042109],
    [-1.034106, -0.8088952, 0.627636],
    [-0.3548651, -0.658989, 0.6336246],
    [-1.034106, -0.658989, 0.6336246],
]


def class_of(rows, items=("Q1", "Q2", "Q3"), key="A"):
    frame = pd.DataFrame([list(row) for row in rows], columns=list(items))
    return load_study(frame, dict.fromkeys(items, "A") | {items[-1]: key}, keep_constant_items=True)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_calibration_opens_whole(version):
    path = STORED.with_stem(f"calibration-{version}")
    assert json.loads(Calibration.load(path).text()) == json.loads(path.read_text())


def test_a_calibration_of_format_2_scores_as_it_did_in_version_0_2():
    study = class_of(["AAAA", "ABBC", "BCDE", "DDAA"], ["Q1", "Q2", "Q3", "Q4"])
    scores = score(study, STORED.with_stem("calibration-2"))
    np.testing.assert_allclose(
        scores["theta"], [1.150761, -0.640005, -0.699874, -0.11064], atol=1e-5
    )


def test_scores_keep_the_users_own_index():
    frame = pd.DataFrame(map(list, ["AAA", "   ", "ADD"]), ["x", "y", "z"], ["Q1", "Q2", "Q3"])
    study = load_study(frame, dict.fromkeys(frame, "A"), keep_constant_items=True)
    joined = frame.join(score(study, STORED))
    assert joined["theta"].isna().tolist() == [False, True, False]
    assert joined.loc["z", "number_correct"] == 1


@pytest.mark.slow
def test_a_random_row_is_marked_and_still_scored_in_a_study_and_in_a_class():
    study = simulate(1500, 30, random_rows=0.1, mean=0.5)
    calibration, random = calibration_of(fit(study), weight=1), study.truth["random"]
    for size in (1500, 90):
        scores = score(study.select(np.arange(size)), calibration)[:size]
        assert scores["theta"].notna().all()
        assert scores["random"].groupby(random).mean().diff().iloc[1] > 0.6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: calibrate(pd.DataFrame()), "load_study"),
        (lambda: score(Calibration.load(STORED)), "needs a Study"),
        (lambda: score(simulate(20, 3), simulate(20, 3)), "calibrate"),
        (lambda: credit_table(simulate(20, 3)), "calibrate"),
        (lambda: held_out_comparison(pd.DataFrame()), "load_study"),
    ],
)
def test_the_wrong_kind_of_argument_is_told_what_is_needed(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_better_wrong_answers_raise_the_score_and_dropped_rows_stay():
    scores = score(class_of(["AAA", "ABB", "   ", "ADD"]), Calibration.load(STORED))
    assert scores["row"].tolist() == [1, 2, 3, 4]
    assert scores["theta"][0] > scores["theta"][1] > scores["theta"][3]
    assert scores["theta_2pl"][1] == pytest.approx(scores["theta_2pl"][3])
    assert scores.loc[2, ["theta", "se"]].isna().all() and scores["number_correct"][2] == 0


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


def test_a_stored_calibration_scores_as_it_always_did():
    """The figures are those of version 0.1.0."""
    scores = score(class_of(["AAA", "ABB", "BCD", "DDA", "CEB"]), Calibration.load(STORED))
    np.testing.assert_allclose(scores[["theta_2pl", "theta", "se"]], RELEASED, atol=1e-6)


@pytest.mark.slow
def test_a_saved_calibration_scores_as_the_study_does(demo, demo_ranking, tmp_path):
    calibrate(demo_ranking).save(tmp_path / "saved.json")
    saved, scores = Calibration.load(tmp_path / "saved.json"), score(demo)
    pd.testing.assert_frame_equal(score(demo, saved), scores)
    assert {"answered", "random", "module_1"} <= set(scores)
    np.testing.assert_allclose(saved.items[3].covariance, demo_ranking.covariances[3])
    assert [saved.items[3].key_count, *(w.count for w in saved.items[3].distractors)] == list(
        demo.counts()[3]
    )
    assert "s0001" not in saved.text()
    with pytest.raises(InputError, match="synthetic"):
        score(replace(demo, settings=demo.settings.model_copy(update={"synthetic": False})), saved)


def test_a_class_is_too_small_to_be_saved(small):
    with pytest.raises(InputError, match="at least 100"):
        calibrate(rank(small.select(np.arange(30)), progress=False)).text()


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "not a calibration"), ('{"version": 99}', "Upgrade"), ("[]", "not a calibration")],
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


def test_credit_by_hand_and_never_above_the_key():
    stored = json.loads(STORED.read_text())
    stored["items"][1]["distractors"][0]["slope"] = 2.5
    table = credit_table(Calibration(**stored)).set_index(["item", "option"])
    assert table.loc["Q1", "credit"].tolist() == [1, 0.5, 0.25, 0]
    assert table.query("capped")["credit"].to_dict() == {("Q2", "B"): 1}


@pytest.mark.slow
def test_summed_credit_follows_the_model_better_than_the_count(demo, demo_ranking):
    agreement = credit_agreement(match(demo, calibrate(demo_ranking, modules=())))
    assert agreement["credit"] > agreement["number_correct"] > 0.95


def test_reversals_of_the_number_correct_by_hand():
    """B earns half a point, so BBB (0 right, 1.5) passes ADD (1 right, 1) but not AAD or AAA."""
    agreement = credit_agreement(match(class_of(["BBB", "ADD", "AAD", "AAA", "AAD"]), STORED))
    assert agreement["reversed"] == pytest.approx(1 / 9)


def test_a_student_whose_items_can_earn_nothing_is_no_reversal():
    saved = Calibration.load(STORED).model_dump() | {"weight": 0}
    saved["items"][0]["two_pl"]["slope"] = -1
    study = class_of(["DDD", "DAD", "AAA", "BBB"])
    study.codes[0, 1:] = -1
    study = replace(study, absent=study.codes == -1)
    assert credit_agreement(match(study, Calibration(**saved)))["reversed"] == 0


def test_the_weaker_half_is_measured_better():
    study = simulate(1000, 30)
    ability = study.truth["ability"]
    scores = score(study, calibration_of(fit(study), weight=1))[["theta_2pl", "theta"]]
    two_pl, nested = np.sqrt((scores.sub(ability, axis=0)[ability < 0] ** 2).mean())
    assert nested < 0.95 * two_pl


@pytest.mark.slow
@pytest.mark.parametrize(("slope_sd", "helps"), [(0.8, True), (0.0, False)])
def test_the_held_out_comparison_can_say_no(slope_sd, helps):
    rng = np.random.default_rng(3)
    study = simulate(700, random_curves(rng, 16, slope_sd=slope_sd), 1)
    (row,) = held_out_comparison(study).to_dict("records")
    assert (row["verdict"] == "gain") == (row["weight"] > 0) == helps
    assert calibration_of(fit(study)).weight == row["weight"]
    scores = score(study)
    assert np.allclose(scores["theta"], scores["theta_2pl"]) != helps


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least"),
    [("hci", 0.01), ("sat12", 0.008), ("sphere-fci", -0.01), ("sphere-tce", -0.01)],
)
def test_real_scores_keep_their_gain_and_lose_nothing(name, least):
    assert held_out_comparison(real_study(name))["gain"].item() > least


@pytest.mark.slow
def test_a_score_is_not_judged_by_its_scale():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(1, 1, 400))
    targets = np.tanh(2 * scores[0]) + rng.normal(0, 0.2, (1, 400))
    fitted = np.polynomial.Polynomial.fit(scores[0, 0], targets[0], 3)(scores[0, 0])
    r, _ = correlate(scores, targets)
    assert r.item() == pytest.approx(np.corrcoef(fitted, targets[0])[0, 1])
    curves = random_curves(rng, 40)
    curves.slopes[:, 0] *= 2
    assert held_out_comparison(simulate(1500, curves))["gain_on_count"].item() > 0


def test_cross_validation_scores_as_the_curves_do(small):
    rows, units = Adjustments(small), np.arange(len(small))
    scores, _ = held_out._held_out(rows, units, np.random.default_rng(0))
    others = rows.select(~(held := units % held_out.FOLDS == 0))
    nested = fit(others.study, adjustments=others)
    curves = only_scored(nested.curves, scored_options(nested))
    codes = np.where(np.random.default_rng(0).permutation(8) < 4, small.codes[held], np.int8(-1))
    ours = scores[held_out.WEIGHTS.index(0.5), 0, held]
    np.testing.assert_allclose(ours, curves.abilities(codes, 61, 0.5)["theta"], atol=5e-3)


def test_too_few_independent_students_support_no_weight(small):
    (row,) = held_out_comparison(replace(small, students=small.students % 8)).to_dict("records")
    assert (row["verdict"], row["weight"]) == ("not tested", 0)


def test_a_students_answers_never_reach_the_fit_that_scores_them():
    study = simulate(300, 16, waves=2, copied=0.2)
    units, shuffled = Adjustments(study).units, replace(study, codes=study.codes.copy())
    held = np.flatnonzero(units % held_out.FOLDS == 0)
    shuffled.codes[held[1:]] = np.random.default_rng(0).permuted(study.codes[held[1:]], axis=0)
    joint = study.settings.model_copy(update={"model": Model(estimation="joint")})
    before, after = (
        held_out._held_out(
            Adjustments(replace(each, settings=joint)), units, np.random.default_rng(0)
        )[0]
        for each in (study, shuffled)
    )
    np.testing.assert_allclose(before[..., held[0]], after[..., held[0]], atol=1e-5)
    assert not np.allclose(before[..., held[0] + 1], after[..., held[0] + 1], atol=1e-5)


@pytest.mark.parametrize("strays", [2, 7, 15])
def test_stray_marks_move_no_score_credit_or_information(strays):
    study = simulate(2000, 10)
    wrong = np.flatnonzero(study.codes[:, 0] > 0)
    study.codes[wrong, 0] = 1
    clean = calibration_of(fit(study), weight=1)
    marked = replace(study, codes=study.codes.copy())
    marked.codes[wrong[np.argsort(study.number_correct[wrong])[:strays]], 0] = 2
    found = calibration_of(fit(marked), weight=1)
    assert found.items[0].distractors[1].slope < -0.5
    np.testing.assert_allclose(
        score(marked, found)["theta"], score(study, clean)["theta"], atol=0.01
    )
    np.testing.assert_allclose(found.information([-2, 0]), clean.information([-2, 0]), rtol=0.01)
    assert credit_table(found).query("item == 'Q1'")["credit"].tolist()[1:] == [0, 0]


def test_skipping_never_raises_a_score(small):
    calibration = calibration_of(fit(small), weight=1).model_copy(update={"synthetic": False})
    blank = np.random.default_rng(0).random(small.codes.shape) < 0.1
    blank[0, 2:] = True
    skipping = replace(small, codes=np.where(blank, np.int8(-1), small.codes))
    before, after = score(small, calibration), score(skipping, calibration)
    assert (after[["theta", "theta_2pl"]] <= before[["theta", "theta_2pl"]] + 1e-9).all(axis=None)
    assert after["answered"].tolist() == (~blank).sum(axis=1).tolist()


def test_a_shorter_form_costs_no_score(small):
    calibration = calibration_of(fit(small), weight=1).model_copy(update={"synthetic": False})
    short = replace(small, codes=small.codes.copy())
    short.codes[:200, 5:] = -1
    short = replace(short, absent=short.codes < 0)
    change = score(short, calibration)[["theta", "se"]] - score(small, calibration)[["theta", "se"]]
    assert abs(change["theta"][:200].mean()) < 0.05 < change["se"][:200].mean()


def test_a_name_typed_as_an_answer_stays_out_of_a_calibration(small):
    texts = np.array(["goes up", "goes down", "stays put", "spins round", "falls over"], object)
    frame = pd.DataFrame(texts[small.codes], columns=small.item_names)
    frame.iloc[0, 0] = "a private name"
    study = load_study(frame, dict.fromkeys(frame, "goes up"), resampling={"replicates": 20})
    saved = calibrate(rank(study, progress=False)).text()
    assert "spins round" in saved
    assert "private" not in saved
