"""Each class against the rest: its scores, its gains, and the wrong answers that draw it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax, stdtrit

from analysis.core.copies import independent_units
from analysis.core.inference import ALPHA
from analysis.meaning.class_excess import THETA, drawn_answers
from analysis.meaning.shown import Wave, class_numbers, published_classes, shown_waves
from analysis.models import Curves
from analysis.models.calibration import Calibration, require_usable
from analysis.study.blanks import SKIPPED, blank_kinds, completed
from analysis.study.data import BLANK_WRONG, MISSING, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.plots.canvas import Ax

FIGURES = ["low", "high", "rest", "difference", "difference_low", "difference_high"]
SCORES = ["class", "wave", "cluster", "students", "percent", *FIGURES]
GAINS = ["class", "first", "last", "cluster", "students", "gain", *FIGURES]
DRAWN = [
    "class",
    "wave",
    "item",
    "option",
    "label",
    "students",
    "percent",
    "expected",
    "p_adjusted",
]


@dataclass(frozen=True, eq=False, repr=False)
class Classes:
    """What `compare_classes` returns. An empty `cluster` is the whole test, and an empty `class`
    the whole study. `rest` is the figure of what the class is compared `against`.
    """

    against: str  # "classes", "calibration" or "nothing"
    withheld: int  # classes that appear in no table
    waves: tuple[str, ...]  # in time order
    scores: pd.DataFrame  # a class, wave and cluster: `percent` correct
    gains: pd.DataFrame  # a class and cluster: its `gain` in points, from `first` wave to `last`
    drawn: pd.DataFrame  # a wrong answer that a class chooses more than `expected`

    def last_scores(self) -> pd.DataFrame:
        return self.scores[self.scores["wave"].isin(self.waves[-1:])]

    def clearest(self, most: int) -> list[str]:
        """The classes, or the `most` whose last scores differ most surely from the rest's."""
        whole = self.last_scores().query("cluster == ''")
        surety = whole["difference"].abs() / (whole["difference_high"] - whole["difference_low"])
        return list(whole["class"][surety.fillna(0).rank(method="first", ascending=False) <= most])

    def table(self) -> pd.DataFrame:
        """`scores` and `gains` in one, told apart by `measure`."""
        scores = self.scores.rename(columns={"percent": "value"}).assign(measure="percent")
        gains = self.gains.rename(columns={"gain": "value", "last": "wave"}).assign(measure="gain")
        both = pd.concat([scores, gains] if len(gains) else [scores], ignore_index=True)
        return both[[*SCORES[:4], "measure", "value", *FIGURES]]

    def plot(self, clusters: list[str] | None = None, *, ax: "Ax" = None) -> "Figure":
        """Each class less the rest, by cluster: see `plots.class_differences`."""
        from analysis import plots

        return plots.class_differences(self, clusters, ax=ax)

    def __repr__(self) -> str:
        return self.scores.to_string(index=False, max_rows=60)

    def _repr_html_(self) -> str:
        return self.scores.to_html(index=False, max_rows=60)


def compare_classes(study: Study, calibration: Calibration | None = None) -> Classes:
    """Compare each class with the study's other students, or a lone class with a calibration's.

    A score is the percentage correct. A skipped item is wrong, and one not given or not reached
    counts as its Rasch chance. A gain is the last wave's score less the first's, over everyone who
    sat each: with a matched gain beside those scores, a student who sat once could be worked out.
    The 95% intervals treat a student, with any copies, as one unit.

    A wrong answer is `drawn` where the class chooses it at least 10 points more often than others
    of the same total score (Mantel-Haenszel), or than the calibration predicts, at p < 0.05 after
    Holm's adjustment over the class's options. Nothing is given for fewer than ten students, or
    where a subtraction would leave fewer.

    Args:
        study: With `classroom`, classes are compared; `name_classes` shows their own names.
        calibration: What a study of one class is compared with.

    >>> from analysis import simulate
    >>> compare_classes(simulate(30, 12)).scores[["cluster", "students"]]
      cluster  students
    0                30
    """
    require_usable(calibration, study)
    classes = published_classes(study)
    if classes is None or np.count_nonzero(classes.value_counts(dropna=False)) < 2:
        classes = pd.Categorical.from_codes(np.zeros(len(study), int), [""])
        curves = _shared_curves(study, calibration.curves()) if calibration else None
        against = "calibration" if curves else "nothing"
    else:
        curves, against = None, "classes"
    waves = shown_waves(study, classes)
    scores, gains = _scores(study, classes, waves, curves)
    drawn = [
        drawn_answers(study, wave, classes[wave.sets], curves).assign(wave=wave.name)
        for wave in waves
        if against != "nothing"
    ]
    withheld = np.count_nonzero(classes.value_counts()) - scores["class"].nunique()
    names = tuple(wave.name for wave in waves if wave.name in set(scores["wave"]))
    return Classes(against, int(withheld), names, scores, gains, _joined(drawn, DRAWN, classes))


def _joined(
    tables: list[pd.DataFrame], columns: list[str], classes: pd.Categorical
) -> pd.DataFrame:
    if not (tables := [table for table in tables if len(table)]):
        return pd.DataFrame(columns=columns)
    table = pd.concat(tables)[columns]
    order = np.argsort(classes.categories.get_indexer(table["class"]), kind="stable")
    return table.iloc[order].reset_index(drop=True)


