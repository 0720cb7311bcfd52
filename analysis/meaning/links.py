"""Links: pairs of wrong answers that the same students give more often than ability explains."""

from collections.abc import Iterator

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
WORTH_TESTING = 3  # a rough z; a pair with less is not tested, and counts with a p of 1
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
        found, answers = _linked_pairs(residuals), residuals.answers
        links = [(*answers[a], *answers[b], *figures) for a, b, *figures in found]
        members = {(one.item, one.option) for module in modules for one in module.members}
        if beyond := [(a, b) for a, b, *_ in found if {answers[a], answers[b]} - members]:
            linked = list(_sets(residuals, np.array(beyond), len(modules) + 1))
    return pd.DataFrame(links, columns=COLUMNS), pd.DataFrame(linked, columns=SET_COLUMNS)


def _linked_pairs(residuals: Residuals) -> list[tuple]:
    """Each link's two columns, its correlation and its adjusted p-value, the strongest first.

    The correlation is over everyone who answered both items, and not only those who missed them.
    """
    # With missing the item at full weight, the two steps add up to giving the answer.
    given = residuals.choice + residuals.error / ERROR_WEIGHT
    answered = (residuals.study.codes >= 0).astype(np.float32, "F")
    students = (answered.T @ answered)[np.ix_(residuals.items, residuals.items)]
    totals = given.T @ given
    spread = np.sqrt(totals.diagonal() / students.diagonal())
    totals -= residuals.letter_habits
    possible = np.triu(residuals.overlap > 0)
    least = np.maximum(LEAST_CORRELATION * students, WORTH_TESTING * np.sqrt(students))

    tested: list[tuple] = []
    p = np.ones(possible.sum())
    for a, b in np.argwhere(possible & (totals > least * np.outer(spread, spread))):
        # Where few answered both items, a rare answer may happen not to vary among them. So its
        # spread is taken to be at least what it is among everyone.
        among = (given[:, [a, b]] ** 2 * answered[:, residuals.items[[b, a]]]).sum(axis=0)
        norm = np.sqrt(np.maximum(among, students[a, b] * spread[[a, b]] ** 2).prod())
        if totals[a, b] > max(LEAST_CORRELATION * norm, _of_the_items(residuals, a, b)):
            variance = _variance(residuals, given[:, a] * given[:, b], norm**2 / students[a, b])
            p[len(tested)] = ndtr(-totals[a, b] / np.sqrt(variance))
            tested.append((a, b, float(totals[a, b] / norm)))
    adjusted = adjust(p) if tested else p
    links = [(*pair, own) for pair, own in zip(tested, adjusted, strict=False) if own < ALPHA]
    return sorted(links, key=lambda link: -link[2])


def _variance(residuals: Residuals, products: NDArray, if_independent: float) -> float:
    """The variance of the sum of two answers' `products`, for a test in the normal's far tail.

    Rare answers skew a product, so the variance under independence would link far too many. Its
    mean with the observed variance is safe. Students repeat their answers from one wave to the
    next, so the result grows by the design effect of counting each student's rows together.
    """
    observed = float(products @ products)
    repeats = (np.bincount(residuals.units, products) ** 2).sum() / observed
    return float((if_independent + observed) / 2 * max(repeats, 1) / residuals.freedom)


def _of_the_items(residuals: Residuals, a: int, b: int) -> float:
    """The summed product up to which it is the two items that go together, and not these answers.

    When students miss two items together, every wrong answer of one correlates a little with every
    wrong answer of the other. A link must be twice that, unless its answers hold so many of the
    errors that they carry much of the items' dependence themselves.
    """
    by_missing = residuals.error[:, a] @ residuals.error[:, b] / ERROR_WEIGHT**2
    return float(by_missing * min(2, LEAST_CARRIED / residuals.shares[[a, b]].prod()))


def _sets(residuals: Residuals, pairs: NDArray, first_number: int) -> Iterator[tuple]:
    """The rows of `linked`: the answers that chains of links join, in the order of their links.

    Links between answers that hold most of their items' errors make sets of their own, so that
    what is said of such a set is true of all of it.
    """
    dominant = residuals.shares[pairs].mean(axis=1) >= NEARLY_ALWAYS
    nodes = 2 * pairs + dominant[:, None]
    graph = sparse.coo_array((np.ones(len(nodes)), nodes.T), shape=[nodes.max() + 1] * 2)
    parts = connected_components(graph, directed=False)[1][nodes[:, 0]]
    for number, part in enumerate(pd.unique(parts), first_number):
        columns = pd.unique(pairs[parts == part].ravel())
        doubt = "topic" if dominant[parts == part][0] else "unclear"
        kind = doubt if beyond_topic(residuals, columns) < 0 else "answers"
        yield from ((number, *residuals.answers[column], kind) for column in columns)
