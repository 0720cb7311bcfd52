"""Scores that give credit for the better wrong answers."""

import numpy as np
import pandas as pd

from analysis.learning.calibration import Calibration, Matched, calibration_of, match
from analysis.models import fit
from analysis.study.data import Study


def score(study: Study, calibration: Calibration | None = None) -> pd.DataFrame:
    """A row for every response set read, in the input's order; dropped ones have no scores.

    `theta` is the nested logit's ability (EAP) with its `se`, and `theta_2pl` the 2PL's. They use
    the calibration or, without one, a fit to the study itself. The table identifies students.
    """
    return score_matched(match(study, calibration or calibration_of(fit(study))))


def score_matched(matched: Matched) -> pd.DataFrame:
    study, calibration = matched.study, matched.calibration
    nested = calibration.curves().abilities(study.codes, calibration.nodes)
    two_pl = calibration.curves("2pl").abilities(study.codes, calibration.nodes)
    scores = pd.DataFrame(
        {"theta_2pl": two_pl["theta"], "theta": nested["theta"], "se": nested["se"]}
    )
    return study.roster.reset_index(drop=True).join(scores.set_axis(study.positions))


def credit_table(calibration: Calibration) -> pd.DataFrame:
    """The points for each option, whose sum follows the model's score.

    credit = (slope - the item's lowest ranked slope) / c, where the key's slope is its
    discrimination and c makes the average key worth 1. An unranked option is given the average
    wrong answer's slope, zero. No option gets more than the key: `capped` marks those that would.
    """
    rows = []
    for item in calibration.items:
        slopes = {wrong.option: wrong.slope if wrong.rank else 0.0 for wrong in item.distractors}
        floor = min(0.0, *slopes.values()) if slopes else 0.0
        full = max(item.key.slope - floor, 0.0)
        rows += [(item.item, key, 1, full, False) for key in item.keys]
        rows += [
            (item.item, label, 0, min(slope - floor, full), slope > item.key.slope)
            for label, slope in slopes.items()
        ]
    table = pd.DataFrame(rows, columns=["item", "option", "correct", "credit", "capped"])
    table["credit"] = (table["credit"] / table.groupby("item")["credit"].max().mean()).round(3)
    return table


def credit_agreement(matched: Matched) -> dict[str, float]:
    """How the summed credit, and the number correct, correlate with the nested logit's ability."""
    study, calibration = matched.study, matched.calibration
    credit = credit_table(calibration).set_index(["item", "option"])["credit"]
    summed = np.zeros(len(study))
    for item, codes in zip(study.items, study.codes.T, strict=True):
        points = [credit[item.name, label] for label in (item.keys[0], *item.distractors)]
        summed += np.array([*points, 0.0, 0.0])[codes]
    theta = calibration.curves().abilities(study.codes, calibration.nodes)["theta"]
    return {
        "credit": theta.corr(pd.Series(summed)),
        "number_correct": theta.corr(pd.Series(study.number_correct)),
    }
