"""Each class against the rest: its scores, its gains, and the wrong answers that draw it.

All of this is private. `class_summary` has what a report may say of classes.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.inference import clustered_error, margin, ratio_influence
from analysis.core.strata import in_waves, matched_sets
from analysis.core.totals import earned
from analysis.meaning.class_excess import FEWEST_TO_COMPARE, beyond_two_largest, class_answers
from analysis.models.adjustments import Adjustments
from analysis.models.calibration import Calibration, match
from analysis.models.random_rows import LOG_PRIOR, THETA
from analysis.quality.screening import doubtful_keys
from analysis.study import as_study
from analysis.study.blanks import ANSWERED, SKIPPED, blank_kinds
from analysis.study.data import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.plots.canvas import Ax

DIFFERENCE = ["difference", "difference_low", "difference_high"]
COMPARED = ["rest", *DIFFERENCE, "margin"]


@dataclass(frozen=True, eq=False, repr=False)
class Classes:
    """What `compare_classes` returns. It names classes, so it is not for publishing.

    An empty `cluster` is the whole test, and an empty `class` the whole study. `rest` is the figure
    of what the class is compared `against`, and `low` and `high` are 95% limits. The `difference`
    from the rest has limits that lie a `margin` to either side.

    `answers` has a row for each class, wave and option, with the `label` of its misconception. Of
    the `students` who answered the item, `count` chose it. That `percent` has an `expected` value
    at the class's total scores, and a wrong answer `stands_out` if it is surely well above that.
    """

    against: str  # "classes", "calibration" or "nothing"
    study: Study  # with every item that counts in the marks
    scores: pd.DataFrame  # a class, wave and cluster: `percent` correct
    gains: pd.DataFrame  # a class and cluster: its `gain` in points, from `first` wave to `last`
    answers: pd.DataFrame

    @cached_property
    def doubtful_keys(self) -> pd.DataFrame:
        """As `Results.doubtful_keys`, but in the real wording, and for a study of any size."""
        return doubtful_keys(self.study)

    @property
    def drawn(self) -> pd.DataFrame:
        """The wrong answers that stand out."""
        return self.answers.query("stands_out").reset_index(drop=True)

    def last_scores(self) -> pd.DataFrame:
        return self.scores[self.scores["wave"] == self.scores["wave"].iloc[-1]]

    def plot(self, clusters: list[str] | None = None, *, ax: "Ax" = None) -> "Figure":
        """Each class less the rest, by cluster: see `plots.class_differences`."""
        from analysis import plots

        return plots.class_differences(self, clusters, ax=ax)

    def __repr__(self) -> str:
        return self.scores.to_string(index=False, max_rows=60)

    def _repr_html_(self) -> str:
        return self.scores.to_html(index=False, max_rows=60)


def compare_classes(
    study: Study,
    calibration: Calibration | None = None,
    adjustments: Adjustments | None = None,
) -> Classes:
    """Compare each class with the study's other students, or a lone class with a calibration's.

    A score is the percentage correct, of everyone who sat the wave. Items that everyone or no one
    got right count too. A skipped item is wrong, and one not given or not reached counts as its
    Rasch chance. A gain is the mean change of the students who sat both the first wave and the
    last. The intervals treat a student, with any copies, as one unit.

    A wrong answer stands out where the class chooses it at least 10 points more
    often than students of the same wave, group and total score do (Mantel-Haenszel), or than the
    calibration predicts, at p < 0.05 after Bonferroni's bound over the class's answers in that
    wave. Copies count once there, and a row counts by its chance of not being random.

    Args:
        study: With `classroom`, its classes are compared, under their own names.
        calibration: What the classes are compared with instead, if there are only one or two.
        adjustments: The study's own, where they are at hand.

    >>> from analysis import simulate
    >>> compare_classes(simulate(30, 12)).scores[["cluster", "students"]]
      cluster  students
    0                30
    """
    adjustments = adjustments or Adjustments(as_study(study))
    study = marked = as_study(study).with_constant_items
    people = pd.DataFrame({"class": "", "wave": ""}, range(len(study)))
    for name, labels in ("class", study.classes), ("wave", study.waves):
        people[name] = people[name] if labels is None else labels.astype(object)
    rooms, known = people["class"], None
    sizes = rooms.value_counts(dropna=False)
    if calibration and beyond_two_largest(sizes) < FEWEST_TO_COMPARE:
        known = match(study, calibration)
        study = study.select_items(known.study.item_names)

    clusters = pd.Series([item.cluster for item in study.items])
    members = pd.get_dummies(clusters, dtype=float)[clusters.dropna().unique()]
    members.insert(0, "", 1.0)
    members /= members.sum()  # [item, cluster]: each item's weight in the cluster's score
    kinds, units = blank_kinds(study), adjustments.units
    reached = np.isin(kinds, [ANSWERED, SKIPPED]) @ members > 0
    percents = (100 * earned(study.codes, kinds) @ members).where(reached)
    scores = {
        wave: _against_rest(percents[sets], rooms, units, "percent")
        for wave, sets in in_waves(study).items()
        if sets.any()
    }
    waves, (before, after, _) = tuple(scores), matched_sets(study)
    table = pd.concat(scores, names=["wave"]).reset_index(0).reset_index(drop=True)
    change = percents.iloc[after] - percents.iloc[before].to_numpy()
    gains = _against_rest(change, rooms, units, "gain").assign(first=waves[0], last=waves[-1])
    answers = class_answers(study, people, known, adjustments)
    if known:
        right = percent_correct(known.calibration)
        answers["rest"] = answers["item"].map(right).where(answers["correct"])
        table["rest"] = table["cluster"].map(right.to_numpy() @ members)
        table[DIFFERENCE] = table[["percent", "low", "high"]].sub(table["rest"], axis=0)
        table["margin"] = table["high"] - table["percent"]
    table[["low", "high"]] = table[["low", "high"]].clip(0, 100)
    against = "calibration" if known else "classes" if len(sizes) > 1 else "nothing"
    return Classes(against, marked, table, gains, answers)


def percent_correct(calibration: Calibration) -> pd.Series:
    """The percentage of the calibration's students who got each item right, by its 2PL."""
    right = calibration.curves("2pl").probabilities(THETA)[:, 0] @ np.exp(LOG_PRIOR)
    return pd.Series(100 * right, [item.item for item in calibration.items])


