import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import (
    Calibration,
    InputError,
    calibrate,
    compare,
    load_study,
    random_curves,
    score,
    simulate,
)
from analysis.cli import main
from analysis.comparison.compare import comparison_for_report
from analysis.comparison.gaps import Slopes
from analysis.comparison.pooling import pool_item
from analysis.comparison.sources import parts_of, with_parts
from analysis.core.hidden_wording import publishable
from analysis.ranking.resample import Running
from tests.comparison.calibrated import calibrated, ranked, sample
from tests.shared_data import ROOT

QUIET = {"jobs": 1, "cache": False, "progress": False}
FEW = {"resampling": {"replicates": 60}}
WORDS = np.array(["it rises", "it falls", "it stays", "it spins", "it melts"], object)
CURVES = random_curves(np.random.default_rng(0), 15)


@pytest.fixture(scope="module")
def sites():
    designs = {"weak": (-0.5, 1.0), "strong": (0.5, 1.5), "middling": (0.0, 1.0)}
    return {
        name: calibrated(sample(3000, CURVES, seed, mean=mean, sd=sd))
        for seed, (name, (mean, sd)) in enumerate(designs.items())
    }


@pytest.mark.slow
def test_the_link_recovers_each_samples_mean_and_spread(sites):
    found = compare(sites).sources.set_index("source")
    unit = found.at["weak", "sd"]
    np.testing.assert_allclose(
        (found["mean"] - found.at["weak", "mean"]) / unit, [0, 1, 0.5], atol=0.1
    )
    np.testing.assert_allclose(found["sd"] / unit, [1, 1.5, 1], rtol=0.12)


@pytest.mark.slow
def test_with_guessing_and_an_sd_between_the_means_only_real_changes_are_found():
    curves = random_curves(np.random.default_rng(1), 35)
    curves.slopes[:5, 1:3] = 0.4, -0.4
    swapped = replace(curves, slopes=curves.slopes.copy())
    swapped.slopes[:5, 1:3] *= -1
    found = compare(
        calibrated(sample(5000, curves, 1, mean=-0.5, guessing=0.2)),
        calibrated(sample(5000, swapped, 2, mean=0.5, guessing=0.2)),
    )
    verdicts = found.table()["verdict"]
    assert (verdicts[:5] == "reversed").all()
    assert verdicts[5:].isin(["differs", "reversed"]).sum() <= 4
    assert found.sources["sd"][1] / found.sources["sd"][0] == pytest.approx(1, abs=0.12)


@pytest.mark.slow
def test_same_needs_evidence():
    small, large = (
        compare(*(calibrated(sample(size, CURVES, seed)) for seed in (1, 2)), margin=0.4).pairs
        for size in (300, 8000)
    )
    assert not (small["verdict"] == "same").any()
    assert (large["verdict"] == "same").mean() > 0.6


def test_pooling_two_options_is_the_textbook_meta_analysis():
    from statsmodels.stats.meta_analysis import combine_effects

    gaps, variances = np.array([0.1, 0.9, 0.5, 1.4]), np.array([0.02, 0.05, 0.01, 0.08])
    ours = pool_item(
        [
            Slopes(["B", "C"], np.array([g, 0]), np.diag([v, 0]))
            for g, v in zip(gaps, variances, strict=True)
        ]
    )
    theirs = combine_effects(gaps, variances, method_re="pm")
    gap, variance = ours.slopes.gaps(["B", "C"])
    assert 2 * ours.tau**2 == pytest.approx(theirs.tau2, rel=2e-3)  # a gap has two slopes
    assert (gap[0], variance[0]) == pytest.approx(
        (theirs.mean_effect_re, theirs.var_eff_w_re), rel=2e-3
    )
    assert ours.i2 == pytest.approx(theirs.i2)


@pytest.mark.slow
@pytest.mark.parametrize("tau", [0.0, 0.3])
def test_pooled_intervals_cover_whether_or_not_sites_differ(tau):
    rng = np.random.default_rng(0)
    curves, sites = random_curves(rng, 30), []
    for seed, mean in enumerate(np.linspace(-0.4, 0.4, 5)):
        own = replace(curves, slopes=curves.slopes.copy())
        own.slopes[:, 1:] += rng.normal(0, tau, own.slopes[:, 1:].shape)
        sites.append(calibrated(sample(1000, own, seed, mean=mean, sd=0.96)))
    pooled = compare(*sites).pooled
    items = pooled["item"].str[1:].astype(int) - 1
    higher, lower = (pooled[side].map("ABCDE".index) for side in ("higher", "lower"))
    truth = curves.slopes[items, higher] - curves.slopes[items, lower]
    assert ((pooled["low"] <= truth) & (truth <= pooled["high"])).groupby(items).all().mean() > 0.8
    assert pooled["tau"].mean() == pytest.approx(tau, abs=0.08)


