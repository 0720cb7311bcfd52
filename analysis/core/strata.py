"""The response sets that were taught and tested together, and those that are one student's."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.study.data import MISSING, Study

FEWEST_FOLLOWED = 10  # students; a wave with fewer is a make-up sitting, and not the last wave


def sittings(study: Study, smallest: int = 1) -> NDArray[np.int64]:
    """For each response set, a number from 0 that it shares with its class in its wave.

    A class with fewer than `smallest` sets in a wave joins those whose class is unknown.
    """
    waves, classes = (label_numbers(labels, len(study)) for labels in (study.waves, study.classes))
    numbers = crossed(classes, waves)
    return crossed(classes * (np.bincount(numbers)[numbers] >= smallest), waves)


def crossed(first: NDArray, second: NDArray) -> NDArray[np.int64]:
    """A number from 0 for each combination that occurs of two numberings from 0."""
    return pd.factorize(first * (second.max() + 1) + second)[0]


def label_numbers(labels: pd.Categorical | None, size: int) -> NDArray[np.int64]:
    """Each label's number from 1, and 0 where it is unknown or the study has no such column."""
    return np.zeros(size, np.int64) if labels is None else labels.codes.astype(np.int64) + 1


def end_waves(study: Study) -> tuple[str, str]:
    """The two waves that a change lies between: the furthest apart that ten students both sat, or
    else the first and the last.
    """
    if study.waves is None:
        return "", ""
    names = list(study.waves.categories)
    for first, last in sorted(combinations(range(len(names)), 2), key=lambda two: two[0] - two[1]):
        sitters = (study.students[study.waves.codes == wave] for wave in (first, last))
        if np.isin(*sitters).sum() >= FEWEST_FOLLOWED:
            return names[first], names[last]
    return names[0], names[-1]


def matched_sets(study: Study) -> tuple[NDArray, NDArray, tuple[int, int]]:
    """The positions of each matched student's sets in the two `end_waves`, and how many students of
    each of those are unmatched. A match needs the same id, and one item answered both times.
    """
    if len(set(ends := end_waves(study))) < 2:
        return np.zeros(0, int), np.zeros(0, int), (len(study), 0)
    first, last = (np.flatnonzero(study.waves == wave) for wave in ends)
    _, in_first, in_last = np.intersect1d(
        study.students[first], study.students[last], return_indices=True
    )
    before, after = first[in_first], last[in_last]
    overlap = ((study.codes[before] != MISSING) & (study.codes[after] != MISSING)).any(axis=1)
    matched = int(overlap.sum())
    return before[overlap], after[overlap], (len(first) - matched, len(last) - matched)
