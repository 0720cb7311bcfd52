"""How often each misconception's answers are chosen where they are on offer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.copies import independent_units
from analysis.core.disclosure import Cells
from analysis.core.inference import clustered_error, margin, ratio_influence, wilson_interval
from analysis.models.calibration import Module
from analysis.study.data import Study

FEWEST_CLASSES = 5  # with fewer, an interval speaks of these classes, not of classes like them
NAMED_ANSWERS, NAMED_LETTERS = 3, 40
COLUMNS = ["module", "label", "wave", "by", "level", "students", "score", "chosen", "offered"]
COLUMNS += ["percent", "low", "high", "percent_of_wrong", "unit"]
CHANGE_COLUMNS = ["module", "label", "first", "last", "change", "low", "high", "unit"]
CHANGE_COLUMNS += ["before", "after", "matched"]


@dataclass(frozen=True)
class Misconception:
    """A module by its number or, with no number, all the wrong answers that carry one label."""

    module: int | None
    label: str | None
    name: str  # the label, or else the answers that best stand for it
    options: tuple[tuple[str, str], ...]  # (item, option)

    def counts(self, study: Study) -> NDArray[np.int16]:
        """For each response set: how many of these answers it chose, on how many of their items it
        chose an option, and on how many a wrong one. Private.
        """
        counts = np.zeros((3, len(study)), np.int16)
        for item, codes in zip(study.items, study.codes.T, strict=True):
            if mine := {o for name, o in self.options if name == item.name and o not in item.keys}:
                is_mine = np.array([option in mine for option in (*item.options, None, None)])
                counts += [is_mine[codes], codes >= 0, codes > 0]
        return counts


def misconceptions(study: Study, modules: Sequence[Module]) -> list[Misconception]:
    """The modules, and then the study's labels."""
    wording = {
        (item.name, option): f"“{text[:NAMED_LETTERS]}{'…' * (len(text) > NAMED_LETTERS)}”"
        for item in study.items
        for option, text in item.option_texts
    }
    every = []
    for number, module in enumerate(modules, start=1):
        members = sorted(module.members, key=lambda member: -member.loading)
        options = tuple((member.item, member.option) for member in members)
        named = [f"{one[0]} {wording.get(one, one[1])}" for one in options[:NAMED_ANSWERS]]
        more = f" and {len(options) - len(named)} more" * (len(options) > len(named))
        name = module.label or ", ".join(named) + more
        every.append(Misconception(number, module.label, name, options))
    labelled: dict[str, list[tuple[str, str]]] = {}
    for item in study.items:
        for option, label in item.misconceptions:
            if option not in item.keys:
                labelled.setdefault(label, []).append((item.name, option))
    return every + [Misconception(None, one, one, tuple(labelled[one])) for one in labelled]


def module_counts(study: Study, modules: Sequence[Module]) -> pd.DataFrame:
    """For each kept set, how many answers of each module and of each label it chose. Private."""
    return pd.DataFrame(
        {
            f"module_{one.module}" if one.module else f"label_{one.label}": one.counts(study)[0]
            for one in misconceptions(study, modules)
        },
        study.index,
    )


def prevalence(study: Study, every: list[Misconception]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `prevalence` and `change` of `Modules`. Every figure adds up whole cells."""
    if not every:
        return pd.DataFrame(columns=COLUMNS), pd.DataFrame(columns=CHANGE_COLUMNS)
    cells, units = Cells(study), independent_units(study)
    counts = np.stack([one.counts(cells.study) for one in every], axis=1)
    names = pd.DataFrame(map(vars, every)).astype({"module": "Int64"})

    def answered_by_enough(sets: NDArray) -> NDArray[np.bool_]:
        students = [pd.unique(study.students[sets[on > 0]]) for on in counts[1][:, sets]]
        return np.array([len(own) >= cells.floor for own in students])

    tables, waves = [], dict[str, NDArray]()
    for wave, by, level, sets in cells.slices("all", "ability", "group"):
        chosen, offered, wrong = counts[..., sets].sum(axis=2)
        share, influence = ratio_influence(*counts[:2, :, sets])
        error, freedom, unit = _error(study, units, sets, influence, counts[1][:, sets])
        with np.errstate(invalid="ignore", divide="ignore"):
            # The effective sample size. Where nobody or everybody chose it, each unit counts once.
            size = np.fmin(share * (1 - share) / error**2, np.where(error > 0, offered, freedom))
            percents = 100 * np.array(
                [share, *wilson_interval(share * size, size, freedom), chosen / wrong]
            )
        score = 100 * cells.totals[sets].mean() / len(cells.study.items)
        figures = wave, by, level, len(sets), score, chosen, offered, *percents, unit
        table = names.assign(**dict(zip(COLUMNS[2:], figures, strict=True)))
        tables.append(table[answered_by_enough(sets)])
        waves.setdefault(wave, sets)  # a wave's first slice is the whole of it

    change = pd.DataFrame(columns=CHANGE_COLUMNS).astype({"module": "Int64"})
    if len(waves) > 1:
        first, *_, last = waves
        matched = cells.followed.shape[1]
        ends = cells.followed if matched else (waves[first], waves[last])
        (before, falls), (after, rises) = (ratio_influence(*counts[:2, :, sets]) for sets in ends)
        sets = np.concatenate(ends)
        error, freedom, unit = _error(
            study, units, sets, np.hstack([-falls, rises]), counts[1][:, sets]
        )
        limits = 100 * (after - before + np.outer([0, -1, 1], margin(error, freedom)))
        figures = first, last, *limits, unit, 100 * before, 100 * after, matched
        change = names.assign(**dict(zip(CHANGE_COLUMNS[2:], figures, strict=True)))
        change = change[answered_by_enough(ends[0]) & answered_by_enough(ends[1])]
    return pd.concat(tables, ignore_index=True)[COLUMNS], change[CHANGE_COLUMNS]


def _error(
    study: Study, units: NDArray, sets: NDArray, influence: NDArray, offered: NDArray
) -> tuple[NDArray, NDArray, str]:
    """Standard errors, their degrees of freedom, and the unit that they take as independent."""
    error, freedom = clustered_error(influence, units[sets], offered)
    if study.classes is None or study.classes[sets].value_counts().gt(0).sum() < FEWEST_CLASSES:
        return error, freedom, "student"
    classes = study.classes.codes[sets]  # a student in no known class stands alone
    classes = pd.factorize(np.where(classes < 0, -1 - units[sets], classes))[0]
    by_class, freedom = clustered_error(influence, classes, offered)
    return np.fmax(error, by_class), freedom, "class"
