"""The partial-credit score."""

from functools import partial
from typing import TYPE_CHECKING

from analysis import plots
from analysis.display.table import Table
from analysis.ranking.order import quoted
from analysis.results.topics.topic import Pages, Topic, figure, intervals, required

if TYPE_CHECKING:
    from analysis.learning.scoring import Scoring

SCORES = {"number_correct": "Number correct", "theta_2pl": "2PL", "theta": "Partial credit"}


class ScoreTopic(Topic):
    @property
    def _scoring(self) -> "Scoring":
        return required(self._found.scoring, "100 students or a calibration")

    def advice(self) -> str:
        """By the test of prediction: "untested", "worse" than the number correct in some wave,
        "no gain" on the 2PL, "gain" on both in every wave, or "mixed".
        """
        waves = self._found.predictions
        gains = waves["verdict"] == "gain"
        if waves["gain"].isna().all():
            return "untested"
        if any(waves["gain_on_count_high"] < 0):
            return "worse"
        if not gains.any():
            return "no gain"
        return "gain" if all(gains & (waves["gain_on_count_low"] > 0)) else "mixed"

    def outside(self) -> str:
        """How it predicts the outside measure, beside the scores from right and wrong alone."""
        leads = required(self._found.criterion, "a `criterion`").correlations.query(
            "score != 'theta'"
        )
        if all(ahead := leads["lead_low"] > 0):
            return "gain"
        return "worse" if any(leads["lead_high"] < 0) else "mixed" if any(ahead) else "no gain"

    def mismatches(self) -> Table:
        """The items and options that the responses and the calibration do not share."""
        columns = {"item": "Item", "option": "Option", "problem": "Problem"}
        return self._table(self._scoring.mismatches, columns)

    def held_out(self) -> Table:
        """How well each score predicts items that it did not see."""
        frame = self._found.predictions
        leads = {
            name: intervals(frame, name, ".3f", f"{name}_") for name in ("gain", "gain_on_count")
        }
        columns = {
            "wave": "Wave",
            "number_correct": ("Number correct", ".3f"),
            "two_pl": ("2PL", ".3f"),
            "nested": ("Partial credit", ".3f"),
            "gain": "Lead over the 2PL",
            "gain_on_count": "Lead over number correct",
        }
        return self._table(frame.assign(**leads), columns)

    def criterion(self) -> Table:
        """How well each score predicts the outside measure."""
        frame = required(self._found.criterion, "a `criterion`").correlations
        shown = frame.assign(
            score=frame["score"].map(SCORES),
            correlation=intervals(frame, "correlation", ".3f"),
            lead=intervals(frame.query("score != 'theta'"), "lead", ".3f", "lead_"),
        )
        columns = {
            "wave": "Wave",
            "score": "Score",
            "correlation": "Correlation",
            "lead": "Lead of partial credit",
        }
        return self._table(shown, columns)

    def credit(self) -> Table:
        """The points for each option."""
        rows = []
        for item, own in self._scoring.credit.groupby("item", sort=False):
            own = own.sort_values("credit", ascending=False, kind="stable")
            points = own["option"].map(quoted) + own["credit"].map(": {:.2f}".format)
            rows.append((item, *("; ".join(points[own["correct"] == side]) for side in (1, 0))))
        return self._listing(rows, {"item": "Item", "key": "Key", "wrong": "Wrong answers"})

    @figure("Test information against ability, with and without the wrong answers.")
    def information(self) -> Pages:
        """Test information, with and without the wrong answers."""
        return [partial(plots.information, self._scoring.calibration)]
