"""Each item's verdict, in words that have the test's own wording."""

from functools import partial

import pandas as pd

from analysis.display.table import Table
from analysis.meaning.reasons import NOTE, Reason, Words
from analysis.results.topics.topic import Topic


class ReviseTopic(Topic):
    def words(self, reason: Reason, wording: int = 40) -> Words:
        """Its cause, evidence and advice, with so many characters of each option's wording."""
        names = self._found.names
        return reason.words(partial(names.option, reason.item, most=wording), names.item)

    def pressing(self) -> list[Reason]:
        """The main reason of each item that needs work, the most pressing first."""
        first: dict[str, Reason] = {}
        for reason in self._found.revision.found:
            if reason.verdict != NOTE:
                first.setdefault(reason.item, reason)
        return list(first.values())

    def what_to_revise(self) -> Table:
        """The items that need work. The download has every item, with all its reasons and notes."""
        rows = [
            (
                one.item,
                self._found.names.question(one.item, 120),
                one.verdict,
                f"{cause} {evidence}",
                advice,
            )
            for one in self.pressing()
            for cause, evidence, advice in [self.words(one)]
        ]
        columns = {
            "item": "Item",
            "question": "Question",
            "verdict": "Verdict",
            "why": "Why",
            "advice": "What to try",
        }
        frame = pd.DataFrame(rows, columns=list(columns))
        if not frame["question"].any():
            del columns["question"]
        widths = tuple({"item": 1, "verdict": 1.2, "question": 3}.get(name, 5) for name in columns)
        return self._table(frame, columns, widths=widths, download=self._found.revision.items)
