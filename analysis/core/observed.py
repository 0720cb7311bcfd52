"""The share of students who chose each option: by wave, by group and by ability."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import Cells, sets_needed
from analysis.core.inference import wilson_interval
from analysis.core.totals import ability_bands
from analysis.study.data import CORRECT, MISSING, Study

MOST_BINS, BIN_SIZE = 10, 40


def option_shares(study: Study) -> pd.DataFrame:
    """A row for each item's `option` in each `wave`, `by` "all", "group" and "ability".

    `level` is the group's name, or the band of total score from "1", the weakest. Of its
    `students`, whose mean total is `score`, so many `respondents` answered the item and `count`
    chose the option. `share` is count / respondents, with 95% Wilson limits `low` and `high`.
    A level in which too few answered an item has no rows for it.
    """
    cells = Cells(study)
    slices = list(cells.slices("all", "group", "ability"))
    levels = pd.DataFrame(
        [(*one[:3], len(one.sets), cells.totals[one.sets].mean()) for one in slices],
        columns=["wave", "by", "level", "students", "score"],
    )
    return _shares(cells.study, [one.sets for one in slices], levels)


def observed_shares(study: Study, ability: NDArray) -> pd.DataFrame:
    """The shares to draw beside fitted curves, in each `bin` of `ability`, whose mean is `level`.

    Give a random draw of each ability, so that nobody can tell who is in which bin.
    """
    least = max(BIN_SIZE, sets_needed(study.students, study.settings.privacy.min_group))
    bins = ability_bands(ability, least, MOST_BINS)
    members = [np.flatnonzero(bins == number) for number in range(bins.max() + 1)]
    levels = pd.DataFrame(enumerate(ability[s].mean() for s in members), columns=["bin", "level"])
    return _shares(study, members, levels)


def _shares(study: Study, members: Sequence[NDArray], levels: pd.DataFrame) -> pd.DataFrame:
    """Every option of every item, for each row of `levels` and its `members`."""
    options = pd.DataFrame(
        [
            (item.name, option, code == CORRECT)
            for item in study.items
            for code, option in enumerate(item.options)
        ],
        columns=["item", "option", "correct"],
    )
    sizes = [len(item.options) for item in study.items]
    counts = [np.concatenate(study.select(sets).counts()) for sets in members]
    answered = [(study.codes[sets] != MISSING).sum(axis=0).repeat(sizes) for sets in members]
    table = options.merge(levels, how="cross").assign(
        respondents=np.ravel(answered, "F"), count=np.ravel(counts, "F")
    )
    table = table[table["respondents"] >= study.settings.privacy.min_group].reset_index(drop=True)
    low, high = wilson_interval(table["count"], table["respondents"])
    return table.assign(share=table["count"] / table["respondents"], low=low, high=high)