def _column_means(values: pd.DataFrame, units: NDArray) -> NDArray[np.float64]:
    """Each column's mean, count, standard error and degrees of freedom. The rows are labelled by
    their positions in `units`, which are the independent units.
    """
    counted = values.notna().to_numpy(float).T
    mean, influence = ratio_influence(values.fillna(0).to_numpy().T, counted)
    errors = clustered_error(influence, pd.factorize(units[values.index])[0], counted)
    return np.array([mean, counted.sum(axis=1), *errors])


@np.errstate(divide="ignore", invalid="ignore")
def _against_rest(
    values: pd.DataFrame, rooms: pd.Series, units: NDArray, name: str
) -> pd.DataFrame:
    """A row for each class and column: its mean, under `name`, and that of the other students."""
    rows: list[tuple] = []
    if len(values):
        whole, everyone, whole_error, whole_freedom = _column_means(values, units)
    for room, own in values.groupby(rooms):
        mean, students, error, freedom = _column_means(own, units)
        others = everyone - students
        rest = np.where(others, whole * everyone - mean * students, np.nan) / others
        # The rest are taken to vary as everyone does, which saves a pass over them for each class.
        both = np.hypot(error, whole_error * np.sqrt(everyone / others))
        reach = margin(both, np.minimum(freedom, whole_freedom - freedom).clip(1))
        own_figures = _with_limits(mean, margin(error, freedom))
        compared = rest, *_with_limits(mean - rest, reach), reach
        rows += zip(repeat(room), values, students.astype(int), *own_figures, *compared)
    columns = ["class", "cluster", "students", name, "low", "high", *COMPARED]
    return pd.DataFrame(rows, columns=columns).query("students > 0")


def _with_limits(estimate: NDArray, reach: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    return estimate, estimate - reach, estimate + reach
