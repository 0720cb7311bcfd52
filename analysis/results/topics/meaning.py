"""Misconceptions: the wrong answers that go together."""

from functools import partial

import pandas as pd

from analysis import plots
from analysis.display.pictures import Pictures
from analysis.display.table import Table
from analysis.display.text import number
from analysis.meaning.labels import labels_for_file
from analysis.plots.meaning import MOST_MODULES, idea_name
from analysis.results.topics.topic import Topic

MOST_MEMBERS, MOST_ROWS, MOST_ITEMS = 6, 18, 40


def _number(value: float, spec: str) -> str:
    return "0" if (shown := number(value, spec)) == "+0" else shown


def _with_limits(frame: pd.DataFrame, value: str, low: str, high: str, spec: str) -> list[str]:
    return [
        "{} ({} to {})".format(*(_number(each, spec) for each in row)) if pd.notna(row[0]) else "–"
        for row in frame[[value, low, high]].to_numpy(float)
    ]


class MeaningTopic(Topic):
    def _named(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = self._found.modules.distinct(frame)
        return frame.assign(idea=list(map(idea_name, frame["module"], frame["label"])))

    def within_cluster(self) -> list[int]:
        return [n for n, module in enumerate(self._found.modules.found, start=1) if module.cluster]

    def among_neighbours(self) -> list[int]:
        """The modules in a run of consecutive items, which the study has not called a cluster."""
        members = self._found.modules.members[self._found.modules.members["cluster"].isna()]
        places = members["item"].map(self._found.modules.items.index).groupby(members["module"])
        return [module for module, part in places if part.max() - part.min() < part.nunique()]

    def changes(self) -> pd.DataFrame:
        """Each idea's first and last percentage, those that the course removed most of first.

        A label that the data do not bear out is no idea.
        """
        table = self._named(self._found.modules.prevalence.query("by == 'all'"))
        percent = table.set_index(["idea", "wave"])["percent"]
        frame = self._named(self._found.modules.change)
        ends = {
            name: [percent[key] for key in zip(frame["idea"], frame[wave], strict=True)]
            for name, wave in (("before", "first"), ("after", "last"))
        }
        frame = frame.assign(**ends).query("before > 0")
        frame = frame[
            ~frame["idea"].isin(
                self._found.modules.labels.query("verdict == 'not borne out'")["label"]
            )
        ]
        return frame.assign(left=frame["after"] / frame["before"]).sort_values("left")

    def module_members(self) -> Table:
        members = self._found.modules.members
        strongest = members.groupby("module")["loading"].rank(ascending=False, method="first")
        frame = members[strongest <= MOST_MEMBERS]
        whole = frame.groupby("module").size().cumsum() <= MOST_ROWS + MOST_MEMBERS
        frame = frame[frame["module"].map(whole)]
        names = frame["module"].astype(str) + (". " + frame["label"].astype(object)).fillna("")
        frame = frame.assign(
            name=names.mask(names.duplicated(), ""),
            question=[self._found.names.question(item, 90) for item in frame["item"]],
        )
        columns: dict = {"name": "Module", "item": "Item"}
        columns |= {"question": "Question"} if frame["question"].any() else {}
        columns |= {"option": "Wrong answer", "loading": ("Loading", ".2f")}
        widths = (
            (2.6 if frame["label"].any() else 1, 0.8, 5.4, 1.7, 1, 1.1)
            if "question" in columns
            else ()
        )
        return self._table(
            frame, columns | {"stability": ("Stability", ".0%")}, widths=widths, download=members
        )

    def label_checks(self) -> Table:
        labels = self._found.modules.labels
        frame = labels.query("verdict != 'not tested'").sort_values("correlation", ascending=False)
        frame = frame.head(MOST_ROWS)
        frame = frame.assign(
            correlation=_with_limits(frame, "correlation", "low", "high", ".2f"),
            strays=[
                ", ".join(
                    f"{self._found.names.item(i)} {self._found.names.option(i, o, 0)}"
                    for i, o in strays
                )
                for strays in frame["strays"]
            ],
        )
        columns: dict = {"label": "Label", "tested": ("Answers", "d"), "correlation": "Correlation"}
        columns |= {"verdict": "Verdict"} | ({"strays": "Apart"} if frame["strays"].any() else {})
        return self._table(frame, columns, download=labels_for_file(labels))

    def prevalence(self) -> Table:
        table = self._named(self._found.modules.prevalence.query("by == 'all'"))
        table["shown"] = _with_limits(table, "percent", "low", "high", ".0f")
        frame = pd.DataFrame(index=pd.Index(table["idea"].unique()[:MOST_MODULES], name="idea"))
        columns: dict = {"idea": "Module or label"}
        for place, wave in enumerate(dict.fromkeys(table["wave"].iloc[[0, -1]])):
            frame[f"wave_{place}"] = table[table["wave"] == wave].set_index("idea")["shown"]
            columns[f"wave_{place}"] = "% chosen" + f", {wave}" * bool(wave)
        if len(change := self._named(self._found.modules.change)):
            shown = _with_limits(change, "change", "low", "high", "+.0f")
            frame["change"], columns["change"] = pd.Series(shown, change["idea"]), "Change"
        return self._table(frame.reset_index(), columns, download=self._found.modules.prevalence)

    def module_map(self) -> Pictures:
        alt = "Each set's wrong answers, under their items."
        return self._pictures("module-map", alt, [partial(plots.module_map, self._found.modules)])

    def prevalence_by(self) -> Pictures:
        alt = "How often each is chosen, in parts of the study."
        return self._pictures(
            "prevalence-by", alt, [partial(plots.prevalence, self._found.modules)]
        )
