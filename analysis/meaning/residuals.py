"""Each choice of a wrong answer, less what ability, class, wave and a favourite letter explain."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from analysis.core.copies import copy_sets, independent_units
from analysis.models import Fit
from analysis.study.data import MIN_GROUP, Study

MOST_SETS = 20_000  # more would add nothing to a correlation worth reporting
MOST_OPTIONS = 3000
SMALL_CLASS = 15
REPEATS, TIMES_EXPECTED = 5, 20  # a row this common, and this much too common, is a shared sheet
BLOCK = 100  # classmates sampled together
LETTER_SHARE = 1 / 3  # of the items; a label that recurs so often is a letter or a number


@dataclass(frozen=True, eq=False)
class Residuals:
    """A column is a wrong answer: the `codes[column]` of item number `items[column]`.

    Both arrays are [set, column], with variance 1 among those wrong on the column's item and 0 for
    the others. `plain` is net of class, wave and the ability shown by right and wrong. `adjusted`
    is also net of what the student's other wrong answers say of their ability and favourite letter.
    A correlation takes one of each: with two plain those would remain, and with two adjusted they
    would be taken out twice.
    """

    study: Study
    theta: NDArray[np.float64]
    plain: NDArray[np.float32]
    adjusted: NDArray[np.float32]
    units: NDArray[np.int64]  # from 0; equal for one student's sets, or a small class's
    items: NDArray[np.int64]
    codes: NDArray[np.int64]

    @cached_property
    def options(self) -> list[tuple[str, str]]:
        """Each column's item and option, by name."""
        items = [self.study.items[index] for index in self.items]
        return [(item.name, item.options[k]) for item, k in zip(items, self.codes, strict=True)]

    @cached_property
    def overlap(self) -> NDArray[np.float32]:
        """For two columns, how many were wrong on both items. Rivals in one item get 0."""
        wrong = (self.study.codes > 0).astype(np.float32)
        both = wrong.T @ wrong
        np.fill_diagonal(both, 0)
        return both[np.ix_(self.items, self.items)]

    @cached_property
    def products(self) -> NDArray:
        """For two columns, the summed product: `overlap` times their correlation."""
        products = self.plain.T @ self.adjusted
        return (products + products.T) / 2 * (self.overlap > 0)

    def agreement(self, columns: NDArray) -> NDArray[np.float64]:
        """For each set, the summed products of these columns, over pairs in different items."""
        items, places = np.unique(self.items[columns], return_inverse=True)
        one, other = (
            part[:, columns] @ np.eye(len(items))[places] for part in (self.plain, self.adjusted)
        )
        return (one.sum(axis=1) * other.sum(axis=1) - (one * other).sum(axis=1)) / 2


def residuals_of(fitted: Fit, sets: NDArray) -> Residuals:
    """Among those of `sets` who got an item wrong, regress each common wrong answer on what could
    mimic a module: a cubic in ability, a constant for each class in each wave, and their liking
    for each letter on the other items.
    """
    study, theta = fitted.study.select(sets), fitted.abilities["theta"].to_numpy()[sets]
    units, strata = independent_units(fitted.study)[sets], _strata(study)
    by_keys, by_all = (
        np.polynomial.polynomial.polyvander(np.clip(one, -2.5, 2.5), 3)[:, 1:]
        for one in (theta, fitted.curves.abilities(study.codes, fitted.nodes)["theta"].to_numpy())
    )
    common = _common_options(study, pd.factorize(units)[0])
    if study.classes is not None:  # taking out a small class's mean ties its students together
        small = (np.bincount(strata)[strata] < SMALL_CLASS) & (study.classes.codes >= 0)
        units = np.where(small, -1 - study.classes.codes, units)
    places = {index: np.flatnonzero(study.codes[:, index] > 0) for index in common}
    chosen = {i: study.codes[rows, i, None] == common[i] for i, rows in places.items()}
    plain = {i: _less_fit(chosen[i], by_keys[rows], strata[rows]) for i, rows in places.items()}

    letters = _letters(study, common)
    liking = np.zeros((len(study), next((part.shape[1] for part in letters.values()), 0)))
    chances = np.full_like(liking, 3.0)  # shrinks the liking of those with few wrong answers
    for index, rows in places.items():
        liking[rows] += plain[index] @ letters[index]
        chances[rows] += letters[index].sum(axis=0)

    items = np.repeat(list(common), [len(codes) for codes in common.values()]).astype(int)
    both = np.zeros((2, len(items), len(study)), np.float32)
    for index, rows in places.items():
        elsewhere = (liking[rows] - plain[index] @ letters[index]) / chances[rows]
        adjusted = _less_fit(chosen[index], np.hstack([by_all[rows], elsewhere]), strata[rows])
        for matrix, left in zip(both, (plain[index], adjusted), strict=True):
            spread = left.std(axis=0)
            matrix[np.ix_(items == index, rows)] = (
                left / np.where(spread > 1e-6, spread, np.inf)
            ).T
    codes = np.concatenate([np.zeros(0, int), *common.values()])
    return Residuals(study, theta, both[0].T, both[1].T, pd.factorize(units)[0], items, codes)


