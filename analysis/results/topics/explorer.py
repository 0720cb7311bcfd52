"""What each item's sheet says, gathered from results that may be shared."""

from collections import defaultdict
from functools import cached_property

from analysis.display.sheet import Sheet, layout
from analysis.errors import InputError
from analysis.plots.labels import option_colours
from analysis.results.topics.ranking import RankingTopic
from analysis.results.topics.revise import ReviseTopic
from analysis.results.topics.topic import Topic


class ExplorerTopic(Topic):
    def sheet(self, name: str) -> Sheet:
        """One item's sheet."""
        found = self._found
        items = {item.name: item for item in found.items}
        if name not in items:
            raise InputError(f"There is no item {name}. The items are {', '.join(items)}.")
        # A stand-in for a published test says nothing of that test's items.
        judged = not (found.settings.synthetic and found.settings.published)
        reasons, words = found.revision.of(name) if judged else [], ReviseTopic(found).words
        facts = {
            "settings": found.settings,
            "names": found.names,
            "item": items[name],
            "judged": judged,
            "reasons": [(reason, words(reason)) for reason in reasons],
            "unchecked": found.revision.unchecked,
            "pooled": len(found.wave_sizes) > 1,
            "colours": option_colours(found.items, items[name]),
            "chances": found.profiles.chances[name] if found.modelled else None,
        }
        return Sheet(facts | self._rows[name])

    def all_sheets(self) -> str:
        """The site's page of sheets, as HTML."""
        sheets = [self.sheet(item.name).facts for item in self._found.items]
        return layout(True).page(sheets, self._found.settings.thresholds)

    @cached_property
    def _rows(self) -> dict[str, dict[str, list]]:
        """Each item's rows of each table. One pass is far quicker than a query for every item."""
        found, tables = self._found, {"shares": self._found.shares}
        if found.modelled:
            tables["options"], tables["pairs"] = RankingTopic(found).options(), found.order.pairs
            tables["observed"] = found.profiles.observed
        rows: dict = defaultdict(lambda: {"shares": [], "options": [], "pairs": [], "observed": []})
        for kind, table in tables.items():
            for row in table.itertuples():
                rows[row.item][kind].append(row)
        return rows
