"""What each class's teacher is shown of `Classes`. report/class_page.html puts it into words."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.core.disclosure import enough
from analysis.core.inference import ALPHA, Z, wilson_interval
from analysis.meaning.class_excess import beyond_two_largest
from analysis.meaning.classes import COMPARED, Classes

FEWEST_TO_RETEACH, MOST_TO_RETEACH = 3, 5


@dataclass(frozen=True, eq=False)
class OneClass:
    """A class's rows of `Classes` in its last wave. A column that ends in `_before` is from its
    first wave, and one that ends in `_gain` from `Classes.gains`.
    """

    scores: pd.DataFrame  # the whole test first, and then each cluster
    doubts: pd.DataFrame  # each of `Classes.doubtful_keys`, with the `likelier` answer's figures
    questions: pd.DataFrame  # each item's right answer
    mistakes: pd.DataFrame  # the wrong answers, but for those to an item whose key is doubted

    @property
    def hardest(self) -> pd.DataFrame:
        """A wrong answer for each item: what stands out, the surest first, and then the commonest
        wrong answers of the items that the class most surely finds hard.

        So an item that only two students were given does not come first because both missed it.
        """
        wrong = self.mistakes.query("count > 0")
        wrong = wrong.assign(
            p=wrong["p"].where(wrong["stands_out"]),
            at_most=wilson_interval(wrong["right"] / 100 * wrong["students"], wrong["students"])[1],
        )
        wrong = wrong.sort_values(["p", "at_most", "count"], ascending=[True, True, False])
        return wrong.drop_duplicates("item")

    @property
    def reteach(self) -> pd.DataFrame:
        """The first three of the `hardest`, or up to five where more are pressing."""
        hardest = self.hardest
        pressing = (hardest["stands_out"] | hardest["mostly_wrong"]).sum()
        return hardest.head(np.clip(pressing, FEWEST_TO_RETEACH, MOST_TO_RETEACH))

    @property
    def started_with(self) -> pd.DataFrame:
        """The first wave's wrong answers that stood out, and then its commonest."""
        earlier = self.mistakes.query("wave != wave_before and count_before > 0")
        order = ["stands_out_before", "count_before"]
        return earlier.sort_values(order, ascending=False).head(MOST_TO_RETEACH)


def each_class(classes: Classes, refuted: Container[str] = ()) -> Iterator[tuple[str, OneClass]]:
    """Each class's name and figures, without the `refuted` labels of misconceptions.

    A wrong answer's excess was `brought` if it was there in the first wave, and has `grown` if it
    rose beyond chance since. `right` is the percentage who got its item right.
    """
    scores, gains, answers = (
        classes.scores,
        _without_narrow(classes, classes.gains),
        classes.answers,
    )
    if classes.against != "calibration":
        scores, answers = _without_narrow(classes, scores), _without_narrow(classes, answers)
    # A gap from the rest is `clear` if it is beyond the `margin` that chance leaves.
    scores, gains = (
        table.assign(
            margin=table["difference_high"] - table["difference"],
            clear=table["difference_low"] * table["difference_high"] > 0,
        )
        for table in (scores, gains)
    )
    answers = answers.assign(
        stands_out=answers["stands_out"] & answers["p"].notna(),
        variance=answers.eval("percent * (100 - percent) / students"),
        label=[
            "; ".join(label for label in labels.split("; ") if label not in refuted)
            for labels in answers["label"]
        ],
    )
    ends = scores.groupby("class")["wave"].agg(["first", "last"])
    scores = _now_and_before(scores, ends, ["cluster"])
    scores = scores.merge(gains, "left", ["class", "cluster"], suffixes=("", "_gain"))
    now = _now_and_before(answers, ends, ["item", "option"])
    right = now["percent"].where(now["correct"]).groupby([now["class"], now["item"]])
    now = now.assign(
        right=right.transform("max"),
        mostly_wrong=right.transform("max") < 50,
        brought=now["p_before"] < ALPHA,
        grown=now.eval("percent - expected - (percent_before - expected_before)")
        > Z * now.eval("variance + variance_before") ** 0.5,
    )
    doubted = classes.doubtful_keys
    for name, own in now.groupby("class"):
        doubts = doubted.merge(
            own, "left", left_on=["item", "likelier"], right_on=["item", "option"]
        )
        mistakes = own[~own["correct"] & ~own["item"].isin(doubted["item"])]
        yield name, OneClass(scores[scores["class"] == name], doubts, own[own["correct"]], mistakes)


def _without_narrow(classes: Classes, table: pd.DataFrame) -> pd.DataFrame:
    """Blank each figure in which "the other classes" are in effect one class, or a few students."""
    same = list(table.columns.intersection(["wave", "cluster", "item", "option"]))
    others = table.groupby(same)["students"].transform(beyond_two_largest)
    compared = table.filter([*COMPARED, "expected", "p"])
    return table.assign(**compared.where(enough(classes.study, others)))


def _now_and_before(table: pd.DataFrame, ends: pd.DataFrame, same: list[str]) -> pd.DataFrame:
    """Each class's rows of its last wave, beside the `same` rows of its first."""
    before, now = (table[table["wave"] == table["class"].map(ends[end])] for end in ends)
    return now.merge(before, "left", ["class", *same], suffixes=("", "_before"))
