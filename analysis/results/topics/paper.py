"""What a manuscript needs beyond the report: its phrases, its tables, and the check on its text."""

from collections.abc import Iterable

import pandas as pd

from analysis.display.table import Table
from analysis.display.text import Text, number
from analysis.errors import InputError
from analysis.ranking.order import quoted
from analysis.results.topics.topic import Topic
from analysis.study.data import ENOUGH_TO_ORDER

MOST_NAMED = 8
# The findings that cast doubt on an item's order, as an article names them.
FLAGS = {
    "doubtful_key": "doubtful key",
    "beats_key": "distractor steeper than key",
    "weak_key": "low discrimination",
    "too_hard": "at chance",
    "unfair": "DIF",
    "unfair_distractor": "distractor DIF",
    "blanks": "often omitted",
    "key_misfit": "key misfit",
    "distractor_misfit": "distractor misfit",
}


class PaperTopic(Topic):
    def design(self) -> dict[str, object]:
        """All that decides which sentences a manuscript has, as against their numbers."""
        found, model = self._found, self._found.settings.model
        if not found.modelled or found.order.pairs.empty:
            raise InputError(
                f"A manuscript is about the ranking, which takes {ENOUGH_TO_ORDER} students and an "
                f"item with two wrong answers. This study has {found.students} students. "
                "`distractors report` describes any class."
            )
        compared = found.fairness.dif[["reference", "focal"]].to_numpy() if found.fairness else []
        measured = found.criterion and len(found.criterion.correlations)
        return {
            "version": found.versions["distractor-ranking"],
            "synthetic": found.settings.synthetic,
            "estimation": model.estimation,
            "weighted": model.random_rows and model.estimation != "joint",
            "penalty": model.penalty,
            "classes": found.class_count > 1,
            "groups": list(dict.fromkeys(name for pair in compared for name in pair)),
            "waves": list(found.wave_sizes),
            "followed": bool(found.transitions),
            "criterion": found.settings.criterion if measured else None,
        }

    def written_for(self, **described: object) -> None:
        """Stop a render whose text describes another `design` than the study now has."""
        changes = [
            f"  {name}={now!r}, where the text has {described.get(name)!r}\n"
            for name, now in self.design().items()
            if name in described and now != described[name]
        ]
        if changes:
            raise InputError(
                f"The study has changed since this text was written. It now has\n{''.join(changes)}"
                "In this folder, run `distractors manuscript results --out fresh`, and copy the "
                "passages that differ from there into your text. Then give `written_for`, in the "
                "first cell, the new values."
            )

    def count(self, count: int, noun: str, details: Iterable[str] = ()) -> Text:
        """As "no items", "1 item" or "2,000 items", with any details in brackets."""
        counted = f"{format(count, ',') if count else 'no'} {noun}{'s' * int(count != 1)}"
        return Text(f"{counted} ({listed})" if (listed := ", ".join(details)) else counted)

    def items(self, names: Iterable[str]) -> Text:
        """As "no items" or "2 items (Q3, Q7)"."""
        names = list(dict.fromkeys(names))
        return self.count(len(names), "item", map(self._found.names.item, names))

    def excluded(self) -> Text:
        """The response sets that were dropped and the items that were set aside, with why."""
        done = self._found.cleaning
        sets = (f"{why}: {count:,}" for why, count in done.dropped.items())
        items = (f"{item} because {why}" for item, why in done.set_aside.items())
        dropped = self.count(sum(done.dropped.values()), "response set", sets)
        return Text(f"{dropped} and {self.count(len(done.set_aside), 'item', items)}")

    def dependent(self) -> Text:
        """The pairs of items that are locally dependent."""
        pairs = self._found.fit_checks.q3.query("flagged")
        named = pairs["first"] + " with " + pairs["second"]
        return self.count(len(pairs), "pair", named if len(pairs) <= MOST_NAMED else ())

    def span(self, values: pd.Series) -> str:
        """As "−0.20 to 1.50"."""
        return f"{number(values.min(), '.2f')} to {number(values.max(), '.2f')}"

    def flags(self) -> dict[str, str]:
        """Each flagged item's findings."""
        found = self._found
        flags = [(one.item, FLAGS[one.code]) for one in found.revision.found if one.code in FLAGS]
        pairs = found.fit_checks.q3.query("flagged")
        flags += [(item, "local dependence") for item in [*pairs["first"], *pairs["second"]]]
        frame = pd.DataFrame(sorted(set(flags)), columns=["item", "flag"])
        return frame.groupby("item")["flag"].agg(", ".join).to_dict()

    def ranking(self) -> Table:
        """A row for each item: its distractors' slopes, the supported orders, and its flags."""
        order, flags = self._found.order, self.flags()
        ranked = order.ranked()
        slopes = (
            ranked["option"].map(quoted)
            + "\u00a0"
            + ranked["slope"].map(lambda a: number(a, ".2f"))
        )
        frame = order.table().merge(order.options.query("correct == 1"))
        frame["slopes"] = frame["item"].map(slopes.groupby(ranked["item"]).agg(", ".join))
        frame["flags"] = frame["item"].map(flags)
        columns = {
            "item": "Item",
            "option": "Key",
            "percent": ("% correct", ".0f"),
            "slopes": "Distractor slopes",
            "supported": "Verdicts",
        }
        return self._table(frame, columns | ({"flags": "Flags"} if flags else {}))
