"""The ranking's tables and figures."""

from functools import partial

import pandas as pd

from analysis import plots
from analysis.display.table import Columns, Table
from analysis.display.text import Text
from analysis.ranking.order import sides_among, supported_wording
from analysis.results.topics.topic import Pages, Topic, figure

COMMON = 30  # choosers; an option with fewer makes a poor example
PER_PARAMETER = 10  # students, by de Ayala's rule of thumb
MANY_NOT_ROBUST = 0.25  # of the supported orders
LONG_TEST = 50  # items
VERDICTS = ["better", "equivalent", "undecided"]
FILLED = {"filled": "filled", "filled_slope": "slope_filled", "filled_percent": "percent_filled"}


class RankingTopic(Topic):
    def options(self) -> pd.DataFrame:
        """`order.options`, marked where a synthetic stand-in had to fill in a published value."""
        found = self._found
        options = found.order.options
        if not (found.stand_in and found.published):
            return options
        marks = options[["item", "option"]].merge(found.published.options, "left")
        return options.assign(**{name: marks[mark].eq(True) for mark, name in FILLED.items()})

    def pairs(self) -> pd.DataFrame:
        """`order.pairs`, marked in the same way."""
        pairs, options = self._found.order.pairs, self.options()
        if "filled" not in options:
            return pairs
        return pairs.assign(filled=sides_among(pairs, options[options["filled"]]).any(axis=0))

    def verdicts(self) -> pd.Series:
        """How many pairs of wrong answers are `better`, `equivalent` and `undecided`."""
        return self._found.order.pairs["verdict"].value_counts().reindex(VERDICTS, fill_value=0)

    def orders(self) -> dict[str, int]:
        """How many pairs are `better`, in how many `items`, and how many of them are `robust`."""
        better = self._found.order.pairs.query("verdict == 'better'")
        count, robust = len(better), int(better["robust"].sum())
        return {
            "better": count,
            "items": better["item"].nunique(),
            "robust": robust,
            "many_not_robust": count - robust > max(MANY_NOT_ROBUST * count, 1),
        }

    def finding(self) -> Text:
        """The ranking in one sentence, with no full stop."""
        if items := self.orders()["items"]:
            return Text(
                f"In {items} of the {len(self._found.items)} items, some wrong answers are better "
                "than others"
            )
        return Text("No wrong answer is shown to be better than another")

    def students_advised(self) -> int:
        """How many students a model of this size is usually said to need, where the study has
        fewer and leaves most pairs undecided. Otherwise 0.
        """
        advised, pairs = PER_PARAMETER * self._found.estimation["parameters"], self.verdicts()
        return advised if self._found.sets < advised and pairs["undecided"] > pairs.sum() / 2 else 0

    def shown_items(self) -> list[str]:
        """Every item, but of a long test only those in which some pair is decided."""
        every = list(self._found.profiles.items)
        if len(every) <= LONG_TEST or self._found.published:
            return every
        decided = self._found.order.pairs.query("verdict != 'undecided'")["item"]
        return list(decided.unique()) or every[:LONG_TEST]

    def not_shown(self) -> Text:
        """A sentence on the items that `shown_items` leaves out."""
        count = len(self._found.items) - len(self.shown_items())
        return Text(
            f"No pair of wrong answers is decided in {count} of the items, which are left out "
            "here. The site's item sheets and downloads have them."
            if count
            else "Every item is shown."
        )

    def telling_pair(self) -> pd.DataFrame:
        """A robust order of two common answers in an item with a sound key, if there is one.

        Of the five best supported, it is the one with the commonest better answer. `wave` is the
        first in which the item is described.
        """
        found, pairs = self._found, self.pairs().query("verdict == 'better' and robust")
        if "filled" in pairs:
            pairs = pairs.query("not filled")
        common = found.order.ranked(filtered=True).query("count >= @COMMON")
        for side in ("higher", "lower"):
            names = ["item", side, f"{side}_count"]
            pairs = pairs.merge(common[["item", "option", "count"]].set_axis(names, axis=1))
        pairs = pairs[~pairs["item"].isin(found.doubtful_keys["item"])]
        pairs = pairs.merge(found.shares[["item", "wave"]].drop_duplicates("item"))
        best = pairs.sort_values("low", ascending=False, kind="stable").drop_duplicates("item")
        return best.head(5).nlargest(1, "higher_count")

    def compared_options(self) -> pd.DataFrame:
        """A row for each option, best first within its item, with what Table II says of it.

        `paper` and `g` compare it with the option above, by the paper's rule. `supported` says
        which of the options below it is shown to beat or to equal, and `ranks` which places the
        data leave open for it.
        """
        order = self._found.order
        above = order.neighbours()[["item", "lower", "paper", "g"]].rename(
            columns={"lower": "option"}
        )
        frame = self.options().merge(above, "left", ["item", "option"])
        frame.loc[frame["rank"].eq(1).fillna(False), "paper"] = ">"
        ranked = frame["status"] == "ranked"
        below = {
            option: supported_wording(pairs, subjects=False)
            for option, pairs in order.pairs.groupby(["item", "higher"])
        }
        words = frame.set_index(["item", "option"]).index.map(below).fillna("")
        low, high = frame["rank_low"].astype(str), frame["rank_high"].astype(str)
        return frame.assign(
            supported=frame["status"].mask(ranked, words),
            ranks=low.where(low == high, low + " to " + high).where(ranked),
            slope=frame["slope"].where(ranked | (frame["status"] == "not ranked")),
        )

    def full_ranking(
        self, options: pd.DataFrame | None = None, columns: Columns | None = None
    ) -> Table:
        """The paper's Table II: `compared_options()` item by item, or your own rows and columns."""
        options = self.compared_options() if options is None else options
        columns = columns or {
            "option": "Option",
            "percent": ("% chosen", ".1f"),
            "slope": "Slope",
            "ranks": "Possible ranks",
            "supported": "What the data support",
        }
        headings = dict.fromkeys(options["item"], "")
        if "paper" in columns:
            headings = self._found.order.table().set_index("item")["paper"].to_dict()
        return self._found.table(options, columns, blocks=headings)

    def filtered_ranking(self, items: list[str] | None = None) -> Table:
        """The paper's Table III: the commonly chosen options of these items, or of all."""
        frame, options = self._found.order.table(filtered=True), self.options()
        if "filled" in options:
            frame["item_filled"] = frame["item"].isin(options.query("filled")["item"])
        rule = {"paper": "The paper's rule"} if self._found.published else {}
        return self._table(
            frame[frame["item"].isin(items or frame["item"])],
            {"item": "Item", **rule, "supported": "What the data support"},
        )

    def symbol_shares(self) -> Table:
        """The share of each of the paper's symbols, and of each verdict, between neighbours."""
        order, rows = self._found.order, []
        common = f"Options with {order.thresholds.min_percent:g}% or more"
        for name, filtered in ("All ranked options", False), (common, True):
            pairs = order.neighbours(filtered)
            verdicts = [(pairs["verdict"] == verdict).mean() for verdict in VERDICTS]
            rows.append((name, len(pairs), *order.symbol_shares(filtered), *verdicts))
        columns = {
            "table": "Neighbours among",
            "pairs": "Pairs",
            "greater": (">", ".0%"),
            "between": ("≥", ".0%"),
            "equal": ("=", ".0%"),
            **{name: (name.title(), ".0%") for name in VERDICTS},
        }
        return self._listing(rows, columns)

    def example_shares(self, item: str, better: str, worse: str, wave: str) -> Table:
        """Who chose an item's key and two of its wrong answers, in one wave."""
        shares = self._found.shares.query("item == @item and wave == @wave and by != 'group'")
        kinds = {shares["option"].iloc[0]: "right", better: "better", worse: "worse"}
        frame = shares.pivot_table("share", "option", "level").loc[list(kinds)]
        everyone, *bands = frame
        headers = {everyone: "All students"}
        if len(bands) > 1:
            headers = {
                bands[0]: "Lowest scores",
                bands[len(bands) // 2]: "Middle scores",
                bands[-1]: "Highest scores",
            }
        columns: dict = {"option": "Answer", "kind": "It is"}
        columns |= {level: (header, ".0%") for level, header in headers.items()}
        frame = frame.assign(item=item, kind=pd.Series(kinds), rounded=shares["rounded"].any())
        return self._table(frame.reset_index(), columns)

    @figure(
        "A tile for each item, with its wrong answers from best to worst and their uncertainty.",
        halves=True,
    )
    def whole_ranking(self) -> Pages:
        """Every item's wrong answers in one picture."""
        profiles = self._found.profiles
        return [partial(plots.overview, profiles, page) for page in plots.whole.pages(profiles)]

    @figure("The chance of a right answer against ability, for a few items.")
    def key_curves(self, items: list[str] | None = None) -> Pages:
        """The chance of a right answer against ability: the paper's Fig. 1."""
        found = self._found
        return [partial(plots.key_curves, found.profiles, items or found.examples.key_curves)]

    @figure("How the slopes of one item's wrong answers spread over the refits.")
    def resampled_slopes(self, item: str | None = None) -> Pages:
        """How one item's slopes spread over the refits: the paper's Fig. 2."""
        shown = item or self._found.examples.slopes
        return [partial(plots.slope_densities, self._found.profiles, shown)] if shown else []

    @figure("Each option's chance against ability, for a few items.")
    def option_curves(self, items: list[str] | None = None) -> Pages:
        """Each option's chance against ability, for a few items: the paper's Fig. 3."""
        return self._curves(items or self._found.examples.option_curves, large=True)

    @figure("Each option's chance against ability, item by item.")
    def all_curves(self, items: list[str] | None = None) -> Pages:
        """The same in small panels, by default for `shown_items`: the paper's Figs. 6 to 8."""
        return self._curves(items or self.shown_items(), large=False)

    def _curves(self, items: list[str], large: bool) -> Pages:
        profiles = self._found.profiles
        pages = plots.canvas.pages(items, *plots.curves.grid(profiles.items.values(), large))
        return [partial(plots.option_curves, profiles, page, large=large) for page in pages]
