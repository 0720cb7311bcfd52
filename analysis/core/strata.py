"""Class by wave: the response sets that were taught together and sat the test together."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.study.data import Study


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
