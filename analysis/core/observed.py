"""The share of students who chose each option: by wave, by group and by ability."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.core.disclosure import Gate, Slice, enough, sets_needed
from analysis.core.inference import wilson_interval
from analysis.core.totals import ability_bands
from analysis.study.data import CORRECT, MISSING, Study

MOST_BINS, BIN_SIZE = 10, 40


def option_shares(study: Study) -> pd.DataFrame:
    """A row for each item's `option` in each `wave`, `by` "all", "group" and "ability".

    `level` is the group's name, or the band of total score from "1", the weakest. Of its
    `students`, whose mean total is `score`, so many `respondents` answered the item and `count`
    chose the option. `share` is count / respondents, with 95% Wilson limits `low` and `high`.
    A level in which too few answered an item has no rows for it. Where `rounded`, the counts are
    to the nearest five, so that nobody can be found by subtraction.
    """
    gate = Gate(study)
    slices, items = gate.slices("all", "group", "ability"), len(gate.study.items)
    levels = pd.DataFrame(
        [
            (
                one.wave,
                one.by,
                one.level,
                len(one.sets),
                one.mean(gate.totals[one.sets].mean(), items),
            )
            for one in slices
        ],
        columns=["wave", "by", "level", "students", "score"],
    )
    return _shares(gate.study, slices, levels.assign(rounded=[one.rounded for one in slices]))


def option_counts(study: Study) -> pd.DataFrame:
    """Each option's `count` and `percent` in the whole study, which are never rounded."""
    counts = _options(study).assign(count=np.concatenate(study.counts()))
    answers = counts.groupby("item")["count"].transform("sum")
    return counts.assign(percent=100 * counts["count"] / answers)


def observed_shares(study: Study, ability: NDArray) -> pd.DataFrame:
    """The shares to draw beside fitted curves, in each `bin` of `ability`, whose mean is `level`.

    Give a random draw of each ability, so that nobody can tell who is in which bin.
    """
    least = max(BIN_SIZE, sets_needed(study))
    bins = ability_bands(ability, least, MOST_BINS)
    members = [np.flatnonzero(bins == number) for number in range(bins.max() + 1)]
    levels = pd.DataFrame(enumerate(ability[s].mean() for s in members), columns=["bin", "level"])
    return _shares(study, [Slice("", "ability", "", sets) for sets in members], levels)


def _options(study: Study) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (item.name, option, code == CORRECT)
            for item in study.items
            for code, option in enumerate(item.options)
        ],
        columns=["item", "option", "correct"],
    )


def _shares(study: Study, slices: Sequence[Slice], levels: pd.DataFrame) -> pd.DataFrame:
    """Every option of every item, for each row of `levels` and its slice."""
    sizes = [len(item.options) for item in study.items]
    answered = [(study.codes[one.sets] != MISSING).sum(axis=0).repeat(sizes) for one in slices]
    counts = [
        one.count(np.concatenate(study.select(one.sets).counts()), respondents)
        for one, respondents in zip(slices, answered, strict=True)
    ]
    table = _options(study).merge(levels, how="cross")
    table = table.assign(respondents=np.ravel(answered, "F"), count=np.ravel(counts, "F"))
    table = table[enough(study, table["respondents"])].reset_index(drop=True)
    low, high = wilson_interval(table["count"], table["respondents"])
    return table.assign(share=table["count"] / table["respondents"], low=low, high=high)