@pytest.mark.slow
def test_a_pooled_calibration_is_saved_lists_its_sources_and_scores_a_class(sites, tmp_path):
    real = {name: site.model_copy(update={"synthetic": False}) for name, site in sites.items()}
    compare(real).calibration.save(tmp_path / "pooled.json")
    pooled, new = Calibration.load(tmp_path / "pooled.json"), sample(200, CURVES, 9)
    assert [source.title for source in pooled.sources] == list(sites)
    assert score(new, pooled)["theta"].corr(score(new, real["middling"])["theta"]) > 0.99
    chances = pooled.curves().probabilities(0.0)
    np.testing.assert_allclose(chances, CURVES.probabilities(0.0), atol=0.04)
    with pytest.raises(InputError, match="same responses"):
        compare(pooled, real["weak"])


@pytest.mark.slow
def test_what_does_not_match_is_named(sites):
    first, second, third, *rest = sites["strong"].items
    renamed = [third.distractors[0].model_copy(update={"option": "Z"}), *third.distractors[1:]]
    items = [
        second.model_copy(update={"keys": ["Y"]}),
        third.model_copy(update={"distractors": renamed}),
    ]
    found = compare(
        {"one": sites["weak"], "two": sites["strong"].model_copy(update={"items": items + rest})}
    )
    assert set(found.mismatches.itertuples(index=False)) == {
        ("two", first.item, "", "no such item"),
        ("two", "Q2", "Y", "another key"),
        ("two", "Q3", "B", "not chosen"),
        ("one", "Q3", "Z", "not chosen"),
    }
    assert list(found.table()["verdict"][:2]) == ["not compared"] * 2


@pytest.mark.slow
def test_what_must_not_be_compared_is_refused(sites, small, tmp_path):
    with pytest.raises(InputError, match="load_study"):
        compare(sites["weak"], pd.DataFrame({"Q1": ["A"]}))
    with pytest.raises(InputError, match="one is synthetic"):
        compare(sites["weak"], sites["strong"].model_copy(update={"synthetic": False}))
    with pytest.raises(InputError, match="save it again"):
        compare(sites["weak"], next(ROOT.glob("tests/learning/**/calibration-1.json")))
    with pytest.raises(InputError, match="2 to 50"):
        compare(sites["weak"])
    with pytest.raises(InputError, match="two parts"):
        compare(replace(small, groups=pd.Categorical(np.arange(400) < 50)), by="group")
    (tmp_path / "other.json").write_text(json.dumps({"title": 3}))
    with pytest.raises(InputError, match="not a calibration"):
        compare(sites["weak"], tmp_path / "other.json")


@pytest.mark.slow
def test_a_published_table_is_one_side_for_order_only():
    ours = calibrated(load_study(ROOT / "data/fmce/study.yml", **FEW))
    table = pd.read_csv(ROOT / "data/fmce/published.csv", dtype={"item": str})
    found = compare(ours, table)
    assert found.calibration is None
    assert found.pairs["change"].isna().all()
    assert set(found.pairs["verdict"]) == {"same", "undecided"}
    last = table.groupby("item")["position"].transform("max")
    backwards = table.assign(
        position=(last + 1 - table["position"]).where(table["position"] > 0, 0)
    )
    assert set(compare(ours, backwards).pairs["verdict"]) == {"reversed", "undecided"}


@pytest.mark.slow
def test_an_item_with_no_ranked_wrong_answer_is_pooled_all_the_same():
    studies = [sample(300, CURVES, seed) for seed in (1, 2)]
    for study in studies:
        study.codes[:, 0] = [1, 1, 2] + [0] * 297
    found = compare(*map(calibrated, studies))
    assert "Q1" not in set(found.pooled["item"])
    assert found.calibration.items[0].counts.tolist() == [4, 2]


def answers(students, seed, **design):
    """A table of typed answers, with ids that every such table shares."""
    study = sample(students, CURVES, seed, **design)
    return pd.DataFrame(WORDS[study.codes], columns=study.item_names).assign(id=study.students)


