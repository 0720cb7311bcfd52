"""How often each misconception's answers are chosen where they are on offer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import Gate, enough
from analysis.core.inference import clustered_error, margin, ratio_influence, wilson_interval
from analysis.core.strata import students_in
from analysis.models.adjustments import Adjustments
from analysis.models.calibration import Module
from analysis.study.data import Study

FEWEST_CLASSES = 5  # with fewer, an interval speaks of these classes, not of classes like them
NAMED_ANSWERS, NAMED_LETTERS = 3, 40
KEYS = {"module": "Int64", "label": object}  # the columns that name a misconception
COLUMNS = [*KEYS, "wave", "by", "level", "students", "score", "chosen", "offered"]
COLUMNS += ["percent", "low", "high", "percent_of_wrong", "unit", "rounded"]
CHANGE_COLUMNS = [*KEYS, "first", "last", "change", "low", "high", "unit"]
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


@np.errstate(invalid="ignore", divide="ignore")
def prevalence(
    study: Study, every: list[Misconception], adjustments: Adjustments | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `prevalence` and `change` of `Modules`."""
    if not every:
        return pd.DataFrame(columns=COLUMNS), pd.DataFrame(columns=CHANGE_COLUMNS)
    gate, units = Gate(study), (adjustments or Adjustments(study)).units
    chose, offers, erred = np.stack([one.counts(gate.study) for one in every], axis=1)
    names = pd.DataFrame(map(vars, every), columns=list(KEYS)).astype(KEYS)

    def answered_by_enough(sets: NDArray) -> NDArray[np.bool_]:
        students = [students_in(study, sets[on > 0]) for on in offers[:, sets]]
        return enough(study, np.array(students))

    def overall(sets: NDArray) -> tuple[NDArray, NDArray]:
        return ratio_influence(chose[:, sets], offers[:, sets])

    tables = []
    for one in gate.slices("all", "ability", "group"):
        offered = offers[:, one.sets].sum(axis=1)
        chosen, wrong = (
            one.count(part[:, one.sets].sum(axis=1), offered) for part in (chose, erred)
        )
        error, freedom, unit = _error(study, units, offers, one.sets, overall(one.sets)[1])
        share = chosen / offered
        # The effective sample size. Where nobody or everybody chose it, each unit counts once.
        size = np.fmin(share * (1 - share) / error**2, np.where(error > 0, offered, freedom))
        low, high = wilson_interval(share * size, size, freedom)
        table = names.assign(
            wave=one.wave,
            by=one.by,
            level=one.level,
            students=len(one),
            score=one.mean(100 * gate.totals[one.sets].mean() / len(gate.study.items), 100),
            chosen=chosen,
            offered=offered,
            percent=100 * share,
            low=100 * low,
            high=100 * high,
            percent_of_wrong=100 * (chosen / wrong),
            unit=unit,
            rounded=one.rounded,
        )
        tables.append(table[answered_by_enough(one.sets)])

    change = pd.DataFrame(columns=CHANGE_COLUMNS).astype(KEYS)
    if len(ends := gate.ends or gate.slices("all")) > 1:
        first, *_, last = ends
        (before, falls), (after, rises) = overall(first.sets), overall(last.sets)
        sets = np.append(first.sets, last.sets)
        error, freedom, unit = _error(study, units, offers, sets, np.hstack([-falls, rises]))
        limits = 100 * (after - before + np.outer([0, -1, 1], margin(error, freedom)))
        moved, low, high = limits.round(1) if last.rounded else limits
        change = names.assign(
            first=first.wave,
            last=last.wave,
            change=moved,
            low=low,
            high=high,
            unit=unit,
            before=100 * first.share(before, offers[:, first.sets].sum(axis=1).clip(1)),
            after=100 * last.share(after, offers[:, last.sets].sum(axis=1).clip(1)),
            matched=len(gate.followed[0]),
            rounded=last.rounded,
        )[answered_by_enough(first.sets) & answered_by_enough(last.sets)]
    return pd.concat(tables, ignore_index=True), change


def _error(
    study: Study, units: NDArray, offers: NDArray, sets: NDArray, influence: NDArray
) -> tuple[NDArray, NDArray, str]:
    """Standard errors, their degrees of freedom, and the unit that they take as independent."""
    offered = offers[:, sets]
    error, freedom = clustered_error(influence, units[sets], offered)
    if study.classes is None or study.classes[sets].value_counts().gt(0).sum() < FEWEST_CLASSES:
        return error, freedom, "student"
    classes = study.classes.codes[sets]  # a student in no known class stands alone
    classes = pd.factorize(np.where(classes < 0, -1 - units[sets], classes))[0]
    by_class, freedom = clustered_error(influence, classes, offered)
    return np.fmax(error, by_class), freedom, "class"
