"""What each item's sheet says, gathered from results that may be shared."""

from functools import cached_property

import pandas as pd

from analysis.display.sheet import Sheet, label_places, layout, rows_by
from analysis.errors import InputError
from analysis.meaning.reasons import ACTIONS
from analysis.plots.labels import option_colours
from analysis.ranking.order import RELATIONS
from analysis.results.topics.ranking import RankingTopic
from analysis.results.topics.revise import ReviseTopic
from analysis.results.topics.topic import Topic
from analysis.study.data import Item

KEY_COLOUR = "#1d242b"  # an option's usual colour may be red, which would read as wrong


class ExplorerTopic(Topic):
    def sheet(self, name: str) -> Sheet:
        """One item's sheet."""
        found = self._found
        items = {item.name: item for item in found.items}
        if name not in items:
            raise InputError(f"There is no item {name}. The items are {', '.join(items)}.")
        action, words = self.actions.get(name, ""), ReviseTopic(found).words
        facts = {
            "settings": found.settings,
            "names": found.names,
            "item": items[name],
            "revision": found.revision,
            "action": action,
            "meaning": ACTIONS.get(action),
            "reasons": [(one, words(one)) for one in found.revision.of(name) if action],
            "refuted": self.refuted_labels,
            "waves": found.wave_sizes,
            "rows": self._rows[name],
            "curves": found.modelled and self._curves(items[name]),
        }
        return Sheet(facts)

    def _curves(self, item: Item) -> dict:
        chances = self._found.profiles.chances[item.name].truncate(-3, 3)
        colours = option_colours(self._found.items, item) | {item.options[0]: KEY_COLOUR}
        return {"chances": chances, "labels": label_places(chances.iloc[1:-1]), "colours": colours}

    def all_sheets(self) -> str:
        """The site's page of sheets, as HTML."""
        sheets = [self.sheet(item.name).facts for item in self._found.items]
        return layout(True).page(sheets, self._found.settings)

    @cached_property
    def actions(self) -> dict[str, str]:
        """What to do with each item. A stand-in for a published test says nothing of its items."""
        actions = self._found.revision.items.set_index("item")["action"]
        return {} if self._found.stand_in else actions.to_dict()

    @cached_property
    def refuted_labels(self) -> set[str]:
        """The labels of misconceptions whose wrong answers do not go together."""
        return set(self._found.modules.labels.query("verdict == 'not borne out'")["label"])

    @cached_property
    def _rows(self) -> dict[str, dict[str, list]]:
        order = self._order() if self._found.modelled else {}
        return rows_by("item", {"columns": self._columns(), **order})

    def _columns(self) -> pd.DataFrame:
        """The columns of the table of answers, in the first wave and the last.

        A column is all students, or the weakest or strongest band, and has each option's `cells`.
        Its wave has `span` columns, and so many students left the item `blank` in it.
        """
        shares = self._found.shares.query("by != 'group'")
        shares = shares[shares["wave"].isin(shares["wave"].iloc[[0, -1]])]
        strongest = shares["level"] == shares.groupby("wave")["level"].transform("max")
        heading = shares["level"].map({"": "All", "1": "Weak"})
        shares = shares.assign(
            heading=heading.fillna(strongest.map({True: "Strong"})),
            cells=list(shares.itertuples()),
        )
        same = ["item", "wave", "heading", "respondents", "rounded"]
        columns = shares.groupby(same, sort=False)["cells"].agg(list).reset_index()
        columns["span"] = columns.groupby(["item", "wave"])["heading"].transform("size")
        blanks = self._found.blanks.query("group == ''").set_index(["item", "wave"])
        return columns.join(blanks.eval("skipped + not_reached").rename("blank"), ["item", "wave"])

    def _order(self) -> dict[str, pd.DataFrame]:
        """What the ranking `supported`, and the options of each status, such as `ranked`.

        For the paper's rule and its sliders, an option has its `g` against every option above it,
        and its `symbol` against the nearest.
        """
        options, pairs = RankingTopic(self._found).options(), self._found.order.pairs
        pairs = pairs.assign(
            relation=pairs.set_index(["verdict", "slight"]).index.map(RELATIONS),
            fragile=pairs.eval("verdict == 'better' and robust == 0"),
        )
        same = ["item", "higher", "relation", "fragile"]
        supported = pairs.groupby(same, sort=False)["lower"].agg(list)
        links = pairs.groupby(["item", "lower"]).agg(g=("g", list), symbol=("paper", "last"))
        by_status = dict(list(options.join(links, ["item", "option"]).groupby("status")))
        return by_status | {
            "supported": supported.reset_index(),
            "undecided": pairs.query("verdict == 'undecided'"),
            "filled": options.query("filled") if "filled" in options else options[:0],
            "dots": self._found.profiles.observed,
        }
