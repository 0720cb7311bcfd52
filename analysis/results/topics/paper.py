"""What a manuscript needs beyond the report: its phrases, its tables, and the check on its text."""

from collections.abc import Iterable

import pandas as pd

from analysis.display.table import Table
from analysis.display.text import Text, number
from analysis.errors import InputError
from analysis.ranking.order import quoted
from analysis.results.topics.topic import Topic
from analysis.study.data import ENOUGH_TO_ORDER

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
        if not found.has_pairs:
            raise InputError(
                f"A manuscript is about the ranking, which takes {ENOUGH_TO_ORDER} students and an "
                f"item with two wrong answers. This study has {found.students} students. "
                "`distractors report` describes any class."
            )
        groups, joint = found.fairness, model.estimation == "joint"
        measured = found.criterion and len(found.criterion.correlations)
        return {
            "version": found.versions["distractor-ranking"],
            "synthetic": found.settings.synthetic,
            "joint": joint,
            "weighted": model.weighted,
            "habits": bool(found.estimation.get("letter_order")),
            "penalty": model.penalty,
            "classes": found.class_count > 1,
            "marginal": found.reliability.marginal,
            "groups": [groups.reference, *groups.focal] if groups else [],
            "waves": list(found.wave_sizes),
            "followed": bool(found.transitions),
            "criterion": found.settings.criterion if measured else None,
        }

    def written_for(self, **described: object) -> None:
        """Stop a render whose text describes another `design` than the study now has."""
        changes = [
            f"  {name}={now!r}, where the text has {described[name]!r}\n"
            for name, now in self.design().items()
            if now != described.get(name, now)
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
        counted = f"{format(count, ',') if count else 'no'} {noun}{'' if count == 1 else 's'}"
        return Text(f"{counted} ({listed})" if (listed := ", ".join(details)) else counted)

    def items(self, names: Iterable[str]) -> Text:
        """As "no items" or "2 items (Q3, Q7)"."""
        names = list(dict.fromkeys(names))
        return self.count(len(names), "item", names)

    def flags(self) -> pd.Series:
        """Each flagged item's findings."""
        pairs = self._found.fit_checks.dependent[["first", "second"]]
        reasons = self._found.revision.reasons.set_index("item")["code"].map(FLAGS).dropna()
        flags = pd.concat([reasons, pd.Series("local dependence", pairs.stack())])
        return flags.groupby(level=0, sort=False).unique().map(", ".join)

    def clearest(self, most: int) -> list[str]:
        """The items with the best-supported orders, the unflagged ones first."""
        flagged = self.flags().index
        items = self._found.order.pairs.sort_values("low", ascending=False)["item"].unique()
        return sorted(items, key=lambda item: item in flagged)[:most]

    def ranking(self) -> Table:
        """A row for each item: its distractors' slopes, the supported orders, and its flags."""
        order = self._found.order
        ranked = order.ranked()
        slopes = ranked["option"].map(quoted) + "\u00a0" + ranked["slope"].apply(number, spec=".2f")
        frame = order.options.query("correct == 1").merge(order.table()).set_index("item")
        frame = frame.assign(
            slopes=slopes.groupby(ranked["item"]).agg(", ".join), flags=self.flags()
        )
        columns = {
            "item": "Item",
            "option": "Key",
            "percent": ("% correct", ".0f"),
            "slopes": "Distractor slopes",
            "supported": "Verdicts",
            "flags": "Flags",
        }
        return self._table(frame.reset_index(), columns)
