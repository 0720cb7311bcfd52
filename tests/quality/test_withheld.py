from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from analysis.report.findings import Findings
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from analysis import fairness, fit, reliability, simulate, transitions
from analysis.core.disclosure import matched_sets, shown
from analysis.learning.calibrate import calibration_of
from analysis.ranking.resample import Running
from analysis.report.book import Book


def safe(count):
    return count == 0 or count >= 10


@pytest.mark.parametrize("lone", ["other", None])
def test_a_lone_student_is_not_the_whole_less_the_groups(lone):
    groups = pd.Categorical(["a"] * 100 + ["b"] * 100 + [lone])
    study = replace(simulate(201, 8), groups=groups)
    found, tests = reliability(study), fairness(study).dif
    sizes = found.alpha.set_index("group")["respondents"]
    assert sizes[""] - sizes["a"] - sizes["b"] == 10
    shares = found.items.pivot(index="item", columns="group", values="difficulty")
    np.testing.assert_allclose(tests[["share_reference", "share_focal"]], shares[["a", "b"]])
    everyone = fairness(study.select(np.arange(200))).dif
    np.testing.assert_allclose(tests["delta_mh"], everyone["delta_mh"])


def test_a_lone_unmatched_student_is_not_a_wave_less_the_transitions():
    study = simulate(150, 8, waves=2).select(np.arange(299))
    changes = transitions(study, calibration_of(fit(study), weight=0))
    followed = changes.symmetry["students"][0]
    assert (changes.matched, changes.withheld, followed) == (149, 9, 140)
    assert reliability(study).alpha["respondents"].tolist() == [followed, followed]


def test_a_small_class_report_does_not_give_away_its_one_unmatched_student():
    study = simulate(30, 8, waves=2).select(np.arange(59))
    found = Findings(study, Running(cache=False, progress=False))
    counted = found.wave_counts.query("item == 'Q1'").groupby("wave")["count"].sum()
    assert counted.tolist() == [found.transitions.counts["Q1"].to_numpy().sum()] * 2 == [29, 29]
    assert "omit 1 response set" in " ".join(Book(found).text("class").split())


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(st.sampled_from([0, 1, 4, 11, 15, 60, 120]), min_size=4, max_size=4),
    st.lists(st.sampled_from([0.02, 0.5, 0.97, 1.0]), min_size=2, max_size=3),
)
def test_every_remainder_is_nobody_or_ten(sizes, attendance):
    sizes[0] += 100
    study = simulate(sum(sizes), 3, waves=len(attendance))
    codes = np.repeat([0, 1, 2, -1], sizes)[study.students]
    present = np.random.default_rng(0).random(len(study)) < np.take(attendance, study.waves.codes)
    study = replace(study, groups=pd.Categorical.from_codes(codes, list("abc"))).select(present)
    assume(study.waves.value_counts().max() >= 10)
    part = shown(study)
    if len(set(study.students)) >= 100:
        assert safe(len(set(study.students[~np.isin(study.positions, part.positions)])))
    for wave in part.by_wave().values():
        assert all(map(safe, np.bincount(wave.groups.codes + 1)))
    first, _, unmatched = matched_sets(part)
    assert len(first) < 10 or all(map(safe, unmatched))
