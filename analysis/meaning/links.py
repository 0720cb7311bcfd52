"""Links: pairs of wrong answers that the same students give more often than ability explains."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtr

from analysis.core.inference import ALPHA, adjust
from analysis.meaning.module_search import beyond_topic
from analysis.meaning.residuals import ERROR_WEIGHT, Residuals
from analysis.models.calibration import Module

LEAST_CORRELATION = 0.12
WORTH_TESTING = 2.5  # a rough z; a pair with less is not tested, and counts with a p of 1
LEAST_CARRIED = 0.4  # of the covariance between missing one item and missing the other
NEARLY_ALWAYS = 0.75  # of an item's errors
COLUMNS = ["item", "option", "other_item", "other_option", "correlation", "p_adjusted"]
SET_COLUMNS = ["number", "item", "option", "kind"]


def find_links(
    residuals: Residuals | None, modules: list[Module]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `links` and `linked` of `Modules`."""
    links, linked = [], []
    if residuals:
        pairs, figures = _linked_pairs(residuals)
        answers = residuals.answers
        links = [
            (*answers[a], *answers[b], *own) for (a, b), own in zip(pairs, figures, strict=True)
        ]
        members = {(one.item, one.option) for module in modules for one in module.members}
        in_module = np.array([answer in members for answer in answers], bool)
        sets = _sets(residuals, pairs[~in_module[pairs].all(axis=1)])
        linked = [
            (number, *answers[column], kind)
            for number, (columns, kind) in enumerate(sets, start=len(modules) + 1)
            for column in columns
        ]
    return pd.DataFrame(links, columns=COLUMNS), pd.DataFrame(linked, columns=SET_COLUMNS)


def _linked_pairs(residuals: Residuals) -> tuple[NDArray, NDArray]:
    """[link, column], strongest first, and each link's correlation and adjusted p-value.

    The correlation is over everyone who answered both items, and not only those who missed them.
    """
    # With missing the item at full weight, the two steps add up to giving the answer.
    given = residuals.choice + residuals.error / ERROR_WEIGHT
    answered = (residuals.study.codes >= 0).astype(np.float32)
    squares = (given.T**2 @ answered)[:, residuals.items] + 1e-9
    students = (answered.T @ answered)[np.ix_(residuals.items, residuals.items)]
    norms = np.sqrt(squares * squares.T)
    correlations = (given.T @ given - residuals.letter_habits) / norms
    possible = np.triu(residuals.overlap > 0)
    large = correlations >= np.maximum(LEAST_CORRELATION, WORTH_TESTING / np.sqrt(students + 1))

    pairs, p = np.argwhere(possible & large), np.ones(possible.sum())
    for place, (a, b) in enumerate(pairs):
        products, total = given[:, a] * given[:, b], correlations[a, b] * norms[a, b]
        # Rare answers skew a product, so the variance under independence is too small in the tail.
        # Its mean with the observed variance is safe. A student's rows count together, since
        # students repeat their answers from one wave to the next.
        observed = products @ products + 1e-9
        repeats = (np.bincount(residuals.units, products) ** 2).sum() / observed
        variance = (norms[a, b] ** 2 / students[a, b] + observed) / 2 * max(repeats, 1)
        if total > _of_the_items(residuals, a, b):
            p[place] = ndtr(-total / np.sqrt(variance / residuals.freedom))
    figures = np.column_stack(
        [correlations[*pairs.T], adjust(p)[: len(pairs)] if len(pairs) else []]
    )
    order = np.argsort(-figures[:, 0])
    order = order[figures[order, 1] < ALPHA]
    return pairs[order], figures[order]


def _of_the_items(residuals: Residuals, a: int, b: int) -> float:
    """The summed product up to which it is the two items that go together, and not these answers.

    When students miss two items together, every wrong answer of one correlates a little with every
    wrong answer of the other. A link must be twice that, unless its answers hold so many of the
    errors that they carry much of the items' dependence themselves.
    """
    by_missing = residuals.error[:, a] @ residuals.error[:, b] / ERROR_WEIGHT**2
    return by_missing * min(2, LEAST_CARRIED / (residuals.shares[a] * residuals.shares[b]))


def _sets(residuals: Residuals, pairs: NDArray) -> list[tuple[NDArray, str]]:
    """The columns that chains of links join, and each set's kind, in the order of their links.

    Links between answers that hold most of their items' errors make sets of their own, so that
    what is said of such a set is true of all of it.
    """
    count = len(residuals.items)
    dominant = residuals.shares[pairs].mean(axis=1) >= NEARLY_ALWAYS
    nodes = pairs + count * dominant[:, None]
    graph = sparse.coo_array((np.ones(len(nodes)), nodes.T), shape=(2 * count, 2 * count))
    parts = connected_components(graph, directed=False)[1][nodes[:, 0]]
    sets = []
    for part in pd.unique(parts):
        columns = pd.unique(pairs[parts == part].ravel())
        doubt = "topic" if dominant[parts == part][0] else "unclear"
        sets.append((columns, doubt if beyond_topic(residuals, columns) < 0 else "answers"))
    return sets
