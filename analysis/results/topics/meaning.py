"""Misconceptions: the wrong answers that go together."""

from functools import partial

import numpy as np
import pandas as pd

from analysis import plots
from analysis.display.pictures import Pictures
from analysis.display.table import Table
from analysis.meaning.reasons import wave_name
from analysis.results.topics.topic import Topic

MOST_ROWS, MOST_ANSWERS = 12, 4


class MeaningTopic(Topic):
    def supported(self) -> pd.DataFrame:
        """The rows of the summary that the data support: modules, and labels that hold."""
        return self._found.modules.summary.dropna(subset="kind")

    def followed(self) -> pd.DataFrame:
        """Those rows, or failing them the labels, with the most common first."""
        rows = self.supported() if len(self.supported()) else self._found.modules.summary
        return rows.dropna(subset="percent").sort_values("percent", ascending=False)

    def side_by_side(self) -> list[int]:
        """The modules and linked sets whose items lie in one cluster, or follow one another."""
        result = self._found.modules
        places = pd.Index(result.keys).get_indexer(result.answers["item"])
        return [
            number
            for number, own in result.answers.assign(place=places).groupby("number")
            if own["cluster"].any() or np.ptp(own["place"]) < own["item"].nunique()
        ]

    def prevalence(self) -> Table:
        """How common each misconception is."""
        result = self._found.modules
        frame = result.summary.head(MOST_ROWS)
        frame = frame.assign(
            name=(frame["module"].astype("string") + ". ").fillna("") + frame["name"]
        )
        columns: dict = {"percent": ("Chosen, %", ".0f")}
        if len(change := result.change):
            columns = {
                "before": (f"At {wave_name(change['first'].iloc[0])}, %", ".0f"),
                "after": (f"At {wave_name(change['last'].iloc[0])}, %", ".0f"),
                "change": ("Change", "+.0f"),
                "low": ("95% interval, from", "+.0f"),
                "high": ("to", "+.0f"),
            }
        return self._table(frame, {"name": "Misconception"} | columns)

    def module_members(self) -> Table:
        """Each module's most typical wrong answers."""
        return self._answers(self._found.modules.answers.dropna(subset="loading"))

    def linked_answers(self) -> Table:
        """The wrong answers of each linked set."""
        return self._answers(self._found.modules.linked.assign(label=None))

    def _answers(self, answers: pd.DataFrame) -> Table:
        names, keys = self._found.names, self._found.modules.keys
        frame = answers[answers["number"] < answers["number"].min() + MOST_ROWS]
        frame = frame.groupby("number").head(MOST_ANSWERS)
        label = (". " + frame["label"].astype("string")).mask(frame["number"].duplicated())
        frame = frame.assign(
            number=frame["number"].astype(str) + label.fillna(""),
            question=[names.question(item, 160) for item in frame["item"]],
            key=[names.option(item, keys[item]) for item in frame["item"]],
        )
        columns = {"number": "No.", "item": "Item"}
        columns |= {"question": "Question"} if frame["question"].any() else {}
        columns |= {"option": "Wrong answer", "key": "Right answer"}
        return self._table(frame, columns)

    def label_checks(self) -> Table:
        """How well each label's answers go together."""
        frame = self._found.modules.labels.dropna(subset="p").sort_values("p").head(MOST_ROWS)
        columns: dict = {"label": "Label", "correlation": ("Correlation", ".2f")}
        columns |= {"low": ("From", ".2f"), "high": ("To", ".2f"), "verdict": "Verdict"}
        columns |= {"strays": "Apart from the rest"} if frame["strays"].any() else {}
        return self._table(frame, columns)

    def module_map(self) -> Pictures:
        """The network of wrong answers that go together."""
        alt = "A ring of wrong answers, with a line between each two that are linked."
        return self._pictures("module-map", alt, [partial(plots.module_map, self._found.modules)])

    def prevalence_by(self) -> Pictures:
        """How often each misconception is chosen, by wave, ability and group."""
        alt = "How often each misconception is chosen, in parts of the study."
        draw = partial(plots.prevalence, self._found.modules)
        return self._pictures("prevalence-by", alt, [draw])
