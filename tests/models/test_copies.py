from dataclasses import replace

import numpy as np
import pytest

from analysis import simulate
from analysis.core.copies import copy_sets
from analysis.models.adjustments import Adjustments
from analysis.models.refit import Draws
from analysis.study.settings import Resampling


@pytest.mark.parametrize(
    ("students", "items", "design"),
    [(3000, 6, {}), (3000, 30, {}), (600, 120, {}), (3000, 30, {"misconceptions": 2, "mean": -1})],
)
def test_independent_students_are_not_taken_for_copies(students, items, design):
    assert copy_sets(simulate(students, items, **design)).max() + 1 >= 0.998 * students


def test_a_common_way_of_thinking_is_not_copying():
    study, rng = simulate(5000, 40), np.random.default_rng(1)
    codes = study.codes.copy()
    codes[:1000] = np.where(rng.random((1000, 40)) < 0.85, 1, codes[:1000])
    assert np.bincount(copy_sets(replace(study, codes=codes))).max() <= 3


def test_copies_with_slips_are_found_and_drawn_together():
    study = simulate(900, 30, mean=-0.5)
    codes = study.codes.copy()
    codes[600:] = codes[:300]
    codes[600:, 0] = (codes[600:, 0] + 1) % 5
    study = replace(study, codes=codes)
    sets, weights = copy_sets(study), Draws.of(Adjustments(study), Resampling()).weights(0)
    assert (sets[600:] == sets[:300]).mean() > 0.9
    assert (weights[600:] == weights[:300]).mean() > 0.9
    assert len(set(sets[:600])) == 600


def test_a_unit_holds_a_students_waves_and_their_copier():
    study = simulate(300, 30, waves=2, mean=-1)
    codes = study.codes.copy()
    codes[1] = codes[0]
    units = Adjustments(replace(study, codes=codes)).units
    assert list(np.flatnonzero(units == units[0])) == [0, 1, 300, 301]
