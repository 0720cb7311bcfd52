from dataclasses import replace

import numpy as np

from analysis.ranking.anomaly import clumps, dummy_experiment, screen_replicates


def test_strays_are_not_clumps():
    values = np.array([*np.linspace(0, 1, 50), *np.linspace(9, 10, 6), 30])
    assert np.bincount(clumps(values, 4)).tolist() == [50, 7]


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
