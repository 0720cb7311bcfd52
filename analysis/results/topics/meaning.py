"""Misconceptions: the wrong answers that go together."""

from functools import partial

import pandas as pd

from analysis import plots
from analysis.display.pictures import Pictures
from analysis.display.table import Table
from analysis.meaning.reasons import wave_name
from analysis.results.topics.topic import Topic

MOST_ROWS, MOST_ANSWERS = 12, 4


class MeaningTopic(Topic):
    def side_by_side(self) -> list[int]:
        """The modules whose items lie in one cluster, or follow one another in the test."""
        members = self._found.modules.members
        places = pd.Index(self._found.study.item_names).get_indexer(members["item"])
        return [
            module
            for module, own in members.assign(place=places).groupby("module")
            if own["cluster"].any()
            or own["place"].max() - own["place"].min() < own["item"].nunique()
        ]

    def prevalence(self) -> Table:
        """How common each misconception is. The download has every wave, group and band."""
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
        return self._table(frame, {"name": "Misconception"} | columns, download=result.prevalence)

    def module_members(self) -> Table:
        """Each module's most typical wrong answers. The download has them all."""
        members = self._found.modules.members
        place = members.groupby("module")["loading"].rank(ascending=False, method="first")
        frame = members[place <= MOST_ANSWERS].head(2 * MOST_ROWS)
        names = frame["module"].astype(str) + (". " + frame["label"].astype("string")).fillna("")
        frame = frame.assign(
            module=names.mask(names.duplicated(), ""),
            question=[self._found.names.question(item, 90) for item in frame["item"]],
        )
        columns = {"module": "Misconception", "item": "Item"}
        columns |= {"question": "Question"} if frame["question"].any() else {}
        return self._table(frame, columns | {"option": "Wrong answer"}, download=members)

    def label_checks(self) -> Table:
        """How well each label's answers go together."""
        # Imported here, since it loads SciPy and a cached run seldom needs that.
        from analysis.meaning.label_checks import labels_for_file

        labels = labels_for_file(self._found.modules.labels)
        frame = labels.dropna(subset="p").sort_values("p").head(MOST_ROWS)
        columns: dict = {"label": "Label", "correlation": ("Correlation", ".2f")}
        columns |= {"low": ("From", ".2f"), "high": ("To", ".2f"), "verdict": "Verdict"}
        columns |= {"strays": "Apart from the rest"} if frame["strays"].any() else {}
        return self._table(frame, columns, download=labels)

    def module_map(self) -> Pictures:
        """Each module's most typical wrong answers, and how stable they are."""
        alt = "The wrong answers of each misconception."
        return self._pictures("module-map", alt, [partial(plots.module_map, self._found.modules)])

    def prevalence_by(self) -> Pictures:
        """How often each misconception is chosen, by wave, ability and group."""
        alt = "How often each misconception is chosen, in parts of the study."
        draw = partial(plots.prevalence, self._found.modules)
        return self._pictures("prevalence-by", alt, [draw])
