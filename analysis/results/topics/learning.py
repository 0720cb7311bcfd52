"""Changes from the first wave to the last, and how much classes differ."""

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from analysis import plots
from analysis.core.inference import ALPHA
from analysis.display.table import Table
from analysis.results.topics.topic import Pages, Topic, figure, required

if TYPE_CHECKING:
    from analysis.learning.transitions import Transitions


class LearningTopic(Topic):
    @property
    def _changes(self) -> "Transitions":
        return required(self._found.transitions, "students who sat two waves")

    def trend(self) -> str:
        """What the scores did, as far as their interval shows."""
        gain = self._changes.gain
        return "rose" if gain.low > 0 else "fell" if gain.high < 0 else "did not clearly change"

    def between_classes(self, measure: str) -> list[dict]:
        """The rows of `Results.between_classes` for "score" or "gain", the last wave first."""
        return self._found.between_classes.query("measure == @measure")[::-1].to_dict("records")

    def tests(self) -> dict:
        """How many items show `one_way` moves, how many of the `pairs` of wrong answers two ways of
        ordering `agree` on, and the items in which two `clash`.
        """
        pairs = self._changes.pairs.query("not to_key")
        return {
            "one_way": sum(self._changes.symmetry["p_adjusted"] < ALPHA),
            "pairs": len(pairs),
            "agree": sum(pairs["agreement"] == "agree"),
            "clash": list(pairs.query("agreement == 'clash'")["item"]),
        }

    def between_wrong_answers(self) -> pd.DataFrame:
        """The one-way moves from a wrong answer to another, the largest first."""
        moves = self._changes.one_way().merge(
            self._changes.options.query("rank == 0")[["item", "option"]]
        )
        moves = moves.query("before != option and after != option")
        return moves.sort_values("moved", ascending=False, kind="stable")

    def moves(self, most: int = 8) -> Table:
        """The largest moves between wrong answers."""
        frame, names = self.between_wrong_answers().head(most), self._found.names
        worded = {
            side: list(map(partial(names.option, most=40), frame["item"], frame[side]))
            for side in ("before", "after")
        }
        columns = {
            "item": "Item",
            "before": "From",
            "after": "To",
            "moved": "Students",
            "back": "The other way",
            "label": "Its label",
        }
        return self._table(frame.assign(**worded), columns)

    @figure("Grids of students' moves between options.")
    def transition_grids(self, items: list[str] | None = None) -> Pages:
        """Each student's first answer against their second, for these items, or else for the six
        with the largest moves between wrong answers.
        """
        names = items or list(self.between_wrong_answers()["item"].unique()[:6])
        return [
            partial(plots.transition_grids, self._changes, page, test=self._found.items)
            for page in plots.canvas.pages(names, *plots.learning.grid(self._changes))
        ]
