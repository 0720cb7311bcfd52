"""The partial-credit score."""

from functools import partial

import pandas as pd

from analysis import plots
from analysis.display.pictures import Pictures
from analysis.display.table import Table
from analysis.display.text import number
from analysis.ranking.order import quoted
from analysis.results.topics.topic import Topic


class ScoreTopic(Topic):
    def verdict(self) -> str:
        """How the score predicts against both others: the 2PL's, and the number correct."""
        waves = self._found.predictions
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

    def trails_count(self) -> bool:
        """Whether, in some wave, the plain number correct clearly predicts better."""
        return bool((self._found.predictions["gain_on_count_high"] < 0).any())

    def added_information(self) -> pd.Series:
        """By ability, as a share of the information in right and wrong alone."""
        curves = self._found.scoring.calibration.information([-1.0, 1.0])
        return curves["with"] / curves["without"] - 1

    def mismatches(self) -> Table:
        return self._table(
            self._found.scoring.mismatches,
            {"item": "Item", "option": "Option", "problem": "Problem"},
        )

    def held_out(self) -> Table:
        frame = self._found.predictions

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
        return self._table(
            frame.assign(over_2pl=lead("gain"), over_count=lead("gain_on_count")), columns
        )

    def credit(self) -> Table:
        table = self._found.scoring.credit.sort_values(
            ["correct", "credit"], ascending=False, kind="stable"
        )
        shown = table.assign(
            points=[f"{quoted(row.option)}: {row.credit:.2f}" for row in table.itertuples()]
        )
        sides = shown.pivot_table("points", "item", "correct", "; ".join).reindex(
            index=self._found.scoring.credit["item"].unique(), columns=[1, 0]
        )
        frame = sides.set_axis(["key", "wrong"], axis=1).reset_index()
        return self._table(
            frame,
            {"item": "Item", "key": "Key", "wrong": "Wrong answers"},
            download=self._found.scoring.credit,
        )

    def information(self) -> Pictures:
        alt = "Test information against ability, with and without the wrong answers."
        return self._pictures(
            "information", alt, [partial(plots.information, self._found.scoring.calibration)]
        )