def independent_sets(fitted: Fit) -> NDArray[np.int64]:
    """One row of each set of copies, and of a large study a sample.

    Classmates are sampled together, since a lone student cannot be told from their class.
    """
    study = fitted.study
    sets = np.sort(np.unique(copy_sets(study), return_index=True)[1])
    rng = np.random.default_rng(study.settings.resampling.seed)
    strata = pd.factorize(_strata(study)[sets])[0]
    blocks = np.bincount(strata) // BLOCK + 1
    block = (blocks.cumsum() - blocks)[strata] + rng.integers(blocks[strata])
    order = np.argsort(rng.permutation(blocks.sum())[block], kind="stable")
    sets = sets[np.sort(order[:MOST_SETS])]

    # A sheet that very many share looks to `copy_sets` like a kind of student.
    codes = study.codes[sets]
    rows = codes.view(f"V{codes.shape[1]}").ravel()
    _, first, which, counts = np.unique(rows, True, True, True)
    common = np.flatnonzero((counts >= REPEATS) & ((codes[first] > 0).sum(axis=1) > 1))
    if len(common):
        logs = fitted.curves.abilities(codes[first[common]], fitted.nodes)["log_likelihood"]
        common = common[counts[common] > TIMES_EXPECTED * len(sets) * np.exp(logs.to_numpy())]
    return sets[~np.isin(which, common) | (first[which] == np.arange(len(sets)))]


def _strata(study: Study) -> NDArray[np.int64]:
    strata = np.zeros(len(study), np.int64)
    for part in (study.classes, study.waves):
        if part is not None:
            strata = strata * (len(part.categories) + 1) + part.codes + 1
    return strata


def _common_options(study: Study, units: NDArray) -> dict[int, NDArray[np.int64]]:
    """For each item, the ranked wrong answers that ten students chose, and ten passed over."""
    choosers = {}
    for index, (item, codes) in enumerate(zip(study.items, study.codes.T, strict=True)):
        chose = np.zeros((len(item.options), units.max() + 1), bool)
        chose[codes[codes > 0], units[codes > 0]] = True
        counts, wrong = chose.sum(axis=1), chose.any(axis=0).sum()
        for code, label in enumerate(item.distractors, start=1):
            if MIN_GROUP <= counts[code] <= wrong - MIN_GROUP and label not in item.unranked:
                choosers[index, code] = counts[code]
    common: dict[int, list[int]] = {}
    for (index, code), _ in sorted(Counter(choosers).most_common(MOST_OPTIONS)):
        common.setdefault(index, []).append(code)
    return {index: np.array(codes) for index, codes in common.items()}


def _letters(study: Study, common: dict[int, NDArray]) -> dict[int, NDArray[np.float64]]:
    """For each item, [common option, letter] with 1 where the option has that letter."""
    uses = Counter(label for item in study.items for label in (*item.keys, *item.distractors))
    letters = [label for label, count in uses.items() if count >= LETTER_SHARE * len(study.items)]
    return {
        index: np.array(
            [[study.items[index].options[code] == one for one in letters] for code in codes], float
        )
        for index, codes in common.items()
    }


def _less_fit(outcomes: NDArray, regressors: NDArray, strata: NDArray) -> NDArray[np.float64]:
    """Least-squares residuals, with a constant for each stratum."""
    strata = pd.factorize(strata)[0]
    both = np.hstack([outcomes, regressors])
    members = sparse.csc_array((np.ones(len(strata)), strata, np.arange(len(strata) + 1)))
    both -= (members @ both / np.bincount(strata)[:, None])[strata]
    y, x = np.hsplit(both, [outcomes.shape[1]])
    return y - x @ np.linalg.lstsq(x.T @ x, x.T @ y, rcond=1e-10)[0]