def _scores(
    study: Study, classes: pd.Categorical, waves: list[Wave], curves: Curves | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    room_of, size = class_numbers(classes)
    pairs, distinct = pd.factorize(independent_units(study) * size + room_of)
    rooms = distinct % size
    members = {"": study.item_names}
    for item in study.items:
        if item.cluster:
            members.setdefault(item.cluster, []).append(item.name)

    codes = np.where(blank_kinds(study) == SKIPPED, np.int8(BLANK_WRONG), study.codes)
    marks, asked = completed(codes), (codes != MISSING).any(axis=0)
    if curves:  # compare like with like
        asked &= np.isin(study.item_names, [item.name for item in curves.items])
    scores, gains = [], []
    for cluster, names in members.items():
        columns = np.isin(study.item_names, names) & asked
        sat = (codes[:, columns] != MISSING).any(axis=1)
        counts = marks @ columns.astype(np.float32) * sat, columns.sum() * sat
        sums, shown, students = [], [], []
        for wave in waves:
            sums.append([np.bincount(pairs[wave.sets], c[wave.sets], len(rooms)) for c in counts])
            shown.append(wave.shown(counts[1][wave.sets] > 0)[1])
            students.append(
                np.bincount(room_of[wave.sets][counts[1][wave.sets] > 0], None, size)[:-1]
            )
            table = _against_rest(np.array(sums[-1:]), [1], rooms, size, "percent")
            table[["low", "high"]] = table[["low", "high"]].clip(0, 100)
            if curves:
                table["rest"] = _predicted(np.array(study.item_names)[columns], curves)
                table[FIGURES[3:]] = table[["percent", "low", "high"]].sub(table["rest"], axis=0)
            labels = {"class": classes.categories, "wave": wave.name, "cluster": cluster}
            scores.append(table.assign(**labels, students=students[-1])[shown[-1]])
        if len(waves) > 1:
            table = _against_rest(np.array([sums[0], sums[-1]]), [-1, 1], rooms, size, "gain")
            labels = {"class": classes.categories, "first": waves[0].name, "last": waves[-1].name}
            table = table.assign(**labels, cluster=cluster, students=students[-1])
            gains.append(table[shown[0] & shown[-1]])
    return _joined(scores, SCORES, classes), _joined(gains, GAINS, classes)


def _against_rest(
    sums: NDArray, signs: list[int], rooms: NDArray, size: int, name: str
) -> pd.DataFrame:
    """A signed sum of ratios, in each class and outside it, from [ratio, (right, answered), unit].

    Its variance is that of its linear approximation, summed over units.
    """
    flat = sums.reshape(-1, len(rooms))
    totals = np.array([np.bincount(rooms, row, size) for row in flat])
    squares = np.array([[np.bincount(rooms, a * b, size) for a in flat] for b in flat])
    units = np.array([np.bincount(rooms, answered > 0, size) for answered in sums[:, 1]])

    def estimate(totals: NDArray, squares: NDArray, units: NDArray) -> tuple[NDArray, ...]:
        answered = np.where(totals[1::2] > 0, totals[1::2], np.nan)
        ratios, weights = totals[::2] / answered, 100 * np.array(signs)[:, None] / answered
        slopes = np.stack([weights, -weights * ratios], axis=1).reshape(totals.shape)
        freedom = np.maximum(units.min(axis=0) - 1, 1)
        variance = np.einsum("ac,abc,bc->c", slopes, squares, slopes) * (1 + 1 / freedom)
        return 100 * np.array(signs) @ ratios, np.maximum(variance, 1e-12), freedom

    own, variance, freedom = estimate(totals, squares, units)
    rest, rest_variance, rest_freedom = estimate(
        *(part.sum(axis=-1, keepdims=True) - part for part in (totals, squares, units))
    )
    both = variance + rest_variance
    welch = both**2 / (variance**2 / freedom + rest_variance**2 / rest_freedom)
    half, wider = stdtrit([freedom, welch], 1 - ALPHA / 2) * np.sqrt([variance, both])
    figures = [
        own,
        own - half,
        own + half,
        rest,
        own - rest,
        own - rest - wider,
        own - rest + wider,
    ]
    return pd.DataFrame(np.transpose(figures)[:-1], columns=[name, *FIGURES])


def _shared_curves(study: Study, curves: Curves) -> Curves | None:
    """The calibration's curves for the items that the study has, with the same key."""
    keys = {item.name: set(item.keys) for item in study.items}
    kept = [n for n, item in enumerate(curves.items) if keys.get(item.name) == set(item.keys)]
    items = tuple(curves.items[n] for n in kept)
    return (
        Curves(curves.model, items, curves.slopes[kept], curves.intercepts[kept]) if kept else None
    )


def _predicted(names: NDArray, curves: Curves) -> float:
    """The percentage correct of the calibration's students on these items."""
    right = curves.probabilities(THETA)[:, 0] @ softmax(-(THETA**2) / 2)
    chances = pd.Series(right, [item.name for item in curves.items]).reindex(names)
    return 100 * chances.mean()
