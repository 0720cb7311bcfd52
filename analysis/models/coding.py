"""All three models as one thing: blocks of categories, each block a multinomial logit.

The 2PL has one block an item (wrong, right). Bock's model has one, with a category for each
option. The nested logit has two: (wrong, right), and the distractors. An answer is a *row* of the
*lookup* of log-probabilities, and stands for one category in each of up to two blocks. A row
can also stand for the answers to a few items at once: see `bundle`.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from analysis.models.kernel.layout import NONE, Coding
from analysis.study.data import BLANK_WRONG, CORRECT, MISSING

ModelName = Literal["2pl", "nominal", "nested"]

SLOPE_SD = 3.0
KEY_INTERCEPT_SD = 6.0
BUNDLE = 5


def make_coding(model: ModelName, option_counts: list[int], penalty: float) -> Coding:
    """For items with the given numbers of options, the key included."""
    widest = max(option_counts)
    row_of = np.zeros((len(option_counts), widest + 2), np.uint16)
    category_of = np.full((len(option_counts), widest), NONE)
    baseline_of = np.full(len(option_counts), NONE)
    block_start, precision, rows = [0], [], [(NONE, NONE)]

    def add_block(size: int, slope_precision: float, intercept_precision: float) -> range:
        block_start.append(block_start[-1] + size)
        precision.append((penalty * intercept_precision, penalty * slope_precision))
        return range(*block_start[-2:])

    def add_row(item: int, code: int, first: int, second: int = NONE) -> None:
        row_of[item, code] = len(rows)
        rows.append((first, second))

    for item, options in enumerate(option_counts):
        if model == "nominal":
            category_of[item, :options] = add_block(options, SLOPE_SD**-2, 0)
            for code in range(options):
                add_row(item, code, category_of[item, code])
            continue
        # Two categories lie half their gap from their mean, hence twice the precision.
        wrong, right = add_block(2, 2 * SLOPE_SD**-2, 2 * KEY_INTERCEPT_SD**-2)
        baseline_of[item], category_of[item, CORRECT] = wrong, right
        add_row(item, CORRECT, right)
        add_row(item, BLANK_WRONG, wrong)
        row_of[item, 1:options] = row_of[item, BLANK_WRONG]
        if model == "nested" and options > 1:
            category_of[item, 1:options] = add_block(options - 1, SLOPE_SD**-2, 0)
            for code in range(1, options):
                add_row(item, code, wrong, category_of[item, code])
    # Right and wrong always stay in the model.
    least_count = np.where(np.isin(block_start[:-1], baseline_of), 1e-12, 0.0)
    return Coding(
        np.array(block_start),
        np.array(precision),
        least_count,
        np.array(rows),
        row_of,
        category_of,
        baseline_of,
    )


def bundle(coding: Coding, codes: NDArray[np.int8]) -> tuple[Coding, NDArray[np.uint16]]:
    """For the 2PL: a row for each pattern of right, wrong and missing on a few neighbouring items.

    A pass then makes one addition for each bundle of items, and not one for each item. The new
    coding's `row_of` is of no use.
    """
    most_patterns = np.clip(len(codes) // 200, 16, 64)  # each one costs every batch a little
    states = np.ascontiguousarray(np.where(codes == MISSING, np.int8(2), codes != CORRECT).T)
    categories = np.column_stack([coding.category_of[:, 0], coding.baseline_of])
    categories = np.pad(categories, ((0, 0), (0, 1)), constant_values=NONE)
    rows, columns, item = [np.full((1, BUNDLE), NONE)], [], 0
    while item < len(states):
        first, pattern = item, np.zeros(len(codes), np.int16)
        while item < min(first + BUNDLE, len(states)):
            longer = pattern * 3 + states[item]
            if np.count_nonzero(np.bincount(longer)) > most_patterns:
                break
            pattern, item = longer, item + 1
        occurs = np.bincount(pattern) > 0
        columns.append((sum(map(len, rows)) + occurs.cumsum() - 1).astype(np.uint16)[pattern])
        digits = np.transpose(np.unravel_index(np.flatnonzero(occurs), (3,) * (item - first)))
        parts = categories[np.arange(first, item), digits]
        rows.append(np.pad(parts, ((0, 0), (0, BUNDLE - item + first)), constant_values=NONE))
    return coding._replace(row_categories=np.vstack(rows)), np.column_stack(columns)
