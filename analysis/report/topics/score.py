"""The partial-credit score."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd

from analysis import plots
from analysis.learning import Calibration, credit_table
from analysis.learning.scores import credit_agreement
from analysis.models.calibration import match
from analysis.ranking.order import quoted
from analysis.report.figure import Plot
from analysis.report.findings import Findings, Work, finding
from analysis.report.table import Table
from analysis.report.text import number


@dataclass(frozen=True, eq=False)
class Scoring:
    calibration: Calibration  # for this study's items
    borrowed: bool
    credit: pd.DataFrame
    agreement: dict[str, float]
    mismatches: pd.DataFrame


@finding
def scoring(work: Work) -> Scoring | None:
    if work.calibration is None:
        return None
    matched = match(work.study, work.calibration)
    credit, agreement = credit_table(matched.calibration), credit_agreement(matched)
    return Scoring(matched.calibration, bool(work.saved), credit, agreement, matched.mismatches)


@finding
def predictions(work: Work) -> pd.DataFrame:
    return work.predictions


def verdict(found: Findings) -> str:
    """How the score predicts against both others: the 2PL's, and the number correct."""
    waves = found.predictions
    gain = waves["verdict"] == "gain"
    beats_both = gain & (waves["gain_on_count_low"] > 0)
    outcomes = {
        "no weight": not waves["weight"].any(),
        "beats both": beats_both.all(),
        "beats both in some": beats_both.any(),
        "beats the 2PL": gain.all(),
        "beats the 2PL in some": gain.any(),
        "loses": (waves["verdict"] == "loss").any(),
    }
    return next((name for name, holds in outcomes.items() if holds), "no gain")


def trails_count(found: Findings) -> bool:
    """Whether, in some wave, the plain number correct clearly predicts better."""
    return bool((found.predictions["gain_on_count_high"] < 0).any())


def added_information(found: Findings) -> pd.Series:
    """By ability, as a share of the information in right and wrong alone."""
    curves = found.scoring.calibration.information([-1.0, 1.0])
    return curves["with"] / curves["without"] - 1


def mismatches(found: Findings) -> Table:
    return Table(
        found.scoring.mismatches,
        {"item": "Item", "option": "Option", "problem": "Problem"},
    )


def held_out(found: Findings) -> Table:
    frame = found.predictions

    def lead(name: str) -> list[str]:
        return [
            "{} ({} to {})".format(*(number(value, ".3f") for value in row))
            for row in frame[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]

    columns: dict = {
        "wave": "Wave",
        "number_correct": ("Number correct", ".3f"),
        "two_pl": ("2PL", ".3f"),
        "nested": ("Nested logit", ".3f"),
        "over_2pl": "Lead over the 2PL",
        "over_count": "Lead over number correct",
    }
    return Table(frame.assign(over_2pl=lead("gain"), over_count=lead("gain_on_count")), columns)


def credit(found: Findings) -> Table:
    table = found.scoring.credit.sort_values(["correct", "credit"], ascending=False, kind="stable")
    shown = table.assign(
        points=[f"{quoted(row.option)}: {row.credit:.2f}" for row in table.itertuples()]
    )
    sides = shown.pivot_table("points", "item", "correct", "; ".join).reindex(
        index=found.scoring.credit["item"].unique(), columns=[1, 0]
    )
    frame = sides.set_axis(["key", "wrong"], axis=1).reset_index()
    return Table(
        frame,
        {"item": "Item", "key": "Key", "wrong": "Wrong answers"},
        instead=found.scoring.credit,
    )


def information(found: Findings) -> Iterator[Plot]:
    yield Plot(partial(plots.information, found.scoring.calibration))
