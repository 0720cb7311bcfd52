"""The data, its cleaning, and what a rerun needs."""

from functools import partial

import pandas as pd

from analysis import plots
from analysis.display.pictures import Pictures
from analysis.display.table import Table
from analysis.plots import canvas, curves
from analysis.results.topics.topic import Topic

MOST_BLANK = 8  # items shown
BLANKS: dict = {
    "answered": ("Answered", ","),
    "skipped": ("Skipped", ","),
    "not_reached": ("Not reached", ","),
    "not_given": ("Not given", ","),
    "percent_blank": ("% left blank", ".1f"),
}


class DataTopic(Topic):
    def option_range(self) -> tuple[int, int]:
        sizes = [len(item.options) + len(item.keys) - 1 for item in self._found.items]
        return min(sizes), max(sizes)

    def unranked(self) -> list[str]:
        return [label for item in self._found.items for label in item.unranked]

    def cleaning(self) -> Table:
        done = self._found.cleaning
        rows = [
            ("Response sets read", done.read),
            *((f"Dropped: {reason}", count) for reason, count in done.dropped.items()),
            ("Response sets kept", self._found.sets),
            *((f"Answers with no option: {why}", n) for why, n in done.unscored.items()),
        ]
        frame = pd.DataFrame(rows, columns=["step", "count"])
        return self._table(frame, {"step": "Step", "count": ("Count", ",")})

    def blanks_by_group(self) -> Table:
        sums = (
            self._found.blanks.groupby(["wave", "group"], sort=False)
            .sum(numeric_only=True)
            .reset_index()
        )
        left = sums["skipped"] + sums["not_reached"]
        sums["percent_blank"] = 100 * left / (left + sums["answered"])
        if (sums["group"] != "").any():
            sums["group"] = sums["group"].replace("", "all students")
        return self._table(sums, {"wave": "Wave", "group": "Group"} | BLANKS)

    def blanks_by_item(self) -> Table:
        some = self._found.blanks.query("group == '' and skipped + not_reached + not_given > 0")
        most = some.sort_values(["percent_blank", "not_given"], ascending=False).head(MOST_BLANK)
        return self._table(
            most, {"item": "Item", "wave": "Wave"} | BLANKS, download=self._found.blanks
        )

    def clusters(self) -> Table:
        items = pd.DataFrame(
            [(i.cluster, i.name) for i in self._found.items], columns=["cluster", "items"]
        )
        frame = items.groupby("cluster", sort=False).agg(self._found.names.items).reset_index()
        return self._table(frame, {"cluster": "Cluster", "items": "Items"})

    def option_counts(self) -> Table:
        keys, wrong = (
            self._found.wave_counts.query(side) for side in ("correct == 1", "correct == 0")
        )
        tallies = [
            f"{self._found.names.option(row.item, row.option, 70)}: {row.count}"
            for row in wrong.itertuples()
        ]
        joined = wrong.assign(wrong=tallies).groupby(["item", "wave"])["wrong"].agg(", ".join)
        frame = pd.DataFrame({"item": [item.name for item in self._found.items]})
        columns: dict = {
            "item": "Item",
            "wave": "Wave",
            "option": "Key",
            "count": ("Right", "d"),
            "percent": ("% right", ".0f"),
            "wrong": "Wrong answers, and how many chose each",
        }
        return self._table(frame.merge(keys.join(joined, on=["item", "wave"])), columns)

    def common_errors(self, most: int) -> pd.DataFrame:
        """Each item's commonest wrong answer in the last wave, the commonest first."""
        counts = self._found.wave_counts
        errors = counts[counts["wave"] == counts["wave"].iloc[-1]].query(
            "correct == 0 and count > 0"
        )
        errors = errors.sort_values("count", ascending=False, kind="stable")
        return errors.drop_duplicates("item").head(most)

    def curves_by_score(self) -> Pictures:
        alt = "The share choosing each option against total score."
        return self._pictures(
            "curves-by-score",
            alt,
            [
                partial(plots.curves_by_score, shares, self._found.items, page)
                for shares in self._found.by_score.values()
                for page in canvas.pages(
                    list(shares["item"].unique()), *curves.grid(self._found.items)
                )
            ],
        )

    def settings(self) -> Table:
        digest = " ".join(self._found.digest[at : at + 16] for at in range(0, 64, 16))
        values = {"Data (SHA-256 of the cleaned answers)": digest}
        for section in ("resampling", "model", "thresholds", "blanks"):
            for name, value in (
                getattr(self._found.settings, section).model_dump(exclude={"codes"}).items()
            ):
                unset = "chosen from the data" if name == "nodes" else "none"
                text = f"{value:.6g}" if isinstance(value, float) else str(value)
                values[f"{section}.{name}"] = unset if value is None else text
        frame = pd.DataFrame(values.items(), columns=["setting", "value"])
        return self._table(frame, {"setting": "Setting", "value": "Value"})
