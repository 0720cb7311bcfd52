"""How often each module, and each label, is chosen where it is on offer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from analysis.core.copies import independent_units
from analysis.core.inference import ALPHA
from analysis.meaning.shown import Wave, large_parts, published_classes, shown_waves
from analysis.models.calibration import Module
from analysis.study.blanks import total_scores
from analysis.study.data import MIN_GROUP, Study

FEWEST_CLASSES = 5  # with fewer, an interval speaks of these classes, not of classes like them
BANDS, BAND_SIZE = 5, 15
COLUMNS = ["module", "label", "wave", "by", "level", "students", "score", "chosen", "offered"]
COLUMNS += ["percent", "low", "high", "percent_of_wrong", "unit"]
CHANGE_COLUMNS = ["module", "label", "first", "last", "change", "low", "high", "unit"]


@dataclass(frozen=True)
class Idea:
    """A module by its number, or with none all the wrong answers that carry one label."""

    module: int | None
    label: str | None
    options: tuple[tuple[str, str], ...]  # (item, option)

    def counts(self, study: Study) -> NDArray[np.int16]:
        """For each set, on this idea's items: how often it was chosen, offered, and was wrong."""
        counts = np.zeros((3, len(study)), np.int16)
        for item, codes in zip(study.items, study.codes.T, strict=True):
            mine = {o for name, o in self.options if name == item.name and o not in item.keys}
            if mine:
                codes = np.ascontiguousarray(codes)
                counts[0] += np.array([o in mine for o in (*item.options, None, None)])[codes]
                counts[1] += codes >= 0
                counts[2] += codes > 0
        return counts


def ideas(study: Study, modules: Sequence[Module]) -> list[Idea]:
    labelled: dict[str, list[tuple[str, str]]] = {}
    for item in study.items:
        for option, label in item.misconceptions:
            if option not in item.keys:
                labelled.setdefault(label, []).append((item.name, option))
    return [
        Idea(number, module.label, tuple((one.item, one.option) for one in module.members))
        for number, module in enumerate(modules, start=1)
    ] + [Idea(None, label, tuple(options)) for label, options in labelled.items()]


def module_counts(study: Study, modules: Sequence[Module]) -> pd.DataFrame:
    """For each kept set, how many answers of each module and of each label it chose. Private."""
    return pd.DataFrame(
        {
            f"module_{idea.module}" if idea.module else f"label_{idea.label}": idea.counts(study)[0]
            for idea in ideas(study, modules)
        },
        pd.RangeIndex(len(study)),
    )


def score_bands(scores: NDArray, bands: int) -> NDArray[np.int64]:
    """About equal bands, from 0 upwards. Equal scores stay together."""
    cuts = np.quantile(scores.round(3), np.linspace(0, 1, max(bands, 1) + 1)[1:-1])
    return np.unique(np.searchsorted(cuts, scores.round(3)), return_inverse=True)[1]


