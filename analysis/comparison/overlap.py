"""Do two sources hold the same responses, or the same students?"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc

from analysis.models.calibration import Calibration
from analysis.study.data import Study

BEYOND_CHANCE = 1e-4  # strict, since up to 1,225 pairs of sources are checked
CLEAR_CORRELATION = 5.0  # times the square root of the number of students
FEW_SHARED = 0.05  # of the smaller source's students; so few hardly narrow a pooled interval


def same_data(one: Calibration, other: Calibration) -> bool:
    """By their checksums, and by the options' counts, which sorting a file's rows leaves alone."""

    def marks(source: Calibration) -> set[object]:
        counts = frozenset((item.item, item.key_count, *item.counts) for item in source.items)
        return {counts, source.data_sha256, *(origin.data_sha256 for origin in source.sources)}

    return bool(marks(one) & marks(other))


def share_rows(one: Study, other: Study) -> bool:
    """Whether the studies hold the same response sets, in whole or in part.

    Some students give the same answers by chance. But then the two rows with such a pattern lie in
    different studies no more often than two rows picked at random do, which a binomial test checks.
    """
    if one.roster is other.roster:
        return bool(np.isin(one.positions, other.positions).any())
    patterns = pd.Series(np.append(_patterns(one, other), _patterns(other, one)))
    in_one = (patterns.index < len(one)).astype(int)
    rows = pd.Series(in_one).groupby(patterns).agg(["size", "sum"]).query("size == 2")
    by_chance = 2 * in_one.mean() * (1 - in_one.mean())
    return bdtrc((rows["sum"] == 1).sum() - 1, len(rows), by_chance) < BEYOND_CHANCE


def _patterns(study: Study, other: Study) -> NDArray[np.int64]:
    """A number for each row, equal for rows with the same answers to the items that both have."""
    theirs = {item.fingerprint() for item in other.items}
    patterns = np.zeros(len(study), np.int64)
    for item, codes in zip(study.items, study.codes.T, strict=True):
        if item.fingerprint() in theirs:
            answers = [hash(item.fingerprint(label)) for label in item.distractors]
            patterns += np.array([hash(item.fingerprint()), *answers, 0, 0])[codes]
    return patterns


def share_students(one: Study, other: Study) -> bool:
    """Whether the same students answered both, as in two waves.

    Unrelated files often number their students alike, so equal ids count only if their scores go
    together. Each score is taken from the one before, since both files may be sorted by score.
    """
    fewest = FEW_SHARED * min(one.student_count, other.student_count)
    if one.roster is other.roster:
        return len(np.intersect1d(one.students, other.students)) > fewest
    scores = [
        pd.Series(study.number_correct, study.roster["id"].iloc[study.positions])
        .groupby("id", sort=False)
        .mean()
        for study in (one, other)
    ]
    both = pd.concat(scores, axis=1, join="inner").diff()
    return len(both) > fewest and both.corr().iloc[0, 1] * np.sqrt(len(both)) > CLEAR_CORRELATION
