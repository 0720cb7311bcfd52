"""The share of students at each level who chose each option."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.inference import wilson_interval
from analysis.study.blanks import rest_scores
from analysis.study.data import CORRECT, MISSING, Study

FEWEST_IN_BIN = 5  # students; a smaller bin would come close to showing one student's answers
MOST_BINS = 10
COLUMNS = ["item", "option", "bin", "level", "respondents", "share", "low", "high"]


def observed_shares(study: Study, level: NDArray, least: int | None = None) -> pd.DataFrame:
    """For each item, bin those who answered it by `level`, such as total score or ability.

    Equal levels stay together, and bins are merged until each has `least` response sets (a tenth
    of them by default) and five students. `low` and `high` are 95% Wilson limits.
    """
    sets_each = int(np.unique(study.students, return_counts=True)[1].max())
    parts = []
    for item, codes, answered in zip(
        study.items, study.codes.T, study.codes.T != MISSING, strict=True
    ):
        if answered.sum() < FEWEST_IN_BIN * sets_each:
            continue
        codes, levels = codes[answered], level[answered]
        bins = level_bins(levels, max(least or len(codes) // MOST_BINS, FEWEST_IN_BIN * sets_each))
        sizes = np.bincount(bins)
        chosen = np.array([np.bincount(bins, codes == code) for code in range(len(item.options))])
        low, high = wilson_interval(chosen, sizes)
        options, which = np.indices(chosen.shape).reshape(2, -1)
        parts.append(
            (
                np.full(chosen.size, item.name, object),
                np.array(item.options, object)[options],
                which,
                (np.bincount(bins, levels) / sizes)[which],
                sizes[which],
                *(part.ravel() for part in (chosen / sizes, low, high)),
            )
        )
    columns = map(np.concatenate, zip(*parts, strict=True))
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=False)), columns=COLUMNS)


def option_totals(study: Study) -> pd.DataFrame:
    """Each option's `count` and `percent`, and, given five choosers, their mean `rest_score`."""
    rows = []
    for item, codes, counts, rest in zip(
        study.items, study.codes.T, study.counts(), rest_scores(study), strict=True
    ):
        summed = np.bincount(codes[codes >= 0], rest[codes >= 0], len(counts))
        means = summed / np.where(counts >= FEWEST_IN_BIN, counts, np.nan)
        percents = 100 * counts / max(int(counts.sum()), 1)
        rows += [
            (item.name, option, int(code == CORRECT), counts[code], percents[code], means[code])
            for code, option in enumerate(item.options)
        ]
    return pd.DataFrame(
        rows, columns=["item", "option", "correct", "count", "percent", "rest_score"]
    )


def level_bins(levels: NDArray, least: int) -> NDArray[np.int64]:
    """Number the levels' bins from the lowest, each with at least `least` members."""
    ordered, tops, done = np.sort(levels), [], 0
    while (bins_left := (len(levels) - done) // least) > 1:
        top = ordered[done + (len(levels) - done) // bins_left - 1]
        done = int(np.searchsorted(ordered, top, side="right"))
        if len(levels) - done >= least:
            tops.append(top)
    return np.searchsorted(tops, levels)
