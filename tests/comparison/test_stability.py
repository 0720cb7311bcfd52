import numpy as np
import pandas as pd
import pytest

from analysis import random_curves
from analysis.comparison.stability import halves, replication
from tests.comparison.calibrated import ranked, sample


def test_a_pair_counts_once_however_many_sources_support_it():
    rows = [
        ("Q1", "B", "C", 0.5, "both"),
        ("Q1", "B", "C", 0.4, "both"),
        ("Q2", "B", "C", 0.3, "first"),
        ("Q2", "C", "B", -0.2, "second"),
        ("Q3", "B", "C", 0.1, "neither"),
    ]
    pairs = pd.DataFrame(rows, columns=["item", "higher", "lower", "second_gap", "supported_in"])
    assert replication(pairs) == (1, 2)


@pytest.mark.slow
def test_true_orders_replicate_in_the_other_half_and_chance_ones_do_not():
    real = halves(ranked(sample(2000, 15, 0)))
    assert real.kept >= 0.97 * real.pairs > 30
    tied = random_curves(np.random.default_rng(0), 60, slope_sd=0)
    chance = np.sum([halves(ranked(sample(2000, tied, seed, copied=0.3))) for seed in range(4)], 0)
    assert chance[0] < 0.75 * chance[1]
