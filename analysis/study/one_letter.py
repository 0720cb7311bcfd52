"""Rows that give nearly one letter throughout, as from a student who did not read the questions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from analysis.study.data import CORRECT, Item
from analysis.study.table import Column, Mask

NEARLY_ALL = 0.9
FEWEST_ANSWERS = 10
FALSE_ALARMS = 0.01  # honest rows that a whole study may be expected to lose


def one_letter_rows(
    items: Sequence[Item], codes: NDArray[np.int8], printed: Iterable[Column]
) -> Mask:
    """`codes` has a row for each item, and `printed` the letters that the students saw.

    Items with two options say nothing, and are left out.
    A row is marked if one letter makes up 90% of at least ten answers, and a student with the
    same share right, who picked wrong answers as the others do, would hardly ever give such a row.
    """
    marked = np.zeros(codes.shape[1], dtype=bool)
    wide = [len(item.distractors) > 1 for item in items]
    codes, printed = codes[wide], list(compress(printed, wide))
    answered = (codes >= 0).sum(axis=0, dtype=np.int16)
    offers = Counter(letter for column in printed for letter in column.counts)
    for letter in (letter for letter, n in offers.items() if n >= NEARLY_ALL * FEWEST_ANSWERS):
        given = sum((column.holds(letter) for column in printed), np.int16(0))
        rows = np.flatnonzero((answered >= FEWEST_ANSWERS) & (given >= NEARLY_ALL * answered))
        if not len(rows):
            continue
        gave = np.array([column.take(rows).holds(letter) for column in printed])
        total, correct = answered[rows], codes[:, rows] == CORRECT
        right = (correct.sum(axis=0) + 0.5) / (total + 1)
        # The exceptions could have fallen on any of the items.
        chance = (total - gave.sum(axis=0)) * np.log(total)
        for cells, here, hit in zip(codes, gave, correct, strict=True):
            sizes = np.bincount(np.delete(cells, rows).clip(0), minlength=cells.max() + 1)[1:] + 1
            wrong = (1 - right) * sizes[cells[rows] - 1] / sizes.sum()
            chance += here * np.log(np.where(hit, right, wrong))
        seldom_key = 2 * (correct & gave).sum(axis=0) <= len(codes)
        marked[rows] |= seldom_key & (chance < np.log(FALSE_ALARMS / len(marked)))
    return marked
