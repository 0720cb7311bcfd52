"""The one gate for what may be shared. docs/privacy.md states the promise.

Leaving a small group out of a table is not enough, since the whole less the other groups gives it
back. So the gate takes the sets of students that a report describes in order of importance, and
rounds the figures of any set that would let a reader subtract their way to a few students or to one
class. Nobody is ever left out of a figure, and tests and models never look at the gate.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.strata import (
    crossed,
    end_waves,
    label_numbers,
    matched_sets,
    students_in,
)
from analysis.core.totals import ability_bands, total_scores
from analysis.errors import InputError
from analysis.study.data import Study

MOST_BANDS = 5
ROUNDED_TO = 5  # students
WHOLE_PERCENT_FROM = 40  # students; one percent of their mean then hides one student's score
NEARLY_ALL = 0.8  # a set counts as a class if over this share of those in either are in both
CLASS_RULE = (
    "Nothing shareable describes a single class. `distractors classes` writes a private page for "
    "each."
)


def enough(study: Study, students: Any) -> Any:
    """Whether a shareable figure may describe so many students. It takes arrays too."""
    return students >= study.settings.privacy.min_group


def sets_needed(study: Study) -> int:
    """So many of the study's response sets are sure to come from `enough` different students."""
    most_by_one = np.unique(study.students, return_counts=True)[1].max()
    return study.settings.privacy.min_group * int(most_by_one)


def answered_by_enough(study: Study) -> NDArray[np.bool_]:
    """For each item, whether `enough` different students chose an option."""
    return enough(study, np.array([students_in(study, codes >= 0) for codes in study.codes.T]))


def shareable(study: Study) -> Study:
    """The study without the items that too few answered, and without groups that are classes."""
    floor = study.settings.privacy.min_group
    answered = list(compress(study.item_names, answered_by_enough(study)))
    if not answered:
        raise InputError(
            f"Nothing shareable may describe fewer than {floor} students (`privacy.min_group`), "
            f"and no item was answered by that many: the study has {study.student_count}. "
            "`distractors score` and `distractors classes` still write their private files."
        )
    why = f"fewer than {floor} students answered it"
    if rare := {name: why for name in study.item_names if name not in answered}:
        cleaning = replace(study.cleaning, set_aside=study.cleaning.set_aside | rare)
        study = replace(study.select_items(answered), cleaning=cleaning)
    if study.groups is not None and (classes := single_classes(study, study.groups)):
        note = (
            f"Groups that are single classes, or nearly, are left out: {len(classes)}. {CLASS_RULE}"
        )
        cleaning = replace(study.cleaning, notes=(*study.cleaning.notes, note))
        others = study.groups.categories.drop(classes)
        groups = study.groups.set_categories(others) if len(others) else None
        study = replace(study, groups=groups, cleaning=cleaning)
    return study


def single_classes(study: Study, labels: pd.Categorical) -> list[str]:
    """The groups or compared parts that are one class, or nearly."""
    classes = label_numbers(study.classes, len(study))
    return [name for name in labels.categories if _is_a_class(classes, labels == name)]


def _is_a_class(classes: NDArray, inside: NDArray, sizes: NDArray | int = 1) -> bool:
    """Whether the rows `inside` are nearly those of one class. Each stands for `sizes` students.

    A class that is nearly all the rows does not count: whoever reports on them describes it anyway.
    """
    whole, within = (np.bincount(classes, part * sizes) for part in (classes >= 0, inside))
    either = whole + within.sum() - within
    alike = (within > NEARLY_ALL * either) & (whole < NEARLY_ALL * whole.sum())
    return bool(alike[1:].any())


@dataclass(frozen=True, eq=False)
class Slice:
    """All the students of one wave that a figure names. Publish their figures through its methods,
    with `rounded` beside them.
    """

    wave: str  # empty in a study without waves
    by: str  # "all", "group", "ability" or "followed"
    level: str  # empty, the group's name, or the band's number from "1", the weakest
    sets: NDArray[np.int64]  # positions in the study
    rounded: bool = False

    def __len__(self) -> int:
        return len(self.sets)

    def count(self, counts: Any, most: Any = np.inf) -> Any:
        """The counts as they may be published. Rounding never takes one above `most`."""
        if not self.rounded:
            return counts
        return np.minimum(np.rint(counts / ROUNDED_TO) * ROUNDED_TO, most).astype(int)

    def share(self, shares: Any, respondents: Any) -> Any:
        if not self.rounded:
            return shares
        return self.count(np.nan_to_num(shares * respondents), respondents) / respondents

    def mean(self, mean: Any, out_of: float) -> Any:
        """A mean score. A rounded one is a whole percentage, or coarser for few students."""
        step = out_of / 100 * np.ceil(WHOLE_PERCENT_FROM / max(len(self), 1))
        return np.rint(mean / step) * step if self.rounded else mean


