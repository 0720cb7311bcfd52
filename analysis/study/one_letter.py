"""Rows that give nearly one letter throughout, as from a student who did not read the questions."""

from collections import Counter
from itertools import compress

import numpy as np

from analysis.study.data import CORRECT, Codes
from analysis.study.table import Column, Mask

NEARLY_ALL = 0.9
FEWEST_ANSWERS = 10
FALSE_ALARMS = 0.01  # honest rows that a whole study may be expected to lose


def one_letter_rows(codes: Codes, printed: list[Column]) -> Mask:
    """`codes` has a row for each item, and `printed` the letters that the students saw.

    Items with two options say nothing, and are left out.
    A row is marked if one letter makes up 90% of at least ten answers, and a student with the
    same share right, who picked wrong answers as the others do, would hardly ever give such a row.
    """
    marked = np.zeros(codes.shape[1], dtype=bool)
    wide = codes.max(axis=1) > 1
    codes, printed = codes[wide], list(compress(printed, wide))
    answered = (codes >= 0).sum(axis=0)
    offers = Counter(letter for column in printed for letter in column.counts)
    for letter in offers:
        if offers[letter] < NEARLY_ALL * FEWEST_ANSWERS:
            continue
        gave = np.array([column.holds(letter) for column in printed])
        given = gave.sum(axis=0, dtype=np.int16)
        rows = np.flatnonzero((answered >= FEWEST_ANSWERS) & (given >= NEARLY_ALL * answered))
        if not len(rows):
            continue
        total, correct = answered[rows], codes[:, rows] == CORRECT
        right = (correct.sum(axis=0) + 0.5) / (total + 1)
        # The exceptions could have fallen on any of the items.
        chance = (total - given[rows]) * np.log(total)
        for cells, here, hit in zip(codes, gave[:, rows], correct, strict=True):
            sizes = np.bincount(np.delete(cells, rows).clip(0), minlength=cells.max() + 1)[1:] + 1
            wrong = (1 - right) * sizes[cells[rows] - 1] / sizes.sum()
            chance += here * np.log(np.where(hit, right, wrong))
        seldom_key = 2 * (correct & gave[:, rows]).sum(axis=0) <= len(codes)
        marked[rows] |= seldom_key & (chance < np.log(FALSE_ALARMS / len(marked)))
    return marked
