"""The one gate for what may be shared. docs/privacy.md states the promise.

Leaving a small group out of a table is not enough, since the whole less the other groups gives it
back. So the response sets are split once into cells of at least `privacy.min_group` students, and
every shareable count, share and mean adds up whole cells. Any sum or difference of such figures
is then about whole cells too. Tests and models use everyone, and never look at the cells.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.totals import ability_bands, total_scores
from analysis.errors import InputError
from analysis.study.data import MISSING, Study

MOST_BANDS = 5
LEFT_OUT = -1
CLASS_RULE = (
    "Nothing shareable describes a single class. `distractors classes` writes a private page for "
    "each."
)


def shareable(study: Study) -> Study:
    """The study without the items that too few answered, and without groups that are classes."""
    floor = study.settings.privacy.min_group
    enough = answered_by_enough(study)
    if not enough.any():
        raise InputError(
            f"Nothing shareable may describe fewer than {floor} students (`privacy.min_group`), "
            f"and no item was answered by that many: the study has {study.student_count}. "
            "`distractors score` and `distractors classes` still write their private files."
        )
    cleaning, names = study.cleaning, np.array(study.item_names, object)
    if not enough.all():
        rare = dict.fromkeys(names[~enough], f"fewer than {floor} students answered it")
        cleaning = replace(cleaning, set_aside=cleaning.set_aside | rare)
        study = study.select_items(names[enough].tolist())
    if study.groups is not None and (classes := single_classes(study, study.groups)):
        note = f"Groups that are single classes are left out: {len(classes)}. {CLASS_RULE}"
        cleaning = replace(cleaning, notes=(*cleaning.notes, note))
        others = [name for name in study.groups.categories if name not in classes]
        study = replace(study, groups=study.groups.set_categories(others) if others else None)
    return replace(study, cleaning=cleaning)


def answered_by_enough(study: Study) -> NDArray[np.bool_]:
    """For each item, whether at least `privacy.min_group` different students chose an option."""
    floor = study.settings.privacy.min_group
    return np.array([len(pd.unique(study.students[item >= 0])) >= floor for item in study.codes.T])


def single_classes(study: Study, labels: pd.Categorical) -> list[str]:
    """The groups or compared parts that hold one class and no other, and share it with none."""
    if study.classes is None:
        return []
    pairs = pd.DataFrame({"label": labels, "class": study.classes}).dropna().drop_duplicates()
    shared = pairs["label"].duplicated(keep=False) | pairs["class"].duplicated(keep=False)
    return pairs.loc[~shared, "label"].tolist()


def matched_sets(study: Study) -> tuple[NDArray, NDArray, tuple[int, int]]:
    """The positions of each matched student's first and last response set, and the unmatched.

    A match needs the same id, and one item answered both times.
    """
    if study.waves is None:
        return np.zeros(0, int), np.zeros(0, int), (len(study), 0)
    first, last = (np.flatnonzero(study.waves == study.waves.categories[end]) for end in (0, -1))
    _, in_first, in_last = np.intersect1d(
        study.students[first], study.students[last], return_indices=True
    )
    before, after = first[in_first], last[in_last]
    overlap = ((study.codes[before] != MISSING) & (study.codes[after] != MISSING)).any(axis=1)
    matched = int(overlap.sum())
    return before[overlap], after[overlap], (len(first) - matched, len(last) - matched)


class Slice(NamedTuple):
    """Whole cells of one wave. Add up over all the `sets`, never only over those who answered."""

    wave: str  # empty in a study without waves
    by: str  # "all", "group" or "ability"
    level: str  # empty, the group's name, or the band's number from "1", the weakest
    sets: NDArray[np.int64]  # positions in the study


class Cells:
    """A study's response sets, split by wave, then by whether the student is `followed` from the
    first wave to the last, then by group, and last by band of total score.

    Make it from the whole study, never from a selection, so that every table has the same cells.
    """

    def __init__(self, study: Study) -> None:
        self.study, self.floor = shareable(study), study.settings.privacy.min_group
        # The seed is fixed, since the tables of two runs with different seeds could be subtracted.
        self._lots = np.random.default_rng(0).permutation(len(study))
        self._waves, self._wave = [""], np.zeros(len(study), int)
        if study.waves is not None:
            wave = self._split(self._wave, study.waves.codes)
            if (wave != LEFT_OUT).any():  # otherwise the waves are described only together
                self._waves, self._wave = list(study.waves.categories), wave
        self.followed = self._follow()
        self._cell = 2 * self._wave + np.isin(np.arange(len(study)), self.followed)
        self._group = np.full(len(study), LEFT_OUT)
        if (groups := self.study.groups) is not None:
            self._group = self._split(self._cell, groups.codes)
            self._cell = self._cell * (len(groups.categories) + 1) + self._group + 1

    @cached_property
    def totals(self) -> NDArray[np.float64]:
        return total_scores(self.study)

    @property
    def left_out(self) -> int:
        """How many response sets are in no wave's figures."""
        return int((self._wave == LEFT_OUT).sum())

    def slices(self, *by: str) -> Iterator[Slice]:
        """Wave by wave, those of "all", "group" and "ability" that are asked for."""
        groups = [] if self.study.groups is None else self.study.groups.categories
        for code, sets in _members(self._wave).items():
            wave = self._waves[code]
            if "all" in by:
                yield Slice(wave, "all", "", sets)
            if "group" in by:
                for group, own in _members(self._group[sets]).items():
                    yield Slice(wave, "group", groups[group], sets[own])
            if "ability" in by and len(bands := _members(self._bands(sets))) > 1:
                for number, own in enumerate(bands.values(), start=1):
                    yield Slice(wave, "ability", str(number), sets[own])

    def _split(self, cells: NDArray, labels: NDArray) -> NDArray[np.int64]:
        """Leave labels out until, in each cell, every label and the remainder are large or empty.

        A small remainder is made up by lot from the largest label, or with the whole of it.
        """
        split = np.full(len(labels), LEFT_OUT)
        for sets in _members(cells).values():
            sets = sets[np.argsort(self._lots[sets])]
            own, students = labels[sets].astype(int), self.study.students[sets]
            sizes = pd.Series(students).groupby(own).nunique().drop(LEFT_OUT, errors="ignore")
            own[np.isin(own, sizes.index[sizes < self.floor])] = LEFT_OUT
            remainder = np.unique(students[own == LEFT_OUT])
            if 0 < len(remainder) < self.floor:
                largest = own == sizes.idxmax()
                others = pd.unique(students[largest & ~np.isin(students, remainder)])
                drawn = others[: self.floor - len(remainder)]
                can_spare = sizes.max() - len(drawn) >= self.floor
                own[largest & np.isin(students, drawn) if can_spare else largest] = LEFT_OUT
            split[sets] = own
        return split

    def _follow(self) -> NDArray[np.int64]:
        """[first or last wave, student]: the matched sets that tables of change may describe.

        A wave less these gives its other students, who are made up by lot if they are few.
        """
        pairs = np.array(matched_sets(self.study)[:2])
        ends = np.array([[0], [len(self._waves) - 1]])
        pairs = pairs[:, (self._wave[pairs] == ends).all(axis=0) & (len(self._waves) > 1)]
        others = (self._wave == ends).sum(axis=1) - pairs.shape[1]
        if ((others > 0) & (others < self.floor)).any():
            pairs = pairs[:, np.argsort(self._lots[pairs[0]])[self.floor - others.min() :]]
        return pairs if pairs.shape[1] >= self.floor else pairs[:, :0]

    def _bands(self, sets: NDArray) -> NDArray[np.int64]:
        """One wave's bands. Where a cell has too few in a band, they join the band next to it."""
        least = sets_needed(self.study.students[sets], self.floor)
        bands = ability_bands(self.totals[sets].round(3), least, MOST_BANDS)
        for own in _members(self._cell[sets]).values():
            pieces = ability_bands(bands[own], least)
            bands[own] = pd.Series(bands[own]).groupby(pieces).transform("median").round()
        return bands


def sets_needed(students: NDArray, floor: int) -> int:
    """So many of these response sets are sure to come from `floor` different students."""
    return floor * int(np.unique(students, return_counts=True)[1].max())


def _members(labels: NDArray) -> dict[int, NDArray[np.int64]]:
    return {label: np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])}
