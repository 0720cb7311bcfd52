import numpy as np
import pytest

from analysis import simulate
from analysis.core.observed import observed_shares, option_shares
from analysis.study.data import MISSING


def test_shares_by_wave_and_group_are_those_counted_by_hand(demo):
    rows = option_shares(demo).query("item == 'Q4' and wave == 'pre' and level == 'evening'")
    answers = demo.codes[(demo.waves == "pre") & (demo.groups == "evening"), 3]
    counts = np.bincount(answers[answers >= 0])
    assert rows["count"].tolist() == counts.tolist()
    assert rows["share"].tolist() == pytest.approx(counts / counts.sum())
    assert rows["correct"].tolist() == [True, False, False, False, False]


def test_a_group_in_which_few_answered_an_item_has_no_row_for_it():
    study = simulate(200, 6, groups=2)
    study.codes[np.flatnonzero(study.groups == "group 2")[3:], 0] = MISSING
    rows = option_shares(study).query("level == 'group 2'")
    assert set(rows["item"]) == {"Q2", "Q3", "Q4", "Q5", "Q6"}


def test_every_item_has_the_same_bins_whoever_skipped_it():
    study = simulate(500, 6, left_blank=0.2)
    rows = observed_shares(study, study.truth["ability"].to_numpy())
    assert rows.groupby("bin")["level"].nunique().tolist() == [1] * 10
    assert rows.query("item == 'Q1'")["count"].sum() == (study.codes[:, 0] >= 0).sum()
