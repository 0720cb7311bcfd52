import numpy as np
import pytest

from analysis.core.inference import (
    adjust,
    clustered_error,
    margin,
    ratio_influence,
    wilson_interval,
)


def test_adjusting_leaves_out_what_was_not_tested():
    p = [0.01, np.nan, 0.04, 0.03]
    for method, by_hand in {
        "fdr_bh": [0.03, np.nan, 0.04, 0.04],
        "holm": [0.03, np.nan, 0.06, 0.06],
        "bonferroni": [0.03, np.nan, 0.12, 0.09],
    }.items():
        assert adjust(p, method) == pytest.approx(by_hand, nan_ok=True)
    assert np.isnan(adjust([np.nan], "bonferroni")).all() and not len(adjust([]))


def test_wilsons_limits_solve_the_score_equation_with_t():
    share, size, freedom = 0.3, 41.5, 4
    for limit in wilson_interval(share * size, size, freedom):
        assert abs(limit - share) == pytest.approx(
            2.7764 * (limit * (1 - limit) / size) ** 0.5, 1e-4
        )
    assert margin(1.0) == pytest.approx(1.959964)


def test_the_clustered_error_of_a_ratio_is_the_jackknifes():
    rng = np.random.default_rng(0)
    clusters, bottom = rng.choice([0, 1, 2, 5, 5, 5], 60), rng.integers(5, size=(2, 60))
    top = rng.binomial(bottom, 0.4)
    ratio, influence = ratio_influence(top, bottom)
    without = np.array(
        [top[:, clusters != c].sum(1) / bottom[:, clusters != c].sum(1) for c in (0, 1, 2, 5)]
    )
    error, freedom = clustered_error(influence, clusters, bottom)
    assert error == pytest.approx(np.sqrt(3 / 4 * ((without - ratio) ** 2).sum(axis=0)))
    assert ((freedom > 1) & (freedom < 3)).all()
    assert np.isnan(clustered_error(influence, np.zeros(60, int), bottom)[0]).all()
