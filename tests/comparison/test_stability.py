from dataclasses import replace

import numpy as np
import pandas as pd

from analysis import fit, random_curves, rank, simulate
from analysis.comparison.stability import stability
from analysis.quality.dichotomous import fit_3pl
from analysis.ranking.resample import Running


def outcomes(study):
    three_pl = fit_3pl(fit(study, "2pl")).items
    table = stability(rank(study, progress=False), three_pl, Running(progress=False))
    return table.set_index(["check", "item"])["outcome"]


def test_a_reversal_and_a_much_smaller_gap_in_one_group_are_told_from_a_sound_item():
    curves = random_curves(np.random.default_rng(2), 12, (0.5, 0.5))
    curves.slopes[:3, 1:] = 0.8, -0.8
    most = simulate(3200, curves, 1, resampling={"replicates": 100})
    curves.slopes[:2, 1:] = (-0.8, 0.8), (0.05, -0.05)
    few = simulate(1000, curves, 2)
    groups = pd.Categorical(["most"] * 3200 + ["few"] * 1000)
    both = replace(simulate(4200, curves), codes=np.vstack([most.codes, few.codes]))
    found = outcomes(replace(both, groups=groups, settings=most.settings))
    assert list(found["group"][["Q1", "Q2", "Q3"]]) == ["reversed", "differs", "holds"]


def test_a_sound_order_survives_the_other_models():
    study = simulate(3000, 15, resampling={"replicates": 100})
    items = [
        replace(item, cluster="first" if n < 4 else None) for n, item in enumerate(study.items)
    ]
    found = outcomes(replace(study, items=tuple(items)))
    assert set(found["cluster"].index) <= {"Q1", "Q2", "Q3", "Q4"}
    assert (found == "holds").groupby("check").mean().to_dict().keys() == {
        "3pl",
        "cluster",
        "estimation",
    }
    assert (found == "holds").mean() > 0.9


def test_an_order_that_only_the_joint_fit_sees_does_not_survive_two_stages():
    curves = random_curves(np.random.default_rng(3), 15, slope_sd=0)
    settings = {"model": {"estimation": "joint"}, "resampling": {"replicates": 100}}
    found = outcomes(simulate(2000, curves, waves=2, **settings))["estimation"]
    assert len(found) > 8
    assert (found == "holds").mean() < 0.2
