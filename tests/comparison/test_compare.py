import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import Calibration, InputError, compare, load_study, random_curves, rank, score
from analysis.cli import main
from analysis.comparison.intervals import Slopes, critical_value
from analysis.comparison.pooling import pool_item
from benchmarks import comparison as trials
from benchmarks.comparison import calibrated, sample
from tests.shared_data import ROOT

CURVES = random_curves(np.random.default_rng(0), 15)


@pytest.fixture(scope="module")
def sites():
    designs = {"weak": (-0.5, 1.0), "strong": (0.5, 1.5), "middling": (0.0, 1.0)}
    return {
        name: calibrated(sample(3000, CURVES, seed, mean=mean, sd=sd))
        for seed, (name, (mean, sd)) in enumerate(designs.items())
    }


@pytest.mark.parametrize("options", [2, 3, 7])
def test_the_critical_value_is_tukeys(options):
    tukey = stats.studentized_range.ppf(0.95, options, np.inf) / np.sqrt(2)
    assert critical_value(options) == pytest.approx(tukey, abs=1e-3)


def test_the_link_recovers_each_samples_mean_and_spread(sites):
    found = compare(sites).sources.set_index("source")
    unit = found.at["weak", "sd"]
    np.testing.assert_allclose(
        (found["mean"] - found.at["weak", "mean"]) / unit, [0, 1, 0.5], atol=0.1
    )
    np.testing.assert_allclose(found["sd"] / unit, [1, 1.5, 1], rtol=0.07)


def test_unchanged_items_are_seldom_said_to_differ_and_reversals_are_found():
    rates = pd.DataFrame([trials.changes(4000, seed) for seed in range(3)]).mean()
    assert rates["unchanged items said to differ"] < 0.12
    assert rates["reversals called reversed"] > 0.85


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


@pytest.mark.parametrize("tau", [0.0, 0.3])
def test_pooled_intervals_cover_whether_or_not_sites_differ(tau):
    found = pd.DataFrame([trials.pooling(tau, seed) for seed in range(2)]).mean()
    assert found["items wholly covered"] > 0.85
    assert found["tau"] == pytest.approx(tau, abs=0.07)
    assert tau or found["pairs that agree on better"] > 0.88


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


def test_what_must_not_be_compared_is_refused(sites, small, tmp_path):
    with pytest.raises(InputError, match="same responses"):
        compare(small, small.select(np.arange(len(small))[::-1]), progress=False)
    with pytest.raises(InputError, match="is synthetic"):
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


def test_a_published_table_is_one_side_for_order_only():
    ranking = rank(
        load_study(ROOT / "data/fmce/study.yml", resampling={"replicates": 100}), progress=False
    )
    ours, table = (
        calibrated_lightly(ranking),
        pd.read_csv(ROOT / "data/fmce/published.csv", dtype={"item": str}),
    )
    found = compare(ours, table)
    assert found.calibration is None
    assert found.pairs["change"].isna().all()
    assert set(found.pairs["verdict"]) == {"same", "undecided"}
    last = table.groupby("item")["position"].transform("max")
    backwards = table.assign(
        position=(last + 1 - table["position"]).where(table["position"] > 0, 0)
    )
    assert set(compare(ours, backwards).pairs["verdict"]) == {"reversed", "undecided"}


def calibrated_lightly(ranking):
    return trials.calibrate(ranking, weight=1.0, modules=[])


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
    assert "keep their sign" in run("compare", *files, "--out", tmp_path / "all")
    pairs = pd.read_csv(tmp_path / "all/comparison.csv")
    assert set(pairs["second"]) == {"strong", "middling"}
    assert set(pairs["responses"]) == {"synthetic"}
    assert len(Calibration.load(tmp_path / "all/calibration.json").sources) == 3

    run("plan", files[0], "--students", 700, "--out", tmp_path / "plan")
    assert set(pd.read_csv(tmp_path / "plan/plan.csv")["students"]) == {700}
    assert "Synthetic data" in (tmp_path / "plan/plan.svg").read_text(encoding="utf-8")

    # The demo names another column as its group, with a reference that this one lacks.
    demo = ROOT / "data/demo/study.yml"
    run("compare", demo, "--by", "wave", "--replicates", 100, "--out", tmp_path / "by")
    assert set(pd.read_csv(tmp_path / "by/sources.csv")["source"]) == {"pre", "post"}
