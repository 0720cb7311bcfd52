"""Take out the pull of the previous answer's letter on the choice of a wrong answer.

Guessers avoid repeating a letter, and favour the next one. An able student's previous letter is
mostly the previous key, so in a large study this habit would pass for a slope.
"""

import numpy as np
from numpy.typing import NDArray

from analysis.study.data import CORRECT, Study

BAND_EDGES = np.linspace(-2, 2, 17)  # of ability; in wider bands a true slope passes for a habit
CLEAR = 3.0  # standard errors; a fainter habit does no harm, and undoing it would add noise
# The kinds of step: any other, then a repeat and the next letter after a wrong answer, and then
# the same two after a right one. Guessers make each less (-1) or more (1) often than chance.
GUESSERS = np.array([0, -1, 1, -1, 1])
ROUNDS = 20


def habit_weights(study: Study, theta: NDArray, once: NDArray) -> NDArray[np.float32]:
    """[item, response set]: weights under which the wrong answers show no such habit.

    Within an item and a band of ability `theta`, the wrong answer is taken to be independent of the
    previous answer, but for one odds ratio for each kind of step. Iterative proportional fitting
    finds those ratios, and a weight undoes them. Only the guessers' direction is undone: more
    repeats than chance may come from an idea that has one letter in neighbouring items. Under the
    weights `once`, copies count as one.
    """
    letters = [np.argsort(np.argsort(item.options)) for item in study.items]
    codes, band = np.ascontiguousarray(study.codes.T), np.digitize(theta, BAND_EDGES)
    width = max(map(len, letters))
    kinds = np.zeros((len(codes), 1, width, width), np.int8)  # [item, band, previous, chosen]
    counts = np.zeros((len(codes), len(BAND_EDGES) + 1, width, width))
    steps = np.zeros(codes.shape, np.int8)
    for item in range(1, len(codes)):
        step = letters[item] - letters[item - 1][:, None]
        kind = kinds[item, 0, : len(step), : step.shape[1]]
        kind[:] = np.select([step == 0, step == 1], [1, 2])
        kind[CORRECT] += 2 * (kind[CORRECT] > 0)
        counted = (codes[item] > CORRECT) & (codes[item - 1] >= CORRECT)
        cell = (codes[item - 1] * np.int16(width) + codes[item]) * counted
        counts[item].flat = np.bincount(band * width**2 + cell, once * counted, counts[item].size)
        steps[item] = kinds[item].ravel()[cell] * counted
    return _undoing(counts, kinds).astype(np.float32)[steps]


def _undoing(counts: NDArray, kinds: NDArray) -> NDArray:
    """Each kind of step's weight, from tables [item, band, previous answer, chosen answer]."""
    is_kind = kinds[:, 0, ..., None] == np.arange(len(GUESSERS))

    def by_item(table: NDArray) -> NDArray:
        return np.einsum("ipc,ipck->ik", table.sum(axis=1), is_kind)

    fitted, odds, seen = np.ones_like(counts), np.ones(len(GUESSERS)), by_item(counts)
    margins = {axis: counts.sum(axis, keepdims=True).clip(1e-9) for axis in (2, 3)}
    for _ in range(ROUNDS):
        for axis, margin in margins.items():
            fitted *= margin / fitted.sum(axis, keepdims=True)
        change = (seen.sum(axis=0) + 1) / (by_item(fitted).sum(axis=0) + 1)
        fitted *= change[kinds]
        odds *= change / change[0]
    # A count says less about its odds ratio the more of its row or its column it fills.
    information = by_item(fitted * (1 - fitted / margins[2]) * (1 - fitted / margins[3])).sum(
        axis=0
    )
    # A habit shows in every item. An idea that links a few neighbours makes the items disagree.
    variance = np.maximum(information, ((seen - by_item(fitted)) ** 2).sum(axis=0))
    clear = np.log(odds) * GUESSERS * information.clip(0) > CLEAR * np.sqrt(variance + 1)
    return np.where(clear, 1 / odds, 1)
