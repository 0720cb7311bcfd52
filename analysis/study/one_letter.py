"""Rows that give nearly one letter throughout, as from a student who did not read the questions."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.study.data import CORRECT, Item

NEARLY_ALL = 0.9
FEWEST_ANSWERS = 10
FALSE_ALARMS = 0.01  # honest rows that a whole study may be expected to lose


def one_letter_rows(items: Sequence[Item], codes: NDArray[np.int8]) -> NDArray[np.bool_]:
    """`codes` has a row for each item. Items with two options say nothing, and are left out.

    A row is marked if one letter makes up 90% of at least ten answers, and a student with the
    same share right, who picked wrong answers as the others do, would hardly ever give such a row.
    """
    marked = np.zeros(codes.shape[1], dtype=bool)
    wide = [pair for pair in zip(items, codes, strict=True) if len(pair[0].distractors) > 1]
    answered = (codes >= 0)[[len(item.distractors) > 1 for item in items]].sum(
        axis=0, dtype=np.int16
    )
    offers = Counter(option for item, _ in wide for option in (*item.keys, *item.distractors))
    for letter in (option for option, n in offers.items() if n >= NEARLY_ALL * FEWEST_ANSWERS):
        if 2 * sum(letter in item.keys for item, _ in wide) > len(wide):
            continue
        places = [(_code_of(letter, item), item, cells) for item, cells in wide]
        given = np.zeros(len(marked), dtype=np.int16)
        for code, _, cells in places:
            given += cells == code
        rows = np.flatnonzero((answered >= FEWEST_ANSWERS) & (given >= NEARLY_ALL * answered))
        if not len(rows):
            continue
        total = answered[rows]
        right = (sum(cells[rows] == CORRECT for _, cells in wide) + 0.5) / (total + 1)
        # The exceptions could have fallen on any of the items.
        chance = (total - given[rows]) * np.log(total)
        for code, item, cells in places:
            others = np.delete(cells, rows)
            share = ((others == code).sum() + 1) / ((others > 0).sum() + len(item.distractors))
            step = right if code == CORRECT else (1 - right) * share
            chance += (cells[rows] == code) * np.log(step)
        marked[rows] |= chance < np.log(FALSE_ALARMS / len(marked))
    return marked


def _code_of(letter: str, item: Item) -> int:
    """One past the last code where the item has no such option."""
    return CORRECT if letter in item.keys else (*item.distractors, letter).index(letter) + 1
