"""Misconceptions: the wrong answers that go together."""

from functools import partial

import pandas as pd

from analysis import plots
from analysis.display.table import Table
from analysis.meaning.modules import EVIDENCE
from analysis.meaning.reasons import wave_name
from analysis.results.topics.topic import Pages, Topic, figure, intervals

MOST_ROWS, MOST_ANSWERS = 12, 4


class MeaningTopic(Topic):
    def supported(self) -> pd.DataFrame:
        """The rows of the summary that the data support: modules, and labels that hold."""
        return self._found.modules.summary.dropna(subset="kind")

    def followed(self) -> pd.DataFrame:
        """Those rows, or failing them the labels, with the most common first."""
        rows = self.supported() if len(self.supported()) else self._found.modules.summary
        return rows.dropna(subset="percent").sort_values("percent", ascending=False)

    def lasting(self) -> pd.DataFrame:
        """Those that fell by less than half from the first wave to the last."""
        return self.followed().query("outlasted == True")

    def nothing_found(self) -> bool:
        """Whether the study was searched, and has no module, link or label that holds."""
        result = self._found.modules
        return result.source == "study" and self.supported().empty and result.links.empty

    def rounded(self, by: str = "all ability group") -> bool:
        """Whether any prevalence is rounded for privacy, among those `by` these."""
        result = self._found.modules
        shares = result.prevalence[result.prevalence["by"].isin(by.split())]
        return any([*shares["rounded"], *result.change["rounded"]])

    def labels(self) -> dict[str, list[str]]:
        """The study's labels, under each verdict that some have, such as "borne out"."""
        return self._found.modules.labels.groupby("verdict")["label"].agg(list).to_dict()

    def evidence(self, table: Table) -> dict[str, list[int]]:
        """What ties together the sets in a table of answers, and the numbers of those sets."""
        sets = table.frame.groupby(table.frame["kind"].map(EVIDENCE), sort=False)
        return sets["number"].agg(list).to_dict()

    def prevalence(self) -> Table:
        """How common each misconception is."""
        result = self._found.modules
        frame = result.summary.head(MOST_ROWS)
        frame = frame.assign(
            name=(frame["module"].astype("string") + ". ").fillna("") + frame["name"],
            rounded=self.rounded("all"),
        )
        columns: dict = {"percent": ("Chosen, %", ".0f")}
        if len(change := result.change):
            frame["shown"] = intervals(frame, "change", "+.0f")
            columns = {
                "before": (f"At {wave_name(change['first'].iloc[0])}, %", ".0f"),
                "after": (f"At {wave_name(change['last'].iloc[0])}, %", ".0f"),
                "shown": "Change (95% interval)",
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
            set=frame["number"].astype(str) + label.fillna(""),
            question=[names.question(item, 160) for item in frame["item"]],
            key=[names.option(item, keys[item]) for item in frame["item"]],
        )
        columns = {
            "set": "No.",
            "item": "Item",
            "question": "Question",
            "option": "Wrong answer",
            "key": "Right answer",
        }
        return self._table(frame, columns)

    def label_checks(self) -> Table:
        """How well each label's answers go together."""
        frame = self._found.modules.labels.dropna(subset="p").sort_values("p").head(MOST_ROWS)
        frame["shown"] = intervals(frame, "correlation", ".2f")
        columns = {
            "label": "Label",
            "shown": "Correlation",
            "verdict": "Verdict",
            "strays": "Apart from the rest",
        }
        return self._table(frame, columns)

    @figure("A ring of wrong answers, with a line between each two that are linked.")
    def module_map(self) -> Pages:
        """The network of wrong answers that go together. One set alone gets no picture."""
        result = self._found.modules
        return [partial(plots.module_map, result)] if result.answers["number"].nunique() > 1 else []

    @figure("How often each misconception is chosen, in parts of the study.")
    def prevalence_by(self) -> Pages:
        """How often each misconception is chosen, by wave, ability and group."""
        return [partial(plots.prevalence, self._found.modules)]
