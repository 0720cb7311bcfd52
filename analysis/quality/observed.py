"""The share of students at each level who chose each option."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.inference import wilson_interval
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
    tables = []
    for item, codes in zip(study.items, study.codes.T, strict=True):
        answered = codes != MISSING
        if answered.sum() < FEWEST_IN_BIN * sets_each:
            continue
        codes, levels = codes[answered], level[answered]
        bins = level_bins(levels, max(least or len(codes) // MOST_BINS, FEWEST_IN_BIN * sets_each))
        sizes = np.bincount(bins)
        chosen = np.array([np.bincount(bins, codes == code) for code in range(len(item.options))])
        low, high = wilson_interval(chosen, sizes)
        options, which = np.indices(chosen.shape).reshape(2, -1)
        columns = (
            item.name,
            np.array(item.options, object)[options],
            which,
            (np.bincount(bins, levels) / sizes)[which],
            sizes[which],
            *(part.ravel() for part in (chosen / sizes, low, high)),
        )
        tables.append(pd.DataFrame(dict(zip(COLUMNS, columns, strict=True))))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)


def option_totals(study: Study) -> pd.DataFrame:
    """Each option's `count` and `percent`, and, given five choosers, their mean `rest_score`."""
    total, tables = study.number_correct, []
    for item, codes, counts in zip(study.items, study.codes.T, study.counts(), strict=True):
        correct = (np.arange(len(counts)) == CORRECT).astype(int)
        summed = np.bincount(codes[codes >= 0], total[codes >= 0], len(counts))
        columns = {
            "option": item.options,
            "correct": correct,
            "count": counts,
            "percent": 100 * counts / max(int(counts.sum()), 1),
            "rest_score": summed / np.where(counts >= FEWEST_IN_BIN, counts, np.nan) - correct,
        }
        tables.append(pd.DataFrame({"item": item.name, **columns}))
    return pd.concat(tables, ignore_index=True)


def level_bins(levels: NDArray, least: int) -> NDArray[np.int64]:
    """Number the levels' bins from the lowest, each with at least `least` members."""
    ordered, tops, done = np.sort(levels), [], 0
    while (bins_left := (len(levels) - done) // least) > 1:
        top = ordered[done + (len(levels) - done) // bins_left - 1]
        done = int(np.searchsorted(ordered, top, side="right"))
        if len(levels) - done >= least:
            tops.append(top)
    return np.searchsorted(tops, levels)
