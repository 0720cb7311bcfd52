"""Each response set's posterior over a grid of abilities, and each group's own distribution.

A *lookup* [answer, node] holds the log-probability of every answer at every ability, and `rows`
[response set, item] says which of its answers each set gave.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from analysis.study.data import BLANK_WRONG

ROWS_AT_ONCE = 1000  # so that their posteriors stay in the processor's cache
PRIOR_STUDENTS = 10  # imagined students of variance 1, who steady a small group's variance
EM_STEPS = 10


def indicators(rows: NDArray, columns: int) -> sparse.csr_array:
    """A matrix with ones in the columns that each row lists."""
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    return sparse.csr_array((np.ones(rows.size), rows.ravel(), starts), (len(rows), columns))


def lookup_of(chosen: NDArray, wrong: NDArray, codes: NDArray) -> tuple[NDArray, NDArray]:
    """The lookup and rows for coded answers, from the log-probabilities of each option [item,
    option, node] and of being wrong with none chosen [item, 1, node].
    """
    table = np.concatenate([wrong, 0 * wrong, chosen], axis=1)  # in the order of the codes
    items, width, _ = table.shape
    return np.vstack(list(table)), codes - BLANK_WRONG + width * np.arange(items, dtype=np.int32)


def posteriors(
    lookup: NDArray, rows: NDArray, log_prior: NDArray
) -> Iterator[tuple[NDArray, NDArray]]:
    """Part by part: the posteriors [set, node] with their peaks at 1, and the logs of the peaks."""
    for part in np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1):
        logs = indicators(part, len(lookup)) @ lookup + log_prior
        peak = logs.max(axis=1)
        logs -= peak[:, None]
        yield np.exp(logs.clip(-300, out=logs), out=logs), peak


def summarise_posteriors(
    lookup: NDArray, rows: NDArray, theta: NDArray, log_prior: NDArray, depth: float = 1.0
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Each set's (mean, SD, log-likelihood), and its span: the first and the last node at which
    the log-posterior is within `depth` of its peak.
    """
    moments, spans, powers = [], [], np.vander(theta, 3)
    for heights, peak in posteriors(lookup, rows, log_prior):
        square, mean, mass = (heights @ powers).T
        variance = square / mass - (mean / mass) ** 2
        moments.append([mean / mass, np.sqrt(variance.clip(1e-12)), peak + np.log(mass)])
        inside = heights >= np.exp(-depth)
        spans.append([inside.argmax(axis=1), len(theta) - 1 - inside[:, ::-1].argmax(axis=1)])
    return np.hstack(moments).T, np.hstack(spans).T


def group_distributions(
    theta: NDArray, se: NDArray, groups: NDArray, weights: NDArray
) -> tuple[NDArray, NDArray]:
    """Each group's own mean and variance of ability, from posteriors under a prior of N(0, 1).

    They are fitted by EM, with each set's likelihood taken as normal.
    """
    sizes = np.bincount(groups, weights)
    mean, variance = np.zeros(len(sizes)), np.ones(len(sizes))
    information, evidence = (se**-2 - 1).clip(0), theta / se**2
    for _ in range(EM_STEPS):
        unsure = 1 / (information + 1 / variance[groups])
        theta = unsure * (evidence + (mean / variance)[groups])
        mean = np.bincount(groups, weights * theta) / sizes
        squares = np.bincount(groups, weights * ((theta - mean[groups]) ** 2 + unsure))
        variance = (squares + PRIOR_STUDENTS) / (sizes + PRIOR_STUDENTS)
    return mean, variance
