from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import simulate
from analysis.core.totals import ability_bands, rest_scores, total_scores
from analysis.quality import blank_table
from analysis.study.blanks import not_given
from analysis.study.data import MISSING

ITEMS = np.arange(24)


def designs(rng, students):
    draw = rng.random((students, 1))
    return {
        "booklets": (3 * draw).astype(int) == ITEMS // 8,
        "bank": rng.random((students, 24)).argsort(axis=1) < 10,
        "complete": np.zeros((students, 24), bool),
    }


@pytest.mark.parametrize("students", [100, 2000])
@pytest.mark.parametrize("design", ["booklets", "bank", "complete"])
def test_a_blank_is_not_given_only_where_nobody_sits_the_whole_test(design, students):
    rng = np.random.default_rng(0)
    blank = designs(rng, students)[design] | (rng.random((students, 24)) < 0.1)
    assert (not_given(blank, None) == blank & (design != "complete")).all()
    assert not not_given(blank, None, given=True).any()
    assert (not_given(blank, None, given=False) == blank).all()


@pytest.mark.parametrize("students", [30, 200, 5000])
@pytest.mark.parametrize("seed", range(5))
def test_running_out_of_time_and_skipping_hard_items_are_no_form(students, seed):
    rng = np.random.default_rng(seed)
    late = (rng.random((students, 1)) < 0.6) & (rng.integers(12, 22, (students, 1)) <= ITEMS)
    hard = rng.random((students, 24)) < np.where(ITEMS % 8 == 0, 0.5, 0.01)
    assert not not_given(late, None).any()
    assert not not_given(hard, None).any()


def test_one_item_withheld_from_a_wave_or_a_class():
    blank = np.zeros((40, 5), bool)
    blank[:20, 0] = blank[30:, 1] = True
    waves, classes = pd.Categorical(np.arange(40) // 20), pd.Categorical(np.arange(40) // 10)
    assert (not_given(blank, waves, classes) == blank).all()
    assert not_given(blank, waves).sum() == 20


def test_the_table_by_hand():
    study = replace(simulate(40, 6), groups=pd.Categorical(["a", "b"] * 20))
    study.codes[1::2, 5] = study.codes[0, 3:] = study.codes[2, [1, 5]] = MISSING
    table = blank_table(study).set_index(["group", "item"]).drop(columns=["wave", "rounded"])
    assert table.loc["", "Q6"].tolist() == [18, 1, 1, 20, 10.0]
    assert table.loc["a", "Q2"].tolist() == [19, 1, 0, 0, 5.0]


def test_totals_are_equated_across_an_easy_and_a_hard_form():
    study = simulate(3000, 24)
    assert (total_scores(study) == study.number_correct).all()
    easy = (study.codes == 0).mean(axis=0).argsort()
    codes = study.codes.copy()
    codes[:1000, easy[:8]] = codes[1000:2000, easy[-8:]] = MISSING
    partial = replace(study, codes=codes, absent=codes == MISSING)
    error = (total_scores(partial) - study.number_correct).reshape(3, -1).mean(axis=1)
    assert np.abs(error).max() < 0.15
    codes[:, 5] = np.where(
        codes[:, 5] < 0, MISSING, np.random.default_rng(0).integers(2, size=3000)
    )
    rest = pd.Series(list(rest_scores(partial))[5])
    assert abs(rest.corr(pd.Series(partial.scored()[:, 5]))) < 0.04


def test_bands_keep_equal_levels_together_and_none_is_small():
    levels = np.random.default_rng(0).poisson(3, 200)
    bands = ability_bands(levels, 25, 5)
    assert 3 <= bands.max() + 1 <= 5 and np.bincount(bands).min() >= 25
    assert pd.Series(bands).groupby(levels).nunique().max() == 1
