"""The response sets that were taught and tested together, and those that are one student's."""

from math import prod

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


def tabulate(shape: tuple, *numberings: NDArray, weights: NDArray | None = None) -> NDArray:
    """How many rows, or how much weight, each combination of these numberings from 0 has."""
    return np.bincount(np.ravel_multi_index(numberings, shape), weights, prod(shape)).reshape(shape)


def in_waves(study: Study) -> dict[str, NDArray[np.bool_]]:
    """Which response sets are in each wave. A study without waves is one wave, named ""."""
    if study.waves is None:
        return {"": np.ones(len(study), bool)}
    return {wave: study.waves == wave for wave in study.waves.categories}


def students_in(study: Study, sets: NDArray) -> int:
    """How many different students gave the response sets that a mask or an index picks."""
    return len(pd.unique(study.students[sets]))


def end_waves(study: Study) -> tuple[str, str]:
    """The two waves that a change lies between: the furthest apart that ten students both sat, or
    else the first and the last.
    """
    sitters = {wave: study.students[sets] for wave, sets in in_waves(study).items()}
    names = list(sitters)
    for apart in range(len(names) - 1, 0, -1):
        for first, last in zip(names, names[apart:], strict=False):
            if np.isin(sitters[first], sitters[last]).sum() >= FEWEST_FOLLOWED:
                return first, last
    return names[0], names[-1]


def matched_sets(study: Study) -> tuple[NDArray, NDArray, tuple[int, int]]:
    """The positions of each matched student's sets in the two `end_waves`, and how many students of
    each of those are unmatched. A match needs the same id, and one item answered both times.
    """
    first_wave, last_wave = end_waves(study)
    waves = in_waves(study)
    first = np.flatnonzero(waves[first_wave])
    last = np.flatnonzero(waves[last_wave] & ~waves[first_wave])  # none, in a study of one wave
    _, in_first, in_last = np.intersect1d(
        study.students[first], study.students[last], return_indices=True
    )
    pairs = np.array([first[in_first], last[in_last]])
    before, after = pairs[:, (study.codes[pairs] != MISSING).all(axis=0).any(axis=1)]
    return before, after, (len(first) - len(before), len(last) - len(after))
