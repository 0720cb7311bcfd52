"""Reliability, fairness and item fit in each design of test, against the known truth.

python -m benchmarks.designs [STUDIES [FIRST_SEED]]

Each synthetic study has 20 to 20,000 students in two groups up to an SD apart, and 5 to 200 items,
from hard to easy. It is run with sound items, and again with faults planted.
"""

import sys
from typing import Any, get_args

import numpy as np
import pandas as pd

from analysis import fit, simulate
from analysis.core.disclosure import answered_by_enough
from analysis.core.totals import NODES, AbilityScale, sat_whole
from analysis.models.simulation import Design
from analysis.quality.classical import score_reliability
from analysis.quality.dif import purified_dif
from analysis.quality.distractor_dif import distractor_dif
from analysis.quality.groups import group_pairs
from analysis.quality.item_fit import distractor_fit, s_x2
from analysis.study.data import ENOUGH_TO_ORDER, Study

MOST_ANSWERS = 150_000
DESIGNS = get_args(Design)


def draw(seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    students = round(np.exp(rng.uniform(np.log(20), np.log(20_000))))
    items = round(np.exp(rng.uniform(np.log(5), np.log(min(200, MOST_ANSWERS / students)))))
    return {
        "students": students,
        "items": items,
        "seed": seed,
        "design": DESIGNS[seed % len(DESIGNS)],
        "given": max(rng.uniform(0.15, 0.6), 4 / items),
        "mean": rng.choice([-1.5, 0, 2]),
        "groups": 2,
        "gap": rng.choice([0, 0.5, 1]),
    }


def reliability(study: Any) -> dict[str, float]:
    """The truth is the squared correlation of the estimated abilities with the true ones.

    A whole test gets Cronbach's alpha, which benchmarks.against_r checks.
    """
    if sat_whole(study.codes):
        return {}
    theta = AbilityScale.of(study.codes).posteriors(study.codes) @ NODES
    truth = np.corrcoef(theta, study.truth["ability"])[0, 1] ** 2
    value, low, high = score_reliability(study)
    return {"reliability less truth": value - truth, "interval holds it": low <= truth <= high}


def fairness(sound: Study, faulty: Study, unfair: set[str]) -> dict[str, float]:
    row: dict[str, float] = {}
    if not answered_by_enough(sound).any():
        return row
    for pair in group_pairs(sound):
        keys, removed = purified_dif(pair)
        wrong = distractor_dif(pair, ~np.isin(pair.study.item_names, removed["item"]))
        row |= {"false DIF": keys["flagged"].any(), "false distractor DIF": wrong["flagged"].any()}
    for pair in group_pairs(faulty):
        for name, purify in ("purified", True), ("plain", False):
            found = set(purified_dif(pair, purify)[0].query("flagged")["item"])
            row[f"{name}: unfair items found"] = len(found & unfair) / len(unfair)
            row[f"{name}: a fair item flagged"] = bool(found - unfair)
    return row


def measure(drawn: dict[str, Any]) -> dict[str, float]:
    """A fifth of the items, up to six, are a logit harder for one group. Or Q1's curve is bent."""
    unfair = [f"Q{number + 1}" for number in range(min(drawn["items"] // 5, 6))]
    harder = {(name, 0): lambda truth: -1.0 * truth["group"] for name in unfair}
    sound = simulate(**drawn)
    row = reliability(sound) | fairness(sound, simulate(**drawn, effects=harder), set(unfair))
    if drawn["students"] >= ENOUGH_TO_ORDER:
        bend = {("Q1", 0): lambda truth: (truth["ability"] - drawn["mean"]) ** 2 - 1}
        row["false key misfit"] = s_x2(fit(sound, "2pl"))["flagged"].any()
        row["false distractor misfit"] = distractor_fit(fit(sound))["flagged"].any()
        row["bent curve found"] = s_x2(fit(simulate(**drawn, effects=bend), "2pl"))["flagged"][0]
    return row


def main(studies: int = 200, first: int = 5000) -> None:
    drawn = [draw(seed) for seed in range(first, first + studies)]
    found, about = pd.DataFrame(map(measure, drawn), dtype=float), pd.DataFrame(drawn)
    sizes = pd.cut(about["students"], [0, 200, 2000, 20_000])
    parts = [found.groupby(by, observed=True).mean().T for by in (about["design"], sizes)]
    print(pd.concat([found.mean().rename("all"), *parts], axis=1).round(2).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
