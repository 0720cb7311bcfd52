"""Take out the pull of the previous answer's letter on the choice of a wrong answer.

Guessers avoid repeating a letter, and favour the next one. An able student's previous letter is
mostly the previous key, so in a large study this habit would pass for a slope.
"""

import numpy as np
from numpy.typing import NDArray

from analysis.core.copies import copy_weights
from analysis.study.data import CORRECT, Study

BAND_EDGES = [-1.0, -0.3, 0.3, 1.0]  # of ability
FITTING_STEPS = 6
CLEAR = 4.0  # Poisson standard errors; a fainter habit does no harm, and undoing it adds noise


def habit_weights(study: Study, theta: NDArray) -> NDArray[np.float32]:
    """[item, response set]: weights under which the wrong answers show no such habit.

    A log-linear model gives the whole test one factor for a repeat and one for the next letter,
    and a weight undoes its answer's factor. It is fitted within bands of ability `theta`, so that
    true slopes do not pass for a habit. Only the guessers' direction is undone: more repeats than
    chance may come from one idea that has the same letter in neighbouring items.
    """
    width = max(len(item.options) for item in study.items) + 2  # negative codes count from the end
    letters = np.full((len(study.items), 1, 1, width), np.nan)
    for places, item in zip(letters, study.items, strict=True):
        places[..., : len(item.options)] = np.argsort(np.argsort(item.options))
    step = letters - np.roll(letters, 1, axis=0).mT
    step[0] = step[..., CORRECT] = np.nan  # neither the first item nor a right answer shows it
    step = step.repeat(len(BAND_EDGES) + 1, axis=1)  # [item, band, previous code, code]
    codes, once = study.codes.T.astype(np.int16) % width, copy_weights(study)
    cells = (np.digitize(theta, BAND_EDGES) * width + np.roll(codes, 1, axis=0)) * width + codes
    seen = np.reshape([np.bincount(item, once, step[0].size) for item in cells], step.shape)
    seen = seen * ~np.isnan(step) + 1e-9

    kinds, factors, expected = (step == 0, step == 1), np.ones(2), np.ones(step.shape)
    counts = np.array([seen[kind].sum() + 1 for kind in kinds])
    for _ in range(FITTING_STEPS):  # proportional fitting
        for axis in (2, 3):
            expected *= seen.sum(axis, keepdims=True) / expected.sum(axis, keepdims=True)
        for index, kind in enumerate(kinds):
            factor = counts[index] / (expected[kind].sum() + 1)
            expected[kind] *= factor
            factors[index] *= factor
    clear = np.log(factors) * [-1, 1] * np.sqrt(counts) > CLEAR
    weights = np.select(kinds, factors ** (-1.0 * clear), 1).astype(np.float32)
    return np.take_along_axis(weights.reshape(len(cells), -1), cells, axis=1)
