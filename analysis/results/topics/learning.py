"""Changes from the first wave to the last, and how much classes differ."""

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from analysis import plots
from analysis.display.pictures import Pictures
from analysis.display.table import Table
from analysis.results.topics.topic import Topic, required

if TYPE_CHECKING:
    from analysis.learning.transitions import Transitions


class LearningTopic(Topic):
    @property
    def _changes(self) -> "Transitions":
        return required(self._found.transitions, "students who sat two waves")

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
        columns: dict = {"item": "Item", "before": "From", "after": "To"}
        columns |= {"moved": ("Students", "d"), "back": ("The other way", "d")}
        columns |= {"label": "Misconception moved into"} if frame["label"].any() else {}
        return self._table(frame.assign(**worded), columns)

    def transition_grids(self, items: list[str] | None = None) -> Pictures:
        """Each student's first answer against their second, for these items or for all."""
        names = list(self._changes.counts) if items is None else items
        pages = plots.canvas.pages(names, *plots.learning.grid(self._changes))
        draws = [
            partial(plots.transition_grids, self._changes, page, test=self._found.items)
            for page in pages
        ]
        return self._pictures(
            "transition-grids", "Grids of students' moves between options.", draws, items
        )
