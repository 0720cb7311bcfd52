"""Take out the pull of the previous key's letter on the choice of a wrong answer.

Guessers avoid repeating a letter, and favour the next one. An able student's previous letter is
mostly the previous key, so in a large study this habit would pass for a slope.
"""

import numpy as np
from numpy.typing import NDArray

from analysis.core.copies import copy_weights
from analysis.study.data import CORRECT, Study

BAND_EDGES = np.linspace(-1.5, 1.5, 7)  # of ability
CLEAR = 3.0  # standard errors; a fainter habit does no harm, and undoing it would add noise


def habit_weights(study: Study, theta: NDArray) -> NDArray[np.float32]:
    """[item, response set]: weights under which the wrong answers show no such habit.

    Do those who were right on the previous item choose its key's letter, or the next one, at other
    odds than the rest? Each gets one Mantel-Haenszel odds ratio for the whole test, within items
    and bands of ability `theta`, and a weight undoes it. Only the guessers' direction is undone:
    more repeats than chance may come from an idea that has one letter in neighbouring items.
    """
    letters = [np.argsort(np.argsort(item.options)) for item in study.items]
    codes, band, once = study.codes.T, np.digitize(theta, BAND_EDGES), copy_weights(study)
    cells = np.zeros(codes.shape, np.int8)  # other, repeat or next; 3 more after a right answer
    counts = np.zeros((len(codes), 6 * (len(BAND_EDGES) + 1)))
    for item in range(1, len(codes)):
        step, chosen = letters[item] - letters[item - 1][CORRECT], codes[item].clip(CORRECT)
        cells[item] = (step + 1).clip(0, 3)[chosen] % 3 + 3 * (codes[item - 1] == CORRECT)
        counts[item] = np.bincount(6 * band + cells[item], once * (chosen > 0), counts.shape[1])
    rest, after_right = counts.reshape(-1, 2, 3).swapaxes(0, 1)
    sizes = (rest + after_right).sum(axis=1, keepdims=True).clip(1)
    top = (after_right * rest[:, :1] / sizes).sum(axis=0) + 1
    bottom = (after_right[:, :1] * rest / sizes).sum(axis=0) + 1
    clear = np.log(top / bottom) * np.sqrt(top) * [0, -1, 1] > CLEAR
    return np.array([1, 1, 1, *np.where(clear, bottom / top, 1)], np.float32)[cells]
