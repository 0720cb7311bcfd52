"""Rows that give nearly one letter throughout, as from a student who did not read the questions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from analysis.study.data import CORRECT, Item
from analysis.study.marks import spelling
from analysis.study.table import Column

NEARLY_ALL = 0.9
FEWEST_ANSWERS = 10
FALSE_ALARMS = 0.01  # honest rows that a whole study may be expected to lose


def one_letter_rows(
    items: Sequence[Item], codes: NDArray[np.int8], printed: Iterable[Column]
) -> NDArray[np.bool_]:
    """`codes` has a row for each item, and `printed` the letters that the students saw.

    Items with two options say nothing, and are left out.
    A row is marked if one letter makes up 90% of at least ten answers, and a student with the
    same share right, who picked wrong answers as the others do, would hardly ever give such a row.
    """
    marked = np.zeros(codes.shape[1], dtype=bool)
    wide = [len(item.distractors) > 1 for item in items]
    codes, printed = codes[wide], [c.relabel(spelling) for c in compress(printed, wide)]
    answered = (codes >= 0).sum(axis=0)
    offers = Counter(letter for column in printed for letter in column.counts)
    for letter in (letter for letter, n in offers.items() if n >= NEARLY_ALL * FEWEST_ANSWERS):
        gave = np.array([column.holds(letter) for column in printed]) & (codes >= 0)
        given = gave.sum(axis=0, dtype=np.int16)
        rows = np.flatnonzero((answered >= FEWEST_ANSWERS) & (given >= NEARLY_ALL * answered))
        total, correct = answered[rows], codes[:, rows] == CORRECT
        right = (correct.sum(axis=0) + 0.5) / (total + 1)
        # The exceptions could have fallen on any of the items.
        chance = (total - given[rows]) * np.log(total)
        for item, cells, here in zip(compress(items, wide), codes, gave[:, rows], strict=True):
            others = np.delete(cells, rows).clip(0)
            sizes = np.bincount(others, minlength=len(item.options))[1:] + 1
            wrong = (1 - right) * sizes[cells[rows] - 1] / sizes.sum()
            chance += here * np.log(np.where(cells[rows] == CORRECT, right, wrong))
        seldom_key = 2 * (correct & gave[:, rows]).sum(axis=0) <= len(codes)
        marked[rows] |= seldom_key & (chance < np.log(FALSE_ALARMS / len(marked)))
    return marked
