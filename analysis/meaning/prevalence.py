"""How often each misconception's answers are chosen where they are on offer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import Gate, enough
from analysis.core.inference import clustered_error, margin, ratio_influence, wilson_interval
from analysis.models.adjustments import Adjustments
from analysis.models.calibration import Module
from analysis.study.data import Study

FEWEST_CLASSES = 5  # with fewer, an interval speaks of these classes, not of classes like them
NAMED_ANSWERS, NAMED_LETTERS = 3, 40
COLUMNS = ["module", "label", "wave", "by", "level", "students", "score", "chosen", "offered"]
COLUMNS += ["percent", "low", "high", "percent_of_wrong", "unit", "rounded"]
CHANGE_COLUMNS = ["module", "label", "first", "last", "change", "low", "high", "unit"]
CHANGE_COLUMNS += ["before", "after", "matched", "rounded"]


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


def prevalence(
    study: Study, every: list[Misconception], adjustments: Adjustments | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `prevalence` and `change` of `Modules`."""
    if not every:
        return pd.DataFrame(columns=COLUMNS), pd.DataFrame(columns=CHANGE_COLUMNS)
    gate, units = Gate(study), (adjustments or Adjustments(study)).units
    counts = np.stack([one.counts(gate.study) for one in every], axis=1)
    names = pd.DataFrame(map(vars, every)).astype({"module": "Int64"})

    def answered_by_enough(sets: NDArray) -> NDArray[np.bool_]:
        students = [pd.unique(study.students[sets[on > 0]]) for on in counts[1][:, sets]]
        return enough(study, np.array([len(own) for own in students]))

    tables = []
    figures: tuple
    for one in gate.slices("all", "ability", "group"):
        chosen, offered, wrong = counts[..., one.sets].sum(axis=2)
        chosen, wrong = one.count(chosen, offered), one.count(wrong, offered)
        influence = ratio_influence(*counts[:2, :, one.sets])[1]
        error, freedom, unit = _error(study, units, one.sets, influence, counts[1][:, one.sets])
        with np.errstate(invalid="ignore", divide="ignore"):
            share = chosen / offered
            # The effective sample size. Where nobody or everybody chose it, each unit counts once.
            size = np.fmin(share * (1 - share) / error**2, np.where(error > 0, offered, freedom))
            percents = 100 * np.array(
                [share, *wilson_interval(share * size, size, freedom), chosen / wrong]
            )
        score = one.mean(100 * gate.totals[one.sets].mean() / len(gate.study.items), 100)
        whom = one.wave, one.by, one.level, len(one.sets)
        figures = *whom, score, chosen, offered, *percents, unit, one.rounded
        table = names.assign(**dict(zip(COLUMNS[2:], figures, strict=True)))
        tables.append(table[answered_by_enough(one.sets)])

    change = pd.DataFrame(columns=CHANGE_COLUMNS).astype({"module": "Int64"})
    if len(ends := gate.ends or gate.slices("all")) > 1:
        first, *_, last = ends
        (before, falls), (after, rises) = (
            ratio_influence(*counts[:2, :, end.sets]) for end in (first, last)
        )
        sets = np.append(first.sets, last.sets)
        error, freedom, unit = _error(
            study, units, sets, np.hstack([-falls, rises]), counts[1][:, sets]
        )
        limits = 100 * (after - before + np.outer([0, -1, 1], margin(error, freedom)))
        limits = limits.round(1) if last.rounded else limits
        shares = (
            100 * end.share(share, counts[1][:, end.sets].sum(axis=1).clip(1))
            for end, share in ((first, before), (last, after))
        )
        figures = first.wave, last.wave, *limits, unit, *shares, len(gate.followed[0]), last.rounded
        change = names.assign(**dict(zip(CHANGE_COLUMNS[2:], figures, strict=True)))
        change = change[answered_by_enough(first.sets) & answered_by_enough(last.sets)]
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