def loaded(frame, **settings):
    key = {name: WORDS[0] for name in frame if name.startswith(("Q", "Why"))}
    return load_study(frame, key, **FEW, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("shared", [slice(1, 600), slice(0, 150), slice(540, 900)])
def test_shared_rows_are_refused_even_without_ids(shared):
    frame = answers(900, 1).drop(columns="id")
    with pytest.raises(InputError, match="same responses"):
        compare(loaded(frame[:600]), loaded(frame[shared][::-1]), **QUIET)


@pytest.mark.slow
def test_the_same_students_in_two_files_are_not_pooled_but_equal_ids_alone_are_harmless():
    twice = answers(300, 1, waves=2)
    found = compare(loaded(twice[:300]), loaded(twice[300:]), **QUIET)
    assert "share students" in found.notes[0]
    assert (found.calibration, len(found.pooled), found.replication) == (None, 0, (0, 0))
    by_score = [
        frame.iloc[np.argsort((frame == WORDS[0]).sum(axis=1))].assign(id=range(300))
        for frame in (answers(300, 1), answers(300, 2))
    ]
    assert compare(*map(loaded, by_score), **QUIET).calibration.students == 600


@pytest.mark.slow
def test_three_waves_are_compared_and_saved_as_the_same_students():
    found = compare(sample(150, CURVES, 1, waves=3), by="wave", **QUIET)
    assert len(found.sources) == 3
    assert (found.calibration.students, len(found.pooled), found.replication.pairs) == (150, 0, 0)


@pytest.mark.slow
def test_parts_give_away_nobody_who_is_in_none_of_them_and_no_class(tmp_path):
    frame = answers(401, 1).assign(site=["north", "south"] * 200 + ["moon"])
    frame.assign(room=frame["site"] + "room").to_csv(tmp_path / "answers.csv", index=False)
    key = dict.fromkeys(frame.filter(like="Q"), WORDS[0])
    study = load_study(tmp_path / "answers.csv", key, **FEW)
    found = compare(study, by="site", **QUIET)
    assert list(found.sources["respondents"]) == [200, 200]
    assert "2 can be compared" in found.notes[0]
    assert found.calibration.items == calibrated(study).items
    with pytest.raises(InputError, match="single class") as refusal:
        compare(load_study(tmp_path / "answers.csv", key, classroom="room"), by="room", **QUIET)
    assert "north" not in str(refusal.value)
    with pytest.raises(InputError, match="compare_by='site'"):
        compare(loaded(frame), by="site")


@pytest.mark.slow
def test_a_report_compares_its_parts_with_its_other_sources(sites, tmp_path):
    sites["weak"].save(tmp_path / "weak.json")
    study = sample(400, CURVES, 7, groups=2, compare=[tmp_path / "weak.json"])
    running = Running(1, False, False)
    whole, parts = (
        comparison_for_report(each, running).sources["source"].tolist()
        for each in (ranked(study), replace(study, parts=study.groups))
    )
    assert (whole, parts) == (["this study", "weak"], ["group 1", "group 2", "weak"])


@pytest.mark.slow
def test_hiding_the_wording_changes_no_result_and_a_hidden_calibration_still_scores():
    frames = [answers(500, seed).rename(columns={"Q2": "Why does it rise?"}) for seed in (1, 2, 3)]
    frames[1].iloc[:15, :10] = "a shrug"  # sorts first, and so shifts every option's position
    frames[1] = frames[1].iloc[:, ::-1]
    shown, hidden = (
        compare(*(loaded(frame, show_text=show) for frame in frames[:2]), **QUIET)
        for show in (True, False)
    )
    for table in ("pairs", "pooled"):
        figures = (getattr(found, table).select_dtypes("number") for found in (shown, hidden))
        pd.testing.assert_frame_equal(*figures)
    shared = hidden.calibration.text() + "".join(
        table.to_csv() for table in (hidden.table(), hidden.pairs, hidden.pooled, hidden.mismatches)
    )
    assert not any(word in shared for word in [*WORDS, "shrug", "Why"])

    saved, other_class = Calibration.model_validate_json(hidden.calibration.text()), frames[2][:20]
    expected = score(loaded(other_class), shown.calibration)["theta"]
    np.testing.assert_allclose(score(loaded(other_class), saved)["theta"], expected)
    large = frames[2].iloc[:, ::-1]
    restricted = loaded(large, show_text=False)
    np.testing.assert_allclose(
        score(publishable(restricted, saved.known(restricted)), saved)["theta"],
        score(loaded(large), shown.calibration)["theta"],
    )
    with pytest.raises(InputError, match="Give the key"):
        saved.key()
    own = calibrate(ranked(loaded(frames[1], show_text=False)), weight=1, modules=[])
    assert "it falls" not in own.text()


@pytest.mark.slow
def test_the_commands(sites, tmp_path, monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr("sys.argv", ["distractors", *map(str, words)])
        with pytest.raises(SystemExit) as stopped:
            main()
        assert not stopped.value.code, stopped.value.code
        return capsys.readouterr().out

    for name, site in sites.items():
        (tmp_path / name).mkdir()
        site.save(tmp_path / name / "calibration.json")
    files = [tmp_path / name / "calibration.json" for name in sites]
    assert "the same way round" in run("compare", *files, "--out", tmp_path / "all")
    pairs = pd.read_csv(tmp_path / "all/comparison.csv")
    assert set(pairs["second"]) == {"strong", "middling"}
    assert set(pairs["responses"]) == {"synthetic"}
    assert len(Calibration.load(tmp_path / "all/calibration.json").sources) == 3

    run("plan", files[0], "--students", 700, "--out", tmp_path / "plan")
    assert set(pd.read_csv(tmp_path / "plan/plan.csv")["students"]) == {700}
    assert "Synthetic data" in (tmp_path / "plan/plan.svg").read_text(encoding="utf-8")

    demo = ROOT / "data/demo/study.yml"
    run("compare", demo, "--by", "wave", "--replicates", 60, "--jobs", 1, "--out", tmp_path / "by")
    assert set(pd.read_csv(tmp_path / "by/sources.csv")["source"]) == {"pre", "post"}


@pytest.mark.parametrize(("asked", "taken"), [(200, 200), (1000, 500), (8000, 2000)])
def test_a_part_takes_a_share_of_the_refits(asked, taken):
    study = simulate(300, 6, groups=2, resampling={"replicates": asked})
    parts, _ = parts_of(with_parts(study, "group"))
    assert [part.settings.resampling.replicates for part in parts.values()] == [taken, taken]
