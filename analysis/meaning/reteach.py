"""What teachers are shown of `Classes`. report/class_page.html puts it into words."""

from collections.abc import Container

import pandas as pd

from analysis.core.disclosure import enough
from analysis.core.inference import ALPHA, Z, wilson_interval
from analysis.meaning.class_excess import beyond_two_largest
from analysis.meaning.classes import COMPARED, Classes

FEWEST_TO_RETEACH, MOST_TO_RETEACH = 3, 5


def for_teachers(classes: Classes, refuted: Container[str] = ()) -> dict[str, pd.DataFrame]:
    """Rows of `Classes` for each class's last wave, without the `refuted` labels.

    - `scores`: the whole test first, and then each cluster.
    - `questions`: each item's right answer.
    - `doubts`: each doubtful key, with the figures of its `likelier` answer.
    - `reteach`: see `_to_reteach`.
    - `started_with`: the first wave's wrong answers that stood out, and then its commonest.

    The last two leave out the items whose key is doubted. A column that ends in `_before` is from
    the class's first wave, and one that ends in `_gain` from `Classes.gains`.
    """
    ends = classes.scores.groupby("class")["wave"].agg(["first", "last"])
    scores = _now_and_before(_shown(classes, classes.scores), ends, "cluster")
    gains = _shown(classes, classes.gains)
    now = _now_and_before(_shown(classes, classes.answers), ends, "item", "option")
    now["right"] = (
        now.eval("percent * correct").groupby([now["class"], now["item"]]).transform("max")
    )
    now["label"] = [
        "; ".join(label for label in labels.split("; ") if label not in refuted)
        for labels in now["label"]
    ]
    doubts = classes.doubtful_keys.merge(ends.reset_index(), "cross").eval("option = likelier")
    mistakes = now[~now["correct"] & ~now["item"].isin(doubts["item"])]
    earlier = mistakes.query("wave != wave_before and count_before > 0")
    earlier = earlier.sort_values(["stands_out_before", "count_before"], ascending=False)
    return {
        "scores": scores.merge(gains, "left", ["class", "cluster"], suffixes=("", "_gain")),
        "questions": now.query("correct"),
        "doubts": doubts.merge(now, "left"),
        "reteach": _to_reteach(mistakes.query("count > 0")),
        "started_with": earlier.groupby("class").head(MOST_TO_RETEACH),
    }


def _to_reteach(wrong: pd.DataFrame) -> pd.DataFrame:
    """Three to five wrong answers for each class, to different items: what stands out, the surest
    first, and then the commonest wrong answer to each of the hardest items.

    The hardest have the lowest upper limit for the percentage `right`, so that an item does not
    come first because both students who were given it missed it. The class has so many items that
    are `mostly_wrong`. An answer's excess was `brought` if it was there in the first wave, and has
    `grown` if it rose beyond chance since.
    """
    change = wrong.eval("percent - expected - (percent_before - expected_before)")
    variance = wrong.eval(
        "percent * (100 - percent) / students"
        " + percent_before * (100 - percent_before) / students_before"
    )
    wrong = wrong.assign(
        brought=wrong["p_before"] < ALPHA,
        grown=change > Z * variance**0.5,
        surety=wrong["p"].where(wrong["stands_out"]),
        at_most=wilson_interval(wrong.eval("right / 100 * students"), wrong["students"])[1],
    )
    wrong = wrong.sort_values(["surety", "at_most", "count"], ascending=[True, True, False])
    wrong = wrong.drop_duplicates(["class", "item"])
    wrong["mostly_wrong"] = (wrong["right"] < 50).groupby(wrong["class"]).transform("sum")
    pressing = wrong.eval("stands_out or right < 50").groupby(wrong["class"]).transform("sum")
    places = wrong.groupby("class").cumcount()
    return wrong[places < pressing.clip(FEWEST_TO_RETEACH, MOST_TO_RETEACH)]


def _shown(classes: Classes, table: pd.DataFrame) -> pd.DataFrame:
    """Blank each figure in which "the other classes" are in effect one class, or a few students.

    Gains are always compared with the other classes, since a calibration has none.
    """
    same = list(table.columns.intersection(["wave", "cluster", "item", "option"]))
    wide = enough(classes.study, table.groupby(same)["students"].transform(beyond_two_largest))
    wide |= classes.against == "calibration" and "gain" not in table
    compared = table.filter([*COMPARED, "expected", "p"]).where(wide)
    return table.assign(**compared, **table.filter(["stands_out"]).where(wide, False))


def _now_and_before(table: pd.DataFrame, ends: pd.DataFrame, *same: str) -> pd.DataFrame:
    """Each class's rows of its last wave, beside the `same` rows of its first."""
    before, now = (table[table["wave"] == table["class"].map(ends[end])] for end in ends)
    return now.merge(before, "left", ["class", *same], suffixes=("", "_before"))
