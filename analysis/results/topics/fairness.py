"""Fairness between groups."""

from functools import partial

from analysis import plots
from analysis.display.pictures import Pictures
from analysis.display.table import Table
from analysis.results.topics.topic import Topic


class FairnessTopic(Topic):
    def unfair(self) -> list[str]:
        return list(self._found.fairness.dif.query("flagged")["item"])

    def tested(self) -> int:
        """How many items some comparison could test."""
        return len(self._found.items) - len(self._found.fairness.untested)

    def drawing(self) -> list[str]:
        """The items whose wrong answers draw the groups differently."""
        return list(self._found.fairness.distractors.query("flagged")["item"])

    def unsure(self) -> int:
        return len(self._found.fairness.dif.query("ets_class in ['B', 'C'] and not flagged"))

    def dif(self) -> Table:
        frame = self._found.fairness.dif
        favours = frame["favours"].where(~frame["flagged"], frame["favours"] + " (flagged)")
        columns: dict = {
            "item": "Item",
            "wave": "Wave",
            "focal": "Focal group",
            "delta_mh": ("Delta", ".2f"),
            "delta_se": ("SE", ".2f"),
            "p_adjusted": ("Adjusted p", "p"),
            "ets_class": "Class",
            "lord_l": ("Lord's L", ".2f"),
            "phi": ("Phi", ".2f"),
            "favours": "Favours",
        }
        return self._table(frame.assign(favours=favours), columns)

    def distractor_dif(self) -> Table:
        columns: dict = {
            "item": "Item",
            "wave": "Wave",
            "focal": "Focal group",
            "chi2": ("χ²", ".1f"),
            "df": ("df", ".0f"),
            "p_adjusted": ("Adjusted p", "p"),
            "option": "Option",
            "delta": ("Delta", ".2f"),
            "draws": "Draws group",
        }
        return self._table(self._found.fairness.distractors.query("flagged"), columns)

    def gaps(self) -> Table:
        frame = self._found.fairness.gaps.dropna(subset="gap_after")
        ahead = frame["focal"].where(frame["gap_after"] > 0, frame["reference"])
        ahead = ahead.where(frame["gap_after"].abs() > 1.96 * frame["se_after"], "not clear")
        columns: dict = {
            "wave": "Wave",
            "focal": "Focal group",
            "gap_before": ("Gap, all items", ".1f"),
            "se_before": ("SE", ".1f"),
            "items_after": ("Items kept", "d"),
            "gap_after": ("Gap, items kept", ".1f"),
            "se_after": ("Its SE", ".1f"),
            "ahead": "Ahead after",
        }
        return self._table(frame.assign(ahead=ahead), columns)

    def group_difficulties(self) -> Pictures:
        alt = "Each item's difficulty in one group against the other."
        return self._pictures(
            "group-difficulties",
            alt,
            [
                partial(plots.group_difficulties, self._found.fairness, focal, wave)
                for wave, focal in self._found.fairness.dif.dropna(subset="matched_focal")[
                    ["wave", "focal"]
                ]
                .drop_duplicates()
                .to_numpy()
            ],
        )
