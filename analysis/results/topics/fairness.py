"""Fairness between groups."""

from typing import TYPE_CHECKING

from analysis.display.table import Table
from analysis.results.topics.topic import Topic, required

if TYPE_CHECKING:
    from analysis.quality.summary import Fairness


class FairnessTopic(Topic):
    @property
    def _fairness(self) -> "Fairness":
        return required(self._found.fairness, "two groups to compare")

    def dif(self) -> Table:
        """Mantel-Haenszel DIF where it is more than negligible."""
        columns = {
            "item": "Item",
            "wave": "Wave",
            "focal": "Group",
            "matched_focal": "Share correct",
            "matched_reference": "Reference, same scores",
            "delta_mh": "Delta",
            "delta_se": "SE",
            "p_adjusted": ("Adjusted p", "p"),
            "ets_class": "ETS category",
            "favours": "Favours",
        }
        return self._table(self._fairness.dif.query("ets_class in ['B', 'C']"), columns)

    def gaps(self) -> Table:
        """The gap between the groups' mean scores, with and without the unfair items."""
        columns = {
            "wave": "Wave",
            "focal": "Group",
            "gap_before": ("Gap, all items", ".1f"),
            "items_after": "Items kept",
            "gap_after": ("Gap, items kept", ".1f"),
            "se_after": ("Its standard error", ".1f"),
        }
        return self._table(self._fairness.gaps.dropna(subset="gap_after"), columns)
