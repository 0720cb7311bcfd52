"""Studies drawn at random: that the benchmark judges rightly, and a small, seeded part of it."""

import pandas as pd
import pytest

from analysis.quality.screening import doubtful_keys
from benchmarks.drawing import DESIGNS, THREATS, draw_plan, draw_study
from benchmarks.drawn import ANY, FACTS, KINDS, TRUE_UNDER, Drawn, false_rates, measure


def test_the_draws_cover_every_size_design_and_threat():
    plans = pd.DataFrame([draw_plan(seed) for seed in range(300)])
    sizes = plans[["students", "items", "options"]]
    assert (sizes.min() <= [22, 5, 2]).all()
    assert (sizes.max() >= [18_000, 180, 8]).all()
    assert set(plans["design"]) == set(DESIGNS)
    assert (plans[list(THREATS)].nunique() > 1).all()


def test_only_known_kinds_of_claim_are_excused():
    assert FACTS.union(*TRUE_UNDER.values()) <= set(KINDS)


def test_a_claim_is_false_unless_the_study_has_its_cause():
    drawn = Drawn(0, most_students=200)
    drawn.plan |= dict.fromkeys(THREATS, 0) | {"topics": 3}
    made = {
        "reasons": {("Q1", "shared_stem", "note"), ("Q2", "dependent", "look at")},
        "flags": {("Q1", "better"), ("Q2", "better"), ("test", "a new kind")},
    }
    assert drawn.counts(made)["false"] == {"dependent": 1, ANY: 1, "better": 1, "a new kind": 1}


@pytest.mark.slow
def test_few_small_studies_have_a_true_key_doubted():
    studies = (draw_study(seed, draw_plan(seed, most_students=150)) for seed in range(200))
    assert sum(len(doubtful_keys(study)) > 0 for study in studies) <= 14  # these seeds give 9


@pytest.mark.slow
def test_few_claims_are_false_in_drawn_studies():
    rates = false_rates(measure(list(range(24)), most_students=400))
    assert set(rates) == {ANY, *KINDS}
    assert rates[ANY].sum() <= 3  # these seeds give 2
    assert rates.drop(columns=[ANY, "better", "excess"]).to_numpy().sum() <= 12  # and 7
    assert rates["better"].mean() < 0.05