class Gate:
    """The slices of a study that may be described, and which of them only in rounded figures.

    The whole study is always exact, and so is the mean change of the students who are `followed`
    from one wave to another. Then come those students' two `ends`, the waves, the groups, and last
    the bands of total score. Make it from the whole study, so that every table has the same slices.
    The `bands` take most of the time and decide nothing before them, so they may be left out.
    """

    def __init__(self, study: Study, bands: bool = True) -> None:
        self.study = study = shareable(study)
        self._waves = label_numbers(study.waves, len(study))
        self._classes = label_numbers(study.classes, len(study))
        whole = Slice("", "all", "", np.arange(len(study)))
        pairs = np.array(matched_sets(study)[:2])
        self.followed = pairs if enough(study, pairs.shape[1]) else pairs[:, :0]
        before, after = map(self._marked, self.followed)
        self._exact = [self._marked(whole.sets), after - before]
        ends = zip(end_waves(study), self.followed, strict=True)
        self.ends = self._admit([Slice(w, "followed", "", sets) for w, sets in ends if len(sets)])
        named = self._large(study.waves, whole)
        waves = self._admit([Slice(name, "all", "", sets) for name, sets in named]) or [whole]
        self._withheld: list[str] = []
        groups = [self._admit(self._groups(wave)) for wave in waves]
        self._slices: list[Slice] = []
        for wave, own in zip(waves, groups, strict=True):
            self._slices += [wave, *own, *self._admit(self._bands(wave) if bands else [])]

    @cached_property
    def totals(self) -> NDArray[np.float64]:
        return total_scores(self.study)

    def slices(self, *by: str) -> list[Slice]:
        """Wave by wave, those of "all", "group" and "ability" that are asked for."""
        return [one for one in self._slices if one.by in by]

    def notes(self) -> tuple[str, ...]:
        """A sentence on the groups that are tested, but whose shares and means are withheld."""
        names = "” and “".join(dict.fromkeys(self._withheld))
        note = f"Shares and means that would give a single class away are withheld for “{names}”."
        return (note,) if names else ()

    def both_times(self, answered: NDArray[np.bool_]) -> tuple[NDArray, Slice]:
        """The followed sets [first or last, student] of those who `answered` an item both times,
        and the slice through which a table of their moves is published.
        """
        pairs = self.followed[:, answered[self.followed].all(axis=0)]
        rounded = any(end.rounded for end in self.ends) or self._gives_away(pairs, answered)
        return pairs, replace(self.ends[0], sets=pairs[0], rounded=rounded)

    def _marked(self, sets: NDArray) -> NDArray[np.int8]:
        return np.bincount(sets, minlength=len(self.study)).astype(np.int8)

    def _large(self, labels: pd.Categorical | None, within: Slice) -> Iterator[tuple[str, NDArray]]:
        """Each label that enough of a slice's students have, with their sets."""
        if labels is None:
            return
        for name in labels.categories:
            sets = within.sets[labels[within.sets] == name]
            if enough(self.study, students_in(self.study, sets)):
                yield name, sets

    def _groups(self, wave: Slice) -> list[Slice]:
        """Rounding hides a few students but not a class, so a group that would give one away is
        withheld. That is the smallest group, where the rest of the wave is a class.
        """
        classes = self._classes[wave.sets]
        large = [
            replace(wave, by="group", level=name, sets=sets)
            for name, sets in self._large(self.study.groups, wave)
        ]
        inside = {one: np.isin(wave.sets, one.sets) for one in large}
        shown = [one for one in large if not _is_a_class(classes, inside[one])]
        while shown and _is_a_class(classes, ~np.any([inside[one] for one in shown], axis=0)):
            shown.remove(min(reversed(shown), key=len))
        self._withheld += [one.level for one in large if one not in shown]
        return shown

    def _bands(self, wave: Slice) -> list[Slice]:
        """Rounding would swamp the figures of a small band, so a rounded wave has larger ones."""
        least = sets_needed(self.study.select(wave.sets)) * (1 + wave.rounded)
        bands = ability_bands(self.totals[wave.sets].round(3), least, MOST_BANDS)
        return [
            replace(wave, by="ability", level=str(band + 1), sets=wave.sets[bands == band])
            for band in range(bands.max() + 1)
            if bands.any()
        ]

    def _admit(self, slices: list[Slice]) -> list[Slice]:
        """Round the smallest of these slices until the others give nobody away. Those of a rounded
        wave are rounded already.
        """
        exact = [one for one in slices if not one.rounded]
        while exact and self._gives_away([one.sets for one in exact]):
            exact.remove(min(reversed(exact), key=len))
        self._exact += [self._marked(one.sets) for one in exact]
        return [replace(one, rounded=one not in exact) for one in slices]

    def _gives_away(self, parts: Iterable[NDArray], counted: NDArray | bool = True) -> bool:
        """Whether sums and differences of the exact figures, and of figures for these `parts`,
        describe a few students or a class. Only the sets that are `counted` are in any figure.

        Sets that no figure tells apart form a cell. Gaussian elimination cancels the largest cells
        first, which leaves the combinations that are about the fewest students.
        """
        figures = np.array([*self._exact, *map(self._marked, parts)]) * counted
        # A random sum of the figures is equal for two sets only if every figure treats them alike.
        sums = np.random.default_rng(0).integers(2**40, size=len(figures)) @ figures
        cells = pd.factorize(sums)[0]
        kinds = crossed(crossed(cells, self._waves), self._classes)
        _, first, sizes = np.unique(kinds, return_index=True, return_counts=True)
        cell_sizes = np.bincount(cells)[cells[first]]
        rows, waves = figures[:, first].astype(float), self._waves[first]
        for row in rows:
            lead = np.argmax(cell_sizes * (abs(row) > 1e-9))
            if abs(row[lead]) > 1e-9:
                pivot = row / row[lead]
                rows -= np.outer(rows[:, lead], pivot)
                row[:] = pivot
        return any(
            # A student has one set in each wave, so the fullest wave counts the students.
            not enough(self.study, np.bincount(waves, sizes * inside).max())
            or _is_a_class(self._classes[first], inside, sizes * np.isin(waves, waves[inside]))
            for inside in abs(rows) > 1e-9
            if inside.any()
        )
