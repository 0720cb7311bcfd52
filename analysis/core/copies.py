"""Response sets that are not independent evidence: one student's, and copies of one another."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import logsumexp, softmax

from analysis.study.data import CORRECT, Study

MOST_CHANGED = 0.15  # of the items, between a row and its copy
FEWEST_SHARED_ERRORS = 3  # good students agree by being right
SLIP = 0.05  # the chance that a copier changes an answer
FALSE_DISCOVERY = 0.25  # a bound from Markov's inequality; the true rate is far lower
SORTINGS = 12
TRAINING_ROWS, ROWS_TO_A_KIND, EM_STEPS = 5000, 250, 12


def copy_sets(study: Study) -> NDArray[np.int64]:
    """A number for each response set, shared by sets that are too alike for chance.

    Two nearly equal rows are copies if copying explains them far better than a mixture of kinds
    of student does. The mixture lets a widely shared misconception be common. The likelihood
    ratios are e-values, and are cut by Benjamini and Hochberg's rule over all pairs of rows.
    """
    return _connect(len(study), _copied_pairs(study))


def joined(*numberings: NDArray) -> NDArray[np.int64]:
    """A number for each row, shared by all the rows that any of these numberings links."""
    sets = np.arange(len(numberings[0]))
    links = []
    for labels in numberings:
        _, first, which = np.unique(labels, return_index=True, return_inverse=True)
        links.append([sets, first[which]])
    return _connect(len(sets), np.hstack(links))


def _connect(size: int, pairs: NDArray) -> NDArray[np.int64]:
    graph = sparse.coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(size, size))
    return pd.factorize(connected_components(graph, directed=False)[1])[0]


def _copied_pairs(study: Study) -> NDArray[np.int64]:
    codes, rng = np.maximum(study.codes, -1), np.random.default_rng(0)
    pairs = _look_alikes(codes, rng)
    pairs = pairs[:, study.students[pairs[0]] != study.students[pairs[1]]]
    if not pairs.size:
        return pairs
    rows, which = np.unique(pairs, return_inverse=True)
    by_chance = _log_chances(codes, rows, rng)[which.reshape(pairs.shape)].max(axis=0)
    one, other = codes.take(pairs, axis=0)
    changed, kept = (one != other).sum(axis=1), ((one == other) & (one >= 0)).sum(axis=1)
    evidence = kept * np.log(1 - SLIP) + changed * np.log(SLIP / 3) - by_chance
    order = np.argsort(-evidence, kind="stable")
    needed = np.log(len(codes) ** 2 / 2 / FALSE_DISCOVERY / np.arange(1, len(order) + 1))
    return pairs[:, order[: np.flatnonzero(evidence[order] >= needed).max(initial=-1) + 1]]


def _look_alikes(codes: NDArray, rng: np.random.Generator) -> NDArray[np.int64]:
    """[2, pair]. A copy sorts next to its source unless an early item was changed."""
    rows = np.flatnonzero((codes > CORRECT).sum(axis=1) >= FEWEST_SHARED_ERRORS)
    codes = codes[rows]
    by_item, found = np.ascontiguousarray(codes.T) & 7, []
    answered = (codes >= 0).sum(axis=1)
    for _ in range(SORTINGS):
        key = np.zeros(len(rows), np.int64)
        for item in rng.permutation(len(by_item))[:21]:  # three bits each
            key <<= 3
            key |= by_item[item]
        # This gives the order of a stable sort, with ties in row order, in half the time.
        ranks = np.unique(key, return_inverse=True)[1]
        order = np.sort(ranks * len(rows) + np.arange(len(rows))) % len(rows)
        ordered = codes.take(order, axis=0)  # far quicker than indexing
        changed = (ordered[1:] != ordered[:-1]).sum(axis=1, dtype=np.int16)
        near = np.flatnonzero(changed <= MOST_CHANGED * answered[order[1:]])
        errors = ((ordered[near] == ordered[near + 1]) & (ordered[near] > CORRECT)).sum(axis=1)
        near = near[errors >= FEWEST_SHARED_ERRORS]
        first, second = np.sort(rows[[order[near], order[near + 1]],], axis=0)
        found.append(first << 32 | second)
    return np.array(np.divmod(np.unique(np.concatenate(found)), 1 << 32))


def _log_chances(codes: NDArray, rows: NDArray, rng: np.random.Generator) -> NDArray[np.float64]:
    """The log-probability of these rows under a latent class model, fitted by EM."""
    items, width = codes.shape[1], int(codes.max()) + 1

    def indicators(part: NDArray) -> sparse.csr_array:
        columns, starts = np.arange(items) * width + part.clip(0), np.arange(len(part) + 1) * items
        cells = (part >= 0).ravel(), columns.ravel(), starts
        return sparse.csr_array(cells, (len(part), items * width), float)

    training = codes[rng.permutation(len(codes))[:TRAINING_ROWS]]
    chosen, kinds = indicators(training), max(len(training) // ROWS_TO_A_KIND, 3)
    by_score = np.argsort(np.argsort((training == CORRECT).sum(axis=1), kind="stable"))
    membership = np.eye(kinds)[by_score * kinds // len(training)]
    for _ in range(EM_STEPS):
        counts = (chosen.T @ membership + 0.5 / width).reshape(items, width, kinds)
        logs = np.log(counts / counts.sum(axis=1, keepdims=True)).reshape(-1, kinds)
        log_shares = np.log(membership.mean(axis=0) + 1e-12)
        membership = softmax(chosen @ logs + log_shares, axis=1)
    return logsumexp(indicators(codes[rows]) @ logs + log_shares, axis=1)
