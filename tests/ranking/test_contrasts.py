from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import load_study, random_curves, rank, simulate
from analysis.ranking.contrasts import compare_options, paper_symbol, with_verdicts
from analysis.ranking.order import supported_wording
from analysis.ranking.rank import rank_ranges
from analysis.study.settings import PAPER_FRACTION, Thresholds


def test_the_papers_thresholds():
    assert [paper_symbol(g, Thresholds()) for g in (0.49, 0.5, 1.29, 1.3)] == ["=", "≥", "≥", ">"]


def test_verdicts():
    intervals = [(0.01, 0.2), (-0.25, 0.25), (0.0, 0.26), (-0.3, 0.1)]
    found = with_verdicts(pd.DataFrame(intervals, columns=["low", "high"]), 0.25)
    assert found["verdict"].tolist() == ["better", "equivalent", "undecided", "undecided"]
    assert found["slight"].tolist() == [1, 0, 0, 0]


def compared(labels, slopes, replicates, factor):
    columns = compare_options(np.array(list(labels)), slopes, replicates, factor, Thresholds())
    return with_verdicts(pd.DataFrame(columns), Thresholds().margin)


def test_g_and_intervals_by_hand():
    slopes, factor = np.array([1.0, 0.6, 0.55]), np.sqrt(PAPER_FRACTION / (1 - PAPER_FRACTION))
    replicates = np.random.default_rng(0).normal(slopes, 0.03, (200_000, 3))
    pairs = compared("BCD", slopes, replicates, factor)
    first = pairs.iloc[0]
    assert first["g_plain"] == pytest.approx(0.4 / 0.03, rel=0.01)
    assert first["g"] == pytest.approx(0.4 / np.hypot(0.03, 0.2), rel=0.001)
    # Tukey's studentised range for three means, 3.314, is the exact max-t here.
    assert first["high"] - 0.4 == pytest.approx(3.314 * 0.03 * factor, rel=0.01)
    assert supported_wording(pairs) == "B better than C, D; C equivalent to D"
    options = pd.DataFrame({"item": "Q", "option": list("ABCD"), "rank": range(4)})
    ranges = rank_ranges(options.assign(status=["key", *["ranked"] * 3]), pairs.assign(item="Q"))
    assert ranges.to_numpy().tolist() == [[0, 0], [1, 1], [2, 3], [2, 3]]


def test_a_better_inside_the_margin_is_slight():
    replicates = np.random.default_rng(0).normal([0.1, 0.0], 0.01, (1000, 2))
    pairs = compared("BC", np.array([0.1, 0.0]), replicates, 1.0)
    assert supported_wording(pairs) == "B slightly better than C"


def verdicts(shares, seed):
    """For each item of a synthetic test: whether it is tied, got a `better`, and was covered."""
    curves = random_curves(np.random.default_rng([650, len(shares), seed]), 40, shares)
    curves.slopes[::2, 1:] = 0.0
    study = simulate(650, curves, seed, resampling={"replicates": 200, "seed": seed})
    pairs = rank(study, jobs=1, cache=False, progress=False).pairs
    truth = pd.DataFrame(curves.slopes, study.item_names, list(study.items[0].options)).stack()
    higher, lower = (
        truth[zip(pairs["item"], pairs[side], strict=True)].to_numpy()
        for side in ("higher", "lower")
    )
    gap = higher - lower
    pairs = pairs.assign(
        tied=gap == 0,
        better=pairs["verdict"] == "better",
        covered=(pairs["low"] <= gap) & (gap <= pairs["high"]),
    )
    return pairs.groupby("item").agg({"tied": "all", "better": "any", "covered": "all"})


@pytest.mark.slow
@pytest.mark.parametrize("shares", [(0.4, 0.3, 0.2, 0.1), (0.7, 0.2, 0.06, 0.03, 0.009, 0.001)])
def test_false_claims_coverage_and_power_in_simulation(shares):
    found = pd.concat(verdicts(shares, seed) for seed in range(8)).groupby("tied").mean()
    assert found.loc[True, "better"] <= 0.07
    assert found.loc[False, "covered"] >= 0.92
    assert found.loc[False, "better"] > 0.55


def test_the_filtered_table_compares_new_neighbours(demo_ranking):
    order = replace(demo_ranking, thresholds=Thresholds(min_percent=10))
    kept = order.ranked(filtered=True).groupby("item").size()
    assert len(order.neighbours(filtered=True)) == (kept - 1).sum()
    assert not order.neighbours(filtered=True).index.isin(order.neighbours().index).all()


def test_awkward_options_are_listed_and_not_ranked(small):
    frame = pd.DataFrame(np.array(list("ABDEJ"))[small.codes], columns=small.item_names)
    frame.loc[0, "Q1"] = "F"
    study = load_study(
        frame,
        dict.fromkeys(frame, "A"),
        options=list("ABCDEFJ"),
        unranked=["J"],
        resampling={"replicates": 50},
    )
    ranking = rank(study, progress=False)
    status = ranking.options.query("item == 'Q1'").set_index("option")["status"].to_dict()
    assert status == {
        "A": "key",
        **dict.fromkeys("BDE", "ranked"),
        "F": "too rare",
        "J": "not ranked",
        "C": "not chosen",
    }
    assert set(ranking.pairs[["higher", "lower"]].stack()) == set("BDE")