class Split:
    """Sets divided into cells, and each cell into the units that are independent."""

    def __init__(self, cells: NDArray, size: int, units: NDArray) -> None:
        self.size, span = size, units.max() + 1
        self.pairs, distinct = pd.factorize(cells.astype(np.int64) % (size + 1) * span + units)
        self.cell_of, self.unit_of = np.divmod(distinct, span)

    def total(self, by_pair: NDArray) -> NDArray:
        return np.bincount(self.cell_of, by_pair, self.size + 1)[: self.size]

    def pulls(self, chosen: NDArray, offered: NDArray) -> tuple[NDArray, NDArray]:
        """How far leaving out each unit moves its cell's ratio, and its share of the cell."""
        y, x = np.bincount(self.pairs, chosen), np.bincount(self.pairs, offered)
        ys, xs = (np.bincount(self.cell_of, part)[self.cell_of] for part in (y, x))
        return (y - x * ys / np.maximum(xs, 1)) / np.maximum(xs - x, 1), x / np.maximum(xs, 1)

    def variance(self, chosen: NDArray, offered: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """For each cell, the ratio's jackknife variance, its units, and what they are worth."""
        pulls, shares = self.pulls(chosen, offered)
        units = np.maximum(self.total(shares > 0), 1)
        worth = 1 / np.maximum(self.total(shares**2), 1e-12)
        return self.total(pulls**2) * (units - 1) / units, units, worth


def _interval(chosen: NDArray, offered: NDArray, splits: list[Split]) -> dict[str, NDArray]:
    """Wilson's interval at the effective sample size, with t for the number of units."""
    y, x = (splits[0].total(np.bincount(splits[0].pairs, part)) for part in (chosen, offered))
    p = y / np.maximum(x, 1)
    variance, units, worth = splits[0].variance(chosen, offered)
    by_class = np.zeros(len(p), bool)
    for split in splits[1:]:
        between, classes, classes_worth = split.variance(chosen, offered)
        by_class = classes >= FEWEST_CLASSES
        variance = np.where(by_class, np.maximum(variance, between), variance)
        worth = np.where(by_class, classes_worth, worth)
    size = np.where(variance > 1e-15, p * (1 - p) / np.maximum(variance, 1e-15), units)
    pull = stdtrit(np.maximum(worth - 1, 1), 1 - ALPHA / 2) ** 2 / np.maximum(
        np.minimum(size, x), 1
    )
    middle, half = p + pull / 2, np.sqrt(pull * p * (1 - p) + pull**2 / 4)
    return {
        "chosen": y.astype(int),
        "offered": x.astype(int),
        "percent": 100 * p,
        "low": 100 * np.clip((middle - half) / (1 + pull), 0, p),
        "high": 100 * np.clip((middle + half) / (1 + pull), p, 1),
        "unit": np.where(by_class, "class", "student"),
    }


def prevalence(study: Study, modules: Sequence[Module]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `prevalence` and `change` of `Modules`."""
    every = ideas(study, modules)
    if not every:
        return pd.DataFrame(columns=COLUMNS), pd.DataFrame(columns=CHANGE_COLUMNS)
    classes, levels = published_classes(study), [independent_units(study)]
    if classes is not None:  # a student in no known class stands alone
        levels.append(
            np.where(classes.codes < 0, len(classes.categories) + levels[0], classes.codes)
        )
    counts = {idea: idea.counts(study) for idea in every}
    scores = 100 * total_scores(study) / len(study.items)
    waves = shown_waves(study, classes)
    tables = [
        table.assign(module=idea.module, label=idea.label, wave=wave.name)
        for wave in waves
        for idea, table in _in_wave(wave, counts, scores[wave.sets], levels)
    ]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
    changes = _changes(counts, waves[0], waves[-1], levels) if len(waves) > 1 else []
    return (
        table[COLUMNS].astype({"module": "Int64"}),
        pd.DataFrame(changes, columns=CHANGE_COLUMNS).astype({"module": "Int64"}),
    )


def _in_wave(
    wave: Wave, counts: dict[Idea, NDArray], scores: NDArray, levels: list[NDArray]
) -> Iterator[tuple[Idea, pd.DataFrame]]:
    bands = score_bands(scores, min(BANDS, len(scores) // BAND_SIZE))
    parts = {
        "all": pd.Categorical.from_codes(np.zeros(len(scores), int), [""]),
        "ability": pd.Categorical(bands + 1).rename_categories(str) if bands.any() else None,
        "group": wave.groups,
        "class": wave.classes,
    }
    splits = {
        by: [Split(part.codes, len(part.categories), units[wave.sets]) for units in levels]
        for by, part in parts.items()
        if part is not None
    }
    for idea, counted in counts.items():
        chosen, offered, wrong = counted[:, wave.sets]
        allowed = dict(zip(["group", "class"], wave.shown(offered > 0), strict=True))
        for by, (split, *coarser) in splits.items():
            students, summed, errors = (
                split.total(np.bincount(split.pairs, part))
                for part in (offered > 0, scores * (offered > 0), wrong)
            )
            table = pd.DataFrame(_interval(chosen, offered, [split, *coarser])).assign(
                by=by,
                level=parts[by].categories,
                students=students.astype(int),
                score=summed / np.maximum(students, 1),
            )
            table["percent_of_wrong"] = 100 * table["chosen"] / np.where(errors, errors, np.nan)
            yield idea, table[allowed.get(by, large_parts(np.append(students, 0)))]


def _changes(counts: dict[Idea, NDArray], first: Wave, last: Wave, levels: list) -> list[tuple]:
    """From the first wave to the last. A unit seen in both is left out of both at once."""
    before, after = first.sets, last.sets
    sets, later = np.append(before, after), np.repeat([0, 1], [len(before), len(after)])
    splits, rows = [Split(later, 2, units[sets]) for units in levels], []
    for idea, part in counts.items():
        chosen, offered, _ = part[:, sets]
        if np.bincount(later, offered > 0).min() < MIN_GROUP:
            continue
        change = np.diff(np.bincount(later, chosen) / np.bincount(later, offered))[0]
        halves: list[float] = []
        for split in splits:
            pulls, _ = split.pulls(chosen, offered)
            _, units, worth = split.variance(chosen, offered)
            if not halves or units.min() >= FEWEST_CLASSES:
                moves = np.bincount(split.unit_of, pulls * (2 * split.cell_of - 1))
                error = np.sqrt(moves @ moves * (1 - 1 / units.max()))
                halves.append(stdtrit(max(worth.min() - 1, 1), 1 - ALPHA / 2) * error)
        ends = 100 * (change + np.array([0, -1, 1]) * max(halves))
        unit = "class" if len(halves) > 1 else "student"
        rows.append((idea.module, idea.label, first.name, last.name, *ends, unit))
    return rows
