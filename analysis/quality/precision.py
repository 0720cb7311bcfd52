"""How well the data fix each key's curve."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, softmax

from analysis.models import Fit
from analysis.models.coding import KEY_INTERCEPT_SD, SLOPE_SD
from analysis.study.data import CORRECT, MISSING

ROWS_AT_ONCE = 10_000


def key_covariances(two_pl: Fit) -> NDArray[np.float64]:
    """[item, (slope, intercept), (slope, intercept)], with the other items held fixed.

    Holding them fixed leaves out the error in the scale itself, which a link between two scales
    takes up. Each matrix is the inverse of the observed information (Louis's formula: what it would
    be were ability known, less the posterior variance of the score), with the penalty in it.
    """
    grid, curves = two_pl.problem.grid, two_pl.curves
    theta = grid.theta[0]
    logits = np.nan_to_num(curves.slopes[:, :1] * theta + curves.intercepts[:, :1])
    chance, powers = expit(logits), np.array([theta**2, theta, theta**0])
    sums = np.zeros((3, len(logits)))
    all_codes = two_pl.study.codes
    for codes in np.array_split(all_codes, len(all_codes) // ROWS_AT_ONCE + 1):
        right = (codes == CORRECT).astype(float)
        seen = codes != MISSING
        wrong = seen - right
        posterior = softmax(
            right @ log_expit(logits) + wrong @ log_expit(-logits) + grid.log_prior, axis=1
        )
        rights, wrongs = right.T @ posterior, wrong.T @ posterior
        known = (rights + wrongs) * chance * (1 - chance)
        squared = rights * (1 - chance) ** 2 + wrongs * chance**2
        by_slope, by_intercept = (
            right * (posterior @ power)[:, None]
            - (right + wrong) * (posterior @ (chance * power).T)
            for power in powers[1:]
        )
        sums += powers @ (known - squared).T
        sums += np.sum([by_slope**2, by_slope * by_intercept, by_intercept**2], axis=1)
    information = sums[[0, 1, 1, 2]].T.reshape(-1, 2, 2)
    information += two_pl.penalty * np.diag([SLOPE_SD**-2, KEY_INTERCEPT_SD**-2])
    covariances = np.full_like(information, np.nan)
    curved = np.linalg.eigvalsh(information)[:, 0] > 1e-9
    covariances[curved] = np.linalg.inv(information[curved])
    return covariances
