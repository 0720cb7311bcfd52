"""Which students a table by wave or by group may describe.

Leaving a small group out of a table is not enough: the whole less the other groups gives it back.
So whatever is left out is made up to ten students, drawn at random from the largest part.
"""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.study.data import ENOUGH_TO_ORDER, MIN_GROUP, MISSING, Study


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


def shown_sets(study: Study) -> NDArray[np.bool_]:
    """The response sets that tables by wave describe.

    Left out are a wave of under ten beside a larger one, and under ten unmatched students of a
    wave, who would be the wave less the transitions. Only a study large enough to be ranked has
    tables of all waves together, so only there are these made up to ten.
    """
    shown = np.ones(len(study), bool)
    if study.waves is None:
        return shown
    wave = study.waves.codes
    sizes = np.bincount(wave, minlength=len(study.waves.categories))
    shown &= sizes[wave] >= min(MIN_GROUP, sizes.max())
    *matched, unmatched = matched_sets(study)
    if len(matched[0]) >= MIN_GROUP:
        for sets, others in zip(matched, unmatched, strict=True):
            if others < MIN_GROUP:
                shown[wave == wave[sets[0]]] = False
                shown[sets] = True
    short = MIN_GROUP - len(np.unique(study.students[~shown]))
    if 0 < short < MIN_GROUP and len(np.unique(study.students)) >= ENOUGH_TO_ORDER:
        largest = study.students[shown & (wave == np.bincount(wave[shown]).argmax())]
        pool = np.setdiff1d(largest, study.students[~shown])
        paired = np.isin(pool, study.students[matched[0]])
        for kind in (paired, ~paired):  # from a kind that can spare them and stay large
            if kind.sum() >= 2 * MIN_GROUP:
                pool = pool[kind]
                break
        shown &= ~np.isin(study.students, _draw(study).permutation(pool)[:short])
    return shown


def shown_labels(study: Study, labels: pd.Categorical) -> pd.Categorical:
    """A group or class for each set, made NaN so that in each wave every label, and the sets with
    none, number either none or at least ten.
    """
    codes, rng = labels.codes.copy(), _draw(study)
    wave = np.zeros(len(study), int) if study.waves is None else study.waves.codes
    for sets in (np.flatnonzero(wave == each) for each in np.unique(wave)):
        own = codes[sets]
        sizes = np.bincount(own[own >= 0], minlength=len(labels.categories) + 1)
        own[sizes[own] < MIN_GROUP] = -1
        short = MIN_GROUP - (own < 0).sum()
        if 0 < short < MIN_GROUP and (own >= 0).any():
            largest = rng.permutation(np.flatnonzero(own == sizes.argmax()))
            own[largest[:short] if len(largest) - short >= MIN_GROUP else largest] = -1
        codes[sets] = own
    return pd.Categorical.from_codes(codes, dtype=labels.dtype)


def shown(study: Study) -> Study:
    """The study as every count, share or mean by wave or by group must see it."""
    sets = shown_sets(study)
    study = study if sets.all() else study.select(sets)
    if study.groups is None:
        return study
    return replace(study, groups=shown_labels(study, study.groups))


def _draw(study: Study) -> np.random.Generator:
    """Seeded by the answers, since two runs with different seeds could be subtracted too."""
    return np.random.default_rng(zlib.crc32(np.ascontiguousarray(study.codes).data))
