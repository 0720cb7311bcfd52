from dataclasses import replace

import numpy as np

from analysis import rank
from analysis.models.simulate import draw_codes, random_curves
from analysis.ranking.anomaly import clusters, dummy_experiment, screen_replicates
from analysis.ranking.stability import stability_within, stability_without_cluster
from analysis.study.data import study_from_codes


def test_strays_are_not_clusters():
    values = np.array([*np.linspace(0, 1, 50), *np.linspace(9, 10, 6), 30])
    assert np.bincount(clusters(values, 4)).tolist() == [50, 7]


def test_the_screen_finds_a_jump_only_where_there_is_one(demo_ranking):
    assert screen_replicates(demo_ranking).apart == 0
    slopes = demo_ranking.replicates.slopes.copy()
    slopes[:6] += 2
    jumped = replace(demo_ranking, replicates=replace(demo_ranking.replicates, slopes=slopes))
    assert screen_replicates(jumped).apart == 6


def test_a_dummy_splits_the_fits_and_leaves_gaps_alone(demo_ranking):
    summary = dummy_experiment(demo_ranking.fit, 60).summary()
    assert len(summary) == 2
    assert summary["ability"].prod() < -4
    assert np.ptp(summary["level"]) > 2
    assert summary["gap_change"].max() < 0.1


def test_a_ranking_that_turns_round_in_one_part_is_caught(small):
    rng = np.random.default_rng(2)
    curves = random_curves(rng, 12)
    curves.slopes[0, 1:] = 1.2, 0, 0, -1.2
    theta, uniforms, minority = rng.normal(size=4000), rng.random((4000, 12)), np.arange(4000) < 800
    codes = draw_codes(curves, theta, uniforms)
    curves.slopes[0, 1:] *= -1
    codes[minority] = draw_codes(curves, theta, uniforms)[minority]
    study = study_from_codes(codes, curves.items, small.settings)
    table = stability_within(
        rank(study, progress=False),
        {"few": study.select(minority), "most": study.select(~minority)},
    )
    assert table.query("outcome == 'reversed'")[["part", "item"]].to_numpy().tolist() == [
        ["few", "Q1"]
    ]


def test_a_sound_ranking_survives_without_its_cluster(demo_ranking):
    table = stability_without_cluster(demo_ranking)
    assert set(table["part"]) == {"Part one", "Part two"}
    assert set(table["outcome"]) == {"holds"}
